//! What a referee is told. A member has the name of its pod.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

/// vBuckets, by bucket.
pub type Loss = BTreeMap<String, u32>;

#[derive(Clone, Debug, PartialEq)]
pub enum Fact {
    /// The resource was created, or what it and its buckets ask for has changed.
    Applied(Spec),
    ResourceDeleted,
    /// A pod was created or has changed.
    Pod(Pod),
    /// Its deletion was asked for. Nothing more is told of that pod.
    PodDeleted {
        name: String,
        by: Actor,
    },
    ClaimCreated {
        name: String,
    },
    ClaimDeleted {
        name: String,
        by: Actor,
    },

    /// The server's state has changed. It comes after the facts that explain the change.
    Server(Server),
    Initialised {
        member: String,
    },
    AddRequested {
        member: String,
    },
    RebalanceRequested {
        eject: BTreeSet<String>,
    },
    /// Neither list has the failed-over members, which any rebalance drops without contacting them.
    RebalanceStarted {
        keep: BTreeSet<String>,
        eject: BTreeSet<String>,
    },
    RebalanceEnded {
        outcome: Outcome,
        message: String,
    },
    FailedOver {
        members: BTreeSet<String>,
        by_server: bool,
        forced: bool,
        loss: Loss,
    },
    BucketDeleted {
        name: String,
    },
    /// Any other write by the operator, to Kubernetes or the server, but for status, Events and leases.
    Wrote {
        what: String,
    },
    /// How many HTTP requests the cluster's nodes have received so far.
    Requests(u64),

    /// A plan that needed approval got it.
    Approved(Approval),
    Retried,
    /// A host of the cluster is being drained.
    Drained,
    /// A person used the server's console. What they did there is not told as the operator's.
    Meddled,
    /// Something changed that the operator may have to act on, such as a Secret or a passing fault.
    Disturbed,
    /// Whether a fault that lasts is aimed at the cluster.
    Faulty(bool),
    /// Whether a fault keeps the operator from running.
    Hindered(bool),
    /// The whole machine stood still, which hinders the operator for a moment.
    Stalled,
    Said(Channel, Statement),
    /// Time has passed.
    Tick,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Spec {
    /// Differs whenever the resource's spec does.
    pub revision: String,
    pub classes: BTreeMap<String, Class>,
    pub buckets: BTreeSet<String>,
    pub paused: bool,
    /// The recovery policy approves failovers that lose data.
    pub prioritizes_uptime: bool,
}

impl Spec {
    pub fn size(&self) -> usize {
        self.classes.values().fold(0, |sum, class| class.size.saturating_add(sum))
    }
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Class {
    pub size: usize,
    /// What each of its pods must have, such as `image couchbase/server:7.6.1`.
    pub traits: BTreeSet<String>,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Pod {
    pub name: String,
    pub class: String,
    pub traits: BTreeSet<String>,
    pub claims: BTreeSet<String>,
    /// Whether Kubernetes shows its server's container as running.
    pub running: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Actor {
    Operator,
    /// A person, a fault, or Kubernetes itself.
    Other,
    /// The garbage collector, following an owner reference that the operator set.
    Owner,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Server {
    pub members: BTreeMap<String, Member>,
    pub buckets: BTreeSet<String>,
    /// How many have ever lost their last copy.
    pub vbuckets_lost: u64,
    pub indexes_lost: BTreeSet<String>,
    pub balanced: bool,
    pub rebalancing: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Member {
    pub membership: Membership,
    /// The truth.
    pub reachable: bool,
    /// What the server shows, which can lag the truth.
    pub status: Status,
    pub runs_data: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Membership {
    Active,
    /// Added or marked for recovery: the next rebalance makes it active.
    Incoming,
    FailedOver,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Status {
    Healthy,
    Warmup,
    Unhealthy,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Outcome {
    Succeeded,
    Failed,
    Interrupted,
}

/// The destructive effects that an approval covers, if any.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Approval {
    pub fail_over: BTreeSet<String>,
    pub forced: bool,
    pub loss: Loss,
    /// Members whose own copies a recovery may discard.
    pub overwrite: BTreeSet<String>,
    pub drop_buckets: BTreeSet<String>,
    pub drop_indexes: bool,
    pub start_again: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Channel {
    Cli,
    Conditions,
    Events,
    Log,
}

impl Channel {
    pub const ALL: [Self; 4] = [Self::Cli, Self::Conditions, Self::Events, Self::Log];
}

impl fmt::Display for Channel {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Cli => "ballastctl",
            Self::Conditions => "the conditions",
            Self::Events => "the Events",
            Self::Log => "the log",
        })
    }
}

/// An Event or a line of the log; or all that ballastctl or the conditions say until their next statement.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Statement {
    /// What is being done or waited for. Empty if it says nothing, or that all is well.
    pub text: String,
    /// Nothing more will happen until a person acts.
    pub needs_person: bool,
}
