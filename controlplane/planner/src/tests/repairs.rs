use ballast_model::*;
use insta::assert_snapshot;

use super::world::World;

#[test]
fn a_lost_pod_with_volumes_is_only_recreated() {
    let mut world = World::healthy(3, true, 1);
    world.delete_pod(1);
    world.run();
    assert_eq!(
        (world.take_transcript().as_str(), world.report.phase),
        ("create pod cb-0001", Phase::Settled)
    );
}

#[test]
fn a_pod_that_keeps_dying_is_left_for_a_person() {
    let mut world = World::healthy(3, true, 1);
    world.new_pods = Some((PodPhase::Ended { reason: "OOMKilled".into() }, ClaimState::Bound));
    world.delete_pod(1);
    world.run_for(60);
    assert_eq!(world.take_transcript().matches("create pod").count(), 8);
    assert!(world.finding(Code::PodKeepsFailing).evidence.contains("OOMKilled"));
}

#[test]
fn a_lost_pod_without_volumes_is_failed_over_before_it_is_replaced() {
    let mut world = World::healthy(3, false, 1);
    world.delete_pod(1);
    world.run_for(0);
    assert_snapshot!(world.take_transcript(), @"
    fail over cb-0001
    retire cb-0001
    create member cb-0003
    add cb-0003 to the cluster
    rebalance cb-0003 in, cb-0001 out
    ");
    assert_eq!(world.plan(PlanState::Succeeded).risk(), Risk::Safe);
}

#[test]
fn two_down_with_one_replica_wait_for_a_person_and_then_take_one_rebalance() {
    let mut world = World::healthy(5, false, 1);
    world.delete_pod(1);
    world.delete_pod(3);
    world.run();
    world.auto_fail_over(1);
    world.run();
    assert_eq!(world.take_transcript(), "retire cb-0001", "nothing is made while cb-0003 is down");
    let verdict = world.verdict();
    let plan = world.plan(PlanState::Pending);
    assert_eq!(plan.id.as_str(), "p1", "the server's own failover changes no id");
    let refused = crate::approve(plan, verdict, false).unwrap_err().to_string();
    assert!(refused.contains("fail over cb-0003, losing 10 of 100 vBuckets of bucket orders"), "{refused}");
    world.approve();
    world.run();
    assert_snapshot!(world.take_transcript(), @"
    fail over cb-0003
    retire cb-0003
    create member cb-0005
    create member cb-0006
    add cb-0005 to the cluster
    add cb-0006 to the cluster
    rebalance cb-0005 and cb-0006 in, cb-0001 and cb-0003 out
    ");
    assert_eq!((world.report.phase, world.plans.len()), (Phase::Settled, 1));
}

#[test]
fn two_down_with_two_replicas_are_failed_over_together_unasked() {
    let mut world = World::healthy(5, false, 2);
    world.delete_pod(1);
    world.delete_pod(3);
    world.run_for(0);
    assert!(world.take_transcript().starts_with("fail over cb-0001 and cb-0003\n"));
    assert_eq!(world.report.phase, Phase::Settled);
}

#[test]
fn a_copy_on_a_silent_member_does_not_count_as_surviving() {
    let mut world = World::healthy(5, false, 1);
    world.delete_pod(1);
    world.silence(3);
    world.run_for(100);
    assert_eq!(world.take_transcript(), "");
    world.revive(3);
    world.silence(1);
    world.run_for(0);
    assert!(world.take_transcript().starts_with("fail over cb-0001\n"));
}

#[test]
fn a_silent_member_is_left_to_the_server_first_and_then_given_time_to_return() {
    let mut world = World::healthy(3, true, 1);
    world.silence(2);
    world.run_for(149);
    assert_eq!(world.take_transcript(), "");
    world.run_for(700);
    assert_eq!(world.take_transcript(), "fail over cb-0002");
    world.revive(2);
    world.run();
    assert_eq!(world.take_transcript(), "set delta recovery for cb-0002\nrebalance cb-0002 in");
}

#[test]
fn giving_up_on_a_member_with_volumes_needs_approval() {
    let mut world = World::healthy(3, true, 1);
    world.silence(2);
    world.run();
    assert_eq!(world.take_transcript(), "fail over cb-0002");
    assert_eq!(world.plan(PlanState::Pending).risk(), Risk::Disruptive);
    world.approve();
    world.run();
    assert_eq!((world.report.phase, world.cluster.facts.len()), (Phase::Settled, 3));
}

#[test]
fn claims_outlive_a_failover_that_lost_data() {
    let mut world = World::after_losing_data();
    assert!(world.finding(Code::ClaimsKept).evidence.contains("cb-0002-default-00"));
    assert_eq!((world.report.phase, world.facts(2).claims.len()), (Phase::Settled, 1));
}

#[test]
fn a_member_that_only_the_agent_cannot_reach_is_never_failed_over() {
    let mut world = World::healthy(3, false, 1);
    world.facts(2).probe = Probe::NoAnswer { error: "timed out".into() };
    world.run();
    assert_eq!(world.take_transcript(), "");
    assert_eq!(world.finding(Code::PodUnreachable).object, "cb-0002");
}

#[test]
fn a_pod_forced_off_an_unreachable_host_is_not_taken_for_dead() {
    for persistent in [false, true] {
        let mut world = World::healthy(3, persistent, 1);
        world.delete_pod(1);
        (world.facts(1).departure, world.facts(1).host) = (Some(Departure::Unreported), HostState::NotReady);
        world.run_for(100);
        assert_eq!(world.take_transcript(), "");
    }
}

#[test]
fn a_failover_without_quorum_is_destructive_even_if_no_vbucket_is_lost() {
    let mut world = World::healthy(2, false, 1);
    world.delete_pod(0);
    world.run();
    assert_eq!(world.plan(PlanState::Pending).risk(), Risk::Destructive);
    world.approve();
    world.run();
    assert!(world.take_transcript().starts_with("force out cb-0000\n"));
    assert_eq!(world.report.phase, Phase::Settled);
}

#[test]
fn prioritize_uptime_approves_a_lossy_failover_only_after_the_timeout() {
    let mut world = World::healthy(5, false, 1);
    world.spec().topology.recovery_policy = RecoveryPolicy::PrioritizeUptime;
    world.approve();
    world.run();
    world.delete_pod(1);
    world.delete_pod(3);
    world.run_for(119);
    assert_eq!(world.take_transcript(), "");
    world.run();
    assert_eq!(world.report.phase, Phase::Settled);
}

#[test]
fn a_cluster_whose_data_is_all_gone_starts_again_only_when_approved() {
    let mut world = World::healthy(1, false, 0);
    world.delete_pod(0);
    world.cluster.server = Server::Unknown { since: world.now };
    world.run();
    assert_eq!(world.take_transcript(), "");
    assert_eq!(world.plan(PlanState::Pending).risk(), Risk::Destructive);
    world.approve();
    world.run();
    assert_snapshot!(world.take_transcript(), @"
    start again empty
    create member cb-0001
    initialise the cluster on cb-0001
    create bucket orders
    ");
}

#[test]
fn a_node_that_has_only_just_come_back_is_not_yet_rebalanced() {
    let mut world = World::healthy(3, true, 1);
    world.node(0).unproven_since = Some(world.now);
    world.resize(4);
    world.run_for(4);
    assert!(!world.take_transcript().contains("rebalance"));
    world.run_for(5);
    assert_eq!(world.take_transcript(), "rebalance cb-0003 in");
}

#[test]
fn a_member_that_came_back_empty_makes_way_for_a_replacement_that_has_no_host() {
    let mut world = World::healthy(3, true, 1);
    world.silence(1);
    world.facts(1).probe = Probe::Blank;
    world.new_pods = Some((PodPhase::Unschedulable { message: "anti-affinity".into() }, ClaimState::Bound));
    world.run_for(0);
    assert!(world.take_transcript().ends_with("create member cb-0003\neject cb-0001\ndelete pod cb-0001"));
    assert_eq!(world.facts(1).claims.len(), 1, "the claims stay until a rebalance has succeeded");
}

#[test]
fn a_member_that_may_hold_the_only_copy_of_lost_vbuckets_is_not_recovered_unasked() {
    let mut world = World::healthy(3, true, 0);
    world.silence(2);
    world.run();
    world.approve();
    world.run_for(1);
    world.revive(2);
    world.run();
    assert_eq!(world.take_transcript(), "fail over cb-0002");
    assert_eq!(world.plan(PlanState::Pending).effects, [Effect::Overwrite { member: "cb-0002".into() }]);
    world.approve();
    world.run();
    assert_eq!(world.report.phase, Phase::Settled);
}

#[test]
fn a_member_forced_out_before_its_rebalance_is_concluded_is_still_replaced() {
    let mut world = World::healthy(2, false, 1);
    world.resize(3);
    world.rebalances_to_fail = 1;
    world.run_until("rebalance");
    world.view().counters.failed = 0;
    world.delete_pod(0);
    world.delete_pod(2);
    world.approve();
    world.run();
    assert_eq!(world.report.summary, "3 nodes wanted, 3 ready, 3 pods");
}

#[test]
fn a_node_that_was_only_added_does_not_stand_in_the_way_of_starting_again() {
    let mut world = World::healthy(1, false, 0);
    world.resize(2);
    world.run_until("add cb-0001");
    world.delete_pod(0);
    world.cluster.server = Server::Unknown { since: world.now };
    world.approve();
    world.run();
    assert_eq!(world.report.summary, "2 nodes wanted, 2 ready, 2 pods");
}

#[test]
fn a_member_with_volumes_gets_its_pod_back_however_late_ballast_looks() {
    let mut world = World::healthy(3, true, 1);
    world.delete_pod(1);
    world.now = world.now + std::time::Duration::from_secs(600);
    world.run();
    assert_eq!(world.take_transcript(), "create pod cb-0001");
}

#[test]
fn a_place_whose_budget_is_spent_holds_up_no_other_repair() {
    let mut world = World::healthy(5, false, 2);
    world.delete_pod(0);
    for newcomer in [5, 6] {
        world.run_until(&format!("add cb-000{newcomer}"));
        world.delete_pod(newcomer);
    }
    world.run();
    assert_eq!(world.finding(Code::ReplacementsKeepFailing).object, "cb-0000");
    world.delete_pod(1);
    world.run();
    assert!(world.take_transcript().contains("rebalance cb-0007 in, cb-0000 and cb-0001 out"));
}

#[test]
fn a_lost_members_log_claim_is_kept() {
    let mut world = World::applied(3, false, "1");
    world.spec().topology.classes.get_mut("all").unwrap().definition.claims = 1;
    world.run();
    world.delete_pod(1);
    world.run();
    assert_eq!(
        (world.report.phase, world.finding(Code::ClaimsKept).object.as_str()),
        (Phase::Settled, "cb-0001")
    );
}
