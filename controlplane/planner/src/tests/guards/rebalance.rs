use std::time::Duration;

use ballast_model::{guard::Blocker::*, *};

use super::{passes, rebalance};
use crate::tests::{
    scene::{REBALANCING, moves, trio},
    world::{World, cb},
};

#[test]
fn a_rebalance_starts_on_a_free_server_whose_nodes_and_buckets_are_all_ready() {
    passes(trio(), rebalance(&[2]))
        .unless(World::lose_ledger, NoLedger)
        .unless(World::lose_view, ServerUnknown)
        .unless(|w| w.view().activity = REBALANCING, ServerBusy)
        .unless(|w| w.view().activity = Activity::Unknown, ServerBusy)
        .even_if(|w| w.view().activity = Activity::StaleFlag)
        .unless(|w| w.request_rebalance(&[], &[]), ServerBusy)
        .even_if(|w| w.set_back(2, SetbackKind::RebalanceFailed, 7))
        .unless(|w| w.set_back(2, SetbackKind::RebalanceFailed, 8), BudgetSpent)
        .unless(|w| w.silence(2), NotFailedOver(cb(2)))
        .unless(|w| w.view().orchestrator = None, NoOrchestrator)
        .unless(|w| w.unlist(2), Outdated("a member to move is not in the cluster"))
        .unless(|w| w.node(1).status = NodeStatus::Warmup, NotReady(cb(1)))
        .unless(|w| w.pod(1).terminating = true, NotReady(cb(1)))
        .unless(
            |w| w.view().buckets.get_mut("orders").unwrap().ready = false,
            BucketNotReady("orders".into()),
        );
}

#[test]
fn a_rebalance_names_every_node_that_it_would_take_in_or_eject() {
    let unnamed = || Outdated("a node that has been added is not among the incoming");
    passes(trio(), rebalance(&[]))
        .unless(|w| w.retire(2), Outdated("a retired member would be kept"))
        .unless(|w| w.auto_fail_over(2), MayReturn(cb(2)))
        .unless(|w| w.node(2).membership = Membership::Added, unnamed())
        .unless(|w| w.node(2).membership = Membership::Recovering(Recovery::Full), unnamed())
        .unless(
            |w| {
                w.list_stranger(9);
                w.auto_fail_over(9);
            },
            UnknownNode(cb(9)),
        );
}

#[test]
fn a_retired_node_need_not_answer_once_it_is_failed_over() {
    let world = trio().with(|w| w.retire(2)).with(|w| w.auto_fail_over(2));
    passes(world.clone(), rebalance(&[2])).even_if(|w| w.silence(2));
    passes(
        world.with(|w| _ = w.ledger().members.remove(&cb(2))),
        Step::Rebalance { moves: moves(&[2], &[2]) },
    )
    .unless(|w| w.node(2).membership = Membership::Added, NotReady(cb(2)));
}

#[test]
fn a_node_that_has_come_back_is_believed_after_one_heartbeat() {
    let mut world = trio().with(|w| w.node(1).unproven_since = Some(w.now));
    world.pass(5);
    let until = world.now + Duration::from_secs(5);
    passes(world, rebalance(&[]))
        .unless(|w| w.node(1).unproven_since = Some(w.now), Unproven { member: cb(1), until });
}

#[test]
fn only_a_rebalance_that_runs_or_is_flagged_is_stopped() {
    passes(trio().with(|w| w.view().activity = REBALANCING), Step::StopRebalance)
        .even_if(|w| w.view().activity = Activity::StaleFlag)
        .unless(|w| w.view().activity = Activity::FailingOver, Outdated("no rebalance is running"));
}

#[test]
fn success_is_concluded_from_the_counters_and_the_goal_together() {
    let mut world = trio().with(|w| w.request_rebalance(&[1], &[2]));
    let failed = RebalanceOutcome::Failed { reason: "stopped".into() };
    passes(world.clone(), Step::ConcludeRebalance { outcome: failed })
        .unless(|w| w.ledger().rebalance = None, Outdated("no rebalance is in flight"))
        .unless(World::lose_view, ServerUnknown);

    world.view().counters.started += 1;
    world.view().counters.succeeded += 1;
    world.unlist(2);
    let not_all = || Outdated("not every rebalance since the request has succeeded");
    passes(world, Step::ConcludeRebalance { outcome: RebalanceOutcome::Succeeded })
        .unless(|w| w.view().counters = w.ledger().rebalance.as_ref().unwrap().counters_before, not_all())
        .unless(|w| w.view().counters.started += 1, not_all())
        .unless(|w| w.list_stranger(2), StillListed(cb(2)))
        .unless(|w| w.node(1).membership = Membership::Added, NotReady(cb(1)))
        .unless(|w| w.unlist(1), NotReady(cb(1)));
}
