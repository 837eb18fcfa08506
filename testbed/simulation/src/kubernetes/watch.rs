//! Selectors, and the watches that are open.

use bytes::Bytes;
use serde_json::Value;
use tokio::sync::mpsc::{self, UnboundedReceiver, UnboundedSender};

use super::{Kind, Store, name_of};

const EXPIRED: &str = r#"{"type":"ERROR","object":{"kind":"Status","apiVersion":"v1","metadata":{},"status":"Failure","message":"too old resource version","reason":"Expired","code":410}}
"#;

/// As much of the syntax as the agent uses.
#[derive(Default)]
pub struct Selector {
    pub labels: String,
    pub fields: String,
}

impl Selector {
    pub fn matches(&self, object: &Value) -> bool {
        let labels = &object["metadata"]["labels"];
        let has = |term: &str| {
            term.split_once('=').map_or_else(|| !labels[term].is_null(), |(key, value)| labels[key] == value)
        };
        self.fields.strip_prefix("metadata.name=").is_none_or(|name| name == name_of(object))
            && self.labels.split_terminator(',').all(has)
    }
}

struct Watch {
    kind: Kind,
    selector: Selector,
    version: u64,
    events: UnboundedSender<Bytes>,
}

#[derive(Default)]
pub struct Watches {
    open: Vec<Watch>,
    /// How many faults hold every event back.
    pub stalls: u32,
}

impl Watches {
    pub(super) fn open(
        &mut self,
        store: &Store,
        kind: Kind,
        selector: Selector,
        version: u64,
    ) -> UnboundedReceiver<Bytes> {
        let (events, receiver) = mpsc::unbounded_channel();
        self.open.push(Watch { kind, selector, version, events });
        self.feed(store);
        receiver
    }

    pub fn feed(&mut self, store: &Store) {
        if self.stalls == 0 {
            self.open.retain_mut(|watch| watch.feed(store));
        }
    }
}

impl Watch {
    /// Returns whether it is still open.
    fn feed(&mut self, store: &Store) -> bool {
        let Some(changes) = store.changes_after(self.version) else {
            _ = self.events.send(EXPIRED.into());
            return false;
        };
        self.version = store.version();
        for change in changes.iter().filter(|it| it.kind == self.kind && self.selector.matches(&it.new.value))
        {
            let kind = match (change.removed, &change.old) {
                (true, _) => "DELETED",
                (false, None) => "ADDED",
                (false, Some(_)) => "MODIFIED",
            };
            _ = self.events.send(format!("{{\"type\":\"{kind}\",\"object\":{}}}\n", change.new.json).into());
        }
        !self.events.is_closed()
    }
}
