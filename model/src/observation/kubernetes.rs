//! Facts from Kubernetes.

use serde::{Deserialize, Serialize};

use crate::Time;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Pod {
    pub uid: String,
    pub created_at: Time,
    /// The name of its Node, once scheduled.
    pub host: Option<String>,
    pub phase: PodPhase,
    pub terminating: bool,
    /// Whether Ballast has set the readiness gate.
    pub gate_open: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum PodPhase {
    /// Not yet scheduled or started, with no complaint.
    Pending,
    Unschedulable {
        message: String,
    },
    /// A container cannot start: `ErrImagePull`, `CreateContainerConfigError` and the like.
    Stuck {
        reason: String,
        message: String,
    },
    /// The server container runs, which says nothing about the server.
    Running {
        since: Time,
    },
    /// The kubelet reports that the server container, or the whole pod, has terminated.
    Ended {
        reason: String,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Departure {
    /// The kubelet reported the end of the process before the pod went.
    Reported,
    /// The pod object went without that, as on a forced deletion.
    Unreported,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum HostState {
    /// Not looked up, because the member is well, or not to be had.
    #[default]
    Unknown,
    Ready,
    NotReady,
    /// Deleted, or tainted `node.kubernetes.io/out-of-service`.
    Gone,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Claim {
    pub name: String,
    pub state: ClaimState,
    pub class: Option<String>,
    pub size_bytes: u64,
    /// Marked as a former member's, so that no rebuilt ledger takes it for a member's.
    pub retired: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum ClaimState {
    Pending,
    Bound,
    /// Its volume no longer exists.
    Lost,
    Deleting,
}

/// What could satisfy a pending claim. Read only while there is one.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub enum Storage {
    #[default]
    Unread,
    Unreadable {
        error: String,
    },
    Known {
        classes: Vec<StorageClass>,
        /// Volumes that are available, or being bound to one of this cluster's pending claims.
        free_volumes: Vec<Volume>,
    },
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct StorageClass {
    pub name: String,
    /// False for `kubernetes.io/no-provisioner`.
    pub provisions: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Volume {
    pub name: String,
    pub class: Option<String>,
    pub size_bytes: u64,
}
