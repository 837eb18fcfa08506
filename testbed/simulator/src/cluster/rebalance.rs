//! Turning a rebalance request into steps, with an injected failure in its proper place.

use serde_json::json;

use super::job::{Stage, otp_list};
use super::step::{CONTACT_LIMIT, JANITOR_LIMIT, MOVE_PARTS, READY_LIMIT, Step};
use super::{Cluster, Job};
use crate::config::{BucketKind, Member, MemberId, Service};
use crate::env::Env;
use crate::{Event, Membership, Millis, Operation, Outcome, RecoveryType, erlang};

/// The round trips before anything changes, and those after the last change.
const PREPARE: Millis = 300;
const WIND_UP: Millis = 200;
/// One write to the replicated store.
const WRITE: Millis = 100;
/// How long clients get to notice that a node no longer serves data or search; and query.
pub const CLIENT_GRACE: Millis = 10_000;
const QUERY_GRACE: Millis = 20_000;

#[derive(Clone)]
pub struct RebalanceRequest {
    /// Node names as sent.
    pub known: Vec<String>,
    pub eject: Vec<String>,
    /// `None` for all.
    pub delta_buckets: Option<Vec<String>>,
}

#[derive(Clone)]
pub enum RebalanceRefusal {
    Mismatch,
    NothingKept,
    NoDataNodes,
    DeltaNotPossible,
}

/// Every member's part in one rebalance.
#[derive(Clone)]
pub struct Roles {
    keep: Vec<MemberId>,
    eject: Vec<MemberId>,
    failed: Vec<MemberId>,
}

/// Nodes leave one at a time.
fn removals(members: &[MemberId]) -> impl Iterator<Item = Step> {
    members.iter().flat_map(|member| [Step::Pause(WRITE), Step::Remove(*member)])
}

impl Cluster {
    /// The checks that the node which got the request makes by itself.
    pub fn assign_roles(&self, request: &RebalanceRequest) -> Result<Roles, RebalanceRefusal> {
        let mut known = request.known.clone();
        known.sort();
        let members = self.config.by_name().into_iter().map(|(_, member)| erlang::otp(&member.name));
        if !members.eq(known) || request.eject.iter().any(|name| !request.known.contains(name)) {
            return Err(RebalanceRefusal::Mismatch);
        }
        let failed = |member: &Member| member.membership == Membership::InactiveFailed;
        let ejected = |member: &Member| request.eject.contains(&erlang::otp(&member.name));
        let roles = Roles {
            keep: self.config.select(|member| !failed(member) && !ejected(member)),
            eject: self.config.select(|member| !failed(member) && ejected(member)),
            failed: self.config.select(failed),
        };
        if roles.keep.is_empty() { Err(RebalanceRefusal::NothingKept) } else { Ok(roles) }
    }

    fn among(&self, members: &[MemberId], test: impl Fn(&Member) -> bool) -> Vec<MemberId> {
        members.iter().copied().filter(|member| self.config.is(*member, &test)).collect()
    }

    fn with_service(&self, members: &[MemberId], service: Service) -> Vec<MemberId> {
        self.among(members, |member| member.services.contains(&service))
    }

    /// `attempt` counts the automatic retries so far, which keep the first run's id.
    pub fn start_rebalance(
        &mut self,
        request: RebalanceRequest,
        (id, attempt): (String, u64),
        env: &mut Env,
    ) -> Result<(), RebalanceRefusal> {
        let roles = self.assign_roles(&request)?;
        let data = self.with_service(&roles.keep, Service::Kv);
        if data.is_empty() {
            return Err(RebalanceRefusal::NoDataNodes);
        }
        // An orphaned recovery can leave its mark on a node that is active already, where it means nothing.
        let delta = self.among(&data, |it| {
            (it.membership, it.recovery) == (Membership::InactiveAdded, RecoveryType::Delta)
        });
        let delta_buckets = if delta.is_empty() { Vec::new() } else { self.delta_buckets(&request) };
        if delta_buckets.iter().any(|bucket| !self.config.buckets[*bucket].can_return_to(&data)) {
            return Err(RebalanceRefusal::DeltaNotPossible);
        }

        let names: Vec<_> = self.processes.values().map(|process| process.dns_name.as_str()).collect();
        let mut steps = self.preparation(&roles, &delta, &delta_buckets);
        let activated = steps.len();
        steps.extend(self.data_stage(&data, env.faults.extra_rebalance(&names)));
        steps.extend(self.service_stages(&roles));
        if let Some(reason) = env.faults.take_rebalance_failure(&names) {
            self.sabotage(&mut steps, activated, &reason, &roles);
        }
        let mut job = Job::new(Operation::Rebalance, id, steps, self, env.now);
        // An orchestrator that was failed over leaves whatever the outcome.
        job.parting = self.orchestrator().filter(|member| roles.failed.contains(member));
        job.retry = Some((request, attempt));
        self.describe_rebalance(&mut job, &roles, &delta, env);
        self.start_job(job, env);
        Ok(())
    }

