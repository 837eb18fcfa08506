use ballast_model::*;

use super::{finds, proposes};
use crate::tests::{
    scene::trio,
    world::{World, cb},
};

/// cb-0002 has been rebalanced out, and its pod and claims are still there.
fn released() -> World {
    trio().with(|w| {
        w.accept_size(2);
        w.unlist(2);
        w.record(2).stage = Stage::Released;
    })
}

fn doom_claims(world: &mut World) {
    world.facts(2).claims[0].state = ClaimState::Deleting;
}

#[test]
fn what_is_left_of_a_released_member_is_deleted_once() {
    proposes(released(), "delete member cb-0002").even_if(doom_claims);
    proposes(released().with(|w| w.pod(2).terminating = true), "delete member cb-0002").but(doom_claims, "");
}

#[test]
fn claims_that_are_kept_are_marked_once_and_named() {
    let world = released().with(|w| w.record(2).keep_claims = true);
    proposes(world.clone(), "mark the claims of cb-0002 as retired; delete pod cb-0002")
        .but(|w| w.facts(2).claims[0].retired = true, "delete pod cb-0002")
        .but(doom_claims, "delete pod cb-0002");
    finds(world, "claims-kept")
        .but(doom_claims, "")
        .but(|w| w.record(2).keep_claims = false, "")
        .but(|w| w.retire(2), "");
}

#[test]
fn a_retired_members_claims_are_marked_and_outlast_its_pod_until_a_rebalance() {
    proposes(
        released().with(|w| w.retire(2)),
        "mark the claims of cb-0002 as retired; delete pod cb-0002; rebalance",
    );
}

#[test]
fn objects_that_are_in_no_ledger_are_named_and_left_alone() {
    let world = released().with(|w| _ = w.ledger().members.remove(&cb(2)));
    proposes(world.clone(), "");
    finds(world, "claims-kept; leftover-members").but(|w| w.pod(2).terminating = true, "claims-kept");
}

#[test]
fn a_failed_over_node_is_ejected_early_only_if_its_replacement_may_need_its_host() {
    let mut world = trio().with(|w| w.silence(1)).with(|w| w.facts(1).probe = Probe::Blank);
    world.new_pods = Some((PodPhase::Unschedulable { message: "anti-affinity".into() }, ClaimState::Bound));
    world.run_until("create member");
    proposes(world, "eject cb-0001")
        .but(|w| w.facts(1).pod = None, "")
        .but(|w| w.pod(3).phase = PodPhase::Pending, "");
}
