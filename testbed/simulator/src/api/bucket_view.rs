//! Documents about buckets.

use serde_json::{Value, json};

use super::buckets::named_bucket;
use super::pools::{MIB, merge};
use super::{Answer, Exchange, nodes, ok};
use crate::Response;
use crate::config::{Bucket, BucketKind, Member, MemberId, VbucketMap};
use crate::version::Level;

pub fn list(x: &mut Exchange) -> Answer {
    if x.cluster.ghost.as_ref().is_some_and(|ghost| ghost.forced_out) && !x.cluster.config.buckets.is_empty()
    {
        return Err(Response::crashed().into());
    }
    let mut buckets: Vec<_> = x.cluster.config.buckets.iter().collect();
    buckets.sort_by_key(|bucket| &bucket.name);
    ok(buckets.into_iter().map(|bucket| document(x, bucket)).collect())
}

pub fn one(x: &mut Exchange) -> Answer {
    ok(document(x, &x.cluster.config.buckets[named_bucket(x)?]))
}

fn document(x: &Exchange, bucket: &Bucket) -> Value {
    let mut servers = x.cluster.config.by_name();
    servers.retain(|(id, _)| bucket.servers.contains(id));
    let path = format!("/pools/default/buckets/{}", bucket.name);
    let control = |action: &str| format!("{path}/controller/{action}");
    let quota = bucket.settings.quota_mib * MIB;
    // The server lists them in another order than `serverList`, so a client must not pair them by position.
    let entries = servers.iter().rev().map(|(id, member)| nodes::entry(x, *id, member, Some(bucket)));
    let mut body = json!({
        "name": bucket.name, "uuid": bucket.uuid,
        "uri": format!("{path}?bucket_uuid={}", bucket.uuid),
        "streamingUri": format!("/pools/default/bucketsStreaming/{}?bucket_uuid={}", bucket.name, bucket.uuid),
        "bucketCapabilitiesVer": "", "bucketCapabilities": ["cbhello", "nodesExt"],
        "localRandomKeyUri": format!("{path}/localRandomKey"),
        "controllers": {
            "compactAll": control("compactBucket"), "compactDB": control("compactDatabases"),
            "purgeDeletes": control("unsafePurgeBucket"), "startRecovery": control("startRecovery"),
        },
        "nodes": entries.collect::<Value>(),
        "stats": {
            "uri": format!("{path}/stats"), "directoryURI": format!("{path}/stats/Directory"),
            "nodeStatsListURI": format!("{path}/nodes"),
        },
        "quota": { "ram": quota * servers.len() as u64, "rawRAM": quota },
        "basicStats": {
            "quotaPercentUsed": 0, "opsPerSec": 0, "diskFetches": 0, "itemCount": 0, "diskUsed": 0, "dataUsed": 0,
            "memUsed": 0, "vbActiveNumNonResident": 0,
        },
    });
    if bucket.settings.flush_enabled {
        body["controllers"]["flush"] = json!(control("doFlush"));
    }
    if bucket.settings.kind != BucketKind::Memcached && x.call.query.get("skipMap") != Some("true") {
        body["vBucketServerMap"] = server_map(x, bucket, &servers);
    }
    merge(&mut body, settings(x, bucket, &path));
    body
}

fn settings(x: &Exchange, bucket: &Bucket, path: &str) -> Value {
    let settings = &bucket.settings;
    let mut body = match settings.kind {
        BucketKind::Couchbase => json!({
            "bucketType": "membase", "storageBackend": settings.storage_backend, "autoCompactionSettings": false,
            "replicaIndex": settings.replica_index, "ddocs": { "uri": format!("{path}/ddocs") },
        }),
        BucketKind::Ephemeral => json!({ "bucketType": "ephemeral", "purgeInterval": 1 }),
        BucketKind::Memcached => json!({ "bucketType": "memcached", "autoCompactionSettings": false }),
    };
    let (mapped, recent) = (settings.kind != BucketKind::Memcached, x.level() >= Level::V7_6);
    merge(
        &mut body,
        json!({
            "nodeLocator": if mapped { "vbucket" } else { "ketama" }, "authType": "sasl",
            "replicaNumber": settings.replicas, "threadsNumber": settings.threads,
            "evictionPolicy": settings.eviction_policy, "durabilityMinLevel": settings.durability,
            "conflictResolutionType": settings.conflict_resolution, "maxTTL": settings.max_ttl,
            "compressionMode": settings.compression,
        }),
    );
    if mapped {
        body["collectionsManifestUid"] = json!(format!("{:x}", bucket.manifest.uid));
    }
    if recent {
        let added = json!({ "rank": settings.rank, "versionPruningWindowHrs": 720, "workloadPatternDefault": "undefined" });
        merge(&mut body, added);
    }
    if mapped && recent {
        let added = json!({
            "numVBuckets": settings.vbuckets, "enableCrossClusterVersioning": false, "pitrEnabled": false,
            "pitrGranularity": 600, "pitrMaxHistoryAge": 86400,
        });
        merge(&mut body, added);
    }
    body
}

fn server_map(x: &Exchange, bucket: &Bucket, servers: &[(MemberId, &Member)]) -> Value {
    let index = |slot: &Option<MemberId>| {
        servers.iter().position(|(id, _)| Some(*id) == *slot).map_or(-1, |at| at as i64)
    };
    let chains = |map: &VbucketMap| {
        map.chains().map(|chain| chain.iter().map(index).collect::<Value>()).collect::<Value>()
    };
    let hosts = servers.iter().map(|(id, member)| format!("{}:11210", nodes::public_host(x, *id, member)));
    let mut body = json!({ "hashAlgorithm": "CRC", "numReplicas": bucket.settings.replicas, "serverList": hosts.collect::<Value>() });
    body["vBucketMap"] = bucket.map.as_ref().map_or(json!([]), chains);
    if let Some(forward) = &bucket.forward_map {
        body["vBucketMapForward"] = chains(forward);
    }
    body
}
