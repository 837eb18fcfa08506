//! How plans follow the facts: when an approval lapses, and when a plan ends.

use ballast_model::{PlanState::*, *};

use super::{
    scene::{REBALANCING, Scene, failed_over, trio},
    world::{World, bucket, cb},
};

/// Whether an approved plan that lists `effect` goes on authorising it.
#[track_caller]
fn still_approved(mut world: World, effect: Effect) -> Scene<bool> {
    let mut plan = trio().with(|w| w.resize(2)).with(World::approve).plans.remove(0);
    plan.effects = vec![effect];
    world.plans = vec![plan];
    // Paused, so that the scene stays as it is.
    world.cluster.wanted.paused = true;
    Scene::new(world, |w| w.clone().with(|w| w.run_for(0)).plans[0].lapsed.is_empty(), true)
}

#[test]
fn approval_of_a_failover_lapses_once_its_members_are_seen_to_be_back_or_out() {
    let effect =
        Effect::FailOver { members: vec![cb(1)], forced: true, loss: Loss::default(), by_policy: false };
    still_approved(trio().with(|w| w.silence(1)), effect)
        .even_if(World::lose_view)
        .even_if(|w| {
            w.plans[0].verdict = None;
            w.revive(1);
        })
        .but(|w| w.revive(1), false)
        .but(|w| w.auto_fail_over(1), false);
}

#[test]
fn approval_to_give_up_on_a_member_lapses_once_it_is_back_or_retired() {
    still_approved(failed_over().with(|w| w.silence(2)), Effect::GiveUp { member: cb(2) })
        .but(|w| w.revive(2), false)
        .but(|w| w.retire(2), false);
}

#[test]
fn approval_to_overwrite_a_member_lapses_once_it_is_active() {
    still_approved(failed_over(), Effect::Overwrite { member: cb(2) })
        .but(|w| w.node(2).membership = Membership::Active, false);
}

#[test]
fn approval_to_start_again_lapses_once_a_data_member_serves() {
    let world = trio().with(|w| w.drop_data_service(0)).with(|w| (1..3).for_each(|n| w.lose(n)));
    still_approved(world, Effect::StartAgain { uuid: "1234".into() }).but(|w| w.revive(1), false);
}

/// The states of all plans, oldest first, once all that can be done at this instant is done.
#[track_caller]
fn states<const N: usize>(world: World, expected: [PlanState; N]) -> Scene<Vec<PlanState>> {
    let ask = |w: &World| w.clone().with(|w| w.run_for(0)).plans.iter().map(|plan| plan.state).collect();
    Scene::new(world, ask, expected)
}

fn reject(world: &mut World) {
    world.run_for(0);
    let verdict = world.verdict();
    crate::reject(world.plan(Pending), verdict).unwrap();
}

#[test]
fn a_pending_repair_is_withdrawn_when_it_is_seen_not_to_be_needed() {
    let world = World::healthy(3, true, 0).with(|w| w.silence(2)).with(World::run);
    states(world, [Pending]).but(|w| w.revive(2), [Superseded]).even_if(World::lose_view);
}

#[test]
fn a_rejection_holds_for_that_manifest_and_only_while_the_risk_is_there() {
    let world = World::healthy(3, true, 0).with(|w| w.silence(2)).with(World::run).with(reject);
    let open = |w: &World| w.clone().with(|w| w.run_for(0)).plans[0].is_open();
    Scene::new(world, open, true)
        .even_if(World::lose_view)
        .but(|w| w.revive(2), false)
        .but(|w| w.resize(4), false);
}

#[test]
fn a_plan_for_a_bucket_is_not_ended_while_the_server_cannot_be_seen() {
    let world = trio().with(|w| w.declare(bucket("orders"), "maxTTL", "60")).with(World::run);
    states(world, [Pending])
        .even_if(World::lose_view)
        .even_if(|w| w.view().activity = Activity::Unknown)
        .but(|w| (0..3).for_each(|n| w.lose(n)), [Pending, Pending])
        .but(|w| w.declare(bucket("orders"), "maxTTL", "0"), [Superseded]);
}

#[test]
fn a_retry_is_wanted_until_nothing_is_left_to_reset() {
    let mut world = trio().with(|w| w.resize(2)).with(World::approve);
    crate::retry(world.plan(Running)).unwrap();
    world.refused = |step| *step == Step::ResetAttempts;
    let resets =
        |w: &World| w.clone().with(|w| w.run_for(0)).cluster.refusal_of(&Step::ResetAttempts).is_some();
    Scene::new(world, resets, false)
        .even_if(|w| w.attempts(0).class = "all".into())
        .but(|w| w.attempts(0).newcomers = 1, true)
        .but(|w| w.set_back(0, SetbackKind::PodRecreated, 1), true);
}

#[test]
fn a_plan_with_no_step_left_ends_once_nothing_but_the_next_change_is_waited_for() {
    let mut world = trio().with(|w| w.resize(4)).with(World::run);
    (world.plans[0].state, world.plans[0].ended_at) = (Running, None);
    states(world.clone(), [Succeeded])
        .but(|w| w.view().activity = REBALANCING, [Running])
        .but(World::lose_secret, [Blocked]);
    states(world.with(|w| w.set_sidecar(true)), [Succeeded, Pending])
        .but(|w| w.view().activity = REBALANCING, [Running, Pending])
        .but(World::lose_secret, [Blocked, Pending]);
}

#[test]
fn a_change_under_way_and_a_greater_one_that_waits_each_keep_their_own_plan() {
    let mut world = World::healthy(5, true, 1).with(|w| w.resize(4));
    world.rebalances_to_fail = 1;
    world.approve();
    world.run_for(0);
    world.resize(3);
    world.run_for(0);
    world.plans.reverse();
    states(world, [Pending, Running])
        .even_if(|w| w.plans[1].target = w.plans[0].target.clone())
        .but(|w| w.plans[1].verdict = None, [Pending, Pending]);
}

#[test]
fn a_superseded_plan_says_whether_the_cluster_or_the_manifest_has_changed() {
    let world = World::healthy(3, true, 0).with(|w| w.resize(2)).with(World::run);
    let note = |w: &World| w.clone().with(|w| w.run_for(0)).plans[0].note.clone();
    Scene::new(world, note, "it is disruptive, and waits for approval")
        .but(|w| w.resize(1), "the manifest has changed, and what is needed now is plan p2");
    let world = World::healthy(5, true, 0).with(|w| w.lose(4)).with(World::run);
    Scene::new(world, note, "it is destructive, and waits for approval")
        .but(|w| w.lose(3), "the cluster has changed, and what is needed now is plan p2");
}

#[test]
fn without_a_view_a_plan_keeps_its_steps_unless_there_are_newer_ones() {
    let world = trio().with(|w| w.resize(2)).with(World::approve).with(World::accept).with(World::lose_view);
    let first = |w: &World| w.clone().with(|w| _ = w.round()).plans[0].remaining[0].action.clone();
    Scene::new(world, first, "rebalance cb-0002 out").but(|w| w.facts(0).pod = None, "create pod cb-0000");
}
