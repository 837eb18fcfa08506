use ballast_model::{guard::Blocker::*, *};

use super::{check, fail_over, passes};
use crate::tests::{
    scene::{REBALANCING, Scene, joined},
    world::{World, cb},
};

#[test]
fn quorum_is_more_than_half_of_the_active_members() {
    Scene::new(World::healthy(4, true, 1).with(|w| w.silence(0)), |w| guard::has_quorum(&w.cluster), true)
        .even_if(|w| w.node(1).status = NodeStatus::Warmup)
        .but(|w| w.silence(1), false)
        .but(|w| w.facts(1).probe = Probe::Unknown, false)
        .but(World::lose_view, false)
        .even_if(|w| w.auto_fail_over(1));
}

#[test]
fn a_failover_needs_a_dead_active_member_and_a_majority_that_sees_it_down() {
    let world = World::healthy(5, false, 2).with(|w| w.delete_pod(1));
    assert_eq!(check(&world, fail_over(&[], false)), Err(Outdated("no member is named")));
    assert_eq!(check(&world, fail_over(&[1, 0], false)), Err(Outdated("a member is not down")));
    assert_eq!(check(&world, fail_over(&[9], false)), Err(Outdated("the ledger has no such member")));
    passes(world, fail_over(&[1], false))
        .unless(World::lose_view, ServerUnknown)
        .unless(|w| w.view().activity = REBALANCING, ServerBusy)
        .unless(|w| w.view().activity = Activity::FailingOver, ServerBusy)
        .even_if(|w| w.view().activity = Activity::StaleFlag)
        .even_if(|w| w.view().activity = Activity::Unknown)
        .unless(|w| (2..4).for_each(|n| w.silence(n)), NoQuorum)
        .unless(|w| w.auto_fail_over(1), Outdated("a member is no longer active"))
        .even_if(|w| w.revive(2))
        .unless(|w| (2..4).for_each(|n| w.revive(n)), NotSeenDown(cb(1)));
}

#[test]
fn a_member_that_is_not_active_is_no_witness() {
    passes(World::healthy(4, false, 2).with(|w| w.delete_pod(1)), fail_over(&[1], false)).unless(
        |w| {
            w.auto_fail_over(3);
            w.revive(2);
        },
        NotSeenDown(cb(1)),
    );
}

#[test]
fn a_failover_loses_no_more_than_was_planned() {
    let loss = Loss([("orders".into(), BucketLoss { lost: 10, total: 100 })].into());
    let world = World::healthy(5, false, 1).with(|w| w.delete_pod(1));
    let planned = Step::FailOver { members: vec![cb(1)], forced: false, loss: loss.clone() };
    passes(world.clone(), planned).even_if(|w| w.silence(3));
    passes(world, fail_over(&[1], false)).unless(|w| w.silence(3), GreaterLoss(loss));
}

#[test]
fn members_are_forced_out_only_without_quorum_all_at_once_and_if_all_the_rest_agree() {
    let world = World::healthy(4, true, 3).with(|w| (2..4).for_each(|n| w.silence(n)));
    passes(world, fail_over(&[2, 3], true))
        .unless(|w| w.revive(3), Outdated("the cluster has quorum"))
        .unless(|w| w.silence(1), Outdated("a node that does not answer is not named"))
        .unless(|w| w.revive(1), NotSeenDown(cb(2)));
}

#[test]
fn a_forced_failover_takes_inactive_nodes_too_and_needs_a_witness() {
    let world = World::healthy(3, true, 2).with(|w| (1..3).for_each(|n| w.silence(n)));
    passes(world, fail_over(&[1, 2], true))
        .even_if(|w| w.auto_fail_over(2))
        .unless(|w| w.unlist(2), Outdated("a member is no longer active"))
        .unless(|w| w.node(0).membership = Membership::Added, NotSeenDown(cb(1)));
}

#[test]
fn a_node_that_somebody_else_added_votes_for_as_long_as_the_cluster_hears_it() {
    let world = World::healthy(2, true, 1).with(|w| w.list_stranger(9)).with(|w| w.silence(1));
    Scene::new(world, |w| guard::has_quorum(&w.cluster), true)
        .but(|w| w.node(9).status = NodeStatus::Unhealthy, false);
}

#[test]
fn members_speak_for_a_node_that_somebody_else_added_and_its_copies_do_not_count() {
    let world = World::healthy(2, true, 1).with(|w| w.list_stranger(9)).with(|w| w.silence(1));
    passes(world.clone(), fail_over(&[1], false))
        .unless(|w| w.facts(0).probe = joined(&w.ledger().cluster_uuid.clone().unwrap()), NotSeenDown(cb(1)));
    let shares = vec![Share { holders: [cb(1), cb(9)].into(), vbuckets: 10 }];
    let world = world.with(|w| w.view().buckets.get_mut("orders").unwrap().shares = shares);
    assert!(!guard::loss_of_failing(&world.cluster, &[cb(1)]).is_none());
}
