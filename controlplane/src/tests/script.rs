//! A planner so simple that a test can say what it will do. An observation carries its cue.

use std::time::Duration;

use ballast_model::{
    ClusterId, Effect, Observation, Phase, Plan, PlanId, PlanState, PlannedStep, Report, Step, Subject, Time,
};
use ballast_planner::{Case, Order, Review};

pub const DELAY: Duration = Duration::from_millis(50);

/// Nothing to do: an open plan succeeds.
pub const SETTLED: &str = "settled";
/// Two safe steps, ordered at every review.
pub const SAFE: &str = "safe";
/// The same, once approved.
pub const DISRUPTIVE: &str = "disruptive";
pub const DESTRUCTIVE: &str = "destructive";
/// The same as [`SAFE`], but not until [`DELAY`] after the observation.
pub const DELAYED: &str = "delayed";

/// `at` is the agent's clock, decades away from the control plane's.
pub fn observation(name: &str, cue: &str, at: i64) -> Observation {
    Observation {
        name: name.into(),
        uid: format!("uid-{name}"),
        observed_at: Time::from_unix_ms(at),
        missing_services: vec![cue.into()],
        ..Observation::default()
    }
}

pub fn plan(id: PlanId, cluster: &ClusterId, created_at: Time) -> Plan {
    Plan {
        id,
        cluster: cluster.clone(),
        uid: format!("uid-{}", cluster.name),
        subject: Subject::Topology,
        target: "target".into(),
        title: "do the work".into(),
        state: PlanState::Running,
        note: String::new(),
        effects: Vec::new(),
        remaining: Vec::new(),
        verdict: None,
        retry_requested: false,
        lapsed: Vec::new(),
        created_at,
        ended_at: None,
    }
}

pub fn planned(action: &str) -> PlannedStep {
    PlannedStep { action: action.into(), reason: "it is in the script".into(), risk: Default::default() }
}

pub fn review(case: Case<'_>, new_id: &mut dyn FnMut() -> PlanId) -> Review {
    let cue = case.cluster.missing_services[0].as_str();
    let phase = if cue == SETTLED { Phase::Settled } else { Phase::Working };
    let report = Report { phase, summary: cue.into(), ..Report::default() };
    let mut review =
        Review { changed_plans: Vec::new(), orders: Vec::new(), report, wake_at: None, rules: Vec::new() };
    let due = case.cluster.observed_at + DELAY;
    match (cue, case.open_plans.first()) {
        (SETTLED, open) => {
            let end =
                |plan: &Plan| Plan { state: PlanState::Succeeded, ended_at: Some(case.now), ..plan.clone() };
            review.changed_plans.extend(open.map(end));
        }
        (DELAYED, _) if case.now < due => review.wake_at = Some(due),
        (_, open) => {
            let plan = open.cloned().unwrap_or_else(|| offer(cue, plan(new_id(), case.id, case.now)));
            if plan.state == PlanState::Running {
                let order = |action| Order {
                    plan: Some(plan.id.clone()),
                    step: Step::CreateServices,
                    planned: planned(action),
                };
                review.orders = vec![order("first"), order("second")];
            }
            review.changed_plans.extend(open.is_none().then_some(plan));
        }
    }
    review
}

fn offer(cue: &str, plan: Plan) -> Plan {
    let effect = match cue {
        DISRUPTIVE => Effect::Remove { member: "cb-0000".into() },
        DESTRUCTIVE => Effect::StartAgain { uuid: "1234".into() },
        _ => return plan,
    };
    Plan { state: PlanState::Pending, effects: vec![effect], ..plan }
}
