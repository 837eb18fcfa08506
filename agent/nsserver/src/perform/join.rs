//! Makes a blank node the first of a cluster, or adds it to one.

use std::time::Duration;

use ballast_model::{ConfigObject, MemberName, NodeStatus, Probe, Version};
use secrecy::ExposeSecret;

use super::{
    Context, Failure, StoragePaths,
    actor::{Actor, LONG_WRITE, Sent, TO_SHOW, WRITE},
    config::fields,
};
use crate::{
    rest::{Fields, Path},
    watch::{
        probe::Peer,
        reading::{Reading, path_of},
    },
    wire::names,
};

const CLUSTER_INIT_SINCE: Version = Version::new(7, 1, 0);
/// A node closes its port for some seconds when it joins, and when its storage paths change.
const TO_RESTART: Duration = Duration::from_secs(60);
/// A blank node takes any login. Given the real one, the server would also take over, and erase, a one-node
/// cluster that happened to be behind the joiner's name.
const JOINER_LOGIN: [(&str, &str); 2] = [("user", "ballast"), ("password", "blank-nodes-only")];

impl StoragePaths {
    fn fields<'a>(&'a self, [data, index, analytics]: [&'a str; 3]) -> Vec<(&'a str, &'a str)> {
        let data = self.data.iter().map(|path| (data, path.as_str()));
        let index = self.index.iter().map(|path| (index, path.as_str()));
        data.chain(index).chain(self.analytics.iter().map(|path| (analytics, path.as_str()))).collect()
    }
}

fn declared<'a>(context: &'a Context, object: &ConfigObject) -> Vec<(&'a str, &'a str)> {
    context.config.get(object).into_iter().flat_map(fields).collect()
}

fn storage_mode(context: &Context) -> Option<&str> {
    context.config.get(&ConfigObject::Indexes)?.get("storageMode").map(String::as_str)
}

fn administrator(node: &Peer) -> [(&str, &str); 3] {
    let credentials = node.endpoint.credentials();
    [
        ("username", &credentials.username),
        ("password", credentials.password.expose_secret()),
        ("port", "SAME"),
    ]
}

fn require_blank(name: &MemberName, probe: &Probe) -> Result<(), Failure> {
    Err(Failure::transient(match probe {
        Probe::Blank => return Ok(()),
        Probe::NoAnswer { error } => format!("{name}: {error}"),
        Probe::Stranger { detail } => format!("{name} is not blank: {detail}"),
        Probe::Joined { .. } | Probe::Denied | Probe::Unknown => format!("{name} is not blank"),
    }))
}

async fn is_joined(node: &Peer) -> bool {
    matches!(node.probe(true).await.probe, Probe::Joined { .. })
}

