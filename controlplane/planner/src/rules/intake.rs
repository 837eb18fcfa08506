//! From what the user wrote to the accepted spec.

use ballast_model::{
    AdminSecret, Code, Effect, LedgerState, Observation, ProblemKind, RecoveryPolicy, Step, Topology,
    guard::{self, Blocker},
    text,
};

use super::exposure::replicas_given_up;
use crate::{
    decision::{Draft, Overdue, Proposal, image_remedy},
    patience,
    roster::Roster,
};

pub fn report_problems(draft: &mut Draft) {
    let cluster = draft.cluster;
    for problem in &cluster.wanted.problems {
        let (code, remedy) = match problem.kind {
            ProblemKind::Invalid => (
                Code::InvalidManifest,
                "Correct the field. Until then this resource changes nothing, and running members are still repaired.",
            ),
            ProblemKind::SecurityNotActedOn if !cluster.is_initialised() => (
                Code::SecurityUnsupported,
                "Ballast will not create a cluster that is less protected than its manifest asks. \
                 Remove the field to go ahead without it.",
            ),
            ProblemKind::SecurityNotActedOn | ProblemKind::NotActedOn => {
                (Code::FieldNotActedOn, "Remove the field, or arrange the same by other means.")
            }
        };
        let evidence = text::quoted(&format!("{}: {}: {}", problem.object, problem.field, problem.message));
        draft.remark(code, &problem.object, evidence, remedy);
    }
    report_excess(draft);
}

/// Planning takes time and memory by the member, and one cluster must not hold up a fleet.
pub fn is_too_large(cluster: &Observation) -> bool {
    let wanted = cluster.wanted.spec.as_ref().map(|spec| &spec.topology);
    let mut topologies = wanted.into_iter().chain(cluster.ledger().map(|ledger| &ledger.accepted));
    topologies.any(|topology| topology.size() > Topology::SIZE_MAX)
        || cluster.ledger().is_some_and(|ledger| ledger.members.len() > 3 * Topology::SIZE_MAX)
        || cluster.facts.values().filter(|facts| facts.origin.is_some()).count() > Topology::SIZE_MAX
}

fn report_excess(draft: &mut Draft) {
    if is_too_large(draft.cluster) {
        let evidence =
            format!("the ledger or the spec is for more than the limit of {} members", Topology::SIZE_MAX);
        let remedy = "No valid manifest leads to that. If the ledger ConfigMap has been edited, restore it.";
        draft.find(Code::LedgerUnusable, &draft.cluster.name, evidence, remedy);
    }
}

pub fn report_admin_secret(draft: &mut Draft) {
    let (name, problem) = match &draft.cluster.admin_secret {
        AdminSecret::Usable { .. } | AdminSecret::Unnamed => return,
        AdminSecret::Missing { name } => (name, "it does not exist"),
        AdminSecret::Unusable { name, problem } => (name, problem.as_str()),
    };
    let evidence = format!("the admin Secret {name} cannot be used: {problem}");
    let remedy = "Give the Secret the keys username and password. Ballast goes on as soon as it has them.";
    draft.find(Code::AdminSecretUnusable, format!("Secret/{name}"), evidence, remedy);
}

/// Accepting a spec commits to all that it does to the present members, so it carries all those effects.
pub fn accept_spec(draft: &mut Draft) {
    let cluster = draft.cluster;
    report_ledger(draft);
    let Some(wanted) = cluster.wanted.spec.as_ref().map(|spec| &spec.topology) else { return };
    let accepted = cluster.ledger().map(|ledger| &ledger.accepted);
    let topology = wanted.fingerprint();
    if accepted.is_some_and(|accepted| accepted.fingerprint() == topology) || refuse_impossible(draft, wanted)
    {
        return;
    }
    let step = Step::AcceptSpec { topology };
    match draft.check(&step) {
        Err(Blocker::Leftovers) => return resume_or_report_leftovers(draft),
        // Each of these has a wait or a finding of its own.
        Err(Blocker::NoLedger | Blocker::SpecUnusable) => return,
        _ => {}
    }
    let mut effects = Roster::new(cluster, wanted).effects();
    effects.extend(accepted.into_iter().flat_map(|accepted| replicas_given_up(cluster, accepted, wanted)));
    let uptime = |topology: &Topology| topology.recovery_policy == RecoveryPolicy::PrioritizeUptime;
    if cluster.is_initialised() && uptime(wanted) && !accepted.is_some_and(uptime) {
        effects.push(Effect::PrioritizeUptime);
    }
    let reason = if accepted.is_some() { "the manifest has changed" } else { "the cluster is new" };
    let proposal = Proposal::new(step, reason).with(effects);
    draft.decision.acceptance = Some(proposal.clone());
    draft.act(proposal);
}

