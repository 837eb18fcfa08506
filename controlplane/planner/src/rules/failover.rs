//! Active members that are down. Nothing else moves until they are back or failed over.

use std::time::Duration;

use ballast_model::{
    Activity, Code, ConfigObject, Effect, Life, Member, MemberName, NodeStatus, Observation, Pace,
    RecoveryPolicy, RefusalKind, ServerView, Service, Step, Time,
    config::{BUCKET_REPLICAS, FAILOVER_TIMEOUT_S, number},
    guard, text,
};

use super::Facts;
use crate::{
    decision::{Draft, Proposal},
    patience,
};

pub fn fail_over_dead_members(draft: &mut Draft, facts: &Facts) {
    let cluster = draft.cluster;
    if cluster.has_lost_all_data() {
        return start_again(draft, facts);
    }
    let Some(view) = cluster.view() else { return };
    let absent = || facts.roster.members.iter().filter(|member| member.is_active() && !member.is_up());
    let restarting: Vec<_> =
        absent().filter(|member| is_restarting(draft, member)).map(|member| member.name).collect();
    let due = absent().filter(|member| is_due(cluster, member, draft.now, draft.pace));
    let due: Vec<_> = due.filter(|member| !restarting.contains(&member.name)).collect();
    let awaited: Vec<_> = absent()
        .filter(|member| restarting.contains(&member.name) || may_return(draft, view, member))
        .collect();
    if due.is_empty() {
        return;
    }
    let forced = !guard::has_quorum(cluster);
    // Without quorum the server wants every node named that it cannot reach, active or not.
    let inactive =
        facts.roster.members.iter().filter(|m| forced && m.node.is_some() && !m.is_active() && m.is_down());
    let mut members: Vec<_> = due.iter().copied().chain(inactive).map(|member| member.name.clone()).collect();
    members.sort();
    let loss = guard::loss_of_failing(cluster, &members);
    if !awaited.is_empty() && (forced || !loss.is_none() || must_consult(view, &awaited)) {
        let others = text::list(awaited.iter().map(|member| member.name));
        let what =
            format!("the failover of {} depends on whether {others} will come back", text::list(&members));
        return draft.hold(cluster.name.clone(), what);
    }
    if !leaves_a_data_node(draft, facts, &members) {
        return;
    }
    if matches!(view.activity, Activity::Rebalancing { .. }) {
        let reason =
            format!("{} must be failed over, which the server refuses meanwhile", text::list(&members));
        return draft.act(Proposal::new(Step::StopRebalance, reason));
    }
    // Turning the policy on needs approval. Turning it off counts at once, whatever else that edit waits for.
    let policies = [cluster.wanted.spec.as_ref().map(|spec| &spec.topology), Some(&facts.ledger.accepted)];
    let by_policy =
        policies.iter().all(|of| of.is_some_and(|it| it.recovery_policy == RecoveryPolicy::PrioritizeUptime))
            && members.iter().filter_map(|name| facts.roster.get(name)).all(|member| {
                member.life == Life::Lost && draft.has_passed(down_since(view, member), timeout(view))
            });
    let reason = reason(&due);
    let effect = Effect::FailOver { members: members.clone(), forced, loss: loss.clone(), by_policy };
    let step = Step::FailOver { members, forced, loss };
    report_stranded_bucket(draft, &step);
    draft.act(Proposal::new(step, reason).with([effect]));
}

/// From 7.6 the server keeps a bucket's last node, even when that is dead and other data nodes are active.
fn report_stranded_bucket(draft: &mut Draft, step: &Step) {
    let (Step::FailOver { members, loss, .. }, Some(refusal)) = (step, draft.cluster.refusal_of(step)) else {
        return;
    };
    let stranded = loss.0.iter().find(|(_, of)| of.lost == of.total && refusal.kind == RefusalKind::Rejected);
    let Some((bucket, _)) = stranded else { return };
    let evidence =
        format!("all of bucket {bucket} is on {}, which the server will not fail over", text::list(members));
    let remedy = "Bring one of them back. If none can return, delete the bucket in the server's console, or delete the \
                  pods and claims of all members, and Ballast will offer to start again empty.";
    draft.find(Code::MemberDown, &draft.cluster.name, evidence, remedy);
}

