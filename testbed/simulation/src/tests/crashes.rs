//! Each kind of work is played once whole, and then once for each of its writes, with a crash after that one.

use super::{script, shape};
use crate::{
    Outcome, Script,
    kubernetes::{CLAIMS, PODS, SERVICES, name_of},
    narrate, play,
    script::{Death, Event, Fate, Setting, Shape, Volumes, Who},
};

const LAST: Who = Who::Newest;

fn end_state(Outcome { ground, .. }: &Outcome) -> String {
    let objects =
        [PODS, CLAIMS, SERVICES].map(|kind| ground.store.all(kind).map(name_of).collect::<Vec<_>>());
    let (truth, tally) = (ground.judge.truth.as_ref().unwrap(), ground.judge.tally());
    let members: Vec<_> = truth.members.iter().map(|it| (&it.name, &it.services, it.membership)).collect();
    let costs = (tally.pods_created, tally.initialisations, tally.vbuckets_lost, tally.indexes_lost);
    let buckets: Vec<_> = truth.buckets.iter().map(|it| (&it.name, it.replicas)).collect();
    format!("{objects:?} {members:?} {buckets:?} {costs:?}")
}

/// `steps` are what makes it that kind of work.
#[track_caller]
fn survives_every_crash(whole: Script, steps: &[&str]) {
    let expected = play(&whole);
    assert_eq!(expected.failure, None);
    assert!(steps.iter().all(|step| expected.tally.steps.contains_key(step)), "{:?}", expected.tally.steps);
    for write in 1..=expected.writes {
        let script =
            Script { setting: Setting { crash_after_write: Some(write), ..whole.setting }, ..whole.clone() };
        let outcome = play(&script);
        let story = || narrate(&script).story.join("\n");
        assert!(outcome.tally.events.keys().any(|it| it.starts_with("crash-")), "write {write} never came");
        assert_eq!(outcome.failure, None, "{}", story());
        assert_eq!(end_state(&outcome), end_state(&expected), "{}", story());
    }
}

fn trio(volumes: Volumes, events: &[Event]) -> Script {
    script(shape(3, volumes), events)
}

#[test]
fn creating() {
    let mut whole = script(shape(2, Volumes::Zonal), &[]);
    whole.setting.from_scratch = true;
    survives_every_crash(whole, &["initialise", "add-node", "create-bucket"]);
}

#[test]
fn swapping() {
    let whole = script(shape(1, Volumes::Zonal), &[Event::Redefine { class: 0 }]);
    survives_every_crash(whole, &["create-member", "rebalance", "delete-member"]);
}

#[test]
fn shrinking() {
    let whole = script(shape(2, Volumes::Zonal), &[Event::Shrink { class: 0, by: 1 }]);
    survives_every_crash(whole, &["rebalance", "delete-member"]);
}

#[test]
fn restarting_a_member_on_its_volumes() {
    let slow_failover = Shape { failover_timeout_s: 120, ..shape(2, Volumes::Zonal) };
    survives_every_crash(script(slow_failover, &[Event::Crash(LAST)]), &["delete-pod", "create-pod"]);
}

#[test]
fn replacing_a_lost_member() {
    survives_every_crash(
        trio(Volumes::None, &[Event::Crash(LAST)]),
        &["fail-over", "retire", "create-member"],
    );
}

#[test]
fn recovering_a_failed_over_member() {
    let whole = trio(Volumes::Zonal, &[Event::ConsoleFailover { who: LAST, graceful: false }]);
    survives_every_crash(whole, &["recover", "rebalance"]);
}

#[test]
fn replacing_a_member_whose_volume_went_with_its_host() {
    let whole = trio(Volumes::Local, &[Event::LoseHost { who: LAST, s: 1, fate: Fate::Deleted }]);
    survives_every_crash(whole, &["delete-pod", "retire", "create-member"]);
}

#[test]
fn forcing_members_out_without_quorum() {
    let whole = script(shape(2, Volumes::None), &[Event::LoseQuorum(LAST, Death::Crash)]);
    survives_every_crash(whole, &["fail-over", "create-member"]);
}

#[test]
fn repeating_a_failed_rebalance() {
    let events = [Event::FailRebalance { reason: 3, times: 1 }, Event::Grow { class: 0, by: 1 }];
    survives_every_crash(script(shape(1, Volumes::None), &events), &["conclude-rebalance"]);
}

#[test]
fn starting_again_after_losing_all_data() {
    survives_every_crash(
        script(shape(1, Volumes::None), &[Event::Crash(LAST)]),
        &["start-again", "initialise"],
    );
}

#[test]
fn resuming_a_deleted_resource() {
    let whole = script(shape(1, Volumes::Zonal), &[Event::DeleteAndApply { s: 1 }]);
    survives_every_crash(whole, &["rebuild-ledger", "create-pod"]);
}
