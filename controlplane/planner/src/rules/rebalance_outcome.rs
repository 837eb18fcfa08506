//! Following the rebalance in flight. An idle task with no error is how success, a stop, an interruption
//! and a lost orchestrator all look, so the outcome is read from the counters and the goal.

use ballast_model::{
    Activity, Code, RebalanceIntent, RebalanceOutcome, ServerView, Step, guard::Blocker, text,
};

use super::Facts;
use crate::{
    decision::{Draft, Overdue, Proposal},
    patience,
};

pub fn follow_rebalance(draft: &mut Draft, facts: &Facts) {
    let cluster = draft.cluster;
    let (Some(intent), Some(view)) = (&facts.ledger.rebalance, cluster.view()) else { return };
    if cluster.running.iter().any(|step| matches!(step, Step::Rebalance { .. })) {
        return;
    }
    stop_if_unwanted(draft, facts, intent, view);
    let (outcome, reason) = match outcome(draft, intent, view) {
        None => return,
        Some(Ok(())) => (RebalanceOutcome::Succeeded, "it reached its goal".into()),
        Some(Err(reason)) => (RebalanceOutcome::Failed { reason: reason.clone() }, reason),
    };
    draft.act(Proposal::new(Step::ConcludeRebalance { outcome }, reason));
}

/// Left to finish, it would eject members that a reverted edit wants to keep, only for new ones to be made.
fn stop_if_unwanted(draft: &mut Draft, facts: &Facts, intent: &RebalanceIntent, view: &ServerView) {
    let is_ours = view.counters.started == intent.counters_before.started.saturating_add(1);
    let outgoing = intent.moves.outgoing.iter().filter_map(|name| facts.roster.get(name));
    let wanted = text::list(outgoing.filter(|member| facts.roster.keeps(member)).map(|member| member.name));
    let has_changed = intent.topology != facts.ledger.accepted.fingerprint();
    if is_ours && has_changed && !wanted.is_empty() && matches!(view.activity, Activity::Rebalancing { .. }) {
        draft.act(Proposal::new(Step::StopRebalance, format!("the manifest now keeps {wanted}")));
    }
}

/// `None` while it is too early to tell.
fn outcome(draft: &mut Draft, intent: &RebalanceIntent, view: &ServerView) -> Option<Result<(), String>> {
    let (before, now, moves) = (intent.counters_before, view.counters, &intent.moves);
    let cluster = &draft.cluster.name;
    if now.started <= before.started {
        return never_started(draft, intent).map(Err);
    }
    let unmet = (now.succeeded > before.succeeded)
        .then(|| draft.check(&Step::ConcludeRebalance { outcome: RebalanceOutcome::Succeeded }).err());
    let (what, reason) = match (unmet, view.activity) {
        (Some(None), _) => return Some(Ok(())),
        (_, Activity::Rebalancing { .. }) => {
            let remedy = "Look at the rebalance in the server's console. Ballast does not stop it.";
            let overdue = Overdue { after: patience::NO_PROGRESS, code: Code::Stalled, remedy };
            draft.wait(cluster, format!("the server is working on: {moves}"), view.steady_since, overdue);
            return None;
        }
        _ if now.failed > before.failed || now.stopped > before.stopped => match &view.last_rebalance {
            Some(end) => return Some(Err(text::quoted(&end.message))),
            None => (
                "reading the server's report on the failure of",
                "it failed, and the server's report is not to be had".into(),
            ),
        },
        (Some(Some(Blocker::StillListed(name))), _) => {
            ("the server is finishing", format!("the server reported success and still lists {name}"))
        }
        (Some(Some(blocker)), _) => {
            ("the server is finishing", format!("the server reported success, but {blocker}"))
        }
        (None, _) => (
            "the server has given no outcome yet for",
            "it ended with no outcome, as when the orchestrator is lost".into(),
        ),
    };
    let since = view.steady_since.max(intent.requested_at);
    draft
        .wait_until(cluster, format!("{what}: {moves}"), since, patience::REBALANCE_AFTERMATH)
        .then_some(Err(reason))
}

fn never_started(draft: &mut Draft, intent: &RebalanceIntent) -> Option<String> {
    let cluster = draft.cluster;
    let refusal = cluster.refusal_of(&Step::Rebalance { moves: intent.moves.clone() });
    if let Some(refusal) = refusal.filter(|refusal| refusal.last_at >= intent.requested_at) {
        return Some(format!("it did not start: {}", text::quoted(&refusal.message)));
    }
    let what = format!("the server has yet to start: {}", intent.moves);
    let overdue = draft.wait_until(&cluster.name, what, intent.requested_at, patience::REBALANCE_START);
    overdue.then(|| "it did not start, and the request may never have been sent".into())
}
