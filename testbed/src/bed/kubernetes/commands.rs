//! The command lines of etcd and Kubernetes. Each runs in `D/kubernetes`, so file names are relative.

use std::path::Path;

use tokio::process::Command;

use super::credentials::{AUTHORITY, CERTIFICATE, KEY, SERVICE_ACCOUNT_KEY, TOKENS};
use crate::bed::addresses::{Block, Port};
use crate::bed::tools::{self, Tools};

/// Those that act on what an operator creates or depends on. Endpoints may not hold loopback addresses,
/// so their controllers could only fail.
const CONTROLLERS: [&str; 19] = [
    "clusterrole-aggregation-controller",
    "cronjob-controller",
    "deployment-controller",
    "disruption-controller",
    "ephemeral-volume-controller",
    "garbage-collector-controller",
    "job-controller",
    "namespace-controller",
    "node-lifecycle-controller",
    "persistentvolume-binder-controller",
    "persistentvolume-protection-controller",
    "persistentvolumeclaim-protection-controller",
    "pod-garbage-collector-controller",
    "replicaset-controller",
    "resourcequota-controller",
    "root-ca-certificate-publisher-controller",
    "serviceaccount-controller",
    "statefulset-controller",
    "taint-eviction-controller",
];

pub fn etcd(tools: &Tools, block: Block) -> Command {
    let client = format!("http://{}", block.socket(Port::Etcd));
    let peer = format!("http://{}", block.socket(Port::EtcdPeer));
    let mut command = Command::new(&tools.etcd);
    command.envs(tools::etcd_env()).args(["--name=bed", "--data-dir=etcd", "--unsafe-no-fsync"]);
    command.args(["--listen-client-urls", &client, "--advertise-client-urls", &client]);
    command.args(["--listen-peer-urls", &peer, "--initial-advertise-peer-urls", &peer]);
    command.arg(format!("--initial-cluster=bed={peer}"));
    // A lone member serves nothing until it has elected itself.
    command.args(["--heartbeat-interval=50", "--election-timeout=250"]);
    command
}

pub fn api_server(tools: &Tools, block: Block) -> Command {
    let mut command = serving(&tools.api_server, block, Port::ApiServer);
    command.args([
        format!("--etcd-servers=http://{}", block.socket(Port::Etcd)),
        format!("--advertise-address={}", block.socket(Port::ApiServer).ip()),
        format!("--token-auth-file={TOKENS}"),
        format!("--service-account-key-file={SERVICE_ACCOUNT_KEY}"),
        format!("--service-account-signing-key-file={SERVICE_ACCOUNT_KEY}"),
    ]);
    command.args([
        "--authorization-mode=RBAC",
        "--service-account-issuer=https://kubernetes.default.svc",
        "--service-cluster-ip-range=10.96.0.0/16",
        "--endpoint-reconciler-type=none",
        // Hosts are ready from birth, so they need not wait for a controller to lift this plugin's taint.
        "--disable-admission-plugins=TaintNodesByCondition",
        "--enable-priority-and-fairness=false",
    ]);
    command
}

pub fn scheduler(tools: &Tools, block: Block, kubeconfig: &Path) -> Command {
    let mut command = serving(&tools.scheduler, block, Port::Scheduler);
    as_client(&mut command, kubeconfig);
    // The scheduler can overlook a volume that appears as it gives up on a pod, and by default looks again
    // only after five minutes. It sweeps for such pods every 30 s.
    command.arg("--pod-max-in-unschedulable-pods-duration=5s");
    command
}

pub fn controller_manager(tools: &Tools, kubeconfig: &Path) -> Command {
    let mut command = Command::new(&tools.controller_manager);
    as_client(&mut command, kubeconfig);
    command.args([format!("--controllers={}", CONTROLLERS.join(",")), format!("--root-ca-file={AUTHORITY}")]);
    command.args(["--secure-port=0", "--flex-volume-plugin-dir=flex", "--pvclaimbinder-sync-period=2s"]);
    command
}

fn serving(program: &Path, block: Block, port: Port) -> Command {
    let socket = block.socket(port);
    let mut command = Command::new(program);
    command.args([
        format!("--bind-address={}", socket.ip()),
        format!("--secure-port={}", socket.port()),
        format!("--tls-cert-file={CERTIFICATE}"),
        format!("--tls-private-key-file={KEY}"),
    ]);
    command
}

fn as_client(command: &mut Command, kubeconfig: &Path) {
    command.arg("--kubeconfig").arg(kubeconfig);
    command.args(["--leader-elect=false", "--kube-api-qps=1000", "--kube-api-burst=2000"]);
}
