//! A plan: the effects to approve, the steps expected and the steps taken.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::{ClusterId, ConfigObject, Effect, Fingerprint, PlanId, Risk, Time, names::serde_as_text};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Plan {
    pub id: PlanId,
    pub cluster: ClusterId,
    /// The resource's UID. A plan never applies to another.
    pub uid: String,
    pub subject: Subject,
    /// The topology, or the declared values, that it moves to.
    pub target: Fingerprint,
    /// One line, such as `replace 2 members`.
    pub title: String,
    pub state: PlanState,
    /// Why it is in that state, or what it is doing or waiting for.
    pub note: String,
    /// While it is pending these never grow in risk, so approving by id approves no more than was shown.
    pub effects: Vec<Effect>,
    /// Approved effects whose occasion has passed. They stay listed, and authorise nothing more.
    pub lapsed: Vec<Effect>,
    /// The forecast from the latest observation.
    pub remaining: Vec<PlannedStep>,
    /// Who approved or rejected it.
    pub verdict: Option<Verdict>,
    /// Set by `plan retry` until the agent has reset the budget.
    pub retry_requested: bool,
    pub created_at: Time,
    /// Absent while the plan is open.
    pub ended_at: Option<Time>,
}

impl PlanId {
    /// What a person types to approve the plan.
    pub fn approve_command(&self, risk: Risk) -> String {
        let flag = if risk == Risk::Destructive { " --accept-data-loss" } else { "" };
        format!("ballastctl plan approve {self}{flag}")
    }
}

impl Plan {
    pub fn risk(&self) -> Risk {
        Risk::of(&self.effects)
    }

    pub fn is_open(&self) -> bool {
        self.ended_at.is_none()
    }

    pub fn is_approved(&self) -> bool {
        self.verdict.as_ref().is_some_and(|verdict| verdict.approved)
    }
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(into = "String", try_from = "String")]
pub enum Subject {
    Topology,
    Config(ConfigObject),
}

impl fmt::Display for Subject {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Topology => f.write_str("topology"),
            Self::Config(object) => object.fmt(f),
        }
    }
}

impl std::str::FromStr for Subject {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        if text == "topology" { Ok(Self::Topology) } else { text.parse().map(Self::Config) }
    }
}

serde_as_text!(Subject);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum PlanState {
    /// Waits for approval.
    Pending,
    Running,
    /// It may run, and a finding holds it up.
    Blocked,
    /// It stays open, so that the same plan is not offered again, until it is retried or no longer applies.
    Rejected,
    Succeeded,
    Superseded,
}

impl fmt::Display for PlanState {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Pending => "pending",
            Self::Running => "running",
            Self::Blocked => "blocked",
            Self::Rejected => "rejected",
            Self::Succeeded => "succeeded",
            Self::Superseded => "superseded",
        })
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Verdict {
    pub approved: bool,
    pub by: String,
    pub at: Time,
    pub comment: String,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct PlannedStep {
    pub action: String,
    pub reason: String,
    pub risk: Risk,
}

/// A step that was sent to the agent.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct StepRecord {
    #[serde(flatten)]
    pub step: PlannedStep,
    pub outcome: StepOutcome,
    /// Why it failed or was not run.
    pub detail: String,
    pub sent_at: Time,
    pub ended_at: Option<Time>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum StepOutcome {
    Running,
    /// A rebalance has started. A later record says how it ended.
    Started,
    Done,
    Failed,
    /// Not run: the ledger had moved on, or the guard failed on fresh state.
    Skipped,
    /// The stream ended before the result came. The next observation shows what happened.
    Unknown,
}
