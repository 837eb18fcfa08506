use ballast_model::*;

use super::{asks, decision, proposes};
use crate::tests::{
    scene::{Scene, failed_over, trio},
    world::World,
};

#[test]
fn a_failed_over_member_that_answers_gets_delta_recovery_if_that_can_work() {
    proposes(failed_over(), "set delta recovery for cb-0002")
        .but(|w| w.drop_data_service(2), "set full recovery for cb-0002")
        .but(|w| w.set_back(2, SetbackKind::RebalanceFailed, 1), "set full recovery for cb-0002")
        .but(|w| w.node(2).membership = Membership::Recovering(Recovery::Delta), "rebalance cb-0002 in")
        .but(|w| w.node(2).membership = Membership::Recovering(Recovery::Full), "rebalance cb-0002 in")
        .but(|w| w.request_rebalance(&[], &[]), "")
        .but(|w| w.accept_size(2), "retire cb-0002");
}

#[test]
fn a_failed_over_member_is_given_up_after_ten_minutes_unless_its_state_is_unknown() {
    let world = failed_over().with(|w| w.silence(2)).with(|w| w.pass(600));
    asks(world, "give up on cb-0002, which still has volumes")
        .but(|w| w.node(2).membership_since = w.now, "")
        .but(|w| w.facts(2).probe = Probe::Denied, "");
}

#[test]
fn nobody_is_given_up_without_a_view_of_a_cluster_that_exists() {
    proposes(failed_over().with(|w| w.lose(2)), "retire cb-0002").but(World::lose_view, "");
    let founding = World::applied(1, false, "0").with(|w| w.run_until("initialise"));
    proposes(founding.with(|w| w.lose(0)).with(World::lose_view), "retire cb-0000");
}

#[test]
fn an_added_node_that_stays_down_is_given_up() {
    let world = trio().with(|w| w.grow_until("add")).with(|w| w.pass(150));
    proposes(world.clone(), "rebalance cb-0003 in").but(|w| w.silence(3), "cannot rebalance cb-0003 in");
    proposes(world.with(|w| w.silence(3)).with(|w| w.pass(150)), "retire cb-0003");
}

#[test]
fn a_member_that_is_off_the_list_counts_as_lost_unless_it_was_to_leave_or_has_yet_to_join() {
    let lost = |w: &World| {
        decision(w).steps.iter().find_map(|proposal| match proposal.step {
            Step::Retire { lost, .. } => Some(lost),
            _ => None,
        })
    };
    Scene::new(trio().with(|w| w.unlist(2)).with(|w| w.facts(2).probe = Probe::Blank), lost, Some(true))
        .but(|w| w.accept_size(2), Some(false))
        .but(|w| w.record(2).stage = Stage::Joining, None);
}

#[test]
fn a_member_that_ballast_has_yet_to_add_is_never_recovered() {
    let mut world = trio().with(|w| w.grow_until("add"));
    world.node(3).membership = Membership::FailedOver;
    let recovers = |w: &World| decision(w).steps.iter().any(|it| matches!(it.step, Step::Recover { .. }));
    Scene::new(world, recovers, true).but(|w| w.record(3).stage = Stage::New, false);
}
