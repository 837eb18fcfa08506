//! The guards of a rebalance. The server accepts one that cannot succeed, and fails it much later.

use std::time::Duration;

use super::{Blocker, Checked, Scene, require, still};
use crate::{
    Activity, Attempts, Life, Member, MemberName, Membership, Moves, Node, Pace, RebalanceOutcome, Time,
};

/// One heartbeat: for so long a returning node can read `healthy` before it reads `warmup`.
const HEALTH_PROOF: Duration = Duration::from_secs(5);

/// When a node's `healthy` can be believed, if it has only just come back.
fn proven_at(node: &Node, pace: Pace) -> Option<Time> {
    node.unproven_since.map(|since| since + pace.scale(HEALTH_PROOF))
}

impl Scene<'_> {
    pub(super) fn rebalance(self, moves: &Moves) -> Checked {
        let (ledger, view) = (self.ledger()?, self.view()?);
        // A new rebalance overwrites a stale flag.
        let free =
            matches!(view.activity, Activity::Idle | Activity::StaleFlag) && ledger.rebalance.is_none();
        require(free, || Blocker::ServerBusy)?;
        require(!ledger.attempts_of(moves).is_some_and(Attempts::bars_rebalance), || Blocker::BudgetSpent)?;
        self.no_active_member_down()?;
        require(view.orchestrator.is_some(), || Blocker::NoOrchestrator)?;
        let mut named = moves.incoming.iter().chain(&moves.outgoing);
        still(named.all(|name| view.nodes.contains_key(name)), "a member to move is not in the cluster")?;
        for (name, node) in &view.nodes {
            self.can_take_part(name, node, moves)?;
        }
        match view.buckets.iter().find(|(_, map)| !map.ready) {
            Some((name, _)) => Err(Blocker::BucketNotReady(name.clone())),
            None => Ok(()),
        }
    }

    fn can_take_part(self, name: &MemberName, node: &Node, moves: &Moves) -> Checked {
        let retired = self.ledger()?.has_retired(&self.cluster.name, name);
        let member = self.cluster.member(name);
        require(retired || member.is_some(), || Blocker::UnknownNode(name.clone()))?;
        still(!retired || moves.outgoing.contains(name), "a retired member would be kept")?;
        match node.membership {
            // Never contacted, and ejected whether it is named or not.
            Membership::FailedOver => return require(retired, || Blocker::MayReturn(name.clone())),
            Membership::Added | Membership::Recovering(_) => {
                still(moves.incoming.contains(name), "a node that has been added is not among the incoming")?;
            }
            Membership::Active => {}
        }
        self.ready(&member.ok_or_else(|| Blocker::NotReady(name.clone()))?)
    }

    /// It answers, is healthy beyond doubt, and is not about to be stopped.
    pub(super) fn ready(self, member: &Member) -> Checked {
        let staying = member.has_staying_pod();
        require(member.life == Life::Up && staying, || Blocker::NotReady(member.name.clone()))?;
        match member.node.and_then(|node| proven_at(node, self.pace)) {
            Some(until) if self.now < until => Err(Blocker::Unproven { member: member.name.clone(), until }),
            _ => Ok(()),
        }
    }

    pub(super) fn stop_rebalance(self) -> Checked {
        let running = matches!(self.view()?.activity, Activity::Rebalancing { .. } | Activity::StaleFlag);
        still(running, "no rebalance is running")
    }

    /// Success releases the outgoing members' claims, so it is confirmed from the goal, not from a status.
    pub(super) fn conclude_rebalance(self, outcome: &RebalanceOutcome) -> Checked {
        let intent =
            self.ledger()?.rebalance.as_ref().ok_or(Blocker::Outdated("no rebalance is in flight"))?;
        let view = self.view()?;
        if *outcome != RebalanceOutcome::Succeeded {
            return Ok(());
        }
        // If ours failed and somebody else's then succeeded, the outgoing may not have handed anything over.
        let succeeded = view.counters.succeeded.saturating_sub(intent.counters_before.succeeded);
        let started = view.counters.started.saturating_sub(intent.counters_before.started);
        still(succeeded > 0 && succeeded >= started, "not every rebalance since the request has succeeded")?;
        if let Some(listed) = intent.moves.outgoing.iter().find(|name| view.nodes.contains_key(name)) {
            return Err(Blocker::StillListed(listed.clone()));
        }
        let is_active = |name| view.nodes.get(name).is_some_and(|node| node.membership == Membership::Active);
        match intent.moves.incoming.iter().find(|name| !is_active(name)) {
            Some(inactive) => Err(Blocker::NotReady(inactive.clone())),
            None => Ok(()),
        }
    }
}
