use ballast_model::*;

use super::world::World;

#[test]
fn a_repair_runs_while_a_change_waits_and_does_not_let_it_slip_in() {
    let mut world = World::healthy(3, false, 1);
    world.set_sidecar(true);
    world.run();
    world.delete_pod(1);
    world.run();
    let health = Health::of(&world.cluster);
    assert!(health.available && health.balanced);
    assert_eq!(health.members.iter().filter(|member| member.outdated).count(), 3);
    assert_eq!(world.plans[0].state, PlanState::Superseded, "nobody has read that cb-0003 is to be replaced");
    assert_eq!(world.report.phase, Phase::AwaitingApproval);
}

#[test]
fn an_approved_plan_goes_on_after_a_safe_repair() {
    let mut world = World::healthy(3, false, 1);
    world.set_sidecar(true);
    world.approve();
    world.run_until("create member");
    world.delete_pod(2);
    world.run();
    assert_eq!((world.report.phase, world.plans.len()), (Phase::Settled, 1));
    assert_eq!(world.take_transcript().matches("create member").count(), 3);
}

#[test]
fn approval_of_a_swap_does_not_reach_to_a_lossy_failover() {
    let mut world = World::healthy(3, false, 0);
    world.set_sidecar(true);
    world.approve();
    world.run_until("create member");
    world.delete_pod(2);
    world.run();
    assert_eq!(world.take_transcript(), "create member cb-0003");
    assert_eq!(world.plans[0].state, PlanState::Superseded);
    assert_eq!(world.plan(PlanState::Pending).risk(), Risk::Destructive);
}

#[test]
fn approval_does_not_carry_to_a_greater_change() {
    let mut world = World::healthy(5, true, 1);
    world.resize(4);
    world.approve();
    world.resize(3);
    world.run();
    assert_eq!(world.take_transcript(), "");
    assert_eq!(world.plan(PlanState::Pending).title, "remove 2 members");
}

#[test]
fn with_its_plans_lost_an_accepted_change_waits_for_approval_again() {
    let mut world = World::healthy(2, true, 1);
    world.set_sidecar(true);
    world.approve();
    world.run_until("add cb-0002");
    world.plans.clear();
    world.take_transcript();
    world.run();
    assert_eq!((world.take_transcript().as_str(), world.report.phase), ("", Phase::AwaitingApproval));
}

#[test]
fn approval_never_crosses_to_another_resource_of_the_same_name() {
    let mut world = World::healthy(3, true, 1);
    world.resize(2);
    world.approve();
    world.cluster.uid = "another".into();
    world.run();
    assert_eq!((world.take_transcript().as_str(), world.plans[0].state), ("", PlanState::Superseded));
}

#[test]
fn a_rejected_plan_is_not_offered_again_until_it_is_retried() {
    let mut world = World::healthy(3, true, 1);
    world.resize(2);
    world.run();
    let verdict = world.verdict();
    crate::reject(world.plan(PlanState::Pending), verdict).unwrap();
    world.run();
    assert_eq!((world.plans.len(), world.finding(Code::PlanRejected).object.as_str()), (1, "plan p1"));
    crate::retry(world.plan(PlanState::Rejected)).unwrap();
    world.approve();
    world.run();
    assert_eq!(world.take_transcript(), "rebalance cb-0002 out\ndelete member cb-0002");
}

#[test]
fn undoing_an_edit_withdraws_its_plan() {
    let mut world = World::healthy(3, true, 1);
    world.resize(2);
    world.run();
    world.resize(3);
    world.run();
    assert_eq!((world.plans.len(), world.plans[0].state), (1, PlanState::Superseded));
    assert_eq!(world.report.phase, Phase::Settled);
}

#[test]
fn a_paused_cluster_is_not_even_repaired() {
    let mut world = World::healthy(3, true, 1);
    world.cluster.wanted.paused = true;
    world.delete_pod(0);
    world.run();
    assert_eq!((world.take_transcript().as_str(), world.report.phase), ("", Phase::Paused));
}

#[test]
fn approval_of_a_failover_does_not_carry_to_the_next_outage() {
    let mut world = World::healthy(3, true, 1);
    world.new_pods = Some((PodPhase::Unschedulable { message: "full".into() }, ClaimState::Bound));
    world.resize(4);
    world.run();
    for outage in 0..2 {
        world.silence(1);
        world.silence(2);
        world.run();
        if outage == 0 {
            world.approve();
            world.revive(1);
            world.revive(2);
            world.run();
        }
    }
    assert_eq!(world.take_transcript(), "create member cb-0003");
    assert_eq!(world.plan(PlanState::Pending).risk(), Risk::Destructive);
}

#[test]
fn withdrawing_prioritize_uptime_counts_even_while_that_edit_waits() {
    let mut world = World::healthy(5, false, 1);
    world.spec().topology.recovery_policy = RecoveryPolicy::PrioritizeUptime;
    world.approve();
    world.run();
    world.spec().topology.recovery_policy = RecoveryPolicy::PrioritizeDataIntegrity;
    world.set_sidecar(true);
    world.delete_pod(1);
    world.delete_pod(3);
    world.run();
    assert_eq!(world.take_transcript(), "");
}
