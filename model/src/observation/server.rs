//! Facts from ns_server.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use crate::{Config, MemberName, Recovery, Time, Version};

/// What a member said when asked directly, at its pod's address.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub enum Probe {
    /// The present pod has not been asked yet, or there are no credentials to ask with.
    #[default]
    Unknown,
    /// Also when there is no running pod to ask.
    NoAnswer { error: String },
    /// Uninitialised.
    Blank,
    /// It took the admin credentials and has the name that it should.
    Joined {
        uuid: String,
        /// The nodes that are unhealthy in its own view.
        sees_down: BTreeSet<MemberName>,
    },
    /// It refused the admin credentials.
    Denied,
    /// Something else is at that address.
    Stranger { detail: String },
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Server {
    /// Not initialised yet, or no member gives a view.
    Unknown {
        since: Time,
    },
    Known(Box<ServerView>),
}

impl Default for Server {
    fn default() -> Self {
        Self::Unknown { since: Time::default() }
    }
}

/// The cluster as one active member that is not retired sees it: the orchestrator, if it answers.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct ServerView {
    /// The cluster's compatibility level.
    pub level: Version,
    pub nodes: BTreeMap<MemberName, Node>,
    /// Absent between elections.
    pub orchestrator: Option<MemberName>,
    pub activity: Activity,
    pub balanced: bool,
    pub counters: RebalanceCounters,
    /// The latest rebalance to have ended, never a failover. Read only while the ledger has one in flight
    /// and the counters show a failure or a stop.
    pub last_rebalance: Option<RebalanceEnd>,
    pub buckets: BTreeMap<String, BucketMap>,
    /// The settings, and the values of every bucket.
    pub config: Config,
    /// When `nodes`, `activity`, `balanced` or `counters` last changed.
    pub steady_since: Time,
}

impl ServerView {
    pub fn has_lost_vbuckets(&self) -> bool {
        self.buckets.values().flat_map(|map| &map.shares).any(|share| share.holders.is_empty())
    }

    pub fn active(&self) -> impl Iterator<Item = &MemberName> {
        self.nodes.iter().filter(|(_, node)| node.membership == Membership::Active).map(|(name, _)| name)
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Node {
    pub membership: Membership,
    /// When the agent first saw this membership.
    pub membership_since: Time,
    pub status: NodeStatus,
    /// A node that has held data shows `healthy` for a moment between coming back and warming up. This is
    /// when it went from unhealthy to healthy, until it is seen in warm-up or unhealthy again.
    pub unproven_since: Option<Time>,
    /// Absent while the viewing node has had no heartbeat from it.
    pub version: Option<Version>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Membership {
    Active,
    /// `inactiveAdded` with no recovery type.
    Added,
    /// `inactiveAdded` with one.
    Recovering(Recovery),
    FailedOver,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum NodeStatus {
    Healthy,
    Warmup,
    Unhealthy,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum Activity {
    /// The orchestrator did not say.
    #[default]
    Unknown,
    Idle,
    Rebalancing {
        percent: u8,
    },
    FailingOver,
    /// `rebalanceStatus` says running and no task runs, as after the orchestrator died in a rebalance.
    StaleFlag,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct RebalanceCounters {
    pub started: u64,
    pub succeeded: u64,
    pub failed: u64,
    pub stopped: u64,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct RebalanceEnd {
    /// The server's completion message.
    pub message: String,
}

/// A vBucket map, as counts per set of holders.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct BucketMap {
    /// It has a map, and is ready on every node that serves it.
    pub ready: bool,
    pub shares: Vec<Share>,
}

/// `vbuckets` vBuckets have their copies, active and replica, on exactly `holders`. With none they are lost.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Share {
    pub holders: BTreeSet<MemberName>,
    pub vbuckets: u32,
}
