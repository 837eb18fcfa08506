//! Plans as text.

use ballast_model::{
    Effect, Plan, PlanId, PlanState, PlannedStep, Risk, StepOutcome, StepRecord, Time, Verdict,
};
use ballast_proto::PlanView;

use super::{Page, Tone, ago};

pub fn list(plans: &[Plan], now: Time) -> Page {
    if plans.is_empty() {
        return Page::of(Tone::Plain, "No plans.");
    }
    let row = |plan: &Plan| {
        let cells = [
            plan.id.to_string(),
            plan.cluster.to_string(),
            plan.state.to_string(),
            plan.risk().to_string(),
            ago(plan.created_at, now),
            plan.title.clone(),
        ];
        (if plan.is_open() { state_tone(plan.state) } else { Tone::Plain }, cells)
    };
    let mut page = Page::default();
    page.table(["PLAN", "CLUSTER", "STATE", "RISK", "CREATED", "TITLE"], plans.iter().map(row));
    page
}

pub fn show(view: &PlanView, now: Time) -> Page {
    let mut page = describe(view, now);
    advise(&mut page, &view.plan);
    page
}

/// All that a person needs in order to decide.
pub fn describe(PlanView { plan, steps }: &PlanView, now: Time) -> Page {
    let mut page = Page::of(Tone::Heading, format!("Plan {}: {}", plan.id, plan.title));
    page.field(Tone::Plain, "Cluster", &plan.cluster);
    page.field(state_tone(plan.state), "State", plan.state);
    page.field(risk_tone(plan.risk()), "Risk", plan.risk());
    page.field(Tone::Plain, "Note", &plan.note);
    page.field(Tone::Plain, "Created", ago(plan.created_at, now));
    if let Some(Verdict { approved, by, at, comment }) = &plan.verdict {
        let label = if *approved { "Approved" } else { "Rejected" };
        page.field(Tone::Plain, label, explained(&format!("by {by}, {}", ago(*at, now)), comment));
    }
    if let Some(ended_at) = plan.ended_at {
        page.field(Tone::Plain, "Ended", ago(ended_at, now));
    }
    page.section("Effects", &plan.effects, effect);
    page.section("Steps taken", steps, taken);
    page.section("Steps to come", to_come(plan).iter().zip(1..), |page, (step, number)| {
        page.item(step_tone(step.risk), &format!("  {number:>2}. "), planned(step));
    });
    page.gap();
    page.line(Tone::Heading, counts(plan, steps));
    page
}

/// What `approve`, `reject` and `retry` answer.
pub fn decided(verb: &str, plan: &Plan) -> Page {
    let mut page =
        Page::of(Tone::Heading, format!("{verb} plan {} for {}: {}", plan.id, plan.cluster, plan.title));
    match plan.state {
        // Still blocked only because the agent has yet to hear of the retry.
        PlanState::Blocked if plan.retry_requested => offer(&mut page, plan, PlanState::Running),
        _ => advise(&mut page, plan),
    }
    page
}

/// What has happened since `before` was shown.
pub fn changes(before: Option<&PlanView>, PlanView { plan, steps }: &PlanView) -> Page {
    let mut page = Page::default();
    if before.is_none() {
        page.line(Tone::Heading, format!("Plan {} for {}: {}", plan.id, plan.cluster, plan.title));
    }
    let shown = before.map_or(&[][..], |before| &before.steps);
    let is_news = |index, record| shown.get(index) != Some(record) && !shown.contains(record);
    for (_, record) in steps.iter().enumerate().filter(|&(index, record)| is_news(index, record)) {
        taken(&mut page, record);
    }
    let new_state = before.is_none_or(|before| before.plan.state != plan.state);
    if new_state || before.is_some_and(|before| before.plan.note != plan.note && !plan.note.is_empty()) {
        page.line(state_tone(plan.state), explained(&plan.state.to_string(), &plan.note));
    }
    if new_state && plan.state != PlanState::Running {
        advise(&mut page, plan);
    }
    page
}

/// The command that a plan in this state calls for, and what it is for.
pub(super) fn next_command(id: &PlanId, state: PlanState, risk: Risk) -> Option<(&'static str, String)> {
    match state {
        PlanState::Pending => Some(("To approve it", id.approve_command(risk))),
        PlanState::Running => Some(("To follow it", format!("ballastctl plan watch {id}"))),

        PlanState::Rejected => Some(("To have it offered again", format!("ballastctl plan retry {id}"))),
        // What unblocks a plan is in its finding, and is seldom `plan retry`.
        PlanState::Blocked | PlanState::Succeeded | PlanState::Superseded => None,
    }
}

