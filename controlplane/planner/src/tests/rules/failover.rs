use ballast_model::*;

use super::{decision, finds, proposes};
use crate::tests::{
    scene::{REBALANCING, Scene, trio},
    world::{World, bucket, values},
};

/// Every vBucket has three copies, whatever the bucket now asks for.
fn one_lost_of(size: u32, replicas: &str) -> World {
    let mut world = World::healthy(size, true, 2);
    let asked = values(&[("replicaNumber", replicas)]);
    world.view().config.insert(bucket("orders"), asked.clone());
    world.spec().config.insert(bucket("orders"), asked);
    world.with(|w| w.lose(1))
}

fn silence_for(world: &mut World, number: u32, seconds: u64) {
    world.silence(number);
    world.pass(seconds);
}

#[test]
fn a_silent_member_is_failed_over_once_the_server_sees_it_down_and_has_had_its_time() {
    proposes(trio().with(|w| silence_for(w, 1, 150)), "fail over cb-0001")
        .but(|w| w.node(1).status = NodeStatus::Healthy, "")
        .but(|w| w.facts(1).probe = Probe::Denied, "")
        .but(|w| w.pod(1).created_at = w.now, "")
        .but(|w| _ = w.view().config.insert(ConfigObject::AutoFailover, values(&[("timeout", "121")])), "");
}

#[test]
fn with_two_replicas_a_failover_waits_for_a_silent_data_member_that_it_must_consult() {
    proposes(one_lost_of(5, "1").with(|w| w.silence(3)), "fail over cb-0001");
    proposes(one_lost_of(5, "2").with(|w| w.silence(3)), "")
        .but(|w| w.drop_data_service(3), "fail over cb-0001")
        .but(|w| w.pass(150), "fail over cb-0001 and cb-0003");
}

#[test]
fn a_member_that_is_leaving_has_its_time_to_answer_too() {
    let mut world = one_lost_of(5, "2").with(|w| w.silence(3));
    world.request_rebalance(&[], &[3]);
    world.view().counters.started += 1;
    world.view().activity = REBALANCING;
    proposes(world, "").but(|w| w.pass(150), "stop the rebalance");
}

#[test]
fn quorum_is_not_overridden_while_a_member_may_return_to_restore_it() {
    proposes(one_lost_of(3, "1").with(|w| w.silence(2)), "")
        .but(|w| w.pass(150), "force out cb-0001 and cb-0002");
}

#[test]
fn a_member_that_is_getting_its_pod_back_is_waited_for_however_long_it_was_down() {
    let world = one_lost_of(5, "2").with(|w| w.delete_pod(3)).with(|w| w.pass(150));
    proposes(world, "create pod cb-0003")
        .but(|w| w.set_back(3, SetbackKind::PodRecreated, 8), "fail over cb-0001 and cb-0003");
}

#[test]
fn only_a_forced_failover_names_the_inactive_nodes_that_are_down() {
    let mut world = World::healthy(4, true, 3).with(|w| w.silence(3));
    world.auto_fail_over(3);
    silence_for(&mut world, 1, 150);
    proposes(world.clone(), "fail over cb-0001");
    silence_for(&mut world, 2, 150);
    proposes(world, "force out cb-0001, cb-0002 and cb-0003")
        .but(|w| w.revive(3), "force out cb-0001 and cb-0002; cannot set delta recovery for cb-0003")
        .but(|w| w.unlist(3), "force out cb-0001 and cb-0002; cannot retire cb-0003");
}

#[test]
fn the_last_data_node_is_not_failed_over_and_a_person_is_told() {
    let mut world = trio().with(|w| (0..2).for_each(|n| w.drop_data_service(n)));
    silence_for(&mut world, 2, 150);
    proposes(world.clone(), "");
    finds(world, "member-down; pod-unreachable");
}

#[test]
fn prioritize_uptime_stands_in_for_a_person_only_if_accepted_and_every_member_is_lost() {
    let mut world = trio().with(|w| w.spec().topology.recovery_policy = RecoveryPolicy::PrioritizeUptime);
    world.accept();
    (1..3).for_each(|number| world.lose(number));
    world.pass(150);
    let by_policy = |w: &World| {
        let mut effects = decision(w).steps.into_iter().flat_map(|proposal| proposal.effects);
        effects
            .find(|effect| matches!(effect, Effect::FailOver { .. }))
            .is_some_and(|it| !it.needs_approval())
    };
    Scene::new(world, by_policy, true)
        .but(|w| w.facts(2).departure = None, false)
        .but(|w| w.facts(2).down_since = Some(w.now), false)
        .but(|w| w.ledger().accepted.recovery_policy = RecoveryPolicy::PrioritizeDataIntegrity, false)
        .but(|w| w.cluster.wanted.spec = None, false);
}
