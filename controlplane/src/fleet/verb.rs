//! What a person can do to a plan.

use std::fmt;

use ballast_model::{Plan, Verdict};
use tonic::Status;

#[derive(Clone, Debug)]
pub enum Verb {
    Approve { verdict: Verdict, accept_data_loss: bool },
    Reject { verdict: Verdict },
    Retry { by: String },
}

impl Verb {
    /// The plan as this verb leaves it.
    pub fn applied_to(&self, plan: &Plan) -> Result<Plan, Status> {
        let mut plan = plan.clone();
        let applied = match self.clone() {
            Self::Approve { verdict, accept_data_loss } => {
                ballast_planner::approve(&mut plan, verdict, accept_data_loss)
            }
            Self::Reject { verdict } => ballast_planner::reject(&mut plan, verdict),
            Self::Retry { .. } => ballast_planner::retry(&mut plan),
        };
        applied.map(|()| plan).map_err(|error| Status::failed_precondition(error.to_string()))
    }
}

impl fmt::Display for Verb {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Approve { verdict, accept_data_loss: false } => write!(f, "approved by {}", verdict.by),
            Self::Approve { verdict, .. } => {
                write!(f, "approved by {}, who accepts the loss of data", verdict.by)
            }
            Self::Reject { verdict } => write!(f, "rejected by {}", verdict.by),
            Self::Retry { by } => write!(f, "retried by {by}"),
        }
    }
}
