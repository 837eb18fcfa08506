//! `ballastctl cluster`.

use std::{ops::ControlFlow, time::Duration};

use anyhow::{Result, anyhow};
use ballast_model::{Phase, text::printable};
use ballast_proto::ClusterView;
use jiff::SignedDuration;
use serde::Serialize;

use super::now;
use crate::{
    client::{Client, Event},
    output::Output,
    render::{self, Page, Tone},
};

#[derive(clap::Subcommand)]
pub enum Command {
    /// List the clusters
    List,
    /// Show a cluster's health and members
    Show(Name),
    /// Say what stands between a cluster and its manifest
    Why(Name),
    /// Wait for a cluster, which need not exist yet; exit 1 on time-out
    Wait(Wait),
}

#[derive(clap::Args)]
pub struct Name {
    /// NAME, NAMESPACE/NAME or SITE/NAMESPACE/NAME
    cluster: String,
}

#[derive(clap::Args)]
pub struct Wait {
    #[command(flatten)]
    name: Name,
    /// What to wait for
    #[arg(long = "for", value_enum, default_value = "settled")]
    goal: Goal,
    /// How long to wait, such as 90s, 10m or 1h30m
    #[arg(long, default_value = "10m", value_parser = timeout)]
    timeout: Duration,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Goal {
    /// It is what its manifest asks for
    Settled,
    /// It serves, whatever changes are under way or wait
    Available,
}

#[derive(Serialize)]
struct Document<'a> {
    /// The report's phase, unless that is out of date.
    state: String,
    #[serde(flatten)]
    cluster: &'a ClusterView,
}

impl<'a> From<&'a ClusterView> for Document<'a> {
    fn from(cluster: &'a ClusterView) -> Self {
        Self { state: render::cluster::state(cluster), cluster }
    }
}

pub async fn run(command: Command, client: &Client, output: Output) -> Result<()> {
    let print = |cluster: &ClusterView, text| output.result([&cluster.id], &Document::from(cluster), text);
    match command {
        Command::List => {
            let clusters = client.clusters().await?;
            let documents: Vec<_> = clusters.iter().map(Document::from).collect();
            let ids = clusters.iter().map(|cluster| &cluster.id);
            output.result(ids, &documents, render::cluster::list(&clusters, now()))
        }
        Command::Show(name) => {
            let cluster = client.cluster(&name.cluster).await?;
            print(&cluster, render::cluster::show(&cluster, now()))
        }
        Command::Why(name) => {
            let cluster = client.cluster(&name.cluster).await?;
            print(&cluster, render::cluster::why(&cluster, now()))
        }
        Command::Wait(args) => {
            let cluster = wait(&args, client, output).await?;
            print(&cluster, Page::of(Tone::Good, format!("{} is {}.", cluster.id, args.goal.name())))
        }
    }
}

async fn wait(Wait { name, goal, timeout }: &Wait, client: &Client, output: Output) -> Result<ClusterView> {
    let name = &name.cluster;
    let mut obstacle = String::from("no answer from the control plane yet");
    let mut next_command = String::from("ballastctl cluster list");
    let watch = client.watch_cluster(name, |event| {
        let latest = match event {
            Event::Interrupted(cause) => cause,
            Event::Update(None) => format!("no cluster is named {name}"),
            Event::Update(Some(cluster)) => {
                next_command = format!("ballastctl cluster why {}", cluster.id);
                match goal.obstacle(&cluster) {
                    Some(obstacle) => printable(&obstacle),
                    None => return Ok(ControlFlow::Break(cluster)),
                }
            }
        };
        if latest != obstacle {
            output.progress(&Page::of(Tone::Plain, &latest))?;
            obstacle = latest;
        }
        Ok(ControlFlow::Continue(()))
    });
    tokio::time::timeout(*timeout, watch).await.map_err(|_| {
        let (goal, timeout) = (goal.name(), render::span(*timeout));
        anyhow!("{name} is not {goal} after {timeout}: {obstacle}\nSee more: {next_command}")
    })?
}

impl Goal {
    fn name(self) -> &'static str {
        match self {
            Self::Settled => "settled",
            Self::Available => "available",
        }
    }

    /// What keeps `cluster` from this goal. An absent agent's last state proves nothing.
    fn obstacle(self, cluster: &ClusterView) -> Option<String> {
        let ClusterView { health, report, .. } = cluster;
        match self {
            _ if !cluster.agent_connected => Some(format!("the agent of {} is not connected", cluster.id)),
            Self::Settled => (report.phase != Phase::Settled).then(|| render::cluster::progress(report)),
            Self::Available => (!health.available)
                .then(|| format!("{}; {}", health.unavailable_because, render::cluster::progress(report))),
        }
    }
}

fn timeout(text: &str) -> Result<Duration, &'static str> {
    let duration = text.parse::<SignedDuration>().ok().filter(SignedDuration::is_positive);
    duration
        .map(SignedDuration::unsigned_abs)
        .ok_or("expected a duration above zero, such as 90s, 10m or 1h30m")
}
