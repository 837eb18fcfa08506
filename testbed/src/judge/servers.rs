//! Turns the simulator's truth and happenings, and the bed's faults, into facts.

use std::collections::{BTreeMap, BTreeSet};

use ballast_referee::{Fact, Member, Membership, Millis, Outcome, Server, Status};
use ballast_simulator::{self as simulator, ClusterTruth, Event as Happened, MemberTruth, RecoveryType};
use tokio::sync::mpsc::UnboundedReceiver;

use super::timeline::{Timeline, millis};
use crate::bed::{Event, Fault, Name, Record};

pub struct Servers {
    records: UnboundedReceiver<Record>,
    timeline: Timeline,
    /// The cluster that each UUID has belonged to.
    names: BTreeMap<String, String>,
    /// Each cluster's newest UUID and its state. An older one stays in the truth while its nodes are dead.
    current: BTreeMap<String, (String, Server)>,
    targets: BTreeSet<Name>,
    stopped_kubelets: BTreeSet<String>,
    agent_down: bool,
    controlplane_down: bool,
}

impl Servers {
    pub fn new(records: UnboundedReceiver<Record>, timeline: Timeline) -> Self {
        let (names, current, targets, stopped_kubelets, agent_down, controlplane_down) = Default::default();
        Self { records, timeline, names, current, targets, stopped_kubelets, agent_down, controlplane_down }
    }

    pub fn drain(&mut self) {
        while let Ok(Record { at, event }) = self.records.try_recv() {
            let at = millis(at);
            match event {
                Event::Truth(truths) => self.see_truth(at, &truths),
                Event::Fault(fault) => self.see_fault(at, fault),
                Event::Happening(happening) => {
                    if let Some((cluster, fact)) =
                        self.names.get(&happening.cluster).zip(fact(happening.event))
                    {
                        self.timeline.put(at, Some(cluster.clone()), fact);
                    }
                }
            }
        }
    }

    fn see_truth(&mut self, at: Millis, truths: &[ClusterTruth]) {
        // A founder may get its name after its credentials, and until then it is of no known cluster.
        for truth in truths {
            let Some(founder) = truth.members.first().filter(|_| !self.names.contains_key(&truth.uuid))
            else {
                continue;
            };
            if let [member, name, namespace, "svc", ..] = founder.name.split('.').collect::<Vec<_>>()[..] {
                let cluster = format!("{namespace}/{name}");
                self.timeline.put(at, Some(cluster.clone()), Fact::Initialised { member: member.into() });
                self.names.insert(truth.uuid.clone(), cluster.clone());
                self.current.insert(cluster, (truth.uuid.clone(), Server::default()));
            }
        }
        for (cluster, (uuid, known)) in &mut self.current {
            let state = truths.iter().find(|truth| truth.uuid == *uuid).map(server).unwrap_or_default();
            if state != *known {
                known.clone_from(&state);
                self.timeline.put(at, Some(cluster.clone()), Fact::Server(state));
            }
        }
    }

    fn see_fault(&mut self, at: Millis, fault: Fault) {
        let (aimed_before, stopped_before) = (self.targets.clone(), self.stopped_kubelets.clone());
        let (agent, controlplane) = (self.agent_down, self.controlplane_down);
        let mut hinder = |agent: bool, controlplane: bool| {
            (self.agent_down, self.controlplane_down) = (agent, controlplane);
            self.timeline.put(at, None, Fact::Hindered(agent || controlplane));
        };
        match fault {
            Fault::KillAgent { stay_down } => hinder(stay_down, controlplane),
            Fault::StartAgent {} => hinder(false, controlplane),
            Fault::KillControlplane { stay_down } => hinder(agent, stay_down),
            Fault::StartControlplane {} => hinder(agent, false),
            Fault::Clear { target: None } => {
                hinder(false, false);
                self.targets.clear();
                self.stopped_kubelets.clear();
            }
            Fault::Clear { target: Some(target) } => drop(self.targets.remove(&target)),
            Fault::StopKubelet { host } => drop(self.stopped_kubelets.insert(host)),
            Fault::StartKubelet { host } => drop(self.stopped_kubelets.remove(&host)),
            Fault::Crash { pod: target } | Fault::FailRebalance { cluster: target, forever: false, .. } => {
                self.timeline.put(at, Some(cluster_of(&target)), Fact::Disturbed);
            }
            Fault::FailRebalance { cluster: target, .. }
            | Fault::SlowRebalance { cluster: target, .. }
            | Fault::BlockPort { target }
            | Fault::WithholdDns { target }
            | Fault::SlowWarmup { target, .. }
            | Fault::CutOff { pod: target } => drop(self.targets.insert(target)),
        }
        let everywhere = !self.stopped_kubelets.is_empty();
        let mut changed: Vec<_> = self.targets.symmetric_difference(&aimed_before).collect();
        if self.stopped_kubelets != stopped_before {
            self.timeline.put(at, None, Fact::Faulty(everywhere));
            changed.extend(&self.targets);
        }
        for cluster in changed.into_iter().map(cluster_of) {
            let faulty = everywhere || self.targets.iter().any(|target| cluster_of(target) == cluster);
            self.timeline.put(at, Some(cluster), Fact::Faulty(faulty));
        }
    }
}

