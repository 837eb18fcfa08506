//! Which value is which message, field by field.

use ballast_model::*;

use super::{
    Malformed,
    wire::{Wire, unpack_field, unpack_variant},
};
use crate::{
    AgentInfo, AgentMessage, ClusterView, Connection, ControlMessage, Order, OrderedStep, PlanView, StepEnd,
    StepResult, v1,
};

// config.proto and spec.proto
choice!(ConfigObject in config_object { Pool {}, AutoFailover {}, Indexes {}; Bucket(bucket) });
message! { Wanted { paused, nodes, spec, problems } }
message! { Spec { topology, config, manages_buckets, unusable_buckets } }
message! { Problem { kind, object, field, message } }
enumeration! { ProblemKind { Invalid, NotActedOn, SecurityNotActedOn } }
message! { Topology { classes, recovery_policy } }
enumeration! { RecoveryPolicy { PrioritizeDataIntegrity, PrioritizeUptime } }
message! { Class { size, definition } }
message! { Definition { id, class, services, image, version, persistent, claims, aspects } }
enumeration! { Service { Data, Index, Query, Search, Eventing, Analytics } }
message! { Version { major, minor, patch } }

// server.proto
choice!(Probe in probe {
    Unknown {}, NoAnswer { error }, Blank {}, Joined { uuid, sees_down }, Denied {}, Stranger { detail },
});
choice!(Server in server { Unknown { since as since_time }; Known(known) });
message! { ServerView {
    level, nodes, orchestrator, activity, balanced, counters, last_rebalance, buckets, config,
    steady_since as steady_time,
} }
message! { Node {
    membership, membership_since as membership_time, status, unproven_since as unproven_time, version,
} }
choice!(Membership in membership { Active {}, Added {}, FailedOver {}; Recovering(recovering) });
enumeration! { Recovery { Delta, Full } }
enumeration! { NodeStatus { Healthy, Warmup, Unhealthy } }
choice!(Activity in activity { Unknown {}, Idle {}, Rebalancing { percent }, FailingOver {}, StaleFlag {} });
message! { RebalanceCounters { started, succeeded, failed, stopped } }
message! { RebalanceEnd { message } }
message! { BucketMap { ready, shares } }
message! { Share { holders, vbuckets } }

// kubernetes.proto
message! { Pod { uid, created_at as create_time, host, phase, terminating, gate_open } }
choice!(PodPhase in pod_phase {
    Pending {}, Unschedulable { message }, Stuck { reason, message }, Running { since as since_time },
    Ended { reason },
});
enumeration! { Departure { Reported, Unreported } }
enumeration! { HostState { Unknown, Ready, NotReady, Gone } }
message! { Claim { name, state, class, size_bytes, retired } }
enumeration! { ClaimState { Pending, Bound, Lost, Deleting } }
choice!(Storage in storage { Unread {}, Unreadable { error }, Known { classes, free_volumes } });
message! { StorageClass { name, provisions } }
message! { Volume { name, class, size_bytes } }

// ledger.proto
message! { Ledger {
    revision, next_member, cluster_uuid, founder, formed, accepted, size_before, members, rebalance, retry,
    attempts, balancing,
} }
message! { MemberRecord { definition, stage, replaces, created_at as create_time, host, keep_claims } }
enumeration! { Stage { New, Joining, Filling, Settled, Retired, Released } }
message! { Moves { incoming, outgoing } }
message! { RebalanceIntent { moves, topology, requested_at as request_time, counters_before } }
message! { Attempts { class, setbacks, newcomers, reason } }
message! { Setback { kind, at as charge_time } }
enumeration! { SetbackKind { RebalanceFailed, MemberLost, PodRecreated, Rebalanced } }

