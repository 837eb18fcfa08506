//! Reads a CouchbaseCluster, and applies the rules that its schema cannot express.

mod classes;
mod containers;
mod fields;
mod settings;
mod volumes;

use ballast_model::{Config, RecoveryPolicy, Service, Version};
use k8s_openapi::apimachinery::pkg::apis::meta::v1::LabelSelector;
use serde_json::Value;

use self::fields::Resource;
use crate::{
    BUCKET_KINDS, Blueprint,
    metadata::{DNS_LABEL, Metadata, OBJECT_NAME, check_selector, selects},
    problems::{Path, Problems},
    schema,
};

/// As much as could be read. If a problem was found, it serves only to find more.
pub struct Cluster {
    pub admin_secret: Option<String>,
    /// Each class with its size, in the manifest's order.
    pub classes: Vec<(Blueprint, u32)>,
    pub recovery_policy: RecoveryPolicy,
    pub settings: Config,
    /// Absent if buckets are not managed.
    pub bucket_selector: Option<LabelSelector>,
    /// The lowest that an image's tag tells.
    pub version: Option<Version>,
}

impl Cluster {
    pub fn read(resource: &Value, problems: &mut Problems) -> Self {
        let Resource { metadata, mut spec } = schema::conform(resource, &schema::CLUSTER, problems);
        metadata.check_resource(problems);
        check_name(&metadata, problems);
        let secret_at = Path::new("spec.security.adminSecret");
        OBJECT_NAME.check(&spec.security.admin_secret, &secret_at, problems);
        check_selector(&spec.buckets.selector, &Path::new("spec.buckets.selector"), problems);
        let classes = classes::read(&mut spec, problems);
        let version = classes.iter().filter_map(|(blueprint, _)| blueprint.version()).min();
        Self {
            admin_secret: (!problems.is_spoilt(&secret_at)).then_some(spec.security.admin_secret),
            classes,
            recovery_policy: spec.recovery_policy,
            settings: settings::read(&spec.cluster, &metadata.name, version, problems),
            bucket_selector: spec.buckets.managed.then_some(spec.buckets.selector),
            version,
        }
    }

    pub fn selects(&self, resource: &Value) -> bool {
        BUCKET_KINDS.iter().any(|&kind| resource["kind"] == kind)
            && self.bucket_selector.as_ref().is_some_and(|selector| selects(selector, resource))
    }

    pub fn runs(&self, service: Service) -> bool {
        self.classes.iter().any(|(blueprint, _)| blueprint.services.contains(&service))
    }
}

/// The name is also a Service's, and the start of every pod's host name.
fn check_name(metadata: &Metadata, problems: &mut Problems) {
    let at = Path::new("metadata.name");
    let may_be_long = metadata.annotations.contains_key("dac.couchbase.com/skipClusterNameLengthValidation");
    let length_max = if may_be_long { DNS_LABEL.length_max - "-0000".len() } else { 42 };
    DNS_LABEL.up_to(length_max).check(&metadata.name, &at, problems);
    let starts_with_digit = metadata.name.starts_with(|c: char| c.is_ascii_digit());
    problems.refuse_if(starts_with_digit, &at, "must start with a letter, as it names a Service");
}
