//! What a pod needs before it can start, and what a real kubelet says when something is missing.

use ballast_simulator::Version;
use k8s_openapi::api::core::v1::{
    ConfigMap, Container, PersistentVolume, PersistentVolumeClaim, Pod, PodSpec, Secret, Volume,
};
use kube::{Client, ResourceExt};

use super::SERVER_CONTAINER;
use crate::bed::kubernetes::Cache;
use crate::bed::servers::Place;
use crate::bed::tasks::Tasks;

const STATE_PATH: &str = "/opt/couchbase/var/lib/couchbase";

/// Why a pod's containers wait.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Obstacle {
    Mount(String),
    /// Another pod's server has the volume.
    Attach(String),
    Config(String),
    Image(String),
}

impl Obstacle {
    /// The reason and message of the containers' waiting state.
    pub fn waiting(&self) -> (&'static str, Option<&str>) {
        match self {
            Self::Mount(_) | Self::Attach(_) => ("ContainerCreating", None),
            Self::Config(message) => ("CreateContainerConfigError", Some(message)),
            Self::Image(message) => ("ErrImagePull", Some(message)),
        }
    }

    /// The reason and message of the Warning Event.
    pub fn warning(&self) -> (&'static str, String) {
        match self {
            Self::Mount(message) => ("FailedMount", message.clone()),
            Self::Attach(message) => ("FailedAttachVolume", message.clone()),
            Self::Config(message) => ("Failed", format!("Error: {message}")),
            Self::Image(_) => ("Failed", "Error: ErrImagePull".to_owned()),
        }
    }
}

/// A Secret or ConfigMap that a pod cannot do without, and perhaps one key in it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Reference<'a> {
    Secret(&'a str, Option<&'a str>),
    ConfigMap(&'a str, Option<&'a str>),
}

/// The objects that pods refer to.
#[derive(Clone)]
pub struct Objects {
    secrets: Cache<Secret>,
    config_maps: Cache<ConfigMap>,
    pub claims: Cache<PersistentVolumeClaim>,
    pub volumes: Cache<PersistentVolume>,
}

impl Objects {
    pub fn start(client: &Client, tasks: &Tasks) -> Self {
        Self {
            secrets: Cache::start(client, tasks),
            config_maps: Cache::start(client, tasks),
            claims: Cache::start(client, tasks),
            volumes: Cache::start(client, tasks),
        }
    }

    pub(super) async fn changed(&mut self) {
        tokio::select! {
            () = self.secrets.changed() => {}
            () = self.config_maps.changed() => {}
            () = self.claims.changed() => {}
            () = self.volumes.changed() => {}
        }
    }

    /// Checks all that the pod needs. If it has a server, returns its release and where its state goes.
    pub(super) fn prepare(&self, pod: &Pod) -> Result<Option<(Version, Option<Place>)>, Obstacle> {
        let Some(spec) = &pod.spec else { return Ok(None) };
        let namespace = pod.namespace().unwrap_or_default();
        for volume in spec.volumes.iter().flatten() {
            if let Some(cause) = mounted(volume).into_iter().find_map(|needed| self.lack(&namespace, needed))
            {
                let message = format!("MountVolume.SetUp failed for volume {:?} : {cause}", volume.name);
                return Err(Obstacle::Mount(message));
            }
            self.backing(pod, volume)?;
        }
        let server = spec.containers.iter().find(|container| container.name == SERVER_CONTAINER);
        let version = server.map(release).transpose()?;
        let containers = spec.init_containers.iter().flatten().chain(&spec.containers);
        if let Some(cause) =
            containers.flat_map(in_environment).find_map(|needed| self.lack(&namespace, needed))
        {
            return Err(Obstacle::Config(cause));
        }
        let Some((server, version)) = server.zip(version) else { return Ok(None) };
        let Some((volume, sub_path)) = state_mount(spec, server) else { return Ok(Some((version, None))) };
        Ok(Some((version, Some(Place { volume: self.backing(pod, volume)?, sub_path }))))
    }

