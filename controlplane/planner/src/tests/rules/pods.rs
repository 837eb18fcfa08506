use ballast_model::*;

use super::{decision, listed, proposes};
use crate::tests::{
    scene::{Scene, trio},
    world::World,
};

#[test]
fn an_ended_pod_is_deleted_once_and_then_recreated() {
    proposes(trio().with(|w| w.end_pod(1)), "delete pod cb-0001")
        .but(|w| w.pod(1).terminating = true, "")
        .but(|w| w.delete_pod(1), "create pod cb-0001");
}

#[test]
fn no_pod_is_recreated_for_a_member_that_has_left_or_is_not_wanted() {
    proposes(trio().with(|w| w.delete_pod(1)), "create pod cb-0001")
        .even_if(World::lose_view)
        .but(|w| w.unlist(1), "retire cb-0001");
    proposes(trio().with(|w| w.grow_until("create member")).with(|w| w.delete_pod(3)), "create pod cb-0003")
        .but(|w| w.accept_size(3), "retire cb-0003");
}

#[test]
fn a_gate_is_opened_for_a_settled_active_and_healthy_member_that_stays() {
    proposes(trio().with(|w| w.pod(1).gate_open = false), "mark pod cb-0001 ready")
        .but(|w| w.pod(1).terminating = true, "")
        .but(|w| w.record(1).stage = Stage::Filling, "rebalance cb-0001 in")
        .but(|w| w.auto_fail_over(1), "set delta recovery for cb-0001")
        .but(|w| w.node(1).status = NodeStatus::Warmup, "");
}

#[test]
fn a_new_pod_is_a_repair_unless_its_member_has_yet_to_join() {
    let told = |w: &World| {
        let proposal = decision(w).steps.remove(0);
        format!("{}: {}", listed(proposal.effects.iter()), proposal.reason)
    };
    let world = trio().with(|w| w.grow_until("create member")).with(|w| w.delete_pod(3));
    Scene::new(world, told, "bring class all to 4 members: it has no pod").but(
        |w| w.record(3).stage = Stage::Joining,
        "repair cb-0003: its pod is gone and its volumes are intact",
    );
}
