//! A stand-in control plane on loopback, with real TLS, whose state a test sets.

use std::{net::TcpListener, pin::Pin};

use ballast_model::PlanState;
use ballast_proto::{
    ClusterView, Connection, PlanView, SERVER_NAME,
    v1::{self, cluster_service_server::*, plan_service_server::*},
};
use rcgen::{BasicConstraints, CertificateParams, CertifiedIssuer, IsCa, KeyPair};
use tokio::{runtime::Runtime, sync::watch};
use tokio_stream::{
    Stream, StreamExt,
    wrappers::{TcpListenerStream, WatchStream},
};
use tonic::{
    Request, Response, Status,
    transport::{Certificate, Identity, Server, ServerTlsConfig},
};

type Reply<T> = Result<Response<T>, Status>;
type Updates<T> = Pin<Box<dyn Stream<Item = Result<T, Status>> + Send>>;

#[derive(Clone)]
pub struct State {
    pub cluster: watch::Sender<Option<ClusterView>>,
    pub plan: watch::Sender<PlanView>,
}

pub struct ControlPlane {
    pub state: State,
    pub connection: Connection,
    /// Kept across restarts, so that nothing else can take the port.
    listener: TcpListener,
    tls: ServerTlsConfig,
    runtime: Option<Runtime>,
}

impl ControlPlane {
    pub fn start(plan: PlanView) -> Self {
        let mut authority = CertificateParams::default();
        authority.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
        let authority = CertifiedIssuer::self_signed(authority, KeyPair::generate().unwrap()).unwrap();
        let issue = |name: &str| {
            let key = KeyPair::generate().unwrap();
            let certificate = CertificateParams::new([name.into()]).unwrap().signed_by(&key, &authority);
            (certificate.unwrap().pem(), key.serialize_pem())
        };
        let ((own_certificate, own_key), (certificate, key)) = (issue(SERVER_NAME), issue("admin"));
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        listener.set_nonblocking(true).unwrap();
        let endpoint = format!("https://{}", listener.local_addr().unwrap());
        let mut this = Self {
            state: State { cluster: watch::Sender::new(None), plan: watch::Sender::new(plan) },
            connection: Connection {
                endpoint,
                site: None,
                namespace: None,
                ca: authority.pem(),
                certificate,
                key,
            },
            listener,
            tls: ServerTlsConfig::new()
                .identity(Identity::from_pem(own_certificate, own_key))
                .client_ca_root(Certificate::from_pem(authority.pem())),
            runtime: None,
        };
        this.restart();
        this
    }

    /// Cuts every connection without a goodbye, and serves again.
    pub fn restart(&mut self) {
        self.runtime = None;
        let (listener, tls, state) =
            (self.listener.try_clone().unwrap(), self.tls.clone(), self.state.clone());
        self.runtime.insert(Runtime::new().unwrap()).spawn(async move {
            let incoming = TcpListenerStream::new(tokio::net::TcpListener::from_std(listener).unwrap());
            let server =
                Server::builder().tls_config(tls).unwrap().add_service(PlanServiceServer::new(state.clone()));
            server.add_service(ClusterServiceServer::new(state)).serve_with_incoming(incoming).await.unwrap();
        });
    }
}

impl State {
    fn progress(&self) -> Option<v1::PlanProgress> {
        Some(self.plan.borrow().clone().into())
    }
}

#[tonic::async_trait]
impl ClusterService for State {
    type WatchClusterStream = Updates<v1::WatchClusterResponse>;

    async fn list_clusters(&self, _: Request<v1::ListClustersRequest>) -> Reply<v1::ListClustersResponse> {
        Ok(Response::new(Default::default()))
    }

    async fn get_cluster(&self, _: Request<v1::GetClusterRequest>) -> Reply<v1::GetClusterResponse> {
        let cluster = self.cluster.borrow().clone().ok_or_else(|| Status::not_found("no such cluster"))?;
        Ok(Response::new(v1::GetClusterResponse { cluster: Some(cluster.into()) }))
    }

    async fn watch_cluster(&self, _: Request<v1::WatchClusterRequest>) -> Reply<Self::WatchClusterStream> {
        let message =
            |cluster: Option<ClusterView>| v1::WatchClusterResponse { cluster: cluster.map(Into::into) };
        Ok(Response::new(Box::pin(WatchStream::new(self.cluster.subscribe()).map(message).map(Ok))))
    }
}

#[tonic::async_trait]
impl PlanService for State {
    type WatchPlanStream = Updates<v1::WatchPlanResponse>;

    /// Two pages: the plan, then a copy named `older`.
    async fn list_plans(&self, request: Request<v1::ListPlansRequest>) -> Reply<v1::ListPlansResponse> {
        let plan = v1::Plan::from(self.plan.borrow().plan.clone());
        let (plan, next_page_token) = match request.into_inner().page_token {
            token if token.is_empty() => (plan, "older".into()),
            id => (v1::Plan { id, ..plan }, String::new()),
        };
        Ok(Response::new(v1::ListPlansResponse { plans: vec![plan], next_page_token }))
    }

    async fn get_plan(&self, _: Request<v1::GetPlanRequest>) -> Reply<v1::GetPlanResponse> {
        Ok(Response::new(v1::GetPlanResponse { progress: self.progress() }))
    }

    async fn watch_plan(&self, _: Request<v1::WatchPlanRequest>) -> Reply<Self::WatchPlanStream> {
        let message = |view: PlanView| v1::WatchPlanResponse { progress: Some(view.into()) };
        Ok(Response::new(Box::pin(WatchStream::new(self.plan.subscribe()).map(message).map(Ok))))
    }

    /// It refuses nothing, so that every refusal which a test sees is ballastctl's own.
    async fn approve_plan(&self, _: Request<v1::ApprovePlanRequest>) -> Reply<v1::ApprovePlanResponse> {
        self.plan.send_modify(|view| view.plan.state = PlanState::Running);
        Ok(Response::new(v1::ApprovePlanResponse { progress: self.progress() }))
    }

    async fn reject_plan(&self, _: Request<v1::RejectPlanRequest>) -> Reply<v1::RejectPlanResponse> {
        self.plan.send_modify(|view| view.plan.state = PlanState::Rejected);
        Ok(Response::new(v1::RejectPlanResponse { progress: self.progress() }))
    }

    async fn retry_plan(&self, _: Request<v1::RetryPlanRequest>) -> Reply<v1::RetryPlanResponse> {
        Err(Status::failed_precondition("the plan is not blocked"))
    }
}
