//! Follows the bed's simulated servers, and its faults.

use std::collections::BTreeSet;

use ballast_referee::{Fact, Millis};
use tokio::sync::mpsc::UnboundedReceiver;

use super::timeline::{Timeline, millis};
use crate::bed::{Event, Fault, Name, Record};

pub struct Servers {
    records: UnboundedReceiver<Record>,
    timeline: Timeline,
    witness: ballast_witness::Servers,
    targets: BTreeSet<Name>,
    stopped_kubelets: BTreeSet<String>,
    agent_down: bool,
    controlplane_down: bool,
}

impl Servers {
    pub fn new(records: UnboundedReceiver<Record>, timeline: Timeline) -> Self {
        let (witness, targets, stopped_kubelets, agent_down, controlplane_down) = Default::default();
        Self { records, timeline, witness, targets, stopped_kubelets, agent_down, controlplane_down }
    }

    pub fn drain(&mut self) {
        while let Ok(Record { at, event }) = self.records.try_recv() {
            let at = millis(at);
            let facts = match event {
                Event::Truth(truths) => self.witness.see_truth(&truths),
                Event::Happening(happening) => self.witness.see(happening).into_iter().collect(),
                Event::Fault(fault) => {
                    self.see_fault(at, fault);
                    continue;
                }
            };
            facts.into_iter().for_each(|(cluster, fact)| self.timeline.put(at, Some(cluster), fact));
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
