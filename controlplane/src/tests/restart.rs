use std::{fs, os::unix::fs::PermissionsExt, path::Path, sync::Arc};

use ballast_model::StepOutcome;
use ballast_proto::{ClusterView, Connection, StepEnd};
use tempfile::TempDir;

use super::{
    orders::outcomes,
    rig::{Agent, Rig, options, plan_of},
    script::{self, DISRUPTIVE},
};
use crate::server::Server;

async fn start(folder: &Path) -> Result<Server, String> {
    Server::start(options(folder), Arc::new(script::review)).await.map_err(|error| format!("{error:#}"))
}

async fn start_and_stop(folder: &Path) {
    start(folder).await.unwrap().serve_until(async {}).await.unwrap();
}

#[tokio::test]
async fn plans_approvals_results_and_credentials_survive_a_crash() {
    let rig = Rig::start().await;
    let connection = rig.invite("eu", "shop").await;
    let mut agent = Agent::connect(&connection).await;
    let plan = rig.pending_plan(&mut agent, "cb", DISRUPTIVE).await;
    rig.approve(&plan, false).await.unwrap();
    let order = agent.order().await;
    agent.end_step(&order, 0, StepEnd::Done, "");
    let before = rig.plan_until(&plan, |view| view.steps[0].outcome == StepOutcome::Done).await;
    let cluster = rig.cluster("cb").await.unwrap();

    let rig = rig.after_a_crash().await;

    let after = rig.plan(&plan).await;
    assert!(after.plan.is_approved());
    let note = format!("its agent is not connected; last known: {}", before.plan.note);
    assert_eq!(
        (&after.plan, &after.steps[0]),
        (&ballast_model::Plan { note, ..before.plan }, &before.steps[0])
    );
    assert_eq!(outcomes(&after), [StepOutcome::Done, StepOutcome::Unknown]);
    assert_eq!(rig.cluster("cb").await.unwrap(), ClusterView { agent_connected: false, ..cluster });

    let mut agent = Agent::connect(&Connection { endpoint: rig.admin.endpoint.clone(), ..connection }).await;
    agent.observe("cb", DISRUPTIVE, 2, 0);
    assert_eq!(plan_of(&agent.order().await), plan, "nobody is asked again");
}

#[tokio::test]
async fn the_data_folder_is_private_whatever_its_name() {
    let parent = TempDir::new().unwrap();
    let folder = parent.path().join("a b%41?mode=memory#");
    let _server = start(&folder).await.unwrap();
    let mode = |path: &Path| path.metadata().unwrap().permissions().mode() & 0o777;
    assert_eq!(mode(&folder), 0o700);
    for file in ["authority.pem", "admin.yaml", "ballast.db", "ballast.db-wal", "lock"] {
        assert_eq!(mode(&folder.join(file)), 0o600, "{file}");
    }
}

#[tokio::test]
async fn an_authority_that_is_lost_or_damaged_is_never_replaced() {
    let (folder, other) = (TempDir::new().unwrap(), TempDir::new().unwrap());
    start_and_stop(folder.path()).await;
    start_and_stop(other.path()).await;
    let file = folder.path().join("authority.pem");
    let (ours, theirs) =
        (fs::read_to_string(&file).unwrap(), fs::read_to_string(other.path().join("authority.pem")).unwrap());
    let key_start = |pem: &str| pem.find("-----BEGIN PRIVATE").unwrap();
    let (certificate, key) = ours.split_at(key_start(&ours));
    let mixed = certificate.to_owned() + &theirs[key_start(&theirs)..];

    for (content, cause) in
        [(certificate, "no private key"), (key, "no certificate"), (&mixed, "does not belong")]
    {
        fs::write(&file, content).unwrap();
        let error = start(folder.path()).await.err().unwrap();
        assert!(error.contains("authority.pem") && error.contains(cause), "{error}");
        assert_eq!(fs::read_to_string(&file).unwrap(), content);
    }
    fs::remove_file(&file).unwrap();
    assert!(start(folder.path()).await.err().unwrap().contains("authority.pem is missing"));
    assert!(!file.exists());
}

#[tokio::test]
async fn a_file_that_is_no_database_is_named_and_left_alone() {
    let folder = TempDir::new().unwrap();
    start_and_stop(folder.path()).await;
    let (file, content) = (folder.path().join("ballast.db"), "notes\n".repeat(1000));
    fs::write(&file, &content).unwrap();
    let error = start(folder.path()).await.err().unwrap();
    assert!(error.contains("ballast.db") && error.contains("not a database"), "{error}");
    assert_eq!(fs::read_to_string(&file).unwrap(), content);
}
