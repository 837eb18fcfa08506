use ballast_manifest::{Blueprint, read_cluster};
use ballast_model::MemberName;
use serde_json::{Value, json};

use super::{Owner, claims, logging_secret, pod, services};

fn owner() -> Owner {
    Owner { namespace: "shop".into(), name: "cb".into(), uid: "uid-1".into() }
}

/// A class with data, index and analytics, with the fields of `class` and of `spec` added.
fn blueprint(mut spec: Value, mut class: Value) -> Blueprint {
    (class["name"], class["size"]) = (json!("all"), json!(3));
    class["services"] = json!(["data", "index", "analytics"]);
    spec["servers"] = json!([class]);
    spec["image"] = spec.get("image").cloned().unwrap_or(json!("couchbase/server:7.6.8"));
    spec["security"]["adminSecret"] = json!("admin");
    spec["volumeClaimTemplates"] = json!([{
        "metadata": { "name": "disk", "labels": { "team": "a" } },
        "spec": { "storageClassName": "fast", "resources": { "requests": { "storage": "1024Mi" } } },
    }]);
    let reading = read_cluster(&json!({ "metadata": { "name": "cb" }, "spec": spec }), &[]);
    assert_eq!(reading.wanted.problems, []);
    reading.blueprints.into_values().next().unwrap()
}

fn member() -> MemberName {
    MemberName::numbered("cb", 7)
}

fn pod_of(blueprint: &Blueprint) -> Value {
    json!(pod(&owner(), &member(), blueprint, &blueprint.definition(), Some("uuid-1")))
}

fn on_one_volume() -> Value {
    json!({ "volumeMounts": { "default": "disk" } })
}

fn names(list: &Value) -> Vec<&str> {
    list.as_array().unwrap().iter().map(|item| item["name"].as_str().unwrap()).collect()
}

#[test]
fn a_pod_has_its_members_identity_and_belongs_to_the_cluster() {
    let blueprint = blueprint(json!({}), json!({}));
    let Value::Object(pod) = pod_of(&blueprint) else { panic!() };
    let (metadata, spec) = (&pod["metadata"], &pod["spec"]);
    let labels = json!({
        "app": "couchbase", "couchbase_cluster": "cb", "couchbase_node": "cb-0007", "couchbase_node_conf": "all",
        "couchbase_server": "true", "couchbase_service_data": "enabled", "couchbase_service_index": "enabled",
        "couchbase_service_analytics": "enabled",
    });
    assert_eq!(metadata["labels"], labels);
    assert_eq!(metadata["ownerReferences"][0]["uid"], "uid-1");
    assert_eq!(metadata["annotations"]["ballast.dev/cluster-uuid"], "uuid-1");
    assert_eq!(metadata["annotations"]["ballast.dev/definition"], blueprint.definition().id.as_str());
    assert_eq!([&spec["hostname"], &spec["subdomain"], &spec["restartPolicy"]], ["cb-0007", "cb", "Never"]);
    assert_eq!(spec["readinessGates"], json!([{ "conditionType": "pod.couchbase.com/readiness" }]));
    assert_eq!([&spec["volumes"], &spec["initContainers"]], [&Value::Null; 2]);
}

#[test]
fn every_claim_is_mounted_where_the_node_is_told_to_look() {
    let mounts = json!({ "default": "disk", "data": "disk", "index": "disk", "analytics": ["disk", "disk"] });
    let blueprint = blueprint(json!({}), json!({ "volumeMounts": mounts }));
    let spec = &pod_of(&blueprint)["spec"];
    let expected = json!([
        { "name": "cb-0007-analytics-00-00", "mountPath": "/mnt/analytics-00" },
        { "name": "cb-0007-analytics-01-00", "mountPath": "/mnt/analytics-01" },
        { "name": "cb-0007-data-00", "mountPath": "/mnt/data" },
        { "name": "cb-0007-default-00", "mountPath": "/opt/couchbase/var/lib/couchbase", "subPath": "default" },
        { "name": "cb-0007-default-00", "mountPath": "/opt/couchbase/etc", "subPath": "etc" },
        { "name": "cb-0007-index-00", "mountPath": "/mnt/index" },
    ]);
    assert_eq!(spec["containers"][0]["volumeMounts"], expected);
    let paths = blueprint.storage_paths();
    assert_eq!([paths.data.unwrap(), paths.index.unwrap()], ["/mnt/data", "/mnt/index"]);
    assert_eq!(paths.analytics, ["/mnt/analytics-00", "/mnt/analytics-01"]);
    let claims = claims(&owner(), &member(), &blueprint, &blueprint.definition(), None);
    let claim_names: Vec<_> = claims.iter().map(|claim| claim.metadata.name.as_deref().unwrap()).collect();
    assert_eq!(claim_names, names(&spec["volumes"]));
}

