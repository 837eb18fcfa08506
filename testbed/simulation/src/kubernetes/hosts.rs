//! Hosts and their volumes: where pods are placed, and what Kubernetes does when a host falls silent.

use std::{
    collections::{BTreeMap, BTreeSet},
    net::{IpAddr, Ipv4Addr},
};

use ballast_simulator::{Disk, NodeId};
use serde_json::{Value, json};

use super::{CLAIMS, NODES, PODS, claims_of, is_terminating, name_of, uid_of};
use crate::{
    script::{Fate, Volumes},
    stage::Stage,
};

const ZONES: usize = 3;
/// The node controller's grace period, and a pod's default toleration of an unreachable host.
const NOT_READY_AFTER_MS: u64 = 50_000;
const EVICTION_AFTER_MS: u64 = 300_000;
/// The pod garbage collector's period.
const POD_COLLECTION_MS: u64 = 20_000;

#[derive(Clone, Default)]
pub struct Hosts {
    /// A host's zone is its number modulo [`ZONES`].
    hosts: Vec<Host>,
    /// By the pod's UID. A process can outlive its pod's object.
    pub(super) runs: BTreeMap<String, Run>,
    /// By the claim's UID.
    pub(super) volumes: BTreeMap<String, Volume>,
    pub(super) resolving: BTreeSet<String>,
    addresses_given: u32,
}

#[derive(Clone, Copy, Default)]
struct Host {
    dark_since: Option<u64>,
    not_ready: bool,
    gone: bool,
}

/// A pod on its host.
#[derive(Clone)]
pub struct Run {
    pub name: String,
    pub host: usize,
    pub node: Option<NodeId>,
    pub(super) address: IpAddr,
    /// The UID of the claim that holds its state.
    pub(super) volume: Option<String>,
    pub(super) started: bool,
}

#[derive(Clone)]
pub(super) struct Volume {
    host: usize,
    pub disk: Option<Disk>,
}

fn host_name(number: usize) -> String {
    format!("host-{number}")
}

fn readiness(status: &str) -> Value {
    json!({ "conditions": [{ "type": "Ready", "status": status }] })
}

impl Hosts {
    pub fn run_at(&self, address: IpAddr) -> Option<&Run> {
        self.runs.values().find(|run| run.address == address)
    }

    pub fn run_of(&self, pod: &Value) -> Option<&Run> {
        self.runs.get(uid_of(pod))
    }

    pub fn is_dark(&self, run: &Run) -> bool {
        self.hosts[run.host].dark_since.is_some()
    }

    pub fn zone_of(&self, host: usize) -> Vec<usize> {
        (host % ZONES..self.hosts.len()).step_by(ZONES).collect()
    }

    pub fn new_address(&mut self) -> IpAddr {
        self.addresses_given += 1;
        Ipv4Addr::from_bits(10 << 24 | self.addresses_given).into()
    }

    fn on(&self, host: usize) -> Vec<String> {
        self.runs.iter().filter(|(_, run)| run.host == host).map(|(uid, _)| uid.clone()).collect()
    }
}

impl Stage {
    /// One in each zone.
    pub fn add_hosts(&mut self) {
        for _ in 0..ZONES {
            let name = host_name(self.ground.hosts.hosts.len());
            self.ground.hosts.hosts.push(Host::default());
            let node = json!({ "apiVersion": "v1", "kind": "Node", "metadata": { "name": name }, "status": readiness("True") });
            self.ground.store.create(NODES, node);
        }
    }

    /// Whether the claim's volume can never be mounted again.
    pub fn is_stranded(&self, claim: &Value) -> bool {
        let hosts = &self.ground.hosts;
        claim["status"]["phase"] == "Lost"
            || self.script.shape.volumes == Volumes::Local
                && hosts.volumes.get(uid_of(claim)).is_some_and(|volume| hosts.hosts[volume.host].gone)
    }

    pub(super) fn schedule(&mut self, pod: &Value) {
        let claim = claims_of(pod).next().map(|name| self.ground.store.get(CLAIMS, name));
        let placed = match &claim {
            Some(None) => Err("persistentvolumeclaim not found"),
            Some(Some(claim)) if is_terminating(claim) => Err("persistentvolumeclaim is being deleted"),
            Some(Some(claim)) if self.is_stranded(claim) => Err("node(s) had volume node affinity conflict"),
            _ => self.place(pod, claim.as_ref().and_then(Option::as_deref)).ok_or("0 nodes are available"),
        };
        let (hosts, store) = (&mut self.ground.hosts, &mut self.ground.store);
        let host = match placed {
            Ok(host) => host,
            Err(message) => {
                let refusal = json!([{ "type": "PodScheduled", "status": "False", "message": message }]);
                store.edit(PODS, name_of(pod), |pod| pod["status"]["conditions"] = refusal);
                return;
            }
        };
        let volume = claim.flatten().map(|claim| {
            hosts.volumes.entry(uid_of(&claim).into()).or_insert(Volume { host, disk: None });
            store.edit(CLAIMS, name_of(&claim), |claim| claim["status"]["phase"] = json!("Bound"));
            uid_of(&claim).to_owned()
        });
        let run = Run {
            name: name_of(pod).into(),
            host,
            node: None,
            address: hosts.new_address(),
            volume,
            started: false,
        };
        hosts.runs.insert(uid_of(pod).into(), run);
        store.edit(PODS, name_of(pod), |pod| {
            (pod["spec"]["nodeName"], pod["status"]["conditions"]) = (json!(host_name(host)), json!([]));
        });
    }

