//! The watcher, against a scripted cluster.

use std::{collections::BTreeSet, net::Ipv6Addr, time::Duration};

use ballast_model::{
    Activity, ConfigObject, MemberName, Membership, Moves, NodeStatus, Probe, RebalanceCounters, ServerView,
};
use serde_json::{Value, json};

use super::{
    member,
    scripted::{Mode, Scripted, UUID, published, reply, targets, view, with_intent},
};
use crate::{
    Client, Sight, Targets,
    rest::{BODY_BYTES_MAX, CallError},
};

const PATIENT: Duration = Duration::from_secs(60);

fn source(sight: &Sight) -> Option<MemberName> {
    Some(view(sight)?.config[&ConfigObject::Pool]["clusterName"].as_str().into())
}

fn probe(sight: &Sight, node: u32) -> &Probe {
    &sight.members[&member(node)].probe
}

fn joined(sees_down: &[u32]) -> Probe {
    Probe::Joined { uuid: UUID.into(), sees_down: sees_down.iter().copied().map(member).collect() }
}

fn no_answer(error: &str) -> Probe {
    Probe::NoAnswer { error: error.into() }
}

#[tokio::test]
async fn each_member_is_seen_for_what_it_is() {
    let server = Scripted::start().await;
    server.set(1, Mode::Says(reply(401, "")));
    let mut targets = targets(6);
    targets.members.get_mut(&member(2)).unwrap().address = targets.members[&member(0)].address;
    targets.members.get_mut(&member(5)).unwrap().address = None;
    let sight = server.watch(targets).refresh().await;

    let expected = [
        joined(&[]),
        Probe::Denied,
        Probe::Stranger { detail: "it calls itself cb-example-0000".into() },
        Probe::Blank,
        no_answer("connection refused"),
        no_answer("no running pod"),
    ];
    assert_eq!(sight.members.into_values().map(|member| member.probe).collect::<Vec<_>>(), expected);
}

#[tokio::test]
async fn a_node_that_no_longer_lists_itself_is_leaving_and_no_stranger() {
    let server = Scripted::start().await;
    server.edit(|script| script.cluster.nodes.retain(|&node, _| node != 2));
    assert_eq!(probe(&server.watch(targets(3)).refresh().await, 2), &no_answer("it is leaving the cluster"));
}

#[tokio::test]
async fn there_is_a_view_only_of_the_cluster_that_the_ledger_names() {
    let server = Scripted::start().await;
    let watcher = server.watch(Targets { uuid: None, ..targets(3) });
    let sight = watcher.refresh().await;
    assert_eq!((probe(&sight, 0), view(&sight)), (&joined(&[]), None));

    watcher.set_targets(targets(3));
    assert_eq!(view(&watcher.refresh().await).unwrap().activity, Activity::Idle);

    watcher.set_targets(Targets { uuid: Some("another".into()), ..targets(3) });
    let sight = watcher.refresh().await;
    let stranger = Probe::Stranger { detail: "it belongs to cluster ours".into() };
    assert_eq!((probe(&sight, 0), view(&sight)), (&stranger, None));

    watcher.set_targets(Targets { credentials: None, ..targets(3) });
    let sight = watcher.refresh().await;
    assert_eq!((probe(&sight, 0), view(&sight)), (&Probe::Unknown, None));
}

#[tokio::test]
async fn a_new_pod_does_not_inherit_the_probe_of_the_old() {
    let server = Scripted::start().await;
    let mut targets = targets(3);
    let watcher = server.watch(targets.clone());
    watcher.refresh().await;
    targets.members.get_mut(&member(2)).unwrap().pod_uid = Some("new".into());
    watcher.set_targets(targets);
    let seen = watcher.subscribe().borrow().members[&member(2)].clone();
    assert_eq!((seen.pod_uid.as_deref(), seen.probe), (Some("new"), Probe::Unknown));
}

#[tokio::test]
async fn the_view_comes_from_the_orchestrator() {
    let server = Scripted::start().await;
    server.edit(|script| script.orchestrator = 2);
    published(&server.watch(targets(3)), |sight| source(sight) == Some(member(2))).await;
}

#[tokio::test]
async fn an_orchestrator_that_has_only_been_added_does_not_give_the_view() {
    let server = Scripted::start().await;
    server.edit(|script| {
        script.orchestrator = 2;
        script.cluster.nodes.insert(2, ("inactiveAdded", "healthy"));
    });
    let watcher = server.watch(targets(3));
    published(&watcher, |sight| view(sight).is_some_and(|view| view.orchestrator == Some(member(2)))).await;
    assert!(source(&watcher.refresh().await).is_some_and(|source| source != member(2)));
}

