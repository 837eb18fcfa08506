//! Runs the simulated Couchbase nodes on the wall clock, behind real sockets.

mod faults;
mod feed;
mod http;
mod state;
#[cfg(test)]
mod tests;
mod tls;

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use anyhow::{Result, bail};
use ballast_simulator::{Delays, Millis, NodeId, Reply, Request, RequestId, World};
pub use faults::Harm;
pub use feed::{Event, Record};
use state::State;
pub use state::{Place, ServerSpec};
use tokio::sync::{Notify, mpsc, watch};
use tokio::time::Instant;

use super::tasks::{Tasks, lock};
use super::{Fault, Name};

#[derive(Clone)]
pub struct Servers(Arc<Shared>);

struct Shared {
    state: Mutex<State>,
    began: Instant,
    speed: f64,
    /// Tells the clock that the next wake-up may have moved.
    disturbed: Notify,
}

impl Servers {
    pub fn start(speed: f64, tasks: &Tasks) -> Result<Self> {
        let epoch = jiff::Timestamp::now().as_millisecond().unsigned_abs();
        let mut world = World::new(epoch, Delays::default());
        world.set_epoch(epoch);
        let (ports, port_changes) = mpsc::unbounded_channel();
        let state = Mutex::new(State::new(world, ports));
        let servers =
            Self(Arc::new(Shared { state, began: Instant::now(), speed, disturbed: Notify::new() }));
        tasks.spawn("simulated clock", servers.clone().keep_time());
        tasks.spawn("simulated network", http::keep_ports(servers.clone(), tls::acceptor()?, port_changes));
        Ok(servers)
    }

    async fn keep_time(self) -> Result<()> {
        loop {
            let due = {
                let mut state = lock(&self.0.state);
                state.advance(self.now());
                state.world.next_wakeup()
            };
            let disturbed = self.0.disturbed.notified();
            match due {
                Some(due) => {
                    let at = self.0.began + Duration::from_millis(due).div_f64(self.0.speed);
                    let _ = tokio::time::timeout_at(at, disturbed).await;
                }
                None => disturbed.await,
            }
        }
    }

    fn now(&self) -> Millis {
        self.0.began.elapsed().mul_f64(self.0.speed).as_millis() as Millis
    }

    /// Acts on the world at the present time.
    fn act<T>(&self, may_change_truth: bool, action: impl FnOnce(&mut State) -> T) -> T {
        let mut state = lock(&self.0.state);
        state.advance(self.now());
        let result = action(&mut state);
        state.settle(may_change_truth);
        self.0.disturbed.notify_one();
        result
    }

    /// Starts a server, or names the pod whose server still has the volume.
    pub fn boot(&self, spec: ServerSpec) -> Result<Server, Name> {
        let (node, alive) = self.act(true, |state| state.boot(spec))?;
        Ok(Server { servers: self.clone(), node, alive })
    }

    /// Changes whenever a server ends.
    pub fn endings(&self) -> watch::Receiver<()> {
        lock(&self.0.state).ended.subscribe()
    }

    /// Forgets what was kept on a volume that is gone.
    pub fn wipe(&self, volume: &str) {
        lock(&self.0.state).disks.retain(|place, _| place.volume != volume);
    }

    pub fn set_resolvable<'a>(&self, names: impl Iterator<Item = (&'a String, bool)>) {
        self.act(true, |state| names.for_each(|(name, resolves)| state.world.set_resolvable(name, resolves)));
    }

    async fn request(&self, node: NodeId, request: Request) -> Reply {
        let writes = request.method != "GET";
        let Some((id, reply)) = self.act(writes, |state| state.request(node, request)) else {
            return Reply::Dropped;
        };
        let _waiting = Waiting(self, id);
        reply.await.unwrap_or(Reply::Dropped)
    }

    pub fn harm(&self, target: &Name, harm: Harm) {
        self.act(true, |state| state.faults.add(&mut state.world, &state.nodes, target, harm));
    }

    pub fn clear(&self, target: &Name) {
        self.act(true, |state| state.faults.clear(&mut state.world, &state.nodes, target));
    }

    pub fn cut_off(&self, pod: &Name) -> Result<()> {
        let (_, spec) = self.running_in(pod)?;
        self.harm(pod, Harm::CutOff(spec.address));
        Ok(())
    }

    pub fn crash(&self, pod: &Name) -> Result<()> {
        let (node, _) = self.running_in(pod)?;
        self.act(true, |state| state.kill(node));
        Ok(())
    }

    fn running_in(&self, pod: &Name) -> Result<(NodeId, ServerSpec)> {
        let state = lock(&self.0.state);
        if let Some((id, node)) = state.nodes.iter().find(|(_, node)| node.spec.identity.pod == *pod) {
            return Ok((*id, node.spec.clone()));
        }
        let pods: Vec<_> =
            state.nodes.values().take(20).map(|node| node.spec.identity.pod.to_string()).collect();
        bail!("no server is running in a pod named {pod}; those with one include [{}]", pods.join(", "))
    }

    pub fn subscribe(&self) -> mpsc::UnboundedReceiver<Record> {
        lock(&self.0.state).feed.subscribe()
    }

    pub fn record_fault(&self, fault: Fault) {
        lock(&self.0.state).feed.publish(Event::Fault(fault));
    }

    pub fn requests(&self) -> BTreeMap<Name, u64> {
        lock(&self.0.state).requests.clone()
    }
}

/// Tells the simulator when a client has gone away.
struct Waiting<'a>(&'a Servers, RequestId);

impl Drop for Waiting<'_> {
    fn drop(&mut self) {
        lock(&self.0.0.state).forget(self.1);
    }
}

/// One run of one server process, which is killed when this is dropped.
pub struct Server {
    servers: Servers,
    node: NodeId,
    alive: watch::Receiver<bool>,
}

impl Server {
    /// What a probe from the pod's own host finds, which no network fault comes between.
    pub fn is_listening(&self) -> bool {
        lock(&self.servers.0.state).world.port_open(self.node)
    }

    pub fn has_crashed(&self) -> bool {
        self.alive.has_changed().is_err()
    }

    pub async fn crashed(&mut self) {
        while self.alive.changed().await.is_ok() {}
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        self.servers.act(true, |state| state.kill(self.node));
    }
}
