//! What really is and what really happened, as plain data for whoever judges a client of the server.
//!
//! Nodes are named by host, as in `cb-0000.cb.default.svc`: the otpNode without `ns_1@`.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::{Millis, NodeId};

/// `clusterMembership`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Membership {
    Active,
    InactiveAdded,
    InactiveFailed,
}

/// `recoveryType`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum RecoveryType {
    None,
    Delta,
    Full,
}

/// A node's `status` in `/pools/default`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Status {
    Healthy,
    Warmup,
    Unhealthy,
}

/// What an orchestrator can be busy with.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Operation {
    Rebalance,
    Failover,
    GracefulFailover,
}

/// One initialised cluster. It stays listed while all its nodes are dead, and goes when its last node
/// resets or joins another.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct ClusterTruth {
    pub uuid: String,
    /// The compatibility level, as in `7.6`.
    pub level: String,
    /// Sorted by name.
    pub members: Vec<MemberTruth>,
    pub orchestrator: Option<String>,
    /// Whether more than half of the active members are reachable.
    pub has_quorum: bool,
    /// What really runs. `rebalanceStatus` can stay `running` with nothing here.
    pub running: Option<Operation>,
    /// `balanced`, as the server shows it.
    pub balanced: bool,
    pub counters: BTreeMap<String, u64>,
    pub buckets: Vec<BucketTruth>,
}

/// One entry of a cluster's node list.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct MemberTruth {
    pub name: String,
    /// The running process that is this member. One that came back with an empty disk is not.
    #[serde(skip)]
    pub node: Option<NodeId>,
    /// As the server spells them: `kv`, `index`, `n1ql`, `fts`, `cbas`, `eventing`, `backup`.
    pub services: Vec<String>,
    pub membership: Membership,
    pub recovery_type: RecoveryType,
    /// Whether its peers can really talk to it now.
    pub reachable: bool,
    /// What its reachable peers show, which lags a silent loss by a minute.
    pub status: Status,
}

/// One bucket.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct BucketTruth {
    pub name: String,
    pub replicas: u8,
    /// The nodes that serve it.
    pub servers: Vec<String>,
    pub vbuckets: u32,
    /// How many vBuckets have lost their last copy since the bucket was created. Never falls.
    pub vbuckets_lost: u32,
    pub indexes: Vec<IndexTruth>,
    /// The names of the indexes that have lost their last copy since the bucket was created. Never shrinks.
    pub indexes_lost: Vec<String>,
}

/// One index that has at least one copy.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct IndexTruth {
    pub name: String,
    /// How many copies it should have beyond the first.
    pub replicas: usize,
    /// Where the copies that it does have are.
    pub nodes: Vec<String>,
}

/// How a rebalance ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "camelCase")]
pub enum Outcome {
    Succeeded,
    Failed,
    /// By `stopRebalance` or by auto-failover.
    Stopped,
    /// Its orchestrator died, so the server records no end.
    Abandoned,
}

/// Something that happened to a cluster.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Happening {
    pub at: Millis,
    /// The cluster's uuid; empty for a write to a node that is not initialised.
    pub cluster: String,
    pub event: Event,
}

/// The kinds of [`Happening`].
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "camelCase", tag = "kind")]
pub enum Event {
    /// `node` got credentials and so became a cluster.
    ClusterInitialised {
        node: String,
    },
    /// An authenticated `addNode` call arrived, whatever came of it.
    AddNodeRequested {
        node: String,
    },
    /// `node` became `inactiveAdded`.
    NodeAdded {
        node: String,
        services: Vec<String>,
    },
    /// An authenticated `rebalance` call arrived, whatever came of it. The lists are as sent.
    RebalanceRequested {
        known: Vec<String>,
        eject: Vec<String>,
    },
    /// `known` is the union of the other three. `eject` leaves out the `failed` nodes, which any rebalance
    /// removes without contacting them.
    RebalanceStarted {
        id: String,
        known: Vec<String>,
        keep: Vec<String>,
        eject: Vec<String>,
        failed: Vec<String>,
    },
    /// `message` is the report's `completionMessage`.
    RebalanceEnded {
        id: String,
        outcome: Outcome,
        message: String,
    },
    /// A failover took effect. `vbuckets_lost` lists only the buckets that lost some.
    FailedOver {
        nodes: Vec<String>,
        automatic: bool,
        allow_unsafe: bool,
        vbuckets_lost: BTreeMap<String, u32>,
    },
    /// `node` left the node list: by rebalance, `ejectNode` or unsafe failover.
    NodeEjected {
        node: String,
    },
    BucketCreated {
        bucket: String,
    },
    BucketEdited {
        bucket: String,
    },
    BucketDeleted {
        bucket: String,
    },
    /// Any other write that `node` accepted. `path` has no query.
    Write {
        node: String,
        method: String,
        path: String,
    },
}
