//! The exact text that people read.

use ballast_model::{PlanState, StepOutcome};
use ballast_proto::{ClusterView, PlanView};

use super::*;

fn now() -> Time {
    "2027-01-01T00:10:00Z".parse::<jiff::Timestamp>().unwrap().into()
}

fn a_cluster() -> ClusterView {
    serde_saphyr::from_str(include_str!("../../tests/cli/cluster.yaml")).unwrap()
}

fn a_plan() -> PlanView {
    serde_saphyr::from_str(include_str!("../../tests/cli/plan.yaml")).unwrap()
}

#[test]
fn a_plan_leads_with_its_summary_marks_danger_and_ends_with_the_next_command() {
    assert_eq!(
        plan::show(&a_plan(), now()).to_text(false),
        "\
Plan p1: fail over 2 members
  Cluster    eu/shop/cb
  State      pending
  Risk       destructive
  Note       it waits for approval
  Created    2m ago

Effects
  ! fail over cb-0001 and cb-0002, losing 102 of 1024 vBuckets of bucket orders; unreplicated writes may be gone [DESTRUCTIVE]
  + bring class all to 5 members
  ~ repair cb-0001
  - remove cb-0004 [disruptive]

Steps taken
  failed   stop the rebalance: members are down
           no answer

Steps to come
   1. fail over cb-0001 and cb-0002: both are lost [DESTRUCTIVE]
   2. create member cb-0005: it takes the place of cb-0001

Effects: 1 to add, 1 to change, 1 to remove, 1 destructive. Steps: 0 done, 1 failed, 2 to come.
To approve it: ballastctl plan approve p1 --accept-data-loss
"
    );
}

#[test]
fn a_watched_plan_shows_only_what_has_changed() {
    let (before, mut after) = (a_plan(), a_plan());
    assert_eq!(plan::changes(Some(&before), &after).to_text(false), "");

    after.steps.push(after.steps[0].clone());
    (after.steps[1].outcome, after.steps[1].detail) = (StepOutcome::Done, String::new());
    (after.plan.state, after.plan.note) = (PlanState::Running, "cb-0005 is starting".into());
    assert_eq!(
        plan::changes(Some(&before), &after).to_text(false),
        "  done     stop the rebalance: members are down\nrunning: cb-0005 is starting\n"
    );
}

#[test]
fn why_gives_the_summary_then_findings_waits_work_and_plans() {
    assert_eq!(
        cluster::why(&a_cluster(), now()).to_text(false),
        "\
eu/shop/cb is blocked: 3 nodes wanted, 2 ready

Findings
  ! no-volume: claim cb-0002-default-00 (blocking, since 2027-01-01T00:08:00Z, 2m ago)
    the only free volume, pv, has class gp2
    What to do: Create a volume of class local-storage.

Waiting for
  pod cb-0002 is not scheduled (for 45s, deadline in 4m15s)

Doing
  create pod cb-0002: class all needs 3 members

Plans
  p1: fail over 2 members (pending, destructive)
    To read it: ballastctl plan show p1
    To approve it: ballastctl plan approve p1 --accept-data-loss
"
    );
}

#[test]
fn a_cluster_without_its_agent_is_never_shown_as_healthy() {
    let away = ClusterView { agent_connected: false, ..a_cluster() };
    assert_eq!(
        cluster::list(&[a_cluster(), away.clone()], now()).to_text(false),
        "\
CLUSTER     STATE               AVAILABLE  NODES  VERSION  SUMMARY
eu/shop/cb  blocked             yes        2/3    7.6.1    3 nodes wanted, 2 ready
eu/shop/cb  agent-disconnected  unknown    ?/3    7.6.1    last observed 3m ago
"
    );
    let shown = cluster::show(&away, now()).to_text(false);
    for part in ["its agent is not connected", "As last observed, 3m ago", "Available  unknown", "LAST STATE"]
    {
        assert!(shown.contains(part), "{part:?} is not in:\n{shown}");
    }
}

#[test]
fn text_from_a_cluster_cannot_drive_the_terminal_or_forge_a_line() {
    let hostile = "x\x1b[2J\nforged\u{202e}";
    let (mut cluster, mut plan) = (a_cluster(), a_plan());
    cluster.report.summary = hostile.into();
    cluster.report.findings[0].evidence = hostile.into();
    cluster.health.members[0].image = hostile.into();
    plan.plan.title = hostile.into();
    plan.steps[0].detail = hostile.into();
    for page in [
        cluster::why(&cluster, now()),
        cluster::show(&cluster, now()),
        cluster::list(&[cluster], now()),
        plan::show(&plan, now()),
        plan::changes(None, &plan),
        plan::list(&[plan.plan], now()),
    ] {
        let text = page.to_text(false);
        assert!(text.contains("x [2J forged") && !text.contains(['\x1b', '\u{202e}']), "{text:?}");
    }
}

#[test]
fn spans_keep_their_two_largest_units() {
    let spans = [0, 59, 60, 200, 3600, 5430, 187_200].map(|seconds| span(Duration::from_secs(seconds)));
    assert_eq!(spans, ["0s", "59s", "1m", "3m20s", "1h", "1h30m", "2d4h"]);
}
