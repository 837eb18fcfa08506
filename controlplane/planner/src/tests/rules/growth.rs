use ballast_model::*;

use super::{decision, finds, proposes};
use crate::tests::{
    scene::{Scene, moves, trio},
    world::{World, cb, class},
};

#[test]
fn a_swap_starts_only_when_nothing_else_is_unfinished() {
    proposes(trio().with(|w| w.accept_sidecar(true)), "create member cb-0003")
        .but(|w| w.silence(1), "")
        .but(|w| w.auto_fail_over(1), "set delta recovery for cb-0001")
        .but(|w| w.request_rebalance(&[], &[]), "")
        .but(|w| w.ledger().retry = Some(moves(&[1], &[])), "rebalance cb-0001 in")
        .but(World::lose_secret, "");
}

#[test]
fn a_swap_waits_for_the_pod_of_the_last_one_to_go() {
    let mut world = trio().with(|w| w.set_sidecar(true));
    world.approve();
    world.run_until("rebalance");
    world.cluster.record(
        &Step::ConcludeRebalance { outcome: RebalanceOutcome::Succeeded },
        world.now,
        Pace::REAL,
    );
    world.pod(3).gate_open = true;
    proposes(world, "delete member cb-0000")
        .but(|w| w.pod(0).terminating = true, "delete member cb-0000; create member cb-0004");
}

#[test]
fn nobody_is_made_or_added_between_a_failed_rebalance_and_its_retry() {
    let awaiting_retry = |w: &mut World| w.ledger().retry = Some(moves(&[1], &[]));
    proposes(trio().with(|w| w.accept_size(4)), "create member cb-0003")
        .but(awaiting_retry, "rebalance cb-0001 in");
    proposes(trio().with(|w| w.grow_until("create member")), "add cb-0003 to the cluster")
        .but(awaiting_retry, "rebalance cb-0001 in");
}

#[test]
fn a_newcomer_is_added_once_its_whole_pod_runs_and_the_cluster_can_be_seen() {
    proposes(trio().with(|w| w.grow_until("create member")), "add cb-0003 to the cluster")
        .but(|w| w.facts(3).probe = Probe::Unknown, "")
        .but(|w| w.pod(3).terminating = true, "")
        .but(World::lose_view, "")
        .but(|w| w.ledger().cluster_uuid = None, "cannot initialise the cluster on cb-0003")
        .but(|w| w.silence(1), "cannot add cb-0003 to the cluster");
}

fn add(member: u32, via: u32) -> Step {
    Step::AddNode { member: cb(member), via: cb(via) }
}

#[test]
fn each_active_member_takes_one_join_at_a_time() {
    let world = World::healthy(2, true, 1).with(|w| w.resize(5)).with(|w| w.run_until("create member"));
    let steps = |w: &World| decision(w).steps.into_iter().map(|proposal| proposal.step).collect::<Vec<_>>();
    Scene::new(world, steps, [add(2, 0), add(3, 1)]).but(|w| w.cluster.running.push(add(2, 0)), [add(3, 1)]);
}

#[test]
fn a_change_that_no_order_of_moves_can_make_is_refused_once_nothing_else_moves() {
    let mut world = World::applied(0, true, "0");
    let classes = |pairs: [(&str, &[Service]); 2]| {
        pairs.map(|(name, services)| (name.into(), class(name, 1, services, true))).into()
    };
    let (data, index, query, search) = (Service::Data, Service::Index, Service::Query, Service::Search);
    world.spec().topology.classes = classes([("a", &[data, index]), ("b", &[query, search])]);
    world.run();
    world.spec().topology.classes = classes([("c", &[data, query]), ("d", &[index, search])]);
    world.approve();
    world.run();
    finds(world, "change-refused")
        .but(World::lose_view, "")
        .but(|w| w.record(2).stage = Stage::Filling, "")
        .but(|w| w.auto_fail_over(1), "")
        .but(|w| w.retire(1), "")
        .but(|w| _ = w.record(0).definition.services.remove(&Service::Index), "");
}

#[test]
fn a_newcomer_replaces_a_member_that_is_outdated_and_repairs_one_that_is_retired() {
    let world =
        trio().with(|w| w.set_sidecar(true)).with(World::approve).with(|w| w.run_until("create member"));
    let asks = |w: &World| {
        let add = decision(w).steps.into_iter().find(|it| matches!(it.step, Step::AddNode { .. }));
        add.unwrap().effects.iter().any(Effect::needs_approval)
    };
    Scene::new(world, asks, true).but(
        |w| {
            w.auto_fail_over(0);
            w.retire(0);
        },
        false,
    );
}
