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

#[cfg(test)]
mod tests {
    use ballast_proto::StepEnd;

    use super::*;
    use crate::fixtures::NOW;

    fn observe(outbox: &mut Outbox, name: &str, stream: u64, order: u64) {
        let observation = Observation { name: name.into(), uid: "uid".into(), ..Observation::default() };
        outbox.observed(observation, Ticket { stream, order });
    }

    fn end_step(outbox: &mut Outbox, stream: u64) {
        let result = StepResult {
            cluster: "a".into(),
            order: 1,
            index: 0,
            outcome: StepEnd::Done,
            detail: String::new(),
        };
        outbox.step_ended(Ticket { stream, order: 1 }, result);
    }

    fn drain(outbox: &mut Outbox, stream: u64) -> Vec<String> {
        let mut sent = Vec::new();
        while let Poll::Ready(Some(message)) = outbox.next(stream, NOW) {
            sent.push(match message {
                AgentMessage::Hello { .. } => "hello".into(),
                AgentMessage::ClusterObserved { observation, last_order } => {
                    format!("{} {last_order}", observation.name)
                }
                AgentMessage::ClusterGone { name, .. } => format!("{name} gone"),
                AgentMessage::Synced { names } => format!("synced {}", names.join(" ")),
                AgentMessage::StepResult(_) => "result".into(),
            });
        }
        sent
    }

    /// With `a` and `b`, of which only `a` has been observed.
    fn opened() -> Outbox {
        let mut outbox = Outbox::default();
        ["a", "b"].into_iter().for_each(|name| outbox.add_cluster(name, "uid"));
        outbox.all_added();
        observe(&mut outbox, "a", 0, 0);
        outbox.open();
        assert_eq!(drain(&mut outbox, 1), ["hello", "a 0"]);
        outbox
    }

    #[test]
    fn a_slow_cluster_delays_synced_and_nothing_else() {
        let mut outbox = opened();
        observe(&mut outbox, "b", 0, 0);
        assert_eq!(drain(&mut outbox, 1), ["b 0", "synced a b"]);
    }

    #[test]
    fn only_the_latest_observation_is_sent_and_never_twice() {
        let mut outbox = opened();
        (1..=3).for_each(|order| observe(&mut outbox, "a", 1, order));
        end_step(&mut outbox, 1);
        assert_eq!(drain(&mut outbox, 1), ["result", "a 3"]);
        observe(&mut outbox, "a", 1, 3);
        assert!(drain(&mut outbox, 1).is_empty());
    }

    #[test]
    fn a_new_stream_hears_nothing_of_the_old_ones_orders() {
        let mut outbox = opened();
        observe(&mut outbox, "a", 1, 5);
        outbox.remove_cluster("b");
        let second = outbox.open();
        end_step(&mut outbox, 1);
        assert_eq!(outbox.next(1, NOW), Poll::Ready(None));
        assert_eq!(drain(&mut outbox, second), ["hello", "a 0", "synced a"]);
    }

    #[test]
    fn a_late_word_from_a_deleted_resource_is_not_taken_for_its_successors() {
        let mut outbox = opened();
        outbox.remove_cluster("a");
        outbox.add_cluster("a", "successor");
        observe(&mut outbox, "a", 1, 1);
        assert_eq!(drain(&mut outbox, 1), ["a gone"]);
    }
}
