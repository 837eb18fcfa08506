use std::{collections::BTreeSet, time::Duration};

use ballast_model::*;

use crate::{Case, forecast::expect, review};

pub const NOT_READY: &str = "Rebalance exited with reason {not_all_nodes_are_ready_yet,['ns_1@cb-0002']}.";

const ROUNDS_MAX: usize = 2000;

#[derive(Clone)]
pub struct World {
    pub cluster: Observation,
    pub plans: Vec<Plan>,
    pub report: Report,
    pub now: Time,
    pub rebalances_to_fail: usize,
    /// What new pods do in place of starting.
    pub new_pods: Option<(PodPhase, ClaimState)>,
    /// Steps for which the ledger cannot be written.
    pub refused: fn(&Step) -> bool,
    pub pods_peak: usize,
    transcript: Vec<String>,
}

pub fn class(name: &str, size: u32, services: &[Service], persistent: bool) -> Class {
    let definition = Definition {
        id: name.into(),
        class: name.into(),
        services: services.iter().copied().collect(),
        image: "couchbase/server:7.6.1".into(),
        version: Some(Version::new(7, 6, 1)),
        persistent,
        claims: persistent.into(),
        aspects: Default::default(),
    };
    Class { size, definition }
}

pub fn values(pairs: &[(&str, &str)]) -> Values {
    pairs.iter().map(|&(param, value)| (param.into(), value.into())).collect()
}

pub fn bucket(name: &str) -> ConfigObject {
    ConfigObject::Bucket(name.into())
}

pub fn cb(number: u32) -> MemberName {
    MemberName::numbered("cb", number)
}

impl World {
    pub fn applied(size: u32, persistent: bool, replicas: &str) -> Self {
        let classes =
            [("all".into(), class("all", size, &[Service::Data, Service::Index], persistent))].into();
        let config = [
            (ConfigObject::Pool, values(&[("memoryQuota", "256")])),
            (
                bucket("orders"),
                values(&[("ramQuotaMB", "100"), ("replicaNumber", replicas), ("maxTTL", "0")]),
            ),
        ];
        let spec = Spec {
            topology: Topology { classes, ..Topology::default() },
            config: config.into(),
            manages_buckets: true,
            unusable_buckets: BTreeSet::new(),
        };
        let cluster = Observation {
            name: "cb".into(),
            uid: "uid".into(),
            wanted: Wanted { nodes: size, spec: Some(spec), ..Wanted::default() },
            admin_secret: AdminSecret::Usable { name: "auth".into() },
            missing_services: vec!["cb".into(), "cb-srv".into()],
            ..Observation::default()
        };
        Self {
            cluster,
            plans: Vec::new(),
            report: Report::default(),
            now: Time::from_unix_ms(1_000_000_000),
            rebalances_to_fail: 0,
            new_pods: None,
            refused: |_| false,
            pods_peak: 0,
            transcript: Vec::new(),
        }
    }

    /// Settled, with ten vBuckets on every choice of as many members as there are copies.
    pub fn healthy(size: u32, persistent: bool, replicas: u32) -> Self {
        let mut world = Self::applied(size, persistent, &replicas.to_string());
        world.run();
        assert_eq!(world.report.phase, Phase::Settled, "{:#?}", world.report);
        let chosen = (0..1_u32 << size).filter(|mask| mask.count_ones() == size.min(replicas + 1));
        let holders = |mask: u32| (0..size).filter(|bit| mask >> bit & 1 == 1).map(cb).collect();
        let shares = chosen.map(|mask| Share { holders: holders(mask), vbuckets: 10 }).collect();
        world.view().buckets.get_mut("orders").unwrap().shares = shares;
        world.plans.clear();
        world.take_transcript();
        world
    }

    /// cb-0002 held the only copy of some vBuckets, and has been failed over, given up and replaced.
    pub fn after_losing_data() -> Self {
        let mut world = Self::healthy(3, true, 0);
        world.silence(2);
        for _ in ["the failover", "giving up"] {
            world.run();
            world.approve();
        }
        world.run();
        world
    }

    pub fn view(&mut self) -> &mut ServerView {
        let Server::Known(view) = &mut self.cluster.server else { panic!("there is no view") };
        view
    }

