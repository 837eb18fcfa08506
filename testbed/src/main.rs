//! Real Kubernetes, a simulated Couchbase Server and a referee.

use std::io::IsTerminal;
use std::process::ExitCode;

use ballast_testbed::bed::{Fault, Options, commands};
use ballast_testbed::{bench, demo, scenario, simulate};
use clap::Parser;
use tracing_subscriber::EnvFilter;

/// Most of a simulation's time goes into small allocations.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// Real Kubernetes, a simulated Couchbase Server and a referee
#[derive(Parser)]
#[command(version)]
enum Command {
    /// Run a bed until SIGTERM or SIGINT
    Up(Options),
    /// Break or mend something in a running bed
    Fault {
        #[command(flatten)]
        bed: commands::Target,
        #[command(subcommand)]
        fault: Fault,
    },
    /// Print what the referee has seen in a running bed, as JSON
    Report(commands::Target),
    /// Play scenarios under the referee; exit 0 if all pass
    Run(scenario::Args),
    /// Play the three founding scenarios, narrated, and leave the bed up
    Demo(demo::Args),
    /// Play fault histories on a virtual clock; exit 0 if all pass
    Simulate(simulate::Args),
    /// Measure how fast Ballast reacts
    Bench(bench::Args),
    /// Install etcd and Kubernetes unless they are on PATH, and print where they are
    Tools,
}

#[tokio::main]
async fn main() -> ExitCode {
    let command = Command::parse();
    let filter = EnvFilter::try_from_default_env().unwrap_or_else(|_| "ballast_testbed=info".into());
    let log = tracing_subscriber::fmt().with_env_filter(filter).with_writer(std::io::stderr);
    log.with_ansi(std::io::stderr().is_terminal()).with_target(false).init();
    let outcome = match command {
        Command::Up(options) => commands::up(options).await,
        Command::Fault { bed, fault } => commands::fault(&bed, fault).await,
        Command::Report(bed) => commands::report(&bed).await,
        Command::Run(args) => scenario::run(args).await,
        Command::Demo(args) => demo::run(args).await,
        // Each history has a runtime of its own.
        Command::Simulate(args) => tokio::task::block_in_place(|| simulate::run(args)),
        Command::Bench(args) => bench::run(args).await,
        Command::Tools => commands::tools().await,
    };
    match outcome {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("error: {error:#}");
            ExitCode::FAILURE
        }
    }
}
