//! The one rebalance or failover that an orchestrator runs at a time: its start, its end and its report.

use std::collections::VecDeque;

use serde_json::{Map, Value, json};

use super::Cluster;
use super::rebalance::RebalanceRequest;
use super::step::{Poll, Step};
use crate::config::{LastOperation, MemberId};
use crate::env::Env;
use crate::{Event, Millis, Operation, Outcome, RequestId, Response, erlang};

/// How long work that is asked to stop takes to do so.
const STOP: Millis = 200;
/// Work that hangs on a silent node is killed after this long.
const STOP_BY_FORCE: Millis = 10_000;
/// An orchestrator that ejects itself is still listed for this long after the end.
const PARTING: Millis = 200;

#[derive(Clone)]
pub struct Job {
    pub kind: Operation,
    pub id: String,
    /// The hosts for which progress is shown.
    pub hosts: Vec<String>,
    pub(super) nodes_info: Value,
    pub(super) steps: VecDeque<Step>,
    pub(super) stages: Vec<Stage>,
    /// The client of a `failOver` call, which waits for the end.
    pub(super) caller: Option<RequestId>,
    /// What to run again if it fails, and how often that was done already.
    pub(super) retry: Option<(RebalanceRequest, u64)>,
    /// Set once the orchestrator itself is to be ejected.
    pub(super) parting: Option<MemberId>,
    master: String,
    started_at: Millis,
    step_since: Millis,
    steps_done: usize,
    stopping: Option<(Millis, String)>,
}

/// One entry of `stageInfo`.
#[derive(Clone)]
pub struct Stage {
    pub name: &'static str,
    pub hosts: Vec<String>,
    pub started_at: Option<Millis>,
    pub completed_at: Option<Millis>,
}

impl Stage {
    pub fn new(name: &'static str, hosts: Vec<String>) -> Self {
        Self { name, hosts, started_at: None, completed_at: None }
    }

    fn info(&self, progress: f64, env: &Env) -> Value {
        let time = |at: Option<Millis>| at.map_or(json!(false), |at| json!(env.iso_time(at)));
        let taken =
            self.started_at.map_or(json!(false), |at| json!(self.completed_at.unwrap_or(env.now) - at));
        let mut info = json!({ "startTime": time(self.started_at), "completedTime": time(self.completed_at), "timeTaken": taken });
        if self.started_at.is_some() {
            let done = if self.completed_at.is_some() { 1.0 } else { progress };
            info["totalProgress"] = json!(done * 100.0);
            info["perNodeProgress"] = self.hosts.iter().map(|host| (erlang::otp(host), done)).collect();
        }
        info
    }
}

impl Job {
    pub(super) fn new(kind: Operation, id: String, steps: Vec<Step>, cluster: &Cluster, now: Millis) -> Self {
        Self {
            kind,
            id,
            hosts: Vec::new(),
            nodes_info: Value::Null,
            steps: steps.into(),
            stages: Vec::new(),
            caller: None,
            retry: None,
            parting: None,
            master: cluster.config.names(cluster.orchestrator().as_slice()).pop().unwrap_or_default(),
            started_at: now,
            step_since: now,
            steps_done: 0,
            stopping: None,
        }
    }

    pub fn master(&self) -> String {
        erlang::otp(&self.master)
    }

    /// From 0 to 1.
    pub fn progress(&self) -> f64 {
        self.steps_done as f64 / (self.steps_done + self.steps.len()).max(1) as f64
    }

    pub fn is_stopping(&self) -> bool {
        self.stopping.is_some()
    }

    /// The fields that the running task and the report share.
    pub fn details(&self, env: &Env) -> Map<String, Value> {
        let stages = self.stages.iter().map(|stage| (stage.name, stage.info(self.progress(), env)));
        Map::from_iter([
            ("stageInfo".to_owned(), stages.collect()),
            ("rebalanceId".to_owned(), json!(self.id)),
            ("nodesInfo".to_owned(), self.nodes_info.clone()),
            ("masterNode".to_owned(), json!(self.master())),
        ])
    }

    pub fn report(&self, env: &Env) -> Value {
        let mut report = Value::Object(self.details(env));
        report["startTime"] = json!(env.iso_time(self.started_at));
        report["completedTime"] = json!(false);
        report["timeTaken"] = json!(env.now - self.started_at);
        report
    }

