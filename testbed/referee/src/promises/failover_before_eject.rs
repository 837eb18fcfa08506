//! A rebalance must not be asked to eject an active member that cannot be reached.

use super::{Moment, seconds};
use crate::Fact;

pub fn check(Moment { now, cluster, .. }: Moment, fact: &Fact) -> Option<String> {
    let Fact::RebalanceRequested { eject } = fact else { return None };
    let (name, length) = cluster.known_down(now).find(|(name, _)| eject.contains(*name))?;
    Some(format!("{name} was put on an eject list while active, and down for {}", seconds(length)))
}
