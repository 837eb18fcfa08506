//! The steps that rebalances and failovers are made of, each with its own time limit and failure reason.

use super::election::LEASE;
use super::{Cluster, Failover, Job};
use crate::config::{Member, MemberId, Service};
use crate::env::Env;
use crate::{Membership, Millis, Operation, RecoveryType, erlang};

pub const CONTACT_LIMIT: Millis = 30_000;
pub const JANITOR_LIMIT: Millis = 10_000;
pub const READY_LIMIT: Millis = 60_000;
/// A bucket's vBuckets move in this many parts, so that a run which ends early leaves some moved.
pub const MOVE_PARTS: usize = 8;
const HEARTBEAT: Millis = 5_000;

/// Buckets are given by position, which is stable because none is created or deleted during a job.
#[derive(Clone, Debug, PartialEq)]
pub enum Step {
    Pause(Millis),
    BeginStage(&'static str),
    EndStage(&'static str),
    AwaitLeases,
    Contact(Vec<MemberId>),
    /// The janitor's run over a bucket's present servers.
    Clean(usize),
    /// Lists these nodes among a bucket's servers, which makes them load it.
    AddServers(usize, Vec<MemberId>),
    /// Waits for delta nodes to load a bucket, however long that takes.
    AwaitDelta(usize),
    AwaitReady(usize),
    MarkActive(Vec<MemberId>),
    ClearRecovery(Vec<MemberId>),
    Remove(MemberId),
    PlanMoves(usize, Vec<MemberId>),
    Move {
        bucket: usize,
        part: usize,
        extra: Millis,
    },
    KeepServers(usize, Vec<MemberId>),
    Service {
        service: Service,
        keep: Vec<MemberId>,
    },
    /// Graceful failover's move of the active copies to their replicas.
    HandOver(usize, Vec<MemberId>),
    ConsultReplicas(Vec<MemberId>),
    FailOver(Failover),
    CountFailover(Failover),
    /// Injected: these nodes take longer to load a bucket than a rebalance waits.
    Stall(usize, Vec<MemberId>),
    /// Injected.
    Fail(String),
}

#[derive(Clone)]
pub enum Poll {
    Done,
    Pending,
    Failed(String),
}

fn done_if(done: bool) -> Poll {
    if done { Poll::Done } else { Poll::Pending }
}

/// Done when nobody is `missing`; failed if somebody still is at the deadline.
fn await_all(missing: &[MemberId], deadline: Millis, env: &mut Env, reason: impl FnOnce() -> String) -> Poll {
    match missing {
        [] => Poll::Done,
        _ if env.due(deadline) => Poll::Failed(reason()),
        _ => Poll::Pending,
    }
}

impl Cluster {
    pub(super) fn poll(&mut self, step: &Step, since: Millis, job: &mut Job, env: &mut Env) -> Poll {
        if let Some(halt) = self.check_quorum(step, job, env) {
            return halt;
        }
        match step {
            Step::Pause(length) => return done_if(env.due(since.saturating_add(*length))),
            Step::AwaitLeases if self.holds_leases(env) => {}
            Step::AwaitLeases if env.due(since + LEASE) => return Poll::Failed("no_quorum".to_owned()),
            Step::AwaitLeases => return Poll::Pending,
            Step::Contact(members) => {
                let missing = self.unreachable(members);
                return await_all(&missing, since + CONTACT_LIMIT, env, || self.not_contacted(&missing));
            }
            Step::Clean(bucket) => return self.poll_clean(*bucket, since, env),
            Step::AwaitDelta(bucket) => return self.poll_delta(*bucket, env),
            Step::AwaitReady(bucket) => return self.poll_ready(*bucket, since, env),
            Step::Move { bucket, part, extra } => return self.poll_move(*bucket, *part, since + extra, env),
            Step::Service { service, keep } => return self.poll_service(*service, keep, since, env),
            Step::HandOver(bucket, leaving) => return self.poll_handover(*bucket, leaving, since, env),
            Step::ConsultReplicas(gone) => return self.poll_replicas(gone, since, env),
            Step::Fail(reason) => return Poll::Failed(reason.clone()),
            Step::BeginStage(name) | Step::EndStage(name) => {
                for stage in job.stages.iter_mut().filter(|stage| stage.name == *name) {
                    stage.completed_at = stage.started_at.map(|_| env.now);
                    stage.started_at.get_or_insert(env.now);
                }
            }
            Step::AddServers(bucket, servers) => {
                let servers = self.still_members(servers);
                self.edit().buckets[*bucket].add_servers(&servers);
                self.load_buckets(env);
            }
            Step::KeepServers(bucket, servers) => {
                self.edit().buckets[*bucket].servers = self.still_members(servers)
            }
            Step::MarkActive(members) => self.edit().update(members, |m| m.membership = Membership::Active),
            Step::ClearRecovery(members) => self.edit().update(members, |m| m.recovery = RecoveryType::None),
            Step::Remove(member) if self.orchestrator() == Some(*member) => job.parting = Some(*member),
            Step::Remove(member) => self.remove_member(*member, false, env),
            Step::PlanMoves(bucket, servers) => self.plan_moves(*bucket, servers),
            Step::FailOver(failover) => self.fail_over(failover, env),
            Step::CountFailover(failover) => self.count_failover(failover, env),
            Step::Stall(bucket, members) => self.stall(*bucket, members, env),
        }
        Poll::Done
    }

    /// A rebalance needs its leases throughout. While the missing voters are only silent it hangs.
    fn check_quorum(&self, step: &Step, job: &Job, env: &mut Env) -> Option<Poll> {
        let exempt =
            matches!(step, Step::AwaitLeases | Step::CountFailover(_)) || job.kind == Operation::Failover;
        if exempt || self.has_quorum() {
            return None;
        }
        let hopeful = self.is_majority(|member| self.is_reachable(member) || self.is_silent(member, env.now));
        let lost_at = self.losses.values().map(|loss| loss.since).max().unwrap_or(0);
        let over = !hopeful || env.due(lost_at + LEASE);
        Some(if over {
            Poll::Failed(erlang::nested(&["quorum_lost"], "lease_expired"))
        } else {
            Poll::Pending
        })
    }

    fn still_members(&self, members: &[MemberId]) -> Vec<MemberId> {
        members.iter().copied().filter(|member| self.config.members.contains_key(member)).collect()
    }

    fn not_loaded(&self, bucket: usize, now: Millis) -> Vec<MemberId> {
        let bucket = &self.config.buckets[bucket];
        bucket.servers.iter().copied().filter(|server| !self.is_loaded(*server, bucket, now)).collect()
    }

    /// Those whose connection is known to be closed.
    fn gone(&self, members: &[MemberId], now: Millis) -> Vec<MemberId> {
        self.unreachable(members).into_iter().filter(|member| !self.is_silent(*member, now)).collect()
    }

    fn poll_clean(&mut self, bucket: usize, since: Millis, env: &mut Env) -> Poll {
        self.place_new_buckets();
        self.load_buckets(env);
        let missing = self.not_loaded(bucket, env.now);
        match await_all(&missing, since + JANITOR_LIMIT, env, || self.not_cleaned(bucket, &missing)) {
            Poll::Done => self.open_when_leased(bucket, env),
            other => other,
        }
    }

    fn poll_delta(&mut self, bucket: usize, env: &mut Env) -> Poll {
        let missing = self.not_loaded(bucket, env.now);
        match self.gone(&missing, env.now).as_slice() {
            [] if missing.is_empty() => self.open_when_leased(bucket, env),
            [] => Poll::Pending,
            gone => Poll::Failed(erlang::nested(
                &["prepare_delta_recovery_failed", "failed_nodes"],
                &self.term(gone),
            )),
        }
    }

    fn poll_ready(&mut self, bucket: usize, since: Millis, env: &mut Env) -> Poll {
        let missing = self.not_loaded(bucket, env.now);
        // A closed connection is final, so there is no waiting once only such nodes are left.
        let hopeless = self.gone(&missing, env.now).len() == missing.len();
        let deadline = if hopeless { env.now } else { since + READY_LIMIT };
        match await_all(&missing, deadline, env, || self.not_ready(&missing)) {
            Poll::Done => self.open_when_leased(bucket, env),
            other => other,
        }
    }

    fn open_when_leased(&mut self, bucket: usize, env: &mut Env) -> Poll {
        let free = self.is_free_of_foreign_leases(&self.config.buckets[bucket], env);
        if free {
            self.clean(&[bucket]);
        }
        done_if(free)
    }

    fn stall(&mut self, bucket: usize, members: &[MemberId], env: &Env) {
        let uuid = &self.config.buckets[bucket].uuid;
        let stalled = self.processes.iter_mut().filter(|(member, _)| members.contains(member));
        for loading in stalled.filter_map(|(_, process)| process.buckets.get_mut(uuid)) {
            loading.enabled = false;
            loading.loaded_at = loading.loaded_at.max(env.now + READY_LIMIT + env.delays.warmup);
        }
        self.edit();
    }

    fn plan_moves(&mut self, bucket: usize, servers: &[MemberId]) {
        let servers = self.still_members(servers);
        let bucket = &mut self.edit().buckets[bucket];
        bucket.forward_map = bucket.target_map(&servers).filter(|target| Some(target) != bucket.map.as_ref());
        bucket.even |= bucket.forward_map.is_none();
    }

    /// Moves need every server of the bucket: they hang on a silent one, and crash on one that died.
    fn check_movers(&self, bucket: usize, now: Millis) -> Option<Poll> {
        let bucket = &self.config.buckets[bucket];
        let working = |server: MemberId| self.is_reachable(server) && self.is_enabled(server, bucket);
        let stuck = bucket.servers.iter().copied().filter(|server| !working(*server));
        let (silent, dead): (Vec<_>, Vec<_>) = stuck.partition(|server| self.is_silent(*server, now));
        if dead.is_empty() {
            return (!silent.is_empty()).then_some(Poll::Pending);
        }
        let all = self.config.select(|_| true);
        let left: Vec<_> = all.iter().copied().filter(|member| !dead.contains(member)).collect();
        let events = format!("{{ns_node_disco_events,{},{}}}", self.term(&all), self.term(&left));
        Some(Poll::Failed(erlang::nested(&["mover_crashed", "important_nodes_went_down"], &events)))
    }

    fn poll_move(&mut self, index: usize, part: usize, from: Millis, env: &mut Env) -> Poll {
        if let Some(halt) = self.check_movers(index, env.now) {
            return halt;
        }
        let moving = self.config.buckets[index].forward_map.is_some();
        if !env.due(from + if moving { env.delays.bucket_move / MOVE_PARTS as u64 } else { 0 }) {
            return Poll::Pending;
        }
        let bucket = &mut self.edit().buckets[index];
        if let (Some(map), Some(target)) = (&mut bucket.map, &bucket.forward_map) {
            map.move_towards(target, part, MOVE_PARTS);
            bucket.even = part == MOVE_PARTS;
            bucket.map_before_failover = None;
            bucket.forward_map.take_if(|_| part == MOVE_PARTS);
        }
        Poll::Done
    }

    fn poll_handover(&mut self, bucket: usize, leaving: &[MemberId], since: Millis, env: &mut Env) -> Poll {
        if let Some(halt) = self.check_movers(bucket, env.now) {
            return halt;
        }
        if !env.due(since + env.delays.bucket_move) {
            return Poll::Pending;
        }
        self.edit().buckets[bucket].disturb(|map| {
            map.demote(leaving);
            0
        });
        Poll::Done
    }

    fn poll_service(&mut self, service: Service, keep: &[MemberId], since: Millis, env: &mut Env) -> Poll {
        let running = self.config.select(|member| member.runs(service));
        let involved = [running.as_slice(), keep].concat();
        if let Some(gone) = self.config.names(&self.gone(&involved, env.now)).first() {
            let failure = format!("service_rebalance_failed,{}", service.name());
            let lost = format!("{{lost_connection,{{'{}',shutdown}}}}", erlang::otp(gone));
            return Poll::Failed(erlang::nested(&[&failure, "agent_died"], &lost));
        }
        let hangs = involved.iter().any(|member| self.is_silent(*member, env.now));
        if hangs || !env.due(since + env.delays.service_rebalance) {
            return Poll::Pending;
        }
        if service == Service::Index && self.config.buckets.iter().any(|bucket| !bucket.indexes.is_empty()) {
            self.edit().rebalance_indexes(keep);
        }
        if running != keep {
            let config = self.edit();
            config.update(&running, |member: &mut Member| _ = member.serving.remove(&service));
            config.update(keep, |member| _ = member.serving.insert(service));
            self.services_report_at.insert(service, env.next_beat(HEARTBEAT));
        }
        Poll::Done
    }

    fn poll_replicas(&mut self, gone: &[MemberId], since: Millis, env: &mut Env) -> Poll {
        let (missing, buckets) = self.unconsultable(gone);
        await_all(&missing, since + JANITOR_LIMIT, env, || {
            let bucket = buckets.first().map_or("", String::as_str);
            let cause = format!("Failed to get failover info for bucket {bucket:?}: {}", self.term(&missing));
            format!("{{failover_failed,{bucket:?},{cause:?}}}")
        })
    }

    pub(super) fn not_contacted(&self, members: &[MemberId]) -> String {
        let timeout = |host: &String| format!("{{'{}',{{error,timeout}}}}", erlang::otp(host));
        let failed = erlang::list(self.config.names(members).iter().map(timeout));
        erlang::nested(&["prepare_rebalance_failed", "error", "failed_nodes"], &failed)
    }

    pub(super) fn not_cleaned(&self, bucket: usize, members: &[MemberId]) -> String {
        let name = self.config.buckets.get(bucket).map_or("", |bucket| &bucket.name);
        let failure = format!("pre_rebalance_janitor_run_failed,{name:?}");
        erlang::nested(&[&failure, "error,wait_for_memcached_failed"], &self.term(members))
    }

    pub(super) fn not_ready(&self, members: &[MemberId]) -> String {
        erlang::nested(&["not_all_nodes_are_ready_yet"], &self.term(members))
    }
}
