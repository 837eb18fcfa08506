//! What an agent and the control plane say to each other.

use ballast_model::{Observation, PlanId, Report, Step, StepOutcome};
use serde::{Deserialize, Serialize};

/// From an agent. On the wire it is [`crate::v1::ExchangeRequest`].
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum AgentMessage {
    /// The first message on a stream.
    Hello {
        version: String,
    },
    ClusterObserved {
        observation: Box<Observation>,
        /// The latest order for this cluster that the agent had finished admitting or refusing on this
        /// stream when the observation was taken. 0 if there was none.
        last_order: u64,
    },
    ClusterGone {
        name: String,
        uid: String,
    },
    /// Every cluster in the namespace. Sent once per stream, after the first observations.
    Synced {
        names: Vec<String>,
    },
    StepResult(StepResult),
}

/// To an agent. On the wire it is [`crate::v1::ExchangeResponse`].
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum ControlMessage {
    Welcome { site: String, namespace: String },
    Order(Order),
    ClusterReport { name: String, uid: String, report: Report },
}

/// Steps for one cluster that can all run now.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Order {
    /// Above 0, and higher than that of any earlier order for the cluster on this stream.
    pub id: u64,
    /// The CouchbaseCluster's name.
    pub cluster: String,
    pub uid: String,
    /// The ledger revision that the steps were planned on.
    pub revision: u64,
    pub steps: Vec<OrderedStep>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct OrderedStep {
    pub step: Step,
    pub reason: String,
    /// Absent for a step that belongs to no plan.
    pub plan: Option<PlanId>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct StepResult {
    /// The CouchbaseCluster's name.
    pub cluster: String,
    pub order: u64,
    /// The step's place in the order, from 0.
    pub index: u32,
    pub outcome: StepEnd,
    /// Why it failed or was not run.
    pub detail: String,
}

impl StepResult {
    /// The detail of a step that was skipped only because its order named an older revision of the ledger.
    pub const STALE: &str = "the ledger has moved on";
}

/// The outcomes that an agent can report.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum StepEnd {
    Done,
    Failed,
    Skipped,
}

impl From<StepEnd> for StepOutcome {
    fn from(end: StepEnd) -> Self {
        match end {
            StepEnd::Done => Self::Done,
            StepEnd::Failed => Self::Failed,
            StepEnd::Skipped => Self::Skipped,
        }
    }
}
