//! What Ballast means to do about each subject, as of this observation. Plans are matched against these.

use std::collections::BTreeSet;

use ballast_model::{Effect, Fingerprint, Observation, PlannedStep, Subject, Topology};

use super::{Case, plans::Plans};
use crate::{
    Decision, Proposal,
    forecast::{Toward, forecast},
    roster::Roster,
};

pub(super) struct Intent {
    pub subject: Subject,
    pub target: Fingerprint,
    pub effects: Vec<Effect>,
    pub steps: Vec<PlannedStep>,
    /// False for a change that is only offered, beside the work on the accepted spec.
    pub acting: bool,
}

impl Intent {
    pub fn gated(&self) -> impl Iterator<Item = &Effect> {
        self.effects.iter().filter(|effect| effect.needs_approval())
    }

    pub fn has_work(&self) -> bool {
        !self.steps.is_empty() || !self.effects.is_empty()
    }
}

pub(super) fn intents(case: Case, decision: &Decision, plans: &Plans) -> Vec<Intent> {
    let Case { cluster, now, pace, .. } = case;
    let acceptance = decision.acceptance.as_ref();
    let accepting = acceptance.is_some_and(|acceptance| plans.allow(acceptance));
    let quiet = decision.busy_subjects(cluster).next().is_none()
        && decision.findings.iter().all(|(of, _)| of.is_none());
    let toward = if accepting { Toward::Wanted } else { Toward::Accepted };
    let steps = if quiet { Vec::new() } else { forecast(cluster, toward, now, pace) };

    let wanted = cluster.wanted.spec.as_ref().map(|spec| &spec.topology);
    let acted_on = if accepting { wanted } else { cluster.ledger().map(|ledger| &ledger.accepted) };
    let mut intents: Vec<_> =
        acted_on.map(|topology| of_topology(cluster, topology, &steps, true)).into_iter().collect();
    if let Some(wanted) = wanted.filter(|_| cluster.ledger().is_none() && cluster.surviving_uuid().is_some())
    {
        intents.push(gather(Subject::Topology, wanted.fingerprint(), Vec::new(), &steps, true));
    }
    if let Some(wanted) = wanted.filter(|_| acceptance.is_some() && !accepting) {
        intents.push(of_topology(cluster, wanted, &forecast(cluster, Toward::Wanted, now, pace), false));
    }

    // Buckets of a cluster that has yet to be abandoned get their plans once it has been.
    let subjects =
        steps.iter().map(|proposal| proposal.step.subject()).filter(|_| !cluster.has_lost_all_data());
    let subjects: BTreeSet<_> = subjects.chain(plans.open().map(|plan| plan.subject.clone())).collect();
    for subject in subjects {
        let Subject::Config(object) = &subject else { continue };
        let declared = cluster.wanted.spec.as_ref().and_then(|spec| spec.config.get(object));
        let target = Fingerprint::of(format!("{declared:?}"));
        intents.push(gather(subject, target, Vec::new(), &steps, true));
    }
    intents
}

/// A forecast stops short where a finding is in the way, so the effects on members come from the roster too.
fn of_topology(cluster: &Observation, topology: &Topology, steps: &[Proposal], acting: bool) -> Intent {
    gather(Subject::Topology, topology.fingerprint(), Roster::new(cluster, topology).effects(), steps, acting)
}

fn gather(
    subject: Subject,
    target: Fingerprint,
    known: Vec<Effect>,
    steps: &[Proposal],
    acting: bool,
) -> Intent {
    let steps: Vec<_> = steps.iter().filter(|proposal| proposal.step.subject() == subject).collect();
    let mut effects = Vec::new();
    for effect in steps.iter().flat_map(|proposal| &proposal.effects).chain(&known) {
        if !effects.contains(effect) {
            effects.push(effect.clone());
        }
    }
    let shown = steps.iter().filter(|proposal| !proposal.step.is_bookkeeping());
    Intent { subject, target, effects, steps: shown.map(|proposal| proposal.planned()).collect(), acting }
}