#[test]
fn a_claim_has_no_owner_and_says_whose_it_is() {
    let blueprint = blueprint(json!({}), on_one_volume());
    let definition = blueprint.definition();
    let claim = &json!(claims(&owner(), &member(), &blueprint, &definition, None))[0];
    let metadata = json!({
        "name": "cb-0007-default-00",
        "namespace": "shop",
        "labels": {
            "app": "couchbase", "couchbase_cluster": "cb", "couchbase_node": "cb-0007",
            "couchbase_volume": "disk", "team": "a",
        },
        "annotations": {
            "ballast.dev/blueprint": json!(blueprint).to_string(),
            "ballast.dev/definition": definition.id, "ballast.dev/resource-uid": "uid-1",
            "path": "/opt/couchbase/var/lib/couchbase", "pvc.couchbase.com/image": "couchbase/server:7.6.8",
            "server.couchbase.com/version": "7.6.8", "serverConfig": "all",
        },
    });
    assert_eq!(claim["metadata"], metadata);
    let spec = json!({
        "accessModes": ["ReadWriteOnce"], "storageClassName": "fast",
        "resources": { "requests": { "storage": "1Gi" } },
    });
    assert_eq!(claim["spec"], spec);
}

#[test]
fn only_server_8_discards_the_configuration_files_of_an_earlier_start() {
    let discards = |image: &str| {
        let pod = pod_of(&blueprint(json!({ "image": image }), on_one_volume()));
        pod["spec"]["initContainers"][0]["args"][2].as_str().unwrap().starts_with("rm -rf /mnt/etc ")
    };
    assert_eq!(["couchbase/server:7.6.8", "couchbase/server:8.0.0"].map(discards), [false, true]);
}

#[test]
fn the_sidecar_reads_the_logs_and_the_secret_that_is_made_for_it() {
    let mut spec = json!({ "logging": { "server": { "enabled": true } } });
    let managed = blueprint(spec.clone(), on_one_volume());
    let pod = &pod_of(&managed)["spec"];
    assert_eq!(names(&pod["containers"]), ["couchbase-server", "logging"]);
    assert_eq!(names(&pod["volumes"]), ["cb-0007-default-00", "fluent-bit-config", "podinfo"]);
    assert_eq!(names(&pod["containers"][1]["volumeMounts"]), names(&pod["volumes"]));
    assert_eq!(pod["containers"][1]["volumeMounts"][0]["subPath"], "default/logs");
    assert_eq!(pod["containers"][1]["env"][2]["value"], "/fluent-bit/config/fluent-bit.conf");
    let secret = logging_secret(&owner(), &managed).unwrap();
    assert_eq!(pod["volumes"][1]["secret"]["secretName"], secret.metadata.name.unwrap());
    assert!(secret.data.unwrap().contains_key("fluent-bit.conf"));

    spec["logging"]["server"]["manageConfiguration"] = json!(false);
    assert_eq!(logging_secret(&owner(), &blueprint(spec, on_one_volume())), None);
}

#[test]
fn the_template_and_the_security_contexts_reach_the_pod() {
    let own_term = json!({ "topologyKey": "zone", "labelSelector": {} });
    let affinity =
        json!({ "podAntiAffinity": { "requiredDuringSchedulingIgnoredDuringExecution": [own_term] } });
    let mut class = on_one_volume();
    class["pod"] = json!({ "spec": { "affinity": affinity, "nodeSelector": { "disk": "ssd" } } });
    let spec = json!({
        "antiAffinity": true,
        "securityContext": { "fsGroup": 1000 },
        "security": { "securityContext": { "runAsUser": 1000 } },
        "logging": { "server": { "enabled": true } },
    });
    let spec = &pod_of(&blueprint(spec, class))["spec"];
    let apart = json!({
        "topologyKey": "kubernetes.io/hostname",
        "labelSelector": { "matchLabels": { "couchbase_cluster": "cb" } },
    });
    let terms = &spec["affinity"]["podAntiAffinity"]["requiredDuringSchedulingIgnoredDuringExecution"];
    assert_eq!(*terms, json!([own_term, apart]));
    assert_eq!(spec["nodeSelector"], json!({ "disk": "ssd" }));
    assert_eq!(spec["securityContext"], json!({ "fsGroup": 1000 }));
    for container in [&spec["containers"][0], &spec["containers"][1], &spec["initContainers"][0]] {
        assert_eq!(container["securityContext"], json!({ "runAsUser": 1000 }));
    }
}

#[test]
fn both_services_select_a_data_pod_before_it_is_ready() {
    let labels = &pod_of(&blueprint(json!({}), json!({})))["metadata"]["labels"];
    let [all, srv] = services(&owner()).map(|service| json!(service));
    assert_eq!([&all["metadata"]["name"], &srv["metadata"]["name"]], ["cb", "cb-srv"]);
    assert_eq!(names(&srv["spec"]["ports"]), ["couchbase", "couchbases"]);
    for spec in [&all["spec"], &srv["spec"]] {
        assert_eq!((&spec["clusterIP"], &spec["publishNotReadyAddresses"]), (&json!("None"), &json!(true)));
        assert!(spec["selector"].as_object().unwrap().iter().all(|(key, value)| labels[key] == *value));
    }
}
