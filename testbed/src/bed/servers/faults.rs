//! The faults that last on simulated servers, and strike those that start later too.

use std::collections::{BTreeMap, BTreeSet};
use std::net::Ipv4Addr;

use ballast_simulator::{self as simulator, NodeId, World};

use super::state::Node;
use crate::bed::Name;
use crate::bed::identity::domain;

/// What can be aimed at a pod or a cluster.
pub enum Harm {
    BlockPort,
    /// Of the pod with this address, not of a successor with the same name.
    CutOff(Ipv4Addr),
    Simulated(simulator::Fault),
}

#[derive(Default)]
pub struct Faults {
    harms: Vec<(Name, Harm)>,
    /// For each target, the DNS names under which the simulator knows its faults.
    injected: BTreeMap<Name, BTreeSet<String>>,
}

impl Faults {
    pub fn add(&mut self, world: &mut World, nodes: &BTreeMap<NodeId, Node>, target: &Name, harm: Harm) {
        if let Harm::Simulated(fault) = &harm {
            // The target may be a cluster, of which no pod need exist yet.
            world.inject(&domain(target), fault.clone());
            self.injected.entry(target.clone()).or_default().insert(domain(target));
        }
        self.harms.push((target.clone(), harm));
        for (id, node) in nodes {
            self.strike(self.harms.len() - 1, world, *id, node);
        }
    }

    pub fn strike_new(&mut self, world: &mut World, id: NodeId, node: &Node) {
        (0..self.harms.len()).for_each(|index| self.strike(index, world, id, node));
    }

    fn strike(&mut self, index: usize, world: &mut World, id: NodeId, node: &Node) {
        let ((target, harm), identity) = (&self.harms[index], &node.spec.identity);
        match (harm, &identity.dns_name) {
            (Harm::BlockPort, _) if identity.answers_to(target) => drop(node.passable.send_replace(false)),
            (Harm::CutOff(address), _) if *address == node.spec.address => world.cut_off(id),
            (Harm::Simulated(fault @ simulator::Fault::SlowWarmup { .. }), Some(dns_name))
                if identity.pod == *target =>
            {
                world.inject(dns_name, fault.clone());
                self.injected.entry(target.clone()).or_default().insert(dns_name.clone());
            }
            _ => {}
        }
    }

    pub fn clear(&mut self, world: &mut World, nodes: &BTreeMap<NodeId, Node>, target: &Name) {
        self.injected.remove(target).into_iter().flatten().for_each(|dns_name| world.clear_faults(&dns_name));
        let lifted: Vec<_> = self.harms.extract_if(.., |(aimed_at, _)| aimed_at == target).collect();
        for (id, node) in nodes {
            if lifted
                .iter()
                .any(|(_, harm)| matches!(harm, Harm::CutOff(address) if *address == node.spec.address))
            {
                world.reconnect(*id);
            }
            let mut harms = self.harms.iter();
            let blocked =
                harms.any(|(at, harm)| matches!(harm, Harm::BlockPort) && node.spec.identity.answers_to(at));
            node.passable.send_replace(!blocked);
        }
    }
}
