//! All that the user controls about one class's pod and claims.

use std::collections::BTreeSet;

use ballast_model::{Definition, Fingerprint, Service, Version};
use k8s_openapi::api::core::v1::{
    EnvFromSource, EnvVar, PersistentVolumeClaimSpec, PodSecurityContext, PodSpec, ResourceRequirements,
    SecurityContext,
};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::metadata::Strings;

/// What a member's pod and claims are built from.
///
/// Ledgers store this and its hash decides which pods are out of date, so the serialized form is a
/// contract. What is unset is left out, which lets a field be added without changing any hash.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Blueprint {
    pub class: String,
    pub services: BTreeSet<Service>,
    pub image: String,
    #[serde(skip_serializing_if = "is_unset")]
    pub anti_affinity: bool,
    #[serde(skip_serializing_if = "is_unset")]
    pub resources: Option<ResourceRequirements>,
    #[serde(skip_serializing_if = "is_unset")]
    pub env: Vec<EnvVar>,
    #[serde(skip_serializing_if = "is_unset")]
    pub env_from: Vec<EnvFromSource>,
    #[serde(skip_serializing_if = "is_unset")]
    pub pod_labels: Strings,
    #[serde(skip_serializing_if = "is_unset")]
    pub pod_annotations: Strings,
    #[serde(skip_serializing_if = "is_unset")]
    pub pod_spec: Option<PodSpec>,
    #[serde(skip_serializing_if = "is_unset")]
    pub pod_security_context: Option<PodSecurityContext>,
    /// For every container.
    #[serde(skip_serializing_if = "is_unset")]
    pub security_context: Option<SecurityContext>,
    /// One claim each, in the order of their mounts.
    #[serde(skip_serializing_if = "is_unset")]
    pub volumes: Vec<Volume>,
    #[serde(skip_serializing_if = "is_unset")]
    pub logging: Option<LoggingSidecar>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Volume {
    pub mount: Mount,
    /// The name of the claim template.
    pub template: String,
    #[serde(default, skip_serializing_if = "is_unset")]
    pub labels: Strings,
    #[serde(default, skip_serializing_if = "is_unset")]
    pub annotations: Strings,
    pub spec: PersistentVolumeClaimSpec,
}

/// What a volume is for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Mount {
    /// Counted from 0.
    Analytics(usize),
    Data,
    /// The node's configuration and logs, and whatever has no volume of its own.
    Default,
    Index,
    Logs,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct LoggingSidecar {
    pub image: String,
    pub configuration_secret: String,
    /// Whether Ballast makes that Secret.
    pub manages_configuration: bool,
    pub configuration_path: String,
    #[serde(default, skip_serializing_if = "is_unset")]
    pub resources: Option<ResourceRequirements>,
}

/// The paths to set on a node before it joins. Where one is absent, the server's default is right.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct StoragePaths {
    pub data: Option<String>,
    pub index: Option<String>,
    pub analytics: Vec<String>,
}

fn is_unset<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}

impl Mount {
    /// As it appears in the claim's name.
    pub fn name(self) -> String {
        match self {
            Self::Analytics(number) => format!("analytics-{number:02}"),
            Self::Data => "data".into(),
            Self::Default => "default".into(),
            Self::Index => "index".into(),
            Self::Logs => "logs".into(),
        }
    }

    /// In the server's container.
    pub fn path(self) -> String {
        match self {
            Self::Default => "/opt/couchbase/var/lib/couchbase".into(),
            Self::Logs => format!("{}/logs", Self::Default.path()),
            Self::Analytics(_) | Self::Data | Self::Index => format!("/mnt/{}", self.name()),
        }
    }
}

/// Each aspect's name for people, and the serialized fields that it covers.
const ASPECTS: [(&str, &[&str]); 9] = [
    ("services", &["services"]),
    ("anti-affinity", &["antiAffinity"]),
    ("resources", &["resources"]),
    ("env", &["env", "envFrom"]),
    ("pod metadata", &["podLabels", "podAnnotations"]),
    ("pod template", &["podSpec"]),
    ("security context", &["podSecurityContext", "securityContext"]),
    ("volumes", &["volumes"]),
    ("logging sidecar", &["logging"]),
];

impl Blueprint {
    pub fn definition(&self) -> Definition {
        let mut whole = json!(self);
        whole.sort_all_objects();
        let aspects = ASPECTS.iter().filter_map(|&(name, fields)| {
            let parts: Vec<&Value> = fields.iter().map(|&field| &whole[field]).collect();
            let is_set = parts.iter().any(|part| !part.is_null());
            is_set.then(|| (name.into(), Fingerprint::of(json!(parts).to_string())))
        });
        Definition {
            id: Fingerprint::of(whole.to_string()),
            class: self.class.clone(),
            services: self.services.clone(),
            image: self.image.clone(),
            version: self.version(),
            persistent: self.mounts(Mount::Default),
            claims: self.volumes.len() as u32,
            aspects: aspects.collect(),
        }
    }

    /// Absent when the image is given by digest alone.
    pub fn version(&self) -> Option<Version> {
        Version::find_in(image_tag(&self.image)?)
    }

    pub fn storage_paths(&self) -> StoragePaths {
        let path = |mount: Mount| self.mounts(mount).then(|| mount.path());
        let analytics = (0..).map_while(|number| path(Mount::Analytics(number))).collect();
        StoragePaths { data: path(Mount::Data), index: path(Mount::Index), analytics }
    }

    pub fn mounts(&self, mount: Mount) -> bool {
        self.volumes.iter().any(|volume| volume.mount == mount)
    }
}

/// What follows the repository in `registry:5000/repository:tag@digest`, without the digest.
pub(crate) fn image_tag(image: &str) -> Option<&str> {
    let name = image.split('@').next()?.rsplit('/').next()?;
    Some(name.split_once(':')?.1)
}
