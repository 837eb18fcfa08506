//! The life of plans: offering them, keeping them true to the facts, and letting through only what is approved.

mod intent;
mod plans;
mod report;
mod title;
mod verbs;

use ballast_model::{ClusterId, Observation, Pace, Plan, PlanId, PlannedStep, Report, Step, Time};
pub use verbs::{VerbError, abandon, approve, reject, retry};

use self::plans::Plans;
use crate::{Decision, Proposal, forecast::batch, next, rules};

#[derive(Clone, Copy)]
pub struct Case<'a> {
    pub id: &'a ClusterId,
    pub cluster: &'a Observation,
    pub open_plans: &'a [Plan],
    /// The last report, from which waits and findings keep their age.
    pub previous: &'a Report,
    /// On the agent's clock.
    pub now: Time,
    pub pace: Pace,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Review {
    /// New, changed or just ended. They must be stored before the orders are sent.
    pub changed_plans: Vec<Plan>,
    /// One batch, in order.
    pub orders: Vec<Order>,
    pub report: Report,
    /// When to review again, even with no new observation.
    pub wake_at: Option<Time>,
    /// The rules behind it. Those that only the forecast reached are left out.
    pub rules: Vec<&'static str>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Order {
    /// Absent for housekeeping that no plan is about.
    pub plan: Option<PlanId>,
    pub step: Step,
    pub planned: PlannedStep,
}

pub fn review(case: Case<'_>, new_id: &mut dyn FnMut() -> PlanId) -> Review {
    let Case { cluster, now, pace, .. } = case;
    let mut decision = next(cluster, now, pace);
    let mut plans = Plans::of(case);
    let may_act = rules::may_act(cluster);
    if may_act && plans.wants_retry() {
        decision = rules::with_retry(decision, cluster, now, pace);
    }
    report::date(&mut decision, case);
    let mut orders = Vec::new();
    if may_act {
        let intents = intent::intents(case, &decision, &plans);
        plans.follow(intents, &decision, new_id);
        orders = orders_of(case, &decision, &plans);
    }
    let report = report::report(case, &decision, &orders, &plans);
    Review {
        changed_plans: plans.into_changed(),
        orders,
        report,
        wake_at: decision.wake_at,
        rules: decision.rules,
    }
}

/// Each step is let through on its own effects, so a repair runs while a change waits, and nothing risky
/// runs on the strength of a forecast alone.
fn orders_of(case: Case, decision: &Decision, plans: &Plans) -> Vec<Order> {
    let order = |plan, proposal: Proposal| Order { plan, planned: proposal.planned(), step: proposal.step };
    let allowed: Vec<_> = decision.steps.iter().filter(|proposal| plans.allow(proposal)).cloned().collect();
    if allowed.is_empty() {
        return Vec::new();
    }
    let admitted = batch(&mut case.cluster.clone(), allowed, case.now, case.pace);
    admitted.into_iter().map(|proposal| order(plans.acting_on(&proposal.step.subject()), proposal)).collect()
}
