use ballast_model::*;

use super::{decision, listed, proposes};
use crate::tests::{
    scene::{REBALANCING, Scene, failed_over, moves, trio},
    world::World,
};

#[test]
fn an_unbalanced_cluster_is_rebalanced_once_that_has_lasted_and_every_member_is_there() {
    proposes(trio().with(|w| w.view().balanced = false).with(|w| w.pass(10)), "rebalance")
        .but(|w| w.view().steady_since = w.now, "")
        .but(|w| w.view().activity = REBALANCING, "")
        .but(|w| w.silence(1), "")
        .but(
            |w| {
                w.silence(1);
                w.node(1).membership = Membership::FailedOver;
            },
            "",
        )
        .but(
            |w| {
                w.accept_size(4);
                w.lose_secret();
            },
            "",
        );
}

#[test]
fn a_retired_node_is_rebalanced_out_once_every_other_member_answers() {
    let mut world = failed_over().with(|w| w.accept_size(2)).with(|w| w.lose(2));
    world.retire(2);
    proposes(world, "rebalance cb-0002 out").but(|w| w.silence(1), "");
}

#[test]
fn a_newcomer_that_cannot_start_keeps_the_others_waiting_for_three_minutes() {
    let mut world = trio().with(|w| w.resize(5)).with(|w| w.run_until("create member"));
    world.facts(4).probe = Probe::Unknown;
    world.run_until("add cb-0003");
    proposes(world, "")
        .but(|w| w.pass(180), "rebalance cb-0003 in")
        .but(|w| w.ledger().retry = Some(moves(&[3], &[])), "rebalance cb-0003 in");
}

/// The server has started to rebalance cb-0002 out.
fn shrinking() -> World {
    let mut world = trio().with(|w| w.accept_size(2)).with(|w| w.request_rebalance(&[], &[2]));
    world.view().counters.started += 1;
    world.with(|w| w.view().activity = REBALANCING)
}

#[test]
fn only_our_own_running_rebalance_is_stopped_and_only_for_an_edit_that_keeps_its_members() {
    proposes(shrinking().with(|w| w.accept_size(3)), "stop the rebalance")
        .but(|w| w.view().counters.started += 1, "")
        .but(|w| w.view().activity = Activity::Idle, "")
        .but(|w| w.accept_size(1), "")
        .but(|w| w.ledger().rebalance.as_mut().unwrap().topology = w.spec().topology.fingerprint(), "");
}

#[track_caller]
fn concludes(world: World, reason: &str) -> Scene<String> {
    let ask = |world: &World| {
        let steps = decision(world).steps.into_iter();
        listed(steps.filter(|it| matches!(it.step, Step::ConcludeRebalance { .. })).map(|it| it.reason))
    };
    Scene::new(world, ask, reason)
}

#[test]
fn a_rebalance_that_has_ended_is_judged_by_the_counters_and_the_goal() {
    let world = shrinking().with(|w| w.view().activity = Activity::Idle).with(|w| w.pass(30));
    let unreported = "it failed, and the server's report is not to be had";
    concludes(world.clone(), "it ended with no outcome, as when the orchestrator is lost")
        .but(|w| w.view().steady_since = w.now, "")
        .but(|w| w.view().activity = REBALANCING, "")
        .but(|w| w.cluster.running.push(Step::Rebalance { moves: moves(&[], &[2]) }), "")
        .but(|w| w.view().counters.failed += 1, unreported)
        .but(|w| w.view().counters.stopped += 1, unreported);
    concludes(
        world.with(|w| w.view().counters.succeeded += 1),
        "the server reported success and still lists cb-0002",
    )
    .but(|w| w.unlist(2), "it reached its goal");
}

#[test]
fn a_rebalance_that_never_started_fails_when_it_is_refused_or_overdue() {
    let mut world = trio().with(|w| w.accept_size(2));
    let (step, message) = (Step::Rebalance { moves: moves(&[], &[2]) }, "mismatch".into());
    let (kind, first_at, last_at) = (RefusalKind::Rejected, world.now, world.now);
    world.cluster.refusals.push(Refusal { step, kind, message, first_at, last_at, count: 1 });
    world.pass(1);
    world.request_rebalance(&[], &[2]);
    concludes(world, "")
        .but(|w| w.cluster.refusals[0].last_at = w.now, "it did not start: mismatch")
        .but(|w| w.pass(20), "it did not start, and the request may never have been sent");
}
