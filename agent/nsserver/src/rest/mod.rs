//! Requests to one member, at its pod's address.

mod error;
mod http;

use std::{
    fmt,
    net::{IpAddr, SocketAddr},
    sync::Arc,
    time::Duration,
};

use ballast_model::{Clock, Time};
pub use error::CallError;
use futures::future::BoxFuture;
use reqwest::Url;
use serde::de::DeserializeOwned;

use crate::Credentials;

const PORT: u16 = 8091;
/// Thirty buckets on a hundred nodes come to about a third of this.
pub(crate) const BODY_BYTES_MAX: usize = 32 << 20;
/// For probes, and reads that a node answers from its own memory.
pub(crate) const QUICK: Duration = Duration::from_secs(2);

/// Carries requests to members: over the network, or into a simulation.
pub trait Transport: Send + Sync {
    /// The future is dropped at the request's deadline.
    fn send<'a>(&'a self, request: Request<'a>) -> BoxFuture<'a, Result<Response, CallError>>;
}

pub struct Request<'a> {
    pub address: IpAddr,
    pub url: Url,
    /// Encoded. With one it is a POST, and without a GET.
    pub form: Option<String>,
    pub credentials: &'a Credentials,
}

pub struct Response {
    pub status: u16,
    pub body: Vec<u8>,
}

/// Cheap to clone. One serves every cluster.
#[derive(Clone)]
pub struct Client {
    transport: Arc<dyn Transport>,
    port: u16,
    pub clock: Clock,
}

impl fmt::Debug for Client {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Client").finish_non_exhaustive()
    }
}

impl Client {
    /// On the real network and the system's clock. Installs ring as the process's TLS provider, unless it has one.
    pub fn new() -> Result<Self, reqwest::Error> {
        Self::on_port(PORT)
    }

    pub fn over(transport: Arc<dyn Transport>, clock: Clock) -> Self {
        Self { transport, port: PORT, clock }
    }

    pub(crate) fn on_port(port: u16) -> Result<Self, reqwest::Error> {
        let clock = || Time::from(jiff::Timestamp::now());
        Ok(Self { port, ..Self::over(Arc::new(http::Http::new()?), clock) })
    }

    pub(crate) fn at(&self, address: IpAddr, credentials: &Credentials) -> Endpoint {
        Endpoint { client: self.clone(), address, credentials: credentials.clone(), fence: None }
    }
}

/// One member's REST API.
#[derive(Clone, Debug)]
pub(crate) struct Endpoint {
    client: Client,
    address: IpAddr,
    credentials: Credentials,
    fence: Option<String>,
}

/// Each item is one segment, whatever characters it holds.
pub(crate) type Path<'a> = &'a [&'a str];
/// A query or a form. A key may repeat.
pub(crate) type Fields<'a> = &'a [(&'a str, &'a str)];

impl Endpoint {
    /// With a UUID, a node of any other cluster, or of none, answers 404 and does nothing.
    pub fn fenced(&self, uuid: Option<&str>) -> Self {
        Self { fence: uuid.map(Into::into), ..self.clone() }
    }

    pub fn address(&self) -> IpAddr {
        self.address
    }

    pub fn credentials(&self) -> &Credentials {
        &self.credentials
    }

    pub async fn get<T: DeserializeOwned>(
        &self,
        path: Path<'_>,
        query: Fields<'_>,
        timeout: Duration,
    ) -> Result<T, CallError> {
        serde_json::from_slice(&self.get_bytes(path, query, timeout).await?)
            .map_err(|_| CallError::Unintelligible)
    }

    pub async fn get_bytes(
        &self,
        path: Path<'_>,
        query: Fields<'_>,
        timeout: Duration,
    ) -> Result<Vec<u8>, CallError> {
        self.send(self.url(path, query)?, None, timeout).await
    }

    /// Returns the body of a 2xx reply.
    pub async fn post(
        &self,
        path: Path<'_>,
        form: Fields<'_>,
        timeout: Duration,
    ) -> Result<Vec<u8>, CallError> {
        let form = form_urlencoded::Serializer::new(String::new()).extend_pairs(form).finish();
        self.send(self.url(path, &[])?, Some(form), timeout).await
    }

    pub fn url(&self, path: Path, query: Fields) -> Result<Url, CallError> {
        let unusable = || CallError::NoReply("unusable address");
        let address = SocketAddr::new(self.address, self.client.port);
        let mut url = Url::parse(&format!("http://{address}")).map_err(|_| unusable())?;
        url.path_segments_mut().map_err(|()| unusable())?.extend(path);
        for (key, value) in query.iter().copied().chain(self.fence.as_deref().map(|uuid| ("uuid", uuid))) {
            url.query_pairs_mut().append_pair(key, value);
        }
        Ok(url)
    }

    async fn send(&self, url: Url, form: Option<String>, timeout: Duration) -> Result<Vec<u8>, CallError> {
        let request = Request { address: self.address, url, form, credentials: &self.credentials };
        let reply = tokio::time::timeout(timeout, self.client.transport.send(request)).await;
        match reply.unwrap_or(Err(CallError::TIMED_OUT))? {
            Response { status: 200..300, body } => Ok(body),
            Response { status, body } => Err(CallError::refused(status, &body)),
        }
    }
}
