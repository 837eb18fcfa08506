//! Reads bucket resources, and applies the rules that their schema cannot express.

use std::collections::BTreeMap;

use ballast_model::{ConfigObject, ProblemKind, Service, Values, Version};
use serde::Deserialize;
use serde_json::Value;

use crate::{
    BUCKET_KIND,
    cluster::Cluster,
    duration::Duration,
    metadata::{Metadata, OBJECT_NAME},
    problems::{Path, Problems, UnknownFields, shown},
    quantity::Quantity,
    schema,
    values::{self, by_parameter, is_before},
};

/// From this version on, the server makes magma buckets unless told otherwise, and they need less memory.
const MAGMA_BY_DEFAULT: Version = Version::new(8, 0, 0);

pub struct Bucket {
    /// In Couchbase.
    pub name: String,
    /// Absent if Ballast cannot act on the resource.
    pub values: Option<Values>,
    pub problems: Problems,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Resource {
    metadata: Metadata,
    spec: BucketSpec,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct BucketSpec {
    memory_quota: Quantity,
    replicas: u32,
    io_priority: String,
    eviction_policy: String,
    conflict_resolution: String,
    enable_flush: bool,
    enable_index_replica: bool,
    compression_mode: String,
    minimum_durability: String,
    #[serde(rename = "maxTTL")]
    max_ttl: Option<Duration>,
    storage_backend: Option<String>,
    rank: u32,
}

/// Reads the resources that `cluster` selects. Those that share a bucket's name are all unusable.
pub fn read_selected(selected: &[&Value], cluster: &Cluster, unknown_fields: UnknownFields) -> Vec<Bucket> {
    let mut buckets: Vec<_> =
        selected.iter().map(|resource| read(resource, Some(cluster), unknown_fields)).collect();
    let mut by_name = BTreeMap::<String, Vec<usize>>::new();
    for (index, bucket) in buckets.iter().enumerate() {
        by_name.entry(bucket.name.clone()).or_default().push(index);
    }
    for (name, rivals) in by_name.iter().filter(|(_, rivals)| rivals.len() > 1) {
        for (&index, &next) in rivals.iter().zip(rivals.iter().cycle().skip(1)) {
            let message =
                format!("{} also declares a bucket named {}", buckets[next].problems.object(), shown(name));
            buckets[index].problems.invalid(&name_of(selected[index]).1, message);
            buckets[index].values = None;
        }
    }
    buckets
}

/// Without a cluster, the rules that depend on one are not applied.
pub fn read(resource: &Value, cluster: Option<&Cluster>, unknown_fields: UnknownFields) -> Bucket {
    let mut problems = Problems::of(resource, unknown_fields);
    let (name, name_at) = name_of(resource);
    if resource["kind"] != BUCKET_KIND {
        problems.kind_not_acted_on();
        return Bucket { name, values: None, problems };
    }
    let Resource { metadata, spec } = schema::conform(resource, &schema::BUCKET, &mut problems);
    metadata.check_resource(&mut problems);
    OBJECT_NAME.check(&metadata.name, &Path::new("metadata.name"), &mut problems);
    check_name(&name, &name_at, &mut problems);
    let version = cluster.and_then(|cluster| cluster.version);
    check_combinations(&spec, version, &mut problems);
    if let Some(cluster) = cluster.filter(|_| spec.is_magma(version)) {
        check_magma_is_available(&spec, cluster, &mut problems);
    }
    let values = values(spec, &name, version, &mut problems);
    let is_usable = !problems.has(ProblemKind::Invalid) && !problems.has(ProblemKind::SecurityNotActedOn);
    Bucket { name, values: is_usable.then_some(values), problems }
}

/// Read from the resource as given, so that even an invalid one protects its bucket.
fn name_of(resource: &Value) -> (String, Path) {
    match resource["spec"]["name"].as_str().filter(|name| !name.is_empty()) {
        Some(name) => (name.into(), at("name")),
        None => {
            (resource["metadata"]["name"].as_str().unwrap_or_default().into(), Path::new("metadata.name"))
        }
    }
}

fn at(field: &str) -> Path {
    Path::new("spec").key(field)
}

fn check_name(name: &str, at: &Path, problems: &mut Problems) {
    let is_name = (1..=100).contains(&name.len())
        && !name.starts_with('.')
        && name.chars().all(|c| c.is_ascii_alphanumeric() || "-_%.".contains(c));
    let rule = "must be 1 to 100 letters, digits and any of \"-_%.\", and not start with a dot";
    problems.refuse_if(!is_name, at, format!("{} {rule}", shown(name)));
}

impl BucketSpec {
    fn is_magma(&self, version: Option<Version>) -> bool {
        self.storage_backend.as_ref().map_or(version >= Some(MAGMA_BY_DEFAULT), |backend| backend == "magma")
    }
}

fn check_combinations(spec: &BucketSpec, version: Option<Version>, problems: &mut Problems) {
    problems.refuse_if(
        spec.enable_index_replica && spec.is_magma(version),
        &at("enableIndexReplica"),
        "needs storageBackend: couchstore, as magma has no views",
    );
    problems.refuse_if(
        spec.replicas == 3 && spec.minimum_durability != "none",
        &at("minimumDurability"),
        "cannot be used with 3 replicas",
    );
    let lacks_ranks = is_before(version, Version::new(7, 6, 0));
    problems.refuse_if(spec.rank > 0 && lacks_ranks, &at("rank"), "needs server 7.6 or later");
}

fn check_magma_is_available(spec: &BucketSpec, cluster: &Cluster, problems: &mut Problems) {
    let runs_later_services =
        [Service::Search, Service::Eventing, Service::Analytics].iter().any(|&s| cluster.runs(s));
    let message = if is_before(cluster.version, Version::new(7, 1, 0)) {
        "magma needs server 7.1 or later"
    } else if is_before(cluster.version, Version::new(7, 1, 2)) && runs_later_services {
        "magma needs server 7.1.2 or later in a cluster with search, eventing or analytics"
    } else if is_before(cluster.version, MAGMA_BY_DEFAULT) && spec.memory_quota.mebibytes() < 1024 {
        "magma needs a memoryQuota of at least 1024Mi before server 8.0"
    } else {
        return;
    };
    problems.invalid(&at("storageBackend"), message);
}

fn values(spec: BucketSpec, name: &str, version: Option<Version>, problems: &mut Problems) -> Values {
    let digit = |flag: bool| u8::from(flag).to_string();
    let backend =
        spec.storage_backend.or_else(|| is_before(version, MAGMA_BY_DEFAULT).then(|| "couchstore".into()));
    // The cluster may still run a release that makes couchstore buckets, and turns view replicas on unless told.
    let has_views = backend.as_deref() != Some("magma");
    let ttl_s = spec.max_ttl.map(|ttl| problems.seconds(ttl, 0..=i32::MAX.into(), &at("maxTTL")));
    let fields = [
        ("kind", Some("couchbase".into())),
        ("memoryQuota", Some(values::quota(spec.memory_quota, 100, &at("memoryQuota"), problems))),
        ("replicas", Some(spec.replicas.to_string())),
        ("ioPriority", Some(if spec.io_priority == "high" { "8" } else { "3" }.into())),
        ("evictionPolicy", Some(spec.eviction_policy)),
        ("conflictResolution", Some(spec.conflict_resolution)),
        ("enableFlush", Some(digit(spec.enable_flush))),
        ("enableIndexReplica", has_views.then(|| digit(spec.enable_index_replica))),
        ("compressionMode", Some(spec.compression_mode)),
        ("minimumDurability", Some(spec.minimum_durability)),
        ("maxTTL", ttl_s.map(|seconds| seconds.to_string())),
        ("storageBackend", backend),
        ("rank", Some(spec.rank.to_string())),
    ];
    by_parameter(&ConfigObject::Bucket(name.into()), version, &fields)
}
