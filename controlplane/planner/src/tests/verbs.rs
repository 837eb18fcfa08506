//! What each verb does to a plan in each state.

use ballast_model::{PlanState::*, *};

use super::{scene::trio, world::World};
use crate::{VerbError, abandon, approve, reject, retry};

fn pending() -> (Plan, Verdict) {
    let mut world = trio().with(|w| w.resize(2)).with(World::run);
    (world.plan(Pending).clone(), world.verdict())
}

#[test]
fn each_state_takes_only_its_own_verbs() {
    let (plan, verdict) = pending();
    let after = |state, approved: Option<bool>| {
        let ended_at = matches!(state, Succeeded | Superseded).then_some(verdict.at);
        let earlier = approved.map(|approved| Verdict { approved, ..verdict.clone() });
        let mut plans = [(); 3].map(|()| Plan { state, verdict: earlier.clone(), ended_at, ..plan.clone() });
        let results = [
            approve(&mut plans[0], verdict.clone(), false),
            reject(&mut plans[1], verdict.clone()),
            retry(&mut plans[2]),
        ];
        let outcomes = results.into_iter().zip(plans).map(|(result, plan)| match result {
            Ok(()) => plan.state.to_string(),
            Err(VerbError::Ended { .. }) => "ended".into(),
            Err(_) => "refused".into(),
        });
        outcomes.collect::<Vec<_>>()
    };
    // After approve, after reject, after retry.
    assert_eq!(after(Pending, None), ["running", "rejected", "refused"]);
    assert_eq!(after(Running, None), ["refused", "refused", "running"]);
    assert_eq!(after(Blocked, Some(true)), ["blocked", "refused", "blocked"]);
    assert_eq!(after(Rejected, Some(false)), ["refused", "rejected", "pending"]);
    assert_eq!(after(Succeeded, Some(true)), ["succeeded", "ended", "ended"]);
    assert_eq!(after(Superseded, Some(true)), ["ended", "ended", "ended"]);
}

#[test]
fn the_verb_decides_the_verdict_whatever_the_caller_put_in_it() {
    let (plan, verdict) = pending();
    let (mut approved, mut rejected) = (plan.clone(), plan);
    approve(&mut approved, Verdict { approved: false, ..verdict.clone() }, false).unwrap();
    reject(&mut rejected, Verdict { approved: true, ..verdict }).unwrap();
    assert!(approved.is_approved() && !rejected.is_approved());
}

#[test]
fn a_rejected_plan_stays_rejected_when_it_ends() {
    let (mut plan, verdict) = pending();
    reject(&mut plan, verdict.clone()).unwrap();
    abandon(&mut plan, "the resource was deleted", verdict.at);
    assert_eq!((plan.state, plan.is_open()), (Rejected, false));
}

#[test]
fn approving_a_rejected_plan_says_how_to_get_it_back() {
    let (mut plan, verdict) = pending();
    reject(&mut plan, verdict.clone()).unwrap();
    assert!(approve(&mut plan, verdict, true).unwrap_err().to_string().contains("`plan retry`"));
}
