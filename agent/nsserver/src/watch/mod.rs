//! Follows one cluster. `state`, `source`, `schedule` and `tracker` decide; `probe`, `reading` and `driver` ask.

mod driver;
pub(crate) mod probe;
pub(crate) mod reading;
mod schedule;
mod source;
mod state;
pub(crate) mod tracker;

use std::{collections::BTreeMap, sync::Arc, time::Duration};

use ballast_model::{MemberName, Pace, Probe, Server, Step, Time};
pub(crate) use driver::Shared;
use reading::Reading;
pub(crate) use state::State;
use tokio::{sync::watch, task::AbortHandle, time::timeout};

use crate::{Client, Context, Failure, Targets, perform};

/// Reached only if the cluster never holds still for the length of a reading, or one source after another stalls.
const READING_WAIT_MAX: Duration = Duration::from_secs(15);

/// What ns_server says about a cluster.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Sight {
    pub server: Server,
    /// One for each member in the targets.
    pub members: BTreeMap<MemberName, MemberSight>,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct MemberSight {
    /// The pod that was probed. Of any other pod, the probe says nothing.
    pub pod_uid: Option<String>,
    pub probe: Probe,
    pub down_since: Option<Time>,
}

/// Follows one cluster in the background, until it is dropped. Share it in an `Arc`.
pub struct Watcher {
    shared: Arc<Shared>,
    driver: AbortHandle,
}

impl Watcher {
    /// Needs a tokio runtime.
    pub fn start(client: Client, targets: Targets, pace: Pace) -> Self {
        let shared = Arc::new(Shared::new(client, pace));
        shared.update(|state, now| state.retarget(targets, now));
        Self { driver: tokio::spawn(Arc::clone(&shared).drive()).abort_handle(), shared }
    }

    /// Takes effect before it returns, and costs nothing if the targets are the same.
    pub fn set_targets(&self, targets: Targets) {
        if self.shared.state.borrow().targets != targets {
            self.shared.update(|state, now| state.retarget(targets, now));
        }
    }

    /// Notified only when the sight differs from the last.
    pub fn subscribe(&self) -> watch::Receiver<Sight> {
        self.shared.sight.subscribe()
    }

    /// Probes every member and reads the view now. The result is published too.
    pub async fn refresh(&self) -> Sight {
        let shared = &self.shared;
        let asked = shared.update(|state, _| state.want_probes().max(state.want_reading()));
        shared.until(|state| state.has_probed_since(asked).then_some(())).await;
        // The probes may have shown that the reading is behind, or that there is a better source.
        let probed = shared.update(|state, _| state.ticket());
        let sight = shared.until(|state| {
            let fresh = state.has_read_since(asked) && state.is_reading_current();
            (fresh || state.has_read_since(probed)).then(|| state.sight().clone())
        });
        timeout(READING_WAIT_MAX, sight).await.unwrap_or_else(|_| Sight {
            server: Server::Unknown { since: (shared.client.clock)() },
            members: shared.sight.borrow().members.clone(),
        })
    }

    /// Carries out `Initialise`, `AddNode`, `FailOver`, `Recover`, `Eject`, `Rebalance`, `StopRebalance`,
    /// `CreateBucket` or `Configure` on the present targets, and rejects any other step. It checks no guard.
    /// Each is safe to repeat, and after `Ok` the next [`Self::refresh`] shows its effect.
    pub async fn perform(&self, step: &Step, context: &Context) -> Result<(), Failure> {
        perform::perform(&self.shared, step, context).await
    }
}

impl Drop for Watcher {
    fn drop(&mut self) {
        self.driver.abort();
    }
}

impl Shared {
    /// Reads the view now, without waiting for members that have no part in it.
    pub(crate) async fn look(&self) -> Option<Arc<Reading>> {
        let asked = self.update(|state, _| state.want_reading());
        let reading = self.until(|state| state.has_read_since(asked).then(|| state.reading().cloned()));
        timeout(READING_WAIT_MAX, reading).await.ok().flatten()
    }
}

#[cfg(test)]
impl Watcher {
    /// The jobs that would be started at `time` if nothing happened before. They are not run.
    pub(crate) fn due_at(&self, time: tokio::time::Instant) -> Vec<String> {
        let agenda = self.shared.update(|state, _| state.take_agenda(&self.shared.client, time).jobs);
        agenda.iter().map(|(_, job)| format!("{job:?}")).collect()
    }
}
