//! From a cluster's resources to what is wanted.

use std::collections::{BTreeMap, BTreeSet};

use ballast_model::{Class, ConfigObject, Fingerprint, ProblemKind, Spec, Topology, Wanted};
use serde_json::Value;

use crate::{
    Blueprint, CLUSTER_KIND, bucket,
    cluster::Cluster,
    problems::{Problems, UnknownFields},
};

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
pub fn read_cluster(resource: &Value, resources: &[Value]) -> Reading {
    let mut problems = Problems::new(CLUSTER_KIND, resource, UnknownFields::NotActedOn);
    let cluster = Cluster::read(resource, &mut problems);
    let is_valid = !problems.has(ProblemKind::Invalid);
    let mut problems = problems.into_list();

    let mut selected: Vec<_> = resources.iter().filter(|resource| cluster.selects(resource)).collect();
    selected.sort_by_key(|resource| (resource["metadata"]["name"].as_str(), resource["kind"].as_str()));
    let buckets = bucket::read_selected(&selected, &cluster, UnknownFields::NotActedOn);
    let mut spec = Spec {
        topology: Topology { classes: BTreeMap::new(), recovery_policy: cluster.recovery_policy },
        config: cluster.settings,
        manages_buckets: cluster.bucket_selector.is_some(),
        unusable_buckets: BTreeSet::new(),
    };
    for bucket in buckets {
        problems.extend(bucket.problems.into_list());
        if let Some(values) = bucket.values {
            spec.config.insert(ConfigObject::Bucket(bucket.name), values);
        } else {
            spec.unusable_buckets.insert(bucket.name);
        }
    }

    let nodes = cluster.classes.iter().map(|(_, size)| size).sum();
    let mut blueprints = BTreeMap::new();
    for (blueprint, size) in cluster.classes.into_iter().filter(|_| is_valid) {
        let definition = blueprint.definition();
        blueprints.insert(definition.id.clone(), blueprint);
        spec.topology.classes.insert(definition.class.clone(), Class { size, definition });
    }
    let paused = resource["spec"]["paused"] == true;
    let wanted = Wanted { paused, nodes, spec: is_valid.then_some(spec), problems };
    Reading { wanted, admin_secret: cluster.admin_secret, blueprints }
}
