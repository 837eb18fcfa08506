//! The subcommand `run`: which scenarios share a bed, and how many play at once.

use std::collections::BTreeSet;
use std::io::{Write, stdout};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering};

use anyhow::{Result, anyhow, bail, ensure};
use futures::stream::{FuturesUnordered, StreamExt};
use tempfile::TempDir;
use tokio::sync::{Mutex, OnceCell, Semaphore};
use tokio::time::Instant;

use super::file::{BedKind, Scenario};
use super::library::SCENARIOS;
use super::play::Player;
use crate::bed::commands::stop_signal;
use crate::bed::{Bed, Options, parse_speed};
use crate::judge::Judge;

pub const SPEED: f64 = 15.0;

#[derive(clap::Args)]
pub struct Args {
    /// Names of built-in scenarios, or paths of files [default: every built-in one]
    #[arg(value_name = "SCENARIO")]
    scenarios: Vec<String>,
    /// Say what each scenario is about, and play none
    #[arg(long)]
    list: bool,
    /// How many play at once on a shared bed; half as many have beds of their own meanwhile
    #[arg(long, value_name = "N", default_value_t = 4, value_parser = clap::value_parser!(u8).range(1..))]
    jobs: u8,
    /// How many times faster than real time the simulated servers and Ballast's timers run
    #[arg(long, value_name = "X", default_value_t = SPEED, value_parser = parse_speed)]
    speed: f64,
}

/// A judged bed in a temporary folder.
pub struct Stage {
    pub bed: Bed,
    pub judge: Judge,
    folder: TempDir,
    kept: AtomicBool,
}

impl Stage {
    pub async fn start(adjust: impl FnOnce(&mut Options)) -> Result<Self> {
        let folder = TempDir::with_prefix("ballast-")?;
        let mut options = Options::new(folder.path());
        adjust(&mut options);
        match Bed::start(options).await {
            Ok(bed) => Ok(Self { judge: Judge::start(&bed).await?, bed, folder, kept: false.into() }),
            Err(error) => Err(error.context(format!("the bed in {} did not start", folder.keep().display()))),
        }
    }

    /// Keeps the folder, for its logs.
    pub fn keep(&self) -> &Path {
        self.kept.store(true, Ordering::Relaxed);
        self.folder.path()
    }

    pub async fn close(mut self) {
        self.bed.shutdown().await;
        self.folder.disable_cleanup(self.kept.into_inner());
    }
}

struct Suite {
    speed: f64,
    /// A bed that did not start fails all its scenarios, without being tried for each.
    shared: OnceCell<Result<Stage, String>>,
    bare: OnceCell<Result<Stage, String>>,
    seats: Semaphore,
    own_beds: Semaphore,
    /// Starting a bed is most of its cost, so several at once would starve the scenarios that are playing.
    starting: Mutex<()>,
}

pub async fn run(args: Args) -> Result<()> {
    let mut names: Vec<_> = args.scenarios.iter().map(String::as_str).collect();
    if names.is_empty() {
        names.extend(SCENARIOS.iter().map(|(name, _)| *name));
    }
    let scenarios = names.into_iter().map(Scenario::load).collect::<Result<Vec<_>>>()?;
    if args.list {
        return Ok(scenarios.iter().try_for_each(|it| writeln!(stdout(), "{:44} {}", it.name, it.about))?);
    }
    let mut taken = BTreeSet::new();
    for scenario in scenarios.iter().filter(|scenario| scenario.bed != BedKind::Own) {
        for cluster in scenario.clusters() {
            ensure!(
                taken.insert(cluster),
                "{} and an earlier scenario both use the cluster {cluster}",
                scenario.name
            );
        }
    }
    let suite = Suite {
        speed: args.speed,
        shared: OnceCell::new(),
        bare: OnceCell::new(),
        seats: Semaphore::new(args.jobs.into()),
        own_beds: Semaphore::new(args.jobs.div_ceil(2).into()),
        starting: Mutex::new(()),
    };
    let stop = stop_signal()?;
    let outcome = tokio::select! {
        outcome = suite.play_all(&scenarios) => outcome,
        () = stop => Err(anyhow!("interrupted")),
    };
    for stage in [suite.shared, suite.bare].into_iter().filter_map(OnceCell::into_inner).flatten() {
        stage.close().await;
    }
    outcome
}

impl Suite {
    async fn play_all(&self, scenarios: &[Scenario]) -> Result<()> {
        let (began, mut passed, mut failed) = (Instant::now(), 0, Vec::new());
        let mut playing = FuturesUnordered::new();
        for scenario in scenarios {
            let crds = scenario.crds_from.as_ref().map(|variable| std::env::var_os(variable).ok_or(variable));
            match crds.transpose() {
                Ok(crds) => playing.push(async move {
                    (&scenario.name, self.play(scenario, crds.map(PathBuf::from)).await)
                }),
                Err(variable) => {
                    writeln!(stdout(), "skipped {}: {variable} names no file of CRDs", scenario.name)?
                }
            }
        }
        while let Some((name, outcome)) = playing.next().await {
            match outcome {
                Ok(began) => {
                    passed += 1;
                    writeln!(stdout(), "passed  {name} ({:.0?})", began.elapsed())?;
                }
                Err(error) => {
                    failed.push(name.as_str());
                    writeln!(
                        stdout(),
                        "FAILED  {name}\n    {}",
                        format!("{error:#}").replace('\n', "\n    ")
                    )?;
                }
            }
        }
        writeln!(stdout(), "{passed} passed and {} failed in {:.0?}", failed.len(), began.elapsed())?;
        ensure!(failed.is_empty(), "these scenarios failed: {}", failed.join(" "));
        Ok(())
    }

    /// Returns when its first step began.
    async fn play(&self, scenario: &Scenario, crds: Option<PathBuf>) -> Result<Instant> {
        let bare = scenario.bed == BedKind::Bare;
        let start = async || {
            let _alone = self.starting.lock().await;
            Stage::start(|options| {
                (options.speed, options.bare, options.crds) = (self.speed, bare, crds.clone())
            })
            .await
        };
        let perform = async |stage: &Stage, seat| {
            let (began, mut player) = (Instant::now(), Player::new(stage, scenario, false));
            player.play().await?;
            // Watching that nothing more happens costs next to nothing.
            drop(seat);
            player.finish().await.map(|()| began)
        };
        if scenario.bed == BedKind::Own {
            let seat = self.own_beds.acquire().await?;
            let stage = start().await?;
            let outcome = perform(&stage, seat).await;
            stage.close().await;
            return outcome;
        }
        let seat = self.seats.acquire().await?;
        let cell = if bare { &self.bare } else { &self.shared };
        match cell.get_or_init(async || start().await.map_err(|error| format!("{error:#}"))).await {
            Ok(stage) => perform(stage, seat).await,
            Err(error) => bail!("{error}"),
        }
    }
}
