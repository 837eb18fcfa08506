//! Each recorded rebalance, reply by reply, through the watcher and on to the guard and the planner.

use std::time::Duration;

use ballast_model::{
    Activity, Ledger, LedgerState, Moves, Observation, Pace, RebalanceCounters, RebalanceOutcome, Step, guard,
};
use serde_json::{Value, json};

use super::{Exchange, Route, exchanges, items, named, reads::counters, successes, tally, text};
use crate::{
    Targets,
    tests::{
        member,
        scripted::{Scripted, targets, with_intent},
    },
};

/// Every recorded rebalance that did not succeed: its recording, when it was asked for, and the reason that
/// the planner must end on. Too little of the log was recorded to hold the end of the interrupted one.
const UNSUCCESSFUL: &[(&str, f64, &str)] = &[
    ("auto-failover-during-rebalance", 3.03, "it failed, and the server's report is not to be had"),
    ("node-returns-empty", 42.96, "Rebalance exited with reason {prepare_rebalance_failed"),
    ("orchestrator-lost-mid-rebalance", 0.02, "it ended with no outcome"),
    ("rebalance-dead-node", 0.13, "Rebalance exited with reason {prepare_rebalance_failed"),
    ("rebalance-dead-node", 31.91, "Rebalance exited with reason {prepare_rebalance_failed"),
    ("rebalance-node-killed", 6.89, "Rebalance exited with reason {mover_crashed"),
    ("rebalance-not-ready", 14.6, "Rebalance exited with reason {not_all_nodes_are_ready_yet"),
    ("rebalance-service-failure", 14.32, "Rebalance exited with reason {service_rebalance_failed"),
    ("rebalance-stop", 5.62, "Rebalance stopped by user."),
];

/// The recording shows no moment of these while they ran, or ends before they do.
const UNSEEN: &[&str] = &["add-node-concurrent", "fresh-node", "rebalance-while-running"];

/// What is concluded after one reply.
struct Moment {
    /// No other rebalance has been asked for since.
    is_latest: bool,
    activity: Activity,
    guard_allows_success: bool,
    /// When the planner's patience has run out.
    conclusion: Option<RebalanceOutcome>,
}

fn starts() -> impl Iterator<Item = &'static Exchange> {
    successes(Route::Rebalance).filter(|exchange| exchange.json.is_some())
}

fn expected_reason(start: &Exchange) -> Option<&'static str> {
    UNSUCCESSFUL.iter().find(|known| (known.0, known.1) == (&start.scenario, start.t)).map(|known| known.2)
}

/// The ledger's intent, worked out from the request and from the first pool after it.
fn intending(start: &Exchange, first: &Exchange) -> Targets {
    let pool = first.document();
    assert_eq!(pool["rebalanceStatus"], "running", "{first}");
    let with = |membership| {
        let nodes = items(&pool["nodes"]).filter(move |node| node["clusterMembership"] == membership);
        nodes.map(|node| named(text(&node["otpNode"])))
    };
    let ejected = start.form.split('&').find_map(|field| field.strip_prefix("ejectedNodes="));
    let ejected = ejected.unwrap_or_default().split_terminator(',').map(named);
    let outgoing: Vec<_> = ejected.chain(with("inactiveFailed")).collect();
    let incoming = with("inactiveAdded").filter(|name| !outgoing.contains(name)).collect();
    let before = RebalanceCounters { started: counters(&pool).started - 1, ..counters(&pool) };
    let mut targets = targets(3);
    targets.members.retain(|name, _| *name == member(first.node));
    with_intent(targets, &Moves { incoming, outgoing }, before)
}

fn judge(cluster: &Observation, is_latest: bool) -> Moment {
    let view = cluster.view().expect("there is a view");
    let now = view.steady_since + Duration::from_secs(60);
    let success = Step::ConcludeRebalance { outcome: RebalanceOutcome::Succeeded };
    let mut steps = ballast_planner::next(cluster, now, Pace::REAL).steps.into_iter();
    Moment {
        is_latest,
        activity: view.activity,
        guard_allows_success: guard::check(&success, cluster, now, Pace::REAL).is_ok(),
        conclusion: steps.find_map(|proposal| match proposal.step {
            Step::ConcludeRebalance { outcome } => Some(outcome),
            _ => None,
        }),
    }
}

