//! Rules for claim templates and mounts.

use std::collections::BTreeSet;

use ballast_model::{ProblemKind, Service, text};

use super::fields::{ClaimTemplate, Mounts};
use crate::{
    Blueprint, Mount, Volume,
    limits::ANALYTICS_VOLUMES_MAX,
    metadata::LABEL_VALUE,
    problems::{Path, Problems, shown},
};

/// Asks for the mounts that use a template to share one claim.
const SHARED_CLAIM_ANNOTATION: &str = "storage.couchbase.com/local";

pub fn check_templates(templates: &mut [ClaimTemplate], problems: &mut Problems) {
    let mut names = BTreeSet::new();
    for (index, ClaimTemplate { metadata, spec }) in templates.iter_mut().enumerate() {
        let at = Path::new("spec.volumeClaimTemplates").index(index);
        let (metadata_at, spec_at) = (at.key("metadata"), at.key("spec"));
        LABEL_VALUE.check(&metadata.name, &metadata_at.key("name"), problems);
        let message = format!("two claim templates are named {}", shown(&metadata.name));
        problems.refuse_if(!names.insert(metadata.name.clone()), &metadata_at.key("name"), message);
        metadata.check_template(&metadata_at, problems);
        if metadata.annotations.remove(SHARED_CLAIM_ANNOTATION).is_some() {
            problems.not_acted_on(
                ProblemKind::NotActedOn,
                &metadata_at.key("annotations").key(SHARED_CLAIM_ANNOTATION),
            );
        }
        let size = spec.resources.as_ref().and_then(|resources| resources.requests.as_ref()?.get("storage"));
        let size_at = spec_at.key("resources").key("requests").key("storage");
        problems.refuse_if(
            size.is_none_or(|size| size.0 == "0"),
            &size_at,
            "must be a size above zero, such as 10Gi",
        );
        problems.refuse_if(spec.volume_mode.is_some(), &spec_at.key("volumeMode"), "must be Filesystem");
    }
}

pub fn read(
    mounts: &Mounts,
    services: &BTreeSet<Service>,
    templates: &[ClaimTemplate],
    class_at: &Path,
    problems: &mut Problems,
) -> Vec<Volume> {
    let at = class_at.key("volumeMounts");
    let is_too_many = mounts.analytics.len() > ANALYTICS_VOLUMES_MAX;
    problems.refuse_if(
        is_too_many,
        &at.key("analytics"),
        format!("has more than {ANALYTICS_VOLUMES_MAX} volumes"),
    );
    let analytics = mounts.analytics.iter().take(ANALYTICS_VOLUMES_MAX).enumerate();
    let analytics =
        analytics.map(|(index, name)| (Mount::Analytics(index), name, at.key("analytics").index(index)));
    let single = [
        (Mount::Data, &mounts.data),
        (Mount::Default, &mounts.default),
        (Mount::Index, &mounts.index),
        (Mount::Logs, &mounts.logs),
    ];
    let single =
        single.into_iter().filter_map(|(mount, name)| Some((mount, name.as_ref()?, at.key(&mount.name()))));
    let services = (!problems.is_spoilt(&class_at.key("services"))).then_some(services);
    let volume = |(mount, name, at): (Mount, &String, Path)| {
        let template = templates.iter().find(|template| template.metadata.name == *name);
        problems.refuse_if(
            template.is_none(),
            &at,
            format!("no claim template is named {}", text::quoted(name)),
        );
        if let Some(reason) = objection(mount, mounts, services) {
            problems.invalid(&at, reason);
        }
        let missing = ClaimTemplate::default();
        let ClaimTemplate { metadata, spec } = template.unwrap_or(&missing);
        let (labels, annotations) = (metadata.labels.clone(), metadata.annotations.clone());
        Volume { mount, template: name.clone(), labels, annotations, spec: spec.clone() }
    };
    analytics.chain(single).map(volume).collect()
}

/// Why a class with these mounts and services cannot have `mount`.
fn objection(mount: Mount, mounts: &Mounts, services: Option<&BTreeSet<Service>>) -> Option<&'static str> {
    let lacks = |service| services.is_some_and(|services| !services.contains(&service));
    match mount {
        Mount::Default => None,
        Mount::Logs => {
            mounts.default.as_ref().map(|_| "cannot be used with default, which holds the logs already")
        }
        _ if mounts.default.is_none() => {
            Some("needs a default mount too, as a node cannot use its data without its configuration")
        }
        Mount::Data => lacks(Service::Data).then_some("the class does not run the data service"),
        Mount::Index => (lacks(Service::Index) && lacks(Service::Search))
            .then_some("the class runs neither index nor search"),
        Mount::Analytics(_) => {
            lacks(Service::Analytics).then_some("the class does not run the analytics service")
        }
    }
}

/// Either every class keeps what it has on volumes, or none does. The logging sidecar needs the former.
pub fn check_persistence<'a>(
    classes: impl Iterator<Item = &'a Blueprint> + Clone,
    at: &Path,
    problems: &mut Problems,
) {
    let persistent = classes.clone().find(|class| keeps_all_on_volumes(class));
    for (index, class) in classes.enumerate().filter(|(_, class)| !keeps_all_on_volumes(class)) {
        let cause = match persistent {
            Some(other) => format!("class {} has volumes", shown(&other.class)),
            None if class.logging.is_some() => "the logging sidecar reads the logs from a volume".into(),
            None => continue,
        };
        let at = at.index(index).key("volumeMounts");
        if !problems.is_spoilt(&at) {
            let needed = if is_stateless(class) { "a default or a logs mount" } else { "a default mount" };
            problems.invalid(&at, format!("needs {needed}, because {cause}"));
        }
    }
}

fn keeps_all_on_volumes(class: &Blueprint) -> bool {
    class.mounts(Mount::Default) || (class.mounts(Mount::Logs) && is_stateless(class))
}

fn is_stateless(class: &Blueprint) -> bool {
    ![Service::Data, Service::Index, Service::Analytics]
        .iter()
        .any(|service| class.services.contains(service))
}