    fn delta_buckets(&self, request: &RebalanceRequest) -> Vec<usize> {
        let asked = |name| request.delta_buckets.as_ref().is_none_or(|names| names.contains(name));
        let buckets = self.config.buckets.iter().enumerate();
        let chosen = buckets.filter(|(_, b)| b.settings.kind == BucketKind::Couchbase && asked(&b.name));
        chosen.map(|(index, _)| index).collect()
    }

    fn describe_rebalance(&mut self, job: &mut Job, roles: &Roles, delta: &[MemberId], env: &mut Env) {
        let live = [roles.keep.as_slice(), &roles.eject].concat();
        let [keep, eject, failed, delta] =
            [&roles.keep, &roles.eject, &roles.failed, delta].map(|members| self.config.names(members));
        job.hosts = self.config.names(&live);
        job.nodes_info = json!({
            "active_nodes": otp_list(&job.hosts), "keep_nodes": otp_list(&keep), "eject_nodes": otp_list(&eject),
            "delta_nodes": otp_list(&delta), "failed_nodes": otp_list(&failed),
        });
        let stage = |service: Service| {
            Stage::new(service.title(), self.config.names(&self.with_service(&live, service)))
        };
        job.stages = Service::ALL.into_iter().map(stage).filter(|stage| !stage.hosts.is_empty()).collect();
        let recovery = match delta.as_slice() {
            [] => "no delta recovery nodes".to_owned(),
            nodes => {
                format!("Delta recovery nodes = {}, Delta recovery buckets = all;", erlang::nodes(nodes))
            }
        };
        let [kept, ejected, dropped] = [&keep, &eject, &failed].map(|hosts| erlang::nodes(hosts));
        let text = format!(
            "Starting rebalance, KeepNodes = {kept}, EjectNodes = {ejected}, Failed over and being ejected nodes = \
             {dropped}; {recovery}; Operation Id = {}",
            job.id
        );
        self.log(env, "ns_orchestrator", 0, text);
        let known = self.config.names(&self.config.select(|_| true));
        self.announce(env, Event::RebalanceStarted { id: job.id.clone(), known, keep, eject, failed });
    }

    /// All up to the point where the kept nodes are active and the failed ones gone.
    fn preparation(&self, roles: &Roles, delta: &[MemberId], delta_buckets: &[usize]) -> Vec<Step> {
        let recovering =
            self.among(&roles.keep, |member| member.recovery != RecoveryType::None && !member.has_data());
        let mut steps = vec![
            Step::AwaitLeases,
            Step::Contact([roles.keep.as_slice(), &roles.eject].concat()),
            Step::MarkActive(recovering.clone()),
            Step::ClearRecovery(recovering),
            Step::BeginStage(Service::Kv.title()),
            Step::Pause(PREPARE),
        ];
        steps.extend((0..self.config.buckets.len()).map(Step::Clean));
        steps.extend((!delta_buckets.is_empty()).then(|| Step::MarkActive(delta.to_vec())));
        steps.extend(delta_buckets.iter().map(|bucket| Step::AddServers(*bucket, delta.to_vec())));
        steps.extend(delta_buckets.iter().copied().map(Step::AwaitDelta));
        steps.extend([
            Step::ClearRecovery(roles.keep.clone()),
            Step::Pause(WRITE),
            Step::MarkActive(roles.keep.clone()),
        ]);
        steps.extend(removals(&roles.failed));
        steps
    }

    fn data_stage(&self, data: &[MemberId], slowdown: Millis) -> Vec<Step> {
        let buckets = &self.config.buckets;
        let extra = slowdown / (buckets.len() * MOVE_PARTS).max(1) as u64;
        let mut steps = vec![Step::Pause(if buckets.is_empty() { slowdown } else { 0 })];
        for (index, bucket) in buckets.iter().enumerate() {
            steps.extend([
                Step::AddServers(index, data.to_vec()),
                Step::AwaitReady(index),
                Step::PlanMoves(index, data.to_vec()),
            ]);
            steps.extend((1..=MOVE_PARTS).map(|part| Step::Move { bucket: index, part, extra }));
            if bucket.servers.iter().any(|server| !data.contains(server)) {
                steps.push(Step::Pause(CLIENT_GRACE));
            }
            steps.push(Step::KeepServers(index, data.to_vec()));
        }
        steps.push(Step::EndStage(Service::Kv.title()));
        steps
    }

