//! From blank pods to a cluster.

use ballast_model::{Life, Member, Probe, Service, Step, Subject};

use super::Facts;
use crate::decision::{Draft, Proposal};

/// The founder is recorded before it is touched, so a crash cannot lead to two clusters.
pub fn initialise(draft: &mut Draft, facts: &Facts) {
    if draft.cluster.is_initialised() {
        return;
    }
    let founder = facts.roster.newcomers().find(|member| match &facts.ledger.founder {
        Some(founder) => member.name == founder,
        None => member.runs(Service::Data) && member.life == Life::Blank,
    });
    let Some(founder) = founder else { return };
    match &founder.facts.probe {
        Probe::Joined { uuid, .. } => {
            draft.act(Proposal::new(
                Step::RecordCluster { uuid: uuid.clone() },
                "the first node is initialised",
            ));
        }
        Probe::Blank => {
            let step = Step::Initialise { member: founder.name.clone() };
            let effect = facts.roster.effect_of_joining(founder);
            draft.act(Proposal::new(step, "it is the first data member to answer").with(effect));
        }
        Probe::Unknown | Probe::NoAnswer { .. } | Probe::Denied | Probe::Stranger { .. } => {}
    }
}

/// Runs after the configuration's rule, so that a cluster is not called available before its buckets exist.
pub fn record_formed(draft: &mut Draft, facts: &Facts) {
    let cluster = draft.cluster;
    if facts.ledger.formed || !facts.roster.is_at_rest() || facts.ledger.rebalance.is_some() {
        return;
    }
    let awaits_approval = |subject: &Subject| {
        let mut steps = draft.decision.steps.iter().filter(|proposal| proposal.step.subject() == *subject);
        steps.any(|proposal| proposal.effects.iter().any(|effect| effect.needs_approval()))
    };
    let configuring = draft
        .decision
        .busy_subjects(cluster)
        .any(|subject| subject != Subject::Topology && !awaits_approval(&subject));
    if cluster.view().is_some_and(|view| view.balanced)
        && facts.roster.live().all(Member::is_gate_open)
        && !configuring
    {
        draft.act(Proposal::new(Step::RecordFormed, "every member and bucket is ready"));
    }
}
