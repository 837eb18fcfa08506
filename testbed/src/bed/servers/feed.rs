//! What the bed tells its judges.

use ballast_simulator::{ClusterTruth, Happening};
use tokio::sync::mpsc;

use crate::bed::Fault;

/// Something that the bed saw, with the wall time at which it did.
#[derive(Clone, Debug)]
pub struct Record {
    pub at: jiff::Timestamp,
    pub event: Event,
}

/// What a [`Record`] tells.
#[derive(Clone, Debug)]
pub enum Event {
    /// It comes before the truth that results from it.
    Happening(Happening),
    /// Every initialised cluster as it really is, whenever any has changed.
    Truth(Vec<ClusterTruth>),
    /// A fault took effect.
    Fault(Fault),
}

#[derive(Default)]
pub struct Feed {
    subscribers: Vec<mpsc::UnboundedSender<Record>>,
    truth: Vec<ClusterTruth>,
}

impl Feed {
    pub fn subscribe(&mut self) -> mpsc::UnboundedReceiver<Record> {
        let (sender, receiver) = mpsc::unbounded_channel();
        let _ = sender.send(Record { at: jiff::Timestamp::now(), event: Event::Truth(self.truth.clone()) });
        self.subscribers.push(sender);
        receiver
    }

    pub fn publish(&mut self, event: Event) {
        let record = Record { at: jiff::Timestamp::now(), event };
        self.subscribers.retain(|subscriber| subscriber.send(record.clone()).is_ok());
    }

    pub fn publish_truth(&mut self, truth: Vec<ClusterTruth>) {
        if truth != self.truth {
            self.truth.clone_from(&truth);
            self.publish(Event::Truth(truth));
        }
    }
}