#[tokio::test]
async fn a_map_is_read_again_after_a_failover_has_renumbered_its_servers() {
    let buckets = |holders: [u32; 2]| {
        let servers = holders.map(|node| format!("{}.cb-example.default.svc:11210", member(node)));
        json!([{
            "name": "b", "bucketType": "membase", "nodes": [{ "status": "healthy" }],
            "vBucketServerMap": { "serverList": servers, "vBucketMap": [[1]] },
        }])
    };
    let server = Scripted::start().await;
    server.edit(|script| script.documents.extend([("/pools/default/buckets", buckets([0, 1]))]));
    let watcher = server.watch(targets(3));
    published(&watcher, |sight| view(sight).is_some()).await;
    server.edit(|script| {
        script.cluster.nodes.insert(1, ("inactiveFailed", "healthy"));
        script.documents.insert("/pools/default/buckets", buckets([0, 2]));
    });
    let is_failed_over = |view: &ServerView| view.nodes[&member(1)].membership == Membership::FailedOver;
    let sight = published(&watcher, |sight| view(sight).is_some_and(is_failed_over)).await;
    assert_eq!(Vec::from_iter(&view(&sight).unwrap().buckets["b"].shares[0].holders), [&member(2)]);
}

#[tokio::test]
async fn a_hung_member_holds_back_neither_the_others_nor_the_view() {
    let server = Scripted::start().await;
    server.set(0, Mode::Hung);
    let watcher = server.watch(targets(3));
    let sight = published(&watcher, |sight| view(sight).is_some()).await;
    assert_eq!((probe(&sight, 0), probe(&sight, 1)), (&Probe::Unknown, &joined(&[])));
    assert_eq!(probe(&watcher.refresh().await, 0), &no_answer("timed out"));
}

#[tokio::test]
async fn a_refresh_leaves_a_source_that_has_hung() {
    let server = Scripted::start().await;
    let watcher = server.watch(targets(3));
    published(&watcher, |sight| source(sight) == Some(member(0))).await;
    server.set(0, Mode::Hung);
    server.edit(|script| script.cluster.nodes.extend([(0, ("inactiveFailed", "healthy"))]));
    let sight = watcher.refresh().await;
    assert_eq!(view(&sight).unwrap().nodes[&member(0)].membership, Membership::FailedOver);
}

#[tokio::test]
async fn an_ejected_source_is_left_without_a_gap_and_never_looks_wiped() {
    let server = Scripted::start().await;
    let watcher = server.watch(targets(3));
    published(&watcher, |sight| source(sight) == Some(member(0))).await;
    server.edit(|script| {
        script.cluster.nodes.remove(&0);
        script.modes.insert(0, Mode::Blank);
        script.orchestrator = 1;
    });
    published(&watcher, |sight| {
        let is_listed = view(sight).expect("there is a view throughout").nodes.contains_key(&member(0));
        assert!(!is_listed || *probe(sight, 0) != Probe::Blank);
        *probe(sight, 0) == Probe::Blank
    })
    .await;
}

#[tokio::test]
async fn an_old_view_is_not_taken_even_when_no_other_is_left() {
    let server = Scripted::start().await;
    server.set(0, Mode::Apart(server.cluster()));
    server.edit(|script| script.cluster.counters.extend([("rebalance_start", 1), ("rebalance_success", 1)]));
    let watcher = server.watch(targets(3));
    assert_eq!(view(&watcher.refresh().await).unwrap().counters.succeeded, 1);

    server.edit(|script| script.modes.extend([1, 2].map(|node| (node, Mode::Says(None)))));
    let sight = watcher.refresh().await;
    assert_eq!((probe(&sight, 0), view(&sight)), (&joined(&[]), None));
}

#[tokio::test]
async fn a_view_from_before_a_failover_is_not_taken_even_when_no_other_is_left() {
    let server = Scripted::start().await;
    server.set(0, Mode::Apart(server.cluster()));
    server.edit(|script| {
        script.cluster.nodes.insert(0, ("inactiveFailed", "unhealthy"));
        script.cluster.counters.extend([("failover_start", 1), ("failover_success", 1)]);
    });
    let watcher = server.watch(targets(3));
    let is_failed_over = |view: &ServerView| view.nodes[&member(0)].membership == Membership::FailedOver;
    published(&watcher, |sight| view(sight).is_some_and(is_failed_over)).await;

    server.edit(|script| script.modes.extend([1, 2].map(|node| (node, Mode::Says(None)))));
    assert_eq!(source(&watcher.refresh().await), None);

    server.set(1, Mode::Member);
    published(&watcher, |sight| view(sight).is_some_and(is_failed_over)).await;
}

