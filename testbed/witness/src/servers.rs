//! The simulator's truth and happenings.

use std::collections::BTreeMap;

use ballast_referee::{Fact, Member, Membership, Outcome, Server, Status};
use ballast_simulator::{
    self as simulator, ClusterTruth, Event as Happened, Happening, MemberTruth, RecoveryType,
};

#[derive(Clone, Default)]
pub struct Servers {
    /// The cluster that each UUID has belonged to.
    names: BTreeMap<String, String>,
    /// Each cluster's newest UUID and its state. An older one stays in the truth while its nodes are dead.
    current: BTreeMap<String, (String, Server)>,
}

impl Servers {
    /// The facts, each with its cluster.
    pub fn see_truth(&mut self, truths: &[ClusterTruth]) -> Vec<(String, Fact)> {
        let mut facts = Vec::new();
        // A founder may get its name after its credentials, and until then it is of no known cluster.
        for truth in truths {
            let Some(founder) = truth.members.first().filter(|_| !self.names.contains_key(&truth.uuid))
            else {
                continue;
            };
            if let [member, name, namespace, "svc", ..] = founder.name.split('.').collect::<Vec<_>>()[..] {
                let cluster = format!("{namespace}/{name}");
                facts.push((cluster.clone(), Fact::Initialised { member: member.into() }));
                self.names.insert(truth.uuid.clone(), cluster.clone());
                self.current.insert(cluster, (truth.uuid.clone(), Server::default()));
            }
        }
        for (cluster, (uuid, known)) in &mut self.current {
            let state = truths.iter().find(|truth| truth.uuid == *uuid).map(server).unwrap_or_default();
            if state != *known {
                known.clone_from(&state);
                facts.push((cluster.clone(), Fact::Server(state)));
            }
        }
        facts
    }

    pub fn see(&self, happening: Happening) -> Option<(String, Fact)> {
        self.names.get(&happening.cluster).cloned().zip(fact(happening.event))
    }

    /// The newest Couchbase cluster that has gone by the name.
    pub fn uuid_of(&self, cluster: &str) -> Option<&str> {
        self.current.get(cluster).map(|(uuid, _)| uuid.as_str())
    }
}

pub fn pod_of(host: &str) -> String {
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
        vbuckets_lost: truth.buckets.iter().map(|bucket| u64::from(bucket.vbuckets_lost)).sum(),
        indexes_lost: truth.buckets.iter().flat_map(|bucket| bucket.indexes_lost.clone()).collect(),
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
    Member {
        membership,
        reachable: truth.reachable,
        status,
        runs_data: truth.services.iter().any(|it| it == "kv"),
    }
}
