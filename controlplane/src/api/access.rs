//! Authenticates and authorises every call, before its body is read.

use std::task::{Context, Poll};

use ballast_model::text;
use futures::future::{self, Either, Ready};
use tonic::{
    Request, Status,
    body::Body,
    codegen::http,
    transport::server::{TcpConnectInfo, TlsConnectInfo},
};
use tower::{Layer, Service};

use crate::identity::{AgentId, Identity};

/// An RPC that is not named here is open to nobody.
fn may_call(identity: &Identity, path: &str) -> bool {
    let rpc = path.strip_prefix("/ballast.v1.").and_then(|rpc| rpc.split_once('/'));
    match identity {
        Identity::Agent(_) => rpc == Some(("AgentStreamService", "Exchange")),
        Identity::Admin { .. } => matches!(
            rpc,
            Some(
                ("AgentService", "ListAgents" | "InviteAgent")
                    | ("ClusterService", "ListClusters" | "GetCluster" | "WatchCluster")
                    | ("PlanService", "ListPlans" | "GetPlan" | "WatchPlan")
                    | ("PlanService", "ApprovePlan" | "RejectPlan" | "RetryPlan")
            )
        ),
    }
}

fn admit(request: &http::Request<Body>) -> Result<Identity, Status> {
    let chain = request.extensions().get::<TlsConnectInfo<TcpConnectInfo>>().and_then(|tls| tls.peer_certs());
    let identity = chain
        .and_then(|chain| Identity::of_certificate(chain.first()?))
        .ok_or_else(|| Status::unauthenticated("the client certificate names no admin and no agent"))?;
    if may_call(&identity, request.uri().path()) {
        return Ok(identity);
    }
    let refusal = format!("{identity} may not call {}", text::quoted(request.uri().path()));
    tracing::warn!("{refusal}");
    Err(Status::permission_denied(refusal))
}

pub fn calling_admin<T>(request: &Request<T>) -> Result<String, Status> {
    match request.extensions().get() {
        Some(Identity::Admin { name }) => Ok(name.clone()),
        _ => Err(Status::permission_denied("the caller is not an admin")),
    }
}

pub fn calling_agent<T>(request: &Request<T>) -> Result<AgentId, Status> {
    match request.extensions().get() {
        Some(Identity::Agent(agent)) => Ok(agent.clone()),
        _ => Err(Status::permission_denied("the caller is not an agent")),
    }
}

#[derive(Clone)]
pub struct AccessLayer;

impl<S> Layer<S> for AccessLayer {
    type Service = Guarded<S>;

    fn layer(&self, inner: S) -> Guarded<S> {
        Guarded(inner)
    }
}

#[derive(Clone)]
pub struct Guarded<S>(S);

impl<S: Service<http::Request<Body>, Response = http::Response<Body>>> Service<http::Request<Body>>
    for Guarded<S>
{
    type Response = S::Response;
    type Error = S::Error;
    type Future = Either<S::Future, Ready<Result<S::Response, S::Error>>>;

    fn poll_ready(&mut self, context: &mut Context<'_>) -> Poll<Result<(), S::Error>> {
        self.0.poll_ready(context)
    }

    fn call(&mut self, mut request: http::Request<Body>) -> Self::Future {
        match admit(&request) {
            Ok(identity) => {
                request.extensions_mut().insert(identity);
                Either::Left(self.0.call(request))
            }
            Err(refusal) => Either::Right(future::ok(refusal.into_http())),
        }
    }
}
