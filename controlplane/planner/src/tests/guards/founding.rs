//! The steps that begin a cluster, resume it or abandon it.

use ballast_model::{guard::Blocker::*, *};

use super::passes;
use crate::tests::{
    scene::{joined, trio},
    world::{World, cb},
};

fn ask_for(world: &mut World, kind: ProblemKind) {
    let (object, field, message) = Default::default();
    world.cluster.wanted.problems.push(Problem { kind, object, field, message });
}

fn leave(world: &mut World, change: fn(&mut MemberFacts)) {
    let mut facts = trio().facts(0).clone();
    change(&mut facts);
    world.cluster.facts.insert(cb(0), facts);
}

fn blank_pods() -> World {
    World::applied(2, true, "1").with(|w| w.run_until("create member cb-0001"))
}

#[test]
fn a_first_spec_is_accepted_only_on_a_clean_slate_and_as_secure_as_it_asks() {
    let mut world = World::applied(3, true, "1");
    let step = Step::AcceptSpec { topology: world.spec().topology.fingerprint() };
    passes(world, step.clone())
        .unless(|w| w.cluster.wanted.spec = None, SpecUnusable)
        .unless(|w| w.resize(4), Outdated("the manifest has changed again"))
        .unless(|w| w.cluster.ledger = LedgerState::Foreign { since: w.now }, NoLedger)
        .unless(|w| w.cluster.ledger = LedgerState::Unreadable { error: "not JSON".into() }, NoLedger)
        .unless(|w| leave(w, |facts| facts.pod = None), Leftovers)
        .unless(|w| leave(w, |facts| facts.claims.clear()), Leftovers)
        .unless(|w| ask_for(w, ProblemKind::SecurityNotActedOn), SpecUnusable)
        .even_if(|w| ask_for(w, ProblemKind::NotActedOn));
    passes(trio(), step).even_if(|w| ask_for(w, ProblemKind::SecurityNotActedOn));
}

#[test]
fn a_ledger_is_rebuilt_only_where_there_is_none_and_for_one_cluster() {
    passes(trio().with(World::apply_again), Step::RebuildLedger { uuid: "1234".into() })
        .unless(|w| w.cluster.ledger = LedgerState::Foreign { since: w.now }, Outdated("there is a ledger"))
        .unless(
            |w| w.facts(1).origin.as_mut().unwrap().uuid = "5678".into(),
            Outdated("the pods and claims are not all of that cluster"),
        )
        .unless(|w| w.cluster.wanted.spec = None, SpecUnusable)
        .unless(World::lose_secret, NoCredentials);
}

#[test]
fn one_blank_data_member_is_initialised_and_only_if_no_cluster_exists() {
    let initialised = Outdated("a member is initialised already");
    passes(blank_pods(), Step::Initialise { member: cb(0) })
        .unless(|w| w.retire(0), Outdated("the member is retired"))
        .unless(|w| w.ledger().cluster_uuid = Some("1234".into()), Outdated("the cluster is initialised"))
        .even_if(|w| w.ledger().founder = Some(cb(0)))
        .unless(|w| w.ledger().founder = Some(cb(1)), Outdated("another member is the founder"))
        .unless(|w| w.drop_data_service(0), Outdated("the first node must run the data service"))
        .unless(|w| w.facts(1).probe = joined("1234"), initialised.clone())
        .unless(|w| w.facts(1).probe = Probe::Denied, initialised)
        .even_if(|w| (w.facts(1).probe, w.record(1).stage) = (joined("1234"), Stage::Released))
        .unless(|w| w.cluster.wanted.spec = None, SpecUnusable)
        .unless(|w| ask_for(w, ProblemKind::SecurityNotActedOn), SpecUnusable)
        .unless(World::lose_secret, NoCredentials)
        .unless(|w| w.facts(0).probe = Probe::Unknown, NotReady(cb(0)));
}

#[test]
fn the_uuid_that_is_recorded_is_the_founders() {
    let world = blank_pods().with(|w| (w.ledger().founder, w.facts(0).probe) = (Some(cb(0)), joined("1234")));
    passes(world, Step::RecordCluster { uuid: "1234".into() })
        .unless(|w| w.ledger().founder = None, Outdated("no member is being initialised"))
        .unless(|w| w.facts(0).probe = joined("5678"), Outdated("the founder has another UUID"));
}

#[test]
fn a_cluster_is_abandoned_only_if_no_member_that_may_hold_data_can_return() {
    let may_return = || Outdated("a data member may return");
    let mut world = World::healthy(1, false, 0).with(|w| w.grow_until("add cb-0001"));
    world.delete_pod(0);
    passes(world.clone(), Step::StartAgain)
        .unless(|w| w.revive(0), may_return())
        .unless(|w| w.facts(0).departure = None, may_return())
        .unless(|w| w.ledger().cluster_uuid = None, may_return())
        .unless(|w| w.node(1).membership = Membership::Active, may_return())
        .even_if(|w| w.record(1).stage = Stage::Filling)
        .even_if(|w| w.record(1).stage = Stage::Released)
        .unless(|w| w.record(1).stage = Stage::Settled, may_return())
        .unless(|w| w.retire(1), may_return());
    (world.record(1).stage, world.facts(1).probe) = (Stage::Filling, Probe::Blank);
    world.lose_view();
    passes(world.clone(), Step::StartAgain).unless(|w| w.facts(1).probe = Probe::Unknown, may_return());
    passes(world.with(|w| w.drop_data_service(1)), Step::StartAgain)
        .even_if(|w| w.facts(1).probe = Probe::Unknown);
}
