//! What is concluded from particular replies that a real ns_server gave.

use ballast_model::{
    Activity, ConfigObject, Loss, Membership, NodeStatus, RebalanceCounters, Recovery, ServerView, Version,
};
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use super::{
    decode::{self, naming},
    member,
    recorded::{Route, exchanges},
    spelt,
};
use crate::wire::{
    buckets::Bucket,
    outcome::{Ids, Report, Search},
    pool::{Identity, Pool, Terse},
    tasks::Task,
};

const STOPPED: &str = "0d0ad6d148c9fb2fde6336b8406b75ae";

/// A label, and where its reply is: the recording, the seconds into it, the node and the endpoint.
const REPLIES: &[(&str, &str, f64, u32, Route)] = &[
    ("blank node", "fresh-node", 0.0, 0, Route::Identity),
    ("founder", "init-cluster-init", 0.61, 0, Route::Identity),
    ("pool with a joiner", "rebalance-stop", 5.8, 0, Route::Pool),
    ("tasks at the start", "rebalance-stop", 5.8, 0, Route::Tasks),
    ("pool after a stop", "rebalance-stop", 13.5, 0, Route::Pool),
    ("tasks after a stop", "rebalance-stop", 13.46, 0, Route::Tasks),
    ("report of a stop", "rebalance-stop", 19.2, 0, Route::Report),
    ("log of a stop", "rebalance-stop", 19.19, 0, Route::Log),
    ("pool after an interruption", "auto-failover-during-rebalance", 31.56, 0, Route::Pool),
    ("tasks after an interruption", "auto-failover-during-rebalance", 31.44, 0, Route::Tasks),
    ("tasks in a failover", "auto-failover-during-rebalance", 71.41, 0, Route::Tasks),
    ("report of a failover", "auto-failover-during-rebalance", 76.88, 0, Route::Report),
    ("log of a failover", "auto-failover-during-rebalance", 76.87, 0, Route::Log),
    ("auto-failover", "auto-failover-during-rebalance", 3.01, 0, Route::Settings),
    ("pool of an orphan", "orchestrator-lost-mid-rebalance", 52.35, 2, Route::Pool),
    ("tasks without an orchestrator", "orchestrator-lost-mid-rebalance", 5.24, 2, Route::Tasks),
    ("tasks of an orphan", "orchestrator-lost-mid-rebalance", 26.27, 2, Route::Tasks),
    ("log of an orphan", "orchestrator-lost-mid-rebalance", 192.51, 2, Route::Log),
    ("report of a failure", "rebalance-not-ready", 77.69, 0, Route::Report),
    ("pool in a recovery", "failover-graceful-delta-recovery", 16.49, 0, Route::Pool),
    ("no orchestrator", "orchestrator-killed", 4.57, 1, Route::Terse),
    ("new bucket", "buckets", 0.31, 0, Route::Buckets),
    ("warming bucket", "buckets", 6.82, 0, Route::Buckets),
    ("three buckets", "buckets", 17.18, 0, Route::Buckets),
    ("edited bucket", "buckets", 17.65, 0, Route::Buckets),
    ("bucket after a loss", "failover-hard-data-loss", 2.93, 0, Route::Buckets),
    ("pool without quorum", "quorum-lost-unsafe-failover", 4.68, 0, Route::Pool),
    ("pool after a forced failover", "unsafe-failover-node-returns", 36.51, 0, Route::Pool),
    ("pool of a node that was forced out", "unsafe-failover-node-returns", 36.51, 1, Route::Pool),
    ("pool with a node cut off", "auto-failover-network-cut", 19.33, 1, Route::Pool),
];

fn recorded<T: DeserializeOwned>(label: &str) -> T {
    let &(_, scenario, t, node, route) = REPLIES.iter().find(|reply| reply.0 == label).unwrap();
    let found =
        exchanges().find(|e| (e.scenario.as_str(), e.t, e.node, e.route()) == (scenario, t, node, route));
    T::deserialize(found.expect(label).document()).unwrap()
}

fn pool(label: &str) -> Pool {
    decode::pool(&recorded(label)).unwrap()
}

fn task(label: &str) -> Task {
    decode::task(&recorded(label)).unwrap()
}

fn bucket(label: &str, name: &str) -> Bucket {
    decode::buckets(&recorded(label)).unwrap().remove(name).unwrap()
}

