//! A cluster's replicated configuration: all that survives a restart.

mod access;
mod bucket;
mod index;
mod manifest;
mod network;
mod service;
mod settings;
mod vbucket_map;

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

pub use access::{ANY, Access, Login, ROLES, Role, User, UserGroup};
pub use bucket::{Bucket, BucketKind, BucketSettings};
pub use index::Index;
pub use manifest::{Collection, DEFAULT, Manifest, SYSTEM, Scope};
pub use network::{AlternateAddress, Listener, Network};
pub use service::{Quotas, Service, Services};
pub use settings::{AutoFailover, RetryRebalance, Tuning};
pub use vbucket_map::VbucketMap;

use crate::env::Env;
use crate::version::Level;
use crate::{Credentials, Membership, Operation, RecoveryType, Version};

/// The name of a node that nobody has named.
pub const UNNAMED: &str = "cb.local";
/// The uuid of the group that a cluster starts with.
const FIRST_GROUP: &str = "0";
const DEFAULT_PATH: &str = "/opt/couchbase/var/lib/couchbase/data";

/// One stay of one node in one cluster. It is never used again, even if the name is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct MemberId(pub u32);

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Member {
    pub name: String,
    pub uuid: String,
    pub version: Version,
    pub services: Services,
    /// The services other than data that a rebalance has put it in charge of.
    pub serving: Services,
    pub membership: Membership,
    pub recovery: RecoveryType,
    pub paths: Paths,
    /// The uuid of its server group.
    pub group: String,
    pub network: Network,
}

impl Member {
    pub fn new(name: String, version: Version, paths: Paths, env: &mut Env) -> Self {
        Self {
            name,
            uuid: env.uuid(),
            version,
            services: Services::from([Service::Kv]),
            serving: Services::new(),
            membership: Membership::Active,
            recovery: RecoveryType::None,
            paths,
            group: FIRST_GROUP.to_owned(),
            network: Network::default(),
        }
    }

    pub fn is_active(&self) -> bool {
        self.membership == Membership::Active
    }

    pub fn has_data(&self) -> bool {
        self.services.contains(&Service::Kv)
    }

    pub fn runs(&self, service: Service) -> bool {
        match service {
            Service::Kv => self.has_data() && self.is_active(),
            other => self.serving.contains(&other),
        }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Paths {
    pub data: String,
    pub index: String,
    pub analytics: Vec<String>,
    pub eventing: String,
}

impl Default for Paths {
    fn default() -> Self {
        let path = || DEFAULT_PATH.to_owned();
        Self { data: path(), index: path(), analytics: vec![path()], eventing: path() }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct ServerGroup {
    pub uuid: String,
    pub name: String,
}

/// What the store says about the last rebalance or failover. `running` outlives an orchestrator that dies.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct LastOperation {
    pub kind: Operation,
    pub running: bool,
    pub status_id: String,
    pub error: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Config {
    /// Shared by the disks of one cluster, initialised or not.
    pub lineage: String,
    pub revision: u64,
    /// Empty until the cluster is initialised.
    pub uuid: String,
    pub admin: Option<Credentials>,
    pub name: String,
    pub level: Level,
    pub members: BTreeMap<MemberId, Member>,
    next_member: u32,
    /// Removed by unsafe failover. They never learn of it.
    pub forced_out: BTreeSet<MemberId>,
    pub former_names: BTreeSet<String>,
    pub buckets: Vec<Bucket>,
    pub counters: BTreeMap<String, u64>,
    pub last_operation: Option<LastOperation>,
    pub quotas: Quotas,
    pub auto_failover: AutoFailover,
    pub retry_rebalance: RetryRebalance,
    /// How many restarted nodes have had the replicas of ephemeral buckets promoted in their place.
    pub reprovisioned: u32,
    /// Those that differ from their defaults.
    pub index_settings: serde_json::Map<String, serde_json::Value>,
    pub security: serde_json::Map<String, serde_json::Value>,
    pub tuning: Tuning,
    /// Sorted by uuid.
    pub groups: Vec<ServerGroup>,
    pub access: Access,
}

impl Config {
    /// That of a node which is not initialised: a cluster of one.
    pub fn alone(member: Member, env: &mut Env) -> (MemberId, Self) {
        let mut config = Self {
            lineage: env.uuid(),
            revision: 1,
            uuid: String::new(),
            admin: None,
            name: String::new(),
            level: member.version.level(),
            members: BTreeMap::new(),
            next_member: 0,
            forced_out: BTreeSet::new(),
            former_names: BTreeSet::new(),
            buckets: Vec::new(),
            counters: BTreeMap::new(),
            last_operation: None,
            quotas: Quotas::default(),
            auto_failover: AutoFailover::default(),
            retry_rebalance: RetryRebalance::default(),
            reprovisioned: 0,
            index_settings: serde_json::Map::new(),
            security: serde_json::Map::new(),
            tuning: Tuning::default(),
            groups: vec![ServerGroup { name: "Group 1".to_owned(), uuid: FIRST_GROUP.to_owned() }],
            access: Access::default(),
        };
        (config.add_member(member), config)
    }

    pub fn add_member(&mut self, member: Member) -> MemberId {
        let id = MemberId(self.next_member);
        self.next_member += 1;
        self.members.insert(id, member);
        id
    }

    pub fn is_provisioned(&self) -> bool {
        self.admin.is_some()
    }

    /// `rebalanceStatus` is `running`.
    pub fn is_flagged_running(&self) -> bool {
        self.last_operation.as_ref().is_some_and(|last| last.running)
    }

    pub fn count(&mut self, counter: &str) {
        *self.counters.entry(counter.to_owned()).or_default() += 1;
    }

    pub fn find(&self, name: &str) -> Option<MemberId> {
        self.members.iter().find(|(_, member)| member.name == name).map(|(id, _)| *id)
    }

    /// The members that pass the test, sorted by name as the server lists them.
    pub fn select(&self, test: impl Fn(&Member) -> bool) -> Vec<MemberId> {
        self.by_name().into_iter().filter(|(_, member)| test(member)).map(|(id, _)| id).collect()
    }

    pub fn by_name(&self) -> Vec<(MemberId, &Member)> {
        let mut members: Vec<_> = self.members.iter().map(|(id, member)| (*id, member)).collect();
        members.sort_by_key(|(_, member)| &member.name);
        members
    }

    /// Whether `id` is still a member and passes the test.
    pub fn is(&self, id: MemberId, test: impl Fn(&Member) -> bool) -> bool {
        self.members.get(&id).is_some_and(test)
    }

    /// The names of those that are still members.
    pub fn names(&self, ids: &[MemberId]) -> Vec<String> {
        ids.iter().filter_map(|id| self.members.get(id)).map(|member| member.name.clone()).collect()
    }

    pub fn update(&mut self, ids: &[MemberId], change: impl Fn(&mut Member)) {
        self.members.iter_mut().filter(|(id, _)| ids.contains(id)).for_each(|(_, member)| change(member));
    }

    /// The group with that uuid, or the first if none is named.
    pub fn group(&self, uuid: Option<&str>) -> Option<&ServerGroup> {
        self.groups.iter().find(|group| uuid.is_none_or(|uuid| group.uuid == uuid))
    }

    /// MiB per node.
    pub fn bucket_quotas(&self) -> u64 {
        self.buckets.iter().map(|bucket| bucket.settings.quota_mib).sum()
    }
}
