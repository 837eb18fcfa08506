//! Documents about buckets.

use super::buckets::named_bucket;
use super::pools::MIB;
use super::{Answer, Document, Exchange, nodes};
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
    Document::of_list(buckets, |body, bucket| document(x, body, bucket))
}

pub fn one(x: &mut Exchange) -> Answer {
    let bucket = &x.cluster.config.buckets[named_bucket(x)?];
    Document::of_object(|body| document(x, body, bucket))
}

const STATISTICS: &str = concat!(
    r#""basicStats":{"quotaPercentUsed":0,"opsPerSec":0,"diskFetches":0,"itemCount":0,"diskUsed":0,"#,
    r#""dataUsed":0,"memUsed":0,"vbActiveNumNonResident":0}"#,
);

/// A bucket's name has no character that JSON escapes.
fn document(x: &Exchange, body: &mut Document, bucket: &Bucket) {
    let mut servers = x.cluster.config.by_name();
    servers.retain(|(id, _)| bucket.servers.contains(id));
    let (name, uuid) = (&bucket.name, &bucket.uuid);
    let path = format!("/pools/default/buckets/{name}");
    let quota = bucket.settings.quota_mib * MIB;
    body.put("name", name)
        .put("uuid", uuid)
        .put("uri", format_args!("{path}?bucket_uuid={uuid}"))
        .put("streamingUri", format_args!("/pools/default/bucketsStreaming/{name}?bucket_uuid={uuid}"))
        .verbatim(r#""bucketCapabilitiesVer":"","bucketCapabilities":["cbhello","nodesExt"]"#)
        .put("localRandomKeyUri", format_args!("{path}/localRandomKey"))
        .object("controllers", |links| {
            links.template(r#""compactAll":"$/controller/compactBucket","compactDB":"$/controller/compactDatabases""#, &path);
            links.template(r#""purgeDeletes":"$/controller/unsafePurgeBucket","startRecovery":"$/controller/startRecovery""#, &path);
            if bucket.settings.flush_enabled {
                links.put("flush", format_args!("{path}/controller/doFlush"));
            }
        })
        // The server lists them in another order than `serverList`, so a client must not pair them by position.
        .list("nodes", servers.iter().rev(), |node, (id, member)| nodes::entry(x, node, *id, member, Some(bucket)))
        .template(r#""stats":{"uri":"$/stats","directoryURI":"$/stats/Directory","nodeStatsListURI":"$/nodes"}"#, &path)
        .object("quota", |it| _ = it.put("ram", quota * servers.len() as u64).put("rawRAM", quota))
        .verbatim(STATISTICS);
    if bucket.settings.kind != BucketKind::Memcached && x.call.query.get("skipMap") != Some("true") {
        body.object("vBucketServerMap", |map| server_map(x, map, bucket, &servers));
    }
    settings(x, body, bucket, &path);
}

fn settings(x: &Exchange, body: &mut Document, bucket: &Bucket, path: &str) {
    let settings = &bucket.settings;
    match settings.kind {
        BucketKind::Couchbase => body
            .template(
                r#""bucketType":"membase","autoCompactionSettings":false,"ddocs":{"uri":"$/ddocs"}"#,
                path,
            )
            .put("storageBackend", &settings.storage_backend)
            .put("replicaIndex", settings.replica_index),
        BucketKind::Ephemeral => body.verbatim(r#""bucketType":"ephemeral","purgeInterval":1"#),
        BucketKind::Memcached => body.verbatim(r#""bucketType":"memcached","autoCompactionSettings":false"#),
    };
    let (mapped, recent) = (settings.kind != BucketKind::Memcached, x.level() >= Level::V7_6);
    body.put("nodeLocator", if mapped { "vbucket" } else { "ketama" })
        .put("authType", "sasl")
        .put("replicaNumber", settings.replicas)
        .put("threadsNumber", settings.threads)
        .put("evictionPolicy", &settings.eviction_policy)
        .put("durabilityMinLevel", &settings.durability)
        .put("conflictResolutionType", &settings.conflict_resolution)
        .put("maxTTL", settings.max_ttl)
        .put("compressionMode", &settings.compression);
    if mapped {
        body.put("collectionsManifestUid", format_args!("{:x}", bucket.manifest.uid));
    }
    if recent {
        body.put("rank", settings.rank)
            .verbatim(r#""versionPruningWindowHrs":720,"workloadPatternDefault":"undefined""#);
    }
    if mapped && recent {
        body.put("numVBuckets", settings.vbuckets).put("enableCrossClusterVersioning", false);
        body.verbatim(r#""pitrEnabled":false,"pitrGranularity":600,"pitrMaxHistoryAge":86400"#);
    }
}

fn server_map(x: &Exchange, body: &mut Document, bucket: &Bucket, servers: &[(MemberId, &Member)]) {
    let index = |slot: &Option<MemberId>| {
        servers.iter().position(|(id, _)| Some(*id) == *slot).map_or(-1, |at| at as i64)
    };
    let chains = |map: &VbucketMap| -> Vec<Vec<_>> {
        map.chains().map(|chain| chain.iter().map(index).collect()).collect()
    };
    let hosts = servers.iter().map(|(id, member)| format!("{}:11210", nodes::public_host(x, *id, member)));
    body.put("hashAlgorithm", "CRC").put("numReplicas", bucket.settings.replicas);
    body.put("serverList", hosts.collect::<Vec<_>>());
    body.put("vBucketMap", bucket.map.as_ref().map(chains).unwrap_or_default());
    if let Some(forward) = &bucket.forward_map {
        body.put("vBucketMapForward", chains(forward));
    }
}
