mod crashes;

use std::{num::NonZero, thread};

use crate::{
    Campaign, Failed, Script, narrate, play,
    script::{Cue, Event, Setting, Shape, Volumes, Who},
};

fn shape(size: u8, volumes: Volumes) -> Shape {
    Shape {
        size,
        classes: 1,
        volumes,
        replicas: 1,
        release: 3,
        failover_timeout_s: 5,
        failover_count: 1,
        anti_affinity: false,
        prioritizes_uptime: false,
    }
}

fn script(shape: Shape, events: &[Event]) -> Script {
    let setting = Setting { approval_ms: Some(100), ..Setting::default() };
    Script { seed: 1, shape, setting, events: events.iter().map(|&event| (Cue::Ms(100), event)).collect() }
}

#[track_caller]
fn assert_passes(script: Script) {
    if let Some(failed) = Failed::shrink(script) {
        panic!("{failed}");
    }
}

#[test]
fn the_first_seeds_pass() {
    let threads = thread::available_parallelism().unwrap_or(NonZero::<usize>::MIN);
    let summary = Campaign { seeds: 0..200, time_limit: None, failures_max: 1, threads }.run();
    summary.failures.iter().for_each(|(seed, _)| assert_passes(Script::draw(*seed)));
    assert_eq!((summary.histories, summary.failures), (200, vec![]));
}

/// Kept as scripts, since any change to the drawing gives a seed another history.
#[test]
fn every_history_that_ever_failed_passes() {
    for line in include_str!("../../failed.jsonl").lines() {
        assert_passes(serde_json::from_str(line).unwrap());
    }
}

#[test]
fn a_seed_always_tells_the_same_story() {
    for seed in 0..4 {
        let [first, second] = [(); 2].map(|()| narrate(&Script::draw(seed)));
        assert!(first.story.iter().any(|line| line.contains("EVENT")));
        assert_eq!((&first.story, &first.tally), (&second.story, &second.tally));
        assert_eq!(first.tally, play(&Script::draw(seed)).tally);
    }
}

#[test]
fn a_cluster_that_cannot_settle_fails_and_the_story_keeps_only_what_that_takes() {
    let needed = [Event::FailRebalance { reason: 5, times: u8::MAX }, Event::Grow { class: 0, by: 1 }];
    let events = [&needed[..], &[Event::Crash(Who::Nth(0))]].concat();
    let failed = Failed::shrink(script(shape(1, Volumes::Zonal), &events)).unwrap();
    assert_eq!(failed.script, script(shape(1, Volumes::Zonal), &needed));
    assert!(failed.to_string().starts_with("seed 1 fails settles: "), "{failed}");
}
