//! Left in peace, a cluster must end at its spec or at a finding, and must then be left unwritten.

use super::{Checker, Moment, TIME_TO_SPEAK, seconds};
use crate::{Fact, Millis, Outcome};

/// Longer than the longest auto-failover timeout together with the wait for a member to return.
const TIME_TO_SETTLE_S: u64 = 90 * 60;
/// For the last writes of a change, such as deleting a former member's claims.
const TIME_TO_TIDY_S: u64 = 30;
/// How long a cluster is watched, once writes are no longer due, before it is called settled.
const TIME_TO_WATCH_S: u64 = 30;

#[derive(Clone, Default)]
pub struct Settles {
    /// The last time at which the cluster made progress, rested or was named for doing neither.
    progressed_at: Millis,
}

impl Checker for Settles {
    fn check(&mut self, moment: Moment, fact: &Fact) -> Option<String> {
        let Moment { now, cluster, rules } = moment;
        let succeeded = matches!(fact, Fact::RebalanceEnded { outcome: Outcome::Succeeded, .. });
        if succeeded || cluster.faulty || cluster.hindered || rest(moment).is_some() {
            self.progressed_at = now;
        }
        let adrift = now - self.progressed_at.max(cluster.disturbed_at);
        if adrift > rules.scaled(TIME_TO_SETTLE_S) + TIME_TO_SPEAK {
            self.progressed_at = now;
            let shortfall = cluster.shortfall().unwrap_or_else(|| "not healthy and balanced".into());
            return Some(format!("{} without faults, progress or a finding: {shortfall}", seconds(adrift)));
        }
        let write = match fact {
            Fact::Wrote { what } => what.clone(),
            // Only trying shows whether a joiner's name resolves again.
            Fact::AddRequested { .. } if cluster.faulty => return None,
            Fact::AddRequested { member } => format!("add {member}"),
            Fact::RebalanceRequested { .. } => "rebalance".into(),
            _ => format!("create pod {}", cluster.creation(fact)?.name),
        };
        let (state, since) = rest(moment)?;
        (now > writes_end(moment, since)).then(|| {
            format!("a write ({write}) after the cluster had been {state} for {}", seconds(now - since))
        })
    }
}

/// Why the operator has nothing to do, and since when.
fn rest(Moment { cluster, .. }: Moment) -> Option<(&'static str, Millis)> {
    let state = match &cluster.spec {
        None => "deleted",
        Some(spec) if spec.paused => "paused",
        Some(_) if cluster.needs_person() && !cluster.server.rebalancing => "waiting for a person",
        Some(_) if cluster.is_at_spec() && !cluster.has_rebalance_to_repeat() => "at its spec",
        Some(_) => return None,
    };
    Some((state, cluster.moved_at.max(cluster.disturbed_at)))
}

fn writes_end(moment: Moment, rest_since: Millis) -> Millis {
    moment.deadline_to_speak(rest_since) + moment.rules.scaled(TIME_TO_TIDY_S)
}

pub fn has_settled(moment: Moment) -> bool {
    rest(moment).is_some_and(|(_, since)| {
        moment.now > writes_end(moment, since) + moment.rules.scaled(TIME_TO_WATCH_S)
    })
}
