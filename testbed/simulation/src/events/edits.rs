//! The manifests, and how people edit them.

use ballast_simulator::Membership;
use ballast_witness::{pod_of, text};
use serde_json::{Value, json};

use super::Aim;
use crate::{
    kubernetes::{BUCKETS, CLUSTERS, Kind, PODS, SECRETS, STORAGE_CLASSES, name_of},
    script::{Event, RELEASES, Shape, Volumes},
    stage::{Ground, Stage},
};

pub const USER: &str = "admin";
pub const PASSWORD: &str = "password";
const SIZE_MAX: u8 = 12;
const BUCKETS_MAX: usize = 3;
const SERIES: [&str; 4] = ["7.0", "7.2", "7.6", "8.0"];

#[derive(Clone)]
pub struct Manifests {
    current: Manifest,
    earlier: Vec<Manifest>,
    /// Never reverted: Ballast drops no bucket.
    buckets: usize,
    /// How many lasting events do each of these to the resource.
    paused: u32,
    bad_image: u32,
    invalid: u32,
    deleted: u32,
    secret_missing: u32,
}

#[derive(Clone, PartialEq)]
struct Manifest {
    release: u8,
    replicas: u8,
    prioritizes_uptime: bool,
    classes: Vec<Class>,
}

#[derive(Clone, PartialEq)]
struct Class {
    name: &'static str,
    services: &'static [&'static str],
    size: u8,
    /// An env variable, so that raising it replaces the members.
    generation: u32,
}

