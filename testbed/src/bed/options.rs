//! What a bed is made of.

use std::ops::RangeInclusive;
use std::path::PathBuf;

use anyhow::{Context, ensure};

/// The choices behind `ballast-testbed up` and [`Bed::start`](super::Bed::start).
#[derive(Clone, Debug, clap::Args)]
pub struct Options {
    /// Folder for the bed's state and logs: new, empty, or left by an earlier bed
    #[arg(long, value_name = "D")]
    pub dir: PathBuf,
    /// Leave Ballast out, so that another operator can be run and judged
    #[arg(long)]
    pub bare: bool,
    /// Number of Kubernetes nodes, named host-0, host-1, ... and spread over zone-a, zone-b and zone-c
    #[arg(long, value_name = "N", default_value_t = HOSTS_DEFAULT)]
    pub hosts: u8,
    /// How many times faster than real time the simulated servers and Ballast's timers run
    #[arg(long, value_name = "X", default_value_t = 1.0, value_parser = parse_speed)]
    pub speed: f64,
    /// Install the CustomResourceDefinitions in this file or folder instead of Ballast's
    #[arg(long, value_name = "FILE")]
    pub crds: Option<PathBuf>,
}

const HOSTS_DEFAULT: u8 = 3;
const SPEEDS: RangeInclusive<f64> = 0.01..=1000.0;
const SPEED_ADVICE: &str = "the speed must be a number from 0.01 to 1000";

impl Options {
    /// Three hosts, real time, with Ballast.
    pub fn new(dir: impl Into<PathBuf>) -> Self {
        Self { dir: dir.into(), bare: false, hosts: HOSTS_DEFAULT, speed: 1.0, crds: None }
    }

    pub(super) fn check(&self) -> anyhow::Result<()> {
        ensure!((1..=200).contains(&self.hosts), "a bed has from 1 to 200 hosts, not {}", self.hosts);
        ensure!(SPEEDS.contains(&self.speed), SPEED_ADVICE);
        if let Some(crds) = &self.crds {
            crds.metadata().with_context(|| format!("cannot read --crds {crds:?}"))?;
        }
        Ok(())
    }
}

/// A clap value parser for `--speed`.
pub fn parse_speed(text: &str) -> Result<f64, String> {
    let speed = text.parse().ok().filter(|speed| SPEEDS.contains(speed));
    speed.ok_or_else(|| SPEED_ADVICE.to_owned())
}
