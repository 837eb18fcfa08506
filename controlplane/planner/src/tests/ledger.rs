//! What each step leaves in the ledger.

use std::fmt::Debug;

use ballast_model::{SetbackKind::*, Stage::*, *};

use super::{
    scene::{Scene, failed_over, moves, trio},
    world::{World, bucket, cb, values},
};

#[track_caller]
fn after<T: Debug + PartialEq + 'static>(
    world: World,
    step: Step,
    read: fn(&mut World) -> T,
    answer: T,
) -> Scene<T> {
    let ask = move |w: &World| read(&mut w.clone().with(|w| w.cluster.record(&step, w.now, Pace::REAL)));
    Scene::new(world, ask, answer)
}

fn conclude(succeeded: bool) -> Step {
    let outcome = if succeeded {
        RebalanceOutcome::Succeeded
    } else {
        RebalanceOutcome::Failed { reason: "no".into() }
    };
    Step::ConcludeRebalance { outcome }
}

fn lose_vbuckets(world: &mut World) {
    world.view().buckets.get_mut("orders").unwrap().shares[0].holders.clear();
}

#[test]
fn only_accepting_or_resuming_makes_a_ledger() {
    after(trio().with(World::lose_ledger), Step::ResetAttempts, |w| w.cluster.ledger().is_none(), true);
}

#[test]
fn a_rebuilt_ledger_takes_the_cluster_as_formed_and_at_its_size() {
    let read = |w: &mut World| (w.ledger().formed, w.ledger().size_before, w.ledger().accepted.size());
    after(trio().with(World::apply_again), Step::RebuildLedger { uuid: "1234".into() }, read, (true, 3, 3));
}

#[test]
fn a_new_replica_count_renews_the_budget_for_balancing_and_no_other_edit_does() {
    let world = trio()
        .with(|w| w.request_rebalance(&[], &[]))
        .with(|w| w.cluster.record(&conclude(false), w.now, Pace::REAL));
    for (param, left) in [("replicaNumber", 0), ("maxTTL", 1)] {
        let step = Step::Configure { object: bucket("orders"), values: values(&[(param, "2")]) };
        after(world.clone(), step, |w| w.ledger().balancing.setbacks.len(), left);
    }
}

#[test]
fn a_retry_survives_only_the_recovery_of_its_own_members() {
    let world = failed_over().with(|w| w.ledger().retry = Some(moves(&[2], &[])));
    after(
        world,
        Step::Recover { member: cb(2), recovery: Recovery::Full },
        |w| w.ledger().retry.is_some(),
        true,
    )
    .but(|w| w.ledger().retry = Some(moves(&[1], &[])), false);
}

#[test]
fn a_place_keeps_its_class_when_its_budget_is_renewed() {
    let world = trio().with(|w| w.attempts(0).class = "all".into());
    after(world, Step::ResetAttempts, |w| w.attempts(0).class.clone(), "all".into());
}

#[test]
fn a_pod_is_charged_for_if_there_was_one_before_and_kubernetes_did_not_refuse_the_last_try() {
    fn refuse(w: &mut World) {
        let (step, kind, at) = (Step::CreatePod { member: cb(0) }, RefusalKind::Transient, w.now);
        w.cluster.refusals.push(Refusal {
            step,
            kind,
            message: "no".into(),
            first_at: at,
            last_at: at,
            count: 1,
        });
    }
    let (step, read) = (Step::CreatePod { member: cb(0) }, |w: &mut World| w.attempts(0).setbacks.len());
    after(trio(), step.clone(), read, 1).but(refuse, 0usize);
    after(trio().with(|w| w.record(0).stage = New), step, read, 0).but(|w| w.delete_pod(0), 1usize);
}

#[test]
fn a_failover_that_loses_data_keeps_the_claims() {
    for lost in [None, Some(("orders".into(), BucketLoss { lost: 1, total: 30 }))] {
        let loses = lost.is_some();
        let step =
            Step::FailOver { members: vec![cb(2)], forced: false, loss: Loss(lost.into_iter().collect()) };
        after(trio(), step, |w| w.record(2).keep_claims, loses).but(|w| w.record(2).keep_claims = true, true);
    }
}

