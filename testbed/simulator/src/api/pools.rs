//! `/pools` and the cluster's own document.

use std::collections::BTreeMap;
use std::hash::{DefaultHasher, Hash, Hasher};

use serde_json::{Value, json};

use super::{Answer, Exchange, Halt, nodes, ok, security};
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
    let Some(wait) = x.call.query.get("waitChange") else { return ok(document(x)) };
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
    let mut body = document(x);
    body["etag"] = json!(etag);
    ok(body)
}

/// Covers all of the document but uptimes, without building it.
fn etag(x: &Exchange) -> String {
    let (cluster, now) = (&*x.cluster, x.env.now);
    let statuses: Vec<_> = cluster.config.members.keys().map(|id| cluster.status(*id, None, now)).collect();
    let content = (&cluster.config.lineage, cluster.config.revision, statuses, cluster.unbalanced_services());
    short_hash((x.call.at, content)).to_string()
}

pub fn quotas(x: &Exchange) -> Value {
    let shown = Quotas::FIELDS
        .into_iter()
        .filter(|(service, ..)| *service != Service::N1ql || x.level() >= Level::V7_6);
    shown.map(|(service, field, ..)| (field, x.cluster.config.quotas.of(service))).collect()
}

/// Machines are not simulated: each has the same memory and an empty disk of the same size.
pub fn storage_totals(x: &Exchange, nodes: u64) -> Value {
    let config = &x.cluster.config;
    let (quota, used, disk) =
        (config.quotas.of(Service::Kv) * MIB, config.bucket_quotas() * MIB, nodes::DISK * nodes);
    json!({
        "ram": {
            "total": Quotas::MACHINE_MIB * MIB * nodes, "quotaTotal": quota * nodes, "quotaUsed": used * nodes,
            "used": 0, "usedByData": 0, "quotaUsedPerNode": used, "quotaTotalPerNode": quota,
        },
        "hdd": { "total": disk, "quotaTotal": disk, "used": 0, "usedByData": 0, "free": disk },
    })
}

fn document(x: &Exchange) -> Value {
    let config = &x.cluster.config;
    let members = config.by_name().into_iter();
    let buckets =
        config.buckets.iter().map(|bucket| json!({ "bucketName": bucket.name, "uuid": bucket.uuid }));
    let data_nodes = config.select(|member| member.runs(Service::Kv)).len() as u64;
    let mut body = json!({
        "name": "default",
        "nodes": members.map(|(id, member)| nodes::entry(x, id, member, None)).collect::<Value>(),
        "bucketNames": buckets.collect::<Value>(),
        "alerts": [],
        "rebalanceStatus": if config.is_flagged_running() { "running" } else { "none" },
        "maxBucketCount": MAX_BUCKETS, "maxCollectionCount": 1200, "maxScopeCount": 1200, "minReplicasCount": config.tuning.replicas_min,
        "autoCompactionSettings": auto_compaction(),
        "counters": config.counters,
        "clusterName": config.name,
        "clusterEncryptionLevel": security::encryption_level(config),
        "balanced": x.cluster.is_balanced(),
        "storageTotals": storage_totals(x, data_nodes),
    });
    merge(&mut body, quotas(x));
    merge(&mut body, links(x));
    if x.release >= Level::V7_6 {
        add_imbalances(x, &mut body);
    }
    body
}

fn add_imbalances(x: &Exchange, body: &mut Value) {
    let services: Vec<_> = x.cluster.unbalanced_services().into_iter().map(Service::name).collect();
    if !services.is_empty() {
        body["servicesNeedRebalance"] = json!([{ "code": "service_not_balanced", "description": "Service needs rebalance.", "services": services }]);
    }
    let mut causes = BTreeMap::<_, Vec<_>>::new();
    for (bucket, cause) in x.cluster.unbalanced_buckets() {
        causes.entry(cause).or_default().push(&bucket.name);
    }
    if !causes.is_empty() {
        let entry = |((code, description), buckets)| json!({ "code": code, "description": description, "buckets": buckets });
        body["bucketsNeedRebalance"] = causes.into_iter().map(entry).collect();
    }
}

fn links(x: &Exchange) -> Value {
    let config = &x.cluster.config;
    let controller = |name: &str| format!("/controller/{name}?uuid={}", config.uuid);
    let validate = |name: &str| format!("/controller/{name}?just_validate=1");
    let simple = [
        "rebalance",
        "failOver",
        "startGracefulFailover",
        "reAddNode",
        "reFailOver",
        "ejectNode",
        "setRecoveryType",
    ];
    let mut controllers: Value =
        simple.into_iter().map(|name| (name, json!({ "uri": controller(name) }))).collect();
    merge(
        &mut controllers,
        json!({
            "addNode": { "uri": controller("addNodeV2") },
            "setAutoCompaction": { "uri": controller("setAutoCompaction"), "validateURI": validate("setAutoCompaction") },
            "clusterLogsCollection": {
                "startURI": controller("startLogsCollection"), "cancelURI": controller("cancelLogsCollection"),
            },
            "replication": { "createURI": controller("createReplication"), "validateURI": validate("createReplication") },
        }),
    );
    let (uuid, version) = (&config.uuid, short_hash(config.revision));
    let tasks = short_hash(config.last_operation.as_ref().map(|last| &last.status_id));
    json!({
        "controllers": controllers,
        "buckets": {
            "uri": format!("/pools/default/buckets?v={version}&uuid={uuid}"),
            "terseBucketsBase": "/pools/default/b/", "terseStreamingBucketsBase": "/pools/default/bs/",
        },
        "remoteClusters": {
            "uri": format!("/pools/default/remoteClusters?uuid={uuid}"),
            "validateURI": "/pools/default/remoteClusters?just_validate=1",
        },
        "alertsSilenceURL": format!("{}&token=0", controller("resetAlerts")),
        "rebalanceProgressUri": "/pools/default/rebalanceProgress",
        "stopRebalanceUri": controller("stopRebalance"),
        "nodeStatusesUri": "/nodeStatuses",
        "nodeServicesUri": format!("/pools/default/nodeServices?v={version}"),
        "tasks": { "uri": format!("/pools/default/tasks?v={tasks}") },
        "indexStatusURI": "/indexStatus?v=0",
        "trustedCAsURI": "/pools/default/trustedCAs?v=0",
        "checkPermissionsURI": "/pools/default/checkPermissions?v=0",
        "serverGroupsUri": format!("/pools/default/serverGroups?v={version}"),
    })
}

pub fn auto_compaction() -> Value {
    let threshold = json!({ "percentage": 30, "size": "undefined" });
    json!({
        "parallelDBAndViewCompaction": false, "magmaFragmentationPercentage": 50,
        "databaseFragmentationThreshold": threshold, "viewFragmentationThreshold": threshold,
        "indexCompactionMode": "circular",
        "indexCircularCompaction": {
            "daysOfWeek": "Sunday,Monday,Tuesday,Wednesday,Thursday,Friday,Saturday",
            "interval": { "fromHour": 0, "toHour": 0, "fromMinute": 0, "toMinute": 0, "abortOutside": false },
        },
        "indexFragmentationThreshold": { "percentage": 30 },
    })
}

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
