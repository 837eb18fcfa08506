//! Tables of one scene and one change a row, so that every condition is shown to matter by itself.

use std::{fmt::Debug, time::Duration};

use ballast_model::*;

use super::world::{World, cb, values};

pub type Change = fn(&mut World);

/// A world, a question about it, and the answer while nothing is changed.
pub struct Scene<T> {
    world: World,
    ask: Box<dyn Fn(&World) -> T>,
}

impl<T: Debug + PartialEq> Scene<T> {
    #[track_caller]
    pub fn new(world: World, ask: impl Fn(&World) -> T + 'static, answer: impl Into<T>) -> Self {
        assert_eq!(ask(&world), answer.into());
        Self { world, ask: Box::new(ask) }
    }

    #[track_caller]
    pub fn but(&self, change: Change, answer: impl Into<T>) -> &Self {
        assert_eq!((self.ask)(&self.world.clone().with(change)), answer.into());
        self
    }

    #[track_caller]
    pub fn even_if(&self, change: Change) -> &Self {
        self.but(change, (self.ask)(&self.world))
    }
}

/// Three members with volumes and one replica.
pub fn trio() -> World {
    World::healthy(3, true, 1)
}

/// cb-0002 is failed over, and answers.
pub fn failed_over() -> World {
    trio().with(|w| w.auto_fail_over(2))
}

pub fn moves(incoming: &[u32], outgoing: &[u32]) -> Moves {
    let names = |numbers: &[u32]| numbers.iter().copied().map(cb).collect();
    Moves { incoming: names(incoming), outgoing: names(outgoing) }
}

pub fn joined(uuid: &str) -> Probe {
    Probe::Joined { uuid: uuid.into(), sees_down: Default::default() }
}

pub const REBALANCING: Activity = Activity::Rebalancing { percent: 10 };

/// Changes that set a fact directly, whether or not any step would lead to it.
impl World {
    pub fn with(mut self, change: impl FnOnce(&mut Self)) -> Self {
        change(&mut self);
        self
    }

    pub fn ledger(&mut self) -> &mut Ledger {
        let LedgerState::Present(ledger) = &mut self.cluster.ledger else { panic!("there is no ledger") };
        ledger
    }

    pub fn record(&mut self, number: u32) -> &mut MemberRecord {
        self.ledger().members.get_mut(&cb(number)).unwrap()
    }

    pub fn pod(&mut self, number: u32) -> &mut Pod {
        self.facts(number).pod.as_mut().unwrap()
    }

    pub fn pass(&mut self, seconds: u64) {
        self.now = self.now + Duration::from_secs(seconds);
    }

    pub fn accept(&mut self) {
        let step = Step::AcceptSpec { topology: self.spec().topology.fingerprint() };
        guard::admit(&step, &mut self.cluster, self.now, Pace::REAL).unwrap();
    }

    pub fn accept_size(&mut self, size: u32) {
        self.resize(size);
        self.accept();
    }

    pub fn accept_sidecar(&mut self, on: bool) {
        self.set_sidecar(on);
        self.accept();
    }

    /// Grows by one member, and stops after the step that `line` starts.
    pub fn grow_until(&mut self, line: &str) {
        self.resize(self.cluster.wanted.nodes + 1);
        self.run_until(line);
    }

    pub fn retire(&mut self, number: u32) {
        self.record(number).stage = Stage::Retired;
    }

    pub fn unlist(&mut self, number: u32) {
        self.view().nodes.remove(&cb(number));
    }

    /// The server lists a healthy, active node that the ledger has no record of.
    pub fn list_stranger(&mut self, number: u32) {
        let node = self.node(0).clone();
        self.view().nodes.insert(cb(number), node);
    }

    pub fn end_pod(&mut self, number: u32) {
        self.silence(number);
        self.pod(number).phase = PodPhase::Ended { reason: "OOMKilled".into() };
    }

    pub fn lose(&mut self, number: u32) {
        self.delete_pod(number);
        self.facts(number).claims.clear();
    }

    pub fn declare(&mut self, object: ConfigObject, param: &str, value: &str) {
        self.spec().config.insert(object, values(&[(param, value)]));
    }

    pub fn drop_data_service(&mut self, number: u32) {
        self.record(number).definition.services.remove(&Service::Data);
    }

    pub fn lose_view(&mut self) {
        self.cluster.server = Server::Unknown { since: self.now };
    }

    pub fn lose_ledger(&mut self) {
        self.cluster.ledger = LedgerState::Absent;
    }

    pub fn lose_secret(&mut self) {
        self.cluster.admin_secret = AdminSecret::Missing { name: "auth".into() };
    }

    /// The ledger has the rebalance in flight, and the server has yet to hear of it.
    pub fn request_rebalance(&mut self, incoming: &[u32], outgoing: &[u32]) {
        self.cluster.record(&Step::Rebalance { moves: moves(incoming, outgoing) }, self.now, Pace::REAL);
    }

    pub fn attempts(&mut self, place: u32) -> &mut Attempts {
        self.ledger().attempts.entry(cb(place)).or_default()
    }

    pub fn set_back(&mut self, place: u32, kind: SetbackKind, times: usize) {
        let setback = Setback { kind, at: self.now };
        self.attempts(place).setbacks.extend(vec![setback; times]);
    }
}
