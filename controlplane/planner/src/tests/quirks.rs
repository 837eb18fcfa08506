//! Where the server's own account of itself misleads.

use ballast_model::*;

use super::world::{World, bucket, values};

/// The server has made cb-0003 active and calls itself balanced, so all looks as after a success.
fn grown_without_an_outcome() -> World {
    let mut world = World::healthy(3, true, 1);
    world.resize(4);
    world.rebalances_to_fail = 1;
    world.run_until("rebalance");
    world.take_transcript();
    let view = world.view();
    (view.counters.failed, view.last_rebalance, view.balanced) = (0, None, true);
    world
}

#[test]
fn a_stopped_or_orphaned_rebalance_is_run_again_though_its_goal_seems_reached() {
    let stopped: fn(&mut ServerView) = |view| view.counters.stopped += 1;
    let orphaned: fn(&mut ServerView) = |view| view.activity = Activity::StaleFlag;
    let orphaned_and_cleared: fn(&mut ServerView) = |_| {};
    let orphaned_before_anothers_success: fn(&mut ServerView) = |view| {
        view.counters.started += 1;
        view.counters.succeeded += 1;
    };
    for end in [stopped, orphaned, orphaned_and_cleared, orphaned_before_anothers_success] {
        let mut world = grown_without_an_outcome();
        end(world.view());
        world.run();
        // A stale flag is cleared first.
        assert_eq!(
            world.take_transcript().trim_start_matches("stop the rebalance\n"),
            "rebalance cb-0003 in"
        );
        assert_eq!(world.report.phase, Phase::Settled);
    }
}

#[test]
fn a_rebalance_that_the_counters_call_a_success_is_not_run_again() {
    let mut world = grown_without_an_outcome();
    world.view().counters.succeeded += 1;
    world.run();
    assert_eq!((world.take_transcript().as_str(), world.report.phase), ("", Phase::Settled));
}

#[test]
fn a_success_that_leaves_the_outgoing_member_listed_releases_nothing() {
    let mut world = World::healthy(3, true, 1);
    world.resize(2);
    world.rebalances_to_fail = 1;
    world.approve();
    world.run_until("rebalance");
    let view = world.view();
    (view.counters.failed, view.counters.succeeded) = (0, view.counters.succeeded + 1);
    world.run();
    assert_eq!(
        world.take_transcript(),
        "rebalance cb-0002 out\nrebalance cb-0002 out\ndelete member cb-0002"
    );
}

#[test]
fn a_dead_member_is_failed_over_though_its_peers_warm_up_or_the_orchestrator_is_silent() {
    for activity in [Activity::Idle, Activity::StaleFlag, Activity::Unknown] {
        let mut world = World::healthy(3, false, 1);
        world.delete_pod(1);
        (world.node(0).status, world.node(2).status) = (NodeStatus::Warmup, NodeStatus::Warmup);
        world.view().activity = activity;
        world.view().buckets.get_mut("orders").unwrap().ready = false;
        world.run_for(0);
        assert!(world.take_transcript().starts_with("fail over cb-0001\n"), "{activity:?}");
    }
}

#[test]
fn a_running_rebalance_is_stopped_before_a_dead_member_is_failed_over() {
    let mut world = World::healthy(3, false, 1);
    world.view().activity = Activity::Rebalancing { percent: 10 };
    world.delete_pod(1);
    world.run_for(0);
    assert!(world.take_transcript().starts_with("stop the rebalance\nfail over cb-0001\n"));
}

#[test]
fn a_silent_member_that_the_server_still_calls_healthy_is_not_rebalanced() {
    let mut world = World::healthy(3, true, 1);
    world.view().balanced = false;
    world.facts(1).probe = Probe::NoAnswer { error: "timed out".into() };
    world.run();
    assert_eq!(world.take_transcript(), "");
    world.revive(1);
    world.run();
    assert!(world.take_transcript().starts_with("rebalance"));
}

#[test]
fn no_rebalance_starts_between_elections() {
    let mut world = World::healthy(3, true, 1);
    let orchestrator = world.view().orchestrator.take();
    world.view().balanced = false;
    world.run_for(60);
    assert_eq!(world.take_transcript(), "");
    world.view().orchestrator = orchestrator;
    world.run();
    assert!(world.take_transcript().starts_with("rebalance"));
}

