//! A forecast is [`next`] unfolded over each step's expected effect, so a preview and its execution
//! cannot disagree.

mod expect;
mod hope;

use ballast_model::{Observation, Pace, Step, Time, Topology, guard};
#[cfg(test)]
pub(crate) use expect::expect;

use crate::{Proposal, next};

/// Whether a forecast takes on the manifest's topology, or keeps to the accepted one.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Toward {
    Wanted,
    Accepted,
}

/// The steps from here until the cluster is settled, if every one is approved and works.
pub(crate) fn forecast(cluster: &Observation, toward: Toward, now: Time, pace: Pace) -> Vec<Proposal> {
    let mut future = cluster.clone();
    let mut steps = Vec::new();
    // Far more than any change needs. A rule that never lets go must not take the control plane with it.
    let rounds_max = 100
        + 40 * Topology::SIZE_MAX.min(cluster.facts.len() + cluster.wanted.nodes as usize)
        + 2 * cluster.wanted.spec.as_ref().map_or(0, |spec| spec.config.len());
    let mut hoped = false;
    for _ in 0..rounds_max {
        for step in std::mem::take(&mut future.running) {
            expect::expect(&mut future, &step, now);
        }
        let mut proposals = next(&future, now, pace).steps;
        proposals.retain(|p| toward == Toward::Wanted || !matches!(p.step, Step::AcceptSpec { .. }));
        let admitted = batch(&mut future, proposals, now, pace);
        if !admitted.is_empty() {
            steps.extend(admitted);
            hoped = false;
        } else if std::mem::replace(&mut hoped, true) {
            break;
        } else {
            hope::hope(&mut future, now, pace);
        }
    }
    steps
}

/// The proposals that can be one order, admitted to `cluster` as the agent will admit them.
pub(crate) fn batch(
    cluster: &mut Observation,
    proposals: Vec<Proposal>,
    now: Time,
    pace: Pace,
) -> Vec<Proposal> {
    let mut admitted = Vec::new();
    for proposal in proposals {
        if guard::admit(&proposal.step, cluster, now, pace).is_ok() {
            // What follows was decided on a ledger that these steps rewrite.
            let rewrites = matches!(
                proposal.step,
                Step::AcceptSpec { .. } | Step::RebuildLedger { .. } | Step::StartAgain | Step::ResetAttempts
            );
            admitted.push(proposal);
            if rewrites {
                break;
            }
        }
    }
    admitted
}
