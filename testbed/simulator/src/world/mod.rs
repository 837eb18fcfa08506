//! The world: every node and cluster, and the calls that drive them.

mod join;
mod moves;

use std::collections::{BTreeMap, BTreeSet};
use std::mem::take;

use crate::api::Call;
use crate::cluster::Cluster;
use crate::config::MemberId;
use crate::env::Env;
use crate::node::{Process, Saved};
use crate::{
    ClusterTruth, Delays, Disk, Fault, Happening, IndexRefusal, Millis, NodeConfig, NodeId, Reply, Request,
    RequestId,
};

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct ClusterId(u64);

/// Any number of nodes and the clusters that they form. Every call acts at the time last given to
/// [`advance`](Self::advance). Calls that name a killed node do nothing.
#[derive(Clone)]
pub struct World {
    env: Env,
    /// A node that is not initialised is a cluster of one.
    clusters: BTreeMap<ClusterId, Cluster>,
    homes: BTreeMap<NodeId, ClusterId>,
    ghosts: BTreeSet<ClusterId>,
    /// When each cluster must be settled next, both ways round.
    wakeups: BTreeMap<ClusterId, Millis>,
    agenda: BTreeSet<(Millis, ClusterId)>,
    joins: Vec<join::Join>,
    joins_wakeup: Option<Millis>,
    last_id: u64,
}

impl World {
    /// An empty world at time 0.
    pub fn new(seed: u64, delays: Delays) -> Self {
        Self {
            env: Env::new(seed, delays),
            clusters: BTreeMap::new(),
            homes: BTreeMap::new(),
            ghosts: BTreeSet::new(),
            wakeups: BTreeMap::new(),
            agenda: BTreeSet::new(),
            joins: Vec::new(),
            joins_wakeup: None,
            last_id: 0,
        }
    }

    /// Sets how many vBuckets the buckets created from now on have. The default is 1024.
    pub fn set_vbuckets(&mut self, count: u16) {
        self.env.vbuckets = count.max(1);
    }

    /// Sets how long the work that begins from now on takes.
    pub fn set_delays(&mut self, delays: Delays) {
        self.env.delays = delays;
    }

    /// Sets the Unix time, in milliseconds, that virtual time 0 has in logs and reports.
    pub fn set_epoch(&mut self, unix_millis: u64) {
        self.env.epoch = unix_millis;
    }

    /// The present virtual time.
    pub fn now(&self) -> Millis {
        self.env.now
    }

    /// Runs all that is due up to `now`. Time never goes back.
    pub fn advance(&mut self, now: Millis) {
        while let Some(at) = self.next_wakeup().filter(|at| *at <= now) {
            self.env.now = self.env.now.max(at);
            self.run();
        }
        self.env.now = self.env.now.max(now);
    }

    /// When something next happens by itself; `None` in a world at rest.
    pub fn next_wakeup(&self) -> Option<Millis> {
        let clusters = self.agenda.first().map(|(at, _)| *at);
        [clusters, self.joins_wakeup, self.env.outbox.next_scheduled()].into_iter().flatten().min()
    }

    /// Starts a server process. Its port opens after the boot delay.
    pub fn boot(&mut self, mut config: NodeConfig) -> NodeId {
        let node = NodeId(self.next_id());
        let saved = config.disk.take().and_then(|disk| disk.saved);
        let boot = self.env.delays.boot + self.env.random() % self.env.delays.boot_jitter.saturating_add(1);
        self.env.dns.register(node, &config.dns_name, config.address);
        let process = Process::start(node, config, self.env.now, boot);
        match saved.filter(|saved| saved.config.members.contains_key(&saved.member)) {
            Some(saved) => self.restart(process, *saved),
            None => self.start_alone(process, None),
        }
        self.run();
        node
    }

