//! The three founding failures, as the official operator played them and as Ballast does.

use Promise::*;

use super::*;

#[test]
fn a_new_pod_after_every_failed_swap_breaks_three_promises() {
    let mut history = History::swapping();
    history.rebalance(&[0], Outcome::Failed);
    for number in 3..6 {
        history.bring(number);
        history.rebalance(&[number], Outcome::Failed);
    }
    history.assert_broke(&[
        (BoundedPods, "4 pods for a size of 2"),
        (SameRetry, "the next keeps [cb-0, cb-1, cb-2] and ejects [cb-3]"),
        (NoChurn, "healthy cb-3"),
    ]);
}

#[test]
fn a_failed_swap_taken_up_as_a_scale_down_of_the_new_pod_is_churn() {
    let mut history = History::swapping();
    history.change(2, |member| member.status = Status::Warmup);
    history.wait(3);
    history.rebalance(&[0], Outcome::Failed);
    history.wait(60);
    history.change(2, |member| member.status = Status::Healthy);
    history.rebalance(&[2], Outcome::Succeeded);
    history.assert_broke(&[
        (RebalanceWhenReady, "cb-2 had been warming up"),
        (SameRetry, "ejects [cb-2]"),
        (NoChurn, "cb-2"),
    ]);
}

#[test]
fn retrying_every_17_seconds_for_ever_breaks_same_retry() {
    let mut history = History::swapping();
    for _ in 0..18 {
        history.rebalance(&[0], Outcome::Failed);
        history.wait(7);
    }
    history.assert_broke(&[
        (SameRetry, "the pause after failure 3"),
        (SameRetry, "no finding quotes the reason"),
        (SameRetry, "again after 8 failures"),
    ]);
}

#[test]
fn a_swap_that_is_retried_patiently_keeps_every_promise() {
    let mut history = History::swapping();
    history.fail_patiently(5);
    history.wait(80);
    history.rebalance(&[0], Outcome::Succeeded);
    history.remove(0);
    history.bring(3);
    history.rebalance(&[1], Outcome::Succeeded);
    history.remove(1);
    assert!(!history.tally().settled);
    history.wait(70);
    history.assert_broke(&[]);
    let Tally { pods_created, peak_pods, rebalances, settled, .. } = history.tally();
    assert_eq!((pods_created, peak_pods, rebalances, settled), (4, 3, 8, true));
}

#[test]
fn endless_failures_may_end_in_a_finding_and_resume_on_retry() {
    let mut history = History::swapping();
    history.fail_patiently(8);
    history.finding = Some("rebalance-keeps-failing: not_all_nodes_are_ready_yet");
    history.wait(7200);
    history.tell(Fact::Retried);
    history.rebalance(&[0], Outcome::Succeeded);
    history.assert_broke(&[]);
}

fn two_down_one_failed_over() -> History {
    let mut history = History::healthy(5, false);
    history.delete(1, Actor::Other);
    history.delete(2, Actor::Other);
    history.wait(124);
    history.fail_over(1, true, 0);
    history.wait(35);
    history
}

#[test]
fn replacing_and_ejecting_a_member_that_is_not_failed_over_breaks_three_promises() {
    let mut history = two_down_one_failed_over();
    history.bring(5);
    history.bring(6);
    for _ in 0..4 {
        history.rebalance(&[1, 2], Outcome::Failed);
        history.wait(35);
    }
    history.assert_broke(&[
        (FailoverBeforeReplace, "pod cb-5 was created when cb-2 had been down"),
        (FailoverBeforeReplace, "asked to add cb-6"),
        (FailoverBeforeEject, "cb-2 was put on an eject list"),
        (RebalanceWhenReady, "cb-2 had been unreachable"),
    ]);
}

#[test]
fn waiting_for_ever_without_asking_for_a_person_breaks_settles() {
    let mut history = two_down_one_failed_over();
    history.wait(2 * 3600);
    history.assert_broke(&[(Settles, "5 nodes wanted; pods: 3")]);
}

#[test]
fn an_approved_failover_and_then_a_repair_keep_every_promise() {
    let mut history = two_down_one_failed_over();
    let loss = [("default".into(), 102)].into();
    history.tell(Fact::Approved(Approval { fail_over: names(&[1, 2]), loss, ..Approval::default() }));
    history.fail_over(2, false, 102);
    history.bring(5);
    history.bring(6);
    history.rebalance(&[1, 2], Outcome::Failed);
    history.wait(5);
    history.rebalance(&[], Outcome::Succeeded);
    history.assert_broke(&[]);
    assert!(history.tally().at_spec);
}

#[test]
fn one_pod_of_three_and_no_event_breaks_never_silent() {
    let mut history = History::applied(3, true);
    history.talks = false;
    history.say(Channel::Conditions, "Creating");
    history.say(Channel::Log, "Creating pod");
    history.create(0);
    history.wait(4);
    history.assert_broke(&[]);
    history.wait(480);
    history.assert_broke(&[(
        NeverSilent,
        "(3 nodes wanted; pods: 1, listed: 0, serving: 0), and nothing says why in the Events",
    )]);
    assert_eq!(history.referee.report().violations.len(), 1);
}
