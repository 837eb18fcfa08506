//! What a bed is made of.

use std::path::PathBuf;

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
    #[arg(long, value_name = "N", default_value_t = HOSTS_DEFAULT, value_parser = clap::value_parser!(u8).range(1..=200))]
    pub hosts: u8,
    /// Divides the simulated server's delays and Ballast's own pauses and deadlines
    #[arg(long, value_name = "X", default_value_t = 1.0, value_parser = parse_speed)]
    pub speed: f64,
    /// Install the CustomResourceDefinitions in this file or folder instead of Ballast's
    #[arg(long, value_name = "FILE")]
    pub crds: Option<PathBuf>,
}

const HOSTS_DEFAULT: u8 = 3;

impl Options {
    /// Three hosts, real time, with Ballast.
    pub fn new(dir: impl Into<PathBuf>) -> Self {
        Self { dir: dir.into(), bare: false, hosts: HOSTS_DEFAULT, speed: 1.0, crds: None }
    }
}

/// A clap value parser for `--speed`.
pub fn parse_speed(text: &str) -> Result<f64, String> {
    let speed = text.parse().ok().filter(|speed| (0.01..=1000.0).contains(speed));
    speed.ok_or_else(|| "expected a number from 0.01 to 1000".to_owned())
}
