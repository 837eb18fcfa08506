//! `format-1.json` stands for the ledgers that users have, with every field and variant in use. Never edit it
//! to make a test pass.

use ballast_model::RecoveryPolicy;
use serde_json::Value;

use super::*;
use crate::fixtures::owner;

/// The sample shows as JSON what a ConfigMap holds as text.
fn sample() -> BTreeMap<String, Value> {
    serde_json::from_str(include_str!("format-1.json")).unwrap()
}

fn data_of(sample: BTreeMap<String, Value>) -> Data {
    let text = |value: Value| value.as_str().map_or_else(|| value.to_string(), String::from);
    sample.into_iter().map(|(key, value)| (key, text(value))).collect()
}

#[test]
fn a_ledger_of_format_1_opens_and_is_written_back_with_nothing_lost() {
    let document = Document::parse(&data_of(sample())).unwrap();
    let written = document.to_config_map(&owner("ours"), Some(9));
    assert_eq!(written.metadata.resource_version.as_deref(), Some("9"));
    let read_back = written.data.unwrap().into_iter().map(|(key, text)| {
        (key, serde_json::from_str(&text).ok().filter(Value::is_object).unwrap_or(text.into()))
    });
    assert_eq!(read_back.collect::<BTreeMap<_, _>>(), sample());
}

#[test]
fn what_format_1_stored_keeps_its_fingerprint_so_that_no_release_replaces_a_pod() {
    let Document { ledger, blueprints, .. } = Document::parse(&data_of(sample())).unwrap();
    let classes = ledger.accepted.classes.values().map(|class| &class.definition);
    for definition in classes.chain(ledger.members.values().map(|record| &record.definition)) {
        assert_eq!(blueprints[&definition.id].definition(), *definition);
    }
    assert_eq!(ledger.accepted.fingerprint(), ledger.rebalance.unwrap().topology);
}

#[test]
fn format_1_opens_with_the_other_recovery_policy_and_no_admin_secret() {
    let mut sample = sample();
    sample.get_mut(LEDGER_KEY).unwrap()["accepted"]["recovery_policy"] = json!("PrioritizeDataIntegrity");
    sample.remove(ADMIN_SECRET_KEY);
    let document = Document::parse(&data_of(sample)).unwrap();
    assert_eq!(document.ledger.accepted.recovery_policy, RecoveryPolicy::PrioritizeDataIntegrity);
    assert_eq!(document.admin_secret, None);
}

#[test]
fn a_ledger_that_lacks_a_key_is_refused_by_that_name() {
    for key in [FORMAT_KEY, RESOURCE_UID_KEY, LEDGER_KEY, BLUEPRINTS_KEY] {
        let mut data = data_of(sample());
        data.remove(key);
        assert_eq!(Document::parse(&data), Err(format!("it has no key {key}")));
    }
}
