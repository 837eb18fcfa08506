//! Faults that simulated histories found, each at its cause.

use ballast_model::{guard::Blocker, *};

use super::{
    scene::{Scene, trio},
    world::{World, cb},
};

fn check(world: &World, step: &Step) -> Result<(), Blocker> {
    guard::check(step, &world.cluster, world.now, Pace::REAL)
}

#[test]
fn an_image_too_far_ahead_is_refused_with_the_release_to_go_through() {
    let mut world = trio().with(|w| w.view().level = Version::new(7, 0, 0));
    world.set_sidecar(true);
    world.run();
    assert_eq!(world.take_transcript(), "");
    let finding = world.finding(Code::ChangeRefused);
    assert!(finding.evidence.contains("7.6.1 cannot join a cluster at compatibility level 7.0"), "{finding}");
    assert!(finding.remedy.starts_with("Use an image of 7.1 or later that can join"), "{finding}");
}

#[test]
fn no_member_is_made_or_added_once_the_level_has_passed_its_image() {
    let accepted = trio().with(|w| w.accept_size(4));
    for mut world in [accepted, trio().with(|w| w.grow_until("create member"))] {
        world.take_transcript();
        world.view().level = Version::new(8, 0, 0);
        world.run();
        assert_eq!(world.take_transcript(), "");
        assert_eq!(world.finding(Code::ChangeRefused).remedy, "Use an image of 8.0 or later.");
    }
}

#[test]
fn a_founder_is_not_retired_while_a_cluster_may_exist_on_it() {
    let mut world = World::applied(1, true, "0");
    world.run_until("initialise");
    let retire = Step::Retire { member: cb(0), lost: false };
    let has_founded = |world: &World| world.cluster.may_have_founded(&world.cluster.member(&cb(0)).unwrap());
    Scene::new(world.clone(), has_founded, true)
        .even_if(|w| w.silence(0))
        .but(|w| w.ledger().founder = None, false)
        .but(|w| w.lose(0), false);
    assert_eq!(check(&world, &retire), Err(Blocker::Outdated("the member may have founded the cluster")));
    world.lose_view();
    world.facts(0).probe = Probe::Blank;
    assert_eq!(check(&world, &retire), Ok(()));
    world.cluster.running.push(Step::Initialise { member: cb(0) });
    assert!(has_founded(&world));
}

#[test]
fn an_edit_during_initialisation_makes_no_second_cluster() {
    let mut world = World::applied(1, true, "0");
    world.run_until("initialise");
    world.accept_sidecar(true);
    world.run();
    assert_eq!(world.take_transcript().matches("initialise").count(), 1);
}

#[test]
fn undoing_growth_that_has_moved_no_data_needs_no_approval() {
    let mut world = World::healthy(1, true, 2);
    world.grow_until("create member");
    world.resize(1);
    world.run();
    assert_eq!(world.report.phase, Phase::Settled);
}

#[test]
fn a_rebalance_that_fails_after_it_has_ejected_is_repeated_at_the_same_pace_and_on_the_same_budget() {
    let mut world = trio().with(|w| w.accept_size(2)).with(|w| w.auto_fail_over(2));
    world.rebalances_to_fail = 100;
    world.approve();
    world.run_for(4);
    assert_eq!(world.take_transcript().matches("rebalance").count(), 1);
    world.run();
    assert_eq!(world.rebalances_to_fail, 100 - Attempts::SETBACKS_MAX);
    world.finding(Code::RebalanceKeepsFailing);
}

#[test]
fn the_last_failure_of_a_rebalance_that_moves_nobody_is_a_finding_at_once() {
    let mut world = trio().with(|w| w.view().balanced = false);
    world.rebalances_to_fail = Attempts::SETBACKS_MAX;
    while world.rebalances_to_fail > 0 {
        world.take_transcript();
        world.run_until("rebalance");
    }
    world.view().steady_since = world.now;
    world.run_for(0);
    world.finding(Code::RebalanceKeepsFailing);
}

#[test]
fn a_forecast_does_not_finish_a_rebalance_that_has_lost_the_member_it_moves_data_from() {
    let mut world = World::healthy(1, false, 0);
    world.grow_until("add");
    world.request_rebalance(&[1], &[]);
    world.node(1).membership = Membership::Active;
    world.view().activity = super::scene::REBALANCING;
    world.lose(0);
    world.run_for(0);
    let steps = &world.plan(PlanState::Pending).remaining;
    assert!(steps.iter().any(|step| step.action == "rebalance cb-0001 in"), "{steps:#?}");
}

#[test]
fn a_cluster_without_a_view_says_how_to_go_on_even_before_it_was_whole() {
    for formed in [true, false] {
        let mut world = trio().with(|w| w.ledger().formed = formed).with(World::lose_view);
        world.run_for(121);
        assert!(world.finding(Code::MemberDown).remedy.contains("start again empty"));
    }
}

#[test]
fn a_shrink_that_has_used_up_its_budget_does_not_bar_the_rebalance_after_it_is_done_by_hand() {
    let mut world = trio().with(|w| w.resize(2));
    world.rebalances_to_fail = Attempts::SETBACKS_MAX;
    world.approve();
    world.run();
    world.finding(Code::RebalanceKeepsFailing);
    world.unlist(2);
    world.facts(2).probe = Probe::Blank;
    world.run();
    assert_eq!(world.report.phase, Phase::Settled, "{:#?}", world.report);
}

#[test]
fn a_cluster_of_which_nothing_is_left_to_ask_after_can_start_again() {
    let mut world = World::healthy(1, true, 0).with(|w| w.lose(0)).with(World::lose_view);
    (world.facts(0).departure, world.record(0).host) = (None, None);
    Scene::new(world.clone(), |w| w.cluster.has_lost_all_data(), true)
        .but(|w| w.record(0).host = Some("host".into()), false)
        .but(|w| w.facts(0).claims = trio().facts(0).claims.clone(), false)
        .but(|w| w.facts(0).pod = trio().facts(0).pod.clone(), false)
        .but(|w| w.cluster.server = trio().cluster.server, false);
}

#[test]
fn starting_again_is_not_offered_while_a_silent_newcomer_may_hold_data() {
    let mut world = World::healthy(1, false, 1).with(|w| w.grow_until("add"));
    world.record(1).stage = Stage::Filling;
    world.silence(1);
    world.lose(0);
    world.lose_view();
    world.run_for(0);
    let effects: Vec<_> = world.plans.iter().flat_map(|plan| &plan.effects).collect();
    assert!(!effects.iter().any(|effect| matches!(effect, Effect::StartAgain { .. })), "{effects:?}");
}

#[test]
fn a_newcomer_is_not_discarded_while_somebody_else_rebalances_it_in() {
    let world = trio().with(|w| w.grow_until("add")).with(|w| w.accept_size(3));
    let retire = Step::Retire { member: cb(3), lost: false };
    Scene::new(world, move |w| check(w, &retire).is_ok(), true)
        .but(|w| w.view().activity = super::scene::REBALANCING, false);
}

#[test]
fn a_refused_failover_of_all_of_a_bucket_says_how_to_go_on() {
    let mut world = World::healthy(3, false, 0).with(|w| w.lose(2));
    world.refused = |step| matches!(step, Step::FailOver { .. });
    let advises = |w: &World| {
        let world = w.clone().with(World::approve).with(|w| w.run_for(1));
        world.report.findings.iter().any(|finding| finding.remedy.contains("delete the bucket"))
    };
    Scene::new(world, advises, false)
        .but(|w| _ = w.view().buckets.get_mut("orders").unwrap().shares.drain(..2), true);
}
