//! Ballast's own processes: starting them, ending them, and the stream between them.

mod database;

use std::{collections::BTreeMap, sync::Arc};

use ballast_agent::{Dial, Incoming, Surroundings};
use ballast_controlplane::{
    AgentId,
    fleet::{Fleet, OwnedCase, Verb},
};
use ballast_model::{Health, Pace, Plan};
use ballast_planner::Review;
use ballast_proto::{AgentMessage, StepEnd};
pub use database::Database;
use futures::{
    FutureExt, StreamExt,
    future::ready,
    stream::{self, BoxStream},
};
use tokio::task::AbortHandle;
use tonic::Status;

use crate::{
    kubernetes,
    servers::Network,
    stage::{Stage, clock, pass, with},
};

/// One run of an agent's process.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct AgentRun(u32);

#[derive(Default)]
pub struct Processes {
    agents: BTreeMap<AgentRun, AbortHandle>,
    fleet: Option<Arc<Fleet>>,
    /// The number of the control plane's run, while there is one.
    control_plane: Option<u32>,
    runs: u32,
    streams: Vec<(AgentRun, stream::AbortHandle)>,
    pub database: Database,
}

impl Processes {
    /// The tasks of a process that has ended may run on, and reach nothing.
    pub fn is_alive(&self, agent: AgentRun) -> bool {
        self.agents.contains_key(&agent)
    }

    pub fn oldest_agent(&self) -> Option<AgentRun> {
        self.agents.keys().next().copied()
    }

    pub fn stop_agent(&mut self, agent: AgentRun) {
        self.agents.remove(&agent).iter().for_each(AbortHandle::abort);
        self.streams.extract_if(.., |(of, _)| *of == agent).for_each(|(_, stream)| stream.abort());
    }

    /// Returns whether there were any.
    pub fn cut_streams(&mut self) -> bool {
        self.streams.drain(..).map(|(_, stream)| stream.abort()).count() > 0
    }

    /// Returns whether it was running.
    pub fn stop_control_plane(&mut self) -> bool {
        self.cut_streams();
        self.fleet = None;
        self.control_plane.take().is_some()
    }

    pub fn apply(&self, plan: &Plan, verb: Verb) -> bool {
        let Some(fleet) = self.fleet.clone() else { return false };
        let (cluster, id) = (plan.cluster.clone(), plan.id.clone());
        tokio::spawn(async move { fleet.apply(&cluster, id, verb).await });
        true
    }
}

impl Stage {
    pub fn start_agent(&mut self) {
        self.processes.runs += 1;
        let run = AgentRun(self.processes.runs);
        let surroundings = Surroundings {
            namespace: "default".into(),
            kubernetes: kubernetes::client(run),
            servers: ballast_nsserver::Client::over(Arc::new(Network(run)), clock),
            control_plane: Box::new(run),
        };
        let task = tokio::spawn(async move {
            let end = ballast_agent::run(surroundings, Pace::REAL).await;
            with(|stage| stage.fail(format!("exit: the agent has ended by itself: {end:?}")));
        });
        self.processes.agents.insert(run, task.abort_handle());
    }

    pub fn start_control_plane(&mut self) {
        self.processes.runs += 1;
        let run = self.processes.runs;
        self.processes.control_plane = Some(run);
        let reviewer = Box::new(|case| ready(Ok(review(&case))).boxed());
        // The database in memory never makes a reader wait.
        let fleet = Fleet::restore(Arc::new(database::Connection(run)), reviewer, clock, Pace::REAL);
        tokio::spawn(async move {
            let fleet = fleet.await.ok();
            with(|stage| {
                if stage.processes.control_plane == Some(run) {
                    stage.processes.fleet = fleet;
                }
            });
        });
    }
}

fn review(case: &OwnedCase) -> (Health, Review) {
    let (health, review) = case.review(ballast_planner::review);
    with(|stage| {
        stage.tally.count_review(&review);
        for order in review.orders.iter().filter(|order| order.step.shown_as().is_some()) {
            stage.say(format_args!("step: {} ({})", order.step, order.planned.reason));
        }
    });
    (health, review)
}

/// Delays what goes through `messages`, until the stream is cut.
fn carry<T: Send + 'static>(agent: AgentRun, messages: BoxStream<'static, T>) -> BoxStream<'static, T> {
    let delayed = messages.then(async |message| {
        pass(with(|stage| stage.latency() / 4 + stage.stream_delay())).await;
        message
    });
    let (messages, handle) = stream::abortable(delayed);
    with(|stage| stage.processes.streams.push((agent, handle)));
    messages.boxed()
}

#[tonic::async_trait]
impl Dial for AgentRun {
    fn endpoint(&self) -> &str {
        "simulated"
    }

    async fn dial(&self, outgoing: BoxStream<'static, AgentMessage>) -> Result<Incoming, Status> {
        let fleet = with(|stage| stage.processes.fleet.clone().filter(|_| stage.processes.is_alive(*self)));
        let fleet = fleet.ok_or_else(|| Status::unavailable("connection refused"))?;
        let upstream = outgoing.map(|message| {
            if let AgentMessage::StepResult(result) = &message
                && result.outcome != StepEnd::Done
            {
                with(|stage| stage.say(format_args!("  {:?}: {}", result.outcome, result.detail)));
            }
            Ok(message)
        });
        let agent = AgentId::new("local", "default")?;
        Ok(carry(*self, fleet.exchange(agent, carry(*self, upstream.boxed())).boxed()))
    }
}
