//! What the replay leaves open: exact timers, injected faults, other releases, and the ground truth.

use ballast_simulator::{Delays, Event, Fault, Membership, Millis, Outcome, Reply, Status, Times, World};
use serde_json::json;

use crate::lab::{ALL, Lab, PASSWORD, host, otp};

pub const EVERYTHING: &str = "kv,index,n1ql";

pub fn cluster(version: &'static str, size: u8, replicas: Option<u8>) -> Lab {
    let mut lab = Lab::new(7, version, Delays::default());
    lab.build(&(0..size).map(|node| (node, EVERYTHING)).collect::<Vec<_>>(), replicas);
    lab.world.take_happenings();
    lab
}

/// Nodes 0 and 1 with a bucket, and node 2 added.
fn ready_to_swap(version: &'static str) -> Lab {
    let mut lab = cluster(version, 2, Some(1));
    lab.boot_and_wait(&[2]);
    lab.add(0, 2, EVERYTHING);
    lab.rest();
    lab
}

fn events(lab: &mut Lab) -> Vec<Event> {
    lab.world.take_happenings().into_iter().map(|happening| happening.event).collect()
}

fn memberships(lab: &Lab) -> Vec<Membership> {
    lab.truth().members.iter().map(|member| member.membership).collect()
}

fn last_message(lab: &mut Lab) -> String {
    lab.get(0, "/logs/rebalanceReport")["completionMessage"].as_str().unwrap().to_owned()
}

pub fn fail(lab: &mut Lab, reason: &str, times: Times) {
    lab.world.inject(ALL, Fault::FailRebalance { reason: reason.into(), times });
}

pub fn arm(lab: &mut Lab, max_count: u8) {
    lab.post(0, "/settings/autoFailover", &format!("enabled=true&timeout=10&maxCount={max_count}"));
    lab.pass(3_000);
}

fn until_failed_over(lab: &mut Lab) -> Millis {
    lab.until(|lab| memberships(lab).contains(&Membership::InactiveFailed))
}

#[track_caller]
fn assert_about(took: Millis, seconds: Millis) {
    assert!(took.abs_diff(seconds * 1_000) <= 1_000, "took {took} ms, not about {seconds} s");
}

#[test]
fn an_injected_failure_comes_at_its_stage_and_after_its_wait() {
    let stages = [
        ("prepare_rebalance_failed", 30, Membership::InactiveAdded),
        ("wait_for_memcached_failed", 10, Membership::InactiveAdded),
        ("buckets_cleanup_failed", 1, Membership::Active),
        ("not_all_nodes_are_ready_yet", 60, Membership::Active),
        ("mover_crashed", 3, Membership::Active),
        ("service_rebalance_failed", 14, Membership::Active),
    ];
    for (reason, seconds, incoming) in stages {
        let mut lab = ready_to_swap("7.6.8");
        lab.pass(15_000);
        fail(&mut lab, reason, Times::Next(1));
        assert_about(lab.rebalance(0, &[1]), seconds);
        assert!(last_message(&mut lab).contains(reason), "{reason}");
        assert_eq!(memberships(&lab), [Membership::Active, Membership::Active, incoming], "{reason}");
        assert!(lab.get(0, "/pools/default/tasks")[0]["errorMessage"].is_string(), "{reason}");

        lab.rest();
        lab.rebalance(0, &[1]);
        lab.rest();
        let truth = lab.truth();
        assert_eq!(
            Vec::from_iter(truth.members.iter().map(|member| &member.name)),
            [&host(0), &host(2)],
            "{reason}"
        );
        assert!(truth.balanced && truth.buckets[0].vbuckets_lost == 0, "{reason}");
    }
}

