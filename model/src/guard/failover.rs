//! The guard of a failover. The server checks neither health nor loss, so all of that is here.

use super::{Blocker, Checked, Scene, require, still};
use crate::{Activity, Loss, MemberName, Observation};

/// Whether more than half of the active nodes answer.
pub fn has_quorum(cluster: &Observation) -> bool {
    cluster.view().is_some_and(|view| {
        2 * view.active().filter(|name| cluster.answers(name)).count() > view.active().count()
    })
}

/// A copy is taken to be gone unless it is on a member that answers.
pub fn loss_of_failing(cluster: &Observation, members: &[MemberName]) -> Loss {
    cluster
        .view()
        .map(|view| Loss::of_failing(view, members, |holder| cluster.is_up(holder)))
        .unwrap_or_default()
}

impl Scene<'_> {
    pub(super) fn fail_over(self, names: &[MemberName], forced: bool, most: &Loss) -> Checked {
        let view = self.view()?;
        still(!names.is_empty(), "no member is named")?;
        // A stale flag or a silent orchestrator must not delay a failover: the death is why they are so.
        let busy = matches!(view.activity, Activity::Rebalancing { .. } | Activity::FailingOver);
        require(!busy, || Blocker::ServerBusy)?;
        let witnesses: Vec<_> = self.cluster.members().filter(|m| m.is_ready()).collect();
        // A node that is no member has a vote and cannot be asked. The members that hear it speak for it.
        let is_guest = |name: &&MemberName| self.cluster.member(name).is_none() && self.cluster.answers(name);
        let guests = view.active().filter(is_guest).count();
        let majority = view.active().count() / 2 + 1;
        let needed = if forced { witnesses.len() } else { majority.saturating_sub(guests) }.max(1);
        if forced {
            still(!has_quorum(self.cluster), "the cluster has quorum")?;
            let all_named = view.nodes.keys().all(|name| names.contains(name) || self.cluster.answers(name));
            still(all_named, "a node that does not answer is not named")?;
        } else {
            require(has_quorum(self.cluster), || Blocker::NoQuorum)?;
        }
        for name in names {
            let member = self.member(name)?;
            still(member.is_active() || (forced && member.node.is_some()), "a member is no longer active")?;
            still(member.is_down(), "a member is not down")?;
            let seen_by = witnesses.iter().filter(|witness| witness.sees_down(name)).count();
            require(seen_by >= needed, || Blocker::NotSeenDown(name.clone()))?;
        }
        let loss = loss_of_failing(self.cluster, names);
        require(loss.is_within(most), || Blocker::GreaterLoss(loss))
    }
}
