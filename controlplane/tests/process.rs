//! The real binary, with the real planner.

use std::{path::Path, process::Stdio, time::Duration};

use ballast_model::Observation;
use ballast_proto::{
    AgentMessage, Connection, required,
    v1::{
        self, agent_service_client::AgentServiceClient,
        agent_stream_service_client::AgentStreamServiceClient, cluster_service_client::ClusterServiceClient,
    },
};
use futures::{StreamExt, TryStreamExt, stream};
use nix::{
    sys::signal::{Signal, kill},
    unistd::Pid,
};
use tempfile::TempDir;
use tokio::{
    io::{AsyncBufReadExt, BufReader},
    process::{Child, Command},
    time::timeout,
};
use tonic::{Code, Streaming};

const PATIENCE: Duration = Duration::from_secs(60);

fn command(folder: &Path) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_ballast-controlplane"));
    command.env_clear().env("BALLAST_DATA_DIR", folder).args(["--listen", "127.0.0.1:0"]).kill_on_drop(true);
    command
}

/// Returns once it listens, with an admin's connection to the port that it got.
async fn start(folder: &Path) -> (Child, Connection) {
    let mut child = command(folder).stderr(Stdio::piped()).spawn().unwrap();
    let mut log = BufReader::new(child.stderr.take().unwrap()).lines();
    let endpoint = loop {
        let line =
            timeout(PATIENCE, log.next_line()).await.unwrap().unwrap().expect("it ended before it listened");
        if let Some(endpoint) = line.split(' ').find_map(|field| field.strip_prefix("endpoint=")) {
            break endpoint.to_owned();
        }
    };
    tokio::spawn(async move { while let Ok(Some(_)) = log.next_line().await {} });
    (child, Connection { endpoint, ..Connection::load(&folder.join("admin.yaml")).unwrap() })
}

/// Connects an agent with one cluster, and returns its stream after the first report.
async fn attach_agent(admin: &Connection) -> Streaming<v1::ExchangeResponse> {
    let invitation = v1::InviteAgentRequest { site: "eu".into(), namespace: "shop".into() };
    let invited = AgentServiceClient::new(admin.channel().unwrap()).invite_agent(invitation).await.unwrap();
    let connection: Connection = required("connection", invited.into_inner().connection).unwrap();
    let observation = Observation { name: "cb".into(), uid: "1".into(), ..Observation::default() }.into();
    let messages = [
        AgentMessage::Hello { version: "1".into() },
        AgentMessage::ClusterObserved { observation, last_order: 0 },
    ];
    let up = stream::iter(messages.map(v1::ExchangeRequest::from)).chain(stream::pending());
    let mut down =
        AgentStreamServiceClient::new(connection.channel().unwrap()).exchange(up).await.unwrap().into_inner();
    loop {
        let message = timeout(PATIENCE, down.message()).await.unwrap().unwrap().unwrap();
        if matches!(message.kind, Some(v1::exchange_response::Kind::ClusterReport(_))) {
            return down;
        }
    }
}

#[tokio::test]
async fn sigterm_ends_open_streams_with_a_reason_and_exits_cleanly() {
    let folder = TempDir::new().unwrap();
    let (mut child, admin) = start(folder.path()).await;
    let agent = attach_agent(&admin).await;
    let request = v1::WatchClusterRequest { name: "cb".into() };
    let watch = ClusterServiceClient::new(admin.channel().unwrap()).watch_cluster(request).await.unwrap();

    kill(Pid::from_raw(child.id().unwrap().try_into().unwrap()), Signal::SIGTERM).unwrap();

    let agent = agent.try_collect::<Vec<_>>().await.unwrap_err();
    let watch = watch.into_inner().try_collect::<Vec<_>>().await.unwrap_err();
    for status in [agent, watch] {
        assert_eq!((status.code(), status.message()), (Code::Unavailable, "the control plane is stopping"));
    }
    assert!(timeout(PATIENCE, child.wait()).await.unwrap().unwrap().success());
}

#[tokio::test]
async fn a_data_folder_serves_one_process_at_a_time_and_outlives_a_kill() {
    let folder = TempDir::new().unwrap();
    let (mut first, admin) = start(folder.path()).await;
    let _agent = attach_agent(&admin).await;

    let second = timeout(PATIENCE, command(folder.path()).output()).await.unwrap().unwrap();
    assert_eq!(second.status.code(), Some(1));
    assert!(String::from_utf8(second.stderr).unwrap().contains("another control plane is using"));

    first.kill().await.unwrap();
    let (_third, same_admin) = start(folder.path()).await;
    assert_eq!(same_admin.certificate, admin.certificate);
    let mut clusters = ClusterServiceClient::new(same_admin.channel().unwrap());
    let listed =
        clusters.list_clusters(v1::ListClustersRequest::default()).await.unwrap().into_inner().clusters;
    assert_eq!(
        listed.iter().map(|c| (c.id.as_str(), c.agent_connected)).collect::<Vec<_>>(),
        [("eu/shop/cb", false)]
    );
}
