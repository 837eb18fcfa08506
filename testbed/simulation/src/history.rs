//! Plays one script.

use std::{
    collections::BTreeMap,
    panic::{AssertUnwindSafe, catch_unwind},
    sync::{Arc, Mutex, OnceLock, PoisonError},
};

use ballast_simulator::{Delays, World};
use tokio::runtime::{Builder, RngSeed, UnhandledPanic};

use crate::{
    Script, Tally,
    events::Manifests,
    judge::Judge,
    script::{Setting, Shape},
    stage::{Ground, Stage},
};

/// Few, to be quick, and enough for twelve members to hold some each.
const VBUCKETS: u16 = 24;

const FAST_MACHINE: Delays = Delays {
    boot: 900,
    boot_jitter: 600,
    join: 500,
    reset: 400,
    warmup: 300,
    bucket_move: 800,
    service_rebalance: 100,
    failover: 200,
};

pub struct Outcome {
    /// It begins with the name of the promise or check that was broken.
    pub failure: Option<String>,
    pub tally: Tally,
    pub story: Vec<String>,
    #[cfg_attr(not(test), expect(dead_code, reason = "only tests compare endings"))]
    pub(crate) writes: u32,
    pub(crate) ground: Ground,
}

pub fn play(script: &Script) -> Outcome {
    begin(script, false)
}

/// Plays just as [`play`] does, and keeps the story.
pub fn narrate(script: &Script) -> Outcome {
    begin(script, true)
}

fn begin(script: &Script, narrated: bool) -> Outcome {
    if script.setting.from_scratch {
        return perform(script, bare_ground(script.shape, script.seed), narrated);
    }
    match founded(script.shape).wait() {
        Ok(ground) => perform(script, ground.clone(), narrated),
        Err(founding) => begin(founding, narrated),
    }
}

fn bare_ground(shape: Shape, seed: u64) -> Ground {
    let mut world = World::new(seed, FAST_MACHINE);
    world.set_vbuckets(VBUCKETS);
    let (store, hosts) = Default::default();
    Ground { world, store, hosts, manifests: Manifests::of(shape), judge: Judge::new() }
}

/// A settled cluster, or the script that failed to make one.
type Founded = Arc<OnceLock<Result<Ground, Script>>>;

/// It depends on the shape alone, so a history is the same whether or not it is the first to ask.
fn founded(shape: Shape) -> Founded {
    static FOUNDED: Mutex<BTreeMap<Shape, Founded>> = Mutex::new(BTreeMap::new());
    let founded = FOUNDED.lock().unwrap_or_else(PoisonError::into_inner).entry(shape).or_default().clone();
    founded.get_or_init(|| {
        let setting = Setting { from_scratch: true, ..Setting::default() };
        let script = Script { seed: 0, shape, setting, events: Vec::new() };
        let Outcome { failure: None, mut ground, .. } = play(&script) else { return Err(script) };
        ground.store.compact();
        create_indexes(&mut ground);
        Ok(ground)
    });
    founded
}

/// One with a replica if there is a node for that, and one without.
fn create_indexes(ground: &mut Ground) {
    for node in ground.judge.truth.iter().filter_map(|truth| truth.members.first()?.node) {
        for (name, replicas) in [("single", 0), ("double", 1)] {
            _ = ground.world.create_index(node, "a", name, replicas);
        }
    }
}

fn perform(script: &Script, mut ground: Ground, narrated: bool) -> Outcome {
    ground.world.set_delays(if script.setting.real_delays { Delays::default() } else { FAST_MACHINE });
    // Plan ids and the jitter of pauses come from this.
    fastrand::seed(script.seed);
    let runtime = Builder::new_current_thread()
        .enable_time()
        .start_paused(true)
        .rng_seed(RngSeed::from_bytes(&script.seed.to_le_bytes()))
        .unhandled_panic(UnhandledPanic::ShutdownRuntime)
        .build()
        .expect("a runtime without I/O needs nothing of the system");
    let history = Stage::new(script.clone(), ground, narrated).run(|stage| {
        stage.tell(ballast_referee::Fact::Stalled);
        if stage.script.setting.from_scratch {
            stage.install();
        }
        stage.start_control_plane();
        stage.start_agent();
        stage.await_cue();
    });
    let panicked = catch_unwind(AssertUnwindSafe(|| runtime.block_on(history))).is_err();
    drop(runtime);
    let mut stage = Stage::strike().expect("the history has set its stage");
    if panicked {
        stage.fail("panic: its message is on standard error".into());
    }
    stage.tally.virtual_seconds = stage.elapsed() / 1000;
    Outcome {
        failure: stage.verdict.and_then(Result::err),
        tally: stage.tally,
        story: stage.story.unwrap_or_default(),
        writes: stage.progress.writes,
        ground: stage.ground,
    }
}
