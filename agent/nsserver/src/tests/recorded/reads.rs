//! Replies to reads.

use std::{
    collections::{BTreeMap, BTreeSet},
    time::Duration,
};

use ballast_model::{
    Activity, BucketMap, ConfigObject, MemberName, Membership, NodeStatus, Probe, RebalanceCounters,
    Recovery, Values, Version,
};
use serde::Deserialize;
use serde_json::Value;

use super::{Exchange, Route, exchanges, items, named, on_one_line, successes, tally, text};
use crate::{
    tests::{
        decode::{self, naming},
        member,
        scripted::{Scripted, UUID},
    },
    wire::{
        outcome::{Ids, Log, Report, Search, Setback},
        pool::{Listed, Pool, Terse},
    },
};

const RELEASE: Version = Version::new(7, 6, 8);

/// A value as a form spells it.
fn in_a_form(value: &Value) -> String {
    value.as_str().map_or(value.to_string(), Into::into)
}

/// Those of `params` that `document` has under the same name.
fn same_named(document: &Value, params: &str) -> Values {
    params.split(' ').filter_map(|param| Some((param.into(), in_a_form(document.get(param)?)))).collect()
}

#[tokio::test]
async fn every_recorded_identity_is_blank_or_of_its_cluster() {
    let (server, mut seen) = (Scripted::start().await, Vec::new());
    for exchange in successes(Route::Identity) {
        let peer = exchange.replayed(&server);
        let (kind, expected) = match exchange.document()["uuid"].as_str() {
            Some(uuid) => {
                ("provisioned", Probe::Stranger { detail: format!("it belongs to cluster {uuid}") })
            }
            None => ("blank", Probe::Blank),
        };
        assert_eq!(peer.probe(false).await.probe, expected, "{exchange}");
        assert_eq!(peer.identity().await.unwrap().version(), Some(RELEASE), "{exchange}");
        seen.push(kind);
    }
    assert_eq!(tally(seen), "blank 17, provisioned 24");
}

fn listed(node: &Value) -> Listed {
    let membership = match (text(&node["clusterMembership"]), text(&node["recoveryType"])) {
        ("active", "none" | "delta") => Membership::Active,
        ("inactiveFailed", "none") => Membership::FailedOver,
        ("inactiveAdded", "none") => Membership::Added,
        ("inactiveAdded", "delta") => Membership::Recovering(Recovery::Delta),
        ("inactiveAdded", "full") => Membership::Recovering(Recovery::Full),
        other => panic!("{other:?}"),
    };
    let statuses = [NodeStatus::Healthy, NodeStatus::Warmup, NodeStatus::Unhealthy];
    let status = statuses.into_iter().find(|status| node["status"] == format!("{status:?}").to_lowercase());
    Listed {
        otp_node: text(&node["otpNode"]).into(),
        membership,
        status: status.unwrap(),
        version: (node["version"] != "unknown").then_some(RELEASE),
        half_failed_over: node["failoverStatus"] == "unfinished",
    }
}

pub fn counters(pool: &Value) -> RebalanceCounters {
    let [started, succeeded, failed, stopped] = ["start", "success", "fail", "stop"]
        .map(|name| pool["counters"][format!("rebalance_{name}")].as_u64().unwrap_or(0));
    RebalanceCounters { started, succeeded, failed, stopped }
}

fn check_pool(exchange: &Exchange, pool: &Pool) {
    let raw = exchange.document();
    let nodes = items(&raw["nodes"]).map(|node| (named(text(&node["otpNode"])), listed(node)));
    assert_eq!(pool.nodes, nodes.collect(), "{exchange}");
    assert_eq!((&pool.speaker, pool.level), (&member(exchange.node), Version::new(7, 6, 0)), "{exchange}");
    assert_eq!(pool.busy, raw["rebalanceStatus"] == "running", "{exchange}");
    assert_eq!((pool.balanced, pool.counters), (raw["balanced"] == true, counters(&raw)), "{exchange}");
    let history = raw["counters"].as_object().unwrap().values().filter_map(Value::as_u64);
    assert_eq!(pool.history, history.sum::<u64>(), "{exchange}");
    let params =
        "clusterName memoryQuota indexMemoryQuota ftsMemoryQuota eventingMemoryQuota cbasMemoryQuota";
    assert_eq!((&pool.settings, pool.settings.len()), (&same_named(&raw, params), 6), "{exchange}");
}

