//! Hard, graceful, unsafe and automatic failover, once it has been decided on.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::json;

use super::job::{Stage, otp_list};
use super::rebalance::CLIENT_GRACE;
use super::step::Step;
use super::{Cluster, Job};
use crate::config::{Member, MemberId};
use crate::env::Env;
use crate::{Event, Membership, Millis, Operation, RecoveryType, RequestId, erlang};

/// What it costs to give up on telling a silent node.
const SILENT_SYNC: Millis = 2_000;
const STAGE: &str = "failover";

#[derive(Clone, Debug, PartialEq)]
pub struct Failover {
    pub members: Vec<MemberId>,
    pub automatic: bool,
    pub allow_unsafe: bool,
}

impl Cluster {
    /// `caller` gets its response when the failover ends.
    pub fn start_failover(&mut self, failover: Failover, caller: Option<RequestId>, env: &mut Env) {
        if failover.allow_unsafe {
            self.edit().count("quorum_failover_success");
        }
        let id = env.uuid();
        let (nodes, unsafely) = (self.term(&failover.members), failover.allow_unsafe);
        let text = format!("Starting failover of nodes {nodes} AllowUnsafe = {unsafely} Operation Id = {id}");
        self.log(env, "ns_orchestrator", 0, text);
        let mut job = Job::new(Operation::Failover, id, self.failover_steps(&failover, env), self, env.now);
        job.caller = caller;
        self.start_failover_job(job, &failover.members, env);
    }

    pub fn start_graceful_failover(&mut self, members: Vec<MemberId>, env: &mut Env) {
        let id = env.uuid();
        let text =
            format!("Starting graceful failover of nodes {}. Operation Id = {id}", self.term(&members));
        self.log(env, "ns_orchestrator", 0, text);
        let buckets = 0..self.config.buckets.len();
        let mut steps = vec![Step::AwaitLeases];
        steps.extend(
            buckets.flat_map(|bucket| [Step::Clean(bucket), Step::HandOver(bucket, members.clone())]),
        );
        steps.push(Step::Pause(CLIENT_GRACE));
        let failover = Failover { members, automatic: false, allow_unsafe: false };
        steps.extend(self.failover_steps(&failover, env));
        let job = Job::new(Operation::GracefulFailover, id, steps, self, env.now);
        self.start_failover_job(job, &failover.members, env);
    }

    fn start_failover_job(&mut self, mut job: Job, members: &[MemberId], env: &mut Env) {
        let active = self.config.names(&self.config.select(Member::is_active));
        let failing = self.config.names(members);
        job.nodes_info = json!({
            "active_nodes": otp_list(&active), "failover_nodes": otp_list(&failing), "master_node": job.master(),
        });
        job.hosts = if job.kind == Operation::GracefulFailover { active } else { failing.clone() };
        job.stages = vec![Stage::new(STAGE, failing)];
        self.start_job(job, env);
    }

    fn failover_steps(&self, failover: &Failover, env: &Env) -> Vec<Step> {
        let silent = failover.members.iter().any(|member| self.is_silent(*member, env.now));
        let half = env.delays.failover / 2;
        vec![
            Step::BeginStage(STAGE),
            Step::ConsultReplicas(failover.members.clone()),
            Step::Pause(half + if silent { SILENT_SYNC } else { 0 }),
            Step::FailOver(failover.clone()),
            Step::Pause(half),
            Step::EndStage(STAGE),
            Step::CountFailover(failover.clone()),
        ]
    }

    /// The unreachable nodes that a failover of `gone` would have to ask, and the buckets that it is about.
    pub(super) fn unconsultable(&self, gone: &[MemberId]) -> (Vec<MemberId>, Vec<String>) {
        let (mut members, mut buckets) = (BTreeSet::new(), Vec::new());
        for bucket in &self.config.buckets {
            let needed = Vec::from_iter(bucket.map.iter().flat_map(|map| map.must_consult(gone)));
            let missing = self.unreachable(&needed);
            buckets.extend((!missing.is_empty()).then(|| bucket.name.clone()));
            members.extend(missing);
        }
        (Vec::from_iter(members), buckets)
    }

    pub(super) fn fail_over(&mut self, failover: &Failover, env: &mut Env) {
        let Failover { members, automatic, allow_unsafe } = failover.clone();
        let nodes = self.config.names(&members);
        let mut vbuckets_lost = BTreeMap::new();
        for index in 0..self.config.buckets.len() {
            let bucket = &mut self.edit().buckets[index];
            let lost = bucket.fail_over(&members);
            if lost > 0 {
                let (name, percent) = (bucket.name.clone(), lost * 100 / u32::from(bucket.settings.vbuckets));
                self.log(
                    env,
                    "failover",
                    1,
                    format!("Data has been lost for {percent}% of vbuckets in bucket {name:?}."),
                );
                vbuckets_lost.insert(name, lost);
            }
        }
        let updated = |bucket: &_| self.is_loaded_everywhere(bucket, env.now);
        let complete = self.config.buckets.iter().all(updated);
        let config = self.edit();
        config.count(if complete { "failover_complete" } else { "failover_incomplete" });
        config.fail_over_indexes(&members);
        config.update(&members, |member| {
            member.membership = Membership::InactiveFailed;
            member.recovery = RecoveryType::None;
            member.serving.clear();
        });
        self.clean_buckets(env);
        let verb = if allow_unsafe { "Removing" } else { "Deactivating" };
        self.log(env, "failover", 0, format!("{verb} failed over nodes {}", erlang::nodes(&nodes)));
        self.announce(env, Event::FailedOver { nodes, automatic, allow_unsafe, vbuckets_lost });
        if allow_unsafe {
            members.iter().for_each(|member| self.remove_member(*member, true, env));
        }
    }

    pub(super) fn count_failover(&mut self, failover: &Failover, env: &mut Env) {
        self.edit().count("failover");
        if !failover.automatic {
            return;
        }
        self.edit().auto_failover.count += failover.members.len() as u64;
        for host in self.config.names(&failover.members) {
            let text = format!(
                "Node ('{}') was automatically failed over. Reason: All monitors report node is unhealthy.",
                erlang::otp(&host)
            );
            self.alert(env, text);
        }
    }
}
