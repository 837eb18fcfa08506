//! The sidecar that ships the server's logs, and its configuration.

use ballast_manifest::{Blueprint, LoggingSidecar, Mount};
use ballast_model::MemberName;
use k8s_openapi::{
    ByteString,
    api::core::v1::{
        Container, ContainerPort, DownwardAPIVolumeFile, DownwardAPIVolumeSource, EnvVar, EnvVarSource,
        ObjectFieldSelector, ResourceFieldSelector, Secret, SecretVolumeSource, Volume, VolumeMount,
    },
    apimachinery::pkg::{api::resource::Quantity, apis::meta::v1::ObjectMeta},
};

use super::{Owner, names, pod::mount, strings};

const CONTAINER: &str = "logging";
const CONFIGURATION_FILE: &str = "fluent-bit.conf";
const POD_INFO_VOLUME: &str = "podinfo";
const POD_INFO_PATH: &str = "/etc/podinfo";

/// The Secret that a pod of this blueprint needs before it can start, unless the user supplies it.
pub fn logging_secret(owner: &Owner, blueprint: &Blueprint) -> Option<Secret> {
    let sidecar = blueprint.logging.as_ref().filter(|sidecar| sidecar.manages_configuration)?;
    let files =
        [(CONFIGURATION_FILE, "@include /fluent-bit/etc/fluent-bit.conf\n"), ("redaction.salt", &owner.name)];
    Some(Secret {
        metadata: ObjectMeta {
            annotations: Some(strings([("logging.couchbase.com/managed", "true")])),
            ..owner.metadata(&sidecar.configuration_secret)
        },
        data: Some(files.map(|(name, text)| (name.into(), ByteString(text.into()))).into()),
        ..Secret::default()
    })
}

pub(super) fn container(member: &MemberName, blueprint: &Blueprint, sidecar: &LoggingSidecar) -> Container {
    let (claim, sub_path) = if blueprint.mounts(Mount::Logs) {
        (Mount::Logs, None)
    } else {
        (Mount::Default, Some("default/logs"))
    };
    let mounts = [
        mount(&names::claim_name(member, claim), &Mount::Logs.path(), sub_path),
        mount(&sidecar.configuration_secret, &sidecar.configuration_path, None),
        mount(POD_INFO_VOLUME, POD_INFO_PATH, None),
    ];
    let port = ContainerPort { name: Some("http".into()), container_port: 2020, ..ContainerPort::default() };
    Container {
        name: CONTAINER.into(),
        image: Some(sidecar.image.clone()),
        env: Some(env(sidecar)),
        ports: Some(vec![port]),
        resources: sidecar.resources.clone(),
        security_context: blueprint.security_context.clone(),
        volume_mounts: Some(mounts.map(|mount| VolumeMount { read_only: Some(true), ..mount }).into()),
        ..Container::default()
    }
}

pub(super) fn volumes(sidecar: &LoggingSidecar) -> [Volume; 2] {
    let secret = &sidecar.configuration_secret;
    let configuration = SecretVolumeSource { secret_name: Some(secret.clone()), ..Default::default() };
    let files = ["labels", "annotations"].map(|name| DownwardAPIVolumeFile {
        path: name.into(),
        field_ref: Some(metadata_field(name)),
        ..DownwardAPIVolumeFile::default()
    });
    let pod_info = DownwardAPIVolumeSource { items: Some(files.into()), default_mode: None };
    [
        Volume { name: secret.clone(), secret: Some(configuration), ..Volume::default() },
        Volume { name: POD_INFO_VOLUME.into(), downward_api: Some(pod_info), ..Volume::default() },
    ]
}

fn env(sidecar: &LoggingSidecar) -> Vec<EnvVar> {
    let plain =
        |name: &str, value: &str| EnvVar { name: name.into(), value: Some(value.into()), value_from: None };
    let derived = |name: &str, source| EnvVar { name: name.into(), value: None, value_from: Some(source) };
    let of_pod = |field| EnvVarSource { field_ref: Some(metadata_field(field)), ..EnvVarSource::default() };
    let memory_limit = EnvVarSource {
        resource_field_ref: Some(ResourceFieldSelector {
            container_name: Some(CONTAINER.into()),
            resource: "limits.memory".into(),
            divisor: Some(Quantity("1M".into())),
        }),
        ..EnvVarSource::default()
    };
    let folder = sidecar.configuration_path.trim_end_matches('/');
    vec![
        plain("COUCHBASE_LOGS", &Mount::Logs.path()),
        plain("COUCHBASE_LOGS_DYNAMIC_CONFIG", &sidecar.configuration_path),
        plain("COUCHBASE_LOGS_CONFIG_FILE", &format!("{folder}/{CONFIGURATION_FILE}")),
        plain("COUCHBASE_K8S_CONFIG_DIR", POD_INFO_PATH),
        derived("POD_NAME", of_pod("name")),
        derived("POD_NAMESPACE", of_pod("namespace")),
        derived("POD_UID", of_pod("uid")),
        derived("CONTAINER_LIMITS_MEMORY_MEGABYTES", memory_limit),
        plain("AUDIT_ENABLED", "false"),
    ]
}

fn metadata_field(name: &str) -> ObjectFieldSelector {
    ObjectFieldSelector { field_path: format!("metadata.{name}"), api_version: None }
}