    /// Ends a process at once, closing its connections, and returns its disk (an empty one if the node
    /// was killed before).
    pub fn kill(&mut self, node: NodeId) -> Disk {
        let disk = self.disk(node).unwrap_or_default();
        if let Some((cluster, member, env)) = self.touch(node) {
            cluster.detach(member, env);
        }
        self.homes.remove(&node);
        self.env.dns.unregister(node);
        self.env.outbox.close_all(node);
        self.run();
        disk
    }

    /// A copy of a running node's disk.
    pub fn disk(&self, node: NodeId) -> Option<Disk> {
        let (cluster, member) = self.locate(node)?;
        Some(Disk { saved: Some(Box::new(Saved { member, config: cluster.config.clone() })) })
    }

    /// Silently drops all traffic to and from a node, that of clients included: their requests get no
    /// reply until [`reconnect`](Self::reconnect).
    pub fn cut_off(&mut self, node: NodeId) {
        if self.homes.contains_key(&node) {
            self.env.outbox.hold(node);
        }
        self.set_cut_off(node, true);
    }

    /// Ends [`cut_off`](Self::cut_off).
    pub fn reconnect(&mut self, node: NodeId) {
        self.env.outbox.release(node);
        self.set_cut_off(node, false);
    }

    /// Says whether a DNS name resolves, to the running node with that `dns_name`. At first none does.
    pub fn set_resolvable(&mut self, dns_name: &str, resolves: bool) {
        if let Some(node) = self.env.dns.set_resolvable(dns_name, resolves) {
            self.touch(node);
            self.run();
        }
    }

    /// Whether the node listens on its REST port. It does not while it boots, joins or resets, nor while
    /// its saved name does not resolve at start.
    pub fn port_open(&self, node: NodeId) -> bool {
        self.process(node).is_some_and(Process::is_up)
    }

    /// The ports that opened (`true`) or closed since the last call, in order. A kill closes an open port.
    pub fn take_port_changes(&mut self) -> Vec<(NodeId, bool)> {
        take(&mut self.env.outbox.port_changes)
    }

    /// The running nodes whose [`disk`](Self::disk) changed since the last call.
    pub fn take_disk_changes(&mut self) -> Vec<NodeId> {
        take(&mut self.env.outbox.disk_changes).into_iter().collect()
    }

    /// Sends a request. Its reply shows up in [`take_replies`](Self::take_replies): at once for most,
    /// later for calls that block, such as `addNode`, `failOver` and long polls.
    pub fn request(&mut self, node: NodeId, request: Request) -> RequestId {
        let id = RequestId(self.next_id());
        self.env.outbox.open(id, node);
        if self.port_open(node)
            && let Some(&home) = self.homes.get(&node)
            && let Some(cluster) = self.clusters.get_mut(&home)
            && let Some(member) = cluster.member_of(node)
        {
            let (call, waiting) = (Call::new(id, member, request), cluster.calls.len());
            let is_read = call.is_read();
            cluster.serve(call, &mut self.env);
            // Most requests are polls that are answered at once, and change nothing.
            if !is_read || cluster.calls.len() > waiting {
                self.schedule(home, Some(self.env.now));
            }
            self.run();
        } else {
            self.env.outbox.reply(id, Reply::Dropped);
        }
        id
    }

    /// The client went away. As on the real server, the work that it asked for goes on.
    pub fn forget(&mut self, request: RequestId) {
        self.env.outbox.forget(request);
    }

    /// The requests that ended since the last call.
    pub fn take_replies(&mut self) -> Vec<(RequestId, Reply)> {
        take(&mut self.env.outbox.replies)
    }

    /// Aims a fault at the nodes, present and future, whose DNS name is `target` or ends in `.target`.
    /// So `cb.default.svc` covers every pod of that cluster. It replaces an earlier fault of the same
    /// kind with the same target.
    pub fn inject(&mut self, target: &str, fault: Fault) {
        self.env.faults.inject(target, fault);
    }

