//! The agent as a process.

use std::{
    io::{IsTerminal, stderr},
    path::PathBuf,
    process::ExitCode,
};

use ballast_agent::Surroundings;
use ballast_model::{Pace, text};
use ballast_proto::Connection;
use clap::Parser;
use tokio::signal::unix::{SignalKind, signal};
use tracing::{error, info, level_filters::LevelFilter};
use tracing_subscriber::EnvFilter;

/// Runs the Couchbase clusters of one namespace for a Ballast control plane.
///
/// Kubernetes is found through KUBECONFIG, or else the pod's ServiceAccount. RUST_LOG sets the log level.
#[derive(Parser)]
#[command(version)]
struct Options {
    /// The connection file from `ballastctl agent invite`, which also names the namespace
    #[arg(long, value_name = "FILE")]
    connection: PathBuf,
    /// Divides pauses and deadlines, to keep step with a simulated server
    #[arg(long, value_name = "X", default_value = "1")]
    speed: Pace,
}

#[tokio::main]
async fn main() -> ExitCode {
    match run(Options::parse()).await {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            error!("{}", text::printable(&format!("{error:#}")));
            ExitCode::FAILURE
        }
    }
}

async fn run(options: Options) -> anyhow::Result<()> {
    let filter = EnvFilter::builder().with_default_directive(LevelFilter::INFO.into()).from_env_lossy();
    // kube logs the body of an answer that it cannot parse, which may be a Secret.
    let filter = filter.add_directive("kube_client=off".parse()?);
    let colour = stderr().is_terminal();
    tracing_subscriber::fmt()
        .with_env_filter(filter)
        .with_writer(stderr)
        .with_ansi(colour)
        .with_target(false)
        .init();

    let (mut terminate, mut interrupt) = (signal(SignalKind::terminate())?, signal(SignalKind::interrupt())?);
    let agent = async {
        ballast_agent::run(Surroundings::real(Connection::load(&options.connection)?).await?, options.speed)
            .await
    };
    // Nothing needs finishing: every intent is in the ledger, and every step is safe to repeat.
    tokio::select! {
        result = agent => return result,
        _ = terminate.recv() => {}
        _ = interrupt.recv() => {}
    }
    info!("stopping");
    Ok(())
}
