//! Replies of whole servers of other releases. They are other people's files, and so are not kept here:
//! `BALLAST_CAPTURES=FOLDER cargo test -p ballast-nsserver captures -- --ignored`.

use std::{collections::BTreeMap, env, fs};

use ballast_model::{ConfigObject, text};
use serde::Deserialize;
use serde_json::{Value, json};

use super::{
    decode,
    recorded::{items, reads::check_shares},
    spelt,
};
use crate::wire::{buckets::Bucket, pool::Identity};

const CONCLUSIONS: &[(&str, &str)] = &[
    ("5.0.1_pools", "release 5.0.1 of cluster eec92b752dad4ae28107a752631c287c"),
    ("6.5_node_services_multi_node", "refused"),
    (
        "6.x_bucket_terse_mid_rebalance_a",
        "refused; its map alone: by copies {2: 1024}, by server [1024, 1024]",
    ),
    (
        "6.x_bucket_terse_mid_rebalance_b",
        "refused; its map alone: by copies {2: 1024}, by server [1024, 1024]",
    ),
    (
        "7.0.0-pre_pools_default",
        "level 7.0.0, Active Healthy 7.0.0, busy false, balanced true, 1 started, \
         cbasMemoryQuota=4646 clusterName= eventingMemoryQuota=256 ftsMemoryQuota=512 indexMemoryQuota=512 \
         memoryQuota=600",
    ),
    (
        "7.0.3_bucket",
        "ready true, by copies {1: 1024}, by server [1024], bucketType=couchbase compressionMode=passive \
         conflictResolutionType=seqno durabilityMinLevel=none evictionPolicy=valueOnly flushEnabled=0 maxTTL=0 \
         ramQuotaMB=200 replicaIndex=0 replicaNumber=1 storageBackend=couchstore threadsNumber=3",
    ),
    ("7.2.2_bucket_terse_1kv_2query", "refused; its map alone: by copies {1: 1024}, by server [1024]"),
    ("7.6.0_bucket_terse_node_without_vbuckets", "refused; its map alone: by copies {1: 64}, by server [64]"),
    (
        "7.6.4_bucket_terse_server_groups",
        "refused; its map alone: by copies {2: 1024}, by server [684, 682, 682]",
    ),
    (
        "7.6_bucket_terse_alternate_addresses",
        "refused; its map alone: by copies {2: 1024}, by server [471, 471, 553, 553]",
    ),
    ("7.6_node_services_alternate_addresses", "refused"),
    ("7.x_bucket_terse_magma_2node", "refused; its map alone: by copies {2: 1024}, by server [1024, 1024]"),
    ("8.0.0-pre_bucket_terse", "refused; its map alone: by copies {2: 1024}, by server [684, 682, 682]"),
    (
        "unknown_settings_autofailover",
        "enabled=true failoverOnDataDiskIssues[enabled]=true failoverOnDataDiskIssues[timePeriod]=89 \
         maxCount=2 timeout=72",
    ),
];

fn only_bucket(raw: &Value) -> Option<Bucket> {
    let bucket = decode::buckets(&json!([raw]))?.into_values().next()?;
    check_shares(&bucket.map, &raw["vBucketServerMap"], |server| server.trim_end_matches(":11210").into());
    Some(bucket)
}

/// How many vBuckets have how many copies, and on how many servers in all.
fn spread(bucket: &Bucket) -> String {
    let (mut by_copies, mut servers) = (BTreeMap::<_, u32>::new(), BTreeMap::<_, u32>::new());
    for share in &bucket.map.shares {
        *by_copies.entry(share.holders.len()).or_default() += share.vbuckets;
        share.holders.iter().for_each(|holder| *servers.entry(holder).or_default() += share.vbuckets);
    }
    format!("by copies {by_copies:?}, by server {:?}", Vec::from_iter(servers.values()))
}

fn conclusion(raw: &Value) -> String {
    if let Ok(identity) = Identity::deserialize(raw) {
        return format!("release {} of cluster {}", identity.version().unwrap(), identity.uuid().unwrap());
    }
    if let Some(pool) = decode::pool(raw) {
        let nodes = pool
            .nodes
            .values()
            .map(|node| format!("{:?} {:?} {}", node.membership, node.status, node.version.unwrap()));
        let (nodes, settings) = (text::list(nodes), spelt(&pool.settings));
        let (level, busy, balanced, started) = (pool.level, pool.busy, pool.balanced, pool.counters.started);
        return format!(
            "level {level}, {nodes}, busy {busy}, balanced {balanced}, {started} started, {settings}"
        );
    }
    if let Some(bucket) = only_bucket(raw) {
        return format!("ready {}, {}, {}", bucket.map.ready, spread(&bucket), spelt(&bucket.values));
    }
    assert_eq!(decode::takers(raw), [""; 0]);
    if items(&raw["vBucketServerMap"]["vBucketMap"]).next().is_some() {
        // The short form that SDKs read says nothing of health, but its map is the full form's.
        let map = &raw["vBucketServerMap"];
        let full = json!({ "name": "b", "bucketType": "membase", "nodes": [], "vBucketServerMap": map });
        return format!("refused; its map alone: {}", spread(&only_bucket(&full).unwrap()));
    }
    match ConfigObject::AutoFailover.read(raw) {
        values if values.is_empty() => "refused".into(),
        values => spelt(&values),
    }
}

#[test]
#[ignore = "needs the folder that BALLAST_CAPTURES names"]
fn every_capture_is_understood_or_refused() {
    let folder = env::var_os("BALLAST_CAPTURES").expect("BALLAST_CAPTURES is not set");
    let files = fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    let found = files.filter_map(|file| {
        let name = file.file_name()?.to_str()?.strip_suffix(".json")?;
        Some((name.to_owned(), conclusion(&serde_json::from_slice(&fs::read(&file).unwrap()).unwrap())))
    });
    let expected = CONCLUSIONS.iter().map(|&(name, conclusion)| (name.into(), conclusion.into()));
    assert_eq!(found.collect::<BTreeMap<String, String>>(), expected.collect());
}
