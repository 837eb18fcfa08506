//! What a history consists of, as plain data.

mod draw;

use serde::{Deserialize, Serialize};
use strum::{IntoStaticStr, VariantNames};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Script {
    /// Decides whatever the rest leaves open, such as the order of concurrent work.
    pub seed: u64,
    pub(crate) shape: Shape,
    pub(crate) setting: Setting,
    pub(crate) events: Vec<(Cue, Event)>,
}

/// The cluster that is first applied.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Shape {
    pub size: u8,
    /// 1 to 3: all services together, then index apart from data, then query apart too.
    pub classes: u8,
    pub volumes: Volumes,
    pub replicas: u8,
    /// A place in [`RELEASES`].
    pub release: u8,
    pub failover_timeout_s: u8,
    pub failover_count: u8,
    pub anti_affinity: bool,
    pub prioritizes_uptime: bool,
}

/// Each may be upgraded to the next.
pub const RELEASES: [&str; 6] = ["7.0.5", "7.2.2", "7.6.6", "7.6.8", "8.0.0", "8.0.1"];

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Volumes {
    None,
    /// Any host of the volume's zone can attach it.
    Zonal,
    Local,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Setting {
    /// The events begin as the cluster is applied, not once it has settled.
    pub from_scratch: bool,
    /// The server takes as long as the real one did. Otherwise it is on a faster machine.
    pub real_delays: bool,
    /// The most that a reply or a message is under way.
    pub latency_ms: u16,
    /// While faults go on, how long a plan waits for approval. Without it, only events approve.
    pub approval_ms: Option<u32>,
    /// How much longer than the referee asks a settled cluster is watched.
    pub linger_s: u16,
    /// Counted from 1. The agent or the control plane, whichever made it, crashes before it hears the answer.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub crash_after_write: Option<u32>,
}

/// When an event comes, counted from the one before.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Cue {
    Ms(u32),
    /// Once so many of Ballast's writes have taken effect, before the last is answered; or when Ballast rests.
    Writes(u16),
}

/// Chooses among the pods that there are at the time.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Who {
    /// By name, counted round and round.
    Nth(u8),
    Newest,
}

/// A field named `s` says for how many seconds it lasts.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, IntoStaticStr, VariantNames)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum Event {
    Grow {
        class: u8,
        by: u8,
    },
    Shrink {
        class: u8,
        by: u8,
    },
    Redefine {
        class: u8,
    },
    Upgrade,
    AddClass,
    RemoveClass,
    SetReplicas(u8),
    AddBucket,
    TogglePolicy,
    Revert,
    BadImage {
        s: u16,
    },
    InvalidEdit {
        s: u16,
    },
    Pause {
        s: u16,
    },
    DeleteAndApply {
        s: u16,
    },
    DeleteSecret {
        s: u16,
    },

    Approve,
    Reject,
    Retry,

    DeletePod {
        who: Who,
        forced: bool,
    },
    Crash(Who),
    CrashLoop {
        who: Who,
        times: u8,
    },
    LoseVolume(Who, VolumeLoss),
    LoseHost {
        who: Who,
        s: u16,
        fate: Fate,
    },
    LoseZone {
        who: Who,
        s: u16,
        fate: Fate,
    },
    Partition {
        who: Who,
        s: u16,
    },
    LoseOrchestrator(Death),
    LoseQuorum(Who, Death),
    SlowWarmup {
        s: u16,
    },
    SlowRebalance {
        s: u16,
    },
    BlockPort {
        who: Who,
        s: u16,
    },
    WithholdNames {
        s: u16,
    },
    /// `reason` is a place in [`REBALANCE_FAILURES`].
    FailRebalance {
        reason: u8,
        times: u8,
    },

    ConsoleRebalance {
        eject: Option<Who>,
    },
    ConsoleStop,
    ConsoleFailover {
        who: Who,
        graceful: bool,
    },
    ConsoleAddNode,

    /// The next writes take effect, and their callers get a closed connection or nothing.
    LoseReplies {
        of: Api,
        writes: u8,
        silently: bool,
    },
    TimeOuts {
        of: Api,
        s: u16,
    },
    KubernetesRefuses {
        code: u16,
        s: u16,
    },
    StaleWatches {
        s: u16,
    },
    MissedWatchEvents {
        s: u16,
    },

    CrashAgent {
        s: u16,
    },
    CrashControlPlane {
        s: u16,
    },
    CutStream,
    SlowStream {
        s: u16,
    },
    SecondAgent {
        s: u16,
    },
    LoseDatabase,
    DatabaseFails {
        s: u16,
    },
}

/// One for each stage at which the simulated server can fail a rebalance.
pub const REBALANCE_FAILURES: [&str; 6] = [
    "prepare_rebalance_failed",
    "wait_for_memcached_failed",
    "not_all_nodes_are_ready_yet",
    "mover_crashed",
    "service_rebalance_failed",
    "buckets_cleanup_failed",
];

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Death {
    Crash,
    Partition { s: u16 },
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum VolumeLoss {
    /// A person deletes the claim, and then the pod.
    ClaimDeleted,
    /// A person deletes the claim, which stays for as long as the pod does.
    ClaimDoomed,
    /// The volume goes, and takes the process with it.
    Vanished,
    /// The process dies, and the volume is empty afterwards.
    Wiped,
}

/// What becomes of a host that has stopped answering.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Fate {
    Reconnects,
    Reboots,
    Deleted,
    OutOfService,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Api {
    Kubernetes,
    Servers,
}
