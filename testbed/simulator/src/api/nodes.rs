//! Documents about nodes.

use serde_json::{Value, json};

use super::pools::{MIB, quotas, short_hash, storage_totals};
use super::{Answer, Document, Exchange, network, ok};
use crate::config::{Bucket, BucketKind, Member, MemberId, Quotas, Service, UNNAMED};
use crate::version::Level;
use crate::{Response, Status, erlang};

/// Bytes.
pub const DISK: u64 = 256 << 30;
/// The alternate ports that a node's entry shows. `nodeServices` shows all.
const ENTRY_PORTS: [&str; 5] = ["mgmt", "mgmtSSL", "kv", "capi", "capiSSL"];

fn group_name<'a>(x: &'a Exchange, member: &Member) -> &'a str {
    x.cluster.config.group(Some(&member.group)).map_or("", |group| &group.name)
}

/// The host by which clients can reach a member. An unnamed one goes by its address.
pub fn public_host(x: &Exchange, id: MemberId, member: &Member) -> String {
    match x.cluster.processes.get(&id) {
        Some(process) if member.name == UNNAMED => process.address.to_string(),
        _ => member.name.clone(),
    }
}

/// One element of `nodes`, in the cluster's document or in a bucket's.
pub fn entry(x: &Exchange, entry: &mut Document, id: MemberId, member: &Member, bucket: Option<&Bucket>) {
    let host = public_host(x, id, member);
    let configured = if member.name == UNNAMED { "127.0.0.1" } else { &host };
    let links = &member.network;
    entry
        .put("clusterMembership", member.membership)
        .put("recoveryType", member.recovery)
        .put("status", x.cluster.status(id, bucket, x.env.now))
        .put("otpNode", erlang::otp(&member.name))
        .put("hostname", format_args!("{host}:8091"))
        .put("nodeUUID", &member.uuid)
        .put("clusterCompatibility", x.level().number())
        .verbatim(
            r#""ports":{"direct":11210,"httpsMgmt":18091,"httpsCAPI":18092,"distTCP":21100,"distTLS":21150}"#,
        )
        .put("services", &member.services)
        .put("nodeEncryption", links.in_use.encrypted)
        .put("nodeEncryptionClientCertVerification", links.verifies_clients)
        .put("configuredHostname", format_args!("{configured}:8091"))
        .put("addressFamily", links.in_use.family())
        .put("addressFamilyOnly", links.family_only)
        .list("externalListeners", &links.listeners, |it, listener| {
            it.put("afamily", listener.family()).put("nodeEncryption", listener.encrypted);
        })
        .put("nodeHash", short_hash(&member.uuid));
    heartbeat(x, entry, id, member);
    if let Some(addresses) = network::alternate(member, |port| ENTRY_PORTS.contains(&port)) {
        entry.put("alternateAddresses", addresses);
    }
    if member.has_data() && bucket.is_none_or(|bucket| bucket.settings.kind != BucketKind::Memcached) {
        let views = bucket.map(|bucket| format!("{}%2B{}", bucket.name, bucket.uuid)).unwrap_or_default();
        entry.put("couchApiBase", format_args!("http://{host}:8092/{views}"));
        entry.put("couchApiBaseHTTPS", format_args!("https://{host}:18092/{views}"));
    }
    if id == x.call.at {
        entry.put("thisNode", true);
    }
    if x.release > Level::V7_0 {
        entry.put("serverGroup", group_name(x, member));
    }
    if x.release >= Level::V8_0 {
        entry.put("prod", "server").put("prodName", "Couchbase Server");
    }
    if bucket.is_some() {
        entry.put("replication", u8::from(x.cluster.is_reachable(id)));
    }
}

