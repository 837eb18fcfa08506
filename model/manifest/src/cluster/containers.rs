//! Rules for images, resources, the environment and the logging sidecar.

use ballast_model::Version;
use k8s_openapi::api::core::v1::{EnvVar, ResourceRequirements};

use super::fields::ServerLogging;
use crate::{
    LoggingSidecar,
    blueprint::image_tag,
    metadata::DNS_LABEL,
    problems::{Path, Problems, shown},
    quantity::Quantity,
};

const VERSION_MIN: Version = Version::new(7, 0, 0);

pub fn check_server_image(image: &str, at: &Path, problems: &mut Problems) {
    check_image(image, at, problems);
    let tag = image_tag(image).unwrap_or_default();
    match Version::find_in(tag) {
        Some(version) if version < VERSION_MIN => {
            problems.invalid(at, format!("is server {version}, but Ballast needs {VERSION_MIN} or later"));
        }
        None if !image.contains('@') => {
            problems.invalid(
                at,
                format!(
                    "{} needs a tag with a version, as in couchbase/server:7.6.8, or a digest",
                    shown(image)
                ),
            );
        }
        _ => problems.refuse_if(
            tag.contains("community"),
            at,
            "is the Community Edition, but Ballast needs Enterprise",
        ),
    }
}

fn check_image(image: &str, at: &Path, problems: &mut Problems) {
    let is_digest = |text: &str| {
        text.strip_prefix("sha256:")
            .is_some_and(|hex| hex.len() == 64 && hex.chars().all(|c| c.is_ascii_hexdigit()))
    };
    let (name, digest) = image.split_once('@').map_or((image, None), |(name, digest)| (name, Some(digest)));
    let is_reference = (1..=400).contains(&name.len())
        && name.chars().all(|c| c.is_ascii_alphanumeric() || "-_./:[]".contains(c))
        && digest.is_none_or(is_digest);
    problems.refuse_if(!is_reference, at, format!("{} is not an image reference", shown(image)));
}

/// Kubernetes would refuse the pod.
pub fn check_resources(resources: Option<&ResourceRequirements>, at: &Path, problems: &mut Problems) {
    let Some(ResourceRequirements { requests: Some(requests), limits: Some(limits), .. }) = resources else {
        return;
    };
    for (name, request) in requests {
        if let Some(limit) = limits.get(name) {
            problems.refuse_if(
                request.0.parse::<Quantity>().ok() > limit.0.parse().ok(),
                &at.key("requests").key(name),
                format!("is {}, which is above the limit of {}", request.0, limit.0),
            );
        }
    }
}

pub fn check_env(env: &[EnvVar], at: &Path, problems: &mut Problems) {
    for (index, variable) in env.iter().enumerate() {
        let at = at.index(index);
        let is_name =
            !variable.name.is_empty() && variable.name.chars().all(|c| matches!(c, ' '..='~') && c != '=');
        problems.refuse_if(!is_name, &at.key("name"), "must be printable ASCII without \"=\"");
        let has_both = variable.value.is_some() && variable.value_from.is_some();
        problems.refuse_if(has_both, &at.key("valueFrom"), "cannot be given together with value");
    }
}

pub fn logging_sidecar(
    logging: &ServerLogging,
    admin_secret: &str,
    problems: &mut Problems,
) -> Option<LoggingSidecar> {
    if !logging.enabled {
        return None;
    }
    let (sidecar, secret) = (&logging.sidecar, &logging.configuration_name);
    let at = Path::new("spec.logging.server.configurationName");
    // It also names a volume.
    DNS_LABEL.check(secret, &at, problems);
    problems.refuse_if(secret == "podinfo", &at, "is the name of another of the sidecar's volumes");
    problems.refuse_if(secret == admin_secret, &at, "must not be the admin Secret");
    let at = Path::new("spec.logging.server.sidecar");
    check_image(&sidecar.image, &at.key("image"), problems);
    check_resources(sidecar.resources.as_ref(), &at.key("resources"), problems);
    let is_absolute = sidecar.configuration_mount_path.starts_with('/');
    problems.refuse_if(!is_absolute, &at.key("configurationMountPath"), "must be an absolute path");
    Some(LoggingSidecar {
        image: sidecar.image.clone(),
        configuration_secret: secret.clone(),
        manages_configuration: logging.manage_configuration,
        configuration_path: sidecar.configuration_mount_path.clone(),
        resources: sidecar.resources.clone(),
    })
}