fn with_a_member_back_from_a_failover() -> World {
    let mut world = World::healthy(3, true, 1);
    world.silence(2);
    world.auto_fail_over(2);
    world.revive(2);
    world
}

#[test]
fn recovery_is_full_when_another_member_moves_in_the_same_rebalance() {
    let mut world = with_a_member_back_from_a_failover();
    world.resize(4);
    world.run();
    let transcript = world.take_transcript();
    assert!(transcript.contains("set full recovery for cb-0002"), "{transcript}");
    assert!(transcript.ends_with("rebalance cb-0002 and cb-0003 in"), "{transcript}");
}

#[test]
fn a_delta_recovery_that_the_server_refuses_becomes_a_full_one() {
    let mut world = with_a_member_back_from_a_failover();
    world.rebalances_to_fail = 1;
    world.run_until("rebalance");
    // As when it never started.
    let view = world.view();
    (view.counters.started, view.counters.failed) = (view.counters.started - 1, 0);
    world.node(2).membership = Membership::Recovering(Recovery::Delta);
    assert_eq!(world.take_transcript(), "set delta recovery for cb-0002\nrebalance cb-0002 in");
    world.run();
    assert_eq!(world.take_transcript(), "set full recovery for cb-0002\nrebalance cb-0002 in");
}

#[test]
fn a_setting_waits_for_the_cluster_s_level_whatever_its_nodes_run() {
    let mut world = World::healthy(3, true, 1);
    world.view().level = Version::new(7, 2, 0);
    world.view().config.get_mut(&bucket("orders")).unwrap().extend(values(&[("rank", "0")]));
    world.spec().config.get_mut(&bucket("orders")).unwrap().extend(values(&[("rank", "5")]));
    world.run();
    assert_eq!(world.take_transcript(), "");
    world.view().level = Version::new(7, 6, 0);
    world.run();
    assert_eq!(world.take_transcript(), "update bucket orders");
}

#[test]
fn a_bucket_edit_leaves_out_a_fixed_field_even_if_it_is_unchanged() {
    let mut world = World::healthy(3, true, 1);
    let fixed = values(&[("conflictResolutionType", "seqno")]);
    world.view().config.get_mut(&bucket("orders")).unwrap().extend(fixed.clone());
    let declared = world.spec().config.get_mut(&bucket("orders")).unwrap();
    declared.extend(fixed.into_iter().chain(values(&[("ramQuotaMB", "200")])));
    world.refused = |_| true;
    world.run_for(0);
    let sent: Vec<_> = world.cluster.refusals.iter().map(|refusal| &refusal.step).collect();
    assert_eq!(
        sent,
        [&Step::Configure { object: bucket("orders"), values: values(&[("ramQuotaMB", "200")]) }]
    );
}

#[test]
fn a_lone_node_that_starts_unbalanced_is_rebalanced_at_once() {
    let mut world = World::healthy(1, true, 0);
    world.view().balanced = false;
    world.run_for(0);
    assert!(world.take_transcript().starts_with("rebalance"));
    assert_eq!(world.report.phase, Phase::Settled);
}

#[test]
fn a_newcomer_that_a_failed_rebalance_made_active_is_rebalanced_out_and_not_ejected() {
    let mut world = World::healthy(3, true, 1);
    world.resize(4);
    world.rebalances_to_fail = 1;
    world.run_until("rebalance");
    world.take_transcript();
    world.resize(3);
    world.approve();
    world.run();
    assert_eq!(world.take_transcript(), "rebalance cb-0003 out\ndelete member cb-0003");
}

#[test]
fn a_retry_leaves_out_the_failed_over_member_that_the_first_try_had_already_removed() {
    let mut world = World::healthy(3, false, 1);
    world.rebalances_to_fail = 1;
    world.delete_pod(1);
    world.run();
    let transcript = world.take_transcript();
    assert!(transcript.ends_with("rebalance cb-0003 in, cb-0001 out\nrebalance cb-0003 in"), "{transcript}");
    assert_eq!(world.report.phase, Phase::Settled);
}