    pub fn spec(&mut self) -> &mut Spec {
        self.cluster.wanted.spec.as_mut().unwrap()
    }

    pub fn facts(&mut self, number: u32) -> &mut MemberFacts {
        self.cluster.facts.get_mut(&cb(number)).unwrap()
    }

    pub fn node(&mut self, number: u32) -> &mut Node {
        self.view().nodes.get_mut(&cb(number)).unwrap()
    }

    pub fn resize(&mut self, size: u32) {
        self.spec().topology.classes.get_mut("all").unwrap().size = size;
        self.cluster.wanted.nodes = size;
    }

    pub fn set_sidecar(&mut self, on: bool) {
        let definition = &mut self.spec().topology.classes.get_mut("all").unwrap().definition;
        definition.aspects = on.then(|| ("logging sidecar".into(), "on".into())).into_iter().collect();
        definition.id = if on { "all+sidecar" } else { "all" }.into();
    }

    /// It stops answering, and the others see that.
    pub fn silence(&mut self, number: u32) {
        let now = self.now;
        let facts = self.facts(number);
        (facts.probe, facts.down_since) = (Probe::NoAnswer { error: "timed out".into() }, Some(now));
        if let Some(node) = self.view().nodes.get_mut(&cb(number)) {
            node.status = NodeStatus::Unhealthy;
        }
        for facts in self.cluster.facts.values_mut() {
            if let Probe::Joined { sees_down, .. } = &mut facts.probe {
                sees_down.insert(cb(number));
            }
        }
    }

    pub fn delete_pod(&mut self, number: u32) {
        self.silence(number);
        let facts = self.facts(number);
        (facts.pod, facts.departure) = (None, Some(Departure::Reported));
    }

    /// Leaves what deleting the resource and applying it again does.
    pub fn apply_again(&mut self) {
        let LedgerState::Present(ledger) = std::mem::take(&mut self.cluster.ledger) else {
            panic!("there is no ledger")
        };
        for (name, facts) in &mut self.cluster.facts {
            let record = ledger.members.get(name).filter(|_| facts.claims.iter().any(|claim| !claim.retired));
            let origin =
                record.map(|record| Origin { uuid: "1234".into(), definition: record.definition.clone() });
            *facts = MemberFacts { claims: facts.claims.clone(), origin, ..MemberFacts::default() };
        }
        self.cluster.uid = "another".into();
        self.take_transcript();
    }

    pub fn revive(&mut self, number: u32) {
        expect(&mut self.cluster, &Step::CreatePod { member: cb(number) }, self.now);
    }

    pub fn auto_fail_over(&mut self, number: u32) {
        let step = Step::FailOver { members: vec![cb(number)], forced: false, loss: Loss::default() };
        expect(&mut self.cluster, &step, self.now);
    }

    pub fn plan(&mut self, state: PlanState) -> &mut Plan {
        let states: Vec<_> = self.plans.iter().map(|plan| plan.state).collect();
        let found = self.plans.iter_mut().rev().find(|plan| plan.state == state);
        found.unwrap_or_else(|| panic!("no plan is {state}: {states:?}"))
    }

    pub fn verdict(&self) -> Verdict {
        Verdict { approved: true, by: "admin".into(), at: self.now, comment: String::new() }
    }

    pub fn approve(&mut self) {
        self.run_for(0);
        let verdict = self.verdict();
        crate::approve(self.plan(PlanState::Pending), verdict, true).unwrap();
    }

    pub fn finding(&self, code: Code) -> &Finding {
        let found = self.report.findings.iter().find(|finding| finding.code == code);
        found.unwrap_or_else(|| panic!("no finding is {code}: {:#?}", self.report))
    }

    pub fn take_transcript(&mut self) -> String {
        std::mem::take(&mut self.transcript).join("\n")
    }

    pub fn run(&mut self) {
        self.run_for(24 * 3600);
    }

