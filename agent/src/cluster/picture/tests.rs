use ballast_model::{Departure, Probe};
use ballast_nsserver::MemberSight;
use kube::ResourceExt;
use serde_json::json;

use super::*;
use crate::{
    fixtures::{NOW, claim, document, killed, owner, pod, reading, running},
    kubernetes::{
        Held,
        facts::ClaimFacts,
        ledger::LedgerFacts,
        shelf::{Change, Item},
    },
};

fn item<T: Held>(object: &T::Object, version: u64) -> Item<T> {
    Item { version, ..Item::of(object) }
}

fn holding<T: Held>(mut holdings: Holdings, object: &T::Object) -> Holdings {
    T::apply(&mut holdings, Change::Put(item(object, 1)));
    holdings
}

fn with_ledger(resource_uid: &str) -> Holdings {
    let map = document(Stage::Settled).to_config_map(&owner(resource_uid), None);
    holding::<LedgerFacts>(Holdings::new("cb"), &map)
}

fn with_pod() -> Holdings {
    holding::<PodFacts>(with_ledger("ours"), &pod("ours", running()))
}

/// `recorded-host` is gone, and `host-1` is ready.
fn observe(holdings: &Holdings, sight: &Sight) -> Observation {
    Picture { owner: &owner("ours"), holdings, reading: &reading() }.observation(Extras {
        secret: &SecretState::Missing,
        sight,
        hosts: &[("recorded-host".into(), HostState::Gone), ("host-1".into(), HostState::Ready)].into(),
        storage: Storage::Unread,
        running: &[],
        refusals: &[],
        known_since: NOW,
    })
}

fn member(holdings: &Holdings, sight: &Sight) -> MemberFacts {
    observe(holdings, sight).facts[&"cb-0000".into()].clone()
}

fn sight(pod_uid: &str, down_since: Option<Time>) -> Sight {
    let seen = MemberSight { pod_uid: Some(pod_uid.into()), probe: Probe::Blank, down_since };
    Sight { members: [("cb-0000".into(), seen)].into(), ..Sight::default() }
}

#[test]
fn what_an_earlier_resource_left_shows_without_a_ledger_and_is_never_a_members() {
    let facts = |holdings| {
        let holdings = holding::<PodFacts>(holdings, &pod("earlier", running()));
        let facts = member(&holding::<ClaimFacts>(holdings, &claim("earlier")), &Sight::default());
        (facts.pod.is_some(), facts.claims.len())
    };
    assert_eq!(facts(Holdings::new("cb")), (true, 1));
    assert_eq!(facts(with_ledger("ours")), (false, 0));
}

#[test]
fn a_probe_counts_only_for_the_pod_that_it_was_taken_from() {
    assert_eq!(member(&with_pod(), &sight("pod-1", None)).probe, Probe::Blank);
    assert_eq!(member(&with_pod(), &sight("pod-0", None)).probe, Probe::Unknown);
}

#[test]
fn the_watch_tells_how_a_pod_ended_even_after_a_list_showed_it_gone() {
    let mut holdings = with_pod();
    PodFacts::apply(&mut holdings, Change::Listed { version: 5, items: vec![] });
    let gone = member(&holdings, &Sight::default());
    assert_eq!((gone.departure, gone.host), (Some(Departure::Unreported), HostState::Ready));

    assert!(PodFacts::apply(&mut holdings, Change::Deleted(item(&pod("ours", killed()), 4))));
    assert_eq!(member(&holdings, &Sight::default()).departure, Some(Departure::Reported));

    PodFacts::apply(&mut holdings, Change::Written(item(&pod("ours", json!({})), 6)));
    assert_eq!(member(&holdings, &Sight::default()).departure, None);
}

