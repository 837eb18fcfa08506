//! What all clusters share, and the task that each of them gets.

use std::{collections::BTreeMap, sync::Arc, time::Duration};

use anyhow::{Context, anyhow};
use ballast_model::{Pace, Time};
use ballast_proto::Connection;
use tokio::task::{AbortHandle, JoinSet};
use tracing::{Instrument, error, info, info_span};

use crate::{
    cluster,
    kubernetes::{self, Feeds, Kubernetes, Mirror, secret::SecretState, storage::Supply},
    link::{Dial, Link},
    render::Owner,
};

const RESTART_PAUSE: Duration = Duration::from_secs(1);

pub struct Agent {
    pub pace: Pace,
    pub kubernetes: Kubernetes,
    pub mirror: Arc<Mirror>,
    pub secrets: Feeds<SecretState>,
    pub supply: Feeds<Supply>,
    pub servers: ballast_nsserver::Client,
    pub link: Arc<Link>,
}

impl Agent {
    pub fn now(&self) -> Time {
        (self.servers.clock)()
    }
}

/// All that an agent talks to.
pub struct Surroundings {
    pub namespace: String,
    pub kubernetes: kube::Client,
    /// Its clock is the agent's.
    pub servers: ballast_nsserver::Client,
    pub control_plane: Box<dyn Dial>,
}

impl Surroundings {
    /// Finds Kubernetes through `KUBECONFIG`, or else the pod's ServiceAccount.
    pub async fn real(connection: Connection) -> anyhow::Result<Self> {
        let namespace = connection.namespace.clone();
        let namespace = namespace
            .context("the connection file names no namespace; make one with `ballastctl agent invite`")?;
        // First, because it installs the TLS provider that the other clients use too.
        let servers = ballast_nsserver::Client::new().context("cannot make an HTTP client")?;
        connection.channel()?;
        let kubernetes = kubernetes::connect().await.context("cannot find Kubernetes")?;
        Ok(Self { namespace, kubernetes, servers, control_plane: Box::new(connection) })
    }
}

/// Returns only if a part that every cluster needs has stopped.
pub async fn run(surroundings: Surroundings, pace: Pace) -> anyhow::Result<()> {
    let Surroundings { namespace, kubernetes, servers, control_plane } = surroundings;
    info!(version = env!("CARGO_PKG_VERSION"), namespace, "starting");
    let kubernetes = Kubernetes::new(kubernetes, namespace.clone());
    let (mirror, link) =
        (Mirror::new(kubernetes.clone()), Arc::new(Link::new(namespace, control_plane, servers.clock)));
    let agent = Agent {
        pace,
        kubernetes,
        mirror: mirror.clone(),
        secrets: Feeds::default(),
        supply: Feeds::default(),
        servers,
        link: link.clone(),
    };
    let mut parts = JoinSet::new();
    parts.spawn(async move { mirror.run().await });
    parts.spawn(link.run());
    parts.spawn(supervise(Arc::new(agent)));
    parts.join_next().await.transpose()?;
    Err(anyhow!("a part of the agent has stopped"))
}

/// Keeps one task for each CouchbaseCluster. Another UID under the same name is another cluster.
async fn supervise(agent: Arc<Agent>) {
    let mut roster = agent.mirror.roster().await;
    let mut tasks = JoinSet::new();
    let mut known = BTreeMap::<String, (String, AbortHandle)>::new();
    loop {
        let present = roster.borrow_and_update().clone();
        for (name, (_, task)) in known.extract_if(.., |name, (uid, _)| present.get(name) != Some(uid)) {
            info!(cluster = %name, "the resource is gone");
            task.abort();
            agent.link.remove_cluster(&name);
        }
        for (name, uid) in present {
            known.entry(name).or_insert_with_key(|name| {
                let owner = Owner { namespace: agent.kubernetes.namespace.clone(), name: name.clone(), uid };
                let span = info_span!("", cluster = %name);
                let inbox = agent.link.add_cluster(name, &owner.uid);
                (owner.uid.clone(), tasks.spawn(cluster::run(agent.clone(), owner, inbox).instrument(span)))
            });
        }
        agent.link.all_added();
        tokio::select! {
            _ = roster.changed() => {}
            Some(Err(end)) = tasks.join_next() => {
                agent.mirror.tidy();
                if end.is_panic() {
                    error!("a cluster's task has crashed, and starts again");
                    known.retain(|_, (_, task)| task.id() != end.id());
                    tokio::time::sleep(RESTART_PAUSE).await;
                }
            }
        }
    }
}
