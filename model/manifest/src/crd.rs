//! The CustomResourceDefinitions in `deploy/crds`.

use serde_json::{Value, json};

use crate::{
    BUCKET_KIND, CLUSTER_KIND, KINDS,
    schema::{self, Absence, Field, Role, Shape},
};

const GROUP: &str = "couchbase.com";
const KEEP_UNKNOWN: &str = "x-kubernetes-preserve-unknown-fields";
const NOT_ACTED_ON: &str = "Accepted, but Ballast does not act on it yet.";

/// One for each of [`KINDS`], in that order.
///
/// They hold no defaults, so a stored resource says only what its author wrote.
pub fn crds() -> Vec<Value> {
    KINDS.into_iter().map(crd).collect()
}

fn crd(kind: &str) -> Value {
    let singular = kind.to_lowercase();
    let plural = format!("{singular}s");
    let mut names =
        json!({ "kind": kind, "listKind": format!("{kind}List"), "plural": plural, "singular": singular });
    if let Some(short) = short_name(kind) {
        names["shortNames"] = json!([short]);
    }
    let mut version = json!({ "name": "v2", "served": true, "storage": true });
    let (schema, columns) = match kind {
        CLUSTER_KIND => (root(&schema::CLUSTER), Some(cluster_columns())),
        BUCKET_KIND => (root(&schema::BUCKET), Some(bucket_columns())),
        _ => (json!({ "type": "object", "description": NOT_ACTED_ON, KEEP_UNKNOWN: true }), None),
    };
    version["schema"] = json!({ "openAPIV3Schema": schema });
    if let Some(mut columns) = columns {
        columns.push(column("Age", "date", ".metadata.creationTimestamp"));
        version["additionalPrinterColumns"] = columns.into();
    }
    let mut crd = json!({
        "apiVersion": "apiextensions.k8s.io/v1",
        "kind": "CustomResourceDefinition",
        "metadata": { "name": format!("{plural}.{GROUP}") },
        "spec": { "group": GROUP, "scope": "Namespaced", "names": names, "versions": [version] },
    });
    crd.sort_all_objects();
    crd
}

fn short_name(kind: &str) -> Option<&'static str> {
    match kind {
        CLUSTER_KIND => Some("cbc"),
        "CouchbaseAutoscaler" => Some("cba"),
        "CouchbaseBackup" => Some("cbbackup"),
        "CouchbaseBackupRestore" => Some("cbrestore"),
        _ => None,
    }
}

fn column(name: &str, kind: &str, path: &str) -> Value {
    json!({ "name": name, "type": kind, "jsonPath": path })
}

fn cluster_columns() -> Vec<Value> {
    let condition = |kind: &str, part: &str| format!(".status.conditions[?(@.type==\"{kind}\")].{part}");
    let mut uuid = column("UUID", "string", ".status.clusterId");
    uuid["priority"] = 1.into();
    vec![
        column("Version", "string", ".status.currentVersion"),
        column("Size", "integer", ".status.size"),
        column("Status", "string", &condition("Available", "reason")),
        column("Balanced", "string", &condition("Balanced", "status")),
        uuid,
    ]
}

fn bucket_columns() -> Vec<Value> {
    vec![column("Memory", "string", ".spec.memoryQuota"), column("Replicas", "integer", ".spec.replicas")]
}

fn root(resource: &Field) -> Value {
    let mut schema = property(resource, true);
    // Kubernetes checks metadata itself, and lets a CRD say nothing more about it.
    schema["properties"]["metadata"] = json!({ "type": "object" });
    if let Some(status) = schema["properties"].get_mut("status") {
        *status = json!({ "type": "object", "description": "What Ballast last saw.", KEEP_UNKNOWN: true });
    }
    schema
}

fn property(field: &Field, is_described: bool) -> Value {
    let mut schema = openapi(&field.shape, is_described && field.role == Role::Plain);
    let description = match (field.role, &field.absence) {
        (Role::Plain, Absence::Default(default)) if !default.is_object() => {
            format!("{} The default is {default}.", field.about)
        }
        (Role::Plain, _) => field.about.into(),
        (Role::NotActedOn | Role::Inert, _) => NOT_ACTED_ON.into(),
        (Role::Protection, _) => format!("{NOT_ACTED_ON} No cluster or bucket that asks for it is created."),
    };
    if is_described && !description.is_empty() {
        schema["description"] = description.into();
    }
    schema
}

fn openapi(shape: &Shape, is_described: bool) -> Value {
    match shape {
        Shape::Flag => json!({ "type": "boolean" }),
        Shape::Integer { min: i64::MIN, .. } => json!({ "type": "integer", "format": "int64" }),
        Shape::Integer { min, max } => json!({ "type": "integer", "minimum": min, "maximum": max }),
        Shape::Text | Shape::Duration => json!({ "type": "string" }),
        Shape::OneOf(choices) => json!({ "type": "string", "enum": choices }),
        // A quantity may be any number, and "int or string" would refuse `cpu: 0.5`.
        Shape::Quantity | Shape::Any => json!({ KEEP_UNKNOWN: true }),
        Shape::List(item) => json!({ "type": "array", "items": openapi(item, is_described) }),
        Shape::Map(item) => json!({ "type": "object", "additionalProperties": openapi(item, is_described) }),
        Shape::Object(fields) => {
            let properties: Value =
                fields.iter().map(|field| (&field.name, property(field, is_described))).collect();
            let mut schema = json!({ "type": "object", "properties": properties });
            let required = fields.iter().filter(|field| field.absence == Absence::Refused);
            let mut required: Vec<_> = required.map(|field| &field.name).collect();
            required.sort();
            if !required.is_empty() {
                schema["required"] = json!(required);
            }
            schema
        }
    }
}
