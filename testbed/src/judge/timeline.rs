//! Puts facts from several sources in the order in which they happened.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use ballast_referee::{Fact, Millis};
use jiff::Timestamp;

pub fn millis(time: Timestamp) -> Millis {
    time.as_millisecond().unsigned_abs()
}

pub fn now() -> Millis {
    millis(Timestamp::now())
}

pub struct Entry {
    pub at: Millis,
    /// `NAMESPACE/NAME`, or none for a fact about every cluster.
    pub cluster: Option<String>,
    pub fact: Fact,
    /// The resourceVersion of the Kubernetes object that it was read from.
    version: Option<u64>,
}

/// The facts that have not been judged yet, oldest first.
#[derive(Clone, Default)]
pub struct Timeline(Arc<Mutex<Vec<Entry>>>);

impl Timeline {
    fn entries(&self) -> MutexGuard<'_, Vec<Entry>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn put(&self, at: Millis, cluster: Option<String>, fact: Fact) {
        self.put_versioned(at, None, cluster, fact);
    }

    /// Watches of different kinds overtake each other, but one etcd numbers all their changes. So a change
    /// goes before any that has a higher version, however late it is seen.
    pub fn put_versioned(&self, at: Millis, version: Option<u64>, cluster: Option<String>, fact: Fact) {
        let mut entries = self.entries();
        let is_later = |entry: &Entry| entry.at > at || (version.is_some() && entry.version > version);
        let place = entries.iter().position(is_later).unwrap_or(entries.len());
        let at = entries.get(place).map_or(at, |next| next.at.min(at));
        entries.insert(place, Entry { at, cluster, fact, version });
    }

    pub fn take_until(&self, horizon: Millis) -> Vec<Entry> {
        let mut entries = self.entries();
        let due = entries.partition_point(|entry| entry.at <= horizon);
        entries.drain(..due).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn facts_come_out_by_time_and_kubernetes_changes_by_version() {
        let timeline = Timeline::default();
        timeline.put_versioned(20, Some(8), None, Fact::Requests(3));
        timeline.put_versioned(30, Some(7), None, Fact::Requests(2));
        timeline.put(40, None, Fact::Requests(4));
        timeline.put(10, None, Fact::Requests(1));
        let taken: Vec<_> = timeline.take_until(25).into_iter().map(|entry| (entry.at, entry.fact)).collect();
        assert_eq!(taken, [(10, Fact::Requests(1)), (20, Fact::Requests(2)), (20, Fact::Requests(3))]);
    }
}
