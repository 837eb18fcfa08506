//! The referee, and what it is told.

use std::collections::BTreeSet;

use ballast_model::{Effect, Plan};
use ballast_referee::{Channel, Fact, Millis, Referee, Rules, Status, Tally};
use ballast_simulator::{ClusterTruth, Membership};
use ballast_witness::{Onlooker, Servers, ctl, pod_of};
use serde_json::json;

use crate::stage::Stage;

pub const CLUSTER: &str = "default/cb";
/// How late the referee may notice that a deadline has passed.
const TICK: Millis = 1_000;

#[derive(Clone)]
pub struct Judge {
    referee: Referee,
    pub kubernetes: Onlooker,
    pub servers: Servers,
    /// The newest cluster of that name.
    pub truth: Option<ClusterTruth>,
    /// The members whose removal or replacement a person has approved.
    dismissed: BTreeSet<String>,
    told_at: Millis,
}

impl Judge {
    pub fn new() -> Self {
        // The log gets every note that the Events do.
        let rules = Rules {
            speed: 1.0,
            channels: vec![Channel::Cli, Channel::Conditions, Channel::Events],
            samples_cli: false,
        };
        let (kubernetes, servers, truth, dismissed, told_at) = Default::default();
        Self { referee: Referee::new(rules), kubernetes, servers, truth, dismissed, told_at }
    }

    pub fn tally(&self) -> Tally {
        self.referee.report().clusters.remove(CLUSTER).unwrap_or_default()
    }
}

impl Stage {
    pub fn tell(&mut self, fact: Fact) {
        let judge = &mut self.ground.judge;
        if fact == Fact::Tick && self.now < judge.told_at + TICK {
            return;
        }
        judge.told_at = self.now;
        judge.referee.observe(self.now, CLUSTER, &fact);
        let broken = judge.referee.violations().first().map(|it| format!("{}: {}", it.promise, it.evidence));
        if self.story.is_some() {
            self.narrate(&fact);
        }
        if let Some(why) = broken.or_else(|| self.unapproved(&fact)) {
            self.fail(why);
        }
    }

    pub fn tell_of_approval(&mut self, plan: &Plan) {
        self.ground.judge.dismissed.extend(plan.effects.iter().filter_map(|effect| match effect {
            Effect::Replace { member, .. } | Effect::Remove { member } => Some(member.to_string()),
            _ => None,
        }));
        self.tell(Fact::Approved(ctl::approval(&json!(plan))));
    }

    /// The promises leave out disruptive effects, which other operators need no approval for.
    fn unapproved(&self, fact: &Fact) -> Option<String> {
        let (Fact::RebalanceStarted { eject, .. }, judge) = (fact, &self.ground.judge) else { return None };
        let members = judge.truth.iter().flat_map(|truth| &truth.members);
        let serving = members.filter(|it| it.reachable && it.membership == Membership::Active);
        let name = serving
            .map(|it| pod_of(&it.name))
            .find(|name| eject.contains(name) && !judge.dismissed.contains(name))?;
        Some(format!("approval: a rebalance ejects {name}, which serves, and nobody has approved that"))
    }

    fn narrate(&mut self, fact: &Fact) {
        let line = match fact {
            Fact::Server(server) => {
                let members = server.members.iter().map(|(name, member)| {
                    let truth =
                        if member.reachable == (member.status != Status::Unhealthy) { "" } else { "?" };
                    format!("{name} {:?} {:?}{truth}", member.membership, member.status)
                });
                let busy = if server.rebalancing { "; busy" } else { "" };
                format!("server: {}{busy}", members.collect::<Vec<_>>().join(", "))
            }
            Fact::Said(Channel::Cli, statement) if statement.text.is_empty() => "says: nothing".into(),
            Fact::Said(Channel::Cli, statement) => format!("says: {}", statement.text),
            Fact::Pod(pod) if pod.running => format!("pod {} runs", pod.name),
            Fact::PodDeleted { .. }
            | Fact::ClaimDeleted { .. }
            | Fact::RebalanceEnded { .. }
            | Fact::FailedOver { .. } => {
                format!("{fact:?}")
            }
            _ => return,
        };
        if !self.story.iter().flatten().rev().take(3).any(|told| told.ends_with(&line)) {
            self.say(format_args!("  {line}"));
        }
    }
}
