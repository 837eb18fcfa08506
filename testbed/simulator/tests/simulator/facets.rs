//! What is compared of a response. The same functions read recorded and simulated ones.
//!
//! The real server changes the parts of a document a few milliseconds apart, in no fixed order. So each
//! document is split into facets, and the order of states is compared within each facet.

use std::collections::BTreeMap;

use serde_json::{Value, json};

pub type Facets = BTreeMap<String, Value>;

pub const COUNTER: &str = "counter ";

fn items(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().into_iter().flatten()
}

fn fields(object: &Value) -> impl Iterator<Item = (&String, &Value)> {
    object.as_object().into_iter().flatten()
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

fn pick(object: &Value, keys: &[&str]) -> Facets {
    keys.iter().map(|key| ((*key).to_owned(), object[key].clone())).collect()
}

/// The server wraps Erlang terms by their length, which differs with the host names.
pub fn unwrapped(text: &str) -> String {
    text.split('\n').map(str::trim_start).collect()
}

fn statuses(nodes: &Value) -> impl Iterator<Item = (String, Value)> {
    items(nodes).map(|node| (format!("status of {}", text(&node["otpNode"])), node["status"].clone()))
}

/// Most recordings are trimmed of these fields, and then say nothing about them.
fn place(node: &Value) -> Facets {
    node.get("serverGroup").map_or(Facets::new(), |_| pick(node, &["serverGroup", "alternateAddresses"]))
}

fn server_groups(body: &Value) -> Facets {
    let nodes = |group: &Value| {
        items(&group["nodes"]).map(|node| json!([node["otpNode"], node["serverGroup"]])).collect()
    };
    let groups = items(&body["groups"]).map(|group| (text(&group["name"]), nodes(group)));
    Facets::from([("groups".into(), json!(groups.collect::<BTreeMap<_, Value>>()))])
}

/// Users, groups and roles come in no fixed order, and what is generated in them can only agree in length.
fn unordered(value: &Value) -> Value {
    match value {
        Value::Array(list) => {
            let mut list: Vec<_> = list.iter().map(unordered).collect();
            list.sort_by_key(Value::to_string);
            list.into()
        }
        Value::Object(object) => {
            let field = |(key, value): (&String, &Value)| match key.as_str() {
                "uuid" | "password_change_date" => (key.clone(), text(value).len().into()),
                _ => (key.clone(), unordered(value)),
            };
            let mut object = Value::from_iter(object.iter().map(field));
            object.sort_all_objects();
            object
        }
        _ => value.clone(),
    }
}

/// Every text, and how the last rebalance or failover ended, as far as the name of its reason.
fn log(body: &Value) -> Facets {
    let texts = || items(&body["list"]).map(|entry| text(&entry["text"]));
    let is_outcome = |text: &&str| {
        let rest = ["Rebalance ", "Failover ", "Graceful failover "]
            .iter()
            .find_map(|title| text.strip_prefix(title));
        rest.is_some_and(|rest| {
            ["completed", "exited", "stopped", "interrupted"].iter().any(|how| rest.starts_with(how))
        })
    };
    let outcome = texts().filter(is_outcome).last().and_then(|text| text.split([',', '\n']).next());
    let others = texts().filter(|text| !is_outcome(text)).map(|text| (unwrapped(text), true.into()));
    others.chain(outcome.map(|outcome| ("last outcome".into(), outcome.into()))).collect()
}

fn pool(body: &Value) -> Facets {
    let member = |node: &Value| {
        let recovery = node["recoveryType"].as_str().unwrap_or("none");
        format!("{} {} {recovery}", text(&node["otpNode"]), text(&node["clusterMembership"]))
    };
    let mut facets = pick(body, &["rebalanceStatus", "balanced"]);
    facets.insert("members".into(), items(&body["nodes"]).map(member).collect());
    facets.extend(statuses(&body["nodes"]));
    facets.extend(items(&body["nodes"]).flat_map(|node| prefixed(text(&node["otpNode"]), place(node))));
    facets.extend(fields(&body["counters"]).map(|(name, count)| (format!("{COUNTER}{name}"), count.clone())));
    facets
}

fn tasks(body: &Value) -> Facets {
    let task = &body[0];
    let state = json!([task["status"], task["errorMessage"], task["statusIsStale"] == true]);
    let warming = items(body).any(|task| task["type"] == "warming_up");
    Facets::from([
        ("task".into(), state),
        ("subtype".into(), task["subtype"].clone()),
        ("warming".into(), warming.into()),
    ])
}

fn bucket(body: &Value) -> Facets {
    let settings = [
        "bucketType",
        "storageBackend",
        "replicaNumber",
        "replicaIndex",
        "quota",
        "evictionPolicy",
        "durabilityMinLevel",
        "conflictResolutionType",
        "maxTTL",
        "compressionMode",
    ];
    let map = &body["vBucketServerMap"];
    let mut facets = pick(body, &settings);
    facets.extend(statuses(&body["nodes"]));
    facets.insert("serverList".into(), map["serverList"].clone());
    facets.insert("chain length".into(), items(&map["vBucketMap"][0]).count().into());
    facets.insert("any lost".into(), items(&map["vBucketMap"]).any(|chain| chain[0] == -1).into());
    facets
}

fn prefixed(prefix: &str, facets: Facets) -> impl Iterator<Item = (String, Value)> {
    facets.into_iter().map(move |(name, value)| (format!("{prefix}: {name}"), value))
}

fn document(path: &str, body: &Value) -> Facets {
    let one = |name: &str, value: Value| Facets::from([(name.to_owned(), value)]);
    match path {
        "/pools" => one("initialised", body["uuid"].is_string().into()),
        "/pools/default" | "/pools/nodes" => pool(body),
        "/pools/default/serverGroups" => server_groups(body),
        "/pools/default/nodeServices" => {
            pick(body, &["nodesExt", "clusterCapabilities", "clusterCapabilitiesVer"])
        }
        "/pools/default/currentRebalanceReport" => pick(body, &["is_rebalancing"]),
        "/settings/security" => {
            let field = |(name, value): (&String, &Value)| {
                (
                    name.clone(),
                    value.get("supportedCipherSuites").map_or(value.clone(), |list| list.is_array().into()),
                )
            };
            fields(body).map(field).collect()
        }
        "/settings/rbac/roles" => {
            let role = |role| json!(pick(role, &["role", "bucket_name", "scope_name", "collection_name"]));
            one("roles", unordered(&items(body).map(role).collect()))
        }
        "/pools/default/tasks" => tasks(body),
        "/pools/default/rebalanceProgress" => one("progress", json!([body["status"], body["errorMessage"]])),
        "/pools/default/terseClusterInfo" => pick(body, &["orchestrator"]),
        "/pools/default/pendingRetryRebalance" => pick(
            body,
            &[
                "retry_rebalance",
                "attempts_remaining",
                "known_nodes",
                "eject_nodes",
                "delta_recovery_buckets",
            ],
        ),
        "/pools/default/buckets" => {
            let each = items(body).flat_map(|entry| prefixed(text(&entry["name"]), bucket(entry)));
            each.chain(one("buckets", items(body).count().into())).collect()
        }
        "/nodes/self" => pick(body, &["otpNode", "services", "clusterCompatibility"])
            .into_iter()
            .chain(place(body))
            .collect(),
        "/nodeStatuses" => fields(body)
            .flat_map(|(node, entry)| {
                prefixed(node, pick(entry, &["status", "gracefulFailoverPossible", "dataless"]))
            })
            .collect(),
        "/logs/rebalanceReport" => one("message", unwrapped(text(&body["completionMessage"])).into()),
        "/logs" => log(body),
        _ if path == "/whoami" || path.starts_with("/settings/rbac/") => one("whole", unordered(body)),
        _ if path.ends_with("/scopes") => one("whole", body.clone()),
        _ if path.starts_with("/pools/default/buckets/") => bucket(body),
        _ => one("whole", body.clone()),
    }
}

/// Status 0 stands for a connection that was refused or dropped.
pub fn of_read(target: &str, status: u16, body: &Value) -> Facets {
    let path = target.split('?').next().unwrap_or(target);
    let mut facets = if status == 200 { document(path, body) } else { Facets::new() };
    facets.insert("answer".into(), if status == 200 { json!(200) } else { of_write(status, body) });
    facets
}

/// A write is compared whole, but for generated ids and the sizes of the machine.
pub fn of_write(status: u16, body: &Value) -> Value {
    let mut body = body.clone();
    if let Some(object) = body.as_object_mut() {
        object.remove("summaries");
        object.entry("rebalance_id").and_modify(|id| *id = text(id).len().into());
    }
    json!([status, body.as_str().map_or(body.clone(), |text| unwrapped(text).into())])
}

/// The fields that only one of two documents has, or that differ in type. An empty recorded object or list
/// says nothing about what is inside.
pub fn shape_differences(at: &str, recorded: &Value, simulated: &Value) -> Vec<String> {
    match (recorded, simulated) {
        (Value::Object(real), Value::Object(ours)) if !real.is_empty() => {
            let extra = ours.keys().filter(|key| !real.contains_key(*key));
            let keys = real.keys().chain(extra);
            keys.flat_map(|key| shape_differences(&format!("{at}.{key}"), &recorded[key], &simulated[key]))
                .collect()
        }
        (Value::Array(real), Value::Array(ours)) if ours.len() >= real.len() => {
            real.iter().zip(ours).flat_map(|(real, ours)| shape_differences(at, real, ours)).collect()
        }
        (Value::Array(_), _) => vec![format!("shape{at}")],
        _ if std::mem::discriminant(recorded) == std::mem::discriminant(simulated) => Vec::new(),
        _ => vec![format!("shape{at}")],
    }
}
