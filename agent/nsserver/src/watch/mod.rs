//! Follows one cluster.

use std::collections::BTreeMap;

use ballast_model::{MemberName, Pace, Probe, Server, Step, Time};
use tokio::sync::watch;

use crate::{Client, Context, Failure, Targets};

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
pub struct Watcher {}

impl Watcher {
    /// Needs a tokio runtime.
    pub fn start(_client: Client, _targets: Targets, _pace: Pace) -> Self {
        unimplemented!()
    }

    /// Takes effect before it returns, and costs nothing if the targets are the same.
    pub fn set_targets(&self, _targets: Targets) {
        unimplemented!()
    }

    /// Notified only when the sight differs from the last.
    pub fn subscribe(&self) -> watch::Receiver<Sight> {
        unimplemented!()
    }

    /// Probes every member and reads the view now. The result is published too.
    pub async fn refresh(&self) -> Sight {
        unimplemented!()
    }

    /// Carries out `Initialise`, `AddNode`, `FailOver`, `Recover`, `Eject`, `Rebalance`, `StopRebalance`,
    /// `CreateBucket` or `Configure` on the present targets, and rejects any other step. It checks no guard.
    /// Each is safe to repeat, and after `Ok` the next [`Self::refresh`] shows its effect.
    pub async fn perform(&self, _step: &Step, _context: &Context) -> Result<(), Failure> {
        unimplemented!()
    }
}
