//! All that the world has to tell its host.

use std::collections::{BTreeMap, BTreeSet};

use crate::{Happening, Millis, NodeId, Reply, RequestId, Response};

#[derive(Clone, Default)]
pub struct Outbox {
    pub replies: Vec<(RequestId, Reply)>,
    pub port_changes: Vec<(NodeId, bool)>,
    pub disk_changes: BTreeSet<NodeId>,
    pub happenings: Vec<Happening>,
    /// The requests whose clients still wait, and the nodes that they were sent to.
    open: BTreeMap<RequestId, NodeId>,
    scheduled: BTreeMap<(Millis, RequestId), Response>,
    /// The replies that each cut-off node cannot deliver.
    held: BTreeMap<NodeId, Vec<(RequestId, Reply)>>,
}

impl Outbox {
    pub fn open(&mut self, request: RequestId, node: NodeId) {
        self.open.insert(request, node);
    }

    pub fn is_open(&self, request: RequestId) -> bool {
        self.open.contains_key(&request)
    }

    pub fn forget(&mut self, request: RequestId) {
        self.open.remove(&request);
        self.replies.retain(|(id, _)| *id != request);
    }

    pub fn respond(&mut self, request: RequestId, response: Response) {
        self.reply(request, Reply::Response(response));
    }

    pub fn reply(&mut self, request: RequestId, reply: Reply) {
        let Some(node) = self.open.get(&request) else { return };
        if let Some(held) = self.held.get_mut(node) {
            held.push((request, reply));
        } else {
            self.open.remove(&request);
            self.replies.push((request, reply));
        }
    }

    pub fn respond_at(&mut self, at: Millis, request: RequestId, response: Response) {
        self.scheduled.insert((at, request), response);
    }

    pub fn next_scheduled(&self) -> Option<Millis> {
        self.scheduled.first_key_value().map(|((at, _), _)| *at)
    }

    pub fn send_scheduled(&mut self, now: Millis) {
        while let Some(entry) = self.scheduled.first_entry().filter(|entry| entry.key().0 <= now) {
            let ((_, request), response) = entry.remove_entry();
            self.respond(request, response);
        }
    }

    pub fn hold(&mut self, node: NodeId) {
        self.held.entry(node).or_default();
    }

    pub fn release(&mut self, node: NodeId) {
        for (request, reply) in self.held.remove(&node).unwrap_or_default() {
            self.reply(request, reply);
        }
    }

    /// Closes every connection to a node that died.
    pub fn close_all(&mut self, node: NodeId) {
        self.held.remove(&node);
        self.disk_changes.remove(&node);
        let closed = self.open.extract_if(.., |_, to| *to == node);
        self.replies.extend(closed.map(|(request, _)| (request, Reply::Dropped)));
    }
}