/// Serves what one node said from `start` to the end of the recording, with the intent left in the ledger.
async fn course_of(start: &'static Exchange) -> Vec<Moment> {
    let later = || {
        let later = exchanges().skip_while(|exchange| !std::ptr::eq(*exchange, start)).skip(1);
        later.filter(|exchange| exchange.scenario == start.scenario && exchange.is_success())
    };
    let first = later().find(|exchange| exchange.route() == Route::Pool).unwrap();
    let targets = intending(start, first);
    let ledger = Box::new(Ledger { rebalance: targets.rebalance.clone(), ..Ledger::default() });
    let mut cluster = Observation { ledger: LedgerState::Present(ledger), ..Observation::default() };
    let server = Scripted::start().await;
    let serve = |path, document: Value| server.edit(|script| drop(script.documents.insert(path, document)));
    serve("/pools/default", first.document());
    serve("/pools/default/tasks", json!([]));
    let watcher = server.watch(targets);
    let (mut moments, mut is_latest) = (Vec::new(), true);
    for exchange in later() {
        is_latest &= exchange.route() != Route::Rebalance;
        match exchange.route() {
            _ if exchange.node != first.node => continue,
            Route::Pool => serve("/pools/default", exchange.document()),
            Route::Tasks => serve("/pools/default/tasks", exchange.document()),
            Route::Report => serve("/logs/rebalanceReport", exchange.document()),
            Route::Log => serve("/logs", exchange.document()),
            _ => continue,
        }
        cluster.server = watcher.refresh().await.server;
        moments.push(judge(&cluster, is_latest));
    }
    moments
}

#[tokio::test]
async fn no_recorded_rebalance_that_failed_or_was_stopped_interrupted_or_orphaned_is_ever_a_success() {
    let mut count = 0;
    for (start, expected) in starts().filter_map(|start| Some((start, expected_reason(start)?))) {
        let moments = course_of(start).await;
        // Not even once a later rebalance has succeeded.
        for moment in &moments {
            assert!(!moment.guard_allows_success, "{start}");
            assert_ne!(moment.conclusion, Some(RebalanceOutcome::Succeeded), "{start}");
        }
        let mut conclusions = moments.iter().filter(|m| m.is_latest).filter_map(|m| m.conclusion.as_ref());
        match conclusions.next_back() {
            Some(RebalanceOutcome::Failed { reason }) => {
                assert!(reason.starts_with(expected), "{start}: {reason}")
            }
            other => panic!("{start}: {other:?}"),
        }
        count += 1;
    }
    assert_eq!(count, UNSUCCESSFUL.len());
}

#[tokio::test]
async fn every_recorded_rebalance_that_succeeded_is_a_success_once_it_has_ended() {
    let mut seen = Vec::new();
    for start in starts().filter(|start| expected_reason(start).is_none()) {
        if UNSEEN.contains(&start.scenario.as_str()) {
            seen.push("unseen");
            continue;
        }
        let mut moments = course_of(start).await;
        moments.retain(|moment| moment.is_latest);
        let (first, rest) = moments.split_first().unwrap();
        assert!(!first.guard_allows_success, "{start}");
        assert!(rest.iter().any(|m| m.activity == Activity::Idle && m.guard_allows_success), "{start}");
        for moment in &moments {
            let is_success = moment.conclusion == Some(RebalanceOutcome::Succeeded);
            assert_eq!(is_success, moment.guard_allows_success, "{start}");
        }
        seen.push("succeeded");
    }
    assert_eq!(tally(seen), "succeeded 27, unseen 3");
}

#[tokio::test]
async fn an_orphaned_rebalance_is_not_idle_before_its_flag_is_cleared() {
    use Activity::{Idle, Rebalancing, StaleFlag, Unknown};
    let start = starts().find(|start| start.scenario == "orchestrator-lost-mid-rebalance").unwrap();
    let moments = course_of(start).await;
    let mut activities: Vec<_> = moments.iter().map(|moment| moment.activity).collect();
    activities.dedup();
    // The first pool comes before any task.
    assert_eq!(activities, [Unknown, Rebalancing { percent: 0 }, Unknown, StaleFlag, Idle]);
}
