//! Removing what is no longer a member.

use ballast_model::{ClaimState, Code, Member, Membership, Stage, Step, text};

use super::Facts;
use crate::decision::{Draft, Proposal};

pub fn discard_unwanted_newcomers(draft: &mut Draft, facts: &Facts) {
    for member in &facts.roster.unwanted {
        let step = Step::Retire { member: member.name.clone(), lost: false };
        draft.act(Proposal::new(step, "it holds nothing yet, and is no longer needed"));
    }
}

pub fn remove_retired_members(draft: &mut Draft, facts: &Facts) {
    let cluster = draft.cluster;
    let short_of_hosts = facts.roster.newcomers().any(Member::is_unschedulable);
    let nodes = cluster.view().into_iter().flat_map(|view| &view.nodes);
    for (name, node) in nodes.filter(|(name, _)| facts.ledger.has_retired(&cluster.name, name)) {
        let has_pod = cluster.facts.get(name).is_some_and(|facts| facts.pod.is_some());
        let reason = match node.membership {
            Membership::Added | Membership::Recovering(_) => "it is retired, and would fail any rebalance",
            Membership::FailedOver if has_pod && short_of_hosts => "its replacement may need its host",
            // It leaves with the next rebalance.
            Membership::FailedOver | Membership::Active => continue,
        };
        draft.act(Proposal::new(Step::Eject { member: name.clone() }, reason));
    }
    for member in facts.roster.members.iter().filter(|member| !member.is_live() && member.node.is_none()) {
        delete_objects(draft, member);
    }
    report_strays(draft, facts);
}

/// Claims outlive the ledger. A former member that came back with them would serve an old map.
pub fn mark_retired_claims(draft: &mut Draft, facts: &Facts) {
    let keeps_claims = |member: &&Member| member.record.stage == Stage::Retired || member.record.keep_claims;
    for member in facts.roster.members.iter().filter(|member| !member.is_live()).filter(keeps_claims) {
        if member.facts.claims.iter().any(|claim| !claim.retired && claim.state != ClaimState::Deleting) {
            draft.act(Proposal::new(
                Step::MarkRetired { member: member.name.clone() },
                "it must never come back",
            ));
        }
    }
}

fn delete_objects(draft: &mut Draft, member: &Member) {
    let has_pod = member.has_staying_pod();
    let has_claims = member.facts.claims.iter().any(|claim| claim.state != ClaimState::Deleting);
    let name = member.name.clone();
    if member.record.stage == Stage::Released && !member.record.keep_claims {
        if has_pod || has_claims {
            draft.act(Proposal::new(
                Step::DeleteMember { member: name },
                "the cluster no longer lists or needs it",
            ));
        }
    } else if has_pod {
        draft.act(Proposal::new(Step::DeletePod { member: name }, "the cluster no longer lists it"));
    }
}

fn report_strays(draft: &mut Draft, facts: &Facts) {
    for (name, objects) in &draft.cluster.facts {
        let record = facts.ledger.members.get(name);
        let is_former = record.is_none_or(|record| record.stage == Stage::Released && record.keep_claims);
        let kept = objects.claims.iter().filter(|claim| is_former && claim.state != ClaimState::Deleting);
        let claims = text::list(kept.map(|claim| &claim.name));
        if !claims.is_empty() {
            let evidence = format!(
                "{name} is no longer a member; {claims} may hold its logs, or the only copy of some data"
            );
            draft.remark(
                Code::ClaimsKept,
                name,
                evidence,
                "Delete the claims once you are sure that you do not need them.",
            );
        }
        if record.is_none() && objects.pod.as_ref().is_some_and(|pod| !pod.terminating) {
            let evidence = format!("pod {name} bears this cluster's labels and is not in its ledger");
            draft.remark(Code::LeftoverMembers, name, evidence, "Delete the pod, or remove the labels.");
        }
    }
}