impl Actor<'_> {
    pub async fn initialise(self, member: &MemberName, context: &Context) -> Result<(), Failure> {
        let node = self.peer(member)?;
        match node.probe(false).await.probe {
            Probe::Joined { .. } => return Ok(()),
            _ if node.uuid.is_some() => {
                return Err(Failure::rejected("the cluster has been initialised before"));
            }
            probe => require_blank(member, &probe)?,
        }
        let identity = node.identity().await.map_err(|error| Failure::of_call(member, &error))?;
        let sent = if identity.version().is_some_and(|version| version < CLUSTER_INIT_SINCE) {
            self.initialise_stepwise(&node, context).await?
        } else {
            self.initialise_at_once(&node, context).await
        };
        if self.eventually(sent.patience(TO_RESTART), || is_joined(&node)).await {
            return Ok(());
        }
        Err(sent.failure().unwrap_or_else(|| Failure::transient(format!("{member} is not initialised"))))
    }

    async fn initialise_at_once(self, node: &Peer, context: &Context) -> Sent {
        let (host, services) = (node.naming.host(&node.name), names::services(&context.services));
        let mut form = vec![("hostname", host.as_str()), ("services", services.as_str())];
        form.extend(node.endpoint.address().is_ipv6().then_some(("afamily", "ipv6")));
        form.extend(context.paths.fields(["dataPath", "indexPath", "analyticsPath"]));
        form.extend(declared(context, &ConfigObject::Pool));
        form.extend(storage_mode(context).map(|mode| ("indexerStorageMode", mode)));
        form.extend(administrator(node));
        post_unfenced(node, &["clusterInit"], &form).await
    }

    /// The credentials come last, because they lock the services and paths.
    async fn initialise_stepwise(self, node: &Peer, context: &Context) -> Result<Sent, Failure> {
        let (host, services) = (node.naming.host(&node.name), names::services(&context.services));
        self.set_paths(node, &context.paths).await?;
        let family = Vec::from_iter(node.endpoint.address().is_ipv6().then_some(("afamily", "ipv6")));
        self.prepare(node, &["node", "controller", "enableExternalListener"], &family).await?;
        self.prepare(node, &["node", "controller", "setupNetConfig"], &family).await?;
        // Unnamed, it would take its pod's address for a name at the first join.
        self.prepare(node, &["node", "controller", "rename"], &[("hostname", &host)]).await?;
        self.prepare(node, &path_of(&ConfigObject::Pool), &declared(context, &ConfigObject::Pool)).await?;
        self.prepare(node, &["node", "controller", "setupServices"], &[("services", &services)]).await?;
        let mode = Vec::from_iter(storage_mode(context).map(|mode| ("storageMode", mode)));
        self.prepare(node, &path_of(&ConfigObject::Indexes), &mode).await?;
        self.await_blank(node).await?;
        Ok(post_unfenced(node, &["settings", "web"], &administrator(node)).await)
    }

    pub async fn add_node(
        self,
        member: &MemberName,
        via: &MemberName,
        context: &Context,
    ) -> Result<(), Failure> {
        let joiner = self.peer(member)?;
        let is_listed = || async { self.look().await.map(|reading| reading.pool.nodes.contains_key(member)) };
        let mut refusal = None;
        if !is_listed().await? {
            self.set_paths(&joiner, &context.paths).await?;
            self.await_blank(&joiner).await?;
            let (host, services) = (joiner.naming.host(member), names::services(&context.services));
            let form =
                [[("hostname", host.as_str()), ("services", services.as_str())], JOINER_LOGIN].concat();
            let is_in = |reading: &Reading| {
                reading.pool.nodes.get(member).is_some_and(|node| node.status != NodeStatus::Unhealthy)
            };
            let sent =
                self.send(&self.peer(via)?, (&["controller", "addNode"], &form), LONG_WRITE, is_in).await;
            self.confirm(&sent, TO_SHOW, |reading| reading.pool.nodes.contains_key(member)).await?;
            refusal = sent.failure();
        }
        // A node is listed from early in its join, and taken off again if the rest fails.
        let has_ended = || async {
            is_joined(&joiner).await || is_listed().await == Ok(false) || self.has_moved(&joiner)
        };
        if self.eventually(TO_RESTART, has_ended).await && is_joined(&joiner).await {
            return Ok(());
        }
        Err(refusal.unwrap_or_else(|| Failure::transient(format!("{member} did not finish joining"))))
    }

    async fn set_paths(self, node: &Peer, paths: &StoragePaths) -> Result<(), Failure> {
        let form = paths.fields(["path", "index_path", "cbas_path"]);
        self.prepare(node, &["nodes", "self", "controller", "settings"], &form).await
    }

    /// Sets something on a blank node, if there is anything to set. The call may restart the node's web server
    /// and lose its own reply, and the repeat then changes nothing.
    async fn prepare(self, node: &Peer, path: Path<'_>, form: Fields<'_>) -> Result<(), Failure> {
        if form.is_empty() {
            return Ok(());
        }
        self.await_blank(node).await?;
        let mut sent = post_unfenced(node, path, form).await;
        if sent.reply.as_ref().is_err_and(|error| error.is_inconclusive()) {
            self.await_blank(node).await?;
            sent = post_unfenced(node, path, form).await;
        }
        sent.failure().map_or(Ok(()), Err)
    }

    /// Waits out a restart, but not for a node that answers as something else.
    async fn await_blank(self, node: &Peer) -> Result<(), Failure> {
        if node.probe(false).await.probe == Probe::Blank {
            return Ok(());
        }
        let answers = || async {
            self.has_moved(node) || !matches!(node.probe(false).await.probe, Probe::NoAnswer { .. })
        };
        self.eventually(TO_RESTART, answers).await;
        require_blank(&node.name, &node.probe(false).await.probe)
    }

    /// Whether its pod has gone from the address, so that waiting there is of no use.
    fn has_moved(self, node: &Peer) -> bool {
        !self.peer(&node.name).is_ok_and(|now| now.endpoint.address() == node.endpoint.address())
    }
}

/// A blank node has no UUID to be fenced by.
async fn post_unfenced(node: &Peer, path: Path<'_>, form: Fields<'_>) -> Sent {
    Sent { callee: node.name.clone(), reply: node.endpoint.fenced(None).post(path, form, WRITE).await }
}
