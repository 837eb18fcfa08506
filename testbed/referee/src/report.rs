//! What a referee has found.

use std::collections::BTreeMap;
use std::fmt;

use serde::{Deserialize, Serialize};

use crate::Millis;

#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct Report {
    pub violations: Vec<Violation>,
    pub clusters: BTreeMap<String, Tally>,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Violation {
    pub promise: Promise,
    pub cluster: String,
    pub at_ms: Millis,
    pub evidence: String,
}

impl fmt::Display for Violation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} broke {} at {} ms: {}", self.cluster, self.promise, self.at_ms, self.evidence)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Promise {
    RebalanceWhenReady,
    FailoverBeforeEject,
    FailoverBeforeReplace,
    BoundedPods,
    SameRetry,
    NoChurn,
    DataKept,
    NeverSilent,
    Settles,
}

impl fmt::Display for Promise {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}

/// What has happened under one cluster's name, and how it stands.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct Tally {
    pub pods_created: u64,
    /// The most that existed at once, leaving out only those being deleted.
    pub peak_pods: u64,
    /// Those that started.
    pub rebalances: u64,
    pub rebalances_failed: u64,
    pub failovers: u64,
    /// Requests to add a node, whatever came of them.
    pub adds: u64,
    pub initialisations: u64,
    pub requests: u64,
    /// Those whose last copy is gone, whoever is to blame.
    pub vbuckets_lost: u64,
    pub indexes_lost: u64,

    pub pods: u64,
    pub claims: u64,
    /// Active and healthy.
    pub members: u64,
    pub rebalancing: bool,
    /// It has the members and buckets asked for, all healthy and balanced.
    pub at_spec: bool,
    /// It has been at its spec, or waiting for a person, for long enough that a write would have broken `settles`.
    pub settled: bool,
}
