//! What each step is expected to do to Kubernetes and the server. What it does to the ledger is the model's.

use ballast_model::{
    Activity, BucketMap, Claim, ClaimState, ConfigObject, Departure, MemberName, Membership, Moves, Node,
    NodeStatus, Observation, Pod, PodPhase, Probe, RebalanceEnd, Server, ServerView, Stage, Step, Time,
    Values,
};

pub(crate) fn expect(cluster: &mut Observation, step: &Step, now: Time) {
    match step {
        Step::CreateServices => cluster.missing_services.clear(),
        Step::CreateMember { member, .. } | Step::CreatePod { member } => start(cluster, member, now),
        Step::DeletePod { member } => {
            let facts = cluster.facts.entry(member.clone()).or_default();
            (facts.pod, facts.departure) = (None, Some(Departure::Reported));
        }
        Step::DeleteMember { member } => drop(cluster.facts.remove(member)),
        Step::OpenGate { member } => {
            if let Some(pod) = cluster.facts.get_mut(member).and_then(|facts| facts.pod.as_mut()) {
                pod.gate_open = true;
            }
        }
        Step::MarkRetired { member } => {
            let claims = cluster.facts.get_mut(member).into_iter().flat_map(|facts| &mut facts.claims);
            claims.for_each(|claim| claim.retired = true);
        }
        Step::Initialise { member } => initialise(cluster, member, now),
        Step::AddNode { member, .. } => {
            answer(cluster, member);
            on_server(cluster, |view| view.nodes.extend([(member.clone(), node(Membership::Added, now))]));
        }
        _ => on_server(cluster, |view| expect_of_server(view, step, now)),
    }
}

fn expect_of_server(view: &mut ServerView, step: &Step, now: Time) {
    let mut set_membership = |member, membership| {
        if let Some(node) = view.nodes.get_mut(member) {
            (node.membership, node.membership_since) = (membership, now);
        }
    };
    match step {
        Step::FailOver { members, forced, .. } => {
            members.iter().for_each(|member| set_membership(member, Membership::FailedOver));
            view.nodes.retain(|name, _| !(*forced && members.contains(name)));
            for share in view.buckets.values_mut().flat_map(|map| &mut map.shares) {
                share.holders.retain(|holder| !members.contains(holder));
            }
            (view.activity, view.balanced) = (Activity::Idle, false);
        }
        Step::Recover { member, recovery } => set_membership(member, Membership::Recovering(*recovery)),
        Step::Eject { member } => drop(view.nodes.remove(member)),
        Step::Rebalance { moves } => {
            view.counters.started = view.counters.started.saturating_add(1);
            finish_rebalance(view, moves);
        }
        Step::StopRebalance => {
            view.counters.stopped = view.counters.stopped.saturating_add(1);
            view.last_rebalance = Some(RebalanceEnd { message: "it was stopped".into() });
            view.activity = Activity::Idle;
        }
        Step::CreateBucket { name, values } => {
            view.buckets.insert(name.clone(), BucketMap { ready: true, shares: Vec::new() });
            view.config.insert(ConfigObject::Bucket(name.clone()), values.clone());
        }
        Step::Configure { object, values } => {
            view.config.entry(object.clone()).or_default().extend(values.clone())
        }
        _ => {}
    }
}

pub(super) fn finish_rebalance(view: &mut ServerView, moves: &Moves) {
    view.nodes
        .retain(|name, node| node.membership != Membership::FailedOver && !moves.outgoing.contains(name));
    view.nodes.values_mut().for_each(|node| node.membership = Membership::Active);
    // Where the vBuckets go is not foreseen, since no forecast has a member die.
    view.buckets.values_mut().for_each(|map| map.shares.clear());
    view.counters.succeeded = view.counters.succeeded.saturating_add(1);
    (view.activity, view.balanced) = (Activity::Idle, true);
}

/// The member's pod runs and answers.
pub(super) fn start(cluster: &mut Observation, name: &MemberName, now: Time) {
    let Some(member) = cluster.member(name) else { return };
    let is_founder = cluster.ledger().is_some_and(|ledger| ledger.founder.as_ref() == Some(name));
    let has_joined = member.node.is_some()
        || !member.is_newcomer()
        || (member.record.stage == Stage::Filling && cluster.view().is_none())
        || (is_founder && matches!(member.facts.probe, Probe::Joined { .. }));
    let claims = member.record.definition.claims as usize;
    let facts = cluster.facts.entry(name.clone()).or_default();
    let phase = PodPhase::Running { since: now };
    let gate_open = facts.pod.as_ref().is_some_and(|pod| pod.gate_open);
    facts.pod =
        Some(Pod { uid: String::new(), created_at: now, host: None, phase, terminating: false, gate_open });
    let claim = |_| Claim {
        name: String::new(),
        state: ClaimState::Bound,
        class: None,
        size_bytes: 0,
        retired: false,
    };
    facts.claims = (0..claims.min(CLAIMS_MAX)).map(claim).collect();
    (facts.host, facts.departure, facts.down_since, facts.probe) =
        (Default::default(), None, None, Probe::Blank);
    if has_joined {
        answer(cluster, name);
    }
}

/// Bounds what a forecast allocates on an agent's word.
const CLAIMS_MAX: usize = 256;

fn answer(cluster: &mut Observation, name: &MemberName) {
    let uuid = cluster.ledger().and_then(|ledger| ledger.cluster_uuid.clone()).unwrap_or_default();
    cluster.facts.entry(name.clone()).or_default().probe =
        Probe::Joined { uuid, sees_down: Default::default() };
    on_server(cluster, |view| {
        if let Some(node) = view.nodes.get_mut(name) {
            (node.status, node.unproven_since) = (NodeStatus::Healthy, None);
        }
    });
}

fn initialise(cluster: &mut Observation, founder: &MemberName, now: Time) {
    cluster.server = Server::Known(Box::new(fresh_view(cluster, founder, now)));
    answer(cluster, founder);
}

/// A cluster of one with the declared quotas, and the server's own auto-failover settings.
pub(super) fn fresh_view(cluster: &Observation, founder: &MemberName, now: Time) -> ServerView {
    let declared = cluster.wanted.spec.iter().flat_map(|spec| spec.config.clone());
    let mut view = ServerView {
        level: cluster.member(founder).and_then(|m| m.record.definition.version).unwrap_or_default().level(),
        nodes: [(founder.clone(), node(Membership::Active, now))].into(),
        orchestrator: Some(founder.clone()),
        activity: Activity::Idle,
        balanced: true,
        config: declared
            .filter(|(object, _)| matches!(object, ConfigObject::Pool | ConfigObject::Indexes))
            .collect(),
        steady_since: now,
        ..ServerView::default()
    };
    let defaults = [
        ("enabled", "true"),
        ("timeout", "120"),
        ("maxCount", "1"),
        ("failoverOnDataDiskIssues[enabled]", "false"),
    ];
    let defaults: Values = defaults.into_iter().map(|(param, value)| (param.into(), value.into())).collect();
    view.config.insert(ConfigObject::AutoFailover, defaults);
    view
}

fn node(membership: Membership, now: Time) -> Node {
    Node {
        membership,
        membership_since: now,
        status: NodeStatus::Healthy,
        unproven_since: None,
        version: None,
    }
}

pub(super) fn on_server(cluster: &mut Observation, change: impl FnOnce(&mut ServerView)) {
    if let Server::Known(view) = &mut cluster.server {
        change(view);
    }
}
