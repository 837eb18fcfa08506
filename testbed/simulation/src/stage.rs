//! Everything around Ballast in one history, and the virtual clock. One thread plays one history at a time.

use std::{
    cell::{Cell, RefCell},
    collections::BTreeMap,
    fmt,
    sync::Arc,
    time::Duration,
};

use ballast_model::Time;
use ballast_referee::Fact;
use ballast_simulator::{Millis, World};
use fastrand::Rng;
use tokio::{
    sync::Notify,
    time::{Instant, sleep, timeout},
};

use crate::{
    Script, Tally,
    ballast::Processes,
    events::{Manifests, Progress, Troubles},
    judge::Judge,
    kubernetes::{Hosts, Store, Watches},
    person::Person,
    servers::Calls,
};

/// The simulator's default.
const EPOCH: Time = Time::from_unix_ms(1_798_761_600_000);
/// So much work without the clock moving is a busy loop.
const TURNS_AT_ONCE_MAX: u32 = 20_000;

thread_local! {
    static STAGE: RefCell<Option<Stage>> = const { RefCell::new(None) };
    /// An instant of the runtime, and the virtual time that it stands for.
    static ORIGIN: Cell<Option<(Instant, Millis)>> = const { Cell::new(None) };
}

fn now() -> Millis {
    ORIGIN.get().map_or(0, |(instant, at)| at + instant.elapsed().as_millis() as Millis)
}

pub fn clock() -> Time {
    EPOCH + Duration::from_millis(now())
}

pub async fn pass(length: Millis) {
    if length > 0 {
        sleep(Duration::from_millis(length)).await;
    }
}

/// All that outlives Ballast's processes. A copy is a point from which other histories can go on.
#[derive(Clone)]
pub struct Ground {
    pub world: World,
    pub store: Store,
    pub hosts: Hosts,
    pub manifests: Manifests,
    pub judge: Judge,
}

type Deed = Box<dyn FnOnce(&mut Stage)>;

pub struct Stage {
    pub script: Script,
    pub ground: Ground,
    pub dice: Rng,
    pub now: Millis,
    pub watches: Watches,
    pub calls: Calls,
    pub processes: Processes,
    pub troubles: Troubles,
    pub progress: Progress,
    pub person: Person,
    pub tally: Tally,
    /// Kept only when the history is narrated.
    pub story: Option<Vec<String>>,
    /// Set when the history is over, with what went wrong if anything did.
    pub verdict: Option<Result<(), String>>,
    began_at: Millis,
    agenda: BTreeMap<(Millis, u64), Deed>,
    deeds_planned: u64,
    turns_at_once: u32,
    /// When [`Stage::run`] will next look, unless `bell` is rung.
    alarm: Millis,
    bell: Arc<Notify>,
}

/// Brings the stage up to the present, lets `deed` act on it, and draws the consequences.
pub fn with<T>(deed: impl FnOnce(&mut Stage) -> T) -> T {
    STAGE.with_borrow_mut(|stage| {
        let stage = stage.as_mut().expect("only a history's tasks come here");
        stage.catch_up();
        let result = deed(stage);
        stage.follow_through();
        if stage.verdict.is_some() || stage.next_due() < stage.alarm {
            stage.bell.notify_one();
        }
        result
    })
}

impl Stage {
    pub fn new(script: Script, ground: Ground, narrated: bool) -> Self {
        let now = ground.world.now();
        Self {
            dice: Rng::with_seed(!script.seed),
            script,
            ground,
            now,
            watches: Watches::default(),
            calls: Calls::default(),
            processes: Processes::default(),
            troubles: Troubles::default(),
            progress: Progress::default(),
            person: Person::default(),
            tally: Tally::default(),
            story: narrated.then(Vec::new),
            verdict: None,
            began_at: now,
            agenda: BTreeMap::new(),
            deeds_planned: 0,
            turns_at_once: 0,
            alarm: 0,
            bell: Arc::default(),
        }
    }

    /// Makes this the thread's stage, and keeps its time until there is a verdict.
    pub async fn run(self, opening: impl FnOnce(&mut Self)) {
        let bell = self.bell.clone();
        ORIGIN.set(Some((Instant::now(), self.now)));
        STAGE.set(Some(self));
        with(opening);
        while let Some(pause) = with(Self::do_what_is_due) {
            _ = timeout(Duration::from_millis(pause), bell.notified()).await;
        }
    }

    /// The stage that [`Self::run`] left, even if that ended in a panic.
    pub fn strike() -> Option<Self> {
        STAGE.take()
    }

    pub fn after(&mut self, length: Millis, deed: impl FnOnce(&mut Self) + 'static) {
        self.deeds_planned += 1;
        self.agenda.insert((self.now + length, self.deeds_planned), Box::new(deed));
    }

    pub fn latency(&mut self) -> Millis {
        self.dice.u64(..=Millis::from(self.script.setting.latency_ms))
    }

    pub fn elapsed(&self) -> Millis {
        self.now - self.began_at
    }

    pub fn say(&mut self, line: fmt::Arguments) {
        let seconds = self.elapsed() as f64 / 1000.0;
        if let Some(story) = self.story.as_mut().filter(|_| self.verdict.is_none()) {
            story.push(format!("{seconds:8.3}  {line}"));
        }
    }

    /// The first failure stands.
    pub fn fail(&mut self, why: String) {
        self.verdict.get_or_insert(Err(why));
    }

    fn catch_up(&mut self) {
        let now = now();
        self.turns_at_once = if now == self.now { self.turns_at_once + 1 } else { 0 };
        assert!(self.turns_at_once < TURNS_AT_ONCE_MAX, "Ballast is in a busy loop");
        if now > self.now {
            self.now = now;
            self.calls.stirred |= self.ground.world.next_wakeup().is_some_and(|at| at <= now);
            self.ground.world.advance(now);
            self.tell(Fact::Tick);
            self.follow_through();
        }
    }

    pub fn follow_through(&mut self) {
        while self.follow_servers() || self.follow_kubernetes() {}
    }

    fn next_due(&self) -> Millis {
        let deed = self.agenda.first_key_value().map(|((at, _), _)| *at);
        deed.into_iter().chain(self.ground.world.next_wakeup()).min().unwrap_or(self.now + 60_000)
    }

    /// Returns how long nothing more is due, or nothing if the history is over.
    fn do_what_is_due(&mut self) -> Option<Millis> {
        while let Some(entry) = self.agenda.first_entry().filter(|entry| entry.key().0 <= self.now) {
            entry.remove()(self);
            self.follow_through();
        }
        self.alarm = self.next_due();
        self.verdict.is_none().then(|| self.alarm.saturating_sub(self.now).max(1))
    }
}
