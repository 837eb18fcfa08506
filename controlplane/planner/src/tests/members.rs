//! Whether a member counts as up, silent, stopped or lost, on which every repair depends.

use ballast_model::{Life::*, *};

use super::{
    scene::{Scene, joined, trio},
    world::{World, cb},
};

#[track_caller]
fn life_of_cb_0001(world: World, life: Life) -> Scene<Life> {
    Scene::new(world, |w| w.cluster.member(&cb(1)).unwrap().life, life)
}

#[test]
fn a_member_is_up_if_it_answers_as_itself_and_the_cluster_agrees() {
    life_of_cb_0001(trio(), Up)
        .even_if(World::lose_view)
        .but(|w| w.node(1).status = NodeStatus::Warmup, Warming)
        .but(|w| w.node(1).status = NodeStatus::Unhealthy, Silent)
        .but(|w| w.facts(1).probe = Probe::NoAnswer { error: "timed out".into() }, Silent)
        .but(|w| w.facts(1).probe = joined("another"), Unknown)
        .but(|w| w.facts(1).probe = Probe::Denied, Unknown)
        .but(|w| w.facts(1).probe = Probe::Unknown, Unknown)
        .but(|w| w.end_pod(1), Stopped)
        .but(|w| w.facts(1).host = HostState::Gone, Stopped);
}

#[test]
fn a_listed_member_that_is_blank_is_lost_unless_it_is_joining_or_leaving() {
    life_of_cb_0001(trio().with(|w| w.facts(1).probe = Probe::Blank), Lost)
        .but(|w| w.unlist(1), Blank)
        .but(|w| w.node(1).membership = Membership::Added, Silent)
        .but(|w| w.request_rebalance(&[], &[1]), Silent)
        .even_if(|w| w.request_rebalance(&[], &[2]));
}

#[test]
fn a_member_that_has_ended_is_lost_unless_all_its_claims_are_usable() {
    life_of_cb_0001(trio().with(|w| w.delete_pod(1)), Stopped)
        .even_if(|w| w.facts(1).claims[0].state = ClaimState::Pending)
        .but(|w| w.facts(1).claims[0].state = ClaimState::Lost, Lost)
        .but(|w| w.facts(1).claims[0].state = ClaimState::Deleting, Lost)
        .but(|w| w.record(1).definition.claims = 2, Lost)
        .but(|w| w.record(1).definition.persistent = false, Lost)
        .even_if(|w| (w.record(1).stage, w.facts(1).claims) = (Stage::New, Vec::new()));
}

#[test]
fn a_member_whose_pod_vanished_is_lost_only_once_its_process_is_known_to_have_ended() {
    life_of_cb_0001(World::healthy(3, false, 1).with(|w| w.facts(1).pod = None), Silent)
        .even_if(|w| w.facts(1).departure = Some(Departure::Unreported))
        .even_if(|w| w.facts(1).host = HostState::NotReady)
        .but(|w| w.facts(1).departure = Some(Departure::Reported), Lost)
        .but(|w| w.facts(1).host = HostState::Ready, Lost)
        .but(|w| w.facts(1).host = HostState::Gone, Lost);
}

#[test]
fn no_second_process_starts_while_the_first_may_still_serve_from_an_unreachable_host() {
    life_of_cb_0001(trio().with(|w| (w.facts(1).pod, w.facts(1).host) = (None, HostState::NotReady)), Silent)
        .even_if(World::lose_view)
        .but(|w| w.facts(1).host = HostState::Unknown, Stopped)
        .but(|w| w.auto_fail_over(1), Stopped)
        .but(|w| w.record(1).stage = Stage::New, Stopped);
}

#[test]
fn a_node_is_ready_if_it_is_active_answers_and_has_not_been_released() {
    Scene::new(trio(), |w| w.cluster.nodes_ready(), 3_usize)
        .but(|w| w.silence(1), 2_usize)
        .but(|w| w.auto_fail_over(1), 2_usize)
        .but(|w| w.record(1).stage = Stage::Released, 2_usize);
}
