//! What waits for a cluster's owner. Posting never blocks.

use std::{
    mem,
    sync::{Arc, Mutex, MutexGuard, PoisonError},
    time::Duration,
};

use ballast_model::{Observation, PlanId, Time};
use ballast_proto::StepResult;
use tokio::{
    sync::{Notify, oneshot},
    time::Instant,
};
use tonic::Status;

use super::{Session, Verb};

const EVENTS_MAX: usize = 4096;

pub enum Event {
    Observed(Sighting),
    StepEnded(Arc<Session>, StepResult),
    /// Without a UID, whichever resource has the name.
    Gone {
        uid: Option<String>,
    },
    Verb {
        plan: PlanId,
        verb: Verb,
        reply: oneshot::Sender<Result<(), Status>>,
    },
}

/// An observation, with where and when it arrived.
pub struct Sighting {
    pub session: Arc<Session>,
    pub observation: Arc<Observation>,
    pub last_order: u64,
    pub received: Instant,
}

impl Sighting {
    /// The time on the agent's clock, which is the one that every time in the observation is on.
    pub fn now(&self) -> Time {
        self.observation.observed_at + self.received.elapsed()
    }

    /// When the agent's clock will show `time`, or sooner if that is far off.
    pub fn instant_of(&self, time: Time) -> Instant {
        // The floor keeps a time that has already passed from making a busy loop.
        Instant::now() + time.since(self.now()).clamp(Duration::from_millis(1), Duration::from_secs(3600))
    }
}

#[derive(Default)]
pub struct Mailbox {
    events: Mutex<Vec<Event>>,
    bell: Notify,
}

impl Mailbox {
    /// An observation takes the place of any that has not been read.
    pub fn post(&self, event: Event) -> Result<(), Status> {
        let mut events = self.events();
        if matches!(event, Event::Observed(_)) {
            events.retain(|earlier| !matches!(earlier, Event::Observed(_)));
        }
        if events.len() >= EVENTS_MAX {
            return Err(Status::resource_exhausted(format!(
                "{EVENTS_MAX} messages are waiting for one cluster"
            )));
        }
        events.push(event);
        self.ring();
        Ok(())
    }

    pub fn ring(&self) {
        self.bell.notify_one();
    }

    pub async fn rung(&self) {
        self.bell.notified().await;
    }

    pub fn take(&self) -> Vec<Event> {
        mem::take(&mut self.events())
    }

    pub fn is_empty(&self) -> bool {
        self.events().is_empty()
    }

    fn events(&self) -> MutexGuard<'_, Vec<Event>> {
        self.events.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
