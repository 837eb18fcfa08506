//! A running control plane, an admin's view of it, and agents that say what they are told to.

use std::{fs, path::Path, sync::Arc, time::Duration};

use ballast_model::{Observation, Pace, Plan, PlanId, Report};
use ballast_proto::{
    AgentMessage, ClusterView, Connection, ControlMessage, Order, PlanView, StepEnd, StepResult, required,
    v1::{
        self, agent_service_client::AgentServiceClient,
        agent_stream_service_client::AgentStreamServiceClient, cluster_service_client::ClusterServiceClient,
        plan_service_client::PlanServiceClient,
    },
};
use futures::channel::mpsc;
use tempfile::TempDir;
use tonic::{Status, Streaming, transport::Channel};

use super::script;
use crate::{
    fleet::Planner,
    server::{Options, Server},
};

/// Turns a hang into a failure.
pub async fn soon<T>(future: impl Future<Output = T>) -> T {
    tokio::time::timeout(Duration::from_secs(60), future).await.expect("what the test waits for never came")
}

pub fn options(data_dir: &Path) -> Options {
    Options {
        data_dir: data_dir.into(),
        listen: ([127, 0, 0, 1], 0).into(),
        advertise: None,
        speed: Pace::REAL,
    }
}

pub struct Rig {
    pub folder: TempDir,
    pub admin: Connection,
    channel: Channel,
}

impl Rig {
    pub async fn start() -> Self {
        Self::with_planner(Arc::new(script::review)).await
    }

    pub async fn with_planner(planner: Planner) -> Self {
        Self::start_in(TempDir::new().unwrap(), planner).await
    }

    async fn start_in(folder: TempDir, planner: Planner) -> Self {
        let server = Server::start(options(folder.path()), planner).await.unwrap();
        tokio::spawn(server.serve_until(std::future::pending()));
        let admin = Connection::load(&folder.path().join("admin.yaml")).unwrap();
        Self { channel: admin.channel().unwrap(), folder, admin }
    }

    /// A control plane on the files that killing this one now would leave.
    pub async fn after_a_crash(&self) -> Self {
        let folder = TempDir::new().unwrap();
        for file in ["authority.pem", "ballast.db", "ballast.db-wal"] {
            fs::copy(self.folder.path().join(file), folder.path().join(file)).unwrap();
        }
        Self::start_in(folder, Arc::new(script::review)).await
    }

    /// A connection of its own to the database, to look behind the server's back or to get in its way.
    pub async fn database(&self) -> sqlx::AnyConnection {
        let url = format!("sqlite:{}", self.folder.path().join("ballast.db").display());
        <sqlx::AnyConnection as sqlx::Connection>::connect(&url).await.unwrap()
    }

    pub fn agents(&self) -> AgentServiceClient<Channel> {
        AgentServiceClient::new(self.channel.clone())
    }

    pub fn clusters(&self) -> ClusterServiceClient<Channel> {
        ClusterServiceClient::new(self.channel.clone())
    }

    pub fn plans(&self) -> PlanServiceClient<Channel> {
        PlanServiceClient::new(self.channel.clone())
    }

    pub async fn invite(&self, site: &str, namespace: &str) -> Connection {
        let request = v1::InviteAgentRequest { site: site.into(), namespace: namespace.into() };
        required("connection", self.agents().invite_agent(request).await.unwrap().into_inner().connection)
            .unwrap()
    }

    pub async fn agent(&self, namespace: &str) -> Agent {
        Agent::connect(&self.invite("eu", namespace).await).await
    }

    pub async fn cluster(&self, name: &str) -> Result<ClusterView, Status> {
        let response = self.clusters().get_cluster(v1::GetClusterRequest { name: name.into() }).await?;
        Ok(required("cluster", response.into_inner().cluster)?)
    }

    pub async fn cluster_until(&self, name: &str, holds: impl Fn(Option<&ClusterView>) -> bool) {
        let request = v1::WatchClusterRequest { name: name.into() };
        let mut watch = self.clusters().watch_cluster(request).await.unwrap().into_inner();
        loop {
            let cluster = soon(watch.message()).await.unwrap().unwrap().cluster;
            if holds(cluster.map(|cluster| cluster.try_into().unwrap()).as_ref()) {
                return;
            }
        }
    }

