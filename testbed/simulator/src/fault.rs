//! Faults that a test injects into the server's own work.

use crate::Millis;

/// How often a fault strikes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Times {
    /// The next so many.
    Next(u32),
    /// Until the faults are cleared.
    Always,
}

/// A fault, aimed at nodes by [`World::inject`](crate::World::inject).
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Fault {
    /// Rebalances of a cluster with such a member fail, at the stage and after the delay at which the real
    /// server gives `reason`: an atom such as `not_all_nodes_are_ready_yet`, `prepare_rebalance_failed`,
    /// `mover_crashed` or `service_rebalance_failed`. Any other atom strikes once the new nodes are active.
    FailRebalance { reason: String, times: Times },
    /// Loading a bucket on such a node takes this much longer.
    SlowWarmup { extra: Millis },
    /// Rebalances of a cluster with such a member take this much longer.
    SlowRebalance { extra: Millis },
}
