//! The simulated world, and what ties its nodes to pods, volumes, ports and clients.

use std::collections::{BTreeMap, HashMap};
use std::net::Ipv4Addr;

use ballast_simulator::{Disk, Millis, NodeConfig, NodeId, Reply, Request, RequestId, Version, World};
use tokio::sync::{mpsc, oneshot, watch};

use super::faults::Faults;
use super::feed::{Event, Feed};
use super::http::{Door, PortChange};
use crate::bed::Name;
use crate::bed::identity::Identity;

/// Where a server keeps its state: a folder on a volume.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Place {
    /// The uid of the PersistentVolume, or of the pod if the volume lives and dies with it.
    pub volume: String,
    pub sub_path: String,
}

/// What a pod's server starts with.
#[derive(Clone, Debug)]
pub struct ServerSpec {
    pub identity: Identity,
    pub address: Ipv4Addr,
    pub version: Version,
    pub place: Option<Place>,
}

pub struct Node {
    pub spec: ServerSpec,
    /// Whether clients get through to the port. It closes when the process ends.
    pub passable: watch::Sender<bool>,
}

pub struct State {
    pub world: World,
    pub nodes: BTreeMap<NodeId, Node>,
    pub faults: Faults,
    pub feed: Feed,
    pub requests: BTreeMap<Name, u64>,
    /// What ended processes left on their volumes.
    pub disks: HashMap<Place, Disk>,
    /// Signals that a process has ended, and so let go of its volume.
    pub ended: watch::Sender<()>,
    clients: HashMap<RequestId, (NodeId, oneshot::Sender<Reply>)>,
    ports: mpsc::UnboundedSender<PortChange>,
}

impl State {
    pub fn new(world: World, ports: mpsc::UnboundedSender<PortChange>) -> Self {
        Self {
            world,
            nodes: BTreeMap::new(),
            faults: Faults::default(),
            feed: Feed::default(),
            requests: BTreeMap::new(),
            disks: HashMap::new(),
            ended: watch::Sender::new(()),
            clients: HashMap::new(),
            ports,
        }
    }

    /// Stops at every moment at which something is due, so that no passing truth goes unreported.
    pub fn advance(&mut self, now: Millis) {
        while let Some(due) = self.world.next_wakeup().filter(|due| *due <= now) {
            self.world.advance(due);
            self.settle(true);
        }
        self.world.advance(now);
    }

    /// Passes on what the world has produced. Working out the truth costs time in a large fleet, so it is
    /// left out after a call that only reads.
    pub fn settle(&mut self, may_have_changed: bool) {
        for (request, reply) in self.world.take_replies() {
            if let Some((_, client)) = self.clients.remove(&request) {
                let _ = client.send(reply);
            }
        }
        for (id, open) in self.world.take_port_changes() {
            let change = match self.nodes.get(&id).filter(|_| open) {
                Some(node) => PortChange::Open(Door {
                    node: id,
                    address: node.spec.address,
                    passable: node.passable.subscribe(),
                }),
                None => PortChange::Close(id),
            };
            let _ = self.ports.send(change);
        }
        // A disk is collected when its process ends, which is the first time that another can read it.
        self.world.take_disk_changes();
        let happenings = self.world.take_happenings();
        if may_have_changed || !happenings.is_empty() {
            happenings.into_iter().for_each(|happening| self.feed.publish(Event::Happening(happening)));
            self.feed.publish_truth(self.world.clusters());
        }
    }

    /// Starts a server, unless another process still has its volume; then it names that one's pod.
    pub fn boot(&mut self, spec: ServerSpec) -> Result<(NodeId, watch::Receiver<bool>), Name> {
        if let Some(holder) =
            self.nodes.values().find(|node| spec.place.is_some() && node.spec.place == spec.place)
        {
            return Err(holder.spec.identity.pod.clone());
        }
        let id = self.world.boot(NodeConfig {
            address: spec.address.into(),
            dns_name: spec.identity.dns_name.clone().unwrap_or_else(|| spec.identity.pod.name.clone()),
            version: spec.version,
            disk: spec.place.as_ref().and_then(|place| self.disks.remove(place)),
        });
        let (passable, receiver) = watch::channel(true);
        let node = Node { spec, passable };
        self.faults.strike_new(&mut self.world, id, &node);
        self.nodes.insert(id, node);
        Ok((id, receiver))
    }

    pub fn kill(&mut self, id: NodeId) {
        let Some(node) = self.nodes.remove(&id) else { return };
        let disk = self.world.kill(id);
        if let Some(place) = node.spec.place {
            self.disks.insert(place, disk);
        }
        self.clients.retain(|_, (asked, _)| *asked != id);
        self.ended.send_replace(());
    }

    /// `None` if the node is dead.
    pub fn request(&mut self, id: NodeId, request: Request) -> Option<(RequestId, oneshot::Receiver<Reply>)> {
        let identity = &self.nodes.get(&id)?.spec.identity;
        *self.requests.entry(identity.cluster.as_ref().unwrap_or(&identity.pod).clone()).or_default() += 1;
        let (client, reply) = oneshot::channel();
        let request = self.world.request(id, request);
        self.clients.insert(request, (id, client));
        Some((request, reply))
    }

    pub fn forget(&mut self, request: RequestId) {
        if self.clients.remove(&request).is_some() {
            self.world.forget(request);
        }
    }
}
