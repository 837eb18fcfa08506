//! What the rules decide at one instant, before any approval.

mod absentees;
mod cleanup;
mod failover;
mod founding;
mod growth;
mod intake;
mod pods;
mod rebalance;

use ballast_model::*;

use super::{scene::Scene, world::World};
use crate::{Decision, next};

fn decision(world: &World) -> Decision {
    next(&world.cluster, world.now, Pace::REAL)
}

fn listed(items: impl Iterator<Item = impl ToString>) -> String {
    items.map(|item| item.to_string()).collect::<Vec<_>>().join("; ")
}

/// Includes what a guard held back, so that a rule cannot lean on its guard and show a wait for nothing.
#[track_caller]
fn proposes(world: World, steps: &str) -> Scene<String> {
    let ask = |world: &World| {
        let Decision { steps, held, .. } = decision(world);
        let refused = held.iter().filter_map(|held| Some(held.what.split_once(" yet: ")?.0.to_string()));
        listed(steps.iter().map(|proposal| proposal.step.to_string()).chain(refused))
    };
    Scene::new(world, ask, steps)
}

#[track_caller]
fn finds(world: World, codes: &str) -> Scene<String> {
    Scene::new(world, |world| listed(decision(world).findings.iter().map(|(_, finding)| finding.code)), codes)
}

/// The effects that somebody would have to approve.
#[track_caller]
fn asks(world: World, effects: &str) -> Scene<String> {
    let ask = |world: &World| {
        listed(
            decision(world)
                .steps
                .into_iter()
                .flat_map(|proposal| proposal.effects)
                .filter(Effect::needs_approval),
        )
    };
    Scene::new(world, ask, effects)
}
