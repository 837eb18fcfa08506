//! The conditions under which each step may run. The planner checks them on the observation that it
//! has, and the agent checks the same again on fresh state just before it acts.

mod config;
mod failover;
mod members;
mod rebalance;

pub use failover::{has_quorum, loss_of_failing};
pub use members::{can_join, room};

use crate::{
    Activity, AdminSecret, Ledger, LedgerState, Loss, Member, MemberName, Observation, Pace, ProblemKind,
    ServerView, Step, Time, Version,
};

/// Why a step may not run now.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub enum Blocker {
    #[error("the cluster is paused or being deleted")]
    HandsOff,
    #[error("the step \"{0}\" is still running")]
    Busy(String),
    /// The facts have moved on, and the step is not needed or not right any more.
    #[error("{0}")]
    Outdated(&'static str),
    #[error("the ledger is missing or unusable")]
    NoLedger,
    #[error("pods or claims exist that no ledger accounts for")]
    Leftovers,
    #[error("the manifest is invalid, or asks for a protection that Ballast cannot give")]
    SpecUnusable,
    #[error("the admin Secret is not usable")]
    NoCredentials,
    #[error("no member gives a view of the cluster")]
    ServerUnknown,
    #[error("the cluster has no orchestrator")]
    NoOrchestrator,
    #[error("the server is busy with a rebalance or a failover, or does not say")]
    ServerBusy,
    #[error("{0} is not answering and has not been failed over")]
    NotFailedOver(MemberName),
    #[error("{0} is not ready")]
    NotReady(MemberName),
    #[error("{member} has only just come back, and may yet warm up")]
    Unproven { member: MemberName, until: Time },
    #[error("bucket {0} is not ready on every node")]
    BucketNotReady(String),
    #[error("{0} is failed over and may return, and any rebalance would eject it")]
    MayReturn(MemberName),
    #[error("{0} is a node that Ballast did not add")]
    UnknownNode(MemberName),
    #[error("the server still lists {0}")]
    StillListed(MemberName),
    #[error("no majority of the active members answers")]
    NoQuorum,
    #[error("too few members see {0} as down")]
    NotSeenDown(MemberName),
    #[error("the failover would now lose {0}, which is more than was planned")]
    GreaterLoss(Loss),
    #[error("server {version} cannot join a cluster at compatibility level {}.{}", level.major, level.minor)]
    Incompatible { version: Version, level: Version },
    #[error("the budget of attempts is used up")]
    BudgetSpent,
    #[error("there are as many pods as the change allows")]
    NoRoom,
    #[error("the buckets need {needed_mib}Mi and the data service's quota is {quota_mib}Mi")]
    OverQuota { needed_mib: u64, quota_mib: u64 },
}

type Checked = Result<(), Blocker>;

fn require(condition: bool, blocker: impl FnOnce() -> Blocker) -> Checked {
    if condition { Ok(()) } else { Err(blocker()) }
}

fn still(condition: bool, otherwise: &'static str) -> Checked {
    require(condition, || Blocker::Outdated(otherwise))
}

/// Takes `step` into a batch: checks it, records it, and lists it as running, so that a later step of the
/// batch which it excludes is not cleared as well.
pub fn admit(step: &Step, cluster: &mut Observation, now: Time, pace: Pace) -> Checked {
    check(step, cluster, now, pace)?;
    cluster.record(step, now, pace);
    if !step.is_ledger_only() {
        cluster.running.push(step.clone());
    }
    Ok(())
}

pub fn check(step: &Step, cluster: &Observation, now: Time, pace: Pace) -> Checked {
    require(!cluster.wanted.paused && !cluster.deleting, || Blocker::HandsOff)?;
    if let Some(other) = cluster.running.iter().find(|other| excludes(step, other)) {
        return Err(Blocker::Busy(other.to_string()));
    }
    let on = Scene { cluster, now, pace };
    match step {
        Step::AcceptSpec { topology } => on.accept_spec(topology),
        Step::RebuildLedger { uuid } => on.rebuild_ledger(uuid),
        Step::MarkRetired { member } => still(!on.member(member)?.is_live(), "the member is not retired"),
        Step::CreateServices | Step::ResetAttempts | Step::RecordFormed => on.ledger().map(drop),
        Step::CreateMember { member, class, replaces } => on.create_member(member, class, replaces.as_ref()),
        Step::CreatePod { member } => on.create_pod(member),
        Step::DeletePod { member } => on.delete_pod(member),
        Step::DeleteMember { member } => on.delete_member(member),
        Step::OpenGate { member } => on.open_gate(member),
        Step::Initialise { member } => on.initialise(member),
        Step::RecordCluster { uuid } => on.record_cluster(uuid),
        Step::AddNode { member, via } => on.add_node(member, via),
        Step::FailOver { members, forced, loss } => on.fail_over(members, *forced, loss),
        Step::Recover { member, .. } => on.recover(member),
        Step::Eject { member } => on.eject(member),
        Step::Retire { member, .. } => on.retire(member),
        Step::StartAgain => on.start_again(),
        Step::Rebalance { moves } => on.rebalance(moves),
        Step::StopRebalance => on.stop_rebalance(),
        Step::ConcludeRebalance { outcome } => on.conclude_rebalance(outcome),
        Step::CreateBucket { name, values } => on.create_bucket(name, values),
        Step::Configure { object, values } => on.configure(object, values),
    }
}

