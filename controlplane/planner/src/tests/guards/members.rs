use ballast_model::{SetbackKind::*, guard::Blocker::*, *};

use super::{create, passes};
use crate::tests::{
    scene::{REBALANCING, Scene, failed_over, joined, trio},
    world::{World, cb},
};

const RETIRED: guard::Blocker = Outdated("the member is retired");

#[test]
fn there_is_room_for_one_pod_beyond_the_larger_of_the_old_and_new_size() {
    let room = |w: &World| guard::room(&w.cluster);
    Scene::new(trio(), room, 1_usize)
        .but(|w| w.accept_size(5), 3_usize)
        .even_if(|w| w.accept_size(1))
        .even_if(|w| w.delete_pod(2))
        .even_if(|w| w.auto_fail_over(2))
        .but(World::lose_ledger, 0_usize);
    Scene::new(trio().with(|w| w.retire(2)), room, 1_usize)
        .but(|w| w.pod(2).terminating = true, 2_usize)
        .but(|w| w.auto_fail_over(2), 2_usize);
}

#[test]
fn a_member_is_made_under_the_next_name_for_a_class_that_is_short_while_no_active_member_is_down() {
    passes(trio().with(|w| w.accept_size(4)), create(3))
        .unless(World::lose_ledger, NoLedger)
        .unless(
            |w| {
                w.list_stranger(3);
                w.node(3).membership = Membership::Added;
            },
            UnknownNode(cb(3)),
        )
        .unless(|w| w.ledger().next_member = 4, Outdated("that is not the next name"))
        .unless(|w| w.ledger().accepted.classes.clear(), Outdated("the accepted spec has no such class"))
        .unless(World::lose_secret, NoCredentials)
        .unless(World::lose_view, ServerUnknown)
        .unless(|w| w.silence(1), NotFailedOver(cb(1)))
        .unless(|w| w.list_stranger(9), UnknownNode(cb(9)))
        .unless(|w| w.accept_size(3), Outdated("the class has its members"));
    passes(trio().with(|w| w.retire(2)), create(3));
}

#[test]
fn an_outdated_member_gets_one_replacement_at_a_time_within_its_budget() {
    let swap = Step::CreateMember { member: cb(3), class: "all".into(), replaces: Some(cb(0)) };
    let world = trio().with(|w| w.accept_sidecar(true));
    passes(world.clone(), swap.clone())
        .unless(|w| w.accept_sidecar(false), Outdated("the class has its members"))
        .unless(|w| w.record(1).replaces = Some(cb(0)), Outdated("the place has a replacement already"))
        .even_if(|w| (w.record(1).replaces, w.record(1).stage) = (Some(cb(0)), Stage::Retired))
        .even_if(|w| w.set_back(0, PodRecreated, 8))
        .unless(|w| w.attempts(0).newcomers = 2, BudgetSpent);
    passes(world.with(|w| w.attempts(0).newcomers = 1), swap)
        .even_if(|w| w.set_back(0, RebalanceFailed, 7))
        .unless(|w| w.set_back(0, RebalanceFailed, 8), BudgetSpent);
}

#[test]
fn a_pod_is_recreated_for_a_live_member_whose_process_has_ended_and_whose_volumes_remain() {
    passes(trio().with(|w| w.delete_pod(1)), Step::CreatePod { member: cb(1) })
        .unless(|w| w.ledger().members.clear(), Outdated("the ledger has no such member"))
        .unless(|w| w.retire(1), RETIRED)
        .unless(|w| w.revive(1), Outdated("the pod exists"))
        .unless(|w| w.facts(1).claims.clear(), Outdated("the member cannot be restarted"))
        .even_if(|w| w.silence(2))
        .even_if(|w| w.set_back(1, PodRecreated, 7))
        .unless(|w| w.set_back(1, PodRecreated, 8), BudgetSpent)
        .even_if(|w| w.set_back(1, RebalanceFailed, 8));
}

#[test]
fn waiting_does_not_refill_the_budget_of_a_member_that_stays_down() {
    let mut world = trio().with(|w| w.set_back(1, PodRecreated, 8));
    world.pass(3600);
    world.delete_pod(1);
    passes(world, Step::CreatePod { member: cb(1) })
        .unless(|w| w.facts(1).down_since = Some(w.pod(0).created_at), BudgetSpent);
}

#[test]
fn the_pod_of_a_member_that_never_joined_waits_like_any_replacement() {
    let world = trio().with(|w| w.grow_until("create member")).with(|w| w.delete_pod(3));
    passes(world, Step::CreatePod { member: cb(3) }).unless(|w| w.silence(1), NotFailedOver(cb(1)));
}

#[test]
fn a_live_members_pod_is_deleted_only_once_it_has_ended_and_will_be_recreated() {
    passes(trio().with(|w| w.end_pod(1)), Step::DeletePod { member: cb(1) })
        .unless(|w| w.delete_pod(1), Outdated("the pod is gone"))
        .unless(|w| w.revive(1), Outdated("the member may be running"))
        .unless(|w| w.set_back(1, PodRecreated, 8), BudgetSpent);
}

