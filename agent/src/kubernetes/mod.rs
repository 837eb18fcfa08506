//! The Kubernetes side: requests with deadlines, watches, and the facts that are kept from them.

pub mod facts;
mod feed;
mod follow;
mod holdings;
mod hosts;
pub mod ledger;
mod mirror;
pub mod secret;
pub mod shelf;
pub mod storage;
mod untyped;

use std::time::Duration;

use ballast_manifest::{API_VERSION, CLUSTER_KIND};
use ballast_model::{RefusalKind, text};
use ballast_nsserver::Failure;
use kube::{
    Api, Client, Config, Resource,
    api::ApiResource,
    core::{GroupVersionKind, NamespaceResourceScope, Status},
};

use self::untyped::Untyped;
pub use self::{
    feed::{Feeds, Subscription},
    holdings::{Held, Holdings},
    mirror::{Buckets, Mirror},
};

const REQUEST_TIMEOUT: Duration = Duration::from_secs(10);

/// The API server, as far as one namespace is concerned.
#[derive(Clone)]
pub struct Kubernetes {
    client: Client,
    pub namespace: String,
}

pub async fn connect() -> anyhow::Result<Client> {
    let mut config = Config::infer().await?;
    // kube's own retries repeat a write for minutes, long after its guard was checked.
    config.default_retry = false;
    Ok(config.try_into()?)
}

impl Kubernetes {
    pub fn new(client: Client, namespace: String) -> Self {
        Self { client, namespace }
    }

    pub fn api<K: Resource<Scope = NamespaceResourceScope, DynamicType = ()>>(&self) -> Api<K> {
        Api::namespaced(self.client.clone(), &self.namespace)
    }

    fn unscoped<K: Resource<DynamicType = ()>>(&self) -> Api<K> {
        Api::all(self.client.clone())
    }

    pub fn clusters(&self) -> Api<Untyped> {
        self.couchbase(CLUSTER_KIND)
    }

    fn couchbase(&self, kind: &str) -> Api<Untyped> {
        let (group, version) = API_VERSION.split_once('/').unwrap_or_default();
        let resource = ApiResource::from_gvk(&GroupVersionKind::gvk(group, version, kind));
        Api::namespaced_with(self.client.clone(), &self.namespace, &resource)
    }
}

/// Why a request failed, as one printable line.
#[derive(Clone, Debug, thiserror::Error)]
pub enum Error {
    #[error("{}", words_of(.0))]
    Refused(Box<Status>),
    #[error("Kubernetes does not answer: {0}")]
    NoAnswer(String),
}

/// A proxy's answer, or a watch event that kube cannot parse, is a `Status` without a message.
fn words_of(status: &Status) -> String {
    if status.message.is_empty() {
        format!("Kubernetes gave an answer that cannot be read (code {})", status.code)
    } else {
        text::quoted(&status.message)
    }
}

impl Error {
    pub fn is(&self, test: impl FnOnce(&Status) -> bool) -> bool {
        matches!(self, Self::Refused(status) if test(status))
    }
}

impl From<kube::Error> for Error {
    fn from(error: kube::Error) -> Self {
        match error {
            kube::Error::Api(status) => Self::Refused(status),
            other => Self::NoAnswer(text::quoted(&anyhow::Error::new(other).root_cause().to_string())),
        }
    }
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        let rejected = error.is(|status| matches!(status.code, 400 | 403 | 413 | 422));
        let kind = if rejected { RefusalKind::Rejected } else { RefusalKind::Transient };
        Self { kind, message: error.to_string() }
    }
}

/// Gives a request its deadline.
pub async fn ask<T>(request: impl Future<Output = kube::Result<T>>) -> Result<T, Error> {
    let answer = tokio::time::timeout(REQUEST_TIMEOUT, request).await;
    Ok(answer.map_err(|_| Error::NoAnswer(format!("timed out after {REQUEST_TIMEOUT:?}")))??)
}
