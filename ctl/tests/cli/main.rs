//! The real binary against a stand-in control plane.

mod server;

use std::{
    fs,
    io::{BufRead, BufReader, Lines},
    net::Shutdown,
    os::{fd::OwnedFd, unix::net::UnixStream},
    path::PathBuf,
    process::{Child, ChildStdout, Command, Stdio},
};

use ballast_model::{Phase, PlanState};
use ballast_proto::{ClusterView, Connection, PlanView};
use serde_json::Value;
use server::ControlPlane;
use tempfile::TempDir;

fn a_cluster() -> ClusterView {
    serde_saphyr::from_str(include_str!("cluster.yaml")).unwrap()
}

fn a_plan() -> PlanView {
    serde_saphyr::from_str(include_str!("plan.yaml")).unwrap()
}

struct Bed {
    server: ControlPlane,
    folder: TempDir,
}

/// A command that is still running.
struct Running {
    child: Child,
    lines: Lines<BufReader<ChildStdout>>,
}

impl Bed {
    fn new() -> Self {
        let bed = Self { server: ControlPlane::start(a_plan()), folder: TempDir::new().unwrap() };
        bed.server.connection.write(&bed.config()).unwrap();
        bed
    }

    fn config(&self) -> PathBuf {
        self.folder.path().join("admin.yaml")
    }

    fn command(&self, arguments: &str) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_ballastctl"));
        command.args(arguments.split(' ')).env("BALLAST_CONFIG", self.config());
        command.current_dir(&self.folder).stdin(Stdio::null());
        command
    }

    #[track_caller]
    fn succeeds(&self, arguments: &str) -> String {
        let output = self.command(arguments).output().unwrap();
        assert!(output.status.success(), "{output:?}");
        String::from_utf8(output.stdout).unwrap()
    }

    #[track_caller]
    fn fails(&self, arguments: &str, saying: &str) {
        let output = self.command(arguments).output().unwrap();
        assert_eq!(output.status.code(), Some(1), "{output:?}");
        assert!(String::from_utf8_lossy(&output.stderr).contains(saying), "{output:?}");
    }

    fn json(&self, arguments: &str) -> Value {
        serde_json::from_str(&self.succeeds(&format!("{arguments} -o json"))).unwrap()
    }

    fn spawn(&self, arguments: &str) -> Running {
        let mut child = self.command(arguments).stdout(Stdio::piped()).spawn().unwrap();
        Running { lines: BufReader::new(child.stdout.take().unwrap()).lines(), child }
    }

    fn end_plan(&self, state: PlanState) {
        let end =
            |view: &mut PlanView| (view.plan.state, view.plan.ended_at) = (state, Some(view.plan.created_at));
        self.server.state.plan.send_modify(end);
    }
}

impl Running {
    #[track_caller]
    fn says(&mut self, part: &str) {
        assert!(self.lines.any(|line| line.unwrap().contains(part)), "it ended without saying {part:?}");
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        self.child.kill().ok();
        self.child.wait().ok();
    }
}

#[test]
fn wait_outlasts_a_missing_cluster_a_restart_and_an_absent_agent() {
    let mut bed = Bed::new();
    let mut settled = a_cluster();
    settled.report.phase = Phase::Settled;
    let mut wait = bed.spawn("cluster wait cb");
    wait.says("no cluster is named cb");

    bed.server.state.cluster.send_replace(Some(a_cluster()));
    wait.says("blocked: 3 nodes wanted, 2 ready");
    bed.server.restart();
    wait.says("no answer from the control plane");
    bed.server.state.cluster.send_replace(Some(ClusterView { agent_connected: false, ..settled.clone() }));
    wait.says("the agent of eu/shop/cb is not connected");
    bed.server.state.cluster.send_replace(Some(settled));

    wait.says("eu/shop/cb is settled.");
    assert!(wait.child.wait().unwrap().success());
}

#[test]
fn a_cluster_can_be_available_while_a_wait_for_settled_times_out() {
    let bed = Bed::new();
    bed.server.state.cluster.send_replace(Some(a_cluster()));
    assert_eq!(bed.json("cluster wait cb --for available")["state"], "blocked");
    bed.fails("cluster wait cb --timeout 1s", "cb is not settled after 1s: ");
}

#[test]
fn watch_outlasts_a_restart_and_exits_with_0_on_success() {
    let mut bed = Bed::new();
    let mut watch = bed.spawn("plan watch p1");
    watch.says("pending: it waits for approval");
    bed.server.restart();
    watch.says("retrying");
    bed.end_plan(PlanState::Succeeded);
    watch.says("succeeded");
    assert!(watch.child.wait().unwrap().success());
}

#[test]
fn watch_fails_for_a_plan_that_was_rejected_or_superseded() {
    let bed = Bed::new();
    bed.succeeds("plan reject p1");
    bed.fails("plan watch p1", "plan p1 was rejected");
    bed.end_plan(PlanState::Superseded);
    bed.fails("plan watch p1", "plan p1 was superseded");
}

#[test]
fn a_destructive_plan_is_approved_only_with_the_flag_and_a_yes() {
    let bed = Bed::new();
    bed.fails("plan approve p1 --yes", "losing 102 of 1024 vBuckets of bucket orders");
    bed.fails("plan approve p1 --accept-data-loss", "no terminal");
    assert_eq!(bed.json("plan show p1")["state"], "pending");
    assert_eq!(bed.json("plan approve p1 --accept-data-loss --yes")["state"], "running");
}

#[test]
fn lists_join_their_pages_and_are_arrays_even_when_empty() {
    let bed = Bed::new();
    assert_eq!(bed.succeeds("plan list --pending -q"), "p1\nolder\n");
    let plans = bed.json("plan list");
    assert_eq!([&plans[1]["risk"], &plans[1]["effects"][0]["kind"]], ["destructive", "fail-over"]);
    assert_eq!(serde_saphyr::from_str::<Value>(&bed.succeeds("plan list -o yaml")).unwrap(), plans);
    assert_eq!(bed.succeeds("cluster list -o json"), "[]\n");
}

#[test]
fn errors_say_what_to_do_next() {
    let bed = Bed::new();
    bed.fails("cluster why cb", "no such cluster\n  See what there is: ballastctl cluster list");
    bed.fails("plan retry p1", "error: the plan is not blocked\n");
    bed.fails("cluster list --config missing.yaml", "with --config or BALLAST_CONFIG");
}

#[test]
fn a_server_of_another_authority_is_not_trusted() {
    let bed = Bed::new();
    let ca = ControlPlane::start(a_plan()).connection.ca;
    Connection { ca, ..bed.server.connection.clone() }.write(&bed.config()).unwrap();
    bed.fails("cluster list", "invalid peer certificate");
}

#[test]
fn an_invitation_never_overwrites_the_connection_file_in_use() {
    let bed = Bed::new();
    let before = fs::read(bed.config()).unwrap();
    bed.fails("agent invite --site eu --namespace shop --out admin.yaml", "your own connection file");
    assert_eq!(fs::read(bed.config()).unwrap(), before);
}

#[test]
fn a_closed_pipe_ends_it_quietly() {
    let bed = Bed::new();
    // A socket, since a pipe's reader lives on for a moment in any child that another test is starting.
    let (writer, _reader) = UnixStream::pair().unwrap();
    writer.shutdown(Shutdown::Write).unwrap();
    let output = bed.command("plan show p1").stdout(OwnedFd::from(writer)).output().unwrap();
    assert_eq!((output.status.code(), &*output.stderr), (Some(141), &b""[..]));
}