#[test]
fn nothing_of_a_former_member_is_deleted_while_the_server_may_list_it() {
    let world = trio().with(|w| w.unlist(2)).with(|w| w.record(2).stage = Stage::Released);
    for step in [Step::DeletePod { member: cb(2) }, Step::DeleteMember { member: cb(2) }] {
        passes(world.clone(), step)
            .unless(|w| w.list_stranger(2), StillListed(cb(2)))
            .unless(World::lose_view, ServerUnknown)
            .even_if(|w| (w.cluster.server, w.ledger().cluster_uuid) = Default::default());
    }
    passes(world, Step::DeleteMember { member: cb(2) })
        .unless(|w| w.retire(2), Outdated("the member's claims may be needed"))
        .unless(|w| w.record(2).keep_claims = true, Outdated("the member's claims may be needed"));
}

#[test]
fn only_a_retired_members_claims_are_marked() {
    passes(trio().with(|w| w.retire(2)), Step::MarkRetired { member: cb(2) })
        .unless(|w| w.record(2).stage = Stage::Settled, Outdated("the member is not retired"));
}

#[test]
fn a_pod_is_marked_ready_once_its_member_is_settled_active_and_healthy() {
    passes(trio(), Step::OpenGate { member: cb(1) })
        .unless(|w| w.retire(1), RETIRED)
        .unless(|w| w.record(1).stage = Stage::Filling, Outdated("the member is not active"))
        .unless(|w| w.auto_fail_over(1), Outdated("the member is not active"))
        .unless(|w| w.node(1).status = NodeStatus::Warmup, NotReady(cb(1)));
}

#[test]
fn only_a_blank_newcomer_is_joined_through_an_active_member_of_an_idle_and_whole_cluster() {
    passes(trio().with(|w| w.grow_until("create member")), Step::AddNode { member: cb(3), via: cb(0) })
        .unless(|w| w.retire(3), RETIRED)
        .unless(|w| w.record(3).stage = Stage::Settled, Outdated("the member has joined"))
        .unless(|w| w.list_stranger(3), Outdated("the member has joined"))
        .unless(|w| w.silence(1), NotFailedOver(cb(1)))
        .unless(|w| w.view().activity = Activity::StaleFlag, ServerBusy)
        .unless(|w| w.auto_fail_over(0), NotReady(cb(0)))
        .unless(|w| w.facts(3).probe = joined("another"), NotReady(cb(3)));
}

#[test]
fn a_failed_over_member_is_recovered_when_it_answers_in_an_idle_cluster_with_quorum() {
    passes(failed_over(), Step::Recover { member: cb(2), recovery: Recovery::Full })
        .even_if(|w| w.node(2).membership = Membership::Recovering(Recovery::Delta))
        .unless(|w| w.retire(2), RETIRED)
        .unless(|w| w.node(2).membership = Membership::Active, Outdated("the member is not failed over"))
        .unless(|w| w.view().activity = REBALANCING, ServerBusy)
        .unless(|w| w.silence(1), NoQuorum)
        .unless(|w| w.silence(2), NotReady(cb(2)));
}

#[test]
fn only_a_retired_and_inactive_node_is_ejected_from_an_idle_cluster_with_quorum() {
    passes(failed_over().with(|w| w.retire(2)), Step::Eject { member: cb(2) })
        .even_if(|w| _ = w.ledger().members.remove(&cb(2)))
        .unless(|w| w.record(2).stage = Stage::Settled, Outdated("the member is not retired"))
        .unless(|w| w.view().activity = REBALANCING, ServerBusy)
        .unless(|w| w.node(2).membership = Membership::Active, Outdated("the node is active, or gone"))
        .unless(|w| w.unlist(2), Outdated("the node is active, or gone"))
        .unless(|w| w.silence(1), NoQuorum);
}

#[test]
fn a_member_is_given_up_only_if_a_view_that_can_be_trusted_shows_it_inactive() {
    let retire = |number| Step::Retire { member: cb(number), lost: true };
    passes(failed_over(), retire(2))
        .unless(|w| w.retire(2), RETIRED)
        .unless(World::lose_view, ServerUnknown)
        .unless(|w| w.request_rebalance(&[], &[]), ServerBusy)
        .unless(|w| w.silence(1), NoQuorum)
        .unless(|w| w.node(2).membership = Membership::Active, Outdated("the member is active"))
        .unless(|w| w.unlist(2), Outdated("the member says that it is in the cluster"))
        .even_if(|w| (w.cluster.server, w.ledger().cluster_uuid) = Default::default());
    passes(failed_over().with(|w| w.silence(2)), retire(2)).even_if(|w| w.unlist(2));
    passes(trio().with(|w| w.grow_until("create member")), retire(3)).even_if(World::lose_view);
}
