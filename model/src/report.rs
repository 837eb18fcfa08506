//! What the planner has to say about a cluster. `ballastctl`, conditions, Events and logs all render this.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::{Finding, PlanId, PlanState, Risk, Subject, Wait};

/// Its texts hold no durations, so it changes only when the facts do.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Report {
    pub phase: Phase,
    /// The kind of topology work that is under way or waits for approval.
    pub work: Option<Work>,
    /// One line: the nodes wanted, how many there are, and the main thing done or waited for.
    pub summary: String,
    /// The steps being carried out, each with its reason.
    pub doing: Vec<String>,
    pub waits: Vec<Wait>,
    /// Blocking ones first.
    pub findings: Vec<Finding>,
    /// The open plans.
    pub plans: Vec<PlanBrief>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Phase {
    /// At its spec, notices aside.
    Settled,
    #[default]
    Working,
    AwaitingApproval,
    /// It has a blocking finding.
    Blocked,
    Paused,
}

impl fmt::Display for Phase {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Settled => "settled",
            Self::Working => "working",
            Self::AwaitingApproval => "awaiting-approval",
            Self::Blocked => "blocked",
            Self::Paused => "paused",
        })
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Work {
    Creating,
    Repairing,
    Upgrading,
    Scaling,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct PlanBrief {
    pub id: PlanId,
    pub subject: Subject,
    pub state: PlanState,
    pub risk: Risk,
    pub title: String,
}
