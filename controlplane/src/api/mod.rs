//! The gRPC services. [`AccessLayer`] stands in front of them all.

mod access;
mod agents;
mod clusters;
mod exchange;
mod page;
mod plans;

use std::sync::Arc;

pub use access::AccessLayer;
use ballast_model::text;
use ballast_proto::{
    MESSAGE_BYTES_MAX,
    v1::{
        agent_service_server::AgentServiceServer, agent_stream_service_server::AgentStreamServiceServer,
        cluster_service_server::ClusterServiceServer, plan_service_server::PlanServiceServer,
    },
};
use futures::{StreamExt, stream, stream::BoxStream};
use tonic::{Response, Status, service::Routes};

use crate::{
    fleet::{self, Fleet},
    identity::{Authority, InvalidName},
    store::{Store, StoreError},
};

type Answer<T> = Result<Response<T>, Status>;
type Updates<T> = BoxStream<'static, Result<T, Status>>;

#[derive(Clone)]
pub struct Api {
    pub fleet: Arc<Fleet>,
    pub store: Store,
    pub authority: Arc<Authority>,
    /// What goes into the connection files that are issued.
    pub endpoint: String,
}

impl Api {
    pub fn routes(&self) -> Routes {
        macro_rules! service {
            ($server:ident) => {
                $server::new(self.clone())
                    .max_decoding_message_size(MESSAGE_BYTES_MAX)
                    .max_encoding_message_size(MESSAGE_BYTES_MAX)
            };
        }
        Routes::new(service!(AgentStreamServiceServer))
            .add_service(service!(AgentServiceServer))
            .add_service(service!(ClusterServiceServer))
            .add_service(service!(PlanServiceServer))
    }

    /// Serves a watch. It reads only when the caller is ready for more, so a slow caller skips states.
    fn serve_watch<W: Watch>(&self, watch: W) -> Response<Updates<W::Update>> {
        let updates = stream::try_unfold((self.clone(), watch), |(api, mut watch)| async move {
            let update = tokio::select! {
                update = watch.next(&api) => update?,
                () = api.fleet.stopping() => return Err(fleet::stopping_status()),
            };
            Ok(update.map(|update| (update, (api, watch))))
        });
        Response::new(updates.boxed())
    }
}

trait Watch: Send + 'static {
    type Update: Send;

    /// The present state at first, then each that differs from the last. `None` ends the stream.
    fn next(&mut self, api: &Api) -> impl Future<Output = Result<Option<Self::Update>, Status>> + Send;
}

impl From<StoreError> for Status {
    fn from(error: StoreError) -> Self {
        let message = format!("the control plane's database failed: {}", text::quoted(&error.to_string()));
        tracing::error!("{message}");
        Self::internal(message)
    }
}

impl From<InvalidName> for Status {
    fn from(error: InvalidName) -> Self {
        Self::invalid_argument(error.to_string())
    }
}
