//! Calls to the control plane. Nothing here prints.

use std::{env, error::Error, iter, ops::ControlFlow, path::PathBuf, time::Duration};

use anyhow::{Context, Result, anyhow};
use ballast_model::{Plan, text::printable};
use ballast_proto::{
    AgentInfo, ClusterView, Connection, MESSAGE_BYTES_MAX, Malformed, PlanView, required,
    v1::{
        self, agent_service_client::AgentServiceClient, cluster_service_client::ClusterServiceClient,
        plan_service_client::PlanServiceClient,
    },
};
use tonic::{Code, Response, Status, Streaming, transport::Channel};

const CALL_TIMEOUT: Duration = Duration::from_secs(30);
const RECONNECT_PAUSE_MIN: Duration = Duration::from_millis(100);
const RECONNECT_PAUSE_MAX: Duration = Duration::from_secs(2);
const PAGE_SIZE: i32 = 200;

pub struct Client {
    channel: Channel,
    endpoint: String,
    /// The connection file.
    pub config: PathBuf,
}

/// What a watch has to tell.
pub enum Event<T> {
    Update(T),
    /// The stream broke or could not be opened, for this reason. It is opened again.
    Interrupted(String),
}

pub struct PlanFilter {
    pub cluster: Option<String>,
    pub pending_only: bool,
    pub open_only: bool,
}

impl Client {
    pub fn open(config: Option<PathBuf>) -> Result<Self> {
        const ADVICE: &str = "Name the control plane's connection file with --config or BALLAST_CONFIG.";
        let default = || Some(env::home_dir()?.join(".config/ballast/config.yaml"));
        let config = config.or_else(default).context(ADVICE)?;
        let open = || {
            let connection = Connection::load(&config)?;
            anyhow::Ok((connection.channel()?, connection.endpoint))
        };
        let (channel, endpoint) = open().map_err(|error| anyhow!("{error:#}\n{ADVICE}"))?;
        Ok(Self { channel, endpoint, config })
    }

    pub async fn clusters(&self) -> Result<Vec<ClusterView>> {
        all_pages(async |page_token| {
            let request = v1::ListClustersRequest { page_size: PAGE_SIZE, page_token };
            let page = self.call(self.cluster_api().list_clusters(request), "cluster").await?;
            Ok((page.clusters, page.next_page_token))
        })
        .await
    }

    pub async fn cluster(&self, name: &str) -> Result<ClusterView> {
        let request = v1::GetClusterRequest { name: name.into() };
        let response = self.call(self.cluster_api().get_cluster(request), "cluster").await?;
        Ok(required("cluster", response.cluster)?)
    }

    /// An update is `None` while no cluster has that name.
    pub async fn watch_cluster<R>(
        &self,
        name: &str,
        on_event: impl FnMut(Event<Option<ClusterView>>) -> Result<ControlFlow<R>>,
    ) -> Result<R> {
        let open =
            async || self.cluster_api().watch_cluster(v1::WatchClusterRequest { name: name.into() }).await;
        let read = |message: v1::WatchClusterResponse| message.cluster.map(TryInto::try_into).transpose();
        self.follow(open, read, on_event, "cluster").await
    }

    pub async fn plans(&self, filter: &PlanFilter) -> Result<Vec<Plan>> {
        all_pages(async |page_token| {
            let request = v1::ListPlansRequest {
                page_size: PAGE_SIZE,
                page_token,
                cluster: filter.cluster.clone().unwrap_or_default(),
                pending_only: filter.pending_only,
                open_only: filter.open_only,
            };
            let page = self.call(self.plan_api().list_plans(request), "cluster").await?;
            Ok((page.plans, page.next_page_token))
        })
        .await
    }

    pub async fn plan(&self, id: &str) -> Result<PlanView> {
        let request = v1::GetPlanRequest { id: id.into() };
        Ok(progress(self.call(self.plan_api().get_plan(request), "plan").await?.progress)?)
    }

    pub async fn watch_plan<R>(
        &self,
        id: &str,
        on_event: impl FnMut(Event<PlanView>) -> Result<ControlFlow<R>>,
    ) -> Result<R> {
        let open = async || self.plan_api().watch_plan(v1::WatchPlanRequest { id: id.into() }).await;
        self.follow(open, |message: v1::WatchPlanResponse| progress(message.progress), on_event, "plan").await
    }

    pub async fn approve(&self, id: &str, accept_data_loss: bool, comment: String) -> Result<PlanView> {
        let request = v1::ApprovePlanRequest { id: id.into(), accept_data_loss, comment };
        Ok(progress(self.call(self.plan_api().approve_plan(request), "plan").await?.progress)?)
    }

    pub async fn reject(&self, id: &str, comment: String) -> Result<PlanView> {
        let request = v1::RejectPlanRequest { id: id.into(), comment };
        Ok(progress(self.call(self.plan_api().reject_plan(request), "plan").await?.progress)?)
    }

    pub async fn retry(&self, id: &str) -> Result<PlanView> {
        let request = v1::RetryPlanRequest { id: id.into() };
        Ok(progress(self.call(self.plan_api().retry_plan(request), "plan").await?.progress)?)
    }

    pub async fn agents(&self) -> Result<Vec<AgentInfo>> {
        all_pages(async |page_token| {
            let request = v1::ListAgentsRequest { page_size: PAGE_SIZE, page_token };
            let page = self.call(self.agent_api().list_agents(request), "agent").await?;
            Ok((page.agents, page.next_page_token))
        })
        .await
    }

