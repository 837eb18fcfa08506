use ballast_model::*;

use super::proposes;
use crate::tests::{
    scene::{joined, trio},
    world::{World, bucket, cb},
};

#[test]
fn the_founder_is_the_first_blank_data_member_and_then_stays_the_same() {
    let world = World::applied(2, true, "1").with(|w| w.run_until("create member"));
    let second = "initialise the cluster on cb-0001";
    proposes(world.clone(), "initialise the cluster on cb-0000")
        .but(|w| w.drop_data_service(0), second)
        .but(|w| w.facts(0).probe = Probe::Unknown, second);
    proposes(world.with(|w| w.ledger().founder = Some(cb(1))), second)
        .but(|w| w.facts(1).probe = Probe::Unknown, "")
        .but(|w| w.facts(1).probe = joined("1234"), "record the cluster's UUID 1234");
}

#[test]
fn a_cluster_counts_as_created_once_its_members_and_all_safe_configuration_are_in_place() {
    let formed = "mark the cluster as created";
    proposes(trio().with(|w| w.ledger().formed = false), formed)
        .but(|w| w.accept_size(4), "create member cb-0003")
        .but(|w| w.request_rebalance(&[], &[]), "")
        .but(|w| w.view().balanced = false, "")
        .but(|w| w.pod(1).gate_open = false, "mark pod cb-0001 ready")
        .but(|w| w.declare(bucket("orders"), "ramQuotaMB", "200"), "update bucket orders")
        .but(|w| w.declare(bucket("orders"), "maxTTL", "60"), format!("update bucket orders; {formed}"));
}
