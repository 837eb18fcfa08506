//! `/pools` and the cluster's own document.

use std::collections::BTreeMap;
use std::hash::{DefaultHasher, Hash, Hasher};

use serde_json::{Value, json};

use super::{Answer, Document, Exchange, Halt, nodes, ok, security};
use crate::cluster::Leader;
use crate::config::{Quotas, Service};
use crate::version::Level;
use crate::{Millis, Response, erlang};

/// A long poll answers this long after a change, so that changes close together give one answer.
const DEBOUNCE: Millis = 200;
pub const MIB: u64 = 1 << 20;
pub const MAX_BUCKETS: usize = 30;

/// Adds the fields of one object to another.
pub fn merge(into: &mut Value, from: Value) {
    if let (Value::Object(into), Value::Object(from)) = (into, from) {
        into.extend(from);
    }
}

/// The server's content hashes have 27 bits.
pub fn short_hash(content: impl Hash) -> u64 {
    let mut hasher = DefaultHasher::new();
    content.hash(&mut hasher);
    hasher.finish() >> 37
}

fn components(x: &Exchange) -> Value {
    let version = x.process().version.reported();
    json!({ "implementationVersion": version, "componentsVersion": { "ns_server": version } })
}

pub fn versions(x: &mut Exchange) -> Answer {
    ok(components(x))
}

pub fn root(x: &mut Exchange) -> Answer {
    let mut body = json!({
        "isAdminCreds": true, "isROAdminCreds": false, "isEnterprise": true,
        "allowedServices": Service::ALL.map(Service::name), "isDeveloperPreview": false, "packageVariant": "linux",
        "pools": [], "settings": [], "uuid": [],
    });
    merge(&mut body, components(x));
    if x.release >= Level::V7_6 {
        body["configProfile"] = json!("default");
    }
    if x.cluster.config.is_provisioned() {
        let uuid = &x.cluster.config.uuid;
        let link = |path: &str| format!("{path}?uuid={uuid}");
        body["uuid"] = json!(uuid);
        body["pools"] = json!([{ "name": "default", "uri": link("/pools/default"), "streamingUri": link("/poolsStreaming/default") }]);
        body["settings"] = json!({
            "maxParallelIndexers": link("/settings/maxParallelIndexers"),
            "viewUpdateDaemon": link("/settings/viewUpdateDaemon"),
        });
    }
    ok(body)
}

pub fn default(x: &mut Exchange) -> Answer {
    x.require_pool()?;
    let Some(wait) = x.call.query.get("waitChange") else {
        return Document::of_object(|body| document(x, body));
    };
    let wait: u32 = wait.parse().map_err(|_| Response::crashed())?;
    let etag = etag(x);
    let changed = x.call.query.get("etag") != Some(&etag);
    if changed {
        x.call.ends_at.get_or_insert(x.env.now + if x.first_run { 0 } else { DEBOUNCE });
    }
    let expiry = x.since + u64::from(wait);
    if !x.env.due(x.call.ends_at.map_or(expiry, |at| at.min(expiry))) {
        return Err(Halt::Wait);
    }
    Document::of_object(|body| document(x, body.put("etag", etag)))
}

/// Covers all of the document but uptimes, without building it.
fn etag(x: &Exchange) -> String {
    let (cluster, now) = (&*x.cluster, x.env.now);
    let statuses: Vec<_> = cluster.config.members.keys().map(|id| cluster.status(*id, None, now)).collect();
    let content = (&cluster.config.lineage, cluster.config.revision, statuses, cluster.unbalanced_services());
    short_hash((x.call.at, content)).to_string()
}

pub fn quotas(x: &Exchange, body: &mut Document) {
    for (service, field, ..) in Quotas::FIELDS {
        if service != Service::N1ql || x.level() >= Level::V7_6 {
            body.put(field, x.cluster.config.quotas.of(service));
        }
    }
}

/// Machines are not simulated: each has the same memory and an empty disk of the same size.
pub fn storage_totals(x: &Exchange, totals: &mut Document, nodes: u64) {
    let config = &x.cluster.config;
    let (quota, used, disk) =
        (config.quotas.of(Service::Kv) * MIB, config.bucket_quotas() * MIB, nodes::DISK * nodes);
    const UNUSED: &str = r#""used":0,"usedByData":0"#;
    totals.object("ram", |ram| {
        ram.put("total", Quotas::MACHINE_MIB * MIB * nodes)
            .put("quotaTotal", quota * nodes)
            .put("quotaUsed", used * nodes);
        ram.verbatim(UNUSED).put("quotaUsedPerNode", used).put("quotaTotalPerNode", quota);
    });
    totals.object("hdd", |hdd| {
        _ = hdd.put("total", disk).put("quotaTotal", disk).verbatim(UNUSED).put("free", disk)
    });
}

