//! HTTP to one member, at its pod's address.

mod error;

use std::{
    net::{IpAddr, SocketAddr},
    time::Duration,
};

pub(crate) use error::CallError;
use reqwest::{Method, RequestBuilder, Url, redirect};
use secrecy::ExposeSecret;
use serde::de::DeserializeOwned;

use crate::Credentials;

const PORT: u16 = 8091;
/// Thirty buckets on a hundred nodes come to about a third of this.
pub(crate) const BODY_BYTES_MAX: usize = 32 << 20;
/// For probes, and reads that a node answers from its own memory.
pub(crate) const QUICK: Duration = Duration::from_secs(2);

/// A pool of connections, cheap to clone. One serves every cluster.
#[derive(Clone, Debug)]
pub struct Client {
    http: reqwest::Client,
    port: u16,
}

impl Client {
    /// Installs ring as the process's TLS provider, unless it has one.
    pub fn new() -> Result<Self, reqwest::Error> {
        Self::on_port(PORT)
    }

    #[expect(
        deprecated,
        reason = "reqwest wants a provider even for plain HTTP, and ring is the workspace's"
    )]
    pub(crate) fn on_port(port: u16) -> Result<Self, reqwest::Error> {
        rustls::crypto::ring::default_provider().install_default().ok();
        let http = reqwest::Client::builder()
            .no_proxy()
            .redirect(redirect::Policy::none())
            .retry(reqwest::retry::never())
            // Only plain HTTP is spoken, and the image need not hold any CA.
            .tls_certs_only([])
            .connect_timeout(QUICK)
            .pool_idle_timeout(Duration::from_secs(20))
            .build()?;
        Ok(Self { http, port })
    }

    pub(crate) fn at(&self, address: IpAddr, credentials: &Credentials) -> Endpoint {
        let address = SocketAddr::new(address, self.port);
        Endpoint { http: self.http.clone(), address, credentials: credentials.clone(), fence: None }
    }
}

/// One member's REST API.
#[derive(Clone, Debug)]
pub(crate) struct Endpoint {
    http: reqwest::Client,
    address: SocketAddr,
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
        self.address.ip()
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
        let body = send(self.request(Method::GET, path, query)?.timeout(timeout)).await?;
        serde_json::from_slice(&body).map_err(|_| CallError::Unintelligible)
    }

    /// Returns the body of a 2xx reply.
    pub async fn post(
        &self,
        path: Path<'_>,
        form: Fields<'_>,
        timeout: Duration,
    ) -> Result<Vec<u8>, CallError> {
        send(self.request(Method::POST, path, &[])?.form(form).timeout(timeout)).await
    }

    pub fn request(&self, method: Method, path: Path, query: Fields) -> Result<RequestBuilder, CallError> {
        let unusable = || CallError::NoReply("unusable address");
        let mut url = Url::parse(&format!("http://{}", self.address)).map_err(|_| unusable())?;
        url.path_segments_mut().map_err(|()| unusable())?.extend(path);
        let fence = self.fence.as_deref().map(|uuid| ("uuid", uuid));
        let query: Vec<_> = query.iter().copied().chain(fence).collect();
        let Credentials { username, password } = &self.credentials;
        Ok(self.http.request(method, url).query(&query).basic_auth(username, Some(password.expose_secret())))
    }
}

async fn send(request: RequestBuilder) -> Result<Vec<u8>, CallError> {
    let mut response = request.send().await?;
    let mut body = Vec::new();
    while let Some(chunk) = response.chunk().await? {
        if body.len() + chunk.len() > BODY_BYTES_MAX {
            return Err(CallError::TooLarge);
        }
        body.extend_from_slice(&chunk);
    }
    let status = response.status();
    if status.is_success() { Ok(body) } else { Err(CallError::refused(status.as_u16(), &body)) }
}
