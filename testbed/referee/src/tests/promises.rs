//! The edges of each promise: what breaks it, and the nearest thing that does not.

use Promise::*;

use super::*;

#[test]
fn a_death_is_held_against_the_operator_only_once_it_has_been_shown_for_two_seconds() {
    let mut history = History::healthy(3, true);
    history.edit(2, "first");
    history.change(2, |member| member.reachable = false);
    history.wait(50);
    history.change(2, |member| member.status = Status::Unhealthy);
    history.wait(1);
    history.rebalance(&[2], Outcome::Failed);
    history.assert_broke(&[]);
    history.wait(5);
    history.rebalance(&[2], Outcome::Failed);
    history.assert_broke(&[(FailoverBeforeEject, "cb-2"), (RebalanceWhenReady, "cb-2")]);
}

#[test]
fn a_pod_is_a_replacement_unless_it_returns_to_its_own_volumes() {
    for (volumes, broken) in [(true, &[][..]), (false, &[(FailoverBeforeReplace, "pod cb-1")])] {
        let mut history = History::healthy(3, volumes);
        history.delete(1, Actor::Other);
        history.wait(3);
        history.create(1);
        history.assert_broke(broken);
    }
}

#[test]
fn a_lost_member_gets_one_replacement_at_a_time() {
    let mut history = History::healthy(3, false);
    history.delete(1, Actor::Other);
    history.fail_over(1, false, 0);
    history.create(3);
    history.assert_broke(&[]);
    history.create(4);
    history.assert_broke(&[(BoundedPods, "cb-4 is a second replacement")]);
}

#[test]
fn a_third_new_member_for_one_place_breaks_same_retry() {
    let mut history = History::healthy(3, false);
    history.delete(1, Actor::Other);
    history.fail_over(1, false, 0);
    for number in [3, 4] {
        history.create(number);
        history.delete(number, Actor::Other);
    }
    history.assert_broke(&[]);
    history.create(5);
    history.assert_broke(&[(SameRetry, "[cb-3, cb-4, cb-5]")]);
}

#[test]
fn a_pod_that_never_comes_up_is_recreated_at_most_eight_times() {
    let mut history = History::healthy(3, true);
    for recreations in 0..9 {
        assert_eq!(history.referee.report().violations, [], "after {recreations}");
        history.delete(1, Actor::Other);
        history.create(1);
    }
    history.assert_broke(&[(SameRetry, "recreated 9 times")]);
}

#[test]
fn a_change_of_health_does_not_refill_the_budget() {
    let mut history = History::swapping();
    history.fail_patiently(8);
    history.finding = Some("not_all_nodes_are_ready_yet");
    history.wait(300);
    history.change(2, |member| member.status = Status::Warmup);
    history.change(2, |member| member.status = Status::Healthy);
    history.rebalance(&[0], Outcome::Failed);
    history.assert_broke(&[(SameRetry, "after 8 failures")]);
}

#[test]
fn a_reverted_spec_may_eject_the_new_member_at_once() {
    let mut history = History::swapping();
    history.rebalance(&[0], Outcome::Failed);
    history.edit(2, "first");
    history.rebalance(&[2], Outcome::Succeeded);
    history.assert_broke(&[]);
}

#[test]
fn the_operator_may_not_delete_what_holds_a_listed_members_data() {
    let mut history = History::healthy(3, true);
    history.delete(0, Actor::Operator);
    history.assert_broke(&[]);
    history.remove(1);
    history.assert_broke(&[(DataKept, "claim claim-1 was deleted while the server listed cb-1")]);

    let mut history = History::healthy(3, false);
    history.delete(1, Actor::Operator);
    history.assert_broke(&[(DataKept, "running pod cb-1")]);
}

#[test]
fn an_approval_covers_no_greater_loss_than_it_names() {
    let mut history = History::healthy(3, false);
    history.delete(1, Actor::Other);
    let loss = [("default".into(), 10)].into();
    history.tell(Fact::Approved(Approval { fail_over: names(&[1]), loss, ..Approval::default() }));
    history.fail_over(1, false, 11);
    history.tell(Fact::BucketDeleted { name: "default".into() });
    history.assert_broke(&[
        (DataKept, "[cb-1] were failed over without approval"),
        (DataKept, "bucket default"),
    ]);
}

