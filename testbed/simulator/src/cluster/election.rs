//! Which node orchestrates.

use std::cmp::Reverse;

use super::Cluster;
use crate::config::MemberId;
use crate::env::Env;
use crate::version::Level;
use crate::{Millis, Version};

/// How long a node stays bound to a leader that has gone.
pub const LEASE: Millis = 15_000;
/// How long candidates wait for a heartbeat before one of them takes the seat.
const ELECTION: Millis = 10_000;
/// The same when the seat is not known to be empty: its holder is silent, or is pushed out.
const TAKEOVER: Millis = 12_000;
/// The same when the orchestrator left the cluster.
const HANDOVER: Millis = 1_500;
/// How long after a silent loss requests for progress still go to the lost orchestrator.
const STALE_ROUTE: Millis = 20_000;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Leader {
    Elected(MemberId),
    /// No time is set while no candidate is reachable.
    Vacant {
        until: Option<Millis>,
    },
}

#[derive(Clone, Default)]
pub struct Timers {
    /// Rises whenever an orchestrator goes.
    pub term: u64,
    /// When the leases of a lost orchestrator run out.
    pub leases_free_at: Millis,
    stale_route_until: Millis,
    /// An orchestrator that a rebalance ejected leaves only once that has ended.
    pub parting: Option<(MemberId, Millis)>,
}

impl Cluster {
    /// The orchestrator, if one answers and will stay.
    pub fn orchestrator(&self) -> Option<MemberId> {
        match self.leader {
            Leader::Elected(member) if self.is_reachable(member) && self.election.parting.is_none() => {
                Some(member)
            }
            _ => None,
        }
    }

    /// Whether the orchestrator can act on the nodes now.
    pub fn holds_leases(&self, env: &mut Env) -> bool {
        self.orchestrator().is_some() && self.has_quorum() && env.due(self.election.leases_free_at)
    }

    /// Whether a request for progress made at `at` went to an orchestrator that will never answer.
    pub fn is_route_stale(&self, at: Millis) -> bool {
        let silent = matches!(self.leader, Leader::Elected(member) if !self.is_reachable(member));
        silent || at < self.election.stale_route_until
    }

    /// Lower is better. A tie does not unseat anybody.
    fn rank(&self, member: MemberId) -> Option<(Reverse<Version>, u32)> {
        let entry = self.config.members.get(&member).filter(|_| self.is_reachable(member))?;
        let weighed = entry.version.level() >= Level::V7_6;
        let weight = entry.services.iter().map(|service| service.weight()).sum();
        Some((Reverse(entry.version), if weighed { weight } else { 0 }))
    }

    fn best_candidate(&self) -> Option<MemberId> {
        let ranked = self.config.by_name().into_iter().filter_map(|(id, _)| Some((id, self.rank(id)?)));
        ranked.min_by_key(|(_, rank)| *rank).map(|(id, _)| id)
    }

    pub(super) fn run_election(&mut self, env: &mut Env) {
        if let Some((member, _)) = self.election.parting.take_if(|(_, at)| env.due(*at)) {
            self.remove_member(member, false, env);
        }
        let best = self.best_candidate();
        match self.leader {
            Leader::Elected(member) => self.check_seat(member, best, env),
            Leader::Vacant { until } => {
                let alone = self.config.members.len() == 1;
                let until = if alone { env.now } else { until.unwrap_or(env.now + ELECTION) };
                self.leader = match best {
                    Some(member) if env.due(until) => {
                        self.monitor.restart(env.now);
                        Leader::Elected(member)
                    }
                    _ => Leader::Vacant { until: best.map(|_| until) },
                };
            }
        }
    }

    fn check_seat(&mut self, member: MemberId, best: Option<MemberId>, env: &mut Env) {
        let pause = if !self.config.members.contains_key(&member) {
            HANDOVER
        } else if let Some(since) = self.loss(member).map(|loss| loss.since) {
            let silent = self.is_silent(member, env.now);
            if silent && !env.due(since + TAKEOVER) {
                return;
            }
            self.election.leases_free_at = since + LEASE;
            if silent {
                self.election.stale_route_until = since + STALE_ROUTE;
            }
            if silent { 0 } else { ELECTION }
        } else if !self.config.is_flagged_running()
            && best.and_then(|best| self.rank(best)) < self.rank(member)
        {
            TAKEOVER
        } else {
            return;
        };
        self.election.term += 1;
        self.leader = Leader::Vacant { until: best.map(|_| env.now + pause) };
        self.pending_retry = None;
        self.abandon_job(env);
    }
}
