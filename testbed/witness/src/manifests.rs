//! What the referee needs of a CouchbaseCluster, its buckets and its pods. They may be invalid.

use std::collections::BTreeSet;

use ballast_referee::{Class, Pod, Spec};
use k8s_openapi::apimachinery::pkg::apis::meta::v1::LabelSelector;
use kube::core::{Selector, SelectorExt};
use serde_json::{Value, from_value};

use super::{items, text};

const SERVER_CONTAINER: &str = "couchbase-server";

pub fn spec<'a>(cluster: &Value, buckets: impl Iterator<Item = &'a Value>) -> Spec {
    let spec = &cluster["spec"];
    let classes = items(spec, "/servers").map(|class| {
        let sidecar = spec["logging"]["server"]["enabled"] == true;
        // Whether a class's own image counts depends on the operator's release.
        let image = class["image"].is_null().then(|| text(spec, "/image"));
        let size = class["size"].as_u64().and_then(|size| size.try_into().ok()).unwrap_or(0);
        (text(class, "/name").to_owned(), Class { size, traits: traits(image, class, sidecar) })
    });
    let name =
        |bucket: &Value| bucket["spec"]["name"].as_str().unwrap_or(text(bucket, "/metadata/name")).to_owned();
    Spec {
        revision: spec.to_string(),
        classes: classes.collect(),
        buckets: buckets.filter(|bucket| selects(cluster, bucket)).map(name).collect(),
        paused: spec["paused"] == true,
        prioritizes_uptime: spec["recoveryPolicy"] == "PrioritizeUptime",
    }
}

pub fn selects(cluster: &Value, bucket: &Value) -> bool {
    let buckets = &cluster["spec"]["buckets"];
    let selector: LabelSelector = from_value(buckets["selector"].clone()).unwrap_or_default();
    let labels = from_value(bucket["metadata"]["labels"].clone()).unwrap_or_default();
    buckets["managed"] == true
        && cluster["metadata"]["namespace"] == bucket["metadata"]["namespace"]
        && Selector::try_from(selector).is_ok_and(|selector| selector.matches(&labels))
}

/// None for a pod that runs no server.
pub fn pod(pod: &Value) -> Option<Pod> {
    let named = |list, name: &str| items(pod, list).find(|container| container["name"] == name);
    let server = named("/spec/containers", SERVER_CONTAINER)?;
    let claims =
        items(pod, "/spec/volumes").filter_map(|it| it["persistentVolumeClaim"]["claimName"].as_str());
    Some(Pod {
        name: text(pod, "/metadata/name").into(),
        class: text(pod, "/metadata/labels/couchbase_node_conf").into(),
        traits: traits(Some(text(server, "/image")), server, named("/spec/containers", "logging").is_some()),
        claims: claims.map(str::to_owned).collect(),
        running: named("/status/containerStatuses", SERVER_CONTAINER)
            .is_some_and(|it| it["state"]["running"].is_object()),
    })
}

/// Only what every operator copies unchanged from a class to its pods.
fn traits(image: Option<&str>, with_env: &Value, sidecar: bool) -> BTreeSet<String> {
    let env = items(with_env, "/env").map(|it| format!("env {}={}", text(it, "/name"), text(it, "/value")));
    env.chain(image.map(|image| format!("image {image}"))).chain([format!("sidecar {sidecar}")]).collect()
}