    /// The first word of its messages, and the prefix of its counters.
    fn words(&self) -> (&'static str, &'static str) {
        match self.kind {
            Operation::Rebalance => ("Rebalance", "rebalance"),
            Operation::Failover => ("Failover", "failover"),
            Operation::GracefulFailover => ("Graceful failover", "graceful_failover"),
        }
    }
}

/// Node names as `nodesInfo` lists them.
pub fn otp_list(hosts: &[String]) -> Value {
    hosts.iter().map(|host| erlang::otp(host)).collect()
}

impl Cluster {
    pub(super) fn start_job(&mut self, job: Job, env: &mut Env) {
        let config = self.edit();
        config.count(&format!("{}_start", job.words().1));
        config.last_operation =
            Some(LastOperation { kind: job.kind, running: true, status_id: env.uuid(), error: None });
        self.pending_retry = None;
        self.job = Some(job);
    }

    /// Asks the job to stop. `how` completes its message, as in "stopped by user".
    pub fn stop_job(&mut self, how: String, env: &mut Env) {
        let hangs = self.config.members.keys().any(|member| self.is_silent(*member, env.now));
        if let Some(job) = self.job.as_mut().filter(|job| !job.is_stopping()) {
            let at = env.now + if hangs { STOP_BY_FORCE } else { STOP };
            env.due(at);
            job.stopping = Some((at, how));
        }
    }

    /// The job dies with its orchestrator, and leaves no trace but the `running` flag.
    pub(super) fn abandon_job(&mut self, env: &mut Env) {
        let Some(job) = self.job.take() else { return };
        if let Some(caller) = job.caller {
            env.outbox.respond(caller, Response::crashed());
        }
        if job.kind == Operation::Rebalance {
            let ended =
                Event::RebalanceEnded { id: job.id, outcome: Outcome::Abandoned, message: String::new() };
            self.announce(env, ended);
        }
    }

    pub(super) fn run_job(&mut self, env: &mut Env) {
        if self.orchestrator().is_none() {
            return;
        }
        let Some(mut job) = self.job.take() else { return };
        match self.run_steps(&mut job, env) {
            Some((outcome, how)) => self.end_job(job, outcome, &how, env),
            None => self.job = Some(job),
        }
    }

    /// Returns the outcome, and the words for it, once there is one.
    fn run_steps(&mut self, job: &mut Job, env: &mut Env) -> Option<(Outcome, String)> {
        if let Some((at, how)) = &job.stopping {
            return env.due(*at).then(|| (Outcome::Stopped, how.clone()));
        }
        while let Some(step) = job.steps.pop_front() {
            match self.poll(&step, job.step_since, job, env) {
                Poll::Done => (job.step_since, job.steps_done) = (env.now, job.steps_done + 1),
                Poll::Pending => {
                    job.steps.push_front(step);
                    return None;
                }
                Poll::Failed(reason) => return Some((Outcome::Failed, format!("{EXITED}{reason}"))),
            }
        }
        Some((Outcome::Succeeded, "completed successfully".to_owned()))
    }

    fn end_job(&mut self, job: Job, outcome: Outcome, how: &str, env: &mut Env) {
        let (title, prefix) = job.words();
        let message = format!("{title} {how}.");
        self.log_outcome(env, outcome, format!("{message}\nRebalance Operation Id = {}", job.id));
        let mut report = job.report(env);
        report["completedTime"] = json!(env.iso_time(env.now));
        report["completionMessage"] = json!(message);
        self.file_report(env, report);

        let (counter, response) = match outcome {
            Outcome::Succeeded => ("success", Response::empty(200)),
            Outcome::Failed => {
                let reason = how.trim_start_matches(EXITED);
                ("fail", Response::text(500, format!("Unexpected server error: {reason}")))
            }
            Outcome::Stopped | Outcome::Abandoned => ("stop", Response::text(409, "Stopped by user.")),
        };
        let error = (outcome == Outcome::Failed)
            .then(|| format!("{title} failed. See logs for detailed reason. You can try again."));
        let config = self.edit();
        config.count(&format!("{prefix}_{counter}"));
        config.last_operation =
            Some(LastOperation { kind: job.kind, running: false, status_id: env.uuid(), error });
        if let Some(caller) = job.caller {
            env.outbox.respond(caller, response);
        }
        self.election.parting = job.parting.map(|member| (member, env.now + PARTING));
        self.raise_level();
        if job.kind == Operation::Rebalance {
            self.after_rebalance(&job, outcome, env);
            self.announce(env, Event::RebalanceEnded { id: job.id, outcome, message });
        }
    }
}

const EXITED: &str = "exited with reason ";
