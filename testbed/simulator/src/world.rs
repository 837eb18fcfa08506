//! The world: every node and cluster, and the calls that drive them.

use crate::{
    ClusterTruth, Delays, Disk, Fault, Happening, Millis, NodeConfig, NodeId, Reply, Request, RequestId,
};

/// Any number of nodes and the clusters that they form. Every call acts at the time last given to
/// [`advance`](Self::advance). Calls that name a killed node do nothing.
#[allow(dead_code)]
pub struct World {
    now: Millis,
    delays: Delays,
}

#[allow(unused_variables)]
impl World {
    /// An empty world at time 0.
    pub fn new(seed: u64, delays: Delays) -> Self {
        Self { now: 0, delays }
    }

    /// Sets how many vBuckets the buckets created from now on have. The default is 1024.
    pub fn set_vbuckets(&mut self, count: u16) {}

    /// Sets the Unix time, in milliseconds, that virtual time 0 has in logs and reports.
    pub fn set_epoch(&mut self, unix_millis: u64) {}

    /// The present virtual time.
    pub fn now(&self) -> Millis {
        self.now
    }

    /// Runs all that is due up to `now`. Time never goes back.
    pub fn advance(&mut self, now: Millis) {
        self.now = self.now.max(now);
    }

    /// When something next happens by itself; `None` in a world at rest.
    pub fn next_wakeup(&self) -> Option<Millis> {
        None
    }

    /// Starts a server process. Its port opens after the boot delay.
    pub fn boot(&mut self, config: NodeConfig) -> NodeId {
        NodeId(0)
    }

    /// Ends a process at once, closing its connections, and returns its disk (an empty one if the node
    /// was killed before).
    pub fn kill(&mut self, node: NodeId) -> Disk {
        Disk {}
    }

    /// A copy of a running node's disk.
    pub fn disk(&self, node: NodeId) -> Option<Disk> {
        None
    }

    /// Silently drops all traffic to and from a node, that of clients included: their requests get no
    /// reply until [`reconnect`](Self::reconnect).
    pub fn cut_off(&mut self, node: NodeId) {}

    /// Ends [`cut_off`](Self::cut_off).
    pub fn reconnect(&mut self, node: NodeId) {}

    /// Says whether a DNS name resolves, to the running node with that `dns_name`. At first none does.
    pub fn set_resolvable(&mut self, dns_name: &str, resolves: bool) {}

    /// Whether the node listens on its REST port. It does not while it boots, joins or resets, nor while
    /// its saved name does not resolve at start.
    pub fn port_open(&self, node: NodeId) -> bool {
        false
    }

    /// The ports that opened (`true`) or closed since the last call, in order. A kill closes an open port.
    pub fn take_port_changes(&mut self) -> Vec<(NodeId, bool)> {
        Vec::new()
    }

    /// The running nodes whose [`disk`](Self::disk) changed since the last call.
    pub fn take_disk_changes(&mut self) -> Vec<NodeId> {
        Vec::new()
    }

    /// Sends a request. Its reply shows up in [`take_replies`](Self::take_replies): at once for most,
    /// later for calls that block, such as `addNode`, `failOver` and long polls.
    pub fn request(&mut self, node: NodeId, request: Request) -> RequestId {
        RequestId(0)
    }

    /// The client went away. As on the real server, the work that it asked for goes on.
    pub fn forget(&mut self, request: RequestId) {}

    /// The requests that ended since the last call.
    pub fn take_replies(&mut self) -> Vec<(RequestId, Reply)> {
        Vec::new()
    }

    /// Aims a fault at the nodes, present and future, whose DNS name is `target` or ends in `.target`.
    /// So `cb.default.svc` covers every pod of that cluster. It replaces an earlier fault of the same
    /// kind with the same target.
    pub fn inject(&mut self, target: &str, fault: Fault) {}

    /// Removes the faults that were injected with this target.
    pub fn clear_faults(&mut self, target: &str) {}

    /// Every initialised cluster as it really is.
    pub fn clusters(&self) -> Vec<ClusterTruth> {
        Vec::new()
    }

    /// What happened since the last call, in order.
    pub fn take_happenings(&mut self) -> Vec<Happening> {
        Vec::new()
    }
}