#[test]
fn a_retired_member_is_released_at_once_only_if_it_cannot_have_served() {
    let read = |w: &mut World| (w.record(3).stage, w.record(3).keep_claims);
    let (added, step) = (trio().with(|w| w.grow_until("add")), Step::Retire { member: cb(3), lost: true });
    after(added.clone(), step.clone(), read, (Released, false))
        .even_if(|w| w.record(3).stage = Filling)
        .even_if(lose_vbuckets)
        .but(|w| w.record(3).stage = Settled, (Retired, false))
        .but(|w| w.node(3).membership = Membership::FailedOver, (Retired, false));
    after(added.with(|w| w.unlist(3)), step, read, (Released, false))
        .even_if(|w| w.record(3).definition.persistent = false)
        .but(|w| w.record(3).stage = Filling, (Retired, true));
}

#[test]
fn a_retired_member_keeps_claims_that_may_hold_missing_data_or_the_logs_of_its_end() {
    let (read, logging) =
        (|w: &mut World| w.record(2).keep_claims, |w: &mut World| w.record(2).definition.persistent = false);
    let retire = |lost| Step::Retire { member: cb(2), lost };
    after(failed_over(), retire(true), read, false).but(lose_vbuckets, true);
    after(failed_over().with(logging), retire(true), read, true)
        .but(|w| w.record(2).definition.claims = 0, false);
    after(failed_over().with(logging), retire(false), read, false);
    after(failed_over().with(lose_vbuckets), retire(true), |w| w.record(0).keep_claims, false);
}

#[test]
fn only_retiring_the_founder_frees_that_part() {
    let world = trio().with(|w| w.ledger().founder = Some(cb(2)));
    after(world, Step::Retire { member: cb(2), lost: true }, |w| w.ledger().founder.is_some(), false)
        .but(|w| w.ledger().founder = Some(cb(1)), true);
}

#[test]
fn a_failed_rebalance_is_repeated_unless_the_spec_has_changed_or_a_member_was_lost_since() {
    let world = trio().with(|w| w.grow_until("add")).with(|w| w.request_rebalance(&[3], &[]));
    after(world, conclude(false), |w| w.ledger().retry.is_some(), true)
        .even_if(|w| w.set_back(1, MemberLost, 1))
        .even_if(|w| {
            w.pass(1);
            w.set_back(1, PodRecreated, 1);
        })
        .but(
            |w| {
                w.pass(1);
                w.set_back(1, MemberLost, 1);
            },
            false,
        )
        .but(|w| w.accept_size(5), false)
        .but(|w| w.retire(3), false)
        .but(|w| w.request_rebalance(&[], &[]), false);
}

#[test]
fn a_success_leaves_budgets_only_to_places_that_have_a_member() {
    let world = trio().with(|w| (0..3).for_each(|n| w.set_back(n, PodRecreated, 1))).with(|w| w.retire(2));
    let read = |w: &mut World| w.ledger().attempts.keys().cloned().collect::<Vec<_>>();
    after(world.with(|w| w.request_rebalance(&[], &[])), conclude(true), read, vec![cb(0), cb(1)]);
}

#[test]
fn starting_again_keeps_the_numbering_the_revision_and_the_accepted_spec() {
    let read = |w: &mut World| {
        (w.ledger().next_member, w.ledger().revision, w.ledger().accepted.size(), w.record(0).keep_claims)
    };
    after(trio().with(|w| w.ledger().revision = 7), Step::StartAgain, read, (3, 7, 3, true));
}

#[test]
fn a_host_is_noted_and_is_not_forgotten_with_its_pod() {
    let world = trio().with(|w| w.record(0).host = Some("old".into()));
    after(world, Step::OpenGate { member: cb(0) }, |w| w.record(0).host.clone(), Some("old".into()))
        .but(|w| w.pod(0).host = Some("new".into()), Some("new".into()));
}

#[test]
fn a_released_member_is_forgotten_once_nothing_is_left_to_delete() {
    let world = trio().with(|w| w.record(2).stage = Released).with(|w| w.delete_pod(2));
    let step = Step::Rebalance { moves: moves(&[], &[]) };
    after(world.clone(), step.clone(), |w| w.ledger().members.len(), 3)
        .but(|w| w.lose(2), 2usize)
        .but(|w| w.record(2).keep_claims = true, 2usize);
    after(
        world.with(|w| w.revive(2)).with(|w| w.record(2).keep_claims = true),
        step,
        |w| w.ledger().members.len(),
        3,
    );
}
