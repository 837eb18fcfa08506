//! Putting a decision and its plans into words.

use std::cmp::Reverse;

use ballast_model::{
    Activity, Code, Effect, Finding, Observation, Phase, Plan, PlanBrief, PlanId, PlanState, Report,
    Severity, Step, Subject, Wait, Work, text,
};

use super::{Case, Order, plans::Plans};
use crate::{Decision, Held, decision::RETRY_COMMAND};

/// Gives waits and findings the age that they had in the last report. A held step that has been held for
/// too long becomes a finding.
pub(super) fn date(decision: &mut Decision, case: Case) {
    let previous = case.previous;
    for Held { subject, object, what, overdue } in std::mem::take(&mut decision.held) {
        let as_wait = previous.waits.iter().find(|old| old.what == what).map(|old| old.since);
        let as_finding = || previous.findings.iter().find(|old| old.evidence == what).map(|old| old.since);
        let since = as_wait.or_else(as_finding).unwrap_or(case.now);
        let deadline = since + case.pace.scale(overdue.after);
        if case.now < deadline {
            decision.wake(deadline);
            decision.waits.push((subject, Wait { object, what, since, deadline }));
        } else {
            let finding =
                Finding { code: overdue.code, object, evidence: what, remedy: overdue.remedy.into(), since };
            decision.findings.push((Some(subject), finding));
        }
    }
    for (_, finding) in &mut decision.findings {
        let same =
            previous.findings.iter().find(|old| old.code == finding.code && old.object == finding.object);
        finding.since = same.map_or(finding.since, |old| old.since.min(finding.since));
    }
}

pub(super) fn report(case: Case, decision: &Decision, orders: &[Order], plans: &Plans) -> Report {
    let cluster = case.cluster;
    let mut findings: Vec<_> =
        decision.findings.iter().map(|(of, finding)| with_id(finding, of.as_ref(), plans)).collect();
    findings.extend(plans.open().filter(|plan| plan.state == PlanState::Rejected).map(rejection));
    findings.sort_by_key(|finding| Reverse(finding.code.severity()));
    let doing = doing(cluster, orders.iter().map(|order| &order.step)).collect::<Vec<_>>();
    let waits: Vec<_> = decision.waits.iter().map(|(_, wait)| wait.clone()).collect();

    let blocking = findings.iter().find(|finding| finding.code.severity() == Severity::Blocking);
    let pending = plans
        .open()
        .filter(|plan| plan.state == PlanState::Pending)
        .max_by_key(|plan| (plan.risk(), plans.acting_on(&plan.subject).as_ref() == Some(&plan.id)));
    let housekeeping = || cluster.running.iter().chain(orders.iter().map(|order| &order.step)).next();
    let activity = doing.first().or(waits.first().map(|wait| &wait.what)).cloned();
    let busy = plans.open().next().is_some() || decision.busy_subjects(cluster).next().is_some();
    let (phase, headline) = match (blocking, pending) {
        _ if cluster.deleting => {
            (Phase::Working, Some("the resource is being deleted; its claims are kept".into()))
        }
        _ if cluster.wanted.paused => {
            (Phase::Paused, Some("spec.paused is set, so Ballast does nothing".into()))
        }
        (Some(finding), None) => (Phase::Blocked, Some(finding.evidence.clone())),
        (Some(finding), Some(plan)) => {
            (Phase::Blocked, Some(format!("{}; {}", finding.evidence, approval_request(plan))))
        }
        (None, Some(plan)) => (Phase::AwaitingApproval, Some(approval_request(plan))),
        (None, None) if busy => (Phase::Working, activity.or_else(|| housekeeping().map(Step::to_string))),
        (None, None) => (Phase::Settled, None),
    };
    let census = census(cluster);
    Report {
        phase,
        work: work(cluster, decision, plans),
        summary: headline.map_or(census.clone(), |headline| format!("{census}: {headline}")),
        doing,
        waits,
        findings,
        plans: plans.open().map(brief).collect(),
    }
}

