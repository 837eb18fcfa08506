//! `/pools`, `/pools/default` and `/pools/default/terseClusterInfo`.

use std::collections::{BTreeMap, BTreeSet};

use ballast_model::{
    ConfigObject, MemberName, Membership, NodeStatus, RebalanceCounters, Recovery, Values, Version,
};
use serde::Deserialize;

use super::{
    names::Naming,
    settings::{HasSettings, WithSettings},
};

/// `/pools`.
#[derive(Debug, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Identity {
    uuid: Uuid,
    implementation_version: String,
}

#[derive(Debug, Deserialize)]
#[serde(untagged)]
enum Uuid {
    Provisioned(String),
    Blank([(); 0]),
}

impl Identity {
    /// Absent while the node is uninitialised.
    pub fn uuid(&self) -> Option<&str> {
        match &self.uuid {
            Uuid::Provisioned(uuid) => Some(uuid),
            Uuid::Blank(_) => None,
        }
    }

    pub fn version(&self) -> Option<Version> {
        Version::find_in(&self.implementation_version)
    }
}

/// `/pools/default/terseClusterInfo`.
#[derive(Debug, Deserialize)]
pub(crate) struct Terse {
    orchestrator: String,
}

impl Terse {
    pub fn orchestrator(&self, naming: &Naming) -> Option<MemberName> {
        (self.orchestrator != "undefined").then(|| naming.of_node(&self.orchestrator))
    }
}

/// `/pools/default` without its statistics, so that two are equal unless something has happened.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Pool {
    /// The node that answered.
    pub speaker: MemberName,
    pub level: Version,
    pub nodes: BTreeMap<MemberName, Listed>,
    /// The `running` flag, which failovers set too.
    pub busy: bool,
    pub balanced: bool,
    pub counters: RebalanceCounters,
    /// The sum of all counters, those of failovers included. Of two views, the older has the lower.
    pub history: u64,
    pub settings: Values,
    /// Changes when a bucket is created or deleted.
    buckets_uri: Option<String>,
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Listed {
    pub otp_node: String,
    pub membership: Membership,
    pub status: NodeStatus,
    pub version: Option<Version>,
    /// It was named in an unsafe failover that did not finish.
    pub half_failed_over: bool,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct PoolDocument {
    nodes: Vec<NodeDocument>,
    rebalance_status: String,
    balanced: bool,
    #[serde(default)]
    counters: BTreeMap<String, u64>,
    buckets: Option<Link>,
    etag: Option<String>,
}

impl HasSettings for PoolDocument {
    const OBJECT: &ConfigObject = &ConfigObject::Pool;
}

#[derive(Deserialize)]
struct Link {
    uri: Option<String>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct NodeDocument {
    otp_node: String,
    cluster_membership: String,
    recovery_type: Option<String>,
    status: String,
    version: Option<String>,
    #[serde(default)]
    cluster_compatibility: u32,
    #[serde(default)]
    this_node: bool,
    failover_status: Option<String>,
}

impl NodeDocument {
    fn listed(&self) -> Option<Listed> {
        let membership = match (self.cluster_membership.as_str(), self.recovery_type.as_deref()) {
            ("active", _) => Membership::Active,
            ("inactiveFailed", _) => Membership::FailedOver,
            ("inactiveAdded", Some("delta")) => Membership::Recovering(Recovery::Delta),
            ("inactiveAdded", Some("full")) => Membership::Recovering(Recovery::Full),
            ("inactiveAdded", _) => Membership::Added,
            _ => return None,
        };
        let status = match self.status.as_str() {
            "healthy" => NodeStatus::Healthy,
            "warmup" => NodeStatus::Warmup,
            "unhealthy" => NodeStatus::Unhealthy,
            _ => return None,
        };
        Some(Listed {
            otp_node: self.otp_node.clone(),
            membership,
            status,
            version: self.version.as_deref().and_then(Version::find_in),
            half_failed_over: self.failover_status.is_some(),
        })
    }
}

impl Pool {
    /// Absent if the document is something else, or has a state that would have to be guessed at.
    /// A long poll's comes with an etag.
    pub fn parse(json: &[u8], naming: &Naming) -> Option<(Self, Option<String>)> {
        let WithSettings::<PoolDocument> { document, settings } = serde_json::from_slice(json).ok()?;
        let speaker = document.nodes.iter().find(|node| node.this_node)?;
        let nodes = document.nodes.iter().map(|node| Some((naming.of_node(&node.otp_node), node.listed()?)));
        let counter = |name| document.counters.get(name).copied().unwrap_or(0);
        let pool = Self {
            speaker: naming.of_node(&speaker.otp_node),
            level: Version::new(
                speaker.cluster_compatibility >> 16,
                speaker.cluster_compatibility & 0xffff,
                0,
            ),
            nodes: nodes.collect::<Option<_>>()?,
            busy: document.rebalance_status != "none",
            balanced: document.balanced,
            counters: RebalanceCounters {
                started: counter("rebalance_start"),
                succeeded: counter("rebalance_success"),
                failed: counter("rebalance_fail"),
                stopped: counter("rebalance_stop"),
            },
            history: document.counters.values().copied().fold(0, u64::saturating_add),
            settings: ConfigObject::Pool.read(&settings),
            buckets_uri: document.buckets.and_then(|link| link.uri),
        };
        Some((pool, document.etag))
    }

    /// Between its ejection and its reset, a node still serves the cluster's document, without itself in it.
    pub fn is_of_ejected_node(json: &[u8]) -> bool {
        serde_json::from_slice::<PoolDocument>(json)
            .is_ok_and(|document| document.nodes.iter().all(|node| !node.this_node))
    }

    pub fn membership(&self, name: &MemberName) -> Option<Membership> {
        self.nodes.get(name).map(|node| node.membership)
    }

    pub fn is_active(&self, name: &MemberName) -> bool {
        self.membership(name) == Some(Membership::Active)
    }

    pub fn unhealthy(&self) -> BTreeSet<MemberName> {
        let unhealthy = self.nodes.iter().filter(|(_, node)| node.status == NodeStatus::Unhealthy);
        unhealthy.map(|(name, _)| name.clone()).collect()
    }

    /// Whether `holds` for more than half of the active nodes.
    pub fn majority(&self, holds: impl Fn(&MemberName, &Listed) -> bool) -> bool {
        let active = || self.nodes.iter().filter(|(_, node)| node.membership == Membership::Active);
        2 * active().filter(|(name, node)| holds(name, node)).count() > active().count()
    }

    /// Whether every node is active and healthy. Until then, `balanced` has a reason to stay as it is.
    pub fn is_whole(&self) -> bool {
        self.nodes.values().all(|it| (it.membership, it.status) == (Membership::Active, NodeStatus::Healthy))
    }

    pub fn is_in_majority(&self) -> bool {
        self.majority(|_, node| node.status != NodeStatus::Unhealthy)
    }

    /// Whether no counter is lower than in `floor`.
    pub fn has_reached(&self, floor: RebalanceCounters) -> bool {
        let RebalanceCounters { started, succeeded, failed, stopped } = self.counters;
        started >= floor.started
            && succeeded >= floor.succeeded
            && failed >= floor.failed
            && stopped >= floor.stopped
    }

    /// Whether a rebalance has failed or been stopped since the counters were `before`.
    pub fn has_setback_since(&self, before: RebalanceCounters) -> bool {
        self.counters.failed > before.failed || self.counters.stopped > before.stopped
    }
}