/// The fields that come from a node's heartbeats, of which the answering node may have had none.
fn heartbeat(x: &Exchange, entry: &mut Document, id: MemberId, member: &Member) {
    let heard = x.cluster.loss(id).is_none_or(|loss| loss.since > x.process().started_at);
    let process = x.cluster.processes.get(&id).filter(|_| heard);
    let uptime = process.map_or(0, |process| (x.env.now - process.started_at) / 1_000);
    let (memory, reserved) =
        if heard { (Quotas::MACHINE_MIB * MIB, Quotas::MACHINE_MIB * 4 / 5) } else { (0, 0) };
    if heard {
        entry
            .put("version", member.version.reported())
            .verbatim(r#""os":"x86_64-pc-linux-gnu","cpuCount":4"#);
        entry.object("systemStats", |stats| {
            stats.verbatim(r#""cpu_utilization_rate":0,"cpu_stolen_rate":0,"swap_total":0,"swap_used":0"#);
            stats.put("mem_total", memory).put("mem_free", memory).put("mem_limit", memory);
            stats.verbatim(r#""cpu_cores_available":4,"allocstall":0"#);
        });
    } else {
        entry.verbatim(r#""version":"unknown","os":"unknown","cpuCount":0,"systemStats":{}"#);
    }
    entry.verbatim(r#""interestingStats":{}"#).put("uptime", format_args!("{uptime}"));
    entry.put("memoryTotal", memory).put("memoryFree", memory);
    entry.put("mcdMemoryReserved", reserved).put("mcdMemoryAllocated", reserved);
}

pub fn one(x: &mut Exchange) -> Answer {
    let name = x.segment(1);
    let id = if name == "self" { Some(x.call.at) } else { x.find(&name) };
    let id = id.ok_or_else(|| Response::json(404, "Node is unknown to this cluster.".into()))?;
    let member = &x.cluster.config.members[&id];
    let paths = &member.paths;
    let storage = json!({ "ssd": [], "hdd": [{
        "path": paths.data, "index_path": paths.index, "cbas_dirs": paths.analytics,
        "eventing_path": paths.eventing, "java_home": "", "quotaMb": "none", "state": "ok",
    }] });
    Document::of_object(|body| {
        body.put(
            "availableStorage",
            json!({ "hdd": [{ "path": "/", "sizeKBytes": DISK >> 10, "usagePercent": 0 }] }),
        );
        body.object("storageTotals", |totals| storage_totals(x, totals, 1)).put("storage", storage);
        entry(x, body, id, member, None);
        quotas(x, body);
    })
}

pub fn statuses(x: &mut Exchange) -> Answer {
    let maps = || x.cluster.config.buckets.iter().flat_map(|bucket| &bucket.map);
    let status = |(id, member): (MemberId, &Member)| {
        let reachable = x.cluster.is_reachable(id);
        let mut entry = json!({
            "status": if reachable { Status::Healthy } else { Status::Unhealthy },
            "otpNode": erlang::otp(&member.name), "dataless": !member.has_data(), "replication": u8::from(reachable),
        });
        if reachable {
            entry["gracefulFailoverPossible"] =
                json!(member.has_data() && maps().all(|map| map.would_lose(&[id]) == 0));
        }
        (format!("{}:8091", public_host(x, id, member)), entry)
    };
    ok(x.cluster.config.by_name().into_iter().map(status).collect())
}

fn ports(service: Service) -> &'static [(&'static str, u16)] {
    match service {
        Service::Kv => {
            &[("capi", 8092), ("capiSSL", 18092), ("kv", 11210), ("kvSSL", 11207), ("projector", 9999)]
        }
        Service::N1ql => &[("n1ql", 8093), ("n1qlSSL", 18093)],
        Service::Index => &[
            ("indexAdmin", 9100),
            ("indexScan", 9101),
            ("indexHttp", 9102),
            ("indexStreamInit", 9103),
            ("indexStreamCatchup", 9104),
            ("indexStreamMaint", 9105),
            ("indexHttps", 19102),
        ],
        Service::Fts => &[("fts", 8094), ("ftsSSL", 18094)],
        Service::Cbas => &[("cbas", 8095), ("cbasSSL", 18095)],
        Service::Eventing => &[("eventingAdminPort", 8096), ("eventingSSL", 18096)],
        Service::Backup => &[("backupAPI", 8097), ("backupAPIHTTPS", 18097)],
    }
}

/// The ports of a node with these services, by name.
pub fn ports_of(services: impl Iterator<Item = Service>) -> impl Iterator<Item = (&'static str, u16)> {
    services.flat_map(ports).copied().chain([("mgmt", 8091), ("mgmtSSL", 18091)])
}

pub fn services(x: &mut Exchange) -> Answer {
    let config = &x.cluster.config;
    let node = |(id, member): (MemberId, &Member)| {
        let running = member.services.iter().copied().filter(|service| member.runs(*service));
        let mut node = json!({
            "services": ports_of(running).collect::<Value>(), "serverGroup": group_name(x, member),
        });
        if member.name != UNNAMED {
            node["hostname"] = json!(member.name);
        }
        if let Some(addresses) = network::alternate(member, |_| true) {
            node["alternateAddresses"] = addresses;
        }
        if id == x.call.at {
            node["thisNode"] = json!(true);
        }
        node
    };
    let nodes: Value =
        config.by_name().into_iter().filter(|(_, member)| member.is_active()).map(node).collect();
    let mut body = json!({
        "rev": config.revision, "revEpoch": 1, "nodesExt": nodes, "clusterUUID": config.uuid, "clusterName": config.name,
        "clusterCapabilitiesVer": [1, 0], "clusterCapabilities": { "n1ql": ["enhancedPreparedStatements"] },
    });
    if x.level() >= Level::V7_6 {
        body["clusterCapabilities"] = json!({
            "n1ql": [
                "costBasedOptimizer", "indexAdvisor", "javaScriptFunctions", "inlineFunctions",
                "enhancedPreparedStatements", "readFromReplica",
            ],
            "search": ["vectorSearch", "scopedSearchIndex"],
        });
    }
    ok(body)
}
