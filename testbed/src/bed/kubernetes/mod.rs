//! The real Kubernetes control plane.

mod cache;
mod commands;
mod credentials;

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
pub use cache::Cache;
use credentials::Credentials;
use k8s_openapi::api::authentication::v1::{TokenRequest, TokenRequestSpec};
use k8s_openapi::api::core::v1::ServiceAccount;
use k8s_openapi::apiextensions_apiserver::pkg::apis::apiextensions::v1::CustomResourceDefinition;
use kube::config::{KubeConfigOptions, Kubeconfig};
use kube::runtime::wait::{Condition, conditions};
use kube::{Api, Client, ResourceExt};
use tokio::process::Command;

use super::NAMESPACE;
use super::addresses::{Block, Port};
use super::daemon::{Daemon, WhenKilled};
use super::dir::{self, Dir, Entry, Log};
use super::process::{self, Output};
use super::tasks::{Tasks, until_ok};
use super::tools::Tools;

const BALLAST_CRDS: &str = include_str!(concat!(env!("OUT_DIR"), "/crds.yaml"));
const TOKEN_SECONDS: i64 = 365 * 24 * 60 * 60;

pub struct Kubernetes {
    pub client: Client,
    pub daemons: Vec<Daemon>,
    block: Block,
    credentials: Credentials,
    kubectl: PathBuf,
    /// The variables that point kubectl at this control plane.
    pub env: [(&'static str, PathBuf); 2],
}

impl Kubernetes {
    /// Returns once the API serves the custom resources and the scheduler and controllers are at work.
    pub async fn start(
        dir: &Dir,
        block: Block,
        tools: &Tools,
        crds: Option<&Path>,
        tasks: &Tasks,
    ) -> Result<Self> {
        let (folder, kubeconfig) = (dir.path(Entry::Kubernetes), dir.path(Entry::Kubeconfig));
        let spawn = |mut command: Command, log| {
            command.current_dir(&folder);
            Daemon::spawn(tasks, command, dir.log(log), WhenKilled::BreakTheBed)
        };
        let credentials = Credentials::create(&folder, block.socket(Port::ApiServer).ip())?;
        let admin = |port| credentials.kubeconfig(block.socket(port), &credentials.admin_token);
        dir::write_secret(&kubeconfig, &admin(Port::ApiServer)?)?;
        let daemons = vec![
            spawn(commands::etcd(tools, block), Log::Etcd)?,
            spawn(commands::api_server(tools, block), Log::ApiServer)?,
        ];
        let (client, scheduler) =
            (connect(&admin(Port::ApiServer)?).await?, connect(&admin(Port::Scheduler)?).await?);
        let env = [("KUBECONFIG", kubeconfig.clone()), ("KUBECACHEDIR", folder.join("cache"))];
        let mut this = Self { client, daemons, block, credentials, kubectl: tools.kubectl.clone(), env };

        until_ok("the API server", || is_ready(&this.client)).await?;
        this.daemons.push(spawn(commands::scheduler(tools, block, &kubeconfig), Log::Scheduler)?);
        this.install_crds(crds).await.context("cannot install the CustomResourceDefinitions")?;
        // Only now, or the garbage collector would not know the custom resources for its first 30 s.
        this.daemons.push(spawn(commands::controller_manager(tools, &kubeconfig), Log::ControllerManager)?);
        let accounts = this.accounts();
        until_ok("the controller manager", || async { Ok(accounts.get("default").await?) }).await?;
        until_ok("the scheduler", || is_ready(&scheduler)).await?;
        Ok(this)
    }

    async fn install_crds(&self, file: Option<&Path>) -> Result<()> {
        // Server-side, because large definitions overflow the annotation that the client would keep.
        let mut apply = self.kubectl(&["apply", "--server-side", "--validate=false", "--filename"]);
        apply.arg(file.unwrap_or(Path::new("-")));
        process::run(&mut apply, if file.is_some() { "" } else { BALLAST_CRDS }).await?.success()?;
        let definitions = Api::<CustomResourceDefinition>::all(self.client.clone());
        until_ok("the definitions to be established", || async {
            for definition in definitions.list(&Default::default()).await? {
                let established = conditions::is_crd_established().matches_object(Some(&definition));
                ensure!(established, "{} is not", definition.name_any());
            }
            Ok(())
        })
        .await
    }

    fn accounts(&self) -> Api<ServiceAccount> {
        Api::namespaced(self.client.clone(), NAMESPACE)
    }

    fn kubectl(&self, args: &[&str]) -> Command {
        let mut command = Command::new(&self.kubectl);
        command.args(args).envs(self.env.clone());
        command
    }

    pub async fn run_kubectl(&self, args: &[&str], input: &str) -> Result<Output> {
        process::run(&mut self.kubectl(args), input).await
    }

    pub async fn apply(&self, yaml: &str) -> Result<String> {
        self.run_kubectl(&["apply", "--filename", "-"], yaml).await?.success().context("kubectl apply failed")
    }

    /// A kubeconfig with the rights of a ServiceAccount in the agent's namespace.
    pub async fn kubeconfig_for(&self, account: &str) -> Result<String> {
        let spec = TokenRequestSpec { expiration_seconds: Some(TOKEN_SECONDS), ..Default::default() };
        let request = TokenRequest { spec, ..Default::default() };
        let granted = self.accounts().create_token_request(account, &Default::default(), &request).await;
        let status = granted.with_context(|| format!("cannot get a token for {account}"))?.status;
        let token = status.context("the token request has no status")?.token;
        self.credentials.kubeconfig(self.block.socket(Port::ApiServer), &token)
    }
}

async fn connect(kubeconfig: &str) -> Result<Client> {
    let kubeconfig = Kubeconfig::from_yaml(kubeconfig)?;
    let mut config = kube::Config::from_custom_kubeconfig(kubeconfig, &KubeConfigOptions::default()).await?;
    config.proxy_url = None;
    Ok(Client::try_from(config)?)
}

async fn is_ready(client: &Client) -> Result<()> {
    client.request_text(hyper::Request::get("/readyz").body(Vec::new())?).await?;
    Ok(())
}
