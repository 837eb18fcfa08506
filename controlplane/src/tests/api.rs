use ballast_model::PlanState;
use ballast_proto::{PlanView, required, v1};
use tonic::Code;

use super::{
    rig::{Rig, plan_of, soon},
    script::{DESTRUCTIVE, DISRUPTIVE, SAFE, SETTLED},
};

#[tokio::test]
async fn a_suffix_names_one_cluster_or_the_error_lists_the_candidates() {
    let rig = Rig::start().await;
    for namespace in ["shop", "lab"] {
        let mut agent = rig.agent(namespace).await;
        agent.observe("cb", SETTLED, 1, 0);
        agent.report().await;
        rig.digested(&format!("{namespace}/cb"), 1).await;
    }
    assert_eq!(rig.cluster("lab/cb").await.unwrap().id.to_string(), "eu/lab/cb");
    let ambiguous = rig.cluster("cb").await.unwrap_err();
    assert_eq!(ambiguous.message(), "\"cb\" names several clusters: eu/lab/cb and eu/shop/cb");
    for (name, code) in [("cb", Code::InvalidArgument), ("", Code::InvalidArgument), ("b", Code::NotFound)] {
        assert_eq!(rig.cluster(name).await.unwrap_err().code(), code, "{name:?}");
    }
}

#[tokio::test]
async fn lists_come_in_pages_that_miss_and_repeat_nothing() {
    let rig = Rig::start().await;
    let mut agent = rig.agent("shop").await;
    for (name, cue, at) in
        [("a", DISRUPTIVE, 1_000_000), ("b", SAFE, 2_000_000), ("c", DISRUPTIVE, 3_000_000)]
    {
        agent.observe(name, cue, at, 0);
        rig.digested(name, at).await;
    }
    agent.order().await;
    rig.invite("eu", "lab").await;
    rig.invite("us", "art").await;

    macro_rules! pages {
        ($client:ident.$rpc:ident($request:ident { $($field:ident),* }).$items:ident.$key:ident) => {{
            let mut request = v1::$request { page_size: 2, $($field: true,)* ..Default::default() };
            let mut pages = Vec::new();
            while pages.is_empty() || !request.page_token.is_empty() {
                let page = rig.$client().$rpc(request.clone()).await.unwrap().into_inner();
                pages.push(page.$items.into_iter().map(|item| item.$key).collect::<Vec<_>>().join(" "));
                request.page_token = page.next_page_token;
            }
            request.page_token = "nonsense".into();
            assert_eq!(rig.$client().$rpc(request).await.unwrap_err().code(), Code::InvalidArgument);
            pages
        }};
    }
    assert_eq!(
        pages!(clusters.list_clusters(ListClustersRequest {}).clusters.id),
        ["eu/shop/a eu/shop/b", "eu/shop/c"]
    );
    assert_eq!(pages!(agents.list_agents(ListAgentsRequest {}).agents.namespace), ["lab shop", "art"]);
    assert_eq!(
        pages!(plans.list_plans(ListPlansRequest {}).plans.cluster),
        ["eu/shop/c eu/shop/b", "eu/shop/a"]
    );
    assert_eq!(
        pages!(plans.list_plans(ListPlansRequest { pending_only }).plans.cluster),
        ["eu/shop/c eu/shop/a"]
    );
}

#[tokio::test]
async fn an_agent_is_listed_from_its_invitation_on() {
    let rig = Rig::start().await;
    rig.invite("eu", "lab").await;
    let mut agent = rig.agent("shop").await;
    rig.pending_plan(&mut agent, "cb", DISRUPTIVE).await;
    let bad = v1::InviteAgentRequest { site: "eu/shop".into(), namespace: "x".into() };
    assert_eq!(rig.agents().invite_agent(bad).await.unwrap_err().code(), Code::InvalidArgument);

    let agents =
        rig.agents().list_agents(v1::ListAgentsRequest::default()).await.unwrap().into_inner().agents;
    let rows =
        agents.iter().map(|a| (a.connected, a.version.as_str(), a.last_seen_time.is_some(), a.cluster_count));
    assert_eq!(rows.collect::<Vec<_>>(), [(false, "", false, 0), (true, "1.2.3", true, 1)]);
}

#[tokio::test]
async fn a_destructive_plan_runs_only_for_an_admin_who_accepts_the_loss() {
    let rig = Rig::start().await;
    let mut agent = rig.agent("shop").await;
    let plan = rig.pending_plan(&mut agent, "cb", DESTRUCTIVE).await;
    assert_eq!(rig.approve(&plan, false).await.unwrap_err().code(), Code::FailedPrecondition);
    assert_eq!(rig.approve(&"nosuchid".into(), true).await.unwrap_err().code(), Code::NotFound);
    assert_eq!(rig.plan(&plan).await.steps, []);

    let approved = rig.approve(&plan, true).await.unwrap();
    let verdict = approved.plan.verdict.as_ref().unwrap();
    assert_eq!((verdict.by.as_str(), verdict.comment.as_str()), ("admin", "go on"));
    assert_eq!(plan_of(&agent.order().await), plan);
    assert_eq!(rig.approve(&plan, true).await.unwrap(), approved, "approving again changes nothing");
}

#[tokio::test]
async fn a_rejected_plan_can_be_offered_again() {
    let rig = Rig::start().await;
    let plan = rig.pending_plan(&mut rig.agent("shop").await, "cb", DISRUPTIVE).await;
    let reject = |comment| v1::RejectPlanRequest { id: plan.to_string(), comment };
    assert_eq!(
        rig.plans().reject_plan(reject("x".repeat(1001))).await.unwrap_err().code(),
        Code::InvalidArgument
    );

    rig.plans().reject_plan(reject("not today".into())).await.unwrap();
    assert_eq!(rig.plan(&plan).await.plan.state, PlanState::Rejected);
    rig.plans().retry_plan(v1::RetryPlanRequest { id: plan.to_string() }).await.unwrap();
    assert_eq!(rig.plan(&plan).await.plan.state, PlanState::Pending);
}

#[tokio::test]
async fn watches_follow_a_cluster_from_before_it_exists_and_a_plan_to_its_end() {
    let rig = Rig::start().await;
    let mut agent = rig.agent("shop").await;
    let request = v1::WatchClusterRequest { name: "cb".into() };
    let mut clusters = rig.clusters().watch_cluster(request).await.unwrap().into_inner();
    assert_eq!(soon(clusters.message()).await.unwrap().unwrap().cluster, None);

    let id = rig.pending_plan(&mut agent, "cb", DISRUPTIVE).await.to_string();
    assert_eq!(soon(clusters.message()).await.unwrap().unwrap().cluster.unwrap().id, "eu/shop/cb");

    let mut plans = rig.plans().watch_plan(v1::WatchPlanRequest { id }).await.unwrap().into_inner();
    let mut next_state = async || {
        let update = soon(plans.message()).await.unwrap()?;
        Some(required::<PlanView, _>("progress", update.progress).unwrap().plan.state)
    };
    assert_eq!(next_state().await, Some(PlanState::Pending));
    agent.observe("cb", SETTLED, 2, 0);
    assert_eq!((next_state().await, next_state().await), (Some(PlanState::Succeeded), None));
}
