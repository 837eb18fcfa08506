//! Objects for tests, made as the agent makes them.

use std::collections::BTreeMap;

use ballast_manifest::{Reading, read_cluster};
use ballast_model::{Code, Finding, Ledger, MemberRecord, PlanBrief, PlanState, Risk, Stage, Subject, Time};
use k8s_openapi::api::core::v1::{PersistentVolumeClaim, Pod};
use serde_json::{Value, json};

use crate::{
    kubernetes::ledger::Document,
    render::{self, Owner},
};

pub const NOW: Time = Time::from_unix_ms(1_800_000_000_000);

pub fn owner(uid: &str) -> Owner {
    Owner { namespace: "default".into(), name: "cb".into(), uid: uid.into() }
}

pub fn manifest(version: &str) -> Value {
    json!({
        "apiVersion": "couchbase.com/v2",
        "kind": "CouchbaseCluster",
        "metadata": { "name": "cb", "namespace": "default", "uid": "ours" },
        "spec": {
            "image": format!("couchbase/server:{version}"),
            "security": { "adminSecret": "admin" },
            "servers": [{ "name": "all", "size": 2, "services": ["data"], "volumeMounts": { "default": "disk" } }],
            "volumeClaimTemplates": [
                { "metadata": { "name": "disk" }, "spec": { "resources": { "requests": { "storage": "1536Mi" } } } },
            ],
        },
    })
}

pub fn reading() -> Reading {
    read_cluster(&manifest("7.6.8"), &[])
}

/// At revision 7, with `cb-0000` in `stage`.
pub fn document(stage: Stage) -> Document {
    let reading = reading();
    let accepted = reading.wanted.spec.unwrap().topology;
    let record = MemberRecord {
        definition: accepted.classes["all"].definition.clone(),
        stage,
        replaces: None,
        created_at: NOW,
        host: Some("recorded-host".into()),
        keep_claims: false,
    };
    let members = BTreeMap::from([("cb-0000".into(), record)]);
    let ledger = Ledger { revision: 7, next_member: 1, accepted, members, ..Ledger::default() };
    Document::new(ledger, &reading.blueprints, Some("recorded-admin".into()))
}

/// `cb-0000` of the resource `resource_uid`, on `host-1`.
pub fn pod(resource_uid: &str, status: Value) -> Pod {
    let blueprint = reading().blueprints.into_values().next().unwrap();
    let mut pod =
        render::pod(&owner(resource_uid), &"cb-0000".into(), &blueprint, &blueprint.definition(), None);
    pod.metadata.uid = Some("pod-1".into());
    pod.spec.as_mut().unwrap().node_name = Some("host-1".into());
    pod.status = Some(serde_json::from_value(status).unwrap());
    pod
}

pub fn claim(resource_uid: &str) -> PersistentVolumeClaim {
    let blueprint = reading().blueprints.into_values().next().unwrap();
    render::claims(&owner(resource_uid), &"cb-0000".into(), &blueprint, &blueprint.definition(), None)
        .remove(0)
}

pub fn container(name: &str, state: Value) -> Value {
    json!({ "name": name, "image": "", "imageID": "", "ready": false, "restartCount": 0, "state": state })
}

pub fn running() -> Value {
    let server = container("couchbase-server", json!({ "running": { "startedAt": NOW.to_string() } }));
    json!({ "phase": "Running", "podIP": "127.1.0.9", "containerStatuses": [server] })
}

pub fn killed() -> Value {
    let server =
        container("couchbase-server", json!({ "terminated": { "reason": "OOMKilled", "exitCode": 137 } }));
    json!({ "phase": "Running", "podIP": "127.1.0.9", "containerStatuses": [server] })
}

pub fn finding() -> Finding {
    let (evidence, remedy) = ("no volume has class fast".into(), "Add one.".into());
    Finding { code: Code::NoVolume, object: "cb-0000".into(), evidence, remedy, since: NOW }
}

pub fn pending_plan() -> PlanBrief {
    let (state, risk) = (PlanState::Pending, Risk::Destructive);
    PlanBrief { id: "p1".into(), subject: Subject::Topology, state, risk, title: "fail over".into() }
}
