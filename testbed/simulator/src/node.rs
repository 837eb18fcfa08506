//! One server process and what it keeps on disk.

use std::collections::BTreeMap;
use std::net::IpAddr;

use serde::{Deserialize, Serialize};

use crate::config::{Config, MemberId};
use crate::{Millis, Version};

/// Names one run of one server process. A restart gets a new id.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct NodeId(pub(crate) u64);

/// What a server process starts with.
#[derive(Clone, Debug)]
pub struct NodeConfig {
    /// The pod's address.
    pub address: IpAddr,
    /// The pod's full DNS name. It counts only while [`World::set_resolvable`](crate::World::set_resolvable)
    /// says so. A node with an empty disk calls itself `ns_1@cb.local` until it is renamed or joined.
    pub dns_name: String,
    pub version: Version,
    /// What an earlier process left behind, or `None` for an empty disk.
    pub disk: Option<Disk>,
}

/// All that a node keeps across restarts.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Disk {
    pub(crate) saved: Option<Box<Saved>>,
}

/// A node's copy of its cluster's configuration, and its own place in it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Saved {
    pub member: MemberId,
    pub config: Config,
}

/// Where a process is on its way to serving. The port is open only in `Up`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Phase {
    /// Up to the point where the node checks that it can bind its saved name.
    Starting {
        until: Millis,
    },
    Booting {
        until: Millis,
    },
    /// Peers have a connection and no heartbeat yet, which they show as `healthy`.
    Connecting {
        until: Millis,
    },
    /// The cluster manager restarts, to join or leave a cluster.
    Restarting {
        until: Millis,
    },
    Up,
}

/// One bucket on one node.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Loading {
    pub loaded_at: Millis,
    /// Whether a janitor has opened it for traffic.
    pub enabled: bool,
}

/// A running server process.
#[derive(Clone, Debug)]
pub(crate) struct Process {
    pub id: NodeId,
    pub address: IpAddr,
    pub dns_name: String,
    pub version: Version,
    pub started_at: Millis,
    /// How long this process takes to boot.
    pub boot: Millis,
    pub phase: Phase,
    pub cut_off: bool,
    /// After a join, peers show the node as `unhealthy` until its first heartbeat.
    pub first_heartbeat_at: Millis,
    /// Until then the node honours a lease that it gave to another leader, and no bucket opens on it.
    pub foreign_lease_until: Millis,
    /// By bucket uuid.
    pub buckets: BTreeMap<String, Loading>,
}

impl Process {
    pub fn start(id: NodeId, config: NodeConfig, now: Millis, boot: Millis) -> Self {
        Self {
            id,
            address: config.address,
            dns_name: config.dns_name,
            version: config.version,
            started_at: now,
            boot,
            phase: Phase::Starting { until: now + boot / 3 },
            cut_off: false,
            first_heartbeat_at: 0,
            foreign_lease_until: 0,
            buckets: BTreeMap::new(),
        }
    }

    pub fn is_up(&self) -> bool {
        self.phase == Phase::Up
    }

    pub fn is_reachable(&self) -> bool {
        self.is_up() && !self.cut_off
    }
}
