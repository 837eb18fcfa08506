//! `ballast-testbed simulate`.

use std::num::NonZero;
use std::time::{Duration, Instant};

use anyhow::{Result, bail, ensure};
use ballast_simulation::{Campaign, Failed, Script, narrate};

/// Shrinking takes time, and one fault often fails many histories.
const STORIES_MAX: usize = 3;

#[derive(clap::Args)]
pub struct Args {
    /// How many histories to play
    #[arg(long, value_name = "N", default_value = "1000")]
    histories: NonZero<u64>,
    /// The first history's seed. The others count up from it
    #[arg(long, value_name = "S", default_value = "0")]
    seed: u64,
    /// Begin no history after so many minutes
    #[arg(long, value_name = "M")]
    minutes: Option<u32>,
    /// Begin no history once so many have failed
    #[arg(long, value_name = "N", default_value = "1")]
    failures: NonZero<usize>,
    /// How many histories to play at once [default: one on each core]
    #[arg(long, value_name = "N")]
    jobs: Option<NonZero<usize>>,
    /// Fail unless every planner rule, kind of step and kind of event is reached
    #[arg(long)]
    reach_all: bool,
    /// Print the whole story of the one history with that seed
    #[arg(long, conflicts_with_all = ["histories", "minutes"])]
    story: bool,
    /// Print the whole story of a script, given as the JSON that a failure prints
    #[arg(long, value_name = "JSON", conflicts_with_all = ["histories", "minutes", "seed"], value_parser = |json: &str| serde_json::from_str::<Script>(json))]
    script: Option<Script>,
}

pub fn run(args: Args) -> Result<()> {
    if let Some(script) = args.script.or_else(|| args.story.then(|| Script::draw(args.seed))) {
        let outcome = narrate(&script);
        println!("{}\n{}", serde_json::to_string(&script)?, outcome.story.join("\n"));
        return outcome.failure.map_or(Ok(()), |failure| bail!("it fails {failure}"));
    }
    let campaign = Campaign {
        seeds: args.seed..args.seed.saturating_add(args.histories.get()),
        time_limit: args.minutes.map(|minutes| Duration::from_mins(minutes.into())),
        failures_max: args.failures.get(),
        threads: args.jobs.map_or_else(std::thread::available_parallelism, Ok)?,
    };
    let began = Instant::now();
    let summary = campaign.run();
    let (seconds, tally, failed) = (began.elapsed().as_secs_f64(), &summary.tally, summary.failures.len());
    println!("{tally}");
    for (at, (seed, failure)) in summary.failures.iter().enumerate() {
        match (at < STORIES_MAX).then(|| Failed::shrink(Script::draw(*seed))).flatten() {
            Some(shrunk) => println!("{shrunk}"),
            None => println!("seed {seed} fails {failure}"),
        }
    }
    println!(
        "{} histories from seed {} in {seconds:.1} s, {failed} failed: {} virtual hours, {} reviews, {} steps, {} requests",
        summary.histories,
        args.seed,
        tally.virtual_seconds / 3600,
        tally.reviews,
        tally.steps_ordered,
        tally.requests
    );
    ensure!(failed == 0, "{failed} of {} histories failed", summary.histories);
    let unreached = tally.unreached().join(", ");
    ensure!(!args.reach_all || unreached.is_empty(), "no history reached {unreached}");
    Ok(())
}
