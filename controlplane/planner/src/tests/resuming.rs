use ballast_model::*;

use super::world::World;

const RESUMED: &str = "resume cluster 1234\ncreate pod cb-0000\ncreate pod cb-0001";

#[test]
fn a_resource_that_is_applied_again_gets_its_members_back_and_nothing_new() {
    let mut world = World::healthy(2, true, 1);
    world.apply_again();
    world.run();
    assert_eq!((world.take_transcript().as_str(), world.report.phase), (RESUMED, Phase::Settled));
    assert_eq!(world.plans.len(), 1);
}

#[test]
fn members_come_back_as_they_were_and_a_different_manifest_waits_for_approval() {
    let mut world = World::healthy(2, true, 1);
    world.apply_again();
    world.set_sidecar(true);
    world.run();
    assert_eq!(world.take_transcript(), RESUMED);
    assert_eq!(world.plan(PlanState::Pending).title, "replace 2 members");
}

#[test]
fn a_former_member_whose_claims_were_kept_does_not_come_back_and_its_name_is_not_reused() {
    let mut world = World::after_losing_data();
    world.apply_again();
    world.run();
    assert_eq!(world.take_transcript(), format!("{RESUMED}\ncreate pod cb-0003"));
    assert_eq!(world.cluster.ledger().unwrap().next_member, 4);
}

#[test]
fn claims_of_two_clusters_are_not_taken_for_one() {
    let mut world = World::healthy(2, true, 1);
    world.apply_again();
    world.facts(1).origin.as_mut().unwrap().uuid = "5678".into();
    world.run();
    assert_eq!(world.take_transcript(), "");
    assert_eq!(world.finding(Code::LeftoverMembers).object, "cb");
}

#[test]
fn a_member_that_left_no_claims_keeps_its_name_for_as_long_as_the_server_lists_it() {
    let mut world = World::healthy(3, true, 1).with(|w| w.lose(2)).with(|w| w.auto_fail_over(2));
    world.apply_again();
    world.run();
    assert!(world.take_transcript().contains("rebalance cb-0003 in, cb-0002 out"));
    assert_eq!(world.report.phase, Phase::Settled);
}
