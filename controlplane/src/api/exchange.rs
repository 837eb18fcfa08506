//! An agent's stream on the wire.

use ballast_model::text;
use ballast_proto::{Malformed, v1, v1::agent_stream_service_server::AgentStreamService};
use futures::{StreamExt, TryStreamExt};
use tonic::{Request, Response, Status, Streaming};

use super::{Answer, Api, Updates, access};

#[tonic::async_trait]
impl AgentStreamService for Api {
    type ExchangeStream = Updates<v1::ExchangeResponse>;

    async fn exchange(
        &self,
        request: Request<Streaming<v1::ExchangeRequest>>,
    ) -> Answer<Self::ExchangeStream> {
        let agent = access::calling_agent(&request)?;
        // The path of a bad field quotes the agent's keys, and a status has to fit in a header.
        let refuse = |error: Malformed| Status::invalid_argument(text::quoted(&error.to_string()));
        let upstream = request.into_inner().map(move |message| message?.try_into().map_err(refuse));
        Ok(Response::new(self.fleet.exchange(agent, upstream.boxed()).map_ok(Into::into).boxed()))
    }
}