    /// The emptiest host that fits. An autoscaler adds hosts where that helps.
    fn place(&mut self, pod: &Value, claim: Option<&Value>) -> Option<usize> {
        let hosts = &self.ground.hosts;
        let home = claim.and_then(|claim| hosts.volumes.get(uid_of(claim))).map(|volume| volume.host);
        let is_local = self.script.shape.volumes == Volumes::Local;
        let load = |host| {
            self.ground
                .store
                .all(PODS)
                .filter(|it| hosts.run_of(it).is_some_and(|run| run.host == host))
                .count()
        };
        let fits = |&(number, host): &(usize, &Host)| {
            !host.not_ready
                && !host.gone
                && home
                    .is_none_or(|home| if is_local { home == number } else { home % ZONES == number % ZONES })
                && (pod["spec"]["affinity"].is_null() || load(number) == 0)
        };
        let best =
            hosts.hosts.iter().enumerate().filter(fits).map(|(number, _)| number).min_by_key(|&it| load(it));
        if best.is_none() && !(is_local && home.is_some()) {
            self.add_hosts();
        }
        best
    }

    /// Returns whether the host had been answering.
    pub fn darken(&mut self, number: usize) -> bool {
        let since = Some(self.now);
        if self.ground.hosts.hosts[number].dark_since.is_some() {
            return false;
        }
        self.ground.hosts.hosts[number].dark_since = since;
        for node in self.nodes_on(number) {
            self.world().cut_off(node);
        }
        let is_still_dark = move |stage: &Self| stage.ground.hosts.hosts[number].dark_since == since;
        self.after(NOT_READY_AFTER_MS, move |stage| {
            if is_still_dark(stage) {
                stage.set_ready(number, false);
            }
        });
        self.after(NOT_READY_AFTER_MS + EVICTION_AFTER_MS, move |stage| {
            if is_still_dark(stage) {
                stage.delete_pods_on(number, false);
            }
        });
        true
    }

    pub fn end_darkness(&mut self, number: usize, fate: Fate) {
        if fate == Fate::Reconnects {
            for node in self.nodes_on(number) {
                if !self.troubles.partitioned.contains(&node) {
                    self.world().reconnect(node);
                }
            }
        } else {
            self.ground.hosts.on(number).iter().for_each(|uid| self.kill(uid));
        }
        let (name, store) = (host_name(number), &mut self.ground.store);
        match fate {
            Fate::Reconnects | Fate::Reboots => {
                self.ground.hosts.hosts[number].dark_since = None;
                self.set_ready(number, true);
                return self.tend_all();
            }
            Fate::Deleted => store.delete(NODES, &name, false),
            Fate::OutOfService => store.edit(NODES, &name, |node| {
                let taint = json!({ "key": "node.kubernetes.io/out-of-service", "effect": "NoExecute" });
                (node["spec"], node["status"]) = (json!({ "taints": [taint] }), readiness("Unknown"));
            }),
        };
        self.ground.hosts.hosts[number].gone = true;
        let pause = self.dice.u64(..POD_COLLECTION_MS);
        self.after(pause, move |stage| stage.delete_pods_on(number, true));
    }

    fn nodes_on(&self, host: usize) -> Vec<NodeId> {
        self.ground.hosts.runs.values().filter(|run| run.host == host).filter_map(|run| run.node).collect()
    }

    fn set_ready(&mut self, number: usize, ready: bool) {
        self.ground.hosts.hosts[number].not_ready = !ready;
        let status = readiness(if ready { "True" } else { "Unknown" });
        self.ground.store.edit(NODES, &host_name(number), |node| node["status"] = status);
    }

    fn delete_pods_on(&mut self, host: usize, forced: bool) {
        let (name, store) = (host_name(host), &mut self.ground.store);
        let pods = store.all(PODS).filter(|pod| pod["spec"]["nodeName"] == name);
        for pod in pods.map(|pod| name_of(pod).to_owned()).collect::<Vec<_>>() {
            store.delete(PODS, &pod, forced);
        }
    }
}
