//! What the API tells people about clusters, plans and agents.

use ballast_model::{ClusterId, Health, Plan, Report, StepRecord, Time};
use serde::{Deserialize, Serialize};

/// On the wire it is [`crate::v1::Cluster`].
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ClusterView {
    pub id: ClusterId,
    pub uid: String,
    /// Whether its agent is connected and has observed it since connecting.
    pub agent_connected: bool,
    pub observed_at: Time,
    pub health: Health,
    pub report: Report,
}

/// On the wire it is [`crate::v1::PlanProgress`].
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct PlanView {
    pub plan: Plan,
    /// The steps sent to the agent, oldest first.
    pub steps: Vec<StepRecord>,
}

/// On the wire it is [`crate::v1::Agent`].
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct AgentInfo {
    pub site: String,
    pub namespace: String,
    pub connected: bool,
    /// Empty if it has never connected.
    pub version: String,
    pub last_seen: Option<Time>,
    pub cluster_count: u32,
}