    fn service_stages(&self, roles: &Roles) -> Vec<Step> {
        let leaves = |service| !self.among(&roles.eject, |member| member.runs(service)).is_empty();
        let mut steps = Vec::new();
        for service in Service::ALL.into_iter().filter(|service| *service != Service::Kv) {
            let keep = self.with_service(&roles.keep, service);
            if !keep.is_empty() || leaves(service) {
                let stage = service.title();
                steps.extend([
                    Step::BeginStage(stage),
                    Step::Service { service, keep },
                    Step::EndStage(stage),
                ]);
            }
        }
        let graces = [(Service::N1ql, QUERY_GRACE), (Service::Fts, CLIENT_GRACE)];
        let grace = graces.into_iter().find(|(service, _)| leaves(*service)).map_or(0, |(_, grace)| grace);
        steps.push(Step::Pause(grace));
        steps.extend(removals(&roles.eject));
        steps.push(Step::Pause(WIND_UP));
        steps
    }

    /// Cuts the steps short where the real server gives `reason`, and fails after the real wait. Where the
    /// cluster has no such stage, the failure comes at the point where the stage would be. The first
    /// `activated` steps make the new nodes active.
    fn sabotage(&self, steps: &mut Vec<Step>, activated: usize, reason: &str, roles: &Roles) {
        let data = self.with_service(&roles.keep, Service::Kv);
        let holds_data =
            |id: &MemberId| self.config.buckets.iter().flat_map(|b| &b.map).any(|map| map.holds(*id));
        let incoming: Vec<_> = data.iter().copied().filter(|member| !holds_data(member)).collect();
        let blamed = if incoming.is_empty() { &data[data.len() - 1..] } else { &incoming };
        let find = |test: &dyn Fn(&Step) -> bool| steps.iter().position(test);

        let data_done = find(&|step| *step == Step::EndStage(Service::Kv.title())).map_or(0, |at| at + 1);
        let service_at = find(&|step| matches!(step, Step::Service { .. }));
        let mut stall = None;
        let (at, wait, term) = match reason {
            "prepare_rebalance_failed" => (1, CONTACT_LIMIT, self.not_contacted(blamed)),
            "pre_rebalance_janitor_run_failed" | "wait_for_memcached_failed" => {
                let at = find(&|step| matches!(step, Step::Pause(_))).unwrap_or(0);
                (at, JANITOR_LIMIT, self.not_cleaned(0, blamed))
            }
            "not_all_nodes_are_ready_yet" => {
                let at = find(&|step| matches!(step, Step::AwaitReady(_)));
                stall = at.map(|_| Step::Stall(0, incoming.clone()));
                (at.unwrap_or(activated), READY_LIMIT, self.not_ready(blamed))
            }
            "mover_crashed" => {
                let at = find(&|step| matches!(step, Step::Move { part, .. } if *part > MOVE_PARTS / 2));
                let term = erlang::nested(&[reason, "unexpected_exit", "'EXIT',<0.0.0>"], "injected_failure");
                (at.unwrap_or(activated), WIND_UP, term)
            }
            "service_rebalance_failed" => {
                let service = match service_at.map(|at| &steps[at]) {
                    Some(Step::Service { service, .. }) => *service,
                    _ => Service::Index,
                };
                let failure = format!("{reason},{}", service.name());
                let tags =
                    [&failure, "worker_died", "'EXIT',<0.0.0>", "task_failed,rebalance", "service_error"];
                (
                    service_at.unwrap_or(data_done),
                    WIND_UP,
                    erlang::nested(&tags, "<<\"injected service failure\">>"),
                )
            }
            _ => (activated, WIND_UP, erlang::nested(&[reason], &self.term(blamed))),
        };
        steps.truncate(at);
        steps.extend(stall.into_iter().chain([Step::Pause(wait), Step::Fail(term)]));
    }

    pub(super) fn after_rebalance(&mut self, job: &Job, outcome: Outcome, env: &mut Env) {
        match outcome {
            Outcome::Succeeded => {
                let config = self.edit();
                config.auto_failover.count = 0;
                config.reprovisioned = 0;
                // A bucket created now opens in the usual time, however recently its nodes joined.
                self.processes.values_mut().for_each(|process| process.foreign_lease_until = 0);
            }
            Outcome::Failed => self.schedule_retry(job, env),
            Outcome::Stopped | Outcome::Abandoned => {}
        }
    }
}
