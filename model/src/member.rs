//! One member, with the ledger, Kubernetes and the server put side by side.

use crate::{
    ClaimState, Departure, HostState, Ledger, MemberFacts, MemberName, MemberRecord, Membership, Node,
    NodeStatus, Observation, PodPhase, Probe, Service, Stage,
};

#[derive(Clone, Copy, Debug)]
pub struct Member<'a> {
    pub name: &'a MemberName,
    pub record: &'a MemberRecord,
    pub facts: &'a MemberFacts,
    /// Absent if the server does not list it, or gives no view.
    pub node: Option<&'a Node>,
    pub life: Life,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Life {
    /// It answers as itself, and the cluster does not show it otherwise.
    Up,
    /// It answers and is loading its buckets, which counts as up.
    Warming,
    /// It answers, and belongs to no cluster.
    Blank,
    /// It does not answer us, or the cluster, and may come back.
    Silent,
    /// Its process has ended, and a new pod can take over all that it had.
    Stopped,
    /// Its process has ended, and nothing of it can come back.
    Lost,
    /// Never counts as either up or down.
    Unknown,
}

static NO_FACTS: MemberFacts = MemberFacts {
    pod: None,
    claims: Vec::new(),
    host: HostState::Unknown,
    departure: None,
    probe: Probe::Unknown,
    down_since: None,
    origin: None,
};

impl Observation {
    pub fn member(&self, name: &MemberName) -> Option<Member<'_>> {
        let ledger = self.ledger()?;
        ledger.members.get_key_value(name).map(|(name, record)| self.assemble(ledger, name, record))
    }

    /// Every member in the ledger, retired ones included, by name.
    pub fn members(&self) -> impl Iterator<Item = Member<'_>> {
        self.ledger().into_iter().flat_map(move |ledger| {
            ledger.members.iter().map(move |(name, record)| self.assemble(ledger, name, record))
        })
    }

    /// Whether `name` is a member that answers as part of this cluster.
    pub fn is_up(&self, name: &MemberName) -> bool {
        self.member(name).is_some_and(|member| member.is_up())
    }

    /// Whether the node takes part in the cluster's votes. Of one that is no member, only the cluster can tell.
    pub fn answers(&self, name: &MemberName) -> bool {
        let as_listed = || self.view()?.nodes.get(name).map(|node| node.status != NodeStatus::Unhealthy);
        self.member(name).map(|member| member.is_up()).or_else(as_listed).unwrap_or(false)
    }

    /// Whether a cluster may exist on `member` that the ledger has yet to record.
    pub fn may_have_founded(&self, member: &Member) -> bool {
        let is_in_hand = self.running.iter().any(|step| step.member() == Some(member.name));
        self.ledger().is_some_and(|ledger| ledger.founder.as_ref() == Some(member.name))
            && (is_in_hand || !matches!(member.life, Life::Blank | Life::Lost))
    }

    /// A rebuilt ledger knows nothing of a member that has lost its claims, and the server may still list it.
    pub fn next_number(&self) -> u32 {
        let listed = self.view().into_iter().flat_map(|view| &view.nodes);
        let dead = listed.filter(|(_, node)| node.status == NodeStatus::Unhealthy);
        let after_dead = dead.filter_map(|(name, _)| name.number(&self.name)?.checked_add(1));
        after_dead.chain(self.ledger().map(|ledger| ledger.next_member)).max().unwrap_or(0)
    }

    pub fn nodes_ready(&self) -> usize {
        self.members().filter(|member| member.record.stage < Stage::Released && member.is_ready()).count()
    }

    /// Whether the cluster existed, and no member that may hold its data can come back.
    pub fn has_lost_all_data(&self) -> bool {
        let may_hold_data = |member: &Member| match member.record.stage {
            Stage::New | Stage::Released => false,
            Stage::Joining => member.is_active(),
            Stage::Filling => member.membership() != Some(Membership::Added),
            Stage::Settled | Stage::Retired => true,
        };
        let mut holders = self.members().filter(|member| member.runs(Service::Data) && may_hold_data(member));
        self.is_initialised()
            && holders
                .all(|member| matches!(member.life, Life::Lost | Life::Blank) || member.is_untraceable())
    }

    fn assemble<'a>(&'a self, ledger: &Ledger, name: &'a MemberName, record: &'a MemberRecord) -> Member<'a> {
        let facts = self.facts.get(name).unwrap_or(&NO_FACTS);
        let node = self.view().and_then(|view| view.nodes.get(name));
        let mut member = Member { name, record, facts, node, life: Life::Unknown };
        member.life = member.judge(ledger);
        member
    }
}

