//! The subcommands `up`, `fault`, `report` and `tools`.

use std::io::Write;
use std::path::{Path, PathBuf};

use anyhow::Result;
use tokio::signal::unix::{SignalKind, signal};

use super::control::{self, Call};
use super::tools::Tools;
use super::{Bed, Fault, Options, shell_word};

/// Which running bed is meant.
#[derive(Debug, clap::Args)]
pub struct Target {
    /// The folder that was given to `up`
    #[arg(long, value_name = "D")]
    dir: PathBuf,
}

/// Resolves on SIGTERM or SIGINT. They stop being fatal as soon as this returns.
pub fn stop_signal() -> Result<impl Future<Output = ()>> {
    let (mut terminate, mut interrupt) = (signal(SignalKind::terminate())?, signal(SignalKind::interrupt())?);
    Ok(async move {
        tokio::select! {
            _ = terminate.recv() => {}
            _ = interrupt.recv() => {}
        }
    })
}

pub async fn up(options: Options) -> Result<()> {
    let mut stop = std::pin::pin!(stop_signal()?);
    let bed = tokio::select! {
        bed = Bed::start_unannounced(options) => bed?,
        () = &mut stop => return Ok(()),
    };
    let outcome = tokio::select! {
        failure = judge_until_broken(&bed) => failure,
        () = stop => Ok(()),
    };
    bed.shutdown().await;
    outcome
}

async fn judge_until_broken(bed: &Bed) -> Result<()> {
    let _judge = crate::judge::Judge::start(bed).await?;
    bed.announce()?;
    // Whoever started the bed may have stopped reading, which is no reason to end it.
    let _ = writeln!(std::io::stdout(), "The bed is ready. To use it:\n  . {}", shell_word(&bed.env_file()));
    Err(bed.broken().await)
}

pub async fn fault(target: &Target, fault: Fault) -> Result<()> {
    fault.check()?;
    control::call(&target.dir, &Call::Inject(fault)).await.map(drop)
}

pub async fn report(target: &Target) -> Result<()> {
    let report = control::call(&target.dir, &Call::Report).await?;
    Ok(writeln!(std::io::stdout(), "{report:#}")?)
}

pub async fn tools() -> Result<()> {
    let tools = Tools::ensure().await?;
    Ok(tools.all().map(Path::display).iter().try_for_each(|path| writeln!(std::io::stdout(), "{path}"))?)
}
