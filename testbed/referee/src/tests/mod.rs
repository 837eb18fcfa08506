//! Histories, written as what an operator and its surroundings do.

mod founding;
mod promises;

use std::collections::BTreeSet;

use crate::*;

const NOT_READY: &str = "Rebalance exited with reason {not_all_nodes_are_ready_yet,['ns_1@cb-2']}.";

fn names(numbers: &[u32]) -> BTreeSet<String> {
    numbers.iter().copied().map(name).collect()
}

fn name(number: u32) -> String {
    format!("cb-{number}")
}

struct History {
    referee: Referee,
    now: Millis,
    spec: Spec,
    server: Server,
    volumes: bool,
    /// Whether the operator explains itself in every channel, every second.
    talks: bool,
    finding: Option<&'static str>,
}

impl History {
    /// A manifest has just been applied.
    fn applied(size: usize, volumes: bool) -> Self {
        let referee = Referee::new(Rules { speed: 1.0, channels: Channel::ALL.into(), samples_cli: true });
        let (spec, server) = Default::default();
        let mut this = Self { referee, now: 1_000_000, spec, server, volumes, talks: true, finding: None };
        this.edit(size, "first");
        this
    }

    fn healthy(size: u32, volumes: bool) -> Self {
        let mut this = Self::applied(size as usize, volumes);
        this.wait(1);
        (0..size).for_each(|number| this.create(number));
        this.tell(Fact::Initialised { member: name(0) });
        (0..size).for_each(|number| this.add(number));
        this.rebalance(&[], Outcome::Succeeded);
        this.wait(120);
        this
    }

    fn tell(&mut self, fact: Fact) {
        self.now += 1;
        self.referee.observe(self.now, "cb", &fact);
    }

    fn say(&mut self, channel: Channel, text: &str) {
        self.tell(Fact::Said(channel, Statement { text: text.into(), needs_person: self.finding.is_some() }));
    }

    fn wait(&mut self, seconds: u64) {
        for _ in 0..seconds {
            self.now += 1000;
            if self.talks {
                Channel::ALL.into_iter().for_each(|it| self.say(it, self.finding.unwrap_or("working")));
            }
            self.tell(Fact::Tick);
        }
    }

    fn edit(&mut self, size: usize, definition: &str) {
        self.spec.revision = format!("{size} {definition}");
        self.spec.classes = [("all".into(), Class { size, traits: [definition.into()].into() })].into();
        self.tell(Fact::Applied(self.spec.clone()));
    }

    fn create(&mut self, number: u32) {
        let claims: BTreeSet<_> = self.volumes.then(|| format!("claim-{number}")).into_iter().collect();
        claims.iter().for_each(|claim| self.tell(Fact::ClaimCreated { name: claim.clone() }));
        let traits = self.spec.classes["all"].traits.clone();
        self.tell(Fact::Pod(Pod { name: name(number), class: "all".into(), traits, claims, running: true }));
    }

    fn add(&mut self, number: u32) {
        self.tell(Fact::AddRequested { member: name(number) });
        let member = Member {
            membership: Membership::Incoming,
            reachable: true,
            status: Status::Healthy,
            runs_data: true,
        };
        self.server.members.insert(name(number), member);
        self.tell(Fact::Server(self.server.clone()));
    }

    fn bring(&mut self, number: u32) {
        self.create(number);
        self.wait(10);
        self.add(number);
    }

    fn change(&mut self, number: u32, change: impl FnOnce(&mut Member)) {
        self.server.members.get_mut(&name(number)).map(change);
        self.tell(Fact::Server(self.server.clone()));
    }

    fn delete(&mut self, number: u32, by: Actor) {
        self.tell(Fact::PodDeleted { name: name(number), by });
        self.change(number, |member| (member.reachable, member.status) = (false, Status::Unhealthy));
    }

    fn remove(&mut self, number: u32) {
        self.delete(number, Actor::Operator);
        self.tell(Fact::ClaimDeleted { name: format!("claim-{number}"), by: Actor::Operator });
    }

    fn fail_over(&mut self, number: u32, by_server: bool, lost: u32) {
        let loss = (lost > 0).then(|| ("default".into(), lost)).into_iter().collect();
        self.tell(Fact::FailedOver { members: names(&[number]), by_server, forced: false, loss });
        self.change(number, |member| member.membership = Membership::FailedOver);
    }

    fn rebalance(&mut self, eject: &[u32], outcome: Outcome) {
        let named = names(eject);
        self.tell(Fact::RebalanceRequested { eject: named.clone() });
        self.server.members.retain(|_, member| member.membership != Membership::FailedOver);
        let (eject, keep) = self.server.members.keys().cloned().partition(|name| named.contains(name));
        self.tell(Fact::RebalanceStarted { keep, eject });
        self.server.members.values_mut().for_each(|member| member.membership = Membership::Active);
        self.server.rebalancing = true;
        self.tell(Fact::Server(self.server.clone()));
        self.wait(10);
        self.tell(Fact::RebalanceEnded { outcome, message: NOT_READY.into() });
        (self.server.rebalancing, self.server.balanced) = (false, outcome == Outcome::Succeeded);
        self.server.members.retain(|name, _| outcome != Outcome::Succeeded || !named.contains(name));
        self.tell(Fact::Server(self.server.clone()));
    }

    /// Two members, a changed definition, and the first new member added.
    fn swapping() -> Self {
        let mut this = Self::healthy(2, true);
        this.edit(2, "sidecar");
        this.wait(3);
        this.bring(2);
        this
    }

    /// Fails so many rebalances, with pauses that double from 5 s.
    fn fail_patiently(&mut self, times: u32) {
        for failures in 0..times {
            self.wait(if failures == 0 { 0 } else { (5 << (failures - 1)).min(300) });
            self.rebalance(&[0], Outcome::Failed);
        }
    }

    fn tally(&self) -> Tally {
        self.referee.report().clusters["cb"].clone()
    }

    /// The promises broken are exactly these, and the evidence has these words.
    #[track_caller]
    fn assert_broke(&self, expected: &[(Promise, &str)]) {
        let violations = self.referee.report().violations;
        let broken: BTreeSet<_> = violations.iter().map(|violation| violation.promise).collect();
        assert_eq!(broken, expected.iter().map(|(promise, _)| *promise).collect(), "{violations:#?}");
        for (promise, words) in expected {
            let found = violations.iter().any(|it| it.promise == *promise && it.evidence.contains(words));
            assert!(found, "no evidence for {promise} has {words:?}: {violations:#?}");
        }
    }
}
