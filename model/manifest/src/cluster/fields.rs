//! The fields of a CouchbaseCluster that are acted on, as the schema leaves them.

use ballast_model::RecoveryPolicy;
use k8s_openapi::{
    api::core::v1::{
        EnvFromSource, EnvVar, PersistentVolumeClaimSpec, PodSecurityContext, PodSpec, ResourceRequirements,
        SecurityContext,
    },
    apimachinery::pkg::apis::meta::v1::LabelSelector,
};
use serde::Deserialize;

use crate::{duration::Duration, metadata::Metadata, quantity::Quantity};

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Resource {
    pub metadata: Metadata,
    pub spec: ClusterSpec,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct ClusterSpec {
    pub image: String,
    pub anti_affinity: bool,
    pub recovery_policy: RecoveryPolicy,
    pub security: Security,
    pub security_context: Option<PodSecurityContext>,
    pub servers: Vec<ServerClass>,
    pub volume_claim_templates: Vec<ClaimTemplate>,
    pub cluster: Settings,
    pub buckets: Buckets,
    pub logging: Logging,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Security {
    pub admin_secret: String,
    pub pod_security_context: Option<PodSecurityContext>,
    pub security_context: Option<SecurityContext>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct ServerClass {
    pub name: String,
    pub size: u32,
    pub services: Vec<String>,
    pub image: Option<String>,
    pub resources: Option<ResourceRequirements>,
    pub env: Vec<EnvVar>,
    pub env_from: Vec<EnvFromSource>,
    pub pod: PodTemplate,
    pub volume_mounts: Mounts,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct PodTemplate {
    pub metadata: Metadata,
    pub spec: Option<PodSpec>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Mounts {
    pub default: Option<String>,
    pub data: Option<String>,
    pub index: Option<String>,
    pub analytics: Vec<String>,
    pub logs: Option<String>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct ClaimTemplate {
    pub metadata: Metadata,
    pub spec: PersistentVolumeClaimSpec,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Settings {
    pub cluster_name: Option<String>,
    pub data_service_memory_quota: Quantity,
    pub index_service_memory_quota: Quantity,
    pub search_service_memory_quota: Quantity,
    pub eventing_service_memory_quota: Quantity,
    pub analytics_service_memory_quota: Quantity,
    pub index_storage_setting: String,
    pub indexer: Option<Indexer>,
    pub auto_failover_timeout: Duration,
    pub auto_failover_max_count: u32,
    pub auto_failover_on_data_disk_issues: bool,
    pub auto_failover_on_data_disk_issues_time_period: Duration,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Indexer {
    pub storage_mode: String,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Buckets {
    pub managed: bool,
    pub selector: LabelSelector,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Logging {
    pub server: ServerLogging,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct ServerLogging {
    pub enabled: bool,
    pub manage_configuration: bool,
    pub configuration_name: String,
    pub sidecar: Sidecar,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Sidecar {
    pub image: String,
    pub configuration_mount_path: String,
    pub resources: Option<ResourceRequirements>,
}
