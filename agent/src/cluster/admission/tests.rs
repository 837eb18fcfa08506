use ballast_manifest::read_cluster;
use ballast_model::LedgerState;
use ballast_proto::OrderedStep;

use super::*;
use crate::fixtures::{NOW, document, manifest, reading};

fn observation(stored: Option<&Document>, reading: &Reading) -> Observation {
    Observation {
        name: "cb".into(),
        uid: "ours".into(),
        wanted: reading.wanted.clone(),
        admin_secret: AdminSecret::Usable { name: "admin".into() },
        ledger: stored.map_or(LedgerState::Absent, |it| LedgerState::Present(Box::new(it.ledger.clone()))),
        ..Observation::default()
    }
}

fn run(uid: &str, revision: u64, steps: &[Step], stored: Option<&Document>, reading: &Reading) -> Admission {
    let steps =
        steps.iter().map(|step| OrderedStep { step: step.clone(), reason: String::new(), plan: None });
    let order = Order { id: 1, cluster: "cb".into(), uid: uid.into(), revision, steps: steps.collect() };
    admit(&order, observation(stored, reading), stored, reading, NOW, Pace::REAL)
}

fn accept(reading: &Reading) -> Step {
    Step::AcceptSpec { topology: reading.wanted.spec.as_ref().unwrap().topology.fingerprint() }
}

fn create(member: &str) -> Step {
    Step::CreateMember { member: member.into(), class: "all".into(), replaces: None }
}

#[test]
fn a_batch_builds_on_itself_and_raises_the_revision_once() {
    let reading = reading();
    let admission = run("ours", 0, &[accept(&reading), create("cb-0000"), create("cb-0001")], None, &reading);
    assert_eq!(admission.verdicts, [Ok(()), Ok(()), Ok(())]);
    let Document { ledger, blueprints, admin_secret } = admission.document.unwrap();
    assert_eq!((ledger.revision, ledger.members.len()), (1, 2));
    assert_eq!((blueprints, admin_secret), (reading.blueprints, Some("admin".into())));
}

#[test]
fn an_order_for_another_revision_or_resource_changes_nothing() {
    let stored = document(Stage::New);
    for (uid, revision) in [("ours", 6), ("ours", 8), ("earlier", 7)] {
        let admission = run(uid, revision, &[create("cb-0001")], Some(&stored), &reading());
        assert!(matches!(admission.verdicts[..], [Err(Blocker::Outdated(_))]));
        assert_eq!(admission.document, None);
    }
    assert_eq!(run("ours", 7, &[create("cb-0001")], Some(&stored), &reading()).verdicts, [Ok(())]);
}

#[test]
fn a_step_runs_once_in_a_batch_and_needs_no_write_if_it_records_nothing() {
    let steps = [Step::CreateServices, Step::CreateServices];
    let admission = run("ours", 7, &steps, Some(&document(Stage::New)), &reading());
    assert!(matches!(admission.verdicts[..], [Ok(()), Err(Blocker::Busy(_))]));
    assert_eq!(admission.document, None);
}

#[test]
fn an_old_blueprint_stays_exactly_as_long_as_a_member_is_built_from_it() {
    let (mut stored, edited) = (document(Stage::Settled), read_cluster(&manifest("7.6.9"), &[]));
    let kept = |stored: &Document| {
        run("ours", 7, &[accept(&edited)], Some(stored), &edited).document.unwrap().blueprints
    };
    assert_eq!(kept(&stored).len(), 2);
    stored.ledger.members.clear();
    assert_eq!(kept(&stored), edited.blueprints);
}

#[test]
fn only_a_newcomers_pod_waits_for_the_servers_to_be_asked() {
    let waits = |stage| {
        let mut stored = document(stage);
        stored.ledger.cluster_uuid = Some("uuid".into());
        needs_servers(&Step::CreatePod { member: "cb-0000".into() }, &observation(Some(&stored), &reading()))
    };
    assert_eq!((waits(Stage::New), waits(Stage::Settled)), (true, false));
}
