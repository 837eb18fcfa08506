//! Every member that takes part in a rebalance must answer, and be past its warm-up, when it is asked for.

use super::{Moment, seconds};
use crate::Fact;
use crate::cluster::NOTICE;

pub fn check(Moment { now, cluster, .. }: Moment, fact: &Fact) -> Option<String> {
    let Fact::RebalanceStarted { keep, eject } = fact else { return None };
    keep.union(eject).find_map(|name| {
        let trouble = cluster.trouble(name);
        let length = cluster.rebalance_requested_at.unwrap_or(now).checked_sub(trouble.shown_unready?)?;
        let state = if trouble.unreachable.is_some() { "unreachable" } else { "warming up" };
        (length >= NOTICE)
            .then(|| format!("a rebalance started when {name} had been {state} for {}", seconds(length)))
    })
}
