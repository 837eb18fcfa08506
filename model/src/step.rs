//! What the agent can be told to do. Every step is safe to repeat.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::{ConfigObject, Fingerprint, Loss, MemberName, Moves, StepOutcome, Subject, Values, text};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, strum::IntoStaticStr, strum::VariantNames)]
#[strum(serialize_all = "kebab-case")]
pub enum Step {
    /// Makes the wanted topology the one that members are built from. The first one creates the ledger.
    AcceptSpec {
        topology: Fingerprint,
    },
    /// Makes a ledger for the members whose pods or claims have outlived the last one.
    RebuildLedger {
        uuid: String,
    },
    CreateServices,
    /// Takes the next member number, then creates the claims and the pod.
    CreateMember {
        member: MemberName,
        class: String,
        replaces: Option<MemberName>,
    },
    /// Creates the pod of a recorded member from its own definition. Only a member that never joined
    /// gets missing claims too.
    CreatePod {
        member: MemberName,
    },
    /// Deletes the pod, and keeps the claims.
    DeletePod {
        member: MemberName,
    },
    /// Deletes the pod and the claims of a member that has left.
    DeleteMember {
        member: MemberName,
    },
    /// Sets the pod's readiness gate.
    OpenGate {
        member: MemberName,
    },
    /// Makes the first node a cluster, with the wanted quotas and index storage mode.
    Initialise {
        member: MemberName,
    },
    RecordCluster {
        uuid: String,
    },
    /// The cluster has been whole for the first time.
    RecordFormed,
    /// Joins `member` by a call to `via`. One member takes one join at a time.
    AddNode {
        member: MemberName,
        via: MemberName,
    },
    /// `forced` is the failover without quorum, which removes the members for good.
    FailOver {
        members: Vec<MemberName>,
        forced: bool,
        loss: Loss,
    },
    Recover {
        member: MemberName,
        recovery: Recovery,
    },
    /// Removes an inactive node from the cluster.
    Eject {
        member: MemberName,
    },
    /// Gives up on a member. `lost` charges its place's budget.
    Retire {
        member: MemberName,
        lost: bool,
    },
    /// Marks the claims of a retired member.
    MarkRetired {
        member: MemberName,
    },
    /// Starts a rebalance, and is done once it has started.
    Rebalance {
        moves: Moves,
    },
    StopRebalance,
    ConcludeRebalance {
        outcome: RebalanceOutcome,
    },
    /// Abandons every member and the cluster's UUID.
    StartAgain,
    /// Forgets all setbacks, and the agent's refusals.
    ResetAttempts,
    CreateBucket {
        name: String,
        values: Values,
    },
    /// `values` is the whole form to send.
    Configure {
        object: ConfigObject,
        values: Values,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Recovery {
    Delta,
    Full,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum RebalanceOutcome {
    Succeeded,
    Failed { reason: String },
}

impl Step {
    /// The one member that the step acts on.
    pub fn member(&self) -> Option<&MemberName> {
        match self {
            Self::CreateMember { member, .. }
            | Self::CreatePod { member }
            | Self::DeletePod { member }
            | Self::DeleteMember { member }
            | Self::OpenGate { member }
            | Self::Initialise { member }
            | Self::AddNode { member, .. }
            | Self::Recover { member, .. }
            | Self::Eject { member }
            | Self::MarkRetired { member }
            | Self::Retire { member, .. } => Some(member),
            _ => None,
        }
    }

    pub fn subject(&self) -> Subject {
        match self {
            Self::CreateBucket { name, .. } => Subject::Config(ConfigObject::Bucket(name.clone())),
            Self::Configure { object, .. } => Subject::Config(object.clone()),
            _ => Subject::Topology,
        }
    }

    /// Whether `other` is a repeat of this step, for pacing retries and for not running it twice at once.
    pub fn is_same_work(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::AddNode { member, .. }, Self::AddNode { member: other, .. }) => member == other,
            (Self::FailOver { .. }, Self::FailOver { .. }) => true,
            _ => self == other,
        }
    }

    /// Whether writing the ledger is all there is to it.
    pub fn is_ledger_only(&self) -> bool {
        matches!(
            self,
            Self::AcceptSpec { .. }
                | Self::RebuildLedger { .. }
                | Self::RecordCluster { .. }
                | Self::RecordFormed
                | Self::Retire { .. }
                | Self::ConcludeRebalance { .. }
                | Self::StartAgain
                | Self::ResetAttempts
        )
    }

    /// How a plan's history shows the step once the agent has done it. Mere housekeeping is not shown.
    pub fn shown_as(&self) -> Option<StepOutcome> {
        match self {
            Self::Rebalance { .. } => Some(StepOutcome::Started),
            Self::ConcludeRebalance { outcome: RebalanceOutcome::Failed { .. } } => Some(StepOutcome::Failed),
            Self::ConcludeRebalance { .. } | Self::ResetAttempts => Some(StepOutcome::Done),
            _ => (!self.is_bookkeeping()).then_some(StepOutcome::Done),
        }
    }

    /// Whether it is Ballast's own housekeeping, which a preview leaves out.
    pub fn is_bookkeeping(&self) -> bool {
        matches!(
            self,
            Self::AcceptSpec { .. }
                | Self::RecordCluster { .. }
                | Self::RecordFormed
                | Self::OpenGate { .. }
                | Self::MarkRetired { .. }
                | Self::ConcludeRebalance { .. }
                | Self::ResetAttempts
        )
    }
}

impl fmt::Display for Step {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::AcceptSpec { .. } => f.write_str("accept the spec"),
            Self::RebuildLedger { uuid } => write!(f, "resume cluster {uuid}"),
            Self::MarkRetired { member } => write!(f, "mark the claims of {member} as retired"),
            Self::CreateServices => f.write_str("create the Services"),
            Self::CreateMember { member, .. } => write!(f, "create member {member}"),
            Self::CreatePod { member } => write!(f, "create pod {member}"),
            Self::DeletePod { member } => write!(f, "delete pod {member}"),
            Self::DeleteMember { member } => write!(f, "delete member {member}"),
            Self::OpenGate { member } => write!(f, "mark pod {member} ready"),
            Self::Initialise { member } => write!(f, "initialise the cluster on {member}"),
            Self::RecordCluster { uuid } => write!(f, "record the cluster's UUID {uuid}"),
            Self::RecordFormed => f.write_str("mark the cluster as created"),
            Self::AddNode { member, .. } => write!(f, "add {member} to the cluster"),
            Self::FailOver { members, forced: false, .. } => write!(f, "fail over {}", text::list(members)),
            Self::FailOver { members, forced: true, .. } => write!(f, "force out {}", text::list(members)),
            Self::Recover { member, recovery: Recovery::Delta } => {
                write!(f, "set delta recovery for {member}")
            }
            Self::Recover { member, recovery: Recovery::Full } => write!(f, "set full recovery for {member}"),
            Self::Eject { member } => write!(f, "eject {member}"),
            Self::Retire { member, .. } => write!(f, "retire {member}"),
            Self::Rebalance { moves } => moves.fmt(f),
            Self::StopRebalance => f.write_str("stop the rebalance"),
            Self::ConcludeRebalance { outcome: RebalanceOutcome::Succeeded } => {
                f.write_str("rebalance succeeded")
            }
            Self::ConcludeRebalance { outcome: RebalanceOutcome::Failed { .. } } => {
                f.write_str("rebalance failed")
            }
            Self::StartAgain => f.write_str("start again empty"),
            Self::ResetAttempts => f.write_str("reset the count of attempts"),
            Self::CreateBucket { name, .. } => write!(f, "create bucket {name}"),
            Self::Configure { object, .. } => write!(f, "update {object}"),
        }
    }
}
