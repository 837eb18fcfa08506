//! Inspect Ballast's clusters and approve its plans.

mod client;
mod commands;
mod output;
mod render;
mod validate;

use std::{io, path::PathBuf, process::ExitCode};

use anyhow::Result;
use clap::{Parser, Subcommand};

use crate::{
    client::Client,
    commands::{agent, cluster, plan},
    output::{Format, Output},
};

/// What a shell reports for a program that SIGPIPE ended.
const EXIT_CLOSED_PIPE: u8 = 141;

/// Inspect Ballast's clusters and approve its plans.
#[derive(Parser)]
#[command(version)]
struct Cli {
    #[command(subcommand)]
    command: Command,
    #[command(flatten, next_help_heading = "Global options")]
    options: Options,
}

#[derive(clap::Args)]
struct Options {
    /// The connection file [default: ~/.config/ballast/config.yaml]
    #[arg(long, global = true, env = "BALLAST_CONFIG", value_name = "FILE")]
    config: Option<PathBuf>,
    /// How to print the result
    #[arg(short, long, global = true, value_enum, default_value_t, value_name = "FORMAT")]
    output: Format,
    /// Print ids alone
    #[arg(short, long, global = true)]
    quiet: bool,
    /// Do not ask before acting
    #[arg(short, long, global = true)]
    yes: bool,
}

#[derive(Subcommand)]
enum Command {
    /// See how clusters are, and why
    #[command(subcommand)]
    Cluster(cluster::Command),
    /// Read, approve and follow plans
    #[command(subcommand)]
    Plan(plan::Command),
    /// List and invite agents
    #[command(subcommand)]
    Agent(agent::Command),
    /// Check manifests offline; exits with 0 if they are valid and 1 if not
    Validate(validate::Arguments),
}

#[tokio::main(flavor = "current_thread")]
async fn main() -> ExitCode {
    match run(Cli::parse()).await {
        Ok(code) => code,
        Err(error) if is_closed_pipe(&error) => ExitCode::from(EXIT_CLOSED_PIPE),
        Err(error) => {
            // With standard error gone too, the exit code is all that is left to say it.
            output::remark(&render::error(&error)).ok();
            ExitCode::FAILURE
        }
    }
}

async fn run(Cli { command, options }: Cli) -> Result<ExitCode> {
    let output = Output { format: options.output, quiet: options.quiet };
    let client = || Client::open(options.config);
    match command {
        Command::Cluster(command) => cluster::run(command, &client()?, output).await?,
        Command::Plan(command) => plan::run(command, &client()?, output, options.yes).await?,
        Command::Agent(command) => agent::run(command, &client()?, output).await?,
        Command::Validate(arguments) => return validate::run(&arguments, output),
    }
    Ok(ExitCode::SUCCESS)
}

fn is_closed_pipe(error: &anyhow::Error) -> bool {
    error.downcast_ref::<io::Error>().is_some_and(|error| error.kind() == io::ErrorKind::BrokenPipe)
}
