//! `World::run_for` panics on a hot loop, so each of these also shows that retries are paced.

use ballast_model::*;

use super::world::World;

#[test]
fn an_approval_outlasts_a_ledger_that_cannot_be_written() {
    let mut world = World::healthy(3, true, 1);
    world.set_sidecar(true);
    world.approve();
    world.refused = |_| true;
    world.run_for(600);
    assert!(world.finding(Code::StepRefused).evidence.contains("forbidden"));
    world.refused = |_| false;
    world.run();
    assert_eq!((world.report.phase, world.plans.len()), (Phase::Settled, 1));
}

#[test]
fn a_new_cluster_that_cannot_start_keeps_its_plans_open() {
    let mut world = World::applied(3, true, "1");
    world.refused = |_| true;
    world.run_for(3600);
    let states: Vec<_> = world.plans.iter().map(|plan| plan.state).collect();
    assert_eq!(states, [PlanState::Blocked, PlanState::Running]);
}

#[test]
fn a_rebalance_that_could_not_even_be_recorded_is_paced_and_reported() {
    let mut world = World::healthy(3, true, 1);
    world.resize(4);
    world.refused = |step| matches!(step, Step::Rebalance { .. });
    world.run_for(600);
    assert!(world.finding(Code::StepRefused).evidence.contains("rebalance cb-0003 in"));
}

#[test]
fn a_retry_that_cannot_be_recorded_holds_up_no_repair() {
    let mut world = World::healthy(3, true, 1);
    world.resize(4);
    world.rebalances_to_fail = 8;
    world.run();
    world.take_transcript();
    crate::retry(world.plan(PlanState::Blocked)).unwrap();
    world.refused = |step| *step == Step::ResetAttempts;
    world.delete_pod(0);
    world.run_for(600);
    assert_eq!(world.take_transcript(), "create pod cb-0000");
}

#[test]
fn a_size_that_no_manifest_allows_is_a_finding_and_not_a_plan() {
    let mut world = World::applied(u32::MAX, true, "1");
    world.run();
    assert!(world.finding(Code::LedgerUnusable).evidence.contains("limit of 200"));
    assert!(world.plans.is_empty());
}