// step.proto
choice!(Step in step {
    AcceptSpec { topology },
    CreateServices {},
    CreateMember { member, class, replaces },
    CreatePod { member },
    DeletePod { member },
    DeleteMember { member },
    OpenGate { member },
    Initialise { member },
    RecordCluster { uuid },
    RecordFormed {},
    AddNode { member, via },
    FailOver { members, forced, loss },
    Recover { member, recovery },
    Eject { member },
    Retire { member, lost },
    Rebalance { moves },
    StopRebalance {},
    ConcludeRebalance { outcome },
    StartAgain {},
    ResetAttempts {},
    RebuildLedger { uuid },
    MarkRetired { member },
    CreateBucket { name, values },
    Configure { object, values },
});
choice!(RebalanceOutcome in rebalance_outcome { Succeeded {}, Failed { reason } });
message! { BucketLoss { lost, total } }

// observation.proto
message! { Observation {
    name, uid, observed_at as observe_time, deleting, wanted, admin_secret, ledger, missing_services, facts,
    storage, server, running, refusals,
} }
choice!(LedgerState in ledger_state {
    Absent {}, Foreign { since as since_time }, Unreadable { error }; Present(present)
});
choice!(AdminSecret in admin_secret {
    Unnamed {}, Missing { name }, Unusable { name, problem }, Usable { name },
});
message! { MemberFacts { pod, claims, host, departure, probe, down_since as down_time, origin } }
message! { Origin { uuid, definition } }
message! { Refusal { step, kind, message, first_at as first_time, last_at as last_time, count } }
enumeration! { RefusalKind { Transient, NameUnresolved, Rejected } }

// plan.proto
message! { Plan {
    id, cluster, uid, subject, target, title, state, note, effects, lapsed, remaining, verdict, retry_requested,
    created_at as create_time, ended_at as end_time,
} }
choice!(Subject in subject { Topology {}; Config(config) });
enumeration! { PlanState { Pending, Running, Blocked, Rejected, Succeeded, Superseded } }
enumeration! { Risk { Safe, Disruptive, Destructive } }
choice!(Effect in effect {
    Grow { class, size },
    Repair { member },
    Balance {},
    Replace { member, to, changes },
    Remove { member },
    GiveUp { member },
    Overwrite { member },
    DropService { service },
    FailOver { members, forced, loss, by_policy },
    StartAgain { uuid },
    PrioritizeUptime {},
    CreateBucket { name },
    Change { object, field, from, to, risk, consequence },
});
message! { Verdict { approved, by as decider, at as decide_time, comment } }
message! { PlannedStep { action, reason, risk } }
message! { StepRecord { step, outcome, detail, sent_at as send_time, ended_at as end_time } }
enumeration! { StepOutcome { Running, Started, Done, Failed, Skipped, Unknown } }

// report.proto
message! { Report { phase, work, summary, doing, waits, findings, plans } }
enumeration! { Phase { Settled, Working, AwaitingApproval, Blocked, Paused } }
enumeration! { Work { Creating, Repairing, Upgrading, Scaling } }
message! { Wait { object, what, since as since_time, deadline as deadline_time } }
message! { Finding { code, object, evidence, remedy, since as since_time } }
message! { PlanBrief { id, subject, state, risk, title } }
message! { Health {
    formed, available, unavailable_because, balanced, rebalance_percent, uuid, version, nodes_wanted,
    nodes_ready, members, buckets,
} }
message! { MemberStatus { name, class, services, image, host, state, ready, outdated } }

// The services
choice!(AgentMessage as ExchangeRequest in exchange_request {
    Hello { version }, ClusterObserved { observation, last_order }, ClusterGone { name, uid }, Synced { names };
    StepResult(step_result)
});
choice!(ControlMessage as ExchangeResponse in exchange_response {
    Welcome { site, namespace }, ClusterReport { name, uid, report }; Order(order)
});
message! { Order { id, cluster, uid, revision, steps } }
message! { OrderedStep { step, reason, plan as plan_id } }
message! { StepResult { cluster, order as order_id, index, outcome, detail } }
enumeration! { StepEnd { Done, Failed, Skipped } }
message! { ClusterView as Cluster { id, uid, agent_connected, observed_at as observe_time, health, report } }
message! { PlanView as PlanProgress { plan, steps } }
message! { AgentInfo as Agent { site, namespace, connected, version, last_seen as last_seen_time, cluster_count } }
message! { Connection { endpoint, site, namespace, ca, certificate, key } }
