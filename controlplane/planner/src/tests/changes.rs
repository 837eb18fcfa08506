use ballast_model::*;
use insta::assert_snapshot;

use super::world::{World, class};

fn count(transcript: &str, start: &str) -> usize {
    transcript.lines().filter(|line| line.starts_with(start)).count()
}

#[test]
fn a_new_cluster_takes_one_rebalance_and_then_gets_its_bucket() {
    let mut world = World::applied(3, true, "1");
    world.run();
    assert_snapshot!(world.take_transcript(), @"
    create the Services
    create member cb-0000
    create member cb-0001
    create member cb-0002
    initialise the cluster on cb-0000
    add cb-0001 to the cluster
    add cb-0002 to the cluster
    rebalance cb-0001 and cb-0002 in
    create bucket orders
    ");
    assert!(Health::of(&world.cluster).available);
    let plans: Vec<_> = world.plans.iter().map(|plan| (plan.title.as_str(), plan.state)).collect();
    let done = PlanState::Succeeded;
    assert_eq!(plans, [("create the cluster with 3 members", done), ("create bucket orders", done)]);
}

#[test]
fn the_preview_of_a_change_is_what_then_runs() {
    let mut world = World::healthy(3, true, 1);
    world.set_sidecar(true);
    world.resize(4);
    world.run();
    assert_eq!(world.take_transcript(), "");
    let preview: Vec<_> =
        world.plan(PlanState::Pending).remaining.iter().map(|step| step.action.clone()).collect();
    world.approve();
    world.run();
    assert_eq!(world.take_transcript(), preview.join("\n"));
    assert_eq!((world.plans.len(), world.report.phase), (1, Phase::Settled));
}

#[test]
fn a_failed_swap_rebalance_is_retried_without_another_pod() {
    let mut world = World::healthy(2, true, 1);
    world.rebalances_to_fail = 2;
    world.set_sidecar(true);
    world.approve();
    world.run();
    assert_eq!(world.pods_peak, 3);
    assert_snapshot!(world.take_transcript(), @"
    create member cb-0002
    add cb-0002 to the cluster
    rebalance cb-0002 in, cb-0000 out
    rebalance cb-0002 in, cb-0000 out
    rebalance cb-0002 in, cb-0000 out
    delete member cb-0000
    create member cb-0003
    add cb-0003 to the cluster
    rebalance cb-0003 in, cb-0001 out
    delete member cb-0001
    ");
    assert_eq!(world.plan(PlanState::Succeeded).title, "replace 2 members");
}

#[test]
fn endless_failures_end_in_a_finding_that_only_a_person_clears() {
    let mut world = World::healthy(2, true, 1);
    world.rebalances_to_fail = 100;
    world.set_sidecar(true);
    world.approve();
    world.run();
    let transcript = world.take_transcript();
    assert_eq!(
        (count(&transcript, "rebalance cb-0002 in, cb-0000 out"), count(&transcript, "create")),
        (8, 1)
    );
    let finding = world.finding(Code::RebalanceKeepsFailing);
    assert!(
        finding.evidence.contains("not_all_nodes_are_ready_yet") && finding.remedy.contains("plan retry p1")
    );

    world.delete_pod(1);
    world.run();
    assert_eq!(world.take_transcript(), "create pod cb-0001", "a repair runs, and refills no budget");

    world.rebalances_to_fail = 0;
    crate::retry(world.plan(PlanState::Blocked)).unwrap();
    world.run();
    assert_eq!((world.report.phase, world.pods_peak, world.plans.len()), (Phase::Settled, 3, 1));
}

#[test]
fn the_pause_between_rebalances_grows() {
    let mut world = World::healthy(2, true, 1);
    world.rebalances_to_fail = 100;
    world.resize(3);
    let attempts_within = |world: &mut World, seconds| {
        world.run_for(seconds);
        count(&world.take_transcript(), "rebalance")
    };
    assert_eq!([4, 5, 9, 10].map(|seconds| attempts_within(&mut world, seconds)), [1, 1, 0, 1]);
}

#[test]
fn a_place_gets_no_third_newcomer() {
    let mut world = World::healthy(2, false, 1);
    world.set_sidecar(true);
    world.approve();
    for newcomer in [2, 3] {
        world.run_until(&format!("add cb-000{newcomer}"));
        world.delete_pod(newcomer);
    }
    world.run();
    assert_eq!(count(&world.take_transcript(), "create member"), 2);
    assert_eq!(world.finding(Code::ReplacementsKeepFailing).object, "cb-0000");
}

#[test]
fn reverting_an_edit_removes_its_pending_pod_with_no_rebalance() {
    let mut world = World::healthy(3, true, 1);
    world.new_pods = Some((PodPhase::Unschedulable { message: "no host".into() }, ClaimState::Bound));
    world.set_sidecar(true);
    world.approve();
    world.run();
    assert!(world.finding(Code::PodUnschedulable).evidence.contains("no host"));
    world.set_sidecar(false);
    world.run();
    assert_eq!(world.take_transcript(), "create member cb-0003\nretire cb-0003\ndelete member cb-0003");
    assert_eq!((world.plans[0].state, world.report.phase), (PlanState::Superseded, Phase::Settled));
}

#[test]
fn a_member_that_dies_during_a_shrink_is_the_one_to_go() {
    let mut world = World::healthy(5, false, 1);
    world.resize(4);
    world.rebalances_to_fail = 1;
    world.approve();
    world.run_until("rebalance cb-0004 out");
    world.delete_pod(1);
    world.run();
    assert_snapshot!(world.take_transcript(), @"
    rebalance cb-0004 out
    fail over cb-0001
    retire cb-0001
    rebalance cb-0001 out
    ");
    assert_eq!((world.report.phase, world.pods_peak), (Phase::Settled, 5));
}

#[test]
fn renaming_a_class_stays_within_one_spare_pod() {
    let mut world = World::healthy(3, true, 1);
    let renamed = class("new", 3, &[Service::Data, Service::Index], true);
    world.spec().topology.classes = [("new".into(), renamed)].into();
    world.approve();
    world.run();
    assert_eq!((world.report.phase, world.pods_peak, world.plans.len()), (Phase::Settled, 4, 1));
}

#[test]
fn removing_the_last_index_node_is_destructive() {
    let mut world = World::healthy(2, true, 1);
    world.spec().topology.classes = [("data".into(), class("data", 2, &[Service::Data], true))].into();
    world.run();
    assert_eq!(world.plan(PlanState::Pending).risk(), Risk::Destructive);
}

#[test]
fn members_that_are_ready_are_used_without_one_that_cannot_start() {
    let mut world = World::healthy(3, true, 1);
    world.new_pods = Some((PodPhase::Unschedulable { message: "full".into() }, ClaimState::Bound));
    world.resize(5);
    world.run_for(0);
    world.revive(3);
    world.run();
    assert!(world.take_transcript().ends_with("add cb-0003 to the cluster\nrebalance cb-0003 in"));
    assert!(
        world.report.summary.starts_with("5 nodes wanted, 4 ready, 5 pods: pod cb-0004 cannot be scheduled")
    );
}

#[test]
fn a_server_that_never_calls_itself_balanced_does_not_cause_endless_rebalances() {
    let mut world = World::healthy(2, true, 1);
    for _ in 0..20 {
        world.view().balanced = false;
        world.run_for(400);
        world.now = world.now + std::time::Duration::from_secs(600);
    }
    assert_eq!(count(&world.take_transcript(), "rebalance"), 8);
    assert!(world.finding(Code::RebalanceKeepsFailing).evidence.contains("still reports"));
}

#[test]
fn a_rebalance_with_no_outcome_is_never_taken_for_success() {
    let mut world = World::healthy(3, true, 1);
    world.resize(2);
    world.rebalances_to_fail = 1;
    world.approve();
    world.run_until("rebalance");
    world.view().counters.failed = 0;
    world.run_for(31);
    assert_eq!(world.take_transcript(), "rebalance cb-0002 out");
    assert!(world.report.summary.contains("no outcome"), "{}", world.report.summary);
}

#[test]
fn an_older_server_is_refused_before_any_pod_is_made() {
    let mut world = World::healthy(2, true, 1);
    world.set_sidecar(true);
    world.spec().topology.classes.get_mut("all").unwrap().definition.version = Some(Version::new(7, 2, 9));
    world.run();
    assert!(world.finding(Code::ChangeRefused).evidence.contains("level 7.6"));
    assert!(world.plans.is_empty());
}

#[test]
fn somebody_elses_success_after_our_failure_does_not_release_the_claims() {
    let mut world = World::healthy(3, true, 1);
    world.resize(2);
    world.rebalances_to_fail = 1;
    world.approve();
    world.run_until("rebalance");
    world.facts(2).probe = Probe::Blank;
    let view = world.view();
    view.nodes.remove(&"cb-0002".into());
    (view.counters.started, view.counters.succeeded) =
        (view.counters.started + 1, view.counters.succeeded + 1);
    world.run();
    assert!(world.finding(Code::ClaimsKept).evidence.contains("cb-0002-default-00"));
    assert_eq!(world.report.phase, Phase::Settled);
}

#[test]
fn a_newcomer_whose_sidecar_cannot_start_is_not_swapped_in() {
    let mut world = World::healthy(2, true, 1);
    world.set_sidecar(true);
    world.approve();
    world.run_until("create member");
    let stuck = PodPhase::Stuck { reason: "ErrImagePull".into(), message: "no such image".into() };
    world.facts(2).pod.as_mut().unwrap().phase = stuck;
    world.run();
    assert_eq!(world.take_transcript(), "create member cb-0002");
    assert!(world.finding(Code::PodNotStarting).evidence.contains("no such image"));
}

#[test]
fn reverting_a_shrink_stops_its_rebalance_and_keeps_the_members() {
    let mut world = World::healthy(4, true, 1);
    world.resize(2);
    world.rebalances_to_fail = 1;
    world.approve();
    world.run_until("rebalance");
    (world.view().counters.failed, world.view().activity) = (0, Activity::Rebalancing { percent: 10 });
    world.resize(4);
    world.run();
    assert_eq!(world.take_transcript(), "rebalance cb-0002 and cb-0003 out\nstop the rebalance");
    assert_eq!(world.report.summary, "4 nodes wanted, 4 ready, 4 pods");
}
