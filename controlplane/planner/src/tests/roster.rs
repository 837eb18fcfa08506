//! Who may leave, and what a member's coming or going is called.

use ballast_model::*;

use super::{
    scene::{Scene, failed_over},
    world::{World, cb, class},
};
use crate::roster::{Roster, is_beyond_saving};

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