impl Member<'_> {
    pub fn membership(&self) -> Option<Membership> {
        self.node.map(|node| node.membership)
    }

    pub fn is_active(&self) -> bool {
        self.membership() == Some(Membership::Active)
    }

    pub fn is_up(&self) -> bool {
        matches!(self.life, Life::Up | Life::Warming)
    }

    /// Active, and answering.
    pub fn is_ready(&self) -> bool {
        self.is_active() && self.is_up()
    }

    /// It has a pod that is not terminating.
    pub fn has_staying_pod(&self) -> bool {
        self.facts.pod.as_ref().is_some_and(|pod| !pod.terminating)
    }

    pub fn is_gate_open(&self) -> bool {
        self.facts.pod.as_ref().is_some_and(|pod| pod.gate_open)
    }

    pub fn is_unschedulable(&self) -> bool {
        self.facts.pod.as_ref().is_some_and(|pod| matches!(pod.phase, PodPhase::Unschedulable { .. }))
    }

    pub fn is_down(&self) -> bool {
        matches!(self.life, Life::Silent | Life::Stopped | Life::Lost)
    }

    /// Not retired.
    pub fn is_live(&self) -> bool {
        self.record.stage < Stage::Retired
    }

    /// Made, and not yet rebalanced in.
    pub fn is_newcomer(&self) -> bool {
        self.record.stage < Stage::Settled
    }

    pub fn runs(&self, service: Service) -> bool {
        self.record.definition.services.contains(&service)
    }

    /// Whether a new pod would find the node's state.
    pub fn has_usable_claims(&self) -> bool {
        let usable =
            self.facts.claims.iter().filter(|c| matches!(c.state, ClaimState::Bound | ClaimState::Pending));
        self.record.definition.persistent && usable.count() >= self.record.definition.claims as usize
    }

    /// Whether, in its own view, `other` is unhealthy.
    pub fn sees_down(&self, other: &MemberName) -> bool {
        matches!(&self.facts.probe, Probe::Joined { sees_down, .. } if sees_down.contains(other))
    }

    /// Nothing is left of it, and no host or view can ever tell that its process has ended.
    fn is_untraceable(&self) -> bool {
        self.facts.pod.is_none()
            && !self.has_usable_claims()
            && self.record.host.is_none()
            && self.node.is_none()
    }

    fn judge(&self, ledger: &Ledger) -> Life {
        let can_restart = self.record.stage == Stage::New || self.has_usable_claims();
        if self.has_ended() {
            return if can_restart { Life::Stopped } else { Life::Lost };
        }
        if self.facts.pod.is_none() {
            // A pod that was forced off an unreachable host may still run there. Once the cluster has let
            // go of it, or if it never joined, a second process can do no harm.
            let may_still_serve = self.facts.host == HostState::NotReady
                && self.record.stage > Stage::New
                && self.node.is_none_or(|node| node.membership == Membership::Active);
            return if can_restart && !may_still_serve { Life::Stopped } else { Life::Silent };
        }
        match &self.facts.probe {
            Probe::Unknown | Probe::Denied | Probe::Stranger { .. } => Life::Unknown,
            Probe::NoAnswer { .. } => Life::Silent,
            Probe::Blank => self.judge_blank(ledger),
            Probe::Joined { uuid, .. } if ledger.cluster_uuid.as_ref().is_some_and(|ours| ours != uuid) => {
                Life::Unknown
            }
            Probe::Joined { .. } => match self.node.map(|node| node.status) {
                None | Some(NodeStatus::Healthy) => Life::Up,
                Some(NodeStatus::Warmup) => Life::Warming,
                Some(NodeStatus::Unhealthy) => Life::Silent,
            },
        }
    }

    /// A listed node that is blank has come back empty, unless it is just joining or leaving.
    fn judge_blank(&self, ledger: &Ledger) -> Life {
        let leaving =
            ledger.rebalance.as_ref().is_some_and(|intent| intent.moves.outgoing.contains(self.name));
        match self.membership() {
            None => Life::Blank,
            Some(Membership::Added) => Life::Silent,
            Some(_) if leaving => Life::Silent,
            Some(_) => Life::Lost,
        }
    }

    fn has_ended(&self) -> bool {
        match (&self.facts.pod, self.facts.host) {
            (Some(pod), host) => matches!(pod.phase, PodPhase::Ended { .. }) || host == HostState::Gone,
            (None, HostState::Ready | HostState::Gone) => true,
            (None, HostState::Unknown | HostState::NotReady) => {
                self.facts.departure == Some(Departure::Reported)
            }
        }
    }
}
