use std::sync::{
    Arc, Mutex,
    atomic::{AtomicBool, Ordering},
    mpsc,
};

use ballast_model::{Observation, Phase, PlanState, StepOutcome};
use ballast_proto::{AgentMessage, PlanView, StepEnd};
use tonic::Code;

use super::{
    rig::{Agent, Rig, plan_of, soon},
    script::{self, DELAY, DELAYED, DISRUPTIVE, SAFE, SETTLED},
};

pub fn outcomes(view: &PlanView) -> Vec<StepOutcome> {
    view.steps.iter().map(|step| step.outcome).collect()
}

#[tokio::test]
async fn no_order_follows_another_until_an_observation_has_taken_it_in() {
    let rig = Rig::start().await;
    let mut agent = rig.agent("shop").await;
    agent.observe("cb", SAFE, 1, 0);
    let first = agent.order().await;

    agent.observe("cb", SAFE, 2, 0);
    rig.digested("cb", 2).await;
    assert_eq!(rig.plan(&plan_of(&first)).await.steps.len(), 2);

    agent.observe("cb", SAFE, 3, first.id);
    assert_eq!(agent.order().await.id, first.id + 1);
    assert_eq!(rig.plan(&plan_of(&first)).await.steps.len(), 4);
}

#[tokio::test]
async fn a_second_stream_replaces_the_first_and_owes_no_answer_for_its_orders() {
    let rig = Rig::start().await;
    let connection = rig.invite("eu", "shop").await;
    let mut first = Agent::connect(&connection).await;
    first.observe("cb", SAFE, 1, 0);
    let plan = plan_of(&first.order().await);
    let report = first.report().await;

    let mut second = Agent::connect(&connection).await;
    let status = first.next().await.unwrap_err();
    assert_eq!(
        (status.code(), status.message()),
        (Code::Aborted, "a newer stream for eu/shop has replaced this one")
    );

    second.observe("cb", SAFE, 2, 0);
    assert_eq!(plan_of(&second.order().await), plan);
    assert_eq!(second.report().await, report, "a new stream gets the report, though it has not changed");
    let (unknown, running) = (StepOutcome::Unknown, StepOutcome::Running);
    assert_eq!(outcomes(&rig.plan(&plan).await), [unknown, unknown, running, running]);
}

#[tokio::test]
async fn an_approval_orders_nothing_on_an_observation_from_a_stream_that_has_ended() {
    let rig = Rig::start().await;
    let mut agent = rig.agent("shop").await;
    let plan = rig.pending_plan(&mut agent, "cb", DISRUPTIVE).await;
    drop(agent);
    rig.cluster_until("cb", |view| !view.unwrap().agent_connected).await;

    let approved = rig.approve(&plan, false).await.unwrap();
    assert!(approved.plan.is_approved() && approved.steps.is_empty());

    let mut agent = rig.agent("shop").await;
    agent.observe("cb", DISRUPTIVE, 2, 0);
    assert_eq!(plan_of(&agent.order().await), plan);
}

#[tokio::test]
async fn a_resource_that_takes_over_a_name_owes_no_answer_for_the_old_one() {
    let rig = Rig::start().await;
    let mut agent = rig.agent("shop").await;
    agent.observe("cb", SAFE, 1, 0);
    agent.order().await;
    agent.send_observation(Observation { uid: "new".into(), ..script::observation("cb", SAFE, 2) }, 0);
    assert_eq!(agent.order().await.uid, "new");

    agent.send(AgentMessage::ClusterGone { name: "cb".into(), uid: "uid-cb".into() });
    agent.send_observation(Observation { uid: "new".into(), ..script::observation("cb", SAFE, 3) }, 0);
    rig.digested("cb", 3).await;
    assert!(rig.plans_of("cb").await[0].is_open(), "the old one's deletion is not the new one's");
}

#[tokio::test]
async fn results_are_recorded_as_plain_text_and_a_stale_order_leaves_no_trace() {
    let rig = Rig::start().await;
    let mut agent = rig.agent("shop").await;
    agent.observe("cb", SAFE, 1, 0);
    let first = agent.order().await;
    agent.end_step(&first, 0, StepEnd::Skipped, "the ledger has moved on");
    agent.end_step(&first, 1, StepEnd::Skipped, "cb-0000 is warming up");
    agent.observe("cb", SAFE, 2, first.id);
    let second = agent.order().await;
    agent.end_step(&second, 9, StepEnd::Done, "");
    agent.end_step(&second, 0, StepEnd::Done, "");
    agent.end_step(&second, 0, StepEnd::Failed, "said twice");
    agent.end_step(&second, 1, StepEnd::Failed, "no\n\x1b[2Jroom");

    let view = rig.plan_until(&plan_of(&first), |view| !outcomes(view).contains(&StepOutcome::Running)).await;
    assert_eq!(outcomes(&view), [StepOutcome::Skipped, StepOutcome::Done, StepOutcome::Failed]);
    assert_eq!(view.steps[2].detail, "no [2Jroom");
}

#[tokio::test]
async fn a_review_comes_at_the_time_asked_for_on_the_agents_clock() {
    let rig = Rig::start().await;
    let mut agent = rig.agent("shop").await;
    agent.observe("cb", DELAYED, 1000, 0);
    let plan = rig.plan(&plan_of(&agent.order().await)).await.plan;
    let waited = plan.created_at.since(script::observation("cb", DELAYED, 1000).observed_at);
    assert!(waited >= DELAY && waited.as_secs() < 3600, "{waited:?}");
}

