//! The bed's background tasks, and the alarm that any part may raise.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use anyhow::{Result, anyhow, bail};
use tokio::sync::watch;
use tokio::task::JoinSet;

/// Long enough for a machine that is busy with several beds and a compiler.
const START_DEADLINE: Duration = Duration::from_secs(180);

/// Locks a mutex even if a holder has panicked, so that a broken bed can still be shut down.
pub fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Keeps the first reason for which the bed can no longer be trusted.
#[derive(Clone, Default)]
pub struct Alarm(Arc<watch::Sender<Option<String>>>);

impl Alarm {
    pub fn raise(&self, cause: &anyhow::Error) {
        self.0.send_modify(|first| {
            first.get_or_insert_with(|| format!("{cause:#}"));
        });
    }

    pub async fn raised(&self) -> anyhow::Error {
        let mut receiver = self.0.subscribe();
        let cause = receiver.wait_for(Option::is_some).await.ok().and_then(|cause| cause.clone());
        anyhow!(cause.unwrap_or_default())
    }
}

/// Tasks that end with this value. One that fails or panics raises the alarm.
#[derive(Default)]
pub struct Tasks {
    running: Mutex<JoinSet<()>>,
    pub alarm: Alarm,
}

impl Tasks {
    pub fn spawn(&self, name: &'static str, task: impl Future<Output = Result<()>> + Send + 'static) {
        let alarm = self.alarm.clone();
        let task = futures::FutureExt::catch_unwind(std::panic::AssertUnwindSafe(task));
        lock(&self.running).spawn(async move {
            if let Err(error) = task.await.unwrap_or_else(|_| Err(anyhow!("it panicked"))) {
                alarm.raise(&error.context(format!("the bed's {name} failed")));
            }
        });
    }

    pub async fn stop(&self) {
        let mut running = std::mem::take(&mut *lock(&self.running));
        running.shutdown().await;
    }
}

/// Repeats a check on something that is starting and offers nothing to watch, until it succeeds.
pub async fn until_ok<T, F>(what: &str, mut check: impl FnMut() -> F) -> Result<T>
where
    F: Future<Output = Result<T>>,
{
    let deadline = tokio::time::Instant::now() + START_DEADLINE;
    let mut last = anyhow!("no answer");
    while let Ok(outcome) = tokio::time::timeout_at(deadline, check()).await {
        match outcome {
            Ok(value) => return Ok(value),
            Err(error) => last = error,
        }
        if tokio::time::Instant::now() >= deadline {
            break;
        }
        tokio::time::sleep(Duration::from_millis(50)).await;
    }
    bail!("waited {} s for {what}: {last:#}", START_DEADLINE.as_secs())
}
