//! Who can reach whom, and what the server shows for it.

use super::Cluster;
use super::election::LEASE;
use crate::config::{Bucket, Member, MemberId, Service};
use crate::env::Env;
use crate::node::{Loading, Phase};
use crate::{Millis, Status, erlang};

/// How long a connection that silently drops packets is taken to be alive.
const NET_TICK: Millis = 65_000;

/// Why and since when peers cannot reach a member.
#[derive(Clone)]
pub struct Loss {
    pub since: Millis,
    /// When its peers see the connection close.
    pub noticed_at: Millis,
    last_status: Status,
    /// The leader's term when it was lost.
    term: u64,
}

impl Cluster {
    pub fn is_reachable(&self, member: MemberId) -> bool {
        self.processes.get(&member).is_some_and(|process| process.is_reachable())
    }

    pub fn unreachable(&self, members: &[MemberId]) -> Vec<MemberId> {
        members.iter().copied().filter(|member| !self.is_reachable(*member)).collect()
    }

    pub fn loss(&self, member: MemberId) -> Option<&Loss> {
        self.losses.get(&member)
    }

    /// Whether it is unreachable while its connections still look open, so that calls to it hang.
    pub fn is_silent(&self, member: MemberId, now: Millis) -> bool {
        self.loss(member).is_some_and(|loss| now < loss.noticed_at)
    }

    pub fn has_quorum(&self) -> bool {
        self.ghost.is_none() && self.is_majority(|member| self.is_reachable(member))
    }

    pub fn is_majority(&self, test: impl Fn(MemberId) -> bool) -> bool {
        let voters = || self.config.members.iter().filter(|(_, member)| member.is_active());
        voters().filter(|(id, _)| test(**id)).count() * 2 > voters().count()
    }

    pub(super) fn watch_connections(&mut self, env: &mut Env) {
        self.losses.retain(|member, _| self.config.members.contains_key(member));
        for member in self.config.members.keys().copied().collect::<Vec<_>>() {
            if self.is_reachable(member) {
                self.welcome_back(member, env);
            } else if let Some(loss) = self.losses.get(&member) {
                env.due(loss.noticed_at);
            } else {
                self.lose(member, env);
            }
        }
    }

    fn lose(&mut self, member: MemberId, env: &mut Env) {
        let silently = self.processes.get(&member).is_some_and(|process| process.is_up());
        let noticed_at = env.now + if silently { NET_TICK } else { 0 };
        env.due(noticed_at);
        let last_status = self.heartbeat(member, self.config.buckets.iter());
        self.losses
            .insert(member, Loss { since: env.now, noticed_at, last_status, term: self.election.term });
    }

    fn welcome_back(&mut self, member: MemberId, env: &mut Env) {
        let Some(process) = self.processes.get_mut(&member) else { return };
        env.due(process.first_heartbeat_at);
        let Some(loss) = self.losses.remove(&member) else { return };
        if loss.term != self.election.term && !self.config.buckets.is_empty() {
            process.foreign_lease_until = env.now + LEASE;
        }
    }

    pub fn loading(&self, member: MemberId, bucket: &Bucket) -> Option<&Loading> {
        self.processes.get(&member)?.buckets.get(&bucket.uuid)
    }

    pub fn is_enabled(&self, member: MemberId, bucket: &Bucket) -> bool {
        self.loading(member, bucket).is_some_and(|loading| loading.enabled)
    }

    pub fn is_loaded(&self, member: MemberId, bucket: &Bucket, now: Millis) -> bool {
        self.is_reachable(member) && self.loading(member, bucket).is_some_and(|state| state.loaded_at <= now)
    }

    fn heartbeat<'a>(&self, member: MemberId, mut buckets: impl Iterator<Item = &'a Bucket>) -> Status {
        let warming =
            buckets.any(|bucket| bucket.servers.contains(&member) && !self.is_enabled(member, bucket));
        if warming { Status::Warmup } else { Status::Healthy }
    }

    /// `status` as peers show it, for one bucket or for all.
    pub fn status(&self, member: MemberId, bucket: Option<&Bucket>, now: Millis) -> Status {
        let former_peer = self.ghost.as_ref().is_some_and(|ghost| ghost.peers.contains(&member));
        match (self.processes.get(&member), self.loss(member)) {
            (Some(process), _) if process.is_reachable() && now >= process.first_heartbeat_at => match bucket
            {
                Some(bucket) => self.heartbeat(member, [bucket].into_iter()),
                None => self.heartbeat(member, self.config.buckets.iter()),
            },
            (Some(process), _) if matches!(process.phase, Phase::Connecting { .. }) && !process.cut_off => {
                Status::Healthy
            }
            (_, Some(loss)) if now < loss.noticed_at => loss.last_status,
            _ if former_peer => Status::Healthy,
            _ => Status::Unhealthy,
        }
    }

    pub fn unbalanced_services(&self) -> Vec<Service> {
        let idle =
            |service| self.config.members.values().any(|m| m.services.contains(&service) && !m.runs(service));
        Service::ALL.into_iter().filter(|s| idle(*s) || self.services_report_at.contains_key(s)).collect()
    }

    /// Each with the server's `code` and `description`.
    pub fn unbalanced_buckets(&self) -> Vec<(&Bucket, (&'static str, &'static str))> {
        let data_members = self.config.select(Member::has_data);
        self.config
            .buckets
            .iter()
            .filter_map(|bucket| Some((bucket, bucket.imbalance(&data_members)?)))
            .collect()
    }

    pub fn is_balanced(&self) -> bool {
        self.unbalanced_services().is_empty() && self.unbalanced_buckets().is_empty()
    }

    /// These members as an Erlang list.
    pub fn term(&self, members: &[MemberId]) -> String {
        erlang::nodes(&self.config.names(members))
    }
}