fn report_ledger(draft: &mut Draft) {
    let cluster = draft.cluster;
    match &cluster.ledger {
        LedgerState::Absent | LedgerState::Present(_) => {}
        LedgerState::Foreign { since } => {
            let what = "the ledger of an earlier resource of this name has not been removed yet".into();
            let remedy = "If that cluster is gone for good, delete its ledger ConfigMap.";
            let overdue = Overdue { after: patience::GARBAGE_COLLECTION, code: Code::LedgerUnusable, remedy };
            draft.wait(&cluster.name, what, *since, overdue);
        }
        LedgerState::Unreadable { error } => {
            let evidence = format!("the ledger cannot be read: {}", text::quoted(error));
            let remedy = "Restore the ledger ConfigMap, or run the release of the agent that wrote it.";
            draft.find(Code::LedgerUnusable, &cluster.name, evidence, remedy);
        }
    }
}

/// Initialising beside them would hide a cluster that may still hold somebody's data.
fn resume_or_report_leftovers(draft: &mut Draft) {
    let cluster = draft.cluster;
    if let Some(uuid) = cluster.surviving_uuid() {
        let members = cluster.facts.iter().filter(|(_, facts)| facts.origin.is_some()).map(|(name, _)| name);
        let reason = format!("there is no ledger, and it has left {}", text::quoted(&text::list(members)));
        return draft.act(Proposal::new(Step::RebuildLedger { uuid: uuid.into() }, reason));
    }
    if cluster
        .facts
        .values()
        .any(|facts| facts.origin.is_none() && facts.pod.as_ref().is_some_and(|pod| pod.terminating))
    {
        return draft
            .hold(cluster.name.clone(), "pods of an earlier resource of this name are terminating".into());
    }
    let facts = || cluster.facts.iter();
    let pods = facts().filter(|(_, facts)| facts.pod.is_some()).map(|(name, _)| format!("pod {name}"));
    let claims = facts().flat_map(|(_, facts)| &facts.claims).map(|claim| format!("claim {}", claim.name));
    let evidence = format!(
        "there is no ledger, and what bears this name does not make up one cluster that can be resumed: {}",
        text::quoted(&text::list(pods.chain(claims)))
    );
    let remedy = "Ballast touches none of them, as they may hold data. Restore the ledger if you have it, delete only \
                  those that you do not need, or give the resource another name.";
    draft.find(Code::LeftoverMembers, &cluster.name, evidence, remedy);
}

/// Refuses, before any pod is made, edits that the server would refuse half-way.
fn refuse_impossible(draft: &mut Draft, wanted: &Topology) -> bool {
    let cluster = draft.cluster;
    let Some(ledger) = cluster.ledger().filter(|_| cluster.is_initialised()) else { return false };
    let mut refused = false;
    for (name, class) in &wanted.classes {
        let (definition, object) = (&class.definition, format!("class {name}"));
        let before = ledger.accepted.classes.get(name).map(|class| &class.definition.services);
        if let Some(before) = before.filter(|before| **before != definition.services) {
            let evidence =
                format!("spec.servers: the services of class {name} are fixed as {}", text::list(before));
            let remedy = "Put the services back. To move to others, add a new class and remove this one.";
            draft.remark(Code::ChangeRefused, &object, evidence, remedy);
            refused = true;
        }
        if let Err(blocker @ Blocker::Incompatible { version, level }) = guard::can_join(cluster, definition)
        {
            draft.remark(
                Code::ChangeRefused,
                object,
                format!("spec.image: {blocker}"),
                &image_remedy(version, level),
            );
            refused = true;
        }
    }
    refused
}
