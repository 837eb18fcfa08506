//! Starting and stopping a rebalance. The server answers 200 to a start that it drops, too.

use std::{collections::BTreeSet, time::Duration};

use ballast_model::{Activity, MemberName, Membership, Moves, NodeStatus, RebalanceCounters, Version};
use serde::Deserialize;

use super::{
    Failure,
    actor::{Actor, TO_SHOW, WRITE},
};
use crate::{
    watch::reading::{Reading, number_after},
    wire::pool::Listed,
};

/// From this level on, a rebalance that starts is answered with its id.
const IDS_SINCE: Version = Version::new(7, 6, 0);
/// The server kills a rebalance that has not stopped after 10 s.
const TO_STOP: Duration = Duration::from_secs(15);

#[derive(Deserialize)]
struct Started {
    rebalance_id: String,
}

/// The start counter is written a moment before the flag, and a view from between looks like an orphan.
fn shows_start(reading: &Reading, before: RebalanceCounters) -> bool {
    let pool = &reading.pool;
    let has_ended = pool.counters.succeeded > before.succeeded || pool.has_setback_since(before);
    pool.counters.started > before.started && (pool.busy || has_ended)
}

/// Without an id, a start is ours if it is the only one and, as far as can be seen, removes the same nodes.
fn shows_own_start(reading: &Reading, before: RebalanceCounters, moves: &Moves) -> bool {
    let outgoing: BTreeSet<_> = moves.outgoing.iter().cloned().collect();
    shows_start(reading, before)
        && reading.pool.counters.started == number_after(before)
        && reading.run.as_ref().is_none_or(|run| run.outgoing == outgoing)
}

fn check_startable(reading: &Reading, moves: &Moves) -> Result<(), Failure> {
    if !matches!(reading.activity, Activity::Idle | Activity::StaleFlag) {
        return Err(Failure::transient("the server is busy with a rebalance or a failover, or does not say"));
    }
    let mut nodes = reading.pool.nodes.iter();
    // It may have died since the guard was checked, and the server would start all the same.
    let is_unwell =
        |node: &Listed| node.membership != Membership::FailedOver && node.status != NodeStatus::Healthy;
    if let Some((name, _)) = nodes.clone().find(|(_, node)| is_unwell(node)) {
        return Err(Failure::transient(format!("{name} is no longer healthy")));
    }
    match nodes
        .find(|(name, node)| node.membership == Membership::FailedOver && !moves.outgoing.contains(name))
    {
        Some((name, _)) => Err(Failure::transient(format!("{name} is failed over, and would be ejected"))),
        None => Ok(()),
    }
}

fn node_list(reading: &Reading, includes: impl Fn(&MemberName) -> bool) -> String {
    let nodes = reading.pool.nodes.iter().filter(|(name, _)| includes(name));
    nodes.map(|(_, node)| node.otp_node.as_str()).collect::<Vec<_>>().join(",")
}

impl Actor<'_> {
    /// Done once it has started. The ledger's intent is what makes a repeat start no second one.
    pub async fn rebalance(self, moves: &Moves) -> Result<(), Failure> {
        let reading = self.look().await?;
        let intent = self.0.state.borrow().targets.rebalance.clone().filter(|intent| intent.moves == *moves);
        match intent.map(|intent| intent.counters_before) {
            Some(before) if shows_own_start(&reading, before, moves) => return Ok(()),
            Some(before) if reading.pool.counters.started > before.started => {
                return Err(Failure::transient("a rebalance has been started since this one was planned"));
            }
            _ => {}
        }
        check_startable(&reading, moves)?;
        // In the swap of a cluster's only node, no active member stays.
        let callee = self.stayer(&moves.outgoing).or_else(|_| self.stayer(&[]))?;
        let known = node_list(&reading, |_| true);
        let ejected = node_list(&reading, |name| moves.outgoing.contains(name));
        let form = [("knownNodes", known.as_str()), ("ejectedNodes", ejected.as_str())];
        let before = reading.pool.counters;
        let is_ours = |reading: &Reading| shows_own_start(reading, before, moves);
        let sent = self.send(&callee, (&["controller", "rebalance"], &form), WRITE, is_ours).await;
        match sent.reply.as_deref().map(serde_json::from_slice) {
            Ok(Ok(Started { rebalance_id })) => {
                self.0.update(|state, _| state.note_rebalance(number_after(before), &rebalance_id));
                self.confirm(&sent, TO_SHOW, |reading| shows_start(reading, before)).await
            }
            Ok(Err(_)) if reading.pool.level >= IDS_SINCE => {
                Err(Failure::transient("the server dropped the request, as it does while it is busy"))
            }
            _ => self.confirm(&sent, TO_SHOW, is_ours).await,
        }
    }

    pub async fn stop_rebalance(self) -> Result<(), Failure> {
        // The same call would stop a failover.
        let is_over = |reading: &Reading| match reading.activity {
            Activity::Idle | Activity::FailingOver => true,
            Activity::Unknown => !reading.pool.busy,
            Activity::Rebalancing { .. } | Activity::StaleFlag => false,
        };
        let reading = self.look().await?;
        let form: &[_] = match reading.activity {
            _ if is_over(&reading) => return Ok(()),
            Activity::Unknown => return Err(Failure::transient("the server does not say what is running")),
            Activity::StaleFlag => &[("allowUnsafe", "true")],
            _ => &[],
        };
        let sent =
            self.send(&self.stayer(&[])?, (&["controller", "stopRebalance"], form), WRITE, is_over).await;
        self.confirm(&sent, TO_STOP, is_over).await
    }
}
