use std::time::Duration;

use ballast_model::{AdminSecret, LedgerState, MemberFacts, Observation, Probe, Stage};

use super::*;
use crate::{
    fixtures::{NOW, document, finding, pending_plan, pod, running},
    kubernetes::{facts::PodFacts, shelf::Facts},
};

fn healthy() -> Standing {
    Standing {
        health: Health { formed: true, available: true, balanced: true, ..Health::default() },
        ..Standing::default()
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

#[test]
fn a_cluster_that_the_agent_cannot_see_is_called_neither_new_nor_down() {
    let mut ledger = document(Stage::Settled).ledger;
    ledger.formed = true;
    let formed = LedgerState::Present(Box::new(ledger));
    let live = Status { cluster_id: Some("uuid".into()), ..Status::default() };
    let word = Word::Report(Report { work: Some(Work::Creating), ..report(Phase::Blocked) });
    let status = |ledger, probe| {
        let pod = Some(PodFacts::of(&pod("ours", running())).pod);
        let facts = [("cb-0000".into(), MemberFacts { pod, probe, ..MemberFacts::default() })].into();
        let admin_secret = AdminSecret::Usable { name: "admin".into() };
        let cluster = Observation { ledger, facts, admin_secret, ..Observation::default() };
        Status::of(&Standing::of(&cluster), &word, &live, NOW)
    };
    for unseen in [
        status(LedgerState::Absent, Probe::Unknown),
        status(LedgerState::Unreadable { error: String::new() }, Probe::Unknown),
        status(formed.clone(), Probe::Denied),
    ] {
        let all: Vec<_> = unseen.conditions.iter().map(|it| (&*it.kind, &*it.status)).collect();
        assert_eq!(all, [(AVAILABLE, "Unknown"), (BALANCED, "Unknown")]);
        assert_eq!(unseen.cluster_id, live.cluster_id);
    }
    assert_eq!(status(formed, Probe::NoAnswer { error: String::new() }).conditions[0].reason, "Unavailable");
}

#[test]
fn every_condition_has_a_type_that_the_official_crd_takes_and_none_comes_twice() {
    let allowed = ["Available", "Balanced", "Rebalancing", "Scaling", "Upgrading", "Error", "ManageConfig"];
    let mut standing = healthy();
    standing.health.rebalance_percent = Some(40);
    let of_bucket = PlanBrief { subject: "bucket a".parse().unwrap(), ..pending_plan() };
    for work in [Work::Creating, Work::Repairing, Work::Scaling, Work::Upgrading].map(Some) {
        let (findings, plans) = (vec![finding(); 2], vec![pending_plan(), of_bucket.clone()]);
        let word = Word::Report(Report { work, findings, plans, ..report(Phase::Blocked) });
        let conditions = Status::of(&standing, &word, &Status::default(), NOW).conditions;
        let known = allowed.iter().filter(|&kind| conditions.iter().any(|it| it.kind == *kind));
        assert_eq!((known.count(), conditions.len()), (6, 6), "{conditions:?}");
    }
}
