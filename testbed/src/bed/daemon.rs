//! A long-running process of the bed, with its log.

use std::fs::{self, File};
use std::os::unix::process::ExitStatusExt;
use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::time::Duration;

use anyhow::{Context, Result, anyhow, bail};
use nix::sys::signal::Signal;
use tokio::process::Command;
use tokio::sync::{mpsc, oneshot};

use super::process::Tethered;
use super::tasks::Tasks;

/// Keeps a process that exits at once with 0 from taking a whole core.
const RESTART_PAUSE: Duration = Duration::from_millis(250);

/// What follows when a person ends the process with `kill`. Any other end breaks the bed.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum WhenKilled {
    Restart,
    BreakTheBed,
}

enum Order {
    Start,
    Kill,
}

/// Orders to a process. Each is answered once it is carried out.
pub struct Daemon(mpsc::UnboundedSender<(Order, oneshot::Sender<()>)>);

impl Daemon {
    pub fn spawn(tasks: &Tasks, mut command: Command, log: PathBuf, when_killed: WhenKilled) -> Result<Self> {
        let file = File::options().create(true).append(true).open(&log);
        let file = file.with_context(|| format!("cannot open {log:?}"))?;
        command.stdin(Stdio::null()).stdout(file.try_clone()?).stderr(file);
        let mut process = Some(Tethered::spawn(&mut command)?);
        let (orders, mut inbox) = mpsc::unbounded_channel::<(Order, oneshot::Sender<_>)>();
        tasks.spawn("supervisor", async move {
            loop {
                tokio::select! {
                    Some(status) = async { Some(process.as_mut()?.child.wait().await) } => {
                        let status = status?;
                        let killed = status.success()
                            || [Signal::SIGKILL, Signal::SIGTERM].iter().any(|&by| status.signal() == Some(by as i32));
                        let program = command.as_std().get_program();
                        if !killed || when_killed == WhenKilled::BreakTheBed {
                            bail!("{program:?} ended ({status}); {log:?} ends with:\n{}", tail(&log));
                        }
                        tracing::info!("{program:?} ended ({status}); starting it again");
                        tokio::time::sleep(RESTART_PAUSE).await;
                        process = Some(Tethered::spawn(&mut command)?);
                    }
                    order = inbox.recv() => {
                        let Some((order, answer)) = order else { return Ok(()) };
                        obey(&order, &mut process, &mut command).await?;
                        let _ = answer.send(());
                    }
                }
            }
        });
        Ok(Self(orders))
    }

    /// Starts the process unless it runs.
    pub async fn start(&self) -> Result<()> {
        self.order(Order::Start).await
    }

    /// Sends SIGKILL and waits for the end.
    pub async fn kill(&self) -> Result<()> {
        self.order(Order::Kill).await
    }

    async fn order(&self, order: Order) -> Result<()> {
        let (answer, answered) = oneshot::channel();
        let _ = self.0.send((order, answer));
        answered.await.map_err(|_| anyhow!("the bed is broken or shut down"))
    }
}

async fn obey(order: &Order, process: &mut Option<Tethered>, command: &mut Command) -> Result<()> {
    match (order, process.as_mut()) {
        (Order::Start, None) => *process = Some(Tethered::spawn(command)?),
        (Order::Kill, Some(running)) => {
            running.kill().await;
            *process = None;
        }
        (Order::Start, Some(_)) | (Order::Kill, None) => {}
    }
    Ok(())
}

fn tail(log: &Path) -> String {
    let bytes = fs::read(log).unwrap_or_default();
    let text = String::from_utf8_lossy(&bytes);
    let lines: Vec<_> = text.lines().collect();
    lines[lines.len().saturating_sub(10)..].join("\n")
}