#[test]
fn a_failure_strikes_as_often_as_asked_and_only_where_aimed() {
    let mut lab = cluster("7.0.5", 2, None);
    let outcomes = |lab: &mut Lab, runs| -> Vec<bool> {
        (0..runs).map(|_| (lab.rebalance(0, &[]), last_message(lab).contains("successfully")).1).collect()
    };
    lab.world.inject("b", Fault::FailRebalance { reason: "elsewhere".into(), times: Times::Always });
    fail(&mut lab, "not_all_nodes_are_ready_yet", Times::Next(2));
    assert_eq!(outcomes(&mut lab, 3), [false, false, true]);
    fail(&mut lab, "mover_crashed", Times::Always);
    assert_eq!(outcomes(&mut lab, 3), [false; 3]);
    lab.world.clear_faults(ALL);
    assert_eq!(outcomes(&mut lab, 1), [true]);
}

#[test]
fn a_swap_tells_its_whole_story() {
    let mut lab = ready_to_swap("7.6.8");
    assert_eq!(
        events(&mut lab),
        [
            Event::AddNodeRequested { node: host(2) },
            Event::NodeAdded { node: host(2), services: ["index", "kv", "n1ql"].map(String::from).into() }
        ]
    );
    let id =
        serde_json::from_str::<serde_json::Value>(&lab.start_rebalance(0, &[1])).unwrap()["rebalance_id"]
            .clone();
    let id = id.as_str().unwrap().to_owned();
    lab.rest();
    let (known, eject) = (vec![host(0), host(1), host(2)], vec![host(1)]);
    assert_eq!(
        events(&mut lab),
        [
            Event::RebalanceRequested { known: known.clone(), eject: eject.clone() },
            Event::RebalanceStarted {
                id: id.clone(),
                known,
                keep: vec![host(0), host(2)],
                eject,
                failed: vec![]
            },
            Event::NodeEjected { node: host(1) },
            Event::RebalanceEnded {
                id,
                outcome: Outcome::Succeeded,
                message: "Rebalance completed successfully.".into()
            },
        ]
    );
    assert_eq!(lab.get(1, "/pools")["uuid"], json!([]), "the ejected node is uninitialised");
}

#[test]
fn ejecting_a_node_waits_for_its_data_and_query_clients() {
    assert_about(cluster("7.6.8", 3, Some(1)).rebalance(0, &[2]), 33);
}

#[test]
fn balanced_lags_a_rebalance_that_changed_a_service() {
    let lags = (0..5).map(|second| {
        let mut lab = ready_to_swap("7.6.8");
        lab.pass(15_000 + second * 1_000);
        lab.rebalance(0, &[]);
        lab.until(|lab| lab.truth().balanced)
    });
    assert!((3_000..=5_000).contains(&lags.max().unwrap()));
}

#[test]
fn auto_failover_comes_when_the_real_one_did() {
    for (victim, seconds) in [(2, 13), (0, 21)] {
        let mut lab = cluster("7.6.8", 3, Some(1));
        arm(&mut lab, 1);
        lab.kill(victim);
        assert_about(until_failed_over(&mut lab), seconds);
    }
    let mut lab = cluster("7.6.8", 4, Some(1));
    arm(&mut lab, 1);
    lab.start_rebalance(0, &[3]);
    lab.pass(1_000);
    lab.world.cut_off(lab.ids[&2]);
    assert_about(until_failed_over(&mut lab), 66);
}

#[test]
fn a_silent_node_stays_healthy_for_a_minute_and_its_clients_hang() {
    let mut lab = cluster("7.6.8", 3, None);
    lab.world.cut_off(lab.ids[&2]);
    let request = lab.send(2, "GET", "/pools", "", PASSWORD);
    assert!(!lab.truth().members[2].reachable);
    assert_about(lab.until(|lab| lab.truth().members[2].status == Status::Unhealthy), 65);
    assert!(!lab.has_reply(request));
    lab.world.reconnect(lab.ids[&2]);
    assert!(matches!(lab.take_reply(request), Some(Reply::Response(response)) if response.status == 200));
}

