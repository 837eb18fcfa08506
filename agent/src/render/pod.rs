//! A member's pod.

use std::collections::BTreeMap;

use ballast_manifest::{Blueprint, Mount};
use ballast_model::{Definition, MemberName};
use k8s_openapi::{
    api::core::v1::{
        Container, ContainerPort, PersistentVolumeClaimVolumeSource, Pod, PodAffinityTerm, PodReadinessGate,
        PodSpec, Probe, ResourceRequirements, TCPSocketAction, Volume, VolumeMount,
    },
    apimachinery::pkg::{
        api::resource::Quantity,
        apis::meta::v1::{LabelSelector, ObjectMeta},
        util::intstr::IntOrString,
    },
};

use super::{Owner, SERVER_PORTS, Strings, layered, logging, names, strings, unless_empty};

const ADMIN_PORT: i32 = 8091;
/// Long enough for the server to write out what it holds in memory.
const TERMINATION_GRACE_S: i64 = 1200;

/// `uuid` is the Couchbase cluster's, which the first pod is made without.
pub fn pod(
    owner: &Owner,
    member: &MemberName,
    blueprint: &Blueprint,
    definition: &Definition,
    uuid: Option<&str>,
) -> Pod {
    let metadata = ObjectMeta {
        labels: Some(layered([blueprint.pod_labels.clone(), owner.member_labels(member), labels(blueprint)])),
        annotations: Some(layered([
            hints_to_collectors(blueprint),
            blueprint.pod_annotations.clone(),
            owner.member_annotations(blueprint, definition, uuid),
        ])),
        ..owner.metadata(member.as_str())
    };
    let sidecar = blueprint.logging.iter().map(|sidecar| logging::container(member, blueprint, sidecar));
    let init = blueprint.mounts(Mount::Default).then(|| init_container(member, blueprint, definition));
    let mut spec = PodSpec {
        containers: [server_container(member, blueprint)].into_iter().chain(sidecar).collect(),
        init_containers: init.map(|init| vec![init]),
        volumes: unless_empty(volumes(member, blueprint)),
        hostname: Some(member.to_string()),
        subdomain: Some(owner.name.clone()),
        // A container restarted in place would come back without its state, under a name still listed.
        restart_policy: Some("Never".into()),
        termination_grace_period_seconds: Some(TERMINATION_GRACE_S),
        readiness_gates: Some(vec![PodReadinessGate { condition_type: names::READINESS_GATE.into() }]),
        security_context: blueprint.pod_security_context.clone(),
        ..blueprint.pod_spec.clone().unwrap_or_default()
    };
    if blueprint.anti_affinity {
        keep_apart(&mut spec, owner);
    }
    Pod { metadata, spec: Some(spec), status: None }
}

fn labels(blueprint: &Blueprint) -> Strings {
    let mut labels = strings([(names::SERVER_LABEL, "true"), (names::CLASS_LABEL, &blueprint.class)]);
    labels
        .extend(blueprint.services.iter().map(|&service| (names::service_label(service), "enabled".into())));
    labels
}

fn hints_to_collectors(blueprint: &Blueprint) -> Strings {
    let mut hints = strings([
        ("prometheus.io/scrape", "true"),
        ("prometheus.io/path", "/metrics"),
        ("prometheus.io/port", &ADMIN_PORT.to_string()),
        ("prometheus.io/scheme", "http"),
    ]);
    if blueprint.logging.is_some() {
        hints.insert("fluentbit.io/parser_stdout-logging".into(), "couchbase_sidecar".into());
    }
    hints
}

/// What the server's container and the init container have in common.
fn from_server_image(name: &str, blueprint: &Blueprint) -> Container {
    Container {
        name: name.into(),
        image: Some(blueprint.image.clone()),
        env: unless_empty(blueprint.env.clone()),
        env_from: unless_empty(blueprint.env_from.clone()),
        security_context: blueprint.security_context.clone(),
        ..Container::default()
    }
}

fn server_container(member: &MemberName, blueprint: &Blueprint) -> Container {
    let ports = SERVER_PORTS.map(|port| ContainerPort {
        name: Some(format!("tcp-{port}")),
        container_port: port,
        protocol: Some("TCP".into()),
        ..ContainerPort::default()
    });
    let probe = Probe {
        tcp_socket: Some(TCPSocketAction { port: IntOrString::Int(ADMIN_PORT), host: None }),
        initial_delay_seconds: Some(10),
        period_seconds: Some(20),
        timeout_seconds: Some(5),
        failure_threshold: Some(1),
        ..Probe::default()
    };
    let mounts = blueprint.volumes.iter().flat_map(|volume| {
        let (claim, path) = (names::claim_name(member, volume.mount), volume.mount.path());
        if volume.mount == Mount::Default {
            vec![mount(&claim, &path, Some("default")), mount(&claim, "/opt/couchbase/etc", Some("etc"))]
        } else {
            vec![mount(&claim, &path, None)]
        }
    });
    Container {
        ports: Some(ports.into()),
        readiness_probe: Some(probe),
        resources: blueprint.resources.clone(),
        volume_mounts: unless_empty(mounts.collect()),
        ..from_server_image(names::SERVER_CONTAINER, blueprint)
    }
}

/// Fills the claim's `etc`, which is mounted over the image's.
fn init_container(member: &MemberName, blueprint: &Blueprint, definition: &Definition) -> Container {
    // From 8.0 the image's files must win over those that an older release left.
    let script = if definition.version.is_some_and(|version| version.major >= 8) {
        "rm -rf /mnt/etc && cp -a /opt/couchbase/etc /mnt/"
    } else {
        "cp -na /opt/couchbase/etc /mnt/"
    };
    let amounts = BTreeMap::from(
        [("cpu", "500m"), ("memory", "128Mi")].map(|(name, amount)| (name.into(), Quantity(amount.into()))),
    );
    Container {
        args: Some(vec!["bash".into(), "-c".into(), script.into()]),
        resources: Some(ResourceRequirements {
            requests: Some(amounts.clone()),
            limits: Some(amounts),
            claims: None,
        }),
        volume_mounts: Some(vec![mount(&names::claim_name(member, Mount::Default), "/mnt", None)]),
        ..from_server_image("couchbase-server-init", blueprint)
    }
}

fn volumes(member: &MemberName, blueprint: &Blueprint) -> Vec<Volume> {
    let claims = blueprint.volumes.iter().map(|volume| {
        let name = names::claim_name(member, volume.mount);
        let claim = PersistentVolumeClaimVolumeSource { claim_name: name.clone(), read_only: None };
        Volume { name, persistent_volume_claim: Some(claim), ..Volume::default() }
    });
    claims.chain(blueprint.logging.iter().flat_map(logging::volumes)).collect()
}

pub(super) fn mount(volume: &str, path: &str, sub_path: Option<&str>) -> VolumeMount {
    VolumeMount {
        name: volume.into(),
        mount_path: path.into(),
        sub_path: sub_path.map(Into::into),
        ..VolumeMount::default()
    }
}

/// Allows one pod of the cluster on a host, on top of the template's own rules.
fn keep_apart(spec: &mut PodSpec, owner: &Owner) {
    let cluster = strings([(names::CLUSTER_LABEL, &owner.name)]);
    let rules = spec.affinity.get_or_insert_default().pod_anti_affinity.get_or_insert_default();
    rules.required_during_scheduling_ignored_during_execution.get_or_insert_default().push(PodAffinityTerm {
        label_selector: Some(LabelSelector { match_labels: Some(cluster), match_expressions: None }),
        topology_key: "kubernetes.io/hostname".into(),
        ..PodAffinityTerm::default()
    });
}