/// A fault is aimed at a cluster, or at a pod named `CLUSTER-NNNN`.
fn cluster_of(target: &Name) -> String {
    let is_number = |text: &str| text.len() == 4 && text.bytes().all(|byte| byte.is_ascii_digit());
    let pod = target.name.rsplit_once('-').filter(|(_, number)| is_number(number));
    format!("{}/{}", target.namespace, pod.map_or(&*target.name, |(cluster, _)| cluster))
}

fn pod_of(host: &str) -> String {
    host.split_once('.').map_or(host, |(pod, _)| pod).to_owned()
}

fn fact(event: Happened) -> Option<Fact> {
    let pods = |hosts: Vec<String>| hosts.iter().map(|host| pod_of(host)).collect();
    Some(match event {
        Happened::AddNodeRequested { node } => Fact::AddRequested { member: pod_of(&node) },
        Happened::RebalanceRequested { eject, .. } => Fact::RebalanceRequested { eject: pods(eject) },
        Happened::RebalanceStarted { keep, eject, .. } => {
            Fact::RebalanceStarted { keep: pods(keep), eject: pods(eject) }
        }
        Happened::RebalanceEnded { outcome, message, .. } => {
            let outcome = match outcome {
                simulator::Outcome::Succeeded => Outcome::Succeeded,
                simulator::Outcome::Failed => Outcome::Failed,
                simulator::Outcome::Stopped | simulator::Outcome::Abandoned => Outcome::Interrupted,
            };
            Fact::RebalanceEnded { outcome, message }
        }
        Happened::FailedOver { nodes, automatic, allow_unsafe, vbuckets_lost } => Fact::FailedOver {
            members: pods(nodes),
            by_server: automatic,
            forced: allow_unsafe,
            loss: vbuckets_lost,
        },
        Happened::BucketCreated { bucket } | Happened::BucketEdited { bucket } => {
            Fact::Wrote { what: format!("bucket {bucket}") }
        }
        Happened::BucketDeleted { bucket } => Fact::BucketDeleted { name: bucket },
        Happened::Write { method, path, .. } => Fact::Wrote { what: format!("{method} {path}") },
        Happened::ClusterInitialised { .. } | Happened::NodeAdded { .. } | Happened::NodeEjected { .. } => {
            return None;
        }
    })
}

fn server(truth: &ClusterTruth) -> Server {
    Server {
        members: truth.members.iter().map(|it| (pod_of(&it.name), member(it))).collect(),
        buckets: truth.buckets.iter().map(|bucket| bucket.name.clone()).collect(),
        balanced: truth.balanced,
        rebalancing: truth.running.is_some(),
    }
}

fn member(truth: &MemberTruth) -> Member {
    let membership = match (truth.membership, truth.recovery_type) {
        (simulator::Membership::Active, _) => Membership::Active,
        (simulator::Membership::InactiveFailed, RecoveryType::None) => Membership::FailedOver,
        (simulator::Membership::InactiveFailed | simulator::Membership::InactiveAdded, _) => {
            Membership::Incoming
        }
    };
    let status = match truth.status {
        simulator::Status::Healthy => Status::Healthy,
        simulator::Status::Warmup => Status::Warmup,
        simulator::Status::Unhealthy => Status::Unhealthy,
    };
    Member { membership, reachable: truth.reachable, status }
}