fn ids(known: &[(u64, &str)]) -> Ids {
    let mut ids = Ids::default();
    known.iter().for_each(|(number, id)| ids.note(*number, id));
    ids
}

#[test]
fn a_blank_node_has_a_version_and_no_uuid() {
    let blank: Identity = recorded("blank node");
    assert_eq!((blank.uuid(), blank.version()), (None, Some(Version::new(7, 6, 8))));
    assert_eq!(recorded::<Identity>("founder").uuid(), Some("835df492aa6c33d97aa260ffb35d6087"));
}

#[test]
fn a_joiner_is_told_from_a_recovering_node() {
    let joining = pool("pool with a joiner");
    let joiner = &joining.nodes[&member(4)];
    assert_eq!((joiner.membership, joiner.status), (Membership::Added, NodeStatus::Unhealthy));
    assert_eq!((&joining.speaker, joining.level), (&member(0), Version::new(7, 6, 0)));
    let recovering = pool("pool in a recovery").membership(&member(4));
    assert_eq!(recovering, Some(Membership::Recovering(Recovery::Delta)));
}

#[test]
fn a_node_that_ballast_did_not_make_goes_by_its_host() {
    assert_eq!(
        naming().of_node("ns_1@cb-example-0000.other.default.svc").as_str(),
        "cb-example-0000.other.default.svc"
    );
    assert_eq!(naming().of_server("[fd00::1]:11210"), naming().of_node("ns_1@fd00::1"));
}

#[test]
fn there_is_no_orchestrator_between_elections() {
    assert_eq!(recorded::<Terse>("no orchestrator").orchestrator(&naming()), None);
}

#[test]
fn a_running_rebalance_is_told_from_a_failover() {
    let pool = pool("pool with a joiner");
    assert_eq!(task("tasks at the start").activity(&pool), Activity::Rebalancing { percent: 0 });
    let run = task("tasks at the start").run(&naming()).unwrap();
    assert_eq!((run.id.as_str(), run.outgoing), (STOPPED, [member(3)].into()));
    assert_eq!(task("tasks in a failover").activity(&pool), Activity::FailingOver);
    assert_eq!(task("tasks in a failover").run(&naming()), None);
}

#[test]
fn a_stopped_or_interrupted_rebalance_shows_only_in_the_counters() {
    let stopped = pool("pool after a stop");
    assert_eq!(task("tasks after a stop").activity(&stopped), Activity::Idle);
    assert!(stopped.has_setback_since(pool("pool with a joiner").counters));
    let interrupted = pool("pool after an interruption");
    assert_eq!(task("tasks after an interruption").activity(&interrupted), Activity::Idle);
    assert_eq!(interrupted.counters, RebalanceCounters { started: 5, succeeded: 4, failed: 0, stopped: 1 });
}

#[test]
fn an_orphaned_rebalance_is_unknown_and_then_a_stale_flag() {
    let pool = pool("pool of an orphan");
    assert_eq!(task("tasks without an orchestrator").activity(&pool), Activity::Unknown);
    assert_eq!(task("tasks of an orphan").activity(&pool), Activity::StaleFlag);
    let search = Search { number: 3, started: 3, ids: &Ids::default() };
    assert_eq!(search.in_log(&recorded("report of a stop"), &recorded("log of an orphan")), None);
}

#[test]
fn an_unfinished_unsafe_failover_is_not_idle() {
    let mut document: Value = recorded("pool after a stop");
    document["nodes"][1]["failoverStatus"] = json!("unfinished");
    let pool = decode::pool(&document).unwrap();
    assert_eq!(task("tasks after a stop").activity(&pool), Activity::Unknown);
}

#[test]
fn the_reason_for_a_failure_comes_from_its_own_report_on_one_line() {
    let search = Search { number: 17, started: 17, ids: &ids(&[(17, "18ef78789ea79c1fee2cb1ffb8af9855")]) };
    let message = search.in_report(&recorded("report of a failure")).unwrap().message;
    assert!(
        message.starts_with("Rebalance exited with reason {not_all_nodes_are_ready_yet, ['ns_1@"),
        "{message}"
    );
    assert_eq!(search.in_report(&recorded("report of a stop")), None);
}