#[test]
fn a_host_counts_only_for_a_member_that_is_down_on_it_or_has_no_pod() {
    assert_eq!(member(&with_pod(), &sight("pod-1", None)).host, HostState::Unknown);
    assert_eq!(member(&with_pod(), &sight("pod-1", Some(NOW))).host, HostState::Ready);
    assert_eq!(member(&with_ledger("ours"), &Sight::default()).host, HostState::Gone);

    let mut unscheduled = pod("ours", json!({}));
    unscheduled.spec.as_mut().unwrap().node_name = None;
    let holdings = holding::<PodFacts>(with_ledger("ours"), &unscheduled);
    assert_eq!(member(&holdings, &sight("pod-1", Some(NOW))).host, HostState::Unknown);
}

#[test]
fn a_ledger_is_read_back_only_by_its_own_resource_and_in_its_own_format() {
    let ledger = |holdings| observe(&holdings, &Sight::default()).ledger;
    assert_eq!(with_ledger("ours").document("ours").map(AsRef::as_ref), Some(&document(Stage::Settled)));
    assert_eq!(ledger(with_ledger("earlier")), LedgerState::Foreign { since: NOW });
    for (key, value, complaint) in [("format", "2", "format 2"), ("ledger", "{", "key ledger is malformed")] {
        let mut map = document(Stage::Settled).to_config_map(&owner("ours"), None);
        map.data.as_mut().unwrap().insert(key.into(), value.into());
        let state = ledger(holding::<LedgerFacts>(Holdings::new("cb"), &map));
        assert!(
            matches!(&state, LedgerState::Unreadable { error } if error.contains(complaint)),
            "{state:?}"
        );
    }
}

#[test]
fn an_invalid_manifest_does_not_change_whose_credentials_are_used() {
    let (owner, holdings, mut reading) = (&owner("ours"), &with_ledger("ours"), reading());
    assert_eq!(Picture { owner, holdings, reading: &reading }.admin_secret(), Some("admin"));
    reading.wanted.spec = None;
    assert_eq!(Picture { owner, holdings, reading: &reading }.admin_secret(), Some("recorded-admin"));
}

fn annotated_claim(annotations: &[(&str, &str)]) -> k8s_openapi::api::core::v1::PersistentVolumeClaim {
    let mut claim = claim("earlier");
    claim.annotations_mut().extend(annotations.iter().map(|&(key, value)| (key.into(), value.into())));
    claim
}

#[test]
fn a_claim_tells_its_members_origin_unless_it_is_retired_or_an_earlier_pod_remains() {
    use render::names::{RETIRED_ANNOTATION, UUID_ANNOTATION};
    let origin = |holdings, annotations: &[_]| {
        member(&holding::<ClaimFacts>(holdings, &annotated_claim(annotations)), &Sight::default()).origin
    };
    let (stamp, nothing) = ((UUID_ANNOTATION, "1234"), || Holdings::new("cb"));
    let definition = document(Stage::Settled).ledger.accepted.classes["all"].definition.clone();
    assert_eq!(origin(nothing(), &[stamp]), Some(Origin { uuid: "1234".into(), definition }));
    assert_eq!(origin(nothing(), &[]), None);
    assert_eq!(origin(nothing(), &[stamp, (RETIRED_ANNOTATION, "true")]), None);
    assert_eq!(origin(holding::<PodFacts>(nothing(), &pod("earlier", running())), &[stamp]), None);
}

#[test]
fn an_earlier_resources_claim_serves_only_the_same_couchbase_cluster() {
    let claims = |uuid| {
        let mut document = document(Stage::Settled);
        document.ledger.cluster_uuid = Some("1234".into());
        let holdings =
            holding::<LedgerFacts>(Holdings::new("cb"), &document.to_config_map(&owner("ours"), None));
        let claim = annotated_claim(&[(render::names::UUID_ANNOTATION, uuid)]);
        member(&holding::<ClaimFacts>(holdings, &claim), &Sight::default()).claims.len()
    };
    assert_eq!((claims("1234"), claims("5678")), (1, 0));
}
