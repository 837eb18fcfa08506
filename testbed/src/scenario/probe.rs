//! The ways in which a user can look at one cluster, and call its servers.

use std::collections::BTreeMap;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use ballast_referee::Channel;
use k8s_openapi::api::core::v1::{Event, Pod};
use kube::Api;
use kube::api::{DynamicObject, ListParams};
use serde_json::{Value, json};

use crate::bed::{Bed, Log, NAMESPACE};
use crate::judge;
use ballast_witness::{conditions, text};

pub const USER: &str = "Administrator";
pub const PASSWORD: &str = "password";

#[derive(Clone, Copy)]
pub struct Probe<'a> {
    pub bed: &'a Bed,
    pub cluster: &'a str,
}

impl Probe<'_> {
    /// All that a channel says now, or for Events and the log has ever said.
    pub async fn words(self, channel: Channel) -> Result<String> {
        Ok(match channel {
            Channel::Cli => self.bed.ctl(&["cluster", "why", self.cluster]).await?.stdout,
            Channel::Conditions => {
                let kind = judge::couchbase("CouchbaseCluster");
                let clusters = Api::<DynamicObject>::namespaced_with(self.bed.kube(), NAMESPACE, &kind);
                conditions(&json!(clusters.get(self.cluster).await?)).text
            }
            Channel::Events => {
                let about =
                    format!("involvedObject.kind=CouchbaseCluster,involvedObject.name={}", self.cluster);
                let events = Api::<Event>::namespaced(self.bed.kube(), NAMESPACE);
                let events = events.list(&ListParams::default().fields(&about)).await?;
                events.into_iter().filter_map(|event| Some(event.message? + "\n")).collect()
            }
            Channel::Log => self.log(Log::Agent).await?,
        })
    }

    /// The lines that are about this cluster.
    pub async fn log(self, log: Log) -> Result<String> {
        let bytes = tokio::fs::read(self.bed.log_file(log)).await?;
        let text = String::from_utf8_lossy(&bytes);
        Ok(text.split_inclusive('\n').filter(|line| judge::mentions(line) == Some(self.cluster)).collect())
    }

    pub async fn report(self) -> Result<Value> {
        let why = self.bed.ctl(&["cluster", "why", self.cluster, "-o", "json"]).await?;
        let mut why: Value = serde_json::from_str(&why.stdout).with_context(|| why.stderr)?;
        Ok(why["report"].take())
    }

    /// The open plan, preferring one that needs a person.
    pub async fn plan(self) -> Result<Value> {
        let plans: Vec<Value> =
            serde_json::from_str(&self.bed.ctl(&["plan", "list", "-o", "json"]).await?.success()?)?;
        let own =
            || plans.iter().filter(|plan| text(plan, "/cluster").rsplit('/').next() == Some(self.cluster));
        let states = ["pending", "blocked", "rejected", "running"];
        let open = states.iter().find_map(|state| own().find(|plan| plan["state"] == *state));
        open.cloned().context("no plan is open")
    }

    /// Reads a document from the cluster's first running server.
    pub async fn get(self, path: &str) -> Result<Value> {
        let selector = ListParams::default().labels(&format!("couchbase_cluster={}", self.cluster));
        let pods = self.pods().list(&selector.fields("status.phase=Running")).await?;
        let url = url(pods.items.first().context("no pod is running")?, path)?;
        Ok(serde_json::from_str(&send(http()?.get(url)).await?)?)
    }

    pub async fn post(self, pod: &str, path: &str, form: &BTreeMap<String, String>) -> Result<()> {
        send(http()?.post(url(&self.pods().get(pod).await?, path)?).form(form)).await.map(drop)
    }

    pub async fn rebalance(self, known: &[u16], eject: &[u16]) -> Result<()> {
        let cluster = self.cluster;
        let node = |number| format!("ns_1@{cluster}-{number:04}.{cluster}.{NAMESPACE}.svc");
        let form = [("knownNodes", known), ("ejectedNodes", eject)]
            .map(|(name, numbers)| (name.into(), numbers.iter().map(node).collect::<Vec<_>>().join(",")));
        self.post(&format!("{cluster}-0000"), "/controller/rebalance", &form.into()).await
    }

    fn pods(self) -> Api<Pod> {
        Api::namespaced(self.bed.kube(), NAMESPACE)
    }
}

fn url(pod: &Pod, path: &str) -> Result<String> {
    ensure!(path.starts_with('/'), "{path:?} does not start with '/'");
    let address =
        pod.status.as_ref().and_then(|status| status.pod_ip.as_ref()).context("the pod has no address")?;
    Ok(format!("http://{address}:8091{path}"))
}

fn http() -> Result<reqwest::Client> {
    // It speaks no TLS, so the system's certificates need not be read for every request.
    Ok(reqwest::Client::builder().no_proxy().tls_certs_only([]).timeout(Duration::from_secs(60)).build()?)
}

async fn send(request: reqwest::RequestBuilder) -> Result<String> {
    let response = request.basic_auth(USER, Some(PASSWORD)).send().await?;
    let (status, body) = (response.status(), response.text().await?);
    ensure!(status.is_success(), "the server answers {status}: {body}");
    Ok(body)
}
