//! A cluster's open plans during one review.

use ballast_model::{Attempts, Effect, Member, Observation, Plan, PlanId, PlanState, Service, Step, Subject};

use super::{Case, intent::Intent, report, title::title, verbs::end};
use crate::{Decision, Proposal};

pub(super) struct Plans<'a> {
    case: Case<'a>,
    plans: Vec<Plan>,
    /// The plans whose steps may be sent: one for each subject at most.
    acting: Vec<usize>,
}

impl<'a> Plans<'a> {
    pub fn of(case: Case<'a>) -> Self {
        let mut plans = case.open_plans.to_vec();
        for plan in plans.iter_mut().filter(|plan| plan.uid != case.cluster.uid) {
            super::abandon(plan, "the resource was deleted and another took its name", case.now);
        }
        for plan in plans.iter_mut().filter(|plan| plan.is_open() && plan.is_approved()) {
            let passed = plan
                .effects
                .iter()
                .filter(|effect| effect.needs_approval() && has_passed(effect, case.cluster));
            let passed: Vec<_> = passed.filter(|effect| !plan.lapsed.contains(effect)).cloned().collect();
            plan.lapsed.extend(passed);
        }
        Self { case, plans, acting: Vec::new() }
    }

    pub fn open(&self) -> impl Iterator<Item = &Plan> {
        self.plans.iter().filter(|plan| plan.is_open())
    }

    /// Whether every effect of `proposal` that needs approval has it, from one open plan.
    pub fn allow(&self, proposal: &Proposal) -> bool {
        let gated = || proposal.effects.iter().filter(|effect| effect.needs_approval());
        let mut approved =
            self.open().filter(|plan| plan.is_approved() && plan.subject == proposal.step.subject());
        gated().next().is_none() || approved.any(|plan| gated().all(|effect| lists(plan, effect)))
    }

    pub fn acting_on(&self, subject: &Subject) -> Option<PlanId> {
        let mut acting = self.acting.iter().filter_map(|&at| self.plans.get(at));
        acting.find(|plan| plan.subject == *subject && plan.is_open()).map(|plan| plan.id.clone())
    }

    /// Gives each intent the plan that already stands for it, or a new one, and ends the plans left over.
    pub fn follow(
        &mut self,
        mut intents: Vec<Intent>,
        decision: &Decision,
        new_id: &mut dyn FnMut() -> PlanId,
    ) {
        // An approval of what is only foreseen would lapse at once, and the same plan be offered again.
        for intent in &mut intents {
            intent
                .effects
                .retain(|effect| !(effect.needs_approval() && has_passed(effect, self.case.cluster)));
        }
        let known = self.plans.len();
        let matches = self.match_up(&intents);
        let mut successors = Vec::new();
        for (intent, matched) in intents.into_iter().zip(&matches) {
            let at = match *matched {
                Some(at) => at,
                None if intent.has_work() => {
                    self.plans.push(self.offer(&intent, new_id()));
                    self.plans.len() - 1
                }
                None => continue,
            };
            if intent.acting {
                self.acting.push(at);
            }
            let Some(plan) = self.plans.get_mut(at) else { continue };
            successors.push((plan.subject.clone(), plan.target.clone(), plan.id.clone()));
            update(plan, intent, decision, self.case);
        }
        for (at, plan) in self.plans.iter_mut().enumerate().take(known) {
            if plan.is_open() && !matches.contains(&Some(at)) {
                let of_subject = || successors.iter().filter(|(subject, ..)| *subject == plan.subject);
                let why = match (
                    of_subject().find(|(_, target, _)| *target == plan.target),
                    of_subject().next_back(),
                ) {
                    (Some((.., id)), _) => {
                        format!("the cluster has changed, and what is needed now is plan {id}")
                    }
                    (None, Some((.., id))) => {
                        format!("the manifest has changed, and what is needed now is plan {id}")
                    }
                    (None, None) => "the manifest no longer asks for it".into(),
                };
                super::abandon(plan, &why, self.case.now);
            }
        }
    }

    /// An approved plan is preferred, so that nobody is asked twice; then one with the same target.
    fn match_up(&self, intents: &[Intent]) -> Vec<Option<usize>> {
        let preferences: [fn(&Plan, &Intent) -> bool; 3] = [
            |plan, intent| plan.is_approved() && intent.acting,
            |plan, intent| plan.target == intent.target,
            |_, _| true,
        ];
        let mut matches = vec![None; intents.len()];
        for preferred in preferences {
            for (index, intent) in intents.iter().enumerate() {
                let is_free = |at| !matches.contains(&Some(at));
                let mut plans = self.plans.iter().enumerate();
                let found = plans
                    .find(|&(at, plan)| is_free(at) && preferred(plan, intent) && self.fits(plan, intent));
                let found = found.map(|(at, _)| at);
                if let Some(slot @ None) = matches.get_mut(index) {
                    *slot = found;
                }
            }
        }
        matches
    }

    fn fits(&self, plan: &Plan, intent: &Intent) -> bool {
        if !plan.is_open()
            || plan.subject != intent.subject
            || !intent.gated().all(|effect| lists(plan, effect))
        {
            return false;
        }
        let (same_target, risky) = (plan.target == intent.target, intent.gated().next().is_some());
        match plan.state {
            PlanState::Rejected => same_target && (risky || !is_informed(plan, self.case.cluster)),
            _ => same_target || risky,
        }
    }

