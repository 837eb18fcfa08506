//! From a cluster's resources to what is wanted.

use std::collections::BTreeMap;

use ballast_model::{Fingerprint, Wanted};
use serde_json::Value;

use crate::Blueprint;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Reading {
    pub wanted: Wanted,
    /// `spec.security.adminSecret`, read even from a manifest that is otherwise invalid.
    pub admin_secret: Option<String>,
    /// For each class in `wanted.spec`, by the id of its definition.
    pub blueprints: BTreeMap<Fingerprint, Blueprint>,
}

/// Reads a CouchbaseCluster and the buckets that it selects from `resources`, which are the objects of
/// [`BUCKET_KINDS`](crate::BUCKET_KINDS) in its namespace, each with its `kind`.
///
/// Whatever is wrong is in `wanted.problems`. The order of `resources` does not matter.
pub fn read_cluster(_cluster: &Value, _resources: &[Value]) -> Reading {
    Reading::default()
}
