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

/// The faults in force, each with its target.
#[derive(Clone, Default)]
pub(crate) struct Faults(Vec<(String, Fault)>);

impl Faults {
    pub fn inject(&mut self, target: &str, fault: Fault) {
        let kind = std::mem::discriminant(&fault);
        self.0.retain(|(other, old)| other != target || std::mem::discriminant(old) != kind);
        self.0.push((target.to_owned(), fault));
    }

    pub fn clear(&mut self, target: &str) {
        self.0.retain(|(other, _)| other != target);
    }

    fn aimed_at<'a>(&'a mut self, names: &'a [&str]) -> impl Iterator<Item = &'a mut Fault> {
        let covers = |target: &str, name: &str| {
            name.strip_suffix(target).is_some_and(|rest| rest.is_empty() || rest.ends_with('.'))
        };
        self.0
            .iter_mut()
            .filter(move |(target, _)| names.iter().any(|name| covers(target, name)))
            .map(|(_, fault)| fault)
    }

    pub fn extra_warmup(&mut self, name: &str) -> Millis {
        self.aimed_at(&[name])
            .map(|fault| if let Fault::SlowWarmup { extra } = fault { *extra } else { 0 })
            .sum()
    }

    pub fn extra_rebalance(&mut self, names: &[&str]) -> Millis {
        self.aimed_at(names)
            .map(|fault| if let Fault::SlowRebalance { extra } = fault { *extra } else { 0 })
            .sum()
    }

    /// Uses up one injected failure, if there is one for a cluster with these nodes.
    pub fn take_rebalance_failure(&mut self, names: &[&str]) -> Option<String> {
        self.aimed_at(names).find_map(|fault| match fault {
            Fault::FailRebalance { reason, times: Times::Always } => Some(reason.clone()),
            Fault::FailRebalance { reason, times: Times::Next(left) } => {
                *left = left.checked_sub(1)?;
                Some(reason.clone())
            }
            Fault::SlowWarmup { .. } | Fault::SlowRebalance { .. } => None,
        })
    }
}
