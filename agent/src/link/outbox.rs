//! What the control plane has yet to be told. No I/O.

use std::{
    collections::{BTreeMap, VecDeque},
    task::Poll,
};

use ballast_model::{Observation, Time};
use ballast_proto::{AgentMessage, StepResult};

/// With so many unsent the stream is given up, since a new one starts from whole observations.
const QUEUE_MAX: usize = 4096;

/// Names an order. Its id alone does not, because ids start again with every stream.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Ticket {
    pub stream: u64,
    pub order: u64,
}

#[derive(Default)]
pub struct Outbox {
    clusters: BTreeMap<String, Slot>,
    all_added: bool,
    streams_opened: u64,
    stream: Option<Stream>,
}

struct Slot {
    uid: String,
    latest: Option<(Observation, Ticket)>,
}

struct Stream {
    number: u64,
    /// Sent before any observation, in this order.
    queue: VecDeque<AgentMessage>,
    /// The clusters whose latest observation is unsent, in turn, so that a busy one starves no other.
    unsent: VecDeque<String>,
    synced: bool,
}

impl Outbox {
    /// Starts a stream, and returns its number.
    pub fn open(&mut self) -> u64 {
        self.streams_opened += 1;
        self.stream = Some(Stream {
            number: self.streams_opened,
            queue: [AgentMessage::Hello { version: env!("CARGO_PKG_VERSION").into() }].into(),
            unsent: self.clusters.keys().cloned().collect(),
            synced: false,
        });
        self.streams_opened
    }

    pub fn close(&mut self) {
        self.stream = None;
    }

    pub fn add_cluster(&mut self, name: &str, uid: &str) {
        self.clusters.insert(name.into(), Slot { uid: uid.into(), latest: None });
    }

    pub fn remove_cluster(&mut self, name: &str) {
        if let Some(Slot { uid, .. }) = self.clusters.remove(name) {
            self.enqueue(AgentMessage::ClusterGone { name: name.into(), uid });
        }
    }

    pub fn all_added(&mut self) {
        self.all_added = true;
    }

    pub fn observed(&mut self, observation: Observation, last_order: Ticket) {
        let name = observation.name.clone();
        let Some(slot) = self.clusters.get_mut(&name).filter(|slot| slot.uid == observation.uid) else {
            return;
        };
        let latest = Some((observation, last_order));
        if slot.latest != latest {
            slot.latest = latest;
            if let Some(stream) = self.stream.as_mut().filter(|stream| !stream.unsent.contains(&name)) {
                stream.unsent.push_back(name);
            }
        }
    }

    pub fn step_ended(&mut self, ticket: Ticket, result: StepResult) {
        if ticket.stream == self.streams_opened {
            self.enqueue(AgentMessage::StepResult(result));
        }
    }

    fn enqueue(&mut self, message: AgentMessage) {
        self.stream.take_if(|stream| stream.queue.len() >= QUEUE_MAX);
        if let Some(stream) = &mut self.stream {
            stream.queue.push_back(message);
        }
    }

    /// `Ready(None)` once that stream is over.
    pub fn next(&mut self, number: u64, now: Time) -> Poll<Option<AgentMessage>> {
        let Some(stream) = self.stream.as_mut().filter(|stream| stream.number == number) else {
            return Poll::Ready(None);
        };
        if let Some(message) = stream.queue.pop_front() {
            return Poll::Ready(Some(message));
        }
        while let Some(name) = stream.unsent.pop_front() {
            if let Some((observation, ticket)) =
                self.clusters.get(&name).and_then(|slot| slot.latest.as_ref())
            {
                return Poll::Ready(Some(AgentMessage::ClusterObserved {
                    // Any change would have replaced it, so it is true now.
                    observation: Box::new(Observation { observed_at: now, ..observation.clone() }),
                    last_order: if ticket.stream == number { ticket.order } else { 0 },
                }));
            }
        }
        if !stream.synced && self.all_added && self.clusters.values().all(|slot| slot.latest.is_some()) {
            stream.synced = true;
            return Poll::Ready(Some(AgentMessage::Synced {
                names: self.clusters.keys().cloned().collect(),
            }));
        }
        Poll::Pending
    }
}