#[test]
fn failover_blocks_for_the_lease_of_a_dead_orchestrator() {
    let mut lab = cluster("7.6.8", 3, Some(1));
    lab.kill(0);
    let start = lab.world.now();
    lab.post(1, "/controller/failOver", &format!("otpNode={}", otp(&[0])));
    assert_about(lab.world.now() - start, 16);
}

#[test]
fn a_call_to_a_silent_orchestrator_goes_through_if_it_returns_in_time() {
    let mut lab = cluster("7.6.8", 3, None);
    lab.world.cut_off(lab.ids[&0]);
    let request = lab.send(1, "POST", "/controller/stopRebalance", "", PASSWORD);
    lab.pass(5_000);
    assert!(!lab.has_reply(request));
    lab.world.reconnect(lab.ids[&0]);
    assert!(matches!(lab.take_reply(request), Some(Reply::Response(response)) if response.status == 200));
}

#[test]
fn the_vbuckets_reported_lost_are_those_that_the_map_foretold() {
    let mut lab = cluster("7.6.8", 5, Some(1));
    let map = lab.get(0, "/pools/default/buckets/default")["vBucketServerMap"]["vBucketMap"].clone();
    let doomed = |chain: &&serde_json::Value| chain[0].as_i64() >= Some(3) && chain[1].as_i64() >= Some(3);
    let foretold = map.as_array().unwrap().iter().filter(doomed).count() as u32;
    assert!(foretold > 0);
    lab.kill(3);
    lab.kill(4);
    lab.post(0, "/controller/failOver", "otpNode=ns_1@n3.cb&otpNode=ns_1@n4.cb");
    let vbuckets_lost = [("default".to_owned(), foretold)].into();
    let nodes = vec![host(3), host(4)];
    assert_eq!(
        events(&mut lab),
        [Event::FailedOver { nodes, automatic: false, allow_unsafe: false, vbuckets_lost }]
    );
    lab.rebalance(0, &[]);
    assert_eq!(lab.truth().buckets[0].vbuckets_lost, foretold);
}

#[test]
fn with_two_replicas_dead_nodes_must_be_failed_over_together() {
    let mut lab = cluster("7.6.8", 5, Some(2));
    lab.kill(3);
    lab.kill(4);
    let refusal = lab.call(0, "POST", "/controller/failOver", "otpNode=ns_1@n3.cb");
    assert!(refusal.status == 500 && refusal.body.contains("Failed to get failover info"), "{refusal:?}");
    lab.post(0, "/controller/failOver", "otpNode=ns_1@n3.cb&otpNode=ns_1@n4.cb");
    assert_eq!(lab.truth().buckets[0].vbuckets_lost, 0);
}

#[test]
fn an_ephemeral_bucket_survives_one_restart_but_not_a_second() {
    let mut lab = cluster("7.6.8", 3, None);
    lab.post(0, "/pools/default/buckets", "name=cache&ramQuota=100&bucketType=ephemeral");
    lab.rest();
    let lost = [1, 2].map(|node| {
        lab.kill(node);
        lab.boot(node);
        lab.rest();
        lab.truth().buckets[0].vbuckets_lost
    });
    assert!(lost[0] == 0 && lost[1] > 0, "{lost:?}");
    assert!(!lab.truth().balanced);
}

#[test]
fn a_long_poll_ends_on_a_change_or_at_its_time() {
    let mut lab = cluster("7.6.8", 3, None);
    let etag = lab.get(0, "/pools/default?waitChange=1")["etag"].clone();
    let target = format!("/pools/default?waitChange=3000&etag={}", etag.as_str().unwrap());
    let start = lab.world.now();
    assert_eq!(lab.get(0, &target)["etag"], etag);
    assert_ne!(lab.get(1, &target)["etag"], etag, "each node has its own");
    assert_eq!(lab.world.now() - start, 3_000);

    let poll = lab.send(0, "GET", &target, "", PASSWORD);
    lab.kill(2);
    assert_eq!(lab.until(|lab| lab.has_reply(poll)), 200);
}