pub(super) fn state_tone(state: PlanState) -> Tone {
    match state {
        PlanState::Pending | PlanState::Rejected | PlanState::Superseded => Tone::Warning,
        PlanState::Running => Tone::Plain,
        PlanState::Blocked => Tone::Danger,
        PlanState::Succeeded => Tone::Good,
    }
}

fn advise(page: &mut Page, plan: &Plan) {
    if matches!(plan.state, PlanState::Blocked | PlanState::Superseded) {
        page.line(
            Tone::Plain,
            format!("To see how the cluster stands: ballastctl cluster why {}", plan.cluster),
        );
    }
    offer(page, plan, plan.state);
}

fn offer(page: &mut Page, plan: &Plan, state: PlanState) {
    if let Some((purpose, command)) = next_command(&plan.id, state, plan.risk()) {
        page.line(Tone::Plain, format!("{purpose}: {command}"));
    }
}

/// An ended plan's last forecast will never run.
fn to_come(plan: &Plan) -> &[PlannedStep] {
    if plan.is_open() { &plan.remaining } else { &[] }
}

fn mark(effect: &Effect) -> char {
    match effect {
        _ if effect.risk() == Risk::Destructive => '!',
        Effect::Grow { .. } | Effect::CreateBucket { .. } => '+',
        Effect::Remove { .. } | Effect::GiveUp { .. } | Effect::FailOver { .. } => '-',
        _ => '~',
    }
}

fn effect(page: &mut Page, effect: &Effect) {
    page.item(
        risk_tone(effect.risk()),
        &format!("  {} ", mark(effect)),
        format!("{effect}{}", warning(effect.risk())),
    );
}

fn outcome(outcome: StepOutcome) -> (Tone, &'static str) {
    match outcome {
        StepOutcome::Running => (Tone::Plain, "running"),
        StepOutcome::Started => (Tone::Plain, "started"),
        StepOutcome::Done => (Tone::Good, "done"),
        StepOutcome::Failed => (Tone::Danger, "failed"),
        StepOutcome::Skipped => (Tone::Warning, "skipped"),
        StepOutcome::Unknown => (Tone::Warning, "unknown"),
    }
}

fn taken(page: &mut Page, record: &StepRecord) {
    let (tone, outcome) = outcome(record.outcome);
    page.item(tone, &format!("  {outcome:<9}"), planned(&record.step));
    if !record.detail.is_empty() {
        page.item(tone, &" ".repeat(11), &record.detail);
    }
}

fn planned(step: &PlannedStep) -> String {
    format!("{}{}", explained(&step.action, &step.reason), warning(step.risk))
}

fn explained(what: &str, why: &str) -> String {
    if why.is_empty() { what.into() } else { format!("{what}: {why}") }
}

fn counts(plan: &Plan, steps: &[StepRecord]) -> String {
    let marked = |wanted| plan.effects.iter().filter(|effect| mark(effect) == wanted).count();
    let ended = |wanted| steps.iter().filter(|record| record.outcome == wanted).count();
    let others = [StepOutcome::Running, StepOutcome::Failed, StepOutcome::Skipped, StepOutcome::Unknown];
    let others = others.into_iter().filter(|&other| ended(other) > 0);
    format!(
        "Effects: {} to add, {} to change, {} to remove, {} destructive. Steps: {} done, {}{} to come.",
        marked('+'),
        marked('~'),
        marked('-'),
        marked('!'),
        ended(StepOutcome::Done),
        others.map(|other| format!("{} {}, ", ended(other), outcome(other).1)).collect::<String>(),
        to_come(plan).len(),
    )
}

fn warning(risk: Risk) -> &'static str {
    match risk {
        Risk::Safe => "",
        Risk::Disruptive => " [disruptive]",
        Risk::Destructive => " [DESTRUCTIVE]",
    }
}

fn risk_tone(risk: Risk) -> Tone {
    match risk {
        Risk::Safe => Tone::Good,
        Risk::Disruptive => Tone::Warning,
        Risk::Destructive => Tone::Danger,
    }
}

fn step_tone(risk: Risk) -> Tone {
    if risk == Risk::Safe { Tone::Plain } else { risk_tone(risk) }
}
