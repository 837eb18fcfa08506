//! How long the server's work takes.

use crate::Millis;

/// The durations that depend on the machine and the data. The defaults are those measured on a real
/// ns_server with empty buckets. The server's own timers, such as the 30 s for which a rebalance tries to
/// contact a node, are fixed and not listed here.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Delays {
    /// From process start to an open REST port.
    pub boot: Millis,
    /// The most that the seed adds to `boot`.
    pub boot_jitter: Millis,
    /// One `addNode` call. The joiner's port is closed for most of it.
    pub join: Millis,
    /// How long a node that leaves its cluster keeps its port closed.
    pub reset: Millis,
    /// Loading one bucket on one node.
    pub warmup: Millis,
    /// Moving one bucket's vBuckets.
    pub bucket_move: Millis,
    /// Rebalancing one service other than data.
    pub service_rebalance: Millis,
    /// One hard failover.
    pub failover: Millis,
}

impl Default for Delays {
    fn default() -> Self {
        Self {
            boot: 9_000,
            boot_jitter: 3_000,
            join: 5_000,
            reset: 4_000,
            warmup: 1_000,
            bucket_move: 2_000,
            service_rebalance: 300,
            failover: 1_000,
        }
    }
}