fn class(name: &'static str, services: &'static [&'static str], size: u8) -> Class {
    Class { name, services, size, generation: 0 }
}

impl Manifests {
    pub fn of(shape: Shape) -> Self {
        let apart = (shape.size / 3).max(1);
        let classes = match shape.classes {
            1 => vec![class("all", &["data", "index", "query"], shape.size)],
            2 => {
                vec![class("data", &["data"], shape.size - apart), class("index", &["index", "query"], apart)]
            }
            _ => vec![
                class("data", &["data"], shape.size - apart - 1),
                class("index", &["index"], apart),
                class("query", &["query"], 1),
            ],
        };
        let Shape { release, replicas, prioritizes_uptime, .. } = shape;
        let current = Manifest { release, replicas, prioritizes_uptime, classes };
        Self {
            current,
            earlier: Vec::new(),
            buckets: 1,
            paused: 0,
            bad_image: 0,
            invalid: 0,
            deleted: 0,
            secret_missing: 0,
        }
    }

    pub fn size(&self) -> u8 {
        self.current.size()
    }

    pub fn replicas(&self) -> u8 {
        self.current.replicas
    }

    fn spec(&self, shape: Shape) -> Value {
        let manifest = &self.current;
        let servers = manifest.classes.iter().map(|class| {
            let env = [json!({ "name": "GENERATION", "value": class.generation.to_string() })];
            let mut server =
                json!({ "name": class.name, "size": class.size, "services": class.services, "env": env });
            if shape.volumes != Volumes::None {
                server["volumeMounts"] = json!({ "default": "disk" });
            }
            server
        });
        let tag = if self.bad_image > 0 { "9.9.9" } else { RELEASES[usize::from(manifest.release)] };
        let timeout = if self.invalid > 0 { "soon".into() } else { format!("{}s", shape.failover_timeout_s) };
        json!({
            "image": format!("couchbase/server:{tag}"),
            "paused": self.paused > 0,
            "antiAffinity": shape.anti_affinity,
            "recoveryPolicy": if manifest.prioritizes_uptime { "PrioritizeUptime" } else { "PrioritizeDataIntegrity" },
            "security": { "adminSecret": "admin" },
            "cluster": {
                "dataServiceMemoryQuota": "512Mi", "autoFailoverTimeout": timeout, "autoFailoverMaxCount": shape.failover_count,
            },
            "buckets": { "managed": true },
            "servers": servers.collect::<Value>(),
            "volumeClaimTemplates": [
                { "metadata": { "name": "disk" }, "spec": { "resources": { "requests": { "storage": "1Gi" } } } },
            ],
        })
    }
}

impl Manifest {
    fn size(&self) -> u8 {
        self.classes.iter().map(|class| class.size).sum()
    }

    fn class(&mut self, nth: u8) -> &mut Class {
        let at = usize::from(nth) % self.classes.len();
        &mut self.classes[at]
    }
}

impl Stage {
    pub fn install(&mut self) {
        let class = json!({
            "apiVersion": "storage.k8s.io/v1", "kind": "StorageClass", "metadata": { "name": "standard" }, "provisioner": "csi",
        });
        self.ground.store.create(STORAGE_CLASSES, class);
        self.add_hosts();
        self.apply_manifests();
    }

    fn apply_manifests(&mut self) {
        let (manifests, store) = (&self.ground.manifests, &mut self.ground.store);
        if manifests.secret_missing > 0 {
            store.delete(SECRETS, "admin", false);
        } else if store.get(SECRETS, "admin").is_none() {
            let data = json!({ "username": "YWRtaW4=", "password": "cGFzc3dvcmQ=" });
            let metadata = json!({ "name": "admin", "namespace": "default" });
            store.create(
                SECRETS,
                json!({ "apiVersion": "v1", "kind": "Secret", "metadata": metadata, "data": data }),
            );
        }
        let mut apply = |plural: Kind, kind: &str, name: &str, spec: Value| {
            let metadata = json!({ "name": name, "namespace": "default" });
            let object =
                json!({ "apiVersion": "couchbase.com/v2", "kind": kind, "metadata": metadata, "spec": spec });
            if store.edit(plural, name_of(&object), |held| held["spec"] = spec).is_none() {
                store.create(plural, object);
            }
        };
        for name in ["a", "b", "c"].iter().take(manifests.buckets) {
            apply(
                BUCKETS,
                "CouchbaseBucket",
                name,
                json!({ "memoryQuota": "100Mi", "replicas": manifests.current.replicas }),
            );
        }
        if manifests.deleted > 0 {
            store.delete(CLUSTERS, "cb", false);
        } else {
            apply(CLUSTERS, "CouchbaseCluster", "cb", manifests.spec(self.script.shape));
        }
    }

    pub(super) fn edit(&mut self, event: Event) -> Option<()> {
        let manifests = &mut self.ground.manifests;
        match event {
            Event::Revert => manifests.current = manifests.earlier.pop()?,
            Event::AddBucket => {
                manifests.buckets = Some(manifests.buckets + 1).filter(|&count| count <= BUCKETS_MAX)?
            }
            Event::Pause { s } => self.edit_for(s, Aim::Cluster, |it| &mut it.paused),
            Event::BadImage { s } => self.edit_for(s, Aim::Cluster, |it| &mut it.bad_image),
            Event::InvalidEdit { s } => self.edit_for(s, Aim::Cluster, |it| &mut it.invalid),
            Event::DeleteAndApply { s } => self.edit_for(s, Aim::Cluster, |it| &mut it.deleted),
            Event::DeleteSecret { s } => self.edit_for(s, Aim::Ballast, |it| &mut it.secret_missing),
            _ => {
                let edited =
                    edited(manifests.current.clone(), event).filter(|it| *it != manifests.current)?;
                manifests.earlier.push(std::mem::replace(&mut manifests.current, edited));
            }
        }
        self.apply_manifests();
        Some(())
    }

    fn edit_for(&mut self, seconds: u16, aim: Aim, count: fn(&mut Manifests) -> &mut u32) {
        *count(&mut self.ground.manifests) += 1;
        self.lasts(seconds, aim, move |stage| {
            *count(&mut stage.ground.manifests) -= 1;
            stage.apply_manifests();
        });
    }

    /// Asks for the newest release that an active member runs. Nothing, if the manifest does so already, or asks
    /// for one of the cluster's own series or the next.
    pub fn keep_to_running_release(&mut self) -> Option<()> {
        let Ground { judge, store, manifests, .. } = &mut self.ground;
        let truth = judge.truth.as_ref()?;
        let series = |release: &str| SERIES.iter().position(|it| release.starts_with(it));
        let ahead =
            series(RELEASES[usize::from(manifests.current.release)])?.checked_sub(series(&truth.level)?);
        ahead.is_none_or(|ahead| ahead > 1).then_some(())?;
        let active = truth.members.iter().filter(|it| it.membership == Membership::Active);
        let pods = active.filter_map(|member| store.get(PODS, &pod_of(&member.name)));
        let release_of =
            |pod: &Value| RELEASES.iter().position(|it| text(pod, "/spec/containers/0/image").ends_with(it));
        let newest = pods.filter_map(|pod| release_of(&pod)).max()? as u8;
        (std::mem::replace(&mut manifests.current.release, newest) != newest).then(|| self.apply_manifests())
    }

    pub fn redefine_all(&mut self) {
        self.ground.manifests.current.classes.iter_mut().for_each(|class| class.generation += 100);
        self.apply_manifests();
    }
}

/// The first class always has the data service, and stays.
fn edited(mut manifest: Manifest, event: Event) -> Option<Manifest> {
    let room = SIZE_MAX.saturating_sub(manifest.size());
    match event {
        Event::Grow { class, by } => manifest.class(class).size += by.min(room),
        Event::Shrink { class, by } => {
            let class = manifest.class(class);
            class.size = class.size.saturating_sub(by).max(1);
        }
        Event::Redefine { class } => manifest.class(class).generation += 1,
        Event::Upgrade if usize::from(manifest.release) + 1 < RELEASES.len() => manifest.release += 1,
        Event::AddClass if room > 0 && manifest.classes.iter().all(|class| class.name != "more") => {
            manifest.classes.push(class("more", &["data", "search"], 1));
        }
        Event::RemoveClass if manifest.classes.len() > 1 => drop(manifest.classes.remove(1)),
        Event::SetReplicas(replicas) => manifest.replicas = replicas,
        Event::TogglePolicy => manifest.prioritizes_uptime ^= true,
        _ => return None,
    }
    Some(manifest)
}
