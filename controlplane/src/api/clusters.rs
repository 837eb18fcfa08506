//! Reads clusters.

use ballast_model::{ClusterId, text};
use ballast_proto::{ClusterView, v1, v1::cluster_service_server::ClusterService};
use tokio::sync::watch;
use tonic::{Request, Response, Status};

use super::{
    Answer, Api, Updates, Watch,
    page::{self, Page},
};

const CANDIDATES_SHOWN_MAX: usize = 10;

#[tonic::async_trait]
impl ClusterService for Api {
    type WatchClusterStream = Updates<v1::WatchClusterResponse>;

    async fn list_clusters(
        &self,
        request: Request<v1::ListClustersRequest>,
    ) -> Answer<v1::ListClustersResponse> {
        let request = request.into_inner();
        let page = Page::of_size(request.page_size)?;
        let after = page::read_token(&request.page_token, |token| token.parse().ok())?;
        let mut views = self.fleet.views(after.as_ref(), page.limit().into());
        let next_page_token = page.cut(&mut views, |view| view.id.to_string());
        let clusters = views.into_iter().map(Into::into).collect();
        Ok(Response::new(v1::ListClustersResponse { clusters, next_page_token }))
    }

    async fn get_cluster(&self, request: Request<v1::GetClusterRequest>) -> Answer<v1::GetClusterResponse> {
        let name = request.into_inner().name;
        let view =
            self.follow(&name)?.and_then(|view| view.borrow().clone()).ok_or_else(|| not_found(&name))?;
        Ok(Response::new(v1::GetClusterResponse { cluster: Some(view.into()) }))
    }

    async fn watch_cluster(
        &self,
        request: Request<v1::WatchClusterRequest>,
    ) -> Answer<Self::WatchClusterStream> {
        let (name, roster) = (request.into_inner().name, self.fleet.watch_roster());
        let followed = self.follow(&name)?;
        Ok(self.serve_watch(ClusterWatch { name, roster, followed, sent: None }))
    }
}

type Followed = Option<watch::Receiver<Option<ClusterView>>>;

impl Api {
    fn follow(&self, suffix: &str) -> Result<Followed, Status> {
        Ok(only_match(suffix, self.fleet.matching(suffix))?.and_then(|id| self.fleet.watch_view(&id)))
    }
}

struct ClusterWatch {
    name: String,
    roster: watch::Receiver<()>,
    followed: Followed,
    sent: Option<Option<ClusterView>>,
}

impl Watch for ClusterWatch {
    type Update = v1::WatchClusterResponse;

    async fn next(&mut self, api: &Api) -> Result<Option<Self::Update>, Status> {
        loop {
            let view = self.followed.as_mut().and_then(|view| view.borrow_and_update().clone());
            if self.sent.as_ref() != Some(&view) {
                self.sent = Some(view.clone());
                return Ok(Some(v1::WatchClusterResponse { cluster: view.map(Into::into) }));
            }
            tokio::select! {
                Some(()) = async { self.followed.as_mut()?.changed().await.ok() } => {}
                _ = self.roster.changed() => self.followed = api.follow(&self.name)?,
            }
        }
    }
}

/// The one cluster among `matches`, if there is any.
pub fn only_match(suffix: &str, mut matches: Vec<ClusterId>) -> Result<Option<ClusterId>, Status> {
    let name = text::quoted(suffix);
    if suffix.split('/').count() > 3 || suffix.split('/').any(str::is_empty) {
        let why = format!("\"{name}\" is not of the form NAME, NAMESPACE/NAME or SITE/NAMESPACE/NAME");
        return Err(Status::invalid_argument(why));
    }
    if matches.len() <= 1 {
        return Ok(matches.pop());
    }
    let shown = matches.iter().take(CANDIDATES_SHOWN_MAX).map(ClusterId::to_string);
    let rest = matches.len().saturating_sub(CANDIDATES_SHOWN_MAX);
    let candidates = text::list(shown.chain((rest > 0).then(|| format!("{rest} more"))));
    Err(Status::invalid_argument(format!("\"{name}\" names several clusters: {candidates}")))
}

pub fn not_found(suffix: &str) -> Status {
    Status::not_found(format!("no cluster is named \"{}\"", text::quoted(suffix)))
}