fn reason(due: &[&Member]) -> String {
    let (lost, silent): (Vec<&Member>, Vec<&Member>) =
        due.iter().partition(|member| member.life == Life::Lost);
    let states =
        [(lost, "lost, with no volumes to come back on"), (silent, "down past the auto-failover timeout")];
    let clauses = states.into_iter().filter(|(members, _)| !members.is_empty()).map(|(members, state)| {
        let verb = if members.len() == 1 { "is" } else { "are" };
        format!("{} {verb} {state}", text::list(members.iter().map(|member| member.name)))
    });
    clauses.collect::<Vec<_>>().join("; ")
}

/// Whether Ballast has stopped waiting for a member that is down. One that only the agent cannot reach
/// is never due.
pub fn is_due(cluster: &Observation, member: &Member, now: Time, pace: Pace) -> bool {
    let Some(view) = cluster.view() else { return false };
    let unhealthy = member.node.is_some_and(|node| node.status == NodeStatus::Unhealthy);
    let overdue = now >= down_since(view, member) + pace.scale(patience_with_silence(view));
    member.life == Life::Lost || (member.is_down() && unhealthy && overdue)
}

/// However long it has been down, it is about to get its pod back.
fn is_restarting(draft: &Draft, member: &Member) -> bool {
    member.life == Life::Stopped && draft.promising_steps().any(|step| step.member() == Some(member.name))
}

/// A silent member is left to the server first. Says so, and whether the wait is still on.
fn may_return(draft: &mut Draft, view: &ServerView, member: &Member) -> bool {
    if member.life == Life::Lost {
        return false;
    }
    let intent = draft.cluster.ledger().and_then(|ledger| ledger.rebalance.as_ref());
    // A node closes its port as it leaves, which is no news.
    if intent.is_some_and(|intent| intent.moves.outgoing.contains(member.name)) {
        return !draft.has_passed(down_since(view, member), patience_with_silence(view));
    }
    let what = format!("{} does not answer; it is failed over if it stays down", member.name);
    !draft.wait_until(member.name, what, down_since(view, member), patience_with_silence(view))
}

/// A new pod gets the full time to start.
pub(super) fn down_since(view: &ServerView, member: &Member) -> Time {
    let pod_created_at = member.facts.pod.as_ref().map(|pod| pod.created_at);
    member.facts.down_since.unwrap_or(view.steady_since).max(pod_created_at.unwrap_or_default())
}

fn timeout(view: &ServerView) -> Duration {
    let seconds =
        view.config.get(&ConfigObject::AutoFailover).and_then(|values| number(values, FAILOVER_TIMEOUT_S));
    // The server takes no more than an hour.
    seconds.map_or(patience::FAILOVER_TIMEOUT, |seconds| Duration::from_secs(seconds.min(3600)))
}

pub(super) fn patience_with_silence(view: &ServerView) -> Duration {
    timeout(view) + patience::FAILOVER_GRACE
}

/// With two or more replicas a failover asks the other holders which copy is newest, and fails if one is down.
fn must_consult(view: &ServerView, awaited: &[&Member]) -> bool {
    awaited.iter().any(|member| member.runs(Service::Data))
        && view
            .config
            .values()
            .any(|values| number(values, BUCKET_REPLICAS).is_some_and(|replicas| replicas >= 2))
}

fn leaves_a_data_node(draft: &mut Draft, facts: &Facts, failing: &[MemberName]) -> bool {
    let mut rest = facts.roster.members.iter().filter(|member| !failing.contains(member.name));
    let leaves_one = rest.any(|member| member.is_active() && member.runs(Service::Data));
    if !leaves_one {
        let evidence =
            format!("with {} down no data node is left, so the server cannot fail over", text::list(failing));
        let remedy = "Bring back a data member. If none can return, delete their pods and claims, \
                      and Ballast will offer to start again empty.";
        draft.find(Code::MemberDown, &draft.cluster.name, evidence, remedy);
    }
    leaves_one
}

fn start_again(draft: &mut Draft, facts: &Facts) {
    let uuid = facts.ledger.cluster_uuid.clone().unwrap_or_default();
    let reason = "every data member is lost, and none has volumes to come back on";
    draft.act(Proposal::new(Step::StartAgain, reason).with([Effect::StartAgain { uuid }]));
}
