//! Starting a rebalance: with whom, and when.

use ballast_model::{
    Activity, Attempts, Code, Effect, Member, MemberName, Membership, Moves, ServerView, Stage, Step, text,
};

use super::Facts;
use crate::{
    decision::{Draft, Proposal, RETRY_COMMAND},
    patience,
};

pub fn rebalance(draft: &mut Draft, facts: &Facts) {
    let Some(view) = draft.cluster.view().filter(|_| draft.cluster.is_initialised()) else { return };
    if facts.ledger.rebalance.is_some() || is_about_to_change(draft, facts) {
        return;
    }
    let roster = &facts.roster;
    let leavers = roster.free_to_leave();
    let incoming: Vec<_> = roster
        .live()
        .filter(|member| {
            is_incoming(facts, member) && !leavers.iter().any(|leaver| leaver.name == member.name)
        })
        .collect();
    let stragglers = !roster.missing.is_empty() || roster.newcomers().any(|member| member.node.is_none());
    let absentees =
        roster.members.iter().any(|m| m.node.is_some() && !m.is_up() && (m.is_live() || m.is_active()));
    let nobody_moves = incoming.is_empty() && leavers.is_empty();
    // The waits and findings of those members say why.
    if nobody_moves && (stragglers || absentees) {
        return;
    }
    let retired = view.nodes.keys().filter(|name| facts.ledger.has_retired(&draft.cluster.name, name));
    let mut outgoing: Vec<_> = leavers.iter().map(|leaver| leaver.name).chain(retired).cloned().collect();
    outgoing.sort();
    let moves = Moves { incoming: incoming.iter().map(|member| member.name.clone()).collect(), outgoing };
    if moves.is_empty() && !needs_balancing(draft, facts, view) {
        return;
    }
    let attempts = facts.ledger.attempts_of(&moves);
    if attempts.is_some_and(|attempts| !may_retry(draft, &moves, attempts)) {
        return;
    }
    let mut effects: Vec<_> = incoming.iter().filter_map(|member| roster.effect_of_joining(member)).collect();
    effects.extend(leavers.iter().flat_map(|leaver| roster.effects_of_leaving(leaver)));
    effects.extend(nobody_moves.then_some(Effect::Balance));
    let reason = reason(&moves, attempts.map_or(0, |attempts| attempts.failures().count()));
    draft.act(Proposal::new(Step::Rebalance { moves }, reason).with(effects));
}

/// Changes that arrive together share one rebalance, unless a newcomer keeps the others waiting too long.
fn is_about_to_change(draft: &mut Draft, facts: &Facts) -> bool {
    let changes_members = |step: &Step| {
        matches!(
            step,
            Step::CreateMember { .. }
                | Step::AddNode { .. }
                | Step::Recover { .. }
                | Step::Eject { .. }
                | Step::Retire { .. }
        )
    };
    // A step that keeps being refused would otherwise hold up the rest for ever.
    if draft.promising_steps().any(changes_members) {
        return true;
    }
    let mut unlisted = facts.roster.newcomers().filter(|member| member.node.is_none());
    !facts.awaits_retry()
        && unlisted.any(|member| !draft.has_passed(member.record.created_at, patience::STRAGGLER))
}

/// The server makes incoming nodes active at the start, so after a failure only the ledger knows them.
fn is_incoming(facts: &Facts, member: &Member) -> bool {
    match member.membership() {
        Some(Membership::Added | Membership::Recovering(_)) => true,
        Some(Membership::Active) => {
            member.is_newcomer()
                || facts.ledger.retry.as_ref().is_some_and(|retry| retry.incoming.contains(member.name))
        }
        Some(Membership::FailedOver) | None => false,
    }
}

fn needs_balancing(draft: &mut Draft, facts: &Facts, view: &ServerView) -> bool {
    if facts.ledger.retry.is_some()
        || facts.roster.members.iter().any(|member| member.record.stage == Stage::Retired)
    {
        return true;
    }
    let what = "the server reports the cluster as unbalanced, as it does for a moment after any rebalance";
    !view.balanced
        && matches!(view.activity, Activity::Idle | Activity::StaleFlag)
        && (view.counters.started == 0
            || facts.ledger.balancing.ends_in_failure()
            || draft.wait_until(&draft.cluster.name, what.into(), view.steady_since, patience::BALANCED_LAG))
}

fn may_retry(draft: &mut Draft, moves: &Moves, attempts: &Attempts) -> bool {
    let Some(failed_at) = attempts.last_failure() else { return true };
    let (cluster, failures) = (&draft.cluster.name, attempts.failures().count());
    if attempts.bars_rebalance() {
        let evidence = format!("{moves} was tried {}: {}", text::count(failures, "time"), attempts.reason);
        let remedy = format!(
            "Remove the cause that is quoted, then run {RETRY_COMMAND}. No pod is added or removed meanwhile."
        );
        draft.find(Code::RebalanceKeepsFailing, cluster, evidence, &remedy);
        return false;
    }
    let what = format!(
        "pausing before attempt {} to {moves}; the last one ended with: {}",
        failures + 1,
        attempts.reason
    );
    draft.wait_until(cluster, what, failed_at, patience::AFTER_REBALANCE.after(failures))
}

fn reason(moves: &Moves, failures: usize) -> String {
    let some = |names: &[MemberName]| !names.is_empty();
    let why = match (some(&moves.incoming), some(&moves.outgoing)) {
        (true, true) => "the incoming members take over from the outgoing",
        (true, false) => "the incoming members get their share of the data",
        (false, true) => "the members that stay take over from the outgoing",
        (false, false) => "the data is not spread as it should be",
    };
    if failures == 0 || moves.is_empty() { why.into() } else { format!("{why} (attempt {})", failures + 1) }
}