#[test]
fn a_node_that_dies_drops_its_calls() {
    let mut lab = cluster("7.6.8", 3, None);
    let request = lab.send(1, "POST", "/controller/failOver", "otpNode=ns_1@n2.cb", PASSWORD);
    lab.world.take_port_changes();
    lab.kill(1);
    assert_eq!(lab.take_reply(request), Some(Reply::Dropped));
    assert_eq!(lab.world.take_port_changes(), [(lab.ids[&1], false)]);
}

#[test]
fn a_joiner_that_dies_is_removed_again() {
    let mut lab = cluster("7.6.8", 1, None);
    lab.boot_and_wait(&[1]);
    let request = lab.send(0, "POST", "/controller/addNode", "hostname=n1.cb&user=&password=", PASSWORD);
    lab.until(|lab| lab.truth().members.len() == 2);
    lab.kill(1);
    assert!(matches!(lab.take_reply(request), Some(Reply::Response(response)) if response.status == 400));
    assert_eq!(lab.truth().members.len(), 1);
}

#[test]
fn release_7_0_lacks_the_newer_calls_and_fails_over_only_single_nodes() {
    let mut lab = cluster("7.0.5", 5, None);
    assert_eq!(lab.call(0, "POST", "/clusterInit", "").status, 404);
    assert_eq!(lab.call(0, "POST", "/controller/hardResetNode", "").status, 404);
    assert_eq!(lab.start_rebalance(0, &[]), "", "there is no rebalance_id");
    lab.rest();
    arm(&mut lab, 3);
    lab.kill(3);
    lab.kill(4);
    lab.rest();
    assert_eq!(memberships(&lab), [Membership::Active; 5]);
}

#[test]
fn the_level_rises_when_the_last_old_node_leaves_and_then_keeps_old_nodes_out() {
    let mut lab = cluster("7.2.4", 2, Some(1));
    let level = |lab: &mut Lab| lab.get(2, "/pools/default/terseClusterInfo")["clusterCompatVersion"].clone();
    lab.version = "8.0.0";
    for (old, new, expected) in [(0, 2, "7.2"), (1, 3, "8.0")] {
        lab.boot_and_wait(&[new]);
        lab.add(1, new, EVERYTHING);
        lab.rebalance(1, &[old]);
        lab.rest();
        assert_eq!(level(&mut lab), expected);
        assert_eq!(lab.truth().orchestrator, Some(host(2)));
    }
    assert!(lab.try_add(2, 0, "kv").body.contains("compatibility mismatch"));
}

#[test]
fn release_8_0_does_not_join_a_cluster_below_7_2() {
    let mut lab = cluster("7.1.4", 1, None);
    lab.version = "8.0.0";
    lab.boot_and_wait(&[1]);
    assert!(lab.try_add(0, 1, "kv").body.contains("is not supported"));
}

#[test]
fn a_cluster_comes_back_from_its_disks_alone() {
    let mut lab = cluster("7.6.8", 3, Some(1));
    lab.post(0, "/pools/default/buckets/default", "ramQuota=200");
    (0..3).for_each(|node| lab.kill(node));
    let uuid = lab.truth().uuid;
    lab.world = World::new(8, Delays::default());
    lab.boot_and_wait(&[2, 0, 1]);
    lab.rest();
    assert_eq!(lab.truth().uuid, uuid);
    assert!(lab.truth().members.iter().all(|member| member.status == Status::Healthy));
    assert_eq!(lab.get(2, "/pools/default/buckets/default")["quota"]["rawRAM"], 200 << 20);
}

#[test]
fn a_world_at_rest_has_no_wakeup_and_reads_change_no_disk() {
    let mut lab = cluster("7.6.8", 3, Some(1));
    lab.world.take_disk_changes();
    lab.get(0, "/pools/default");
    assert_eq!((lab.world.next_wakeup(), lab.world.take_disk_changes()), (None, vec![]));
    lab.post(0, "/pools/default", "clusterName=other");
    assert_eq!(lab.world.take_disk_changes().len(), 3);
}