    fn lack(&self, namespace: &str, reference: Reference<'_>) -> Option<String> {
        let (kind, name, key, keys): (_, _, _, Option<Vec<String>>) = match reference {
            Reference::Secret(name, key) => {
                let secret = self.secrets.get(Some(namespace), name);
                let keys = secret.map(|it| it.data.iter().flat_map(|data| data.keys().cloned()).collect());
                ("Secret", name, key, keys)
            }
            Reference::ConfigMap(name, key) => {
                let map = self.config_maps.get(Some(namespace), name);
                let keys = map.map(|it| it.data.iter().flat_map(|data| data.keys().cloned()).collect());
                ("ConfigMap", name, key, keys)
            }
        };
        let Some(keys) = keys else { return Some(format!("{} {name:?} not found", kind.to_lowercase())) };
        let absent = key.filter(|key| !keys.iter().any(|present| present == key))?;
        Some(format!("couldn't find key {absent} in {kind} {namespace}/{name}"))
    }

    /// The uid of the object with which a volume's contents end.
    fn backing(&self, pod: &Pod, volume: &Volume) -> Result<String, Obstacle> {
        let claim_name = match (&volume.persistent_volume_claim, &volume.ephemeral) {
            (Some(source), _) => source.claim_name.clone(),
            (None, Some(_)) => format!("{}-{}", pod.name_any(), volume.name),
            (None, None) => return Ok(pod.uid().unwrap_or_default()),
        };
        let namespace = pod.namespace().unwrap_or_default();
        let claim = self.claims.get(Some(&namespace), &claim_name);
        let bound =
            claim.and_then(|claim| self.volumes.get(None, claim.spec.as_ref()?.volume_name.as_ref()?)?.uid());
        bound.ok_or_else(|| {
            Obstacle::Mount(format!(
                "Unable to attach or mount volumes: error processing PVC {namespace}/{claim_name}: PVC is not bound"
            ))
        })
    }
}

fn release(server: &Container) -> Result<Version, Obstacle> {
    let image = server.image.as_deref().unwrap_or_default();
    Version::from_image(image).map_err(|error| {
        Obstacle::Image(format!(
            "failed to pull and unpack image {image:?}: failed to resolve reference: {error}"
        ))
    })
}

fn state_mount<'a>(spec: &'a PodSpec, server: &Container) -> Option<(&'a Volume, String)> {
    let mut mounts = server.volume_mounts.iter().flatten();
    let mount = mounts.find(|mount| mount.mount_path.trim_end_matches('/') == STATE_PATH)?;
    let volume = spec.volumes.iter().flatten().find(|volume| volume.name == mount.name)?;
    Some((volume, mount.sub_path.clone().unwrap_or_default()))
}

fn required(reference: Reference<'_>, optional: Option<bool>) -> Option<Reference<'_>> {
    (optional != Some(true)).then_some(reference)
}

fn mounted(volume: &Volume) -> Vec<Reference<'_>> {
    let mut references = vec![
        volume
            .secret
            .as_ref()
            .and_then(|it| required(Reference::Secret(it.secret_name.as_ref()?, None), it.optional)),
        volume.config_map.as_ref().and_then(|it| required(Reference::ConfigMap(&it.name, None), it.optional)),
    ];
    for source in volume.projected.iter().flat_map(|projected| projected.sources.iter().flatten()) {
        references.extend([
            source.secret.as_ref().and_then(|it| required(Reference::Secret(&it.name, None), it.optional)),
            source
                .config_map
                .as_ref()
                .and_then(|it| required(Reference::ConfigMap(&it.name, None), it.optional)),
        ]);
    }
    references.into_iter().flatten().collect()
}

fn in_environment(container: &Container) -> Vec<Reference<'_>> {
    let whole = container.env_from.iter().flatten().flat_map(|source| {
        [
            source
                .secret_ref
                .as_ref()
                .and_then(|it| required(Reference::Secret(&it.name, None), it.optional)),
            source
                .config_map_ref
                .as_ref()
                .and_then(|it| required(Reference::ConfigMap(&it.name, None), it.optional)),
        ]
    });
    let keys = container.env.iter().flatten().filter_map(|variable| variable.value_from.as_ref()).flat_map(
        |source| {
            let (secret, map) = (source.secret_key_ref.as_ref(), source.config_map_key_ref.as_ref());
            [
                secret.and_then(|it| required(Reference::Secret(&it.name, Some(&it.key)), it.optional)),
                map.and_then(|it| required(Reference::ConfigMap(&it.name, Some(&it.key)), it.optional)),
            ]
        },
    );
    whole.chain(keys).flatten().collect()
}
