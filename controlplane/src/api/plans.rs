//! Reads plans, and passes people's decisions to the owners of their clusters.

use ballast_model::{ClusterId, Plan, PlanId, Verdict, text};
use ballast_proto::{PlanView, v1, v1::plan_service_server::PlanService};
use tokio::sync::watch;
use tonic::{Request, Response, Status};

use super::{
    Answer, Api, Updates, Watch, access, clusters,
    page::{self, Page},
};
use crate::{
    clock,
    fleet::Verb,
    store::{PlanCursor, PlanFilter},
};

const COMMENT_CHARS_MAX: usize = 1000;

#[tonic::async_trait]
impl PlanService for Api {
    type WatchPlanStream = Updates<v1::WatchPlanResponse>;

    async fn list_plans(&self, request: Request<v1::ListPlansRequest>) -> Answer<v1::ListPlansResponse> {
        let v1::ListPlansRequest { page_size, page_token, cluster, pending_only, open_only } =
            request.into_inner();
        let page = Page::of_size(page_size)?;
        let after = page::read_token(&page_token, |token| token.parse().ok())?;
        let cluster =
            if cluster.is_empty() { None } else { Some(self.live_or_gone_cluster(&cluster).await?) };
        let filter = PlanFilter { cluster, pending_only, open_only, after };
        let mut plans = self.store.plans(&filter, page.limit()).await?;
        let next_page_token = page.cut(&mut plans, |plan| PlanCursor::at(plan).to_string());
        plans.iter_mut().for_each(|plan| self.note_absence(plan));
        let plans = plans.into_iter().map(Into::into).collect();
        Ok(Response::new(v1::ListPlansResponse { plans, next_page_token }))
    }

    async fn get_plan(&self, request: Request<v1::GetPlanRequest>) -> Answer<v1::GetPlanResponse> {
        let view = self.plan(&request.into_inner().id.into()).await?;
        Ok(Response::new(v1::GetPlanResponse { progress: Some(view.into()) }))
    }

    async fn watch_plan(&self, request: Request<v1::WatchPlanRequest>) -> Answer<Self::WatchPlanStream> {
        let plan = self.plan(&request.into_inner().id.into()).await?.plan;
        Ok(self.serve_watch(PlanWatch {
            id: plan.id,
            changes: self.fleet.watch_plans(&plan.cluster),
            sent: None,
        }))
    }

    async fn approve_plan(
        &self,
        request: Request<v1::ApprovePlanRequest>,
    ) -> Answer<v1::ApprovePlanResponse> {
        let by = access::calling_admin(&request)?;
        let v1::ApprovePlanRequest { id, accept_data_loss, comment } = request.into_inner();
        let verb = Verb::Approve { verdict: verdict(true, by, comment)?, accept_data_loss };
        Ok(Response::new(v1::ApprovePlanResponse {
            progress: Some(self.apply(id.into(), verb).await?.into()),
        }))
    }

    async fn reject_plan(&self, request: Request<v1::RejectPlanRequest>) -> Answer<v1::RejectPlanResponse> {
        let by = access::calling_admin(&request)?;
        let v1::RejectPlanRequest { id, comment } = request.into_inner();
        let verb = Verb::Reject { verdict: verdict(false, by, comment)? };
        Ok(Response::new(v1::RejectPlanResponse {
            progress: Some(self.apply(id.into(), verb).await?.into()),
        }))
    }

    async fn retry_plan(&self, request: Request<v1::RetryPlanRequest>) -> Answer<v1::RetryPlanResponse> {
        let verb = Verb::Retry { by: access::calling_admin(&request)? };
        let view = self.apply(request.into_inner().id.into(), verb).await?;
        Ok(Response::new(v1::RetryPlanResponse { progress: Some(view.into()) }))
    }
}

impl Api {
    async fn plan(&self, id: &PlanId) -> Result<PlanView, Status> {
        let unknown = || Status::not_found(format!("no plan has the id \"{}\"", text::quoted(id.as_str())));
        let mut view = self.store.plan(id).await?.ok_or_else(unknown)?;
        self.note_absence(&mut view.plan);
        Ok(view)
    }

    /// What a plan was last doing is no news while nobody carries it out.
    fn note_absence(&self, plan: &mut Plan) {
        let view = self.fleet.watch_view(&plan.cluster);
        let is_connected =
            view.is_some_and(|view| view.borrow().as_ref().is_some_and(|it| it.agent_connected));
        if plan.is_open() && !is_connected {
            plan.note = format!("its agent is not connected; last known: {}", plan.note);
        }
    }

    async fn apply(&self, id: PlanId, verb: Verb) -> Result<PlanView, Status> {
        let view = self.plan(&id).await?;
        if !view.plan.is_open() {
            // An ended plan never changes. The planner says whether this repeats what was done, or why it is too late.
            return verb.applied_to(&view.plan).map(|_| view);
        }
        self.fleet.apply(&view.plan.cluster, id.clone(), verb).await?;
        self.plan(&id).await
    }

    async fn live_or_gone_cluster(&self, suffix: &str) -> Result<ClusterId, Status> {
        let mut matches = self.fleet.matching(suffix);
        if matches.is_empty() {
            matches = self.store.gone_clusters().await?;
            matches.retain(|id| id.ends_with(suffix));
        }
        clusters::only_match(suffix, matches)?.ok_or_else(|| clusters::not_found(suffix))
    }
}

fn verdict(approved: bool, by: String, comment: String) -> Result<Verdict, Status> {
    if comment.chars().nth(COMMENT_CHARS_MAX).is_some() {
        return Err(Status::invalid_argument(format!(
            "the comment is longer than {COMMENT_CHARS_MAX} characters"
        )));
    }
    Ok(Verdict { approved, by, at: clock::now(), comment })
}

struct PlanWatch {
    id: PlanId,
    /// Absent once the cluster has gone, by when its plans have ended.
    changes: Option<watch::Receiver<()>>,
    sent: Option<PlanView>,
}

impl Watch for PlanWatch {
    type Update = v1::WatchPlanResponse;

    async fn next(&mut self, api: &Api) -> Result<Option<Self::Update>, Status> {
        loop {
            if let Some(sent) = &self.sent {
                let Some(changes) = self.changes.as_mut().filter(|_| sent.plan.is_open()) else {
                    return Ok(None);
                };
                if changes.changed().await.is_err() {
                    self.changes = None;
                }
            }
            let view = api.plan(&self.id).await?;
            if self.sent.as_ref() != Some(&view) {
                self.sent = Some(view.clone());
                return Ok(Some(v1::WatchPlanResponse { progress: Some(view.into()) }));
            }
        }
    }
}
