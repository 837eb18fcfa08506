//! One cluster: its configuration, its running processes, and the orchestrator's work.
//!
//! Every part is level-triggered. [`Cluster::settle`] lets each look at the present state and act, and a
//! part that waits for a time says so through [`Env::due`].

mod auto_failover;
mod election;
mod failover;
mod health;
mod indexes;
mod janitor;
mod job;
mod life;
mod log;
mod rebalance;
mod retry;
mod step;
mod truth;

use std::collections::{BTreeMap, BTreeSet, VecDeque};

pub use election::Leader;
pub use failover::Failover;
pub use indexes::IndexRefusal;
pub use job::Job;
pub use life::Departure;
pub use log::Report;
pub use rebalance::{RebalanceRefusal, RebalanceRequest};

use crate::api::{Call, JoinRequest};
use crate::config::{Config, MemberId};
use crate::env::Env;
use crate::node::Process;
use crate::{Event, Happening, Millis, NodeId};

/// What a node that was removed behind its back still believes to be its cluster.
#[derive(Clone, Default)]
pub struct Ghost {
    /// The former peers that are running, and so look connected.
    pub peers: BTreeSet<MemberId>,
    /// Whether unsafe failover removed it. Then no peer tells it to reset.
    pub forced_out: bool,
    reset_at: Option<Millis>,
}

#[derive(Clone)]
pub struct Cluster {
    /// Change it through [`edit`](Self::edit).
    pub config: Config,
    pub processes: BTreeMap<MemberId, Process>,
    pub ghost: Option<Ghost>,
    pub leader: Leader,
    pub job: Option<Job>,
    pub pending_retry: Option<retry::PendingRetry>,
    pub log: VecDeque<log::Entry>,
    pub reports: VecDeque<Report>,
    /// Requests that wait: for an orchestrator, for quorum, or for a change.
    pub calls: Vec<Call>,
    /// For the world to carry out, as they involve another cluster.
    pub departures: Vec<Departure>,
    pub joins: Vec<JoinRequest>,
    /// The members that peers cannot reach.
    losses: BTreeMap<MemberId, health::Loss>,
    election: election::Timers,
    janitor: janitor::Timers,
    monitor: auto_failover::Monitor,
    /// Services report that they are balanced with their next heartbeat, not at once.
    services_report_at: BTreeMap<crate::config::Service, Millis>,
    /// The revision that the nodes' disks were last reported at.
    saved_revision: u64,
}

impl Cluster {
    pub fn new(config: Config, ghost: Option<Ghost>) -> Self {
        Self {
            config,
            processes: BTreeMap::new(),
            ghost,
            leader: Leader::Vacant { until: None },
            job: None,
            pending_retry: None,
            log: VecDeque::new(),
            reports: VecDeque::new(),
            calls: Vec::new(),
            departures: Vec::new(),
            joins: Vec::new(),
            losses: BTreeMap::new(),
            election: election::Timers::default(),
            janitor: janitor::Timers::default(),
            monitor: auto_failover::Monitor::default(),
            services_report_at: BTreeMap::new(),
            saved_revision: 0,
        }
    }

    /// The configuration, for a change that long polls and disks should notice.
    pub fn edit(&mut self) -> &mut Config {
        self.config.revision += 1;
        &mut self.config
    }

    pub fn member_of(&self, node: NodeId) -> Option<MemberId> {
        self.processes.iter().find(|(_, process)| process.id == node).map(|(member, _)| *member)
    }

    pub fn announce(&self, env: &mut Env, event: Event) {
        env.outbox.happenings.push(Happening { at: env.now, cluster: self.config.uuid.clone(), event });
    }

    /// Does all that is due, and returns when to come back.
    pub fn settle(&mut self, env: &mut Env) -> Option<Millis> {
        loop {
            env.wake = None;
            let before = (self.config.revision, self.leader, self.processes.len());
            self.run_processes(env);
            self.watch_connections(env);
            self.run_election(env);
            self.load_buckets(env);
            self.run_job(env);
            self.run_janitor(env);
            self.run_auto_failover(env);
            self.run_retry(env);
            self.services_report_at.retain(|_, at| !env.due(*at));
            self.resume_calls(env);
            if before == (self.config.revision, self.leader, self.processes.len()) {
                break;
            }
        }
        if self.saved_revision != self.config.revision {
            self.saved_revision = self.config.revision;
            env.outbox.disk_changes.extend(self.processes.values().map(|process| process.id));
        }
        env.wake
    }
}