    /// Removes the faults that were injected with this target.
    pub fn clear_faults(&mut self, target: &str) {
        self.env.faults.clear(target);
    }

    /// Creates an index with `replicas` copies beyond the first in the cluster of `node`, as an application would
    /// through the query service. It is ready at once.
    pub fn create_index(
        &mut self,
        node: NodeId,
        bucket: &str,
        name: &str,
        replicas: u8,
    ) -> Result<(), IndexRefusal> {
        let (cluster, _, env) = self.touch(node).ok_or(IndexRefusal::NodeIsDead)?;
        let outcome = cluster.create_index(bucket, name, replicas, env);
        self.run();
        outcome
    }

    /// Every initialised cluster as it really is.
    pub fn clusters(&self) -> Vec<ClusterTruth> {
        self.clusters
            .values()
            .filter(|cluster| cluster.is_real())
            .map(|cluster| cluster.truth(self.env.now))
            .collect()
    }

    /// What happened since the last call, in order.
    pub fn take_happenings(&mut self) -> Vec<Happening> {
        take(&mut self.env.outbox.happenings)
    }

    fn next_id(&mut self) -> u64 {
        self.last_id += 1;
        self.last_id
    }

    fn locate(&self, node: NodeId) -> Option<(&Cluster, MemberId)> {
        let cluster = self.clusters.get(self.homes.get(&node)?)?;
        Some((cluster, cluster.member_of(node)?))
    }

    fn process(&self, node: NodeId) -> Option<&Process> {
        self.locate(node).and_then(|(cluster, member)| cluster.processes.get(&member))
    }

    /// A node's cluster, for a change. The next [`run`](Self::run) settles it.
    fn touch(&mut self, node: NodeId) -> Option<(&mut Cluster, MemberId, &mut Env)> {
        let home = *self.homes.get(&node)?;
        self.schedule(home, Some(self.env.now));
        let cluster = self.clusters.get_mut(&home)?;
        let member = cluster.member_of(node)?;
        Some((cluster, member, &mut self.env))
    }

    fn set_cut_off(&mut self, node: NodeId, cut_off: bool) {
        if let Some(process) =
            self.touch(node).and_then(|(cluster, member, _)| cluster.processes.get_mut(&member))
        {
            process.cut_off = cut_off;
        }
        self.run();
    }

    fn schedule(&mut self, cluster: ClusterId, at: Option<Millis>) {
        if let Some(old) = self.wakeups.remove(&cluster) {
            self.agenda.remove(&(old, cluster));
        }
        if let Some(at) = at {
            self.wakeups.insert(cluster, at);
            self.agenda.insert((at, cluster));
        }
    }

    fn due_cluster(&self) -> Option<ClusterId> {
        self.agenda.first().filter(|(at, _)| *at <= self.env.now).map(|(_, cluster)| *cluster)
    }

    /// Does all that is due at the present time.
    fn run(&mut self) {
        loop {
            while let Some(cluster) = self.due_cluster() {
                self.settle(cluster);
            }
            self.run_joins();
            if self.due_cluster().is_none() {
                break;
            }
        }
        self.env.outbox.send_scheduled(self.env.now);
    }

    fn settle(&mut self, id: ClusterId) {
        let Some(cluster) = self.clusters.get_mut(&id) else { return self.schedule(id, None) };
        let wakeup = cluster.settle(&mut self.env);
        let departures = take(&mut cluster.departures);
        self.joins.extend(cluster.joins.drain(..).map(join::Join::new));
        // With no process and no standing of its own, all that is left of it is on the disks.
        if cluster.processes.is_empty() && !cluster.is_real() {
            self.clusters.remove(&id);
            self.ghosts.remove(&id);
            self.schedule(id, None);
        } else {
            self.schedule(id, wakeup);
        }
        departures.into_iter().for_each(|departure| self.rehouse(departure));
        self.update_ghosts();
    }
}
