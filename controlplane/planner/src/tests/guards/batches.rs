//! What holds for every step, and which steps may run together.

use ballast_model::{guard::Blocker::*, *};

use super::{check, create, fail_over, passes, rebalance};
use crate::tests::{
    scene::trio,
    world::{World, bucket, cb},
};

#[test]
fn nothing_runs_on_a_cluster_that_is_paused_being_deleted_or_without_a_ledger() {
    for step in [Step::CreateServices, Step::ResetAttempts, Step::RecordFormed] {
        passes(trio(), step)
            .unless(|w| w.cluster.wanted.paused = true, HandsOff)
            .unless(|w| w.cluster.deleting = true, HandsOff)
            .unless(World::lose_ledger, NoLedger);
    }
}

#[test]
fn steps_that_would_disturb_each_other_never_overlap_and_the_rest_do() {
    let add = |member, via| Step::AddNode { member: cb(member), via: cb(via) };
    let configure = |object| Step::Configure { object, values: Values::new() };
    let new_bucket = || Step::CreateBucket { name: "users".into(), values: Values::new() };
    let recover = || Step::Recover { member: cb(2), recovery: Recovery::Full };
    let (eject, create_pod) = (|| Step::Eject { member: cb(2) }, |n| Step::CreatePod { member: cb(n) });
    let apart = [
        (Step::CreateServices, Step::CreateServices),
        (create_pod(1), Step::DeletePod { member: cb(1) }),
        (rebalance(&[]), Step::ConcludeRebalance { outcome: RebalanceOutcome::Succeeded }),
        (rebalance(&[]), add(3, 0)),
        (rebalance(&[]), fail_over(&[1], false)),
        (rebalance(&[]), recover()),
        (rebalance(&[]), eject()),
        (rebalance(&[]), new_bucket()),
        (rebalance(&[]), configure(bucket("orders"))),
        (fail_over(&[1], false), fail_over(&[2], true)),
        (fail_over(&[1], false), Step::Retire { member: cb(2), lost: true }),
        (fail_over(&[1], false), eject()),
        (fail_over(&[1], false), recover()),
        (add(3, 0), add(4, 0)),
        (new_bucket(), configure(bucket("orders"))),
        (new_bucket(), configure(ConfigObject::Pool)),
    ];
    let together = [
        (create_pod(1), create_pod(2)),
        (rebalance(&[]), create_pod(1)),
        (rebalance(&[]), configure(ConfigObject::Pool)),
        (fail_over(&[1], false), create_pod(2)),
        (add(3, 0), add(4, 1)),
        (new_bucket(), configure(ConfigObject::AutoFailover)),
    ];
    let mut world = trio();
    for (pairs, waits) in [(&apart[..], true), (&together[..], false)] {
        for (step, running) in pairs.iter().flat_map(|(a, b)| [(a, b), (b, a)]) {
            world.cluster.running = vec![running.clone()];
            let busy = check(&world, step.clone()) == Err(Busy(running.to_string()));
            assert_eq!(busy, waits, "{step}, while running: {running}");
        }
    }
}

#[test]
fn only_a_step_that_passes_is_recorded_and_only_one_with_work_to_do_is_running() {
    let mut world = trio().with(|w| w.accept_size(4));
    let before = world.cluster.clone();
    assert!(guard::admit(&create(4), &mut world.cluster, world.now, Pace::REAL).is_err());
    assert_eq!(world.cluster, before);
    guard::admit(&create(3), &mut world.cluster, world.now, Pace::REAL).unwrap();
    assert_eq!(world.record(3).stage, Stage::New);
    assert_eq!(world.cluster.running, [create(3)]);
}
