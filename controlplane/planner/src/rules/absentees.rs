//! Members that are not active: each is brought back, waited for, or given up.

use ballast_model::{Effect, Life, Member, Membership, Recovery, ServerView, Service, Stage, Step};

use super::{Facts, failover};
use crate::{
    decision::{Draft, Proposal},
    patience,
    roster::is_beyond_saving,
};

pub fn recover_or_retire(draft: &mut Draft, facts: &Facts) {
    let cluster = draft.cluster;
    // Membership is in flux during a rebalance, and its outcome may explain an absence.
    if facts.ledger.rebalance.is_some() || cluster.has_lost_all_data() {
        return;
    }
    for member in facts.roster.live().filter(|member| member.record.stage > Stage::New && !member.is_active())
    {
        match (cluster.view(), member.membership()) {
            (None, _) if cluster.is_initialised() => {}
            _ if is_beyond_saving(member) => retire_lost(draft, member, "it is lost"),
            (None, _) => {}
            (Some(view), Some(Membership::Added)) => await_added(draft, view, member),
            (Some(_), Some(_)) => bring_back(draft, facts, member),
            (Some(_), None) if member.is_newcomer() => {}
            // A retry has no use for a member that the failed rebalance had already ejected.
            (Some(_), None) if facts.roster.is_leaver(member) => {
                let step = Step::Retire { member: member.name.clone(), lost: false };
                draft.act(Proposal::new(step, "it has left the cluster"));
            }
            (Some(_), None) => {
                retire_lost(draft, member, "it was removed from the cluster, and not by Ballast")
            }
        }
    }
}

fn retire_lost(draft: &mut Draft, member: &Member, reason: &str) {
    let step = Step::Retire { member: member.name.clone(), lost: true };
    draft.act(Proposal::new(step, reason).with([Effect::Repair { member: member.name.clone() }]));
}

/// An added node that is down fails every rebalance, and holds nothing yet.
fn await_added(draft: &mut Draft, view: &ServerView, member: &Member) {
    if member.is_down()
        && draft.has_passed(failover::down_since(view, member), failover::patience_with_silence(view))
    {
        retire_lost(draft, member, "it stopped answering before it was rebalanced in");
    }
}

fn bring_back(draft: &mut Draft, facts: &Facts, member: &Member) {
    let name = member.name.clone();
    if facts.roster.is_leaver(member) {
        let step = Step::Retire { member: name, lost: false };
        let effects = facts.roster.effects_of_leaving(member);
        return draft.act(Proposal::new(step, "it is failed over, and was to leave anyway").with(effects));
    }
    if member.is_up() {
        return recover(draft, facts, member);
    }
    let since = member.node.map(|node| node.membership_since).unwrap_or_default();
    let what = format!("{name} is failed over; no rebalance starts while it may return");
    if draft.wait_until(&name, what, since, patience::RETURN) && member.life != Life::Unknown {
        let effect = Effect::GiveUp { member: name.clone() };
        draft.act(
            Proposal::new(Step::Retire { member: name, lost: true }, "it has not returned").with([effect]),
        );
    }
}

/// The server refuses delta recovery beside any other change, and may for reasons that cannot be seen.
fn recover(draft: &mut Draft, facts: &Facts, member: &Member) {
    let attempts = facts.ledger.attempts.get(facts.ledger.place_of(member.name));
    let (recovery, reason) = if !member.runs(Service::Data) {
        (Recovery::Full, "it answers again, and has no buckets to catch up on")
    } else if !facts.roster.is_at_rest() {
        (Recovery::Full, "it answers again, and other members move in the same rebalance")
    } else if attempts.is_some_and(|attempts| attempts.last_failure().is_some()) {
        (Recovery::Full, "the rebalance with delta recovery failed")
    } else {
        (Recovery::Delta, "it answers again, and still has its data")
    };
    if !matches!(member.membership(), Some(Membership::Recovering(set)) if set == recovery || set == Recovery::Full)
    {
        let step = Step::Recover { member: member.name.clone(), recovery };
        draft.act(Proposal::new(step, reason).with(facts.roster.effect_of_joining(member)));
    }
}