#[test]
fn the_log_gives_the_reason_when_the_report_is_another_operation_s() {
    for ids in [ids(&[(5, STOPPED)]), ids(&[])] {
        for report in [recorded("report of a failover"), recorded("report of a failure"), Report::default()] {
            let search = Search { number: 5, started: 5, ids: &ids };
            assert_eq!(search.in_report(&report), None);
            let found = search.in_log(&report, &recorded("log of a stop")).unwrap();
            assert_eq!((found.id.as_str(), found.message.as_str()), (STOPPED, "Rebalance stopped by user."));
        }
    }
}

#[test]
fn a_retry_is_never_given_the_reason_of_the_attempt_before_it() {
    for ids in [ids(&[(5, STOPPED)]), ids(&[(5, STOPPED), (6, "another")])] {
        let search = Search { number: 6, started: 6, ids: &ids };
        assert_eq!(search.in_log(&recorded("report of a stop"), &recorded("log of a stop")), None);
    }
}

#[test]
fn a_failover_s_message_is_never_a_rebalance_s() {
    let search = Search { number: 5, started: 5, ids: &Ids::default() };
    assert_eq!(search.in_log(&recorded("report of a failover"), &recorded("log of a failover")), None);
}

#[test]
fn a_bucket_is_ready_once_it_has_a_map_and_every_node_has_warmed_up() {
    assert!(!bucket("new bucket", "default").map.ready);
    assert!(!bucket("warming bucket", "default").map.ready);
    assert!(["default", "eph", "mc"].iter().all(|name| bucket("three buckets", name).map.ready));
}

#[test]
fn maps_tell_what_a_failover_would_lose_and_what_is_lost() {
    let buckets = [("default".into(), bucket("three buckets", "default").map)].into();
    let view = ServerView { buckets, ..ServerView::default() };
    assert!(Loss::of_failing(&view, &[member(0)], |_| true).is_none());
    let loss = Loss::of_failing(&view, &[member(0), member(1)], |_| true);
    assert_eq!(loss.to_string(), "12 of 32 vBuckets of bucket default");
    let shares = bucket("bucket after a loss", "default").map.shares;
    assert_eq!(shares.iter().find(|share| share.holders.is_empty()).unwrap().vbuckets, 6);
}

#[test]
fn a_map_that_points_outside_its_servers_is_not_believed() {
    let mut documents: Value = recorded("three buckets");
    documents[0]["vBucketServerMap"]["vBucketMap"][0][0] = json!(3);
    assert_eq!(decode::buckets(&documents), None);
}

#[test]
fn values_read_back_as_they_are_written() {
    assert_eq!(
        spelt(&bucket("edited bucket", "default").values),
        "bucketType=couchbase compressionMode=active conflictResolutionType=seqno durabilityMinLevel=majority \
         evictionPolicy=valueOnly flushEnabled=1 maxTTL=60 ramQuotaMB=128 rank=0 replicaIndex=1 replicaNumber=1 \
         storageBackend=couchstore threadsNumber=3"
    );
    assert_eq!(
        spelt(&ConfigObject::AutoFailover.read(&recorded("auto-failover"))),
        "enabled=true failoverOnDataDiskIssues[enabled]=false failoverOnDataDiskIssues[timePeriod]=120 \
         maxCount=1 timeout=10"
    );
    assert_eq!(pool("pool of an orphan").settings["memoryQuota"], "512");
}

#[test]
fn a_node_that_answers_without_quorum_is_not_in_the_majority() {
    assert!(!pool("pool without quorum").is_in_majority());
    assert!(pool("pool with a node cut off").is_in_majority());
}

#[test]
fn a_node_that_was_forced_out_claims_a_majority_and_only_its_history_gives_it_away() {
    let (old, new) = (pool("pool of a node that was forced out"), pool("pool after a forced failover"));
    assert!(old.is_active(&old.speaker) && old.is_in_majority());
    assert_eq!((new.membership(&old.speaker), old.counters), (None, new.counters));
    assert!(old.history < new.history);
}

#[test]
fn a_node_that_is_cut_off_can_be_failed_over_and_healthy_at_once() {
    let nodes = pool("pool with a node cut off").nodes.into_values();
    let failed = nodes.filter(|node| node.membership == Membership::FailedOver);
    assert_eq!(failed.map(|node| node.status).collect::<Vec<_>>(), [NodeStatus::Healthy]);
}
