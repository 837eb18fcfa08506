//! Many histories on every core, and making a failure easy to read.

use std::{
    fmt,
    num::NonZero,
    ops::Range,
    sync::{
        Mutex, PoisonError,
        atomic::{AtomicU64, Ordering},
    },
    thread,
    time::{Duration, Instant},
};

use crate::{Script, Tally, narrate, play, script::Setting};

/// A story's lines from before these are left out, but for the events.
const STORY_LINES_MAX: usize = 80;

pub struct Campaign {
    pub seeds: Range<u64>,
    /// No history is begun after this.
    pub time_limit: Option<Duration>,
    /// No history is begun once so many have failed.
    pub failures_max: usize,
    pub threads: NonZero<usize>,
}

#[derive(Default)]
pub struct Summary {
    pub histories: u64,
    pub tally: Tally,
    /// Each with its seed, in the order of those.
    pub failures: Vec<(u64, String)>,
}

impl Campaign {
    pub fn run(&self) -> Summary {
        let (began, next, summary) = (Instant::now(), AtomicU64::new(0), Mutex::new(Summary::default()));
        let work = || {
            let seeds =
                std::iter::repeat_with(|| self.seeds.start.checked_add(next.fetch_add(1, Ordering::Relaxed)));
            for seed in seeds.map_while(|seed| seed.filter(|seed| self.seeds.contains(seed))) {
                let outcome = play(&Script::draw(seed));
                let mut summary = summary.lock().unwrap_or_else(PoisonError::into_inner);
                summary.histories += 1;
                summary.tally.add(&outcome.tally);
                summary.failures.extend(outcome.failure.map(|failure| (seed, failure)));
                if summary.failures.len() >= self.failures_max
                    || self.time_limit.is_some_and(|it| began.elapsed() >= it)
                {
                    return;
                }
            }
        };
        thread::scope(|scope| (0..self.threads.get()).for_each(|_| drop(scope.spawn(work))));
        let mut summary = summary.into_inner().unwrap_or_else(PoisonError::into_inner);
        summary.failures.sort();
        summary
    }
}

/// A failing script, without whatever it does not need in order to fail.
pub struct Failed {
    pub script: Script,
    failure: String,
    story: Vec<String>,
}

impl Failed {
    /// Nothing, if the script passes.
    pub fn shrink(mut script: Script) -> Option<Self> {
        let check_of =
            |script: &Script| play(script).failure.and_then(|it| Some(it.split_once(':')?.0.to_owned()));
        let broken = Some(check_of(&script)?);
        while let Some(simpler) = simplifications(&script).find(|simpler| check_of(simpler) == broken) {
            script = simpler;
        }
        let outcome = narrate(&script);
        Some(Self { script, failure: outcome.failure?, story: outcome.story })
    }
}

fn simplifications(script: &Script) -> impl Iterator<Item = Script> + use<> {
    let shorter = (0..script.events.len()).rev().map(|at| {
        let mut shorter = script.clone();
        shorter.events.remove(at);
        shorter
    });
    let setting = script.setting;
    let plainer = [Setting { latency_ms: 0, ..setting }, Setting { from_scratch: false, ..setting }];
    let plainer =
        plainer.into_iter().filter(|it| *it != setting).map(|setting| Script { setting, ..script.clone() });
    shorter.chain(plainer).collect::<Vec<_>>().into_iter()
}

impl fmt::Display for Failed {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "seed {} fails {}", self.script.seed, self.failure)?;
        writeln!(f, "{}", serde_json::to_string(&self.script).map_err(|_| fmt::Error)?)?;
        let (early, late) = self.story.split_at(self.story.len().saturating_sub(STORY_LINES_MAX));
        let mut lines = early.iter().filter(|line| line.contains(" EVENT ")).chain(late);
        lines.try_for_each(|line| writeln!(f, "{line}"))
    }
}
