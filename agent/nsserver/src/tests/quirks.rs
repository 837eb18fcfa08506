//! Oddities of the server that no other test of the client meets, and the page that lists them all.

use std::{fs, path::Path};

use ballast_model::{Moves, RebalanceCounters, Step};
use serde_json::json;

use super::{
    member,
    scripted::{Scripted, reply, targets, view, with_intent},
};
use crate::Context;

#[tokio::test]
async fn a_rebalance_names_a_failed_over_node_among_the_known() {
    let server = Scripted::start().await;
    server.edit(|script| {
        script.cluster.nodes.insert(2, ("inactiveFailed", "unhealthy"));
        script.on_post = |_, _| reply(400, "Enough.");
    });
    let step = Step::Rebalance { moves: Moves { incoming: Vec::new(), outgoing: vec![member(2)] } };
    server.watch(targets(3)).perform(&step, &Context::default()).await.unwrap_err();
    let call = "/controller/rebalance knownNodes=ns_1@0.svc,ns_1@1.svc,ns_1@2.svc&ejectedNodes=ns_1@2.svc";
    assert_eq!(Vec::from_iter(server.posts().iter().map(|post| &post[2..])), [call]);
}

#[tokio::test]
async fn a_missing_report_comes_as_a_200_and_the_log_gives_the_reason() {
    let server = Scripted::start().await;
    server.edit(|script| {
        script.cluster.counters.extend([("rebalance_start", 1), ("rebalance_stop", 1)]);
        let entries = ["Starting rebalance; ", "Rebalance interrupted due to auto-failover.\nRebalance "]
            .map(
                |words| json!({ "module": "ns_orchestrator", "text": format!("{words}Operation Id = ours") }),
            );
        script.documents.insert("/logs", json!({ "list": entries }));
        script.documents.insert("/logs/rebalanceReport", json!({ "error": "enoent" }));
    });
    let watcher = server.watch(with_intent(targets(3), &Moves::default(), RebalanceCounters::default()));
    let end = view(&watcher.refresh().await).unwrap().last_rebalance.clone();
    assert_eq!(end.unwrap().message, "Rebalance interrupted due to auto-failover.");
}

#[tokio::test]
async fn no_stop_is_sent_while_the_orchestrator_is_silent() {
    let server = Scripted::start().await;
    server.edit(|script| {
        script.cluster.running = true;
        let task = json!({ "type": "rebalance", "status": "notRunning", "masterRequestTimedOut": true });
        script.documents.insert("/pools/default/tasks", json!([task]));
    });
    let failure =
        server.watch(targets(3)).perform(&Step::StopRebalance, &Context::default()).await.unwrap_err();
    assert_eq!(
        (failure.message.as_str(), server.posts().len()),
        ("the server does not say what is running", 0)
    );
}

fn rust_below(folder: &Path) -> String {
    let paths = fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    let sources = paths.map(|path| match path.extension() {
        _ if path.is_dir() => rust_below(&path),
        Some(extension) if extension == "rs" => fs::read_to_string(path).unwrap(),
        _ => String::new(),
    });
    sources.collect()
}

#[test]
fn every_test_that_the_page_of_quirks_names_exists() {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("../..");
    let source =
        ["agent", "controlplane/planner", "model"].map(|folder| rust_below(&root.join(folder))).concat();
    let page = fs::read_to_string(root.join("docs/server-quirks.md")).unwrap();
    let cells: Vec<_> = page.lines().filter_map(|row| row.split('|').nth(3)).skip(2).collect();
    assert!(!cells.is_empty());
    for cell in cells {
        let names: Vec<_> = cell.split('`').skip(1).step_by(2).collect();
        let has_reason = [" No bearing: ", " Not handled: "].iter().any(|opening| cell.starts_with(opening));
        assert!(!names.is_empty() || has_reason, "neither a test nor a reason: {cell}");
        for name in names {
            let is_test = ["fn", "async fn"].iter().any(|f| source.contains(&format!("test]\n{f} {name}()")));
            assert!(is_test, "there is no test {name}");
        }
    }
}
