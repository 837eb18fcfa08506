//! Everything that the agent knows about one cluster at one moment.

mod kubernetes;
mod server;

use std::collections::BTreeMap;

pub use kubernetes::*;
use serde::{Deserialize, Serialize};
pub use server::*;

use crate::{Definition, Ledger, MemberName, Step, Time, Wanted};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Observation {
    /// The CouchbaseCluster's name. Site and namespace come from the agent's credential.
    pub name: String,
    pub uid: String,
    pub observed_at: Time,
    pub deleting: bool,
    pub wanted: Wanted,
    pub admin_secret: AdminSecret,
    pub ledger: LedgerState,
    /// The names of the cluster's Services that do not exist.
    pub missing_services: Vec<String>,
    /// Every member in the ledger, and every name on a pod or claim that bears the cluster's labels.
    pub facts: BTreeMap<MemberName, MemberFacts>,
    pub storage: Storage,
    pub server: Server,
    /// Steps that the agent has recorded and is carrying out.
    pub running: Vec<Step>,
    /// The latest failure of each step that has not succeeded since.
    pub refusals: Vec<Refusal>,
}

impl Observation {
    pub fn ledger(&self) -> Option<&Ledger> {
        match &self.ledger {
            LedgerState::Present(ledger) => Some(ledger),
            LedgerState::Absent | LedgerState::Foreign { .. } | LedgerState::Unreadable { .. } => None,
        }
    }

    /// The revision that a step planned on this observation names. 0 before there is a ledger.
    pub fn revision(&self) -> u64 {
        self.ledger().map_or(0, |ledger| ledger.revision)
    }

    /// Whether Couchbase has been initialised.
    pub fn is_initialised(&self) -> bool {
        self.ledger().is_some_and(|ledger| ledger.cluster_uuid.is_some())
    }

    /// Whether the cluster has ever been whole.
    pub fn is_formed(&self) -> bool {
        self.ledger().is_some_and(|ledger| ledger.formed)
    }

    pub fn view(&self) -> Option<&ServerView> {
        match &self.server {
            Server::Known(view) => Some(view),
            Server::Unknown { .. } => None,
        }
    }

    /// The cluster that the pods and claims belong to, if all agree and every pod is accounted for.
    pub fn surviving_uuid(&self) -> Option<&str> {
        let mut uuids = self.facts.values().filter_map(|facts| Some(facts.origin.as_ref()?.uuid.as_str()));
        let uuid = uuids.next()?;
        let accounted_for = self.facts.values().all(|facts| facts.pod.is_none() || facts.origin.is_some());
        (accounted_for && uuids.all(|other| other == uuid)).then_some(uuid)
    }

    pub fn refusal_of(&self, step: &Step) -> Option<&Refusal> {
        self.refusals.iter().find(|refusal| refusal.step.is_same_work(step))
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub enum LedgerState {
    #[default]
    Absent,
    /// It belongs to an earlier resource of the same name, and is due for garbage collection.
    Foreign {
        since: Time,
    },
    Unreadable {
        error: String,
    },
    Present(Box<Ledger>),
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub enum AdminSecret {
    /// Neither the manifest nor the ledger names one.
    #[default]
    Unnamed,
    Missing {
        name: String,
    },
    /// `problem` never quotes the Secret's content.
    Unusable {
        name: String,
        problem: String,
    },
    Usable {
        name: String,
    },
}

/// What Kubernetes and the member itself say, as opposed to the cluster's view of it.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct MemberFacts {
    pub pod: Option<Pod>,
    pub claims: Vec<Claim>,
    /// The Node that runs the pod, or last ran it.
    pub host: HostState,
    /// Set when the agent saw the pod go; cleared when there is one again.
    pub departure: Option<Departure>,
    pub probe: Probe,
    /// Since when, without a break, it has not answered or the cluster has shown it unhealthy.
    pub down_since: Option<Time>,
    /// Read only while there is no ledger. Absent for a retired member, and for another resource's pod.
    pub origin: Option<Origin>,
}

/// What a member's pod or claims say it was.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Origin {
    pub uuid: String,
    pub definition: Definition,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Refusal {
    pub step: Step,
    pub kind: RefusalKind,
    /// The other system's own words.
    pub message: String,
    pub first_at: Time,
    pub last_at: Time,
    pub count: u32,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum RefusalKind {
    /// A time-out, a busy server, a guard that failed on fresh state: the same request may work soon.
    Transient,
    /// The server could not resolve the member's DNS name.
    NameUnresolved,
    /// The request itself was turned down, and will be until somebody changes something.
    Rejected,
}