#[tokio::test]
async fn an_observation_that_changes_nothing_is_neither_written_nor_reported() {
    let rig = Rig::start().await;
    let mut agent = rig.agent("shop").await;
    rig.pending_plan(&mut agent, "cb", DISRUPTIVE).await;
    let mut database = rig.database().await;
    let mut version =
        async || sqlx::query_scalar::<_, i64>("PRAGMA data_version").fetch_one(&mut database).await.unwrap();
    let before = version().await;

    agent.observe("cb", DISRUPTIVE, 2, 0);
    rig.digested("cb", 2).await;
    assert_eq!(version().await, before);

    agent.observe("cb", SETTLED, 3, 0);
    assert_eq!(agent.report().await.phase, Phase::Settled);
    assert_ne!(version().await, before);
}

#[tokio::test]
async fn deleted_clusters_go_and_their_plans_end() {
    let rig = Rig::start().await;
    let mut agent = rig.agent("shop").await;
    for name in ["told", "missed", "kept"] {
        rig.pending_plan(&mut agent, name, DISRUPTIVE).await;
    }
    agent.send(AgentMessage::ClusterGone { name: "told".into(), uid: "uid-told".into() });
    rig.cluster_until("told", |view| view.is_none()).await;
    let reconnected = rig.agent("shop").await;
    reconnected.send(AgentMessage::Synced { names: vec!["kept".into()] });
    rig.cluster_until("missed", |view| view.is_none()).await;

    let rig = rig.after_a_crash().await;
    for name in ["told", "missed"] {
        assert_eq!(rig.cluster(name).await.unwrap_err().code(), Code::NotFound);
        let plan = rig.plans_of(name).await.remove(0);
        assert_eq!((plan.state, plan.is_open()), (PlanState::Superseded, false));
        assert_eq!(rig.approve(&plan.id, false).await.unwrap_err().code(), Code::FailedPrecondition);
    }
    assert_eq!(rig.plans_of("kept").await[0].state, PlanState::Pending);
}

#[tokio::test]
async fn nothing_is_ordered_or_approved_that_cannot_be_stored() {
    let rig = Rig::start().await;
    let mut agent = rig.agent("shop").await;
    let pending = rig.pending_plan(&mut agent, "waits", DISRUPTIVE).await;
    let mut database = rig.database().await;
    let jam = "CREATE TRIGGER jam BEFORE INSERT ON plans BEGIN SELECT RAISE(FAIL, 'the disk is full'); END";
    sqlx::raw_sql(jam).execute(&mut database).await.unwrap();

    assert_eq!(rig.approve(&pending, false).await.unwrap_err().code(), Code::Internal);
    agent.observe("cb", SAFE, 1, 0);
    let report = agent.report().await;
    assert_eq!(report.phase, Phase::Blocked);
    assert!(report.findings[0].evidence.contains("the disk is full"), "{report:?}");

    sqlx::raw_sql("DROP TRIGGER jam").execute(&mut database).await.unwrap();
    assert_eq!(agent.order().await.cluster, "cb");
    assert_eq!(agent.report().await.findings, []);
    agent.observe("waits", DISRUPTIVE, 2, 0);
    rig.digested("waits", 2).await;
    let view = rig.plan(&pending).await;
    assert!(view.plan.verdict.is_none() && view.steps.is_empty());
}

#[tokio::test]
async fn a_review_that_panics_is_reported_and_retried_while_others_go_on() {
    static BROKEN: AtomicBool = AtomicBool::new(true);
    let rig = Rig::with_planner(Arc::new(|case, new_id| {
        assert!(case.id.name != "bad" || !BROKEN.load(Ordering::SeqCst), "a fault in a rule");
        script::review(case, new_id)
    }))
    .await;
    let mut agent = rig.agent("shop").await;
    agent.observe("bad", SAFE, 1, 0);
    assert!(agent.report().await.findings[0].evidence.contains("a fault in a rule"));
    agent.observe("good", SAFE, 1, 0);
    assert_eq!(agent.order().await.cluster, "good");

    BROKEN.store(false, Ordering::SeqCst);
    assert_eq!(agent.order().await.cluster, "bad");
}

#[tokio::test]
async fn a_slow_review_holds_up_no_other_and_is_followed_by_one_of_the_latest_observation() {
    let (entered, mut reviewed) = tokio::sync::mpsc::unbounded_channel();
    let (release, gate) = mpsc::channel::<()>();
    let gate = Mutex::new(gate);
    let rig = Rig::with_planner(Arc::new(move |case, new_id| {
        if case.id.name == "slow" {
            entered.send(case.cluster.observed_at.unix_ms()).unwrap();
            gate.lock().unwrap().recv().unwrap_err();
        }
        script::review(case, new_id)
    }))
    .await;
    let mut agent = rig.agent("shop").await;
    agent.observe("slow", SETTLED, 1, 0);
    assert_eq!(soon(reviewed.recv()).await, Some(1));

    (2..=50).for_each(|at| agent.observe("slow", SETTLED, at, 0));
    agent.observe("quick", SAFE, 1, 0);
    assert_eq!(agent.order().await.cluster, "quick");

    drop(release);
    assert_eq!(soon(reviewed.recv()).await, Some(50));
}