#[test]
fn neither_a_rebalance_nor_a_second_join_through_the_same_member_starts_during_a_join() {
    let mut world = World::healthy(2, true, 1);
    world.resize(4);
    world.run_until("create member");
    let add = |member: &str| Step::AddNode { member: member.into(), via: "cb-0000".into() };
    for step in [Step::Rebalance { moves: Moves::default() }, add("cb-0003")] {
        let mut cluster = world.cluster.clone();
        assert_eq!(guard::check(&step, &cluster, world.now, Pace::REAL), Ok(()));
        cluster.running.push(add("cb-0002"));
        let busy = guard::Blocker::Busy(add("cb-0002").to_string());
        assert_eq!(guard::check(&step, &cluster, world.now, Pace::REAL), Err(busy));
    }
}

#[test]
fn two_silent_members_that_auto_failover_leaves_alone_are_failed_over_together() {
    let mut world = World::healthy(5, true, 2);
    world.silence(1);
    world.silence(3);
    world.run_for(149);
    assert_eq!(world.take_transcript(), "");
    world.run_for(200);
    assert_eq!(world.take_transcript(), "fail over cb-0001 and cb-0003");
}

#[test]
fn a_forced_failover_names_a_dead_member_that_is_failed_over_already() {
    let mut world = World::healthy(3, true, 2);
    world.silence(2);
    world.auto_fail_over(2);
    world.silence(1);
    world.run_for(200);
    world.approve();
    world.run_for(0);
    let transcript = world.take_transcript();
    assert!(transcript.starts_with("force out cb-0001 and cb-0002\n"), "{transcript}");
}

#[test]
fn a_member_that_was_forced_out_is_not_taken_back_when_it_answers_again() {
    let mut world = World::healthy(2, true, 1);
    world.silence(1);
    world.run();
    world.approve();
    world.run_until("force out cb-0001");
    world.take_transcript();
    world.revive(1);
    world.run();
    let transcript = world.take_transcript();
    assert!(transcript.contains("delete pod cb-0001"), "{transcript}");
    assert_eq!(Vec::from_iter(world.view().nodes.keys().map(MemberName::as_str)), ["cb-0000", "cb-0002"]);
}

#[test]
fn a_cluster_that_calls_itself_balanced_with_a_dead_member_is_not_available() {
    let mut world = World::healthy(3, true, 1);
    world.silence(2);
    world.run_for(0);
    assert!(world.view().balanced);
    assert_eq!(Health::of(&world.cluster).unavailable_because, "cb-0002 is not answering");
    assert_ne!(world.report.phase, Phase::Settled);
}

#[test]
fn the_warm_up_that_a_new_bucket_causes_is_no_outage() {
    let mut world = World::healthy(3, true, 1);
    (0..3).for_each(|number| world.node(number).status = NodeStatus::Warmup);
    world.run();
    assert_eq!((world.take_transcript().as_str(), Health::of(&world.cluster).available), ("", true));
}

#[test]
fn after_a_full_restart_members_that_warm_up_until_the_last_is_back_are_left_alone() {
    let mut world = World::healthy(3, true, 1);
    world.new_pods = Some((PodPhase::Running { since: world.now }, ClaimState::Bound));
    (0..3).for_each(|number| world.delete_pod(number));
    world.run_for(0);
    assert_eq!(world.take_transcript(), "create pod cb-0000\ncreate pod cb-0001\ncreate pod cb-0002");
    for number in [0, 1] {
        world.revive(number);
        world.node(number).status = NodeStatus::Warmup;
    }
    world.silence(2);
    world.run_for(120);
    (0..3).for_each(|number| world.revive(number));
    world.run();
    assert_eq!((world.take_transcript().as_str(), world.report.phase), ("", Phase::Settled));
}

#[test]
fn an_auto_failover_edit_is_sent_with_the_switch_on_and_the_timeout() {
    let mut world = World::healthy(3, true, 1);
    let settings = |count| values(&[("enabled", "true"), ("timeout", "120"), ("maxCount", count)]);
    world.view().config.insert(ConfigObject::AutoFailover, settings("1"));
    world.spec().config.insert(ConfigObject::AutoFailover, settings("2"));
    world.refused = |_| true;
    world.run_for(0);
    let sent: Vec<_> = world.cluster.refusals.iter().map(|refusal| &refusal.step).collect();
    assert_eq!(sent, [&Step::Configure { object: ConfigObject::AutoFailover, values: settings("2") }]);
}
