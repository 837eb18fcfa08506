//! A real Kubernetes control plane, stand-in kubelets, simulated Couchbase nodes and Ballast, all on loopback.

mod addresses;
mod ballast;
mod binaries;
pub mod commands;
mod control;
mod daemon;
mod dir;
mod dns;
mod fault;
mod identity;
mod inject;
mod kubelet;
mod kubernetes;
mod options;
mod process;
mod servers;
mod start;
mod storage;
mod tasks;
#[cfg(test)]
mod tests;
mod tools;

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use anyhow::{Context, Result, anyhow};
use ballast::Ballast;
pub use dir::Log;
use dir::{Dir, Entry};
pub use fault::{Fault, Name};
pub use options::{Options, parse_speed};
pub use process::Output;
pub use servers::{Event, Record};
pub use start::shell_word;
use tasks::lock;
use tokio::sync::mpsc;

/// The site that the bed's agent is invited to.
pub const SITE: &str = "local";
/// The namespace that the bed's agent serves.
pub const NAMESPACE: &str = "default";

type Reporter = Arc<dyn Fn() -> serde_json::Value + Send + Sync>;

/// A handle on a running bed. Clones share it; its processes end with [`Bed::shutdown`], with the last
/// handle, or with this process.
#[derive(Clone)]
pub struct Bed(Arc<Parts>);

struct Parts {
    options: Options,
    tasks: tasks::Tasks,
    kubernetes: kubernetes::Kubernetes,
    kubelets: kubelet::Kubelets,
    servers: servers::Servers,
    dns: Arc<dns::Dns>,
    ballast: Option<Ballast>,
    /// The names at which faults are aimed.
    targets: Mutex<BTreeSet<Name>>,
    reporter: Mutex<Option<Reporter>>,
    dir: Dir,
}

impl Parts {
    fn variables(&self) -> impl Iterator<Item = (&'static str, &Path)> {
        let config = self.ballast.as_ref().map(|ballast| ("BALLAST_CONFIG", &*ballast.controlplane.config));
        self.kubernetes.env.iter().map(|(name, path)| (*name, &**path)).chain(config)
    }
}

impl Bed {
    /// The options that it was started with; `dir` is absolute.
    pub fn options(&self) -> &Options {
        &self.0.options
    }

    /// A client with every permission.
    pub fn kube(&self) -> kube::Client {
        self.0.kubernetes.client.clone()
    }

    /// `KUBECONFIG`, `KUBECACHEDIR`, `PATH` and, unless bare, `BALLAST_CONFIG`.
    pub fn env(&self) -> Vec<(&'static str, OsString)> {
        let mut path = self.0.dir.path(Entry::Bin).into_os_string();
        if let Some(inherited) = std::env::var_os("PATH") {
            path.extend([":".into(), inherited]);
        }
        self.0.variables().map(|(name, value)| (name, value.into())).chain([("PATH", path)]).collect()
    }

    /// The file that exports [`Bed::env`] to a shell.
    pub fn env_file(&self) -> PathBuf {
        self.0.dir.path(Entry::Env)
    }

    pub fn dir(&self) -> &Path {
        self.0.dir.root()
    }

    pub fn log_file(&self, log: Log) -> PathBuf {
        self.0.dir.log(log)
    }

    /// Pipes YAML documents to `kubectl apply`. A refusal is an error that quotes kubectl.
    pub async fn apply(&self, yaml: &str) -> Result<String> {
        self.0.kubernetes.apply(yaml).await
    }

    /// Runs the real kubectl. Only failing to run it is an error.
    pub async fn kubectl(&self, args: &[&str]) -> Result<Output> {
        self.0.kubernetes.run_kubectl(args, "").await
    }

    /// Runs ballastctl as the administrator. Only failing to run it is an error.
    pub async fn ctl(&self, args: &[&str]) -> Result<Output> {
        self.ballast()?.controlplane.ctl(args).await
    }

    fn ballast(&self) -> Result<&Ballast> {
        self.0.ballast.as_ref().context("this bed was started with --bare, so Ballast is not running")
    }

    /// Every record from now on, in order and with none dropped, beginning with the present ground truth.
    pub fn subscribe(&self) -> mpsc::UnboundedReceiver<Record> {
        self.0.servers.subscribe()
    }

    /// How many HTTP requests each Couchbase cluster's nodes have received.
    pub fn requests(&self) -> BTreeMap<Name, u64> {
        self.0.servers.requests()
    }

    /// Answers `ballast-testbed report` with what `report` returns, for as long as the bed runs.
    pub fn serve_report(&self, report: impl Fn() -> serde_json::Value + Send + Sync + 'static) {
        *lock(&self.0.reporter) = Some(Arc::new(report));
    }

    fn report(&self) -> Result<serde_json::Value> {
        let reporter = lock(&self.0.reporter).clone();
        Ok(reporter.context("nothing judges this bed")?())
    }

    /// Resolves with the cause if a process or task of the bed fails. The agent and the control plane are
    /// started again if a person kills them, but not if they end by themselves with an error.
    pub async fn broken(&self) -> anyhow::Error {
        self.0.tasks.alarm.raised().await
    }

    /// Ends every process and waits for it. The folder stays, for its logs.
    pub async fn shutdown(&self) {
        let ballast =
            self.0.ballast.iter().flat_map(|ballast| [&ballast.agent, &ballast.controlplane.daemon]);
        // Clients go before their servers, so that no log ends in errors. One that has failed is gone already.
        for daemon in ballast.chain(self.0.kubernetes.daemons.iter().rev()) {
            let _ = daemon.kill().await;
        }
        self.0.tasks.stop().await;
        *lock(&self.0.reporter) = None;
        if let Err(error) = self.0.dir.release() {
            tracing::warn!("{error:#}");
        }
    }
}

#[expect(deprecated, reason = "ring lacks post-quantum algorithms, but is the workspace's one provider")]
fn crypto() -> rustls::crypto::CryptoProvider {
    rustls::crypto::ring::default_provider()
}

fn install_crypto() {
    // It fails only if a provider is installed already.
    let _ = crypto().install_default();
}

fn http_client() -> reqwest::ClientBuilder {
    install_crypto();
    reqwest::Client::builder()
}

fn random_token() -> Result<String> {
    let mut bytes = [0; 24];
    let random = crypto().secure_random;
    random.fill(&mut bytes).map_err(|_| anyhow!("the system gives no random numbers"))?;
    Ok(hex::encode(bytes))
}
