//! Who may leave, and what a member's coming or going is called.

use ballast_model::*;

use super::{
    scene::{Scene, failed_over, trio},
    world::{World, cb, class},
};
use crate::roster::{Roster, is_beyond_saving, recovery_would_overwrite};

fn roster(world: &World) -> Roster<'_> {
    Roster::new(&world.cluster, &world.cluster.ledger().unwrap().accepted)
}

#[test]
fn a_silent_member_is_beyond_saving_once_it_is_failed_over_shown_down_and_without_volumes() {
    let world = failed_over().with(|w| w.silence(2)).with(|w| w.facts(2).claims.clear());
    Scene::new(world, |w| is_beyond_saving(&w.cluster.member(&cb(2)).unwrap()), true)
        .but(|w| w.node(2).membership = Membership::Active, false)
        .but(|w| w.node(2).status = NodeStatus::Healthy, false)
        .but(|w| w.facts(2).probe = Probe::Denied, false);
}

#[test]
fn a_member_that_comes_back_is_a_repair_and_no_growth() {
    let world = failed_over();
    let effect = roster(&world).effect_of_joining(&world.cluster.member(&cb(2)).unwrap());
    assert_eq!(effect, Some(Effect::Repair { member: cb(2) }));
}

#[test]
fn a_surplus_in_one_class_does_not_let_a_member_of_another_leave_before_its_replacement_has_joined() {
    let mut world = World::healthy(2, true, 1);
    let other = |size| class("other", size, &[Service::Data, Service::Index], true);
    world.spec().topology.classes.insert("other".into(), other(2));
    world.run();
    world.spec().topology.classes.insert("other".into(), other(1));
    world.accept_sidecar(true);
    let swap = Step::CreateMember { member: cb(4), class: "all".into(), replaces: Some(cb(0)) };
    world.cluster.record(&swap, world.now, Pace::REAL);
    let free: Vec<_> = roster(&world).free_to_leave().iter().map(|member| member.name.clone()).collect();
    assert_eq!(free, [cb(3)]);
}

#[test]
fn recovery_overwrites_if_the_member_kept_the_last_copy_or_the_map_shows_a_loss() {
    Scene::new(
        failed_over(),
        |w| recovery_would_overwrite(&w.cluster, &w.cluster.member(&cb(2)).unwrap()),
        false,
    )
    .but(|w| w.record(2).keep_claims = true, true)
    .but(|w| w.view().buckets.get_mut("orders").unwrap().shares[0].holders.clear(), true);
}

#[test]
fn a_surplus_member_is_discarded_without_a_rebalance_only_if_it_is_known_to_hold_nothing() {
    let unwanted = |w: &World| roster(w).unwanted.iter().any(|member| member.record.stage > Stage::New);
    let added = trio().with(|w| w.grow_until("add")).with(|w| w.accept_size(3));
    Scene::new(added.clone(), unwanted, true)
        .but(|w| w.node(3).membership = Membership::Active, false)
        .but(World::lose_view, false);
    Scene::new(added.with(|w| w.unlist(3)), unwanted, true)
        .but(|w| w.record(3).stage = Stage::Filling, false);
    let founding = World::applied(1, true, "0").with(|w| w.run_until("initialise")).with(World::lose_view);
    Scene::new(founding.with(|w| w.accept_sidecar(true)), unwanted, false)
        .but(|w| w.facts(0).probe = Probe::Blank, true);
}
