//! Checks each object of a set, and each cluster with the buckets and the Secret that it uses.

use std::collections::{BTreeMap, BTreeSet};

use ballast_model::{
    ConfigObject, Problem,
    config::{BUCKET_QUOTA_MIB, DATA_QUOTA_MIB, number},
};
use base64::{Engine, engine::general_purpose::STANDARD};
use serde_json::Value;

use crate::{
    API_VERSION, BUCKET_KINDS, CLUSTER_KIND, KINDS,
    bucket::{self, Bucket},
    cluster::Cluster,
    problems::{Path, Problems, UnknownFields, closest, did_you_mean, shown},
};

const STRICT: UnknownFields = UnknownFields::Invalid;
/// The server refuses a shorter one.
const PASSWORD_BYTES_MIN: usize = 6;

/// Each problem with the index of its object. One may be given more than once.
pub fn check(objects: &[&Value]) -> Vec<(usize, Problem)> {
    let mut set = Set { objects, applied: BTreeMap::new(), selected: BTreeSet::new(), found: Vec::new() };
    for (index, object) in objects.iter().enumerate() {
        set.applied.insert(identity(object), index);
    }
    for (index, object) in objects.iter().enumerate() {
        if is_cluster(object) {
            set.check_cluster(index);
        } else if !is_bucket(object) {
            set.note(index, check_other(object));
        }
    }
    for (index, _) in objects.iter().enumerate().filter(|(_, object)| is_bucket(object)) {
        set.check_if_unselected(index);
    }
    set.found
}

pub fn is_cluster(object: &Value) -> bool {
    object["apiVersion"] == API_VERSION && object["kind"] == CLUSTER_KIND
}

pub fn is_bucket(object: &Value) -> bool {
    object["apiVersion"] == API_VERSION && BUCKET_KINDS.iter().any(|&kind| object["kind"] == kind)
}

/// Kind, namespace and name.
type Identity<'a> = (&'a str, &'a str, &'a str);

fn identity(object: &Value) -> Identity<'_> {
    let (kind, name) = (object["kind"].as_str(), object["metadata"]["name"].as_str());
    (kind.unwrap_or_default(), namespace(object), name.unwrap_or_default())
}

fn namespace(object: &Value) -> &str {
    object["metadata"]["namespace"].as_str().filter(|name| !name.is_empty()).unwrap_or("default")
}

struct Set<'a> {
    objects: &'a [&'a Value],
    /// Of an object that is given twice, the later one stays.
    applied: BTreeMap<Identity<'a>, usize>,
    selected: BTreeSet<usize>,
    found: Vec<(usize, Problem)>,
}

impl Set<'_> {
    fn check_cluster(&mut self, index: usize) {
        let object = self.objects[index];
        let mut problems = Problems::of(object, STRICT);
        let cluster = Cluster::read(object, &mut problems);
        let is_selected = |other: &Value| {
            is_bucket(other) && namespace(other) == namespace(object) && cluster.selects(other)
        };
        let (indexes, selected): (Vec<usize>, Vec<&Value>) = self
            .applied
            .values()
            .map(|&index| (index, self.objects[index]))
            .filter(|(_, other)| is_selected(other))
            .unzip();
        let buckets = bucket::read_selected(&selected, &cluster, STRICT);
        check_data_quota(&cluster, &buckets, &mut problems);
        self.note(index, problems);
        for (index, bucket) in indexes.into_iter().zip(buckets) {
            self.selected.insert(index);
            self.note(index, bucket.problems);
        }
        let secret = cluster.admin_secret.as_deref().map(|name| ("Secret", namespace(object), name));
        if let Some(index) = secret.and_then(|secret| self.applied.get(&secret).copied()) {
            self.note(index, check_admin_secret(self.objects[index]));
        }
    }

    fn check_if_unselected(&mut self, index: usize) {
        if self.selected.contains(&index) {
            return;
        }
        let object = self.objects[index];
        let mut problems = bucket::read(object, None, STRICT).problems;
        let next_cluster = self.applied.range((CLUSTER_KIND, namespace(object), "")..).next();
        if self.applied.get(&identity(object)) != Some(&index) {
            problems.no_effect(&Path::new("metadata.name"), "a later resource of this name takes its place");
        } else if next_cluster
            .is_some_and(|(&(kind, space, _), _)| (kind, space) == (CLUSTER_KIND, namespace(object)))
        {
            let message = "no cluster in these files selects it; see their spec.buckets.managed and selector";
            problems.no_effect(&Path::new("metadata.labels"), message);
        }
        self.note(index, problems);
    }

    fn note(&mut self, index: usize, problems: Problems) {
        self.found.extend(problems.into_list().into_iter().map(|problem| (index, problem)));
    }
}

