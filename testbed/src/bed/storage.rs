//! The default StorageClass and its provisioner, which makes, grows and reclaims zonal volumes.

use std::time::Duration;

use anyhow::{Context, Result};
use futures::future::join_all;
use k8s_openapi::api::core::v1::{Node, PersistentVolume, PersistentVolumeClaim};
use k8s_openapi::api::storage::v1::StorageClass;
use k8s_openapi::apimachinery::pkg::api::resource::Quantity;
use kube::api::{DeleteParams, Patch, Preconditions};
use kube::{Api, Client, ResourceExt};
use serde_json::{from_value, json};

use super::kubelet::ZONE_LABEL;
use super::kubernetes::Cache;
use super::tasks::Tasks;

const PROVISIONER: &str = "testbed.ballast.dev";
const WANTED_FROM: &str = "volume.kubernetes.io/storage-provisioner";
const SELECTED_NODE: &str = "volume.kubernetes.io/selected-node";
const PROVISIONED_BY: &str = "pv.kubernetes.io/provisioned-by";
const RETRY_PAUSE: Duration = Duration::from_secs(1);

pub async fn start(
    client: &Client,
    claims: Cache<PersistentVolumeClaim>,
    volumes: Cache<PersistentVolume>,
    tasks: &Tasks,
) -> Result<()> {
    let class: StorageClass = from_value(json!({
        "metadata": {"name": "standard", "annotations": {"storageclass.kubernetes.io/is-default-class": "true"}},
        "provisioner": PROVISIONER,
        "volumeBindingMode": "WaitForFirstConsumer",
        "allowVolumeExpansion": true,
    }))?;
    Api::all(client.clone())
        .create(&Default::default(), &class)
        .await
        .context("cannot create the StorageClass")?;
    tasks.spawn("provisioner", Provisioner { client: client.clone(), claims, volumes }.run());
    Ok(())
}

struct Provisioner {
    client: Client,
    claims: Cache<PersistentVolumeClaim>,
    volumes: Cache<PersistentVolume>,
}

impl Provisioner {
    async fn run(mut self) -> Result<()> {
        loop {
            let (claims, volumes) = (self.claims.all(), self.volumes.all());
            let (served, reclaimed) = tokio::join!(
                join_all(claims.iter().map(|claim| self.serve(claim))),
                join_all(volumes.iter().map(|volume| self.reclaim(volume))),
            );
            // Most are races with the watch, which the next pass sees through.
            let failure = served.into_iter().chain(reclaimed).find_map(Result::err);
            if let Some(error) = &failure {
                tracing::debug!("provisioning: {error:#}");
            }
            tokio::select! {
                () = self.claims.changed() => {}
                () = self.volumes.changed() => {}
                () = tokio::time::sleep(RETRY_PAUSE), if failure.is_some() => {}
            }
        }
    }

    async fn serve(&self, claim: &PersistentVolumeClaim) -> Result<()> {
        let ours = claim.annotations().get(WANTED_FROM).is_some_and(|name| name == PROVISIONER);
        if !ours || claim.metadata.deletion_timestamp.is_some() {
            return Ok(());
        }
        match claim.spec.as_ref().and_then(|spec| spec.volume_name.as_ref()) {
            Some(volume) => self.resize(claim, volume).await,
            None => self.provision(claim).await,
        }
    }

    async fn provision(&self, claim: &PersistentVolumeClaim) -> Result<()> {
        let name = format!("pvc-{}", claim.uid().unwrap_or_default());
        if self.volumes.get(None, &name).is_some() {
            return Ok(());
        }
        let spec = claim.spec.as_ref().context("a claim has no spec")?;
        let class_name = spec.storage_class_name.as_deref().context("a claim has no class")?;
        let class = Api::<StorageClass>::all(self.client.clone()).get(class_name).await?;
        let affinity = match claim.annotations().get(SELECTED_NODE) {
            Some(node) => {
                let node = Api::<Node>::all(self.client.clone()).get_metadata(node).await?;
                let in_zone =
                    json!({"key": ZONE_LABEL, "operator": "In", "values": [node.labels().get(ZONE_LABEL)]});
                Some(json!({"required": {"nodeSelectorTerms": [{"matchExpressions": [in_zone]}]}}))
            }
            None => None,
        };
        let volume: PersistentVolume = from_value(json!({
            "metadata": {"name": name, "annotations": {PROVISIONED_BY: PROVISIONER}},
            "spec": {
                "capacity": {"storage": requested(claim)},
                "accessModes": spec.access_modes,
                "volumeMode": spec.volume_mode,
                "storageClassName": class_name,
                "persistentVolumeReclaimPolicy": class.reclaim_policy,
                "claimRef": {
                    "apiVersion": "v1",
                    "kind": "PersistentVolumeClaim",
                    "namespace": claim.namespace(),
                    "name": claim.name_any(),
                    "uid": claim.uid(),
                },
                "csi": {"driver": PROVISIONER, "volumeHandle": name},
                "nodeAffinity": affinity,
            },
        }))?;
        Api::all(self.client.clone()).create(&Default::default(), &volume).await?;
        Ok(())
    }

    /// The API server lets a request change only upwards from the capacity, so any difference is growth.
    async fn resize(&self, claim: &PersistentVolumeClaim, volume: &str) -> Result<()> {
        let capacity = claim.status.as_ref().and_then(|status| status.capacity.as_ref()?.get("storage"));
        let provisioned = self.volumes.get(None, volume).is_some_and(|volume| is_ours(&volume));
        if !provisioned || capacity.is_none() || capacity == requested(claim) {
            return Ok(());
        }
        let size = json!({"capacity": {"storage": requested(claim)}});
        let volumes = Api::<PersistentVolume>::all(self.client.clone());
        volumes.patch(volume, &Default::default(), &Patch::Merge(json!({"spec": size}))).await?;
        let namespace = claim.namespace().unwrap_or_default();
        let claims = Api::<PersistentVolumeClaim>::namespaced(self.client.clone(), &namespace);
        claims
            .patch_status(&claim.name_any(), &Default::default(), &Patch::Merge(json!({"status": size})))
            .await?;
        Ok(())
    }

    async fn reclaim(&self, volume: &PersistentVolume) -> Result<()> {
        let phase = volume.status.as_ref().and_then(|status| status.phase.as_deref());
        let policy = volume.spec.as_ref().and_then(|spec| spec.persistent_volume_reclaim_policy.as_deref());
        let due = (phase, policy) == (Some("Released"), Some("Delete"));
        if due && is_ours(volume) && volume.metadata.deletion_timestamp.is_none() {
            let as_seen = Preconditions { uid: volume.uid(), resource_version: volume.resource_version() };
            let volumes = Api::<PersistentVolume>::all(self.client.clone());
            volumes.delete(&volume.name_any(), &DeleteParams::default().preconditions(as_seen)).await?;
        }
        Ok(())
    }
}

fn is_ours(volume: &PersistentVolume) -> bool {
    volume.annotations().get(PROVISIONED_BY).is_some_and(|name| name == PROVISIONER)
}

fn requested(claim: &PersistentVolumeClaim) -> Option<&Quantity> {
    claim.spec.as_ref()?.resources.as_ref()?.requests.as_ref()?.get("storage")
}
