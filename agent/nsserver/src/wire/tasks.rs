//! `/pools/default/tasks`.

use std::collections::BTreeSet;

use ballast_model::{Activity, MemberName};
use serde::Deserialize;
use serde_json::Value;

use super::{names::Naming, pool::Pool};

/// The one entry that rebalances and failovers share.
#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Task {
    status: String,
    subtype: Option<String>,
    #[serde(default)]
    progress: f64,
    #[serde(default)]
    status_is_stale: bool,
    #[serde(default)]
    master_request_timed_out: bool,
    rebalance_id: Option<String>,
    nodes_info: Option<NodesInfo>,
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default)]
struct NodesInfo {
    eject_nodes: Vec<String>,
    failed_nodes: Vec<String>,
}

/// The rebalance that is running, when the server gives its details.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Run {
    pub id: String,
    pub outgoing: BTreeSet<MemberName>,
}

impl Task {
    pub fn find(tasks: &[Value]) -> Option<Self> {
        Self::deserialize(tasks.iter().find(|task| task["type"] == "rebalance")?).ok()
    }

    pub fn activity(&self, pool: &Pool) -> Activity {
        let in_doubt = self.status_is_stale
            || self.master_request_timed_out
            || pool.nodes.values().any(|node| node.half_failed_over);
        match self.status.as_str() {
            "running" if self.is_failover() => Activity::FailingOver,
            "running" => Activity::Rebalancing { percent: self.progress.clamp(0.0, 100.0) as u8 },
            "notRunning" if !in_doubt && pool.busy => Activity::StaleFlag,
            "notRunning" if !in_doubt => Activity::Idle,
            _ => Activity::Unknown,
        }
    }

    pub fn run(&self, naming: &Naming) -> Option<Run> {
        let nodes = self.nodes_info.as_ref().filter(|_| self.subtype.as_deref() == Some("rebalance"))?;
        let outgoing = nodes.eject_nodes.iter().chain(&nodes.failed_nodes).map(|node| naming.of_node(node));
        Some(Run { id: self.rebalance_id.clone()?, outgoing: outgoing.collect() })
    }

    fn is_failover(&self) -> bool {
        matches!(self.subtype.as_deref(), Some("failover" | "gracefulFailover"))
    }
}
