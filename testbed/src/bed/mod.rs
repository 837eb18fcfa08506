//! A real Kubernetes control plane, stand-in kubelets, simulated Couchbase nodes and Ballast, all on loopback.

mod fault;
mod options;

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::Result;
pub use fault::{Fault, Name};
pub use options::{Options, parse_speed};
use tokio::sync::mpsc;

/// The site that the bed's agent is invited to.
pub const SITE: &str = "local";
/// The namespace that the bed's agent serves.
pub const NAMESPACE: &str = "default";

/// Something that the bed saw, with the wall time at which it did.
#[derive(Clone, Debug)]
pub struct Record {
    pub at: jiff::Timestamp,
    pub event: Event,
}

/// What a [`Record`] tells. The simulator's happenings and its ground truth join these as
/// `Happening(..)` and `Truth(..)`, in the simulator's own types.
#[derive(Clone, Debug)]
pub enum Event {
    /// A fault took effect.
    Fault(Fault),
}

/// A process whose output the bed appends to `D/logs/NAME.log`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Log {
    Agent,
    Controlplane,
}

/// How a command ended.
#[derive(Clone, Debug)]
pub struct Output {
    /// `None` if a signal ended it.
    pub code: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl Output {
    /// The standard output of a command that succeeded, or an error that quotes its standard error.
    pub fn success(self) -> Result<String> {
        anyhow::ensure!(self.code == Some(0), "{}", self.stderr.trim());
        Ok(self.stdout)
    }
}

/// A handle on a running bed. Clones share it; its processes end with [`Bed::shutdown`], with the last
/// handle, or with this process.
#[derive(Clone)]
pub struct Bed(Arc<Options>);

impl Bed {
    /// Installs what is missing, starts everything, and returns once pods can run and the agent is connected.
    pub async fn start(_options: Options) -> Result<Self> { todo!() }
    /// The options that it was started with; `dir` is absolute.
    pub fn options(&self) -> &Options { &self.0 }
    /// A client with every permission.
    pub fn kube(&self) -> kube::Client { todo!() }
    /// `KUBECONFIG`, `PATH` and, unless bare, `BALLAST_CONFIG`.
    pub fn env(&self) -> Vec<(&'static str, OsString)> { todo!() }
    /// The file that exports [`Bed::env`] to a shell.
    pub fn env_file(&self) -> PathBuf { todo!() }
    pub fn dir(&self) -> &Path { todo!() }
    pub fn log_file(&self, _log: Log) -> PathBuf { todo!() }
    /// Pipes YAML documents to `kubectl apply`. A refusal is an error that quotes kubectl.
    pub async fn apply(&self, _yaml: &str) -> Result<String> { todo!() }
    /// Runs the real kubectl. Only failing to run it is an error.
    pub async fn kubectl(&self, _args: &[&str]) -> Result<Output> { todo!() }
    /// Runs ballastctl as the administrator. Only failing to run it is an error.
    pub async fn ctl(&self, _args: &[&str]) -> Result<Output> { todo!() }
    /// Returns once the fault has taken effect.
    pub async fn inject(&self, _fault: Fault) -> Result<()> { todo!() }
    /// Every record from now on, in order and with none dropped, beginning with the present ground truth.
    pub fn subscribe(&self) -> mpsc::UnboundedReceiver<Record> { todo!() }
    /// How many HTTP requests each Couchbase cluster's nodes have received.
    pub fn requests(&self) -> BTreeMap<Name, u64> { todo!() }
    /// Answers `ballast-testbed report` with what `report` returns, for as long as the bed runs.
    pub fn serve_report(&self, _report: impl Fn() -> serde_json::Value + Send + Sync + 'static) { todo!() }
    /// Resolves with the cause if a process of the bed ends without having been told to.
    pub async fn broken(&self) -> anyhow::Error { todo!() }
    /// Ends every process and waits for it. The folder stays, for its logs.
    pub async fn shutdown(&self) { todo!() }
}
