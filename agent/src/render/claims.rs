//! A member's PersistentVolumeClaims.

use ballast_manifest::{Blueprint, Volume};
use ballast_model::{Definition, MemberName};
use k8s_openapi::{
    api::core::v1::{PersistentVolumeClaim, PersistentVolumeClaimSpec},
    apimachinery::pkg::apis::meta::v1::ObjectMeta,
};

use super::{Owner, layered, names, strings};

/// The claims have no owner reference, so that deleting the CouchbaseCluster keeps the data.
pub fn claims(
    owner: &Owner,
    member: &MemberName,
    blueprint: &Blueprint,
    definition: &Definition,
    uuid: Option<&str>,
) -> Vec<PersistentVolumeClaim> {
    let claim = |volume: &Volume| PersistentVolumeClaim {
        metadata: ObjectMeta {
            labels: Some(layered([
                volume.labels.clone(),
                owner.member_labels(member),
                strings([(names::TEMPLATE_LABEL, &volume.template)]),
            ])),
            annotations: Some(layered([
                volume.annotations.clone(),
                owner.member_annotations(blueprint, definition, uuid),
                strings([
                    (names::PATH_ANNOTATION, &volume.mount.path()),
                    (names::CLASS_ANNOTATION, &blueprint.class),
                    (names::IMAGE_ANNOTATION, &blueprint.image),
                ]),
            ])),
            owner_references: None,
            ..owner.metadata(&names::claim_name(member, volume.mount))
        },
        spec: Some(PersistentVolumeClaimSpec {
            access_modes: Some(vec!["ReadWriteOnce".into()]),
            ..volume.spec.clone()
        }),
        status: None,
    };
    blueprint.volumes.iter().map(claim).collect()
}
