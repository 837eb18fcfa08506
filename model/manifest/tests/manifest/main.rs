mod buckets;
mod clusters;
mod definitions;
mod deploy;
mod files;

use ballast_manifest::{Reading, read_cluster};
use ballast_model::{ProblemKind, Spec};
use serde_json::Value;

const CLUSTER: &str = "\
apiVersion: couchbase.com/v2
kind: CouchbaseCluster
metadata:
  name: cb
spec:
  image: couchbase/server:7.6.8
  security:
    adminSecret: admin
  buckets:
    managed: true
  servers:
  - name: all
    size: 3
    services: [data, index]
";

/// Gives [`CLUSTER`] a template `disk`, and its class a default mount of it.
const ON_VOLUMES: &str = "{servers: [{volumeMounts: {default: disk}}], \
    volumeClaimTemplates: [{metadata: {name: disk}, spec: {resources: {requests: {storage: 1Gi}}}}]}";

fn yaml(text: &str) -> Value {
    serde_saphyr::from_str(text).unwrap()
}

/// Mappings merge by key, and lists of mappings by position.
fn merge(base: &mut Value, edit: Value) {
    match edit {
        Value::Object(fields) if base.is_object() => {
            fields.into_iter().for_each(|(key, value)| merge(&mut base[key], value))
        }
        Value::Array(items) if base[0].is_object() && !items.is_empty() => {
            let base = base.as_array_mut().unwrap();
            base.resize(base.len().max(items.len()), Value::Null);
            base.iter_mut().zip(items).for_each(|(base, item)| merge(base, item));
        }
        edit => *base = edit,
    }
}

/// [`CLUSTER`], with each of `edits` merged into its spec.
fn cluster(edits: &[&str]) -> Value {
    let mut cluster = yaml(CLUSTER);
    edits.iter().for_each(|edit| merge(&mut cluster["spec"], yaml(edit)));
    cluster
}

fn read(edits: &[&str]) -> Reading {
    read_cluster(&cluster(edits), &[])
}

#[track_caller]
fn flawless(reading: Reading) -> Spec {
    assert_eq!(reading.wanted.problems, []);
    reading.wanted.spec.unwrap()
}

/// `field: message` for each problem, all of which must be of `kind`.
#[track_caller]
fn problems(reading: &Reading, kind: ProblemKind) -> Vec<String> {
    let problems = &reading.wanted.problems;
    assert!(problems.iter().all(|problem| problem.kind == kind), "{problems:#?}");
    problems.iter().map(|problem| format!("{}: {}", problem.field, problem.message)).collect()
}

#[track_caller]
fn assert_one_problem(reading: &Reading, kind: ProblemKind, start: &str) {
    let problems = problems(reading, kind);
    assert!(problems.len() == 1 && problems[0].starts_with(start), "expected {start}, got {problems:#?}");
}
