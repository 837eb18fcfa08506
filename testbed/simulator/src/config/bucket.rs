//! A bucket's settings and its placement.

use serde::{Deserialize, Serialize};

use super::{Index, Manifest, MemberId, VbucketMap};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum BucketKind {
    Couchbase,
    Ephemeral,
    Memcached,
}

/// Enumerated values are kept in the server's spelling.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct BucketSettings {
    pub kind: BucketKind,
    pub quota_mib: u64,
    pub replicas: u8,
    pub vbuckets: u16,
    pub storage_backend: String,
    pub eviction_policy: String,
    pub conflict_resolution: String,
    pub durability: String,
    pub compression: String,
    pub replica_index: bool,
    pub flush_enabled: bool,
    pub threads: u64,
    pub max_ttl: u64,
    pub rank: u64,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Bucket {
    pub name: String,
    pub uuid: String,
    pub settings: BucketSettings,
    /// Empty until the janitor places a new bucket.
    pub servers: Vec<MemberId>,
    pub map: Option<VbucketMap>,
    /// Where a rebalance is taking the map. It outlives one that fails.
    pub forward_map: Option<VbucketMap>,
    /// Whether `map` is just as a rebalance, or the bucket's creation, left it.
    pub even: bool,
    /// The even map that failovers have since cut down, to which delta recovery can return.
    pub map_before_failover: Option<VbucketMap>,
    /// The servers of an ephemeral bucket that restarted since the janitor last looked.
    pub emptied: Vec<MemberId>,
    pub vbuckets_lost: u32,
    pub manifest: Manifest,
    pub indexes: Vec<Index>,
    pub indexes_lost: Vec<String>,
}

impl Bucket {
    pub fn new(name: String, uuid: String, settings: BucketSettings, manifest: Manifest) -> Self {
        Self {
            name,
            uuid,
            settings,
            servers: Vec::new(),
            map: None,
            forward_map: None,
            even: true,
            map_before_failover: None,
            emptied: Vec::new(),
            vbuckets_lost: 0,
            manifest,
            indexes: Vec::new(),
            indexes_lost: Vec::new(),
        }
    }

    pub fn place(&mut self, servers: Vec<MemberId>) {
        self.map = self.target_map(&servers);
        self.servers = servers;
    }

    pub fn add_servers(&mut self, servers: &[MemberId]) {
        for server in servers {
            if !self.servers.contains(server) {
                self.servers.push(*server);
            }
        }
    }

    /// The map that a rebalance onto `servers` aims at. It moves little where it can.
    pub fn target_map(&self, servers: &[MemberId]) -> Option<VbucketMap> {
        let BucketSettings { kind, replicas, vbuckets, .. } = self.settings;
        let last_even = if self.even { &self.map } else { &self.map_before_failover };
        let reused = last_even.as_ref().filter(|map| map.has_replicas(replicas));
        (kind != BucketKind::Memcached).then(|| {
            reused
                .and_then(|map| map.swapped_onto(servers))
                .unwrap_or_else(|| VbucketMap::even(vbuckets, replicas, servers))
        })
    }

    /// Whether delta recovery can bring back the map from before the failover on exactly `servers`.
    pub fn can_return_to(&self, servers: &[MemberId]) -> bool {
        self.map_before_failover.as_ref().is_some_and(|map| {
            map.has_replicas(self.settings.replicas) && map.holders() == servers.iter().copied().collect()
        })
    }

    /// Changes the map as a failover does, remembering it if it was even.
    pub fn disturb(&mut self, change: impl FnOnce(&mut VbucketMap) -> u32) -> u32 {
        let Some(map) = &mut self.map else { return 0 };
        let before = map.clone();
        let lost = change(map);
        if self.even && *map != before {
            self.even = false;
            self.map_before_failover = Some(before);
        }
        self.vbuckets_lost += lost;
        lost
    }

    /// Returns how many vBuckets lose their last copy.
    pub fn fail_over(&mut self, gone: &[MemberId]) -> u32 {
        self.servers.retain(|server| !gone.contains(server));
        self.emptied.retain(|server| !gone.contains(server));
        self.forward_map = None;
        self.disturb(|map| map.remove(gone))
    }

    /// The `code` and `description` under which the server asks for a rebalance, if it does.
    pub fn imbalance(&self, data_members: &[MemberId]) -> Option<(&'static str, &'static str)> {
        let same_servers = self.servers.len() == data_members.len()
            && self.servers.iter().all(|server| data_members.contains(server));
        match &self.map {
            _ if self.servers.is_empty() => None,
            None => (!same_servers).then_some(("servers_changed", "Servers of bucket have changed.")),
            Some(map) if !map.has_replicas(self.settings.replicas) => {
                Some(("num_replicas_changed", "Number of replicas for bucket has changed."))
            }
            Some(_) if !same_servers => Some(("servers_not_balanced", "Servers of bucket are not balanced.")),
            Some(map) => {
                let in_use = self.servers.iter().filter(|server| map.holds(**server)).count();
                let idle_servers = in_use < self.servers.len().min(self.settings.vbuckets.into());
                (!self.even || idle_servers).then_some(("map_needs_rebalance", "Bucket map needs rebalance."))
            }
        }
    }
}
