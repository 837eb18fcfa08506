//! Services and their memory quotas.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use crate::erlang;

/// In the order in which the server lists them.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Service {
    Backup,
    Cbas,
    Eventing,
    Fts,
    Index,
    Kv,
    N1ql,
}

pub type Services = BTreeSet<Service>;

impl Service {
    /// In the order in which a rebalance visits them.
    pub const ALL: [Self; 7] =
        [Self::Kv, Self::N1ql, Self::Index, Self::Fts, Self::Cbas, Self::Eventing, Self::Backup];

    /// Its name in parameters and documents.
    pub fn name(self) -> &'static str {
        match self {
            Self::Backup => "backup",
            Self::Cbas => "cbas",
            Self::Eventing => "eventing",
            Self::Fts => "fts",
            Self::Index => "index",
            Self::Kv => "kv",
            Self::N1ql => "n1ql",
        }
    }

    /// Its name in messages and rebalance stages.
    pub fn title(self) -> &'static str {
        match self {
            Self::Kv => "data",
            Self::N1ql => "query",
            Self::Fts => "search",
            Self::Cbas => "analytics",
            Self::Backup | Self::Eventing | Self::Index => self.name(),
        }
    }

    /// The lighter a node's services, the more it is preferred as orchestrator.
    pub fn weight(self) -> u32 {
        match self {
            Self::Kv => 10_000,
            Self::Index | Self::Fts | Self::Cbas => 1_000,
            Self::N1ql | Self::Eventing => 100,
            Self::Backup => 10,
        }
    }

    /// Reads a comma-separated list, which may be empty.
    pub fn parse_list(text: &str) -> Result<Services, String> {
        let find = |name| Self::ALL.into_iter().find(|service| service.name() == name);
        let names = || text.split(',').filter(|name| !name.is_empty());
        names().map(find).collect::<Option<_>>().ok_or_else(|| {
            format!("Unknown services: {}", erlang::strings(names().filter(|name| find(name).is_none())))
        })
    }
}

/// MiB per node, by service.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Quotas(pub BTreeMap<Service, u64>);

impl Quotas {
    /// Every simulated machine has 8 GiB.
    pub const MACHINE_MIB: u64 = 8192;
    pub const NODE_MAX_MIB: u64 = Self::MACHINE_MIB - 1024;
    /// The service, its field, its minimum and its default on such a machine.
    pub const FIELDS: [(Service, &str, u64, u64); 6] = [
        (Service::Kv, "memoryQuota", 256, 3584),
        (Service::N1ql, "queryMemoryQuota", 0, 0),
        (Service::Index, "indexMemoryQuota", 256, 512),
        (Service::Fts, "ftsMemoryQuota", 256, 512),
        (Service::Cbas, "cbasMemoryQuota", 1024, 1578),
        (Service::Eventing, "eventingMemoryQuota", 256, 256),
    ];

    pub fn of(&self, service: Service) -> u64 {
        self.0.get(&service).copied().unwrap_or(0)
    }

    /// The total for a node with these services, if that is more than it can have.
    pub fn excess(&self, services: &Services) -> Option<u64> {
        let total = services.iter().fold(0, |total: u64, service| total.saturating_add(self.of(*service)));
        (total > Self::NODE_MAX_MIB).then_some(total)
    }
}

impl Default for Quotas {
    fn default() -> Self {
        Self(Self::FIELDS.into_iter().map(|(service, _, _, default)| (service, default)).collect())
    }
}
