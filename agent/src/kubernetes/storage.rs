//! StorageClasses and PersistentVolumes, watched only while a claim is pending.

use ballast_model::{self as model, Storage};
use k8s_openapi::api::{core::v1::PersistentVolume, storage::v1::StorageClass};
use kube::{ResourceExt, api::ListParams};
use tokio::sync::watch;

use super::{
    Error, Kubernetes,
    facts::bytes_of,
    follow::follow,
    shelf::{Change, Facts, Shelf},
};

/// Absent until the first list has succeeded or failed.
type Known<T> = Option<Result<Shelf<T>, Error>>;

#[derive(Default)]
pub struct Supply {
    classes: Known<model::StorageClass>,
    volumes: Known<VolumeFacts>,
}

#[derive(Clone, PartialEq)]
struct VolumeFacts {
    volume: model::Volume,
    available: bool,
    /// The namespace and name of the claim that it is bound to, or reserved for.
    claim: Option<(String, String)>,
}

impl Facts for VolumeFacts {
    type Object = PersistentVolume;

    fn of(object: &PersistentVolume) -> Self {
        let spec = object.spec.as_ref();
        let phase = object.status.as_ref().and_then(|status| status.phase.as_deref());
        let volume = model::Volume {
            name: object.name_any(),
            class: spec.and_then(|spec| spec.storage_class_name.clone()).filter(|class| !class.is_empty()),
            size_bytes: bytes_of(spec.and_then(|spec| spec.capacity.as_ref()?.get("storage"))),
        };
        // A released volume still names its old claim, and serves no new one of that name.
        let in_service =
            !matches!(phase, Some("Released" | "Failed")) && object.metadata.deletion_timestamp.is_none();
        let claim = spec.and_then(|spec| spec.claim_ref.as_ref());
        Self {
            volume,
            available: in_service && claim.is_none(),
            claim: claim
                .filter(|_| in_service)
                .and_then(|claim| claim.namespace.clone().zip(claim.name.clone())),
        }
    }
}

impl Facts for model::StorageClass {
    type Object = StorageClass;

    fn of(object: &StorageClass) -> Self {
        Self { name: object.name_any(), provisions: object.provisioner != "kubernetes.io/no-provisioner" }
    }
}

impl Supply {
    /// What is on offer to the `pending` claims.
    pub fn offer(&self, namespace: &str, pending: &[&str]) -> Storage {
        match (&self.classes, &self.volumes) {
            (Some(Err(error)), _) | (_, Some(Err(error))) => Storage::Unreadable { error: error.to_string() },
            (Some(Ok(classes)), Some(Ok(volumes))) => {
                let is_ours =
                    |(of, name): &(String, String)| of == namespace && pending.contains(&name.as_str());
                let free =
                    volumes.values().filter(|it| it.available || it.claim.as_ref().is_some_and(is_ours));
                Storage::Known {
                    classes: classes.values().cloned().collect(),
                    free_volumes: free.map(|it| it.volume.clone()).collect(),
                }
            }
            (None, _) | (_, None) => Storage::Unread,
        }
    }
}

pub async fn follow_supply(kubernetes: Kubernetes, supply: watch::Sender<Supply>) {
    tokio::join!(
        follow(kubernetes.unscoped(), ListParams::default(), |change| {
            supply.send_modify(|supply| learn(&mut supply.classes, change));
        }),
        follow(kubernetes.unscoped(), ListParams::default(), |change| {
            supply.send_modify(|supply| learn(&mut supply.volumes, change));
        }),
    );
}

fn learn<T: Clone + PartialEq>(known: &mut Known<T>, change: Result<Change<T>, Error>) {
    let mut shelf = known.take().and_then(Result::ok).unwrap_or_default();
    *known = Some(change.map(|change| {
        shelf.apply(change);
        shelf
    }));
}