#[tokio::test]
async fn every_recorded_pool_gives_its_members_health_and_counters() {
    let (server, mut seen, mut nodes) = (Scripted::start().await, Vec::new(), Vec::new());
    for exchange in successes(Route::Pool) {
        let (raw, answer) = (exchange.document(), exchange.replayed(&server).probe(true).await);
        let names = |status: Option<&str>| -> BTreeSet<_> {
            let nodes =
                items(&raw["nodes"]).filter(|node| status.is_none_or(|status| node["status"] == status));
            nodes.map(|node| named(text(&node["otpNode"]))).collect()
        };
        if !names(None).contains(&member(exchange.node)) {
            assert_eq!(answer.probe, Probe::NoAnswer { error: "it is leaving the cluster".into() });
            seen.push("leaving");
            continue;
        }
        let joined = Probe::Joined { uuid: UUID.into(), sees_down: names(Some("unhealthy")) };
        assert_eq!(answer.probe, joined, "{exchange}");
        let pool = answer.pool.unwrap();
        check_pool(exchange, &pool);
        seen.push(if pool.is_in_majority() { "in a majority" } else { "in a minority" });
        nodes.extend(pool.nodes.into_values());
    }
    assert_eq!(tally(seen), "in a majority 297, in a minority 7, leaving 1");
    assert_eq!(
        tally(nodes.iter().map(|node| format!("{:?}", node.membership))),
        "Active 1043, Added 39, FailedOver 58, Recovering(Delta) 6, Recovering(Full) 5"
    );
    assert_eq!(
        tally(nodes.iter().map(|node| format!("{:?}", node.status))),
        "Healthy 992, Unhealthy 111, Warmup 48"
    );
}

#[tokio::test]
async fn only_a_recorded_long_poll_gives_an_etag() {
    let (server, mut seen) = (Scripted::start().await, Vec::new());
    for exchange in successes(Route::Pool).filter(|exchange| exchange.scenario == "long-poll-and-streaming") {
        let etag =
            exchange.replayed(&server).next_pool(None, Duration::ZERO).await.ok().map(|(_, etag)| etag);
        assert_eq!(etag.as_deref(), exchange.document()["etag"].as_str(), "{exchange}");
        assert_eq!(etag.is_some(), exchange.path.contains("waitChange"), "{exchange}");
        seen.push(etag.is_some());
    }
    assert_eq!(tally(seen), "false 1, true 6");
}

#[test]
fn every_recorded_summary_names_the_orchestrator_or_none() {
    let seen = successes(Route::Terse).map(|exchange| {
        let raw = exchange.document();
        let orchestrator = Terse::deserialize(&raw).unwrap().orchestrator(&naming());
        let expected = text(&raw["orchestrator"]).strip_prefix("ns_1@").map(named);
        assert_eq!(orchestrator, expected, "{exchange}");
        orchestrator.map_or("none", |_| "named")
    });
    assert_eq!(tally(seen), "named 36, none 6");
}

#[test]
fn every_recorded_task_list_says_what_runs() {
    let mut pool = decode::pool(&successes(Route::Pool).next().unwrap().document()).unwrap();
    let seen = successes(Route::Tasks).map(|exchange| {
        let list = exchange.document();
        let raw = items(&list).find(|task| task["type"] == "rebalance").unwrap();
        // Only a running task has an id and progress, and only a rebalance has nodes to eject.
        let (kind, expected) = match (raw["progress"].as_f64(), raw["nodesInfo"].get("eject_nodes")) {
            (Some(done), Some(_)) => ("rebalance", [Activity::Rebalancing { percent: done as u8 }; 2]),
            (Some(_), None) => ("failover", [Activity::FailingOver; 2]),
            (None, _) if raw["masterRequestTimedOut"] == true => ("unknown", [Activity::Unknown; 2]),
            (None, _) => ("nothing", [Activity::Idle, Activity::StaleFlag]),
        };
        let task = decode::task(&list).unwrap();
        let by_flag = [false, true].map(|busy| {
            pool.busy = busy;
            task.activity(&pool)
        });
        assert_eq!(by_flag, expected, "{exchange}");
        let outgoing = ["eject_nodes", "failed_nodes"].iter().flat_map(|key| items(&raw["nodesInfo"][key]));
        let outgoing: BTreeSet<_> = outgoing.map(|node| named(text(node))).collect();
        let expected = (kind == "rebalance").then(|| (in_a_form(&raw["rebalanceId"]), outgoing));
        assert_eq!(task.run(&naming()).map(|run| (run.id, run.outgoing)), expected, "{exchange}");
        kind
    });
    assert_eq!(tally(seen), "failover 15, nothing 109, rebalance 76, unknown 2");
}

