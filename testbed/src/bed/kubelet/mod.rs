//! Stand-in kubelets. They run no containers: a pod's `couchbase-server` is a simulated node, and its
//! other containers are only reported as running.

mod host;
mod needs;
mod run;
mod status;
mod worker;

use std::collections::{BTreeMap, HashMap, HashSet};
use std::sync::Arc;

use anyhow::{Context, Result};
use host::Host;
use k8s_openapi::api::core::v1::{PersistentVolume, Pod};
use k8s_openapi::apimachinery::pkg::apis::meta::v1::Time;
use kube::{Client, ResourceExt};
pub use needs::Objects;
pub use status::is_true;
use tokio::sync::watch;
use tokio::task::JoinSet;
use worker::{Surroundings, Worker};

use super::Options;
use super::addresses::Block;
use super::kubernetes::Cache;
use super::servers::Servers;
use super::tasks::Tasks;

pub const ZONE_LABEL: &str = "topology.kubernetes.io/zone";
const SERVER_CONTAINER: &str = "couchbase-server";

type Hosts = BTreeMap<String, Arc<Host>>;

pub struct Kubelets(Hosts);

impl Kubelets {
    pub async fn start(
        client: &Client,
        options: &Options,
        block: Block,
        pods: Cache<Pod>,
        objects: Objects,
        servers: Servers,
        tasks: &Tasks,
    ) -> Result<Self> {
        let hosts =
            (0..options.hosts).map(|index| Arc::new(Host::new(index, block.host(index), client.clone())));
        let kubelets = Self(hosts.map(|host| (host.name.clone(), host)).collect());
        kubelets.start_all().await?;
        for host in kubelets.0.values() {
            tasks.spawn("lease keeper", host.clone().keep_lease());
        }
        tasks.spawn("volume wiper", wipe_deleted(objects.volumes.clone(), servers.clone()));
        let surroundings = Surroundings { client: client.clone(), objects, servers, speed: options.speed };
        tasks.spawn("kubelet", dispatch(pods, kubelets.0.clone(), block, surroundings));
        Ok(kubelets)
    }

    pub async fn start_all(&self) -> Result<()> {
        futures::future::try_join_all(self.0.values().map(|host| host.start())).await.map(drop)
    }

    pub async fn start_one(&self, host: &str) -> Result<()> {
        self.host(host)?.start().await
    }

    pub fn stop_one(&self, host: &str) -> Result<()> {
        self.host(host)?.running.send_replace(false);
        Ok(())
    }

    fn host(&self, name: &str) -> Result<&Arc<Host>> {
        let last = self.0.len().saturating_sub(1);
        self.0.get(name).with_context(|| format!("there is no host {name:?}; they are host-0 to host-{last}"))
    }
}

/// Gives each pod that is bound to one of our hosts a worker, and feeds it the pod until that is gone.
async fn dispatch(
    mut pods: Cache<Pod>,
    hosts: Hosts,
    block: Block,
    surroundings: Surroundings,
) -> Result<()> {
    let mut feeds: HashMap<String, watch::Sender<Arc<Pod>>> = HashMap::new();
    let mut workers = JoinSet::new();
    let mut serial = 0;
    loop {
        let mut previous = std::mem::take(&mut feeds);
        for pod in pods.all() {
            let host = pod.spec.as_ref().and_then(|spec| hosts.get(spec.node_name.as_ref()?));
            let (Some(host), Some(uid)) = (host, pod.uid()) else { continue };
            let feed = previous.remove(&uid).unwrap_or_else(|| {
                let (feed, updates) = watch::channel(pod.clone());
                workers
                    .spawn(Worker::new(surroundings.clone(), host.clone(), block.pod(serial), updates).run());
                serial += 1;
                feed
            });
            feed.send_if_modified(|fed| !Arc::ptr_eq(&std::mem::replace(fed, pod.clone()), &pod));
            feeds.insert(uid, feed);
        }
        drop(previous);
        tokio::select! {
            () = pods.changed() => {}
            Some(ended) = workers.join_next() => ended?,
        }
    }
}

async fn wipe_deleted(mut volumes: Cache<PersistentVolume>, servers: Servers) -> Result<()> {
    let mut known = HashSet::new();
    loop {
        let present: HashSet<_> = volumes.all().iter().filter_map(|volume| volume.uid()).collect();
        known.difference(&present).for_each(|gone: &String| servers.wipe(gone));
        known = present;
        volumes.changed().await;
    }
}

/// In whole seconds, as the API stores it, so that a status reads back as it was written.
fn now() -> Time {
    Time(jiff::Timestamp::from_second(jiff::Timestamp::now().as_second()).unwrap_or_default())
}