    pub async fn invite(&self, site: &str, namespace: &str) -> Result<Connection> {
        let request = v1::InviteAgentRequest { site: site.into(), namespace: namespace.into() };
        let response = self.call(self.agent_api().invite_agent(request), "agent").await?;
        Ok(required("connection", response.connection)?)
    }

    fn cluster_api(&self) -> ClusterServiceClient<Channel> {
        ClusterServiceClient::new(self.channel.clone()).max_decoding_message_size(MESSAGE_BYTES_MAX)
    }

    fn plan_api(&self) -> PlanServiceClient<Channel> {
        PlanServiceClient::new(self.channel.clone()).max_decoding_message_size(MESSAGE_BYTES_MAX)
    }

    fn agent_api(&self) -> AgentServiceClient<Channel> {
        AgentServiceClient::new(self.channel.clone()).max_decoding_message_size(MESSAGE_BYTES_MAX)
    }

    /// `noun` is the kind of thing that the request names.
    async fn call<T>(
        &self,
        call: impl Future<Output = Result<Response<T>, Status>>,
        noun: &str,
    ) -> Result<T> {
        in_time(call).await.map_err(|status| self.explain(&status, noun))
    }

    /// Hands every message to `on_event` until that breaks, through any number of reconnections.
    async fn follow<M, T, R>(
        &self,
        open: impl AsyncFn() -> Result<Response<Streaming<M>>, Status>,
        read: impl Fn(M) -> Result<T, Malformed>,
        mut on_event: impl FnMut(Event<T>) -> Result<ControlFlow<R>>,
        noun: &str,
    ) -> Result<R> {
        let mut pause = RECONNECT_PAUSE_MIN;
        let mut stream = None;
        loop {
            let event = match next_message(&mut stream, &open).await {
                Ok(message) => {
                    pause = RECONNECT_PAUSE_MIN;
                    Event::Update(read(message)?)
                }
                Err(status) if is_refusal(&status) => return Err(self.explain(&status, noun)),
                Err(status) => Event::Interrupted(self.silence(&status)),
            };
            if let ControlFlow::Break(result) = on_event(event)? {
                return Ok(result);
            }
            if stream.is_none() {
                tokio::time::sleep(pause).await;
                pause = RECONNECT_PAUSE_MAX.min(pause * 2);
            }
        }
    }

    fn silence(&self, status: &Status) -> String {
        format!("no answer from the control plane at {}: {}", self.endpoint, root_cause(status))
    }

    fn explain(&self, status: &Status, noun: &str) -> anyhow::Error {
        let (message, config) = (root_cause(status), self.config.display());
        match status.code() {
            Code::NotFound => anyhow!("{message}\nSee what there is: ballastctl {noun} list"),
            Code::Unauthenticated | Code::PermissionDenied => {
                anyhow!("{message}\nCheck that {config} is an admin's connection file, and not an agent's.")
            }
            Code::Unimplemented => anyhow!(
                "the control plane at {} does not have this call\nUse the ballastctl of its release.",
                self.endpoint
            ),
            _ if is_refusal(status) => anyhow!("{message}"),
            Code::Internal if status.source().is_none() => {
                anyhow!("the control plane failed: {message}\nIts log says more.")
            }
            _ => {
                anyhow!("{}\nCheck that it is running, and that {config} came from it.", self.silence(status))
            }
        }
    }
}

fn progress(message: Option<v1::PlanProgress>) -> Result<PlanView, Malformed> {
    required("progress", message)
}

async fn in_time<T>(call: impl Future<Output = Result<Response<T>, Status>>) -> Result<T, Status> {
    let late = |_| Status::deadline_exceeded(format!("waited {} s", CALL_TIMEOUT.as_secs()));
    Ok(tokio::time::timeout(CALL_TIMEOUT, call).await.map_err(late)??.into_inner())
}

/// Opens the stream if `slot` is empty, and leaves it empty after any failure.
async fn next_message<M>(
    slot: &mut Option<Streaming<M>>,
    open: &impl AsyncFn() -> Result<Response<Streaming<M>>, Status>,
) -> Result<M, Status> {
    let mut stream = match slot.take() {
        Some(stream) => stream,
        None => in_time(open()).await?,
    };
    let message = match stream.message().await {
        // A status with a source is the transport's, whose words for this are meant for programmers.
        Err(status) if status.source().is_some() => Err(Status::unavailable("the connection broke")),
        answer => answer?.ok_or_else(|| Status::unavailable("it ended the stream")),
    }?;
    *slot = Some(stream);
    Ok(message)
}

/// `fetch` takes a page's token, and gives its items and the next page's token.
async fn all_pages<M, T: TryFrom<M, Error = Malformed>>(
    fetch: impl AsyncFn(String) -> Result<(Vec<M>, String)>,
) -> Result<Vec<T>> {
    let (mut items, mut token) = (Vec::new(), String::new());
    loop {
        let (page, next) = fetch(token).await?;
        for message in page {
            items.push(message.try_into()?);
        }
        if next.is_empty() {
            return Ok(items);
        }
        token = next;
    }
}

/// Whether asking again would get the same answer.
fn is_refusal(status: &Status) -> bool {
    matches!(
        status.code(),
        Code::InvalidArgument
            | Code::NotFound
            | Code::AlreadyExists
            | Code::FailedPrecondition
            | Code::OutOfRange
            | Code::PermissionDenied
            | Code::Unauthenticated
            | Code::Unimplemented
    )
}

/// The layers above it say no more than "transport error".
fn root_cause(status: &Status) -> String {
    let cause = iter::successors(status.source(), |&error| error.source()).last();
    printable(&cause.map_or_else(|| status.message().into(), ToString::to_string))
}