/// Whether two steps must not run at the same time.
fn excludes(one: &Step, other: &Step) -> bool {
    let one_way = |a: &Step, b: &Step| match a {
        // `knownNodes` must match at that instant, and a new bucket sends every node into warm-up.
        Step::Rebalance { .. } => {
            matches!(b, Step::ConcludeRebalance { .. }) || changes_membership(b) || config::is_bucket_write(b)
        }
        Step::FailOver { .. } => matches!(b, Step::Retire { .. } | Step::Eject { .. } | Step::Recover { .. }),
        Step::AddNode { via, .. } => matches!(b, Step::AddNode { via: other, .. } if via == other),
        // Each is checked against the quota on its own.
        _ => config::counts_against_quota(a) && config::counts_against_quota(b),
    };
    one.is_same_work(other)
        || one.member().is_some_and(|member| other.member() == Some(member))
        || one_way(one, other)
        || one_way(other, one)
}

fn changes_membership(step: &Step) -> bool {
    matches!(step, Step::AddNode { .. } | Step::FailOver { .. } | Step::Recover { .. } | Step::Eject { .. })
}

#[derive(Clone, Copy)]
struct Scene<'a> {
    cluster: &'a Observation,
    now: Time,
    pace: Pace,
}

impl<'a> Scene<'a> {
    fn ledger(self) -> Result<&'a Ledger, Blocker> {
        self.cluster.ledger().ok_or(Blocker::NoLedger)
    }

    fn view(self) -> Result<&'a ServerView, Blocker> {
        self.cluster.view().ok_or(Blocker::ServerUnknown)
    }

    fn idle_view(self) -> Result<&'a ServerView, Blocker> {
        let view = self.view()?;
        require(view.activity == Activity::Idle && self.ledger()?.rebalance.is_none(), || {
            Blocker::ServerBusy
        })?;
        Ok(view)
    }

    fn member(self, name: &MemberName) -> Result<Member<'a>, Blocker> {
        self.cluster.member(name).ok_or(Blocker::Outdated("the ledger has no such member"))
    }

    fn live_member(self, name: &MemberName) -> Result<Member<'a>, Blocker> {
        let member = self.member(name)?;
        still(member.is_live(), "the member is retired")?;
        Ok(member)
    }

    fn credentials(self) -> Checked {
        require(matches!(self.cluster.admin_secret, AdminSecret::Usable { .. }), || Blocker::NoCredentials)
    }

    /// Adding to a cluster with a dead active member leads to a rebalance that can never succeed.
    fn no_active_member_down(self) -> Checked {
        if !self.cluster.is_initialised() {
            return Ok(());
        }
        let Some(name) = self.view()?.active().find(|name| !self.cluster.is_up(name)) else { return Ok(()) };
        Err(match self.cluster.member(name) {
            Some(_) => Blocker::NotFailedOver(name.clone()),
            None => Blocker::UnknownNode(name.clone()),
        })
    }

    /// A cluster that once existed is never silently made again, and none is made less secure than asked.
    fn accept_spec(self, topology: &crate::Fingerprint) -> Checked {
        let spec = self.cluster.wanted.spec.as_ref().ok_or(Blocker::SpecUnusable)?;
        still(spec.topology.fingerprint() == *topology, "the manifest has changed again")?;
        match &self.cluster.ledger {
            LedgerState::Present(_) => Ok(()),
            LedgerState::Foreign { .. } | LedgerState::Unreadable { .. } => Err(Blocker::NoLedger),
            LedgerState::Absent => {
                let mut facts = self.cluster.facts.values();
                require(facts.all(|facts| facts.pod.is_none() && facts.claims.is_empty()), || {
                    Blocker::Leftovers
                })?;
                self.secure_as_asked()
            }
        }
    }

    fn rebuild_ledger(self, uuid: &str) -> Checked {
        still(self.cluster.ledger == LedgerState::Absent, "there is a ledger")?;
        still(
            self.cluster.surviving_uuid() == Some(uuid),
            "the pods and claims are not all of that cluster",
        )?;
        require(self.cluster.wanted.spec.is_some(), || Blocker::SpecUnusable)?;
        self.credentials()
    }

    fn secure_as_asked(self) -> Checked {
        let withheld = self.cluster.wanted.problems.iter().any(|p| p.kind == ProblemKind::SecurityNotActedOn);
        require(self.cluster.wanted.spec.is_some() && !withheld, || Blocker::SpecUnusable)
    }
}