fn document(x: &Exchange, body: &mut Document) {
    let config = &x.cluster.config;
    let data_nodes = config.select(|member| member.runs(Service::Kv)).len() as u64;
    body.verbatim(r#""name":"default","alerts":[],"maxCollectionCount":1200,"maxScopeCount":1200"#)
        .list("nodes", config.by_name(), |node, (id, member)| nodes::entry(x, node, id, member, None))
        .list("bucketNames", &config.buckets, |it, bucket| {
            _ = it.put("bucketName", &bucket.name).put("uuid", &bucket.uuid)
        })
        .put("rebalanceStatus", if config.is_flagged_running() { "running" } else { "none" })
        .put("maxBucketCount", MAX_BUCKETS)
        .put("minReplicasCount", config.tuning.replicas_min)
        .verbatim(AUTO_COMPACTION)
        .put("counters", &config.counters)
        .put("clusterName", &config.name)
        .put("clusterEncryptionLevel", security::encryption_level(config))
        .object("storageTotals", |totals| storage_totals(x, totals, data_nodes));
    quotas(x, body);
    links(x, body);
    balance(x, body);
}

fn balance(x: &Exchange, body: &mut Document) {
    let balanced = x.cluster.is_balanced();
    body.put("balanced", balanced);
    if balanced || x.release < Level::V7_6 {
        return;
    }
    let services: Vec<_> = x.cluster.unbalanced_services().into_iter().map(Service::name).collect();
    if !services.is_empty() {
        body.list("servicesNeedRebalance", [services], |entry, services| {
            entry
                .put("code", "service_not_balanced")
                .put("description", "Service needs rebalance.")
                .put("services", services);
        });
    }
    let mut causes = BTreeMap::<_, Vec<_>>::new();
    for (bucket, cause) in x.cluster.unbalanced_buckets() {
        causes.entry(cause).or_default().push(&bucket.name);
    }
    if !causes.is_empty() {
        body.list("bucketsNeedRebalance", causes, |entry, ((code, description), buckets)| {
            entry.put("code", code).put("description", description).put("buckets", buckets);
        });
    }
}

/// Each `$` is the cluster's UUID.
const LINKS: &str = concat!(
    r#""controllers":{"addNode":{"uri":"/controller/addNodeV2?uuid=$"},"#,
    r#""rebalance":{"uri":"/controller/rebalance?uuid=$"},"failOver":{"uri":"/controller/failOver?uuid=$"},"#,
    r#""startGracefulFailover":{"uri":"/controller/startGracefulFailover?uuid=$"},"#,
    r#""reAddNode":{"uri":"/controller/reAddNode?uuid=$"},"reFailOver":{"uri":"/controller/reFailOver?uuid=$"},"#,
    r#""ejectNode":{"uri":"/controller/ejectNode?uuid=$"},"#,
    r#""setRecoveryType":{"uri":"/controller/setRecoveryType?uuid=$"},"#,
    r#""setAutoCompaction":{"uri":"/controller/setAutoCompaction?uuid=$","#,
    r#""validateURI":"/controller/setAutoCompaction?just_validate=1"},"#,
    r#""clusterLogsCollection":{"startURI":"/controller/startLogsCollection?uuid=$","#,
    r#""cancelURI":"/controller/cancelLogsCollection?uuid=$"},"#,
    r#""replication":{"createURI":"/controller/createReplication?uuid=$","#,
    r#""validateURI":"/controller/createReplication?just_validate=1"}},"#,
    r#""remoteClusters":{"uri":"/pools/default/remoteClusters?uuid=$","#,
    r#""validateURI":"/pools/default/remoteClusters?just_validate=1"},"#,
    r#""alertsSilenceURL":"/controller/resetAlerts?uuid=$&token=0","#,
    r#""stopRebalanceUri":"/controller/stopRebalance?uuid=$","#,
    r#""rebalanceProgressUri":"/pools/default/rebalanceProgress","nodeStatusesUri":"/nodeStatuses","#,
    r#""indexStatusURI":"/indexStatus?v=0","trustedCAsURI":"/pools/default/trustedCAs?v=0","#,
    r#""checkPermissionsURI":"/pools/default/checkPermissions?v=0""#,
);

fn links(x: &Exchange, body: &mut Document) {
    let config = &x.cluster.config;
    let (uuid, version) = (&config.uuid, short_hash(config.revision));
    let tasks = short_hash(config.last_operation.as_ref().map(|last| &last.status_id));
    body.template(LINKS, uuid)
        .object("buckets", |links| {
            links.put("uri", format_args!("/pools/default/buckets?v={version}&uuid={uuid}"));
            links.verbatim(
                r#""terseBucketsBase":"/pools/default/b/","terseStreamingBucketsBase":"/pools/default/bs/""#,
            );
        })
        .object("tasks", |links| _ = links.put("uri", format_args!("/pools/default/tasks?v={tasks}")))
        .put("nodeServicesUri", format_args!("/pools/default/nodeServices?v={version}"))
        .put("serverGroupsUri", format_args!("/pools/default/serverGroups?v={version}"));
}

pub const AUTO_COMPACTION: &str = concat!(
    r#""autoCompactionSettings":{"parallelDBAndViewCompaction":false,"magmaFragmentationPercentage":50,"#,
    r#""databaseFragmentationThreshold":{"percentage":30,"size":"undefined"},"#,
    r#""viewFragmentationThreshold":{"percentage":30,"size":"undefined"},"indexCompactionMode":"circular","#,
    r#""indexCircularCompaction":{"daysOfWeek":"Sunday,Monday,Tuesday,Wednesday,Thursday,Friday,Saturday","#,
    r#""interval":{"fromHour":0,"toHour":0,"fromMinute":0,"toMinute":0,"abortOutside":false}},"#,
    r#""indexFragmentationThreshold":{"percentage":30}}"#,
);

pub fn terse(x: &mut Exchange) -> Answer {
    x.require_pool()?;
    let config = &x.cluster.config;
    let orchestrator = match x.cluster.leader {
        Leader::Elected(member) => config.members.get(&member).map(|member| erlang::otp(&member.name)),
        Leader::Vacant { .. } => None,
    };
    ok(json!({
        "clusterUUID": config.uuid,
        "orchestrator": orchestrator.as_deref().unwrap_or("undefined"),
        "isBalanced": x.cluster.is_balanced(),
        "clusterCompatVersion": config.level.to_string(),
    }))
}