#[test]
fn a_name_is_initialised_again_only_when_nothing_is_left_of_its_cluster() {
    for (volumes, broken) in [(false, &[][..]), (true, &[(DataKept, "had existed before")])] {
        let mut history = History::healthy(1, volumes);
        history.tell(Fact::ResourceDeleted);
        history.delete(0, Actor::Owner);
        history.wait(10);
        history.edit(1, "first");
        history.create(0);
        history.tell(Fact::Initialised { member: name(0) });
        history.assert_broke(broken);
    }
}

#[test]
fn claims_that_go_with_the_resource_break_data_kept() {
    let mut history = History::healthy(1, true);
    history.tell(Fact::ResourceDeleted);
    history.tell(Fact::ClaimDeleted { name: "claim-0".into(), by: Actor::Owner });
    history.assert_broke(&[(DataKept, "deleted with the resource")]);
}

#[test]
fn saying_that_all_is_well_is_silence_unless_the_operator_is_hindered() {
    let mut history = History::healthy(3, true);
    history.talks = false;
    history.say(Channel::Cli, "");
    history.say(Channel::Conditions, "");
    history.tell(Fact::Hindered(true));
    history.wait(10);
    history.delete(1, Actor::Other);
    history.wait(100);
    history.tell(Fact::Hindered(false));
    history.wait(10);
    history.assert_broke(&[]);
    history.wait(10);
    history.say(Channel::Cli, "");
    history
        .assert_broke(&[(NeverSilent, "the conditions, the Events, the log"), (NeverSilent, "ballastctl")]);
}

#[test]
fn a_settled_cluster_is_written_to_only_after_a_disturbance() {
    let mut history = History::healthy(2, true);
    let write = Fact::Wrote { what: "POST /pools/default".into() };
    history.tell(Fact::Disturbed);
    history.tell(write.clone());
    history.assert_broke(&[]);
    history.wait(60);
    history.tell(write);
    history.assert_broke(&[(Settles, "POST /pools/default")]);
}

#[test]
fn a_resource_applied_again_has_time_to_speak_and_may_start_empty_once_a_person_deletes_the_claims() {
    let mut history = History::healthy(1, true);
    history.talks = false;
    history.wait(10);
    history.tell(Fact::ResourceDeleted);
    history.delete(0, Actor::Other);
    history.wait(60);
    history.edit(1, "first");
    history.talks = true;
    history.wait(60);
    history.tell(Fact::ClaimDeleted { name: "claim-0".into(), by: Actor::Other });
    history.create(0);
    history.tell(Fact::Initialised { member: name(0) });
    history.assert_broke(&[]);
}

#[test]
fn the_claim_with_the_last_copy_of_a_vbucket_outlives_its_member() {
    for (lost, broken) in [(0, &[][..]), (5, &[(DataKept, "cb-1 had the last copy")])] {
        let mut history = History::healthy(3, true);
        history.delete(1, Actor::Other);
        history.fail_over(1, true, lost);
        history.rebalance(&[], Outcome::Succeeded);
        history.tell(Fact::ClaimDeleted { name: "claim-1".into(), by: Actor::Operator });
        history.assert_broke(broken);
    }
}

#[test]
fn a_rebalance_of_healthy_members_drops_no_index_without_approval() {
    for (drop_indexes, broken) in [(true, &[][..]), (false, &[(DataKept, "dropped index by-name")])] {
        let mut history = History::healthy(2, true);
        history.edit(1, "first");
        history.tell(Fact::Approved(Approval { drop_indexes, ..Approval::default() }));
        history.tell(Fact::RebalanceStarted { keep: names(&[0]), eject: names(&[1]) });
        history
            .tell(Fact::Server(Server { indexes_lost: ["by-name".into()].into(), ..history.server.clone() }));
        history.assert_broke(broken);
    }
}

#[test]
fn the_last_copy_of_a_vbucket_is_not_overwritten_without_approval() {
    for (overwrite, broken) in [(names(&[1]), &[][..]), (names(&[2]), &[(DataKept, "cb-1 was recovered")])] {
        let mut history = History::healthy(3, true);
        history.fail_over(1, true, 5);
        history.tell(Fact::Approved(Approval { overwrite, ..Approval::default() }));
        history.tell(Fact::RebalanceStarted { keep: names(&[0, 1, 2]), eject: names(&[]) });
        history.assert_broke(broken);
    }
}
