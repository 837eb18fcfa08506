//! Keeping each member's pod, and the Services that name it.

use ballast_model::{Code, Effect, Life, Member, PodPhase, Stage, Step, guard::Blocker, text};

use super::Facts;
use crate::decision::{Draft, Proposal, RETRY_COMMAND};

pub fn keep_services(draft: &mut Draft, _: &Facts) {
    let missing = &draft.cluster.missing_services;
    if !missing.is_empty() {
        draft.act(Proposal::new(
            Step::CreateServices,
            format!("members are found through {}", text::list(missing)),
        ));
    }
}

/// A quick restart on the same volumes needs no failover and no rebalance, so nothing is waited for.
pub fn restart_stopped_members(draft: &mut Draft, facts: &Facts) {
    let roster = &facts.roster;
    for member in roster.live().filter(|member| member.life == Life::Stopped) {
        let has_left =
            member.record.stage == Stage::Settled && member.node.is_none() && draft.cluster.view().is_some();
        if has_left || roster.is_unwanted(member) {
            continue;
        }
        let Some(proposal) = restart(member) else { continue };
        if draft.check(&proposal.step) == Err(Blocker::BudgetSpent) {
            report_crash_loop(draft, facts, member);
        } else if member.record.stage == Stage::New {
            draft.act(proposal.with(roster.effect_of_joining(member)));
        } else {
            draft.act(proposal.with([Effect::Repair { member: member.name.clone() }]));
        }
    }
}

fn restart(member: &Member) -> Option<Proposal> {
    let name = member.name.clone();
    Some(match &member.facts.pod {
        Some(pod) if pod.terminating => return None,
        Some(_) => {
            Proposal::new(Step::DeletePod { member: name }, format!("it has ended: {}", end_of(member)))
        }
        None if member.record.stage == Stage::New => {
            Proposal::new(Step::CreatePod { member: name }, "it has no pod")
        }
        None => Proposal::new(Step::CreatePod { member: name }, "its pod is gone and its volumes are intact"),
    })
}

fn end_of(member: &Member) -> String {
    match member.facts.pod.as_ref().map(|pod| &pod.phase) {
        Some(PodPhase::Ended { reason }) => text::quoted(reason),
        Some(_) => "its host is gone".into(),
        None => "it was deleted".into(),
    }
}

fn report_crash_loop(draft: &mut Draft, facts: &Facts, member: &Member) {
    let attempts = facts.ledger.attempts.get(facts.ledger.place_of(member.name));
    let setbacks = text::count(attempts.map_or(0, |attempts| attempts.setbacks.len()), "setback");
    let evidence = format!("pod {} has ended again, after {setbacks}: {}", member.name, end_of(member));
    let remedy = format!("Find out why from the pod's logs and Events, then run {RETRY_COMMAND}.");
    draft.find(Code::PodKeepsFailing, member.name, evidence, &remedy);
}

/// Without its gate a pod is never Ready.
pub fn open_gates(draft: &mut Draft, facts: &Facts) {
    for member in facts.roster.live() {
        let closed = member.has_staying_pod() && !member.is_gate_open();
        if closed && member.record.stage == Stage::Settled && member.is_active() && member.life == Life::Up {
            draft.act(Proposal::new(
                Step::OpenGate { member: member.name.clone() },
                "it is active and healthy",
            ));
        }
    }
}
