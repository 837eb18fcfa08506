//! At most one spare pod beyond the old or the new size, and at most one replacement for a member.

use super::{Checker, Moment, list};
use crate::cluster::Cluster;
use crate::{Fact, Membership};

const BATCH: usize = 1;

#[derive(Clone, Default)]
pub struct BoundedPods {
    /// The largest size asked for since the cluster was last at its spec.
    size: usize,
}

impl Checker for BoundedPods {
    fn check(&mut self, moment: Moment, fact: &Fact) -> Option<String> {
        let Moment { now, cluster, .. } = moment;
        // An edit that is reverted at once leaves the cluster at its spec, and work for it under way.
        let is_over = now > moment.deadline_to_speak(cluster.disturbed_at) && cluster.is_at_spec();
        self.size = if is_over { cluster.size() } else { self.size.max(cluster.size()) };
        let new = &cluster.creation(fact)?.name;
        let others: Vec<_> = cluster.pods.keys().filter(|name| counts(cluster, name)).collect();
        let (count, size) = (others.len() + usize::from(counts(cluster, new)), self.size);
        if count > size.saturating_add(BATCH) {
            return Some(format!("pod {new} joined {}: {count} pods for a size of {size}", list(others)));
        }
        // The spare pod is for a swap. Where no member has a reason to leave, it fills a place twice.
        let all_wanted = others.iter().all(|name| cluster.is_current(name));
        let is_waiting = |name: &&&String| !cluster.active().any(|(active, _)| active == **name);
        let filling: Vec<_> = others.into_iter().filter(|name| !cluster.has_died(name, now)).collect();
        let waiting = filling.iter().find(is_waiting)?;
        (filling.len() >= size && all_wanted && !cluster.lives.contains_key(new)).then(|| {
            format!("pod {new} is a second replacement: {waiting} already fills the last of {size} places")
        })
    }
}

/// The pods of members that are failed over or ejected do not.
fn counts(cluster: &Cluster, name: &str) -> bool {
    match cluster.server.members.get(name) {
        Some(member) => member.membership != Membership::FailedOver,
        None => !cluster.lives.get(name).is_some_and(|life| life.joined),
    }
}