fn check_data_quota(cluster: &Cluster, buckets: &[Bucket], problems: &mut Problems) {
    let quota_mib =
        cluster.settings.get(&ConfigObject::Pool).and_then(|pool| number(pool, DATA_QUOTA_MIB)).unwrap_or(0);
    let quotas_mib = buckets.iter().filter_map(|bucket| number(bucket.values.as_ref()?, BUCKET_QUOTA_MIB));
    let needed_mib = quotas_mib.fold(0, u64::saturating_add);
    problems.refuse_if(
        needed_mib > quota_mib,
        &Path::new("spec.cluster.dataServiceMemoryQuota"),
        format!("is {quota_mib}Mi, but the selected buckets need {needed_mib}Mi"),
    );
}

/// No message may repeat anything that the Secret holds.
fn check_admin_secret(secret: &Value) -> Problems {
    let mut problems = Problems::of(secret, STRICT);
    for (key, bytes_min) in [("username", 1), ("password", PASSWORD_BYTES_MIN)] {
        let is_plain = !secret["stringData"][key].is_null()
            || (secret["data"].is_null() && !secret["stringData"].is_null());
        let section = if is_plain { "stringData" } else { "data" };
        let length = match &secret[section][key] {
            Value::String(text) if is_plain => Ok(text.len()),
            Value::String(text) => STANDARD
                .decode(text.replace(['\r', '\n'], ""))
                .map(|bytes| bytes.len())
                .map_err(|_| "must be base64"),
            Value::Null => Err("is required in an admin Secret"),
            _ => Err("must be text; put it in quotes"),
        };
        let at = Path::new(section).key(key);
        match length {
            Ok(0) => problems.invalid(&at, "must not be empty"),
            Ok(length) => problems.refuse_if(
                length < bytes_min,
                &at,
                format!("must have at least {bytes_min} characters"),
            ),
            Err(reason) => problems.invalid(&at, reason),
        }
    }
    problems
}

/// Objects of other groups pass, as long as they say what they are.
fn check_other(object: &Value) -> Problems {
    let mut problems = Problems::of(object, STRICT);
    if !object.is_object() {
        problems.invalid(
            &Path::default(),
            "is not a Kubernetes object, which is a mapping with apiVersion and kind",
        );
        return problems;
    }
    let (version_at, kind_at) = (Path::new("apiVersion"), Path::new("kind"));
    let [version, kind] = ["apiVersion", "kind"].map(|field| object[field].as_str().unwrap_or_default());
    problems.refuse_if(version.is_empty(), &version_at, "is required, as text");
    problems.refuse_if(kind.is_empty(), &kind_at, "is required, as text");
    let is_ours = KINDS.contains(&kind);
    if version != API_VERSION && (is_ours || version.starts_with("couchbase.com/")) {
        problems.invalid(&version_at, format!("is {}, but must be {API_VERSION}", shown(version)));
    } else if version == API_VERSION && !is_ours {
        let suggestion = did_you_mean(closest(kind, KINDS));
        problems.invalid(&kind_at, format!("{} is not a kind of {API_VERSION}{suggestion}", shown(kind)));
    } else if is_ours {
        problems.kind_not_acted_on();
    }
    problems
}
