use ballast_model::*;

use super::{finds, proposes};
use crate::{
    rules::may_act,
    tests::{
        scene::{Scene, trio},
        world::{World, cb},
    },
};

fn ask_for_tls(world: &mut World) {
    let (object, field, message) = ("cb".into(), "spec.networking.tls".into(), "is not acted on".into());
    world.cluster.wanted.problems.push(Problem {
        kind: ProblemKind::SecurityNotActedOn,
        object,
        field,
        message,
    });
}

#[test]
fn a_protection_that_cannot_be_given_stops_a_new_cluster_and_not_a_running_one() {
    let new = World::applied(1, true, "0").with(ask_for_tls);
    finds(new.clone(), "security-unsupported");
    proposes(new, "");
    finds(trio().with(ask_for_tls), "field-not-acted-on");
}

#[test]
fn a_ledger_that_cannot_be_read_is_a_finding() {
    finds(trio(), "")
        .but(|w| w.cluster.ledger = LedgerState::Unreadable { error: "torn".into() }, "ledger-unusable");
}

#[test]
fn a_cluster_is_left_alone_just_past_each_limit_of_size() {
    fn records(world: &mut World, count: u32) {
        let record = world.record(0).clone();
        world.ledger().members.extend((0..count).map(|number| (cb(number), record.clone())));
    }
    fn survivors(world: &mut World, count: u32) {
        world.apply_again();
        let facts = world.facts(0).clone();
        world.cluster.facts.extend((0..count).map(|number| (cb(number), facts.clone())));
    }
    Scene::new(trio(), |w| may_act(&w.cluster), true)
        .even_if(|w| w.resize(200))
        .but(|w| w.resize(201), false)
        .even_if(|w| records(w, 600))
        .but(|w| records(w, 601), false)
        .even_if(|w| survivors(w, 200))
        .but(|w| survivors(w, 201), false);
}