/// Each vBucket must be counted once, under exactly the servers that its chain points to.
pub fn check_shares(map: &BucketMap, raw: &Value, name: fn(&str) -> MemberName) {
    let mut left: BTreeMap<_, _> = map.shares.iter().map(|share| (&share.holders, share.vbuckets)).collect();
    assert_eq!(left.len(), map.shares.len());
    for chain in items(&raw["vBucketMap"]) {
        let servers =
            items(&raw["serverList"]).zip(0..).filter(|(_, at)| items(chain).any(|slot| slot == at));
        let holders: BTreeSet<_> = servers.map(|(server, _)| name(text(server))).collect();
        *left.get_mut(&holders).unwrap_or_else(|| panic!("no share is of {holders:?}")) -= 1;
    }
    assert!(left.values().all(|&count| count == 0), "{left:?}");
}

fn bucket_values(raw: &Value) -> Values {
    let params = "replicaNumber threadsNumber evictionPolicy conflictResolutionType compressionMode \
                  durabilityMinLevel maxTTL storageBackend rank";
    let mut values = same_named(raw, params);
    let kind = if raw["bucketType"] == "membase" { "couchbase" } else { text(&raw["bucketType"]) };
    let digit = |on: bool| if on { "1" } else { "0" }.to_owned();
    values.extend([
        ("bucketType".into(), kind.into()),
        ("ramQuotaMB".into(), (raw["quota"]["rawRAM"].as_u64().unwrap() / 1024 / 1024).to_string()),
        ("flushEnabled".into(), digit(raw["controllers"]["flush"].is_string())),
    ]);
    values.extend(raw["replicaIndex"].as_bool().map(|on| ("replicaIndex".into(), digit(on))));
    values
}

#[test]
fn every_recorded_bucket_gives_its_shares_readiness_and_values() {
    let (mut seen, mut vbuckets, mut lost) = (Vec::new(), 0, 0);
    for exchange in successes(Route::Buckets) {
        let list = exchange.document();
        let buckets = decode::buckets(&list).unwrap();
        assert_eq!(buckets.len(), items(&list).count(), "{exchange}");
        for raw in items(&list) {
            let bucket = &buckets[text(&raw["name"])];
            check_shares(&bucket.map, &raw["vBucketServerMap"], named);
            assert_eq!(bucket.values, bucket_values(raw), "{exchange}");
            let statuses: BTreeSet<_> = items(&raw["nodes"]).map(|node| text(&node["status"])).collect();
            let is_mapless =
                raw["vBucketServerMap"]["vBucketMap"][0].is_null() && raw["bucketType"] != "memcached";
            assert_eq!(bucket.map.ready, statuses == ["healthy"].into() && !is_mapless, "{exchange}");
            seen.push(if bucket.map.ready { "ready" } else { "not ready" });
            for share in &bucket.map.shares {
                vbuckets += share.vbuckets;
                lost += if share.holders.is_empty() { share.vbuckets } else { 0 };
            }
        }
    }
    assert_eq!((tally(seen).as_str(), vbuckets, lost), ("not ready 17, ready 32", 5408, 10));
}

#[test]
fn all_recorded_settings_read_back_as_a_form_would_write_them() {
    let seen = successes(Route::Settings).map(|exchange| {
        let raw = exchange.document();
        let mut expected = same_named(&raw, "enabled timeout maxCount storageMode");
        let on_disk = raw["failoverOnDataDiskIssues"].as_object().into_iter().flatten();
        expected.extend(
            on_disk.map(|(key, value)| (format!("failoverOnDataDiskIssues[{key}]"), in_a_form(value))),
        );
        let object = if exchange.path.ends_with("indexes") {
            ConfigObject::Indexes
        } else {
            ConfigObject::AutoFailover
        };
        assert_eq!(object.read(&raw), expected, "{exchange}");
        format!("{object} with {} values:", expected.len())
    });
    assert_eq!(tally(seen), "auto-failover settings with 5 values: 37, index settings with 1 values: 2");
}

