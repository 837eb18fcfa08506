//! The shapes of Kubernetes' own types, taken from their JSON schemas.

use schemars::JsonSchema;
use serde_json::{Value, json};

use super::{Absence, Field, Shape};

pub fn shape<T: JsonSchema>() -> Shape {
    let root = schemars::schema_for!(T).to_value();
    convert(&root, &root)
}

pub fn field<T: JsonSchema>(name: &str) -> Field {
    Field::new(name, shape::<T>())
}

/// As [`field`], without the fields whose names are in `left_out`, separated by spaces.
pub fn part<T: JsonSchema>(name: &str, left_out: &str) -> Field {
    let mut fields = shape::<T>().fields().to_vec();
    fields.retain(|field| !left_out.split_whitespace().any(|name| name == field.name));
    Field::new(name, Shape::Object(fields))
}

fn convert(schema: &Value, root: &Value) -> Shape {
    if let Some(target) = schema["$ref"].as_str() {
        if target.ends_with(".Quantity") {
            return Shape::Quantity;
        }
        return root.pointer(target.trim_start_matches('#')).map_or(Shape::Any, |found| convert(found, root));
    }
    match schema["type"].as_str() {
        Some("boolean") => Shape::Flag,
        Some("string") => Shape::Text,
        Some("integer") if schema["format"] == "int32" => {
            Shape::Integer { min: i32::MIN.into(), max: i32::MAX.into() }
        }
        Some("integer") => Shape::Integer { min: i64::MIN, max: i64::MAX },
        Some("array") => Shape::List(Box::new(convert(&schema["items"], root))),
        Some("object") => match schema["properties"].as_object() {
            Some(properties) => {
                Shape::Object(properties.keys().map(|name| property(name, schema, root)).collect())
            }
            None => Shape::Map(Box::new(convert(&schema["additionalProperties"], root))),
        },
        _ => Shape::Any,
    }
}

fn property(name: &str, object: &Value, root: &Value) -> Field {
    let is_required = object["required"].as_array().is_some_and(|names| names.contains(&json!(name)));
    let absence = match name {
        _ if is_required => Absence::Refused,
        "labelSelector" | "namespaceSelector" | "selector" | "storageClassName" => Absence::NotSameAsEmpty,
        _ => implied(name).map_or(Absence::SameAsEmpty, Absence::Implied),
    };
    Field { absence, ..Field::new(name, convert(&object["properties"][name], root)) }
}

/// Defaults that people and tools write out, which must not replace a pod. Among the types in use, each of
/// these names is optional in one meaning only.
fn implied(name: &str) -> Option<Value> {
    Some(match name {
        "hostIPC"
        | "hostNetwork"
        | "hostPID"
        | "hostProcess"
        | "optional"
        | "privileged"
        | "readOnlyRootFilesystem"
        | "setHostnameAsFQDN"
        | "shareProcessNamespace" => json!(false),
        "enableServiceLinks" | "hostUsers" => json!(true),
        "apiVersion" => json!("v1"),
        "divisor" => json!("0"),
        "dnsPolicy" => json!("ClusterFirst"),
        "operator" => json!("Equal"),
        "schedulerName" => json!("default-scheduler"),
        "volumeMode" => json!("Filesystem"),
        _ => return None,
    })
}
