//! Turns what Kubernetes, the simulator and ballastctl show into facts for the referee. No I/O.
//!
//! A bed and a simulation both go through this, so they are judged alike.

pub mod ctl;
mod kubernetes;
mod manifests;
mod servers;

pub use kubernetes::{Onlooker, cluster_of, conditions};
pub use servers::{Servers, pod_of};

/// The text at a JSON pointer, or none.
pub fn text<'a>(value: &'a serde_json::Value, pointer: &str) -> &'a str {
    value.pointer(pointer).and_then(serde_json::Value::as_str).unwrap_or_default()
}

/// The array at a JSON pointer, or an empty one.
pub fn items<'a>(value: &'a serde_json::Value, pointer: &str) -> std::slice::Iter<'a, serde_json::Value> {
    value.pointer(pointer).and_then(serde_json::Value::as_array).map(|items| items.iter()).unwrap_or_default()
}