/// A retry of a refused step is left out: the refusal is the news, and it must not flicker.
fn doing<'a>(cluster: &'a Observation, new: impl Iterator<Item = &'a Step>) -> impl Iterator<Item = String> {
    let shown =
        cluster.running.iter().chain(new).filter(|s| !s.is_bookkeeping() && cluster.refusal_of(s).is_none());
    shown.map(Step::to_string)
}

/// What a running plan is doing or waiting for.
pub(super) fn progress(subject: &Subject, decision: &Decision, cluster: &Observation) -> String {
    let steps = cluster.running.iter().chain(decision.steps.iter().map(|proposal| &proposal.step));
    let mut steps = steps.filter(|step| step.subject() == *subject && cluster.refusal_of(step).is_none());
    let step = steps.clone().find(|step| !step.is_bookkeeping()).map(Step::to_string);
    let wait = decision.waits.iter().find(|(of, _)| of == subject).map(|(_, wait)| wait.what.clone());
    let what = step.or(wait).or_else(|| steps.next().map(Step::to_string));
    match (what, cluster.view().map(|view| view.activity)) {
        (Some(what), Some(Activity::Rebalancing { percent })) if *subject == Subject::Topology => {
            format!("{what} ({percent}%)")
        }
        (Some(what), _) => what,
        (None, _) => "waiting for the members to be ready".into(),
    }
}

fn census(cluster: &Observation) -> String {
    let pods = cluster.facts.values().filter(|facts| facts.pod.is_some()).count();
    let is_unseen =
        pods > 0 && cluster.view().is_none() && (cluster.is_initialised() || cluster.ledger().is_none());
    let ready = if is_unseen { "none known to be".into() } else { cluster.nodes_ready().to_string() };
    format!(
        "{} wanted, {ready} ready, {}",
        text::count(cluster.wanted.nodes as usize, "node"),
        text::count(pods, "pod")
    )
}

fn approval_request(plan: &Plan) -> String {
    let Plan { id, title, .. } = plan;
    format!("plan {id} waits for approval to {title}; run `{}`", id.approve_command(plan.risk()))
}

fn rejection(plan: &Plan) -> Finding {
    Finding {
        code: Code::PlanRejected,
        object: format!("plan {}", plan.id),
        evidence: format!("the plan to {} was {}", plan.title, plan.note),
        remedy: with_plan_id(
            &format!("Change the manifest, or have it offered again with {RETRY_COMMAND}."),
            &plan.id,
        ),
        since: plan.verdict.as_ref().map_or(plan.created_at, |verdict| verdict.at),
    }
}

fn with_id(finding: &Finding, subject: Option<&Subject>, plans: &Plans) -> Finding {
    match subject.and_then(|subject| plans.acting_on(subject)) {
        Some(id) => Finding { remedy: with_plan_id(&finding.remedy, &id), ..finding.clone() },
        None => finding.clone(),
    }
}

pub(super) fn with_plan_id(text: &str, id: &PlanId) -> String {
    text.replace(RETRY_COMMAND, &RETRY_COMMAND.replace("PLAN", id.as_str()))
}

fn brief(plan: &Plan) -> PlanBrief {
    let Plan { id, subject, state, title, .. } = plan.clone();
    PlanBrief { id, subject, state, risk: plan.risk(), title }
}

fn work(cluster: &Observation, decision: &Decision, plans: &Plans) -> Option<Work> {
    let mut topology = plans.open().filter(|plan| plan.subject == Subject::Topology).peekable();
    let busy = topology.peek().is_some() || decision.busy_subjects(cluster).any(|of| of == Subject::Topology);
    if !cluster.is_formed() {
        return Some(Work::Creating);
    }
    let effects: Vec<_> = topology.flat_map(|plan| &plan.effects).collect();
    let any = |is: fn(&Effect) -> bool| effects.iter().copied().any(is);
    busy.then(|| {
        if any(|effect| matches!(effect, Effect::Replace { .. })) {
            Work::Upgrading
        } else if any(|effect| matches!(effect, Effect::Grow { .. } | Effect::Remove { .. })) {
            Work::Scaling
        } else {
            Work::Repairing
        }
    })
}
