//! The referee, and what it is told.

use std::collections::BTreeMap;

use ballast_model::{ConfigObject, Effect, Plan, PlanId};
use ballast_referee::{Channel, Fact, Millis, Referee, Rules, Status, Tally};
use ballast_simulator::{ClusterTruth, Membership};
use ballast_witness::{Onlooker, Servers, ctl, pod_of};
use serde_json::json;

use crate::stage::Stage;

pub const CLUSTER: &str = "default/cb";
/// How late the referee may notice that a deadline has passed.
const TICK: Millis = 1_000;
/// An order that was sent just before its plan ended may take so long to reach the server.
const ORDER_IN_FLIGHT: Millis = 60_000;

#[derive(Clone)]
pub struct Judge {
    referee: Referee,
    pub kubernetes: Onlooker,
    pub servers: Servers,
    /// The newest cluster of that name.
    pub truth: Option<ClusterTruth>,
    /// The effects of each approved plan, until a while after it has ended.
    approved: BTreeMap<PlanId, Vec<Effect>>,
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
        let (kubernetes, servers, truth, approved, told_at) = Default::default();
        Self { referee: Referee::new(rules), kubernetes, servers, truth, approved, told_at }
    }

    fn has_approved(&self, is_it: impl Fn(&Effect) -> bool) -> bool {
        self.approved.values().flatten().any(is_it)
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
        self.ground.judge.approved.entry(plan.id.clone()).or_default().extend(plan.effects.clone());
        self.tell(Fact::Approved(ctl::approval(&json!(plan))));
    }

    pub fn tell_of_end(&mut self, plan: PlanId) {
        self.after(ORDER_IN_FLIGHT, move |stage| _ = stage.ground.judge.approved.remove(&plan));
    }

    pub fn tell_truth(&mut self, truth: Option<ClusterTruth>) {
        let judge = &mut self.ground.judge;
        let old = std::mem::replace(&mut judge.truth, truth);
        let Some((old, new)) = old.zip(judge.truth.as_ref()).filter(|(old, new)| old.uuid == new.uuid) else {
            return;
        };
        let lowered = old
            .buckets
            .iter()
            .zip(&new.buckets)
            .find(|(old, new)| old.name == new.name && new.replicas < old.replicas);
        let Some(name) = lowered.map(|(bucket, _)| bucket.name.clone()) else { return };
        let bucket = ConfigObject::Bucket(name);
        if !judge.has_approved(|it| matches!(it, Effect::Change { object, .. } if *object == bucket)) {
            self.fail(format!("approval: {bucket} has fewer replicas, and nobody has approved that"));
        }
    }

    /// The promises leave out disruptive effects, which other operators need no approval for.
    fn unapproved(&self, fact: &Fact) -> Option<String> {
        let (Fact::RebalanceStarted { eject, .. }, judge) = (fact, &self.ground.judge) else { return None };
        let members = judge.truth.iter().flat_map(|truth| &truth.members);
        let serving = members.filter(|it| it.reachable && it.membership == Membership::Active);
        let is_dismissed = |name: &str| {
            judge.has_approved(|effect| {
                matches!(effect, Effect::Replace { member, .. } | Effect::Remove { member } if member.as_str() == name)
            })
        };
        let name =
            serving.map(|it| pod_of(&it.name)).find(|name| eject.contains(name) && !is_dismissed(name))?;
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
