//! Since when things have been as they are.

use ballast_model::{
    Membership::{self, Active, Added, FailedOver},
    Node,
    NodeStatus::{self, Healthy, Unhealthy, Warmup},
    Probe, Server, ServerView, Time,
};

use super::member;
use crate::{MemberSight, watch::tracker::Tracker};

/// The times of one member, in the milliseconds that the test gives.
#[derive(Debug, Default)]
struct Since {
    membership: Option<i64>,
    unproven: Option<i64>,
    steady: Option<i64>,
    down: Option<i64>,
    unknown: Option<i64>,
}

type Moment = (Probe, Option<(Membership, NodeStatus)>);

/// Observes each moment in turn, at times 1, 2, 3 and so on.
fn after(moments: impl IntoIterator<Item = Moment>) -> Since {
    let mut tracker = Tracker::new(Time::default());
    for ((probe, listed), now) in moments.into_iter().zip(1..) {
        let view = listed.map(|(membership, status)| {
            let node = Node {
                membership,
                membership_since: Time::default(),
                status,
                unproven_since: None,
                version: None,
            };
            ServerView { nodes: [(member(0), node)].into(), ..ServerView::default() }
        });
        let members = [(member(0), MemberSight { probe, ..MemberSight::default() })].into();
        tracker.observe(view, members, Time::from_unix_ms(now));
    }
    let down = tracker.sight().members[&member(0)].down_since.map(Time::unix_ms);
    match &tracker.sight().server {
        Server::Unknown { since } => Since { down, unknown: Some(since.unix_ms()), ..Since::default() },
        Server::Known(view) => Since {
            membership: Some(view.nodes[&member(0)].membership_since.unix_ms()),
            unproven: view.nodes[&member(0)].unproven_since.map(Time::unix_ms),
            steady: Some(view.steady_since.unix_ms()),
            down,
            unknown: None,
        },
    }
}

fn listed(membership: Membership, status: NodeStatus) -> Moment {
    (Probe::Joined { uuid: "u".into(), sees_down: [].into() }, Some((membership, status)))
}

fn silent() -> Moment {
    (Probe::NoAnswer { error: "timed out".into() }, None)
}

#[test]
fn a_returning_node_is_unproven_until_it_warms_up() {
    for membership in [Active, FailedOver] {
        let through =
            |statuses: &[_]| after(statuses.iter().map(|&status| listed(membership, status))).unproven;
        assert_eq!(through(&[Healthy, Healthy]), None);
        assert_eq!(through(&[Unhealthy, Healthy, Healthy]), Some(2));
        assert_eq!(through(&[Unhealthy, Healthy, Warmup, Healthy]), None);
        assert_eq!(through(&[Unhealthy, Healthy, Unhealthy]), None);
    }
}

#[test]
fn a_joiner_is_never_unproven() {
    assert_eq!(
        after([listed(Added, Unhealthy), listed(Added, Healthy), listed(Active, Healthy)]).unproven,
        None
    );
    assert_eq!(after([listed(Added, Unhealthy), listed(Active, Healthy)]).unproven, None);
}

#[test]
fn a_node_that_restarted_while_there_was_no_view_is_unproven() {
    let since = after([listed(Active, Healthy), silent(), listed(Active, Healthy)]);
    assert_eq!((since.unproven, since.membership, since.down), (Some(3), Some(1), None));
}

#[test]
fn membership_and_steadiness_date_from_their_own_last_change() {
    let since = after([
        listed(Active, Healthy),
        listed(FailedOver, Healthy),
        listed(FailedOver, Warmup),
        listed(FailedOver, Warmup),
    ]);
    assert_eq!((since.membership, since.steady), (Some(2), Some(3)));
}

#[test]
fn a_member_is_down_without_a_break_through_a_new_pod_and_until_the_cluster_agrees() {
    let moments = [listed(Active, Healthy), silent(), (Probe::Unknown, None), silent()];
    let since = after(moments.clone());
    assert_eq!((since.down, since.unknown), (Some(2), Some(2)));
    assert_eq!(after(moments.into_iter().chain([listed(Active, Unhealthy)])).down, Some(2));
}
