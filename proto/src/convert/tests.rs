//! Round trips through encoded bytes, and refusals.

use std::fmt::Debug;

use ballast_model::{Activity, Membership};
use ballast_model::{AdminSecret, LedgerState, Observation, PodPhase, Probe, Report, Server, Storage, Time};
use prost::Message;
use serde::de::DeserializeOwned;

use super::{Malformed, required, wire::Wire};
use crate::{AgentInfo, AgentMessage, ClusterView, ControlMessage, PlanView, v1};

const OBSERVATION: &str = include_str!("samples/observation.yaml");
const ORDER: &str = include_str!("samples/order.yaml");
const PLAN: &str = include_str!("samples/plan.yaml");
const CLUSTER: &str = include_str!("samples/cluster.yaml");

fn value<T: DeserializeOwned>(yaml: &str) -> T {
    serde_saphyr::from_str(yaml).unwrap()
}

#[track_caller]
fn assert_survives<T, M>(value: T)
where
    T: Clone + Debug + PartialEq + TryFrom<M, Error = Malformed>,
    M: Message + Default + From<T>,
{
    let bytes = M::from(value.clone()).encode_to_vec();
    assert_eq!(T::try_from(M::decode(&*bytes).unwrap()), Ok(value));
}

#[track_caller]
fn assert_each_survives<T, M>(yaml: &str)
where
    T: Clone + Debug + PartialEq + TryFrom<M, Error = Malformed> + DeserializeOwned,
    M: Message + Default + From<T>,
{
    value::<Vec<T>>(yaml).into_iter().for_each(assert_survives::<T, M>);
}

fn refusal_of(damage: impl FnOnce(&mut v1::Observation)) -> String {
    let mut message = v1::Observation::from(value::<Observation>(OBSERVATION));
    damage(&mut message);
    let error = Observation::try_from(message).unwrap_err();
    format!("{}: {}", error.field, error.problem)
}

#[test]
fn a_full_observation_and_an_empty_one_survive_the_wire() {
    for observation in [value(OBSERVATION), Box::default()] {
        assert_survives::<_, v1::ExchangeRequest>(AgentMessage::ClusterObserved {
            observation,
            last_order: 7,
        });
    }
}

#[test]
fn the_other_variants_within_an_observation_survive_the_wire() {
    assert_each_survives::<Probe, v1::Probe>(
        "[Unknown, Blank, Denied, {NoAnswer: {error: refused}}, {Stranger: {detail: nginx}}]",
    );
    assert_each_survives::<PodPhase, v1::PodPhase>(
        "[Pending, {Unschedulable: {message: full}}, {Stuck: {reason: Pull, message: denied}}, {Ended: {reason: OOM}}]",
    );
    assert_each_survives::<LedgerState, v1::LedgerState>(
        "[{Foreign: {since: '2027-01-01T00:00:00Z'}}, {Unreadable: {error: cut}}]",
    );
    assert_each_survives::<AdminSecret, v1::AdminSecret>("[{Missing: {name: a}}, {Usable: {name: b}}]");
    assert_each_survives::<Storage, v1::Storage>("[{Unreadable: {error: forbidden}}]");
    assert_each_survives::<Server, v1::Server>("[{Unknown: {since: '2027-01-01T00:00:00Z'}}]");
    assert_each_survives::<Activity, v1::Activity>("[Unknown, Idle, FailingOver, StaleFlag]");
    assert_each_survives::<Membership, v1::Membership>("[Active, Added, FailedOver]");
}

#[test]
fn every_stream_message_and_every_step_survives_the_wire() {
    assert_each_survives::<AgentMessage, v1::ExchangeRequest>(
        "[{Hello: {version: 0.1.0}}, {ClusterGone: {name: cb, uid: u}}, {Synced: {names: [a, b]}},
          {StepResult: {cluster: cb, order: 3, index: 2, outcome: skipped, detail: stale}}]",
    );
    let report = value::<ClusterView>(CLUSTER).report;
    for message in [
        ControlMessage::Welcome { site: "eu".into(), namespace: "shop".into() },
        ControlMessage::Order(value(ORDER)),
        ControlMessage::ClusterReport { name: "cb".into(), uid: "u".into(), report },
    ] {
        assert_survives::<_, v1::ExchangeResponse>(message);
    }
}

#[test]
fn clusters_agents_and_plans_with_every_effect_survive_the_wire() {
    assert_survives::<ClusterView, v1::Cluster>(value(CLUSTER));
    assert_survives::<PlanView, v1::PlanProgress>(value(PLAN));
    assert_each_survives::<AgentInfo, v1::Agent>(
        "[{site: eu, namespace: shop, connected: true, version: 0.1.0, last_seen: '2027-01-01T00:00:00Z', cluster_count: 2}]",
    );
}

#[test]
fn times_survive_the_wire_to_the_millisecond_over_their_whole_range() {
    for time in [i64::MIN, -1, 0, 1_798_761_600_123, i64::MAX].map(Time::from_unix_ms) {
        let wire: prost_types::Timestamp = time.pack();
        assert_eq!(Time::unpack(wire), Ok(time));
    }
}

#[test]
fn a_missing_message_or_kind_is_refused_by_its_path() {
    let missing = Malformed::missing().problem;
    assert_eq!(refusal_of(|message| message.wanted = None), format!("wanted: {missing}"));
    assert_eq!(
        refusal_of(|message| message.facts.get_mut("cb-0000").unwrap().probe = Some(v1::Probe { kind: None })),
        format!("facts[\"cb-0000\"].probe.kind: {missing}"),
    );
    let without_outcome = v1::step::Kind::ConcludeRebalance(Default::default());
    assert_eq!(
        refusal_of(|message| message.running[0].kind = Some(without_outcome)),
        format!("running[0].conclude_rebalance.outcome: {missing}"),
    );
    assert_eq!(required::<Report, v1::Report>("report", None).unwrap_err().field, "report");
}

#[test]
fn an_unknown_or_unset_enum_is_refused_and_never_a_default() {
    assert_eq!(
        refusal_of(|message| message.refusals[0].kind = 99),
        "refusals[0].kind: 99 is no known RefusalKind"
    );
    assert!(refusal_of(|message| message.refusals[0].kind = 0).starts_with("refusals[0].kind: is missing"));
}

#[test]
fn values_that_the_model_cannot_hold_are_refused() {
    let far = prost_types::Timestamp { seconds: i64::MAX, nanos: 0 };
    assert_eq!(refusal_of(|message| message.observe_time = Some(far)), "observe_time: is out of range");
    let repeat = |message: &mut v1::Observation| {
        let config = &mut message.wanted.as_mut().unwrap().spec.as_mut().unwrap().config;
        config.insert(0, config[0].clone());
    };
    assert_eq!(refusal_of(repeat), "wanted.spec.config[1].object: appears twice");

    let mut cluster = v1::Cluster::from(value::<ClusterView>(CLUSTER));
    cluster.health.as_mut().unwrap().rebalance_percent = Some(256);
    assert_eq!(ClusterView::try_from(cluster.clone()).unwrap_err().field, "health.rebalance_percent");
    cluster.id = "cb".into();
    assert_eq!(ClusterView::try_from(cluster).unwrap_err().field, "id");
}
