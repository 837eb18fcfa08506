//! The product under test: a control plane and one agent, as processes of their own.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use tokio::process::Command;

use super::addresses::{Block, Port};
use super::daemon::{Daemon, WhenKilled};
use super::dir::{self, Dir, Entry, Log};
use super::kubernetes::Kubernetes;
use super::process::{self, Output};
use super::tasks::{Tasks, until_ok};
use super::{NAMESPACE, SITE, binaries};

/// The referee reads Ballast's logs, so a filter meant for the testbed must not quieten them.
const LOG_FILTER: &str = "RUST_LOG";
const AGENT_RBAC: &str = include_str!("../../../deploy/rbac/agent.yaml");
const AGENT_ACCOUNT: &str = "ballast-agent";

/// A control plane that has invited its agent. It needs no Kubernetes, so it starts beside it.
pub struct Controlplane {
    pub daemon: Daemon,
    /// The administrator's connection file.
    pub config: PathBuf,
    binaries: PathBuf,
    invitation: PathBuf,
    speed: String,
}

impl Controlplane {
    pub async fn start(binaries: &Path, dir: &Dir, block: Block, speed: f64, tasks: &Tasks) -> Result<Self> {
        let (data, speed) = (dir.path(Entry::Controlplane), speed.to_string());
        let mut command = Command::new(binaries.join(binaries::CONTROLPLANE));
        command.env_remove(LOG_FILTER).arg("--data-dir").arg(&data);
        command.args(["--listen", &block.socket(Port::Controlplane).to_string(), "--speed", &speed]);
        let this = Self {
            daemon: Daemon::spawn(tasks, command, dir.log(Log::Controlplane), WhenKilled::Restart)?,
            config: data.join("admin.yaml"),
            binaries: binaries.to_owned(),
            invitation: dir.path(Entry::Agent).join("connection.yaml"),
            speed,
        };
        until_ok("the control plane's admin.yaml", || async { Ok(this.config.metadata()?) }).await?;
        std::fs::create_dir(dir.path(Entry::Agent))?;
        let out = this.invitation.to_string_lossy();
        let invite = ["agent", "invite", "--site", SITE, "--namespace", NAMESPACE, "--out", &out];
        this.ctl(&invite).await?.success().context("cannot invite the agent")?;
        Ok(this)
    }

    pub async fn ctl(&self, args: &[&str]) -> Result<Output> {
        let mut command = Command::new(self.binaries.join(binaries::CTL));
        process::run(command.args(args).env("BALLAST_CONFIG", &self.config), "").await
    }

    /// Starts the agent with no more rights than its ServiceAccount has, and waits for it to connect.
    pub async fn start_agent(self, kubernetes: &Kubernetes, dir: &Dir, tasks: &Tasks) -> Result<Ballast> {
        kubernetes.apply(AGENT_RBAC).await.context("cannot install the agent's RBAC")?;
        let kubeconfig = dir.path(Entry::Agent).join("kubeconfig");
        dir::write_secret(&kubeconfig, &kubernetes.kubeconfig_for(AGENT_ACCOUNT).await?)?;
        let mut command = Command::new(self.binaries.join(binaries::AGENT));
        command.arg("--connection").arg(&self.invitation).args(["--speed", &self.speed]);
        command
            .env_remove(LOG_FILTER)
            .env("KUBECONFIG", kubeconfig)
            .env_remove("HTTPS_PROXY")
            .env_remove("https_proxy");
        let agent = Daemon::spawn(tasks, command, dir.log(Log::Agent), WhenKilled::Restart)?;
        until_ok("the agent to connect", || self.has_agent()).await?;
        Ok(Ballast { controlplane: self, agent })
    }

    async fn has_agent(&self) -> Result<()> {
        let listed = self.ctl(&["agent", "list", "-o", "json"]).await?.success()?;
        let agents: Vec<serde_json::Value> = serde_json::from_str(&listed)?;
        ensure!(agents.iter().any(|agent| agent["connected"] == true), "ballastctl lists {listed}");
        Ok(())
    }
}

pub struct Ballast {
    pub controlplane: Controlplane,
    pub agent: Daemon,
}
