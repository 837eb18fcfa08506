//! From `spec.servers` to blueprints.

use std::collections::BTreeSet;

use ballast_model::Service;
use serde_json::json;

use super::{
    containers,
    fields::{ClusterSpec, ServerClass},
    volumes,
};
use crate::{
    Blueprint,
    limits::{BLUEPRINT_BYTES_MAX, CLASSES_MAX},
    metadata::{LABEL_VALUE, check_labels},
    problems::{Path, Problems, shown},
};

pub fn read(spec: &mut ClusterSpec, problems: &mut Problems) -> Vec<(Blueprint, u32)> {
    let at = Path::new("spec.servers");
    let shared = shared_part(spec, problems);
    volumes::check_templates(&mut spec.volume_claim_templates, problems);
    if spec.servers.len() > CLASSES_MAX {
        problems.invalid(&at, format!("has {} classes, and the limit is {CLASSES_MAX}", spec.servers.len()));
        return Vec::new();
    }
    let mut classes: Vec<(Blueprint, u32)> = Vec::new();
    let mut services_are_known = true;
    for (index, class) in spec.servers.drain(..).enumerate() {
        let at = at.index(index);
        let is_repeated = classes.iter().any(|(earlier, _)| earlier.class == class.name);
        problems.refuse_if(
            is_repeated,
            &at.key("name"),
            format!("two classes are named {}", shown(&class.name)),
        );
        let (size, services) = (class.size, services(&class.services, &at.key("services"), problems));
        services_are_known &= !problems.is_spoilt(&at.key("services"));
        let volumes =
            volumes::read(&class.volume_mounts, &services, &spec.volume_claim_templates, &at, problems);
        let blueprint = with_class(Blueprint { services, volumes, ..shared.clone() }, class, &at, problems);
        classes.push((blueprint, size));
    }
    let members: usize = classes.iter().map(|(_, size)| *size as usize).sum();
    let limit = ballast_model::Topology::SIZE_MAX;
    let in_range = classes.iter().all(|(_, size)| *size as usize <= limit);
    problems.refuse_if(
        in_range && members > limit,
        &at,
        format!("has {members} members, and the limit is {limit}"),
    );
    volumes::check_persistence(classes.iter().map(|(blueprint, _)| blueprint), &at, problems);
    let has_data = classes.iter().any(|(blueprint, _)| blueprint.services.contains(&Service::Data));
    problems.refuse_if(services_are_known && !has_data, &at, "no class runs the data service");
    classes
}

/// What every class has in common.
fn shared_part(spec: &ClusterSpec, problems: &mut Problems) -> Blueprint {
    containers::check_server_image(&spec.image, &Path::new("spec.image"), problems);
    let (old, new) = (&spec.security_context, &spec.security.pod_security_context);
    problems.refuse_if(
        old.is_some() && new.is_some() && old != new,
        &Path::new("spec.securityContext"),
        "differs from spec.security.podSecurityContext; keep only that one",
    );
    Blueprint {
        image: spec.image.clone(),
        anti_affinity: spec.anti_affinity,
        pod_security_context: new.clone().or_else(|| old.clone()),
        security_context: spec.security.security_context.clone(),
        logging: containers::logging_sidecar(&spec.logging.server, &spec.security.admin_secret, problems),
        ..Blueprint::default()
    }
}

fn with_class(base: Blueprint, mut class: ServerClass, at: &Path, problems: &mut Problems) -> Blueprint {
    LABEL_VALUE.check(&class.name, &at.key("name"), problems);
    if let Some(image) = &class.image {
        containers::check_server_image(image, &at.key("image"), problems);
    }
    containers::check_resources(class.resources.as_ref(), &at.key("resources"), problems);
    containers::check_env(&class.env, &at.key("env"), problems);
    class.pod.metadata.check_template(&at.key("pod").key("metadata"), problems);
    if let Some(labels) = class.pod.spec.as_ref().and_then(|spec| spec.node_selector.as_ref()) {
        check_labels(labels, &at.key("pod").key("spec").key("nodeSelector"), problems);
    }
    let blueprint = Blueprint {
        class: class.name,
        image: class.image.unwrap_or(base.image),
        resources: class.resources,
        env: class.env,
        env_from: class.env_from,
        pod_labels: class.pod.metadata.labels,
        pod_annotations: class.pod.metadata.annotations,
        pod_spec: class.pod.spec,
        ..base
    };
    let bytes = json!(blueprint).to_string().len();
    let message =
        format!("its pod and claims take {bytes} bytes to describe, and the limit is {BLUEPRINT_BYTES_MAX}");
    problems.refuse_if(bytes > BLUEPRINT_BYTES_MAX, at, message);
    blueprint
}

fn services(names: &[String], at: &Path, problems: &mut Problems) -> BTreeSet<Service> {
    let services: BTreeSet<_> =
        Service::ALL.into_iter().filter(|service| names.iter().any(|name| name == service.name())).collect();
    if problems.is_spoilt(at) {
        return services;
    }
    if services.is_empty() {
        problems
            .invalid(at, "names no service, which asks for arbiter nodes; Ballast does not run those yet");
    } else if names.iter().any(|name| name == "admin") {
        problems.invalid(at, "admin cannot be listed with other services");
    } else if services.len() < names.len() {
        problems.invalid(at, "names a service twice");
    }
    services
}