#[tokio::test]
async fn an_etag_goes_back_only_to_the_node_that_gave_it() {
    let server = Scripted::start().await;
    let watcher = server.watch(targets(3));
    server.called(|call| call.node == 0 && call.query.contains_key("etag")).await;
    let earlier = server.calls().into_iter().filter(|call| call.node == 0);
    let etags: Vec<_> = earlier.filter_map(|mut call| call.query.remove("etag")).collect();

    server.edit(|script| script.orchestrator = 1);
    watcher.refresh().await;
    server.called(|call| call.node == 1 && call.query.contains_key("etag")).await;
    let mut others = server.calls().into_iter().filter(|call| call.node != 0);
    assert!(others.all(|call| call.query.get("etag").is_none_or(|etag| !etags.contains(etag))));
}

#[tokio::test]
async fn an_orchestrator_that_is_cut_off_or_retired_does_not_give_the_view() {
    let server = Scripted::start().await;
    let mut targets = targets(3);
    let watcher = server.watch(targets.clone());
    published(&watcher, |sight| source(sight) == Some(member(0))).await;
    let mut alone = server.cluster();
    alone.nodes.extend([1, 2].map(|node| (node, ("active", "unhealthy"))));
    server.set(0, Mode::Apart(alone));
    let sight = published(&watcher, |sight| source(sight) != Some(member(0))).await;
    assert_eq!(view(&sight).unwrap().nodes[&member(1)].status, NodeStatus::Healthy);

    server.set(0, Mode::Member);
    published(&watcher, |sight| source(sight) == Some(member(0))).await;
    targets.members.get_mut(&member(0)).unwrap().retired = true;
    watcher.set_targets(targets);
    assert!(source(&watcher.refresh().await).is_some_and(|source| source != member(0)));
}

#[tokio::test]
async fn witnesses_are_asked_until_they_agree_that_a_member_is_down() {
    let server = Scripted::start().await;
    let mut targets = targets(3);
    let watcher = server.watch(targets.clone());
    watcher.refresh().await;
    server.set(1, Mode::Apart(server.cluster()));
    server.edit(|script| script.cluster.nodes.extend([(2, ("active", "unhealthy"))]));
    targets.members.get_mut(&member(2)).unwrap().address = None;
    watcher.set_targets(targets);
    assert_eq!(probe(&watcher.refresh().await, 1), &joined(&[]));

    server.set(1, Mode::Member);
    published(&watcher, |sight| [0, 1].iter().all(|&node| *probe(sight, node) == joined(&[2]))).await;
}

#[tokio::test]
async fn a_rebalance_that_ends_between_two_requests_is_not_a_stale_flag() {
    let server = Scripted::start().await;
    server.edit(|script| {
        script.cluster.running = true;
        script
            .documents
            .insert("/pools/default/tasks", json!([{ "type": "rebalance", "status": "notRunning" }]));
        script.after_get = |script, call| script.cluster.running &= call.path != "/pools/default/tasks";
    });
    let sight = published(&server.watch(targets(3)), |sight| view(sight).is_some()).await;
    assert_eq!(view(&sight).unwrap().activity, Activity::Idle);
}

#[tokio::test]
async fn one_lost_reply_from_the_only_member_does_not_lose_the_view() {
    let server = Scripted::start().await;
    server.edit(|script| script.cluster.nodes.retain(|&node, _| node == 0));
    let watcher = server.watch(targets(1));
    watcher.refresh().await;
    server.edit(|script| {
        script.documents.insert("/pools/default/buckets", Value::Null);
        script.after_get = |script, call| drop(script.documents.remove(call.path.as_str()));
    });
    assert!(view(&watcher.refresh().await).is_some());
}

#[tokio::test]
async fn the_reason_for_a_failure_waits_for_the_right_report_and_goes_with_the_intent() {
    let server = Scripted::start().await;
    server.edit(|script| {
        script.cluster.counters.extend([("rebalance_start", 2), ("rebalance_fail", 2)]);
        let start =
            json!({ "module": "ns_orchestrator", "text": "Starting rebalance; Operation Id = second" });
        script.documents.insert("/logs", json!({ "list": [start] }));
        let report =
            json!({ "rebalanceId": "first", "completionMessage": "Rebalance exited with reason old." });
        script.documents.insert("/logs/rebalanceReport", report);
    });
    let before = RebalanceCounters { started: 1, failed: 1, ..RebalanceCounters::default() };
    let watcher = server.watch(with_intent(targets(3), &Moves::default(), before));
    let reason = |sight: &Sight| view(sight).unwrap().last_rebalance.clone().map(|end| end.message);
    assert_eq!(reason(&watcher.refresh().await), None);

    let report = json!({ "rebalanceId": "second", "completionMessage": "Rebalance exited with reason new." });
    server.edit(|script| script.documents.extend([("/logs/rebalanceReport", report)]));
    let sight = published(&watcher, |sight| reason(sight).is_some()).await;
    assert_eq!(reason(&sight).unwrap(), "Rebalance exited with reason new.");

    watcher.set_targets(targets(3));
    assert_eq!(reason(&watcher.subscribe().borrow()), None);
}