    /// Returns once the cluster's owner has done all that it will do about the observation made `at`.
    pub async fn digested(&self, name: &str, at: i64) {
        self.cluster_until(name, |view| view.is_some_and(|view| view.observed_at.unix_ms() == at)).await;
    }

    pub async fn plans_of(&self, cluster: &str) -> Vec<Plan> {
        let request = v1::ListPlansRequest { cluster: cluster.into(), ..Default::default() };
        let plans = self.plans().list_plans(request).await.unwrap().into_inner().plans;
        plans.into_iter().map(|plan| plan.try_into().unwrap()).collect()
    }

    pub async fn plan_until(&self, id: &PlanId, holds: impl Fn(&PlanView) -> bool) -> PlanView {
        let request = v1::WatchPlanRequest { id: id.to_string() };
        let mut watch = self.plans().watch_plan(request).await.unwrap().into_inner();
        loop {
            let view = required("progress", soon(watch.message()).await.unwrap().unwrap().progress).unwrap();
            if holds(&view) {
                return view;
            }
        }
    }

    pub async fn plan(&self, id: &PlanId) -> PlanView {
        let response = self.plans().get_plan(v1::GetPlanRequest { id: id.to_string() }).await.unwrap();
        required("progress", response.into_inner().progress).unwrap()
    }

    /// The id of the plan that a cue which needs approval leads to.
    pub async fn pending_plan(&self, agent: &mut Agent, name: &str, cue: &str) -> PlanId {
        agent.observe(name, cue, 1, 0);
        agent.report().await;
        self.plans_of(name).await.remove(0).id
    }

    pub async fn approve(&self, id: &PlanId, accept_data_loss: bool) -> Result<PlanView, Status> {
        let request =
            v1::ApprovePlanRequest { id: id.to_string(), accept_data_loss, comment: "go on".into() };
        Ok(required("progress", self.plans().approve_plan(request).await?.into_inner().progress)?)
    }
}

pub struct Agent {
    pub up: mpsc::UnboundedSender<v1::ExchangeRequest>,
    down: Streaming<v1::ExchangeResponse>,
}

impl Agent {
    pub async fn open(connection: &Connection) -> Self {
        let (up, requests) = mpsc::unbounded();
        let mut client = AgentStreamServiceClient::new(connection.channel().unwrap());
        Self { up, down: client.exchange(requests).await.unwrap().into_inner() }
    }

    pub async fn connect(connection: &Connection) -> Self {
        let mut agent = Self::open(connection).await;
        agent.send(AgentMessage::Hello { version: "1.2.3".into() });
        let (site, namespace) = (connection.site.clone().unwrap(), connection.namespace.clone().unwrap());
        assert_eq!(agent.next().await.unwrap(), ControlMessage::Welcome { site, namespace });
        agent
    }

    pub fn send(&self, message: AgentMessage) {
        self.up.unbounded_send(message.into()).unwrap();
    }

    pub fn send_observation(&self, observation: Observation, last_order: u64) {
        self.send(AgentMessage::ClusterObserved { observation: observation.into(), last_order });
    }

    pub fn observe(&self, name: &str, cue: &str, at: i64, last_order: u64) {
        self.send_observation(script::observation(name, cue, at), last_order);
    }

    pub fn end_step(&self, order: &Order, index: u32, outcome: StepEnd, detail: &str) {
        let (cluster, order, detail) = (order.cluster.clone(), order.id, detail.into());
        self.send(AgentMessage::StepResult(StepResult { cluster, order, index, outcome, detail }));
    }

    pub async fn next(&mut self) -> Result<ControlMessage, Status> {
        Ok(soon(self.down.message()).await?.expect("the stream ended without a status").try_into()?)
    }

    /// The very next message, which must be a report.
    pub async fn report(&mut self) -> Report {
        match self.next().await.unwrap() {
            ControlMessage::ClusterReport { report, .. } => report,
            other => panic!("expected a report, and got {other:?}"),
        }
    }

    /// The next order, whatever reports come first.
    pub async fn order(&mut self) -> Order {
        loop {
            if let ControlMessage::Order(order) = self.next().await.unwrap() {
                return order;
            }
        }
    }
}

pub fn plan_of(order: &Order) -> PlanId {
    order.steps[0].plan.clone().unwrap()
}
