//! How a stream to the control plane is opened.

use ballast_proto::{
    AgentMessage, Connection, ControlMessage, MESSAGE_BYTES_MAX, Malformed,
    v1::{ExchangeRequest, agent_stream_service_client::AgentStreamServiceClient},
};
use futures::{Stream, StreamExt, stream::BoxStream};
use tonic::Status;

pub type Incoming = BoxStream<'static, Result<ControlMessage, Status>>;

#[tonic::async_trait]
pub trait Dial: Send + Sync {
    /// For the log.
    fn endpoint(&self) -> &str;

    async fn dial(&self, outgoing: BoxStream<'static, AgentMessage>) -> Result<Incoming, Status>;
}

#[tonic::async_trait]
impl Dial for Connection {
    fn endpoint(&self) -> &str {
        &self.endpoint
    }

    async fn dial(&self, outgoing: BoxStream<'static, AgentMessage>) -> Result<Incoming, Status> {
        let channel = self.channel().map_err(|error| Status::from_error(error.into()))?;
        let mut client = AgentStreamServiceClient::new(channel)
            .max_decoding_message_size(MESSAGE_BYTES_MAX)
            .max_encoding_message_size(MESSAGE_BYTES_MAX);
        let incoming = client.exchange(on_the_wire(outgoing)).await?.into_inner();
        let refuse = |error: Malformed| Status::invalid_argument(error.to_string());
        Ok(incoming.map(move |message| message?.try_into().map_err(refuse)).boxed())
    }
}

fn on_the_wire(messages: BoxStream<'static, AgentMessage>) -> impl Stream<Item = ExchangeRequest> + Send {
    messages.map(Into::into)
}