#[tokio::test]
async fn a_settled_cluster_needs_nothing_but_its_long_poll_for_most_of_a_minute() {
    let server = Scripted::start().await;
    let watcher = server.watch(targets(3));
    published(&watcher, |sight| source(sight) == Some(member(0))).await;
    watcher.refresh().await;
    let due = watcher.due_at(tokio::time::Instant::now() + Duration::from_secs(30));
    assert!(due.iter().all(|job| job.starts_with("LongPoll")), "{due:?}");
    assert!(
        watcher
            .due_at(tokio::time::Instant::now() + Duration::from_secs(61))
            .iter()
            .any(|job| job.starts_with("Read"))
    );

    let unfenced = server.calls().into_iter().filter(|call| !call.query.contains_key("uuid"));
    assert_eq!(unfenced.map(|call| call.path).collect::<BTreeSet<_>>(), BTreeSet::new());
}

#[tokio::test]
async fn a_bucket_that_is_not_ready_is_polled_unless_it_waits_for_a_node_that_is_down() {
    for (status, is_polled) in [("healthy", true), ("unhealthy", false)] {
        let server = Scripted::start().await;
        let buckets = json!([{
            "name": "b", "bucketType": "membase", "nodes": [{ "status": "warmup" }],
            "vBucketServerMap": { "serverList": ["cb-example-0002.cb-example.default.svc:11210"], "vBucketMap": [[0]] },
        }]);
        server.edit(|script| {
            script.documents.insert("/pools/default/buckets", buckets);
            script.cluster.nodes.insert(2, ("active", status));
        });
        let watcher = server.watch(targets(3));
        published(&watcher, |sight| source(sight) == Some(member(0))).await;
        watcher.refresh().await;
        let due = watcher.due_at(tokio::time::Instant::now() + Duration::from_secs(30));
        assert_eq!(due.iter().any(|job| job.starts_with("Read")), is_polled, "{status}: {due:?}");
    }
}

#[tokio::test]
async fn a_change_is_published_unasked_and_no_change_is_not() {
    let server = Scripted::start().await;
    let watcher = server.watch(targets(3));
    published(&watcher, |sight| source(sight) == Some(member(0))).await;
    watcher.refresh().await;
    let mut sights = watcher.subscribe();
    watcher.refresh().await;
    assert!(!sights.has_changed().unwrap());

    server.edit(|script| script.cluster.nodes.extend([(7, ("inactiveAdded", "healthy"))]));
    published(&watcher, |sight| view(sight).unwrap().nodes.contains_key(&member(7))).await;
    drop(watcher);
    sights.mark_unchanged();
    assert!(sights.changed().await.is_err(), "the background task ends with the watcher");
}

#[tokio::test]
async fn redirects_are_not_followed_and_endless_replies_are_cut_off() {
    let server = Scripted::start().await;
    let targets = targets(1);
    let endpoint =
        server.client.at(targets.members[&member(0)].address.unwrap(), &targets.credentials.unwrap());
    server.set(0, Mode::Says(reply(302, "")));
    assert_eq!(endpoint.get::<Value>(&["pools"], &[], PATIENT).await.unwrap_err().status(), Some(302));
    assert_eq!(server.calls().len(), 1);
    server.set(0, Mode::Says(reply(200, " ".repeat(BODY_BYTES_MAX + 1))));
    assert_eq!(endpoint.get::<Value>(&["pools"], &[], PATIENT).await, Err(CallError::TooLarge));
    assert!(!format!("{endpoint:?}").contains("s3cr"));
}

#[tokio::test]
async fn an_ipv6_address_makes_a_usable_url() {
    let credentials = targets(0).credentials.unwrap();
    let endpoint = Client::new().unwrap().at(Ipv6Addr::LOCALHOST.into(), &credentials).fenced(Some("a&b"));
    assert_eq!(endpoint.url(&["pools"], &[]).unwrap().as_str(), "http://[::1]:8091/pools?uuid=a%26b");
}