/// What `find` makes of operation `id`, when that is known to be the latest rebalance.
fn setback_of(id: &str, find: impl Fn(Search) -> Option<Setback>) -> Option<String> {
    let mut ids = Ids::default();
    ids.note(1, id);
    find(Search { number: 1, started: 1, ids: &ids }).map(|setback| setback.message)
}

/// Checks that only a rebalance's bad end is a setback, in the server's words. Returns the kind of `message`.
fn check_setback(found: Option<String>, message: &str, exchange: &Exchange) -> String {
    let is_setback = message.starts_with("Rebalance") && message != "Rebalance completed successfully.";
    assert_eq!(found.is_some(), is_setback, "{exchange}: {message}");
    if let Some(found) = found {
        assert!(found.len() >= message.len().min(26), "{exchange}: {found}");
        assert!(on_one_line(message).starts_with(found.trim_end_matches('…')), "{exchange}: {found}");
    }
    message.split([' ', ',']).take(2).collect::<Vec<_>>().join(" ")
}

#[test]
fn every_recorded_report_is_a_setback_only_of_its_own_failed_or_stopped_rebalance() {
    let seen = successes(Route::Report).map(|exchange| {
        let raw = exchange.document();
        let report = Report::deserialize(&raw).unwrap();
        assert_eq!(setback_of("another", |search| search.in_report(&report)), None, "{exchange}");
        let found = setback_of(text(&raw["rebalanceId"]), |search| search.in_report(&report));
        check_setback(found, text(&raw["completionMessage"]), exchange)
    });
    assert_eq!(
        tally(seen),
        "Failover completed 5, Graceful failover 1, Rebalance completed 7, Rebalance exited 7, Rebalance stopped 1"
    );
}

#[test]
fn every_recorded_log_gives_the_end_of_each_operation_in_it() {
    let mut seen = Vec::new();
    for exchange in successes(Route::Log) {
        let raw = exchange.document();
        let log = Log::deserialize(&raw).unwrap();
        let mut last_words = BTreeMap::new();
        for (words, id) in
            items(&raw["list"]).filter_map(|entry| text(&entry["text"]).split_once("Operation Id = "))
        {
            // The server's own retry has the same id, and its success does not undo the failure.
            if last_words.get(id).is_none_or(|words: &&str| !words.starts_with("Rebalance exited")) {
                last_words.insert(id, words.trim_end_matches("\nRebalance "));
            }
        }
        for (id, words) in last_words {
            let found = setback_of(id, |search| search.in_log(&Report::default(), &log));
            seen.push(check_setback(found, words, exchange));
        }
        assert_eq!(setback_of("another", |search| search.in_log(&Report::default(), &log)), None);
    }
    assert_eq!(
        tally(seen),
        "Failover completed 24, Graceful failover 4, Rebalance completed 17, Rebalance exited 10, \
         Rebalance stopped 1, Starting rebalance 2"
    );
}

#[tokio::test]
async fn no_recorded_read_that_failed_is_taken_for_a_member_or_a_blank_node() {
    let (server, mut seen) = (Scripted::start().await, Vec::new());
    for exchange in exchanges().filter(|exchange| exchange.route() <= Route::Log && !exchange.is_success()) {
        let expected = match exchange.status() {
            0 => Probe::NoAnswer { error: "connection closed".into() },
            401 => Probe::Denied,
            status => Probe::NoAnswer { error: format!("HTTP {status}") },
        };
        assert_eq!(exchange.replayed(&server).probe(true).await, expected.into(), "{exchange}");
        seen.push(format!("{}:", exchange.status()));
    }
    assert_eq!(tally(seen), "0: 19, 400: 1, 401: 8, 404: 10, 500: 6");
}

#[test]
fn no_recorded_reply_is_taken_for_a_document_of_another_kind() {
    let taken = exchanges().filter(|exchange| exchange.is_success()).flat_map(|exchange| {
        let takers = decode::takers(&exchange.document()).into_iter();
        takers.map(|parser| format!("{:?} as {parser}", exchange.route()))
    });
    assert_eq!(
        tally(taken),
        "Buckets as buckets 47, Identity as identity 41, Log as log 42, Pool as pool 304, Tasks as task 202, Terse as terse 42"
    );
}
