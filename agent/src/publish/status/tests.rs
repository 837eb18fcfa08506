use std::time::Duration;

use super::*;
use crate::fixtures::{NOW, finding, pending_plan};

fn healthy() -> Standing {
    Standing {
        health: Health { formed: true, available: true, balanced: true, ..Health::default() },
        paused: false,
    }
}

fn report(phase: Phase) -> Report {
    Report { phase, summary: "the summary".into(), ..Report::default() }
}

fn status(word: Word) -> Status {
    Status::of(&healthy(), &word, &Status::default(), NOW)
}

/// Whatever is there beside Available and Balanced, both of which must be true.
fn others(status: &Status) -> Vec<[&str; 3]> {
    let all: Vec<_> = status.conditions.iter().map(|it| [&*it.kind, &*it.status, &*it.reason]).collect();
    assert_eq!(all[..2], [[AVAILABLE, "True", AVAILABLE], [BALANCED, "True", BALANCED]]);
    all[2..].to_vec()
}

#[test]
fn a_settled_cluster_is_available_and_balanced_and_nothing_else() {
    assert!(others(&status(Word::Report(report(Phase::Settled)))).is_empty());
}

#[test]
fn a_waiting_plan_leaves_the_cluster_available_and_gives_the_command() {
    let (work, plans) = (Some(Work::Upgrading), vec![pending_plan()]);
    let status = status(Word::Report(Report { work, plans, ..report(Phase::AwaitingApproval) }));
    assert_eq!(others(&status), [[UPGRADING, "False", AWAITING_APPROVAL]]);
    assert!(status.conditions[2].message.ends_with("ballastctl plan approve p1 --accept-data-loss"));
}

#[test]
fn a_blocking_finding_is_an_error_in_full() {
    let status = status(Word::Report(Report { findings: vec![finding()], ..report(Phase::Blocked) }));
    assert_eq!(others(&status), [[ERROR, "True", "NoVolume"]]);
    assert_eq!(status.conditions[2].message, format!("{}\nthe summary", finding()));
}

#[test]
fn a_cluster_that_is_not_settled_always_carries_its_summary() {
    for phase in [Phase::Working, Phase::AwaitingApproval, Phase::Blocked, Phase::Paused] {
        for (work, findings) in [(None, 0), (None, 2 * LINES_MAX), (Some(Work::Repairing), 0)] {
            let status =
                status(Word::Report(Report { work, findings: vec![finding(); findings], ..report(phase) }));
            assert!(status.conditions.iter().any(|it| it.message.contains("the summary")), "{status:?}");
        }
    }
}

#[test]
fn without_the_control_plane_health_is_still_told() {
    assert_eq!(others(&status(Word::CutOff)), [[ERROR, "True", CUT_OFF_REASON]]);
}

#[test]
fn time_alone_is_no_reason_to_write() {
    let (written, later) = (status(Word::CutOff), NOW + Duration::from_secs(60));
    let live = super::super::read_status(&serde_json::json!(written));
    assert_eq!(Status::of(&healthy(), &Word::CutOff, &live, later), live);

    let blocked = Word::Report(Report { findings: vec![finding()], ..report(Phase::Blocked) });
    let error = &Status::of(&healthy(), &blocked, &live, later).conditions[2];
    assert_eq!(
        [&error.last_transition_time, &error.last_update_time],
        [&NOW.to_string(), &later.to_string()]
    );
}