    pub fn run_for(&mut self, seconds: u64) {
        let end = self.now + Duration::from_secs(seconds);
        for _ in 0..ROUNDS_MAX {
            let (acted, wake_at) = self.round();
            match wake_at.filter(|&at| at <= end) {
                _ if acted => {}
                Some(at) => self.now = at,
                None => return,
            }
        }
        panic!("the planner loops: {}", self.take_transcript());
    }

    pub fn run_until(&mut self, line: &str) {
        for _ in 0..ROUNDS_MAX {
            if self.transcript.iter().any(|done| done.starts_with(line)) {
                return;
            }
            if let (false, wake_at) = self.round() {
                self.now = wake_at.unwrap_or_else(|| panic!("{line:?} never came: {:#?}", self.report));
            }
        }
        panic!("the planner loops: {}", self.take_transcript());
    }

    pub fn round(&mut self) -> (bool, Option<Time>) {
        let id = "local/default/cb".parse().unwrap();
        let open: Vec<_> = self.plans.iter().filter(|plan| plan.is_open()).cloned().collect();
        let (cluster, previous, now) = (&self.cluster, &self.report, self.now);
        let mut made = self.plans.len();
        let review = review(
            Case { id: &id, cluster, open_plans: &open, previous, now, pace: Pace::REAL },
            &mut || {
                made += 1;
                format!("p{made}").into()
            },
        );
        for plan in review.changed_plans {
            match self.plans.iter_mut().find(|old| old.id == plan.id) {
                Some(old) => *old = plan,
                None => self.plans.push(plan),
            }
        }
        self.report = review.report;
        let before = self.cluster.clone();
        for order in &review.orders {
            let plan = self.plans.iter().find(|plan| Some(&plan.id) == order.plan.as_ref());
            assert!(plan.is_none_or(|plan| plan.subject == order.step.subject()), "{order:?} is misfiled");
            let earlier = self.cluster.refusal_of(&order.step).cloned();
            self.cluster.refusals.retain(|refusal| Some(refusal) != earlier.as_ref());
            if (self.refused)(&order.step) {
                let (first_at, count) =
                    earlier.map_or((now, 1), |earlier| (earlier.first_at, earlier.count + 1));
                let (step, kind, message) = (order.step.clone(), RefusalKind::Rejected, "forbidden".into());
                self.cluster.refusals.push(Refusal { step, kind, message, first_at, last_at: now, count });
                continue;
            }
            guard::admit(&order.step, &mut self.cluster, now, Pace::REAL).unwrap();
            if !order.step.is_bookkeeping() {
                self.transcript.push(order.step.to_string());
            }
        }
        for step in std::mem::take(&mut self.cluster.running) {
            self.carry_out(&step);
            self.pods_peak =
                self.pods_peak.max(self.cluster.facts.values().filter(|f| f.pod.is_some()).count());
        }
        let acted = !review.orders.is_empty();
        assert!(
            !acted || self.cluster != before,
            "these change nothing, and would loop: {:?}",
            review.orders
        );
        (acted, review.wake_at)
    }

    fn carry_out(&mut self, step: &Step) {
        if matches!(step, Step::Rebalance { .. }) && self.rebalances_to_fail > 0 {
            self.rebalances_to_fail -= 1;
            let view = self.view();
            view.nodes.retain(|_, node| node.membership != Membership::FailedOver);
            view.nodes.values_mut().for_each(|node| node.membership = Membership::Active);
            (view.counters.started, view.counters.failed) =
                (view.counters.started + 1, view.counters.failed + 1);
            view.last_rebalance = Some(RebalanceEnd { message: NOT_READY.into() });
            return;
        }
        expect(&mut self.cluster, step, self.now);
        if let Step::CreateMember { member, .. } | Step::CreatePod { member } = step {
            let facts = self.cluster.facts.get_mut(member).unwrap();
            facts.claims.iter_mut().for_each(|claim| claim.name = format!("{member}-default-00"));
            if let Some((phase, state)) = &self.new_pods {
                facts.pod.as_mut().unwrap().phase = phase.clone();
                facts.probe = Probe::NoAnswer { error: "connection refused".into() };
                for claim in &mut facts.claims {
                    (claim.state, claim.class, claim.size_bytes) =
                        (*state, Some("local-storage".into()), 1 << 30);
                }
            }
        }
    }
}
