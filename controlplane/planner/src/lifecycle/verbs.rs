//! What people can do to a plan, in each of its states.

use ballast_model::{Effect, Plan, PlanId, PlanState, Risk, Time, Verdict, text};

#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub enum VerbError {
    #[error("plan {id} has ended as {state}: {note}")]
    Ended { id: PlanId, state: PlanState, note: String },
    #[error("plan {id} is {state}; {advice}")]
    WrongState { id: PlanId, state: PlanState, advice: &'static str },
    #[error("plan {id} is destructive: it will {effects}. To approve it, pass --accept-data-loss")]
    DataLossNotAccepted { id: PlanId, effects: String },
}

/// Approving again changes nothing.
pub fn approve(plan: &mut Plan, verdict: Verdict, accept_data_loss: bool) -> Result<(), VerbError> {
    if plan.is_approved() && plan.state != PlanState::Superseded {
        return Ok(());
    }
    match open_state(plan)? {
        PlanState::Pending => {}
        PlanState::Rejected => return Err(wrong_state(plan, "`plan retry` offers it again")),
        _ => return Err(wrong_state(plan, "it needs no approval")),
    }
    let destructive = |effect: &&Effect| effect.needs_approval() && effect.risk() == Risk::Destructive;
    let effects = text::list(plan.effects.iter().filter(destructive));
    if !effects.is_empty() && !accept_data_loss {
        return Err(VerbError::DataLossNotAccepted { id: plan.id.clone(), effects });
    }
    (plan.state, plan.note) = (PlanState::Running, format!("approved by {}", verdict.by));
    plan.verdict = Some(Verdict { approved: true, ..verdict });
    Ok(())
}

pub fn reject(plan: &mut Plan, verdict: Verdict) -> Result<(), VerbError> {
    match open_state(plan)? {
        PlanState::Rejected => return Ok(()),
        PlanState::Pending => {}
        _ => return Err(wrong_state(plan, "to stop it, revert the manifest or set spec.paused")),
    }
    (plan.state, plan.note) = (PlanState::Rejected, format!("rejected by {}", verdict.by));
    plan.verdict = Some(Verdict { approved: false, ..verdict });
    Ok(())
}

/// Gives a plan that has failed a new budget, or offers a rejected one again.
pub fn retry(plan: &mut Plan) -> Result<(), VerbError> {
    match open_state(plan)? {
        PlanState::Pending => return Err(wrong_state(plan, "it waits for approval")),
        PlanState::Rejected => (plan.state, plan.verdict) = (PlanState::Pending, None),
        _ => plan.retry_requested = true,
    }
    plan.note = "to be tried again".into();
    Ok(())
}

/// Ends a plan that no longer applies. A rejected one stays rejected.
pub fn abandon(plan: &mut Plan, why: &str, now: Time) {
    end(plan, PlanState::Superseded, why, now);
}

pub(super) fn end(plan: &mut Plan, state: PlanState, why: &str, now: Time) {
    if plan.state != PlanState::Rejected {
        (plan.state, plan.note) = (state, why.into());
    }
    (plan.ended_at, plan.retry_requested) = (Some(now), false);
}

fn open_state(plan: &Plan) -> Result<PlanState, VerbError> {
    match plan.is_open() {
        true => Ok(plan.state),
        false => Err(VerbError::Ended { id: plan.id.clone(), state: plan.state, note: plan.note.clone() }),
    }
}

fn wrong_state(plan: &Plan, advice: &'static str) -> VerbError {
    VerbError::WrongState { id: plan.id.clone(), state: plan.state, advice }
}