    fn offer(&self, intent: &Intent, id: PlanId) -> Plan {
        Plan {
            id,
            cluster: self.case.id.clone(),
            uid: self.case.cluster.uid.clone(),
            subject: intent.subject.clone(),
            target: intent.target.clone(),
            title: String::new(),
            state: PlanState::Pending,
            note: String::new(),
            effects: intent.effects.clone(),
            lapsed: Vec::new(),
            remaining: intent.steps.clone(),
            verdict: None,
            retry_requested: false,
            created_at: self.case.now,
            ended_at: None,
        }
    }

    /// A retry stays requested until the observation shows a clean slate, in case the order is lost.
    pub fn wants_retry(&mut self) -> bool {
        let cluster = self.case.cluster;
        let is_spent = |attempts: &Attempts| !attempts.setbacks.is_empty() || attempts.newcomers > 0;
        let needed = cluster.ledger().is_some_and(|ledger| {
            !cluster.refusals.is_empty() || ledger.attempts.values().chain([&ledger.balancing]).any(is_spent)
        });
        self.plans.iter_mut().for_each(|plan| plan.retry_requested &= needed);
        self.open().any(|plan| plan.retry_requested)
    }

    pub fn into_changed(self) -> Vec<Plan> {
        let before = self.case.open_plans;
        self.plans
            .into_iter()
            .enumerate()
            .filter(|(at, plan)| before.get(*at) != Some(plan))
            .map(|(_, plan)| plan)
            .collect()
    }
}

/// Whether whoever has read `plan` was asked about `effect`.
fn lists(plan: &Plan, effect: &Effect) -> bool {
    plan.effects
        .iter()
        .any(|listed| listed.needs_approval() && listed.covers(effect) && !plan.lapsed.contains(listed))
}

/// A repair is approved for one outage. A plan can stay open for weeks, and must not carry that to the next.
fn has_passed(effect: &Effect, cluster: &Observation) -> bool {
    let is = |name, state: fn(&Member) -> bool| cluster.member(name).is_none_or(|member| state(&member));
    match effect {
        Effect::FailOver { members, .. } => {
            cluster.view().is_some()
                && members.iter().all(|name| is(name, |member| member.is_up() || !member.is_active()))
        }
        Effect::GiveUp { member } => is(member, |member| member.is_up() || !member.is_live()),
        Effect::Overwrite { member } => is(member, |member| member.is_active()),
        Effect::StartAgain { .. } => {
            cluster.members().any(|member| member.runs(Service::Data) && member.is_ready())
        }
        _ => false,
    }
}

/// With no view of the server, a step that is missing from the forecast may still be needed.
fn is_informed(plan: &Plan, cluster: &Observation) -> bool {
    let needs_no_view = !cluster.is_initialised() || cluster.has_lost_all_data();
    match plan.subject {
        Subject::Topology => cluster.view().is_some() || needs_no_view,
        Subject::Config(_) => cluster.view().is_some() && !needs_no_view,
    }
}

fn update(plan: &mut Plan, intent: Intent, decision: &Decision, case: Case) {
    let informed = is_informed(plan, case.cluster);
    let blocker = decision.blocker_of(&plan.subject).filter(|_| intent.acting);
    let busy =
        blocker.is_some() || decision.busy_subjects(case.cluster).any(|subject| subject == plan.subject);
    if !intent.has_work() && informed {
        plan.remaining.clear();
        match plan.state {
            PlanState::Pending => {
                return end(plan, PlanState::Superseded, "it is no longer needed", case.now);
            }
            // Accepting the next change is no part of this plan.
            _ if !busy || only_awaits_acceptance(plan, decision, case) => {
                return end(plan, PlanState::Succeeded, "done", case.now);
            }
            _ => {}
        }
    }
    plan.target = intent.target;
    if informed || !intent.steps.is_empty() {
        plan.remaining = intent.steps;
    }
    if informed && matches!(plan.state, PlanState::Pending | PlanState::Rejected) {
        plan.effects = intent.effects;
    } else {
        // What has been done, or approved, stays listed. All that is new here is safe.
        let new: Vec<_> =
            intent.effects.into_iter().filter(|new| !plan.effects.iter().any(|e| e.covers(new))).collect();
        plan.effects.extend(new);
    }
    plan.title = title(plan, case.cluster);
    if plan.state == PlanState::Rejected {
        return;
    }
    (plan.state, plan.note) = if !plan.is_approved() && plan.effects.iter().any(Effect::needs_approval) {
        (PlanState::Pending, format!("it is {}, and waits for approval", plan.risk()))
    } else if let Some(finding) = blocker {
        (PlanState::Blocked, report::with_plan_id(&finding.to_string(), &plan.id))
    } else {
        (PlanState::Running, report::progress(&plan.subject, decision, case.cluster))
    };
}

fn only_awaits_acceptance(plan: &Plan, decision: &Decision, case: Case) -> bool {
    let acceptances =
        decision.steps.iter().filter(|proposal| matches!(proposal.step, Step::AcceptSpec { .. }));
    plan.subject == Subject::Topology
        && case.cluster.ledger().is_some_and(|ledger| ledger.accepted.fingerprint() == plan.target)
        && decision.blocker_of(&plan.subject).is_none()
        && decision.busy_subjects(case.cluster).filter(|subject| *subject == plan.subject).count()
            == acceptances.count()
}
