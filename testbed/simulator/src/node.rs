//! One server process and what it keeps on disk.

use std::net::IpAddr;

use serde::{Deserialize, Serialize};

use crate::Version;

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
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Disk {}
