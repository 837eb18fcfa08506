//! An agent's stream. Whatever is wrong with a message ends that stream, and touches no other.

use std::{sync::Arc, time::Duration};

use ballast_model::text;
use ballast_proto::{AgentMessage, ControlMessage};
use futures::{Stream, TryStreamExt, stream::BoxStream};
use tokio::time::{Instant, timeout};
use tonic::{Code, Status};
use tracing::{info, warn};

use super::{Fleet, Session, Sighting, stopping_status};
use crate::identity::AgentId;

const HELLO_TIMEOUT: Duration = Duration::from_secs(10);
const UID_BYTES_MAX: usize = 128;

type Upstream = BoxStream<'static, Result<AgentMessage, Status>>;

impl Fleet {
    /// Hears an agent out in the background, and returns what is to be sent to it.
    pub fn exchange(
        self: &Arc<Self>,
        agent: AgentId,
        upstream: Upstream,
    ) -> impl Stream<Item = Result<ControlMessage, Status>> + use<> {
        let (session, downstream) = Session::open(agent);
        tokio::spawn(self.clone().attend(session, upstream));
        downstream
    }

    async fn attend(self: Arc<Self>, session: Arc<Session>, mut upstream: Upstream) {
        let mut version = None;
        let why = tokio::select! {
            why = session.ended() => why.clone(),
            () = self.stopping() => stopping_status(),
            heard = self.listen(&session, &mut upstream, &mut version) => {
                heard.err().unwrap_or_else(|| Status::ok("it closed the stream"))
            }
        };
        session.end(why);
        self.disconnect(&session);

        let (agent, why) = (&session.agent, session.ended().await);
        let reason = text::quoted(why.message());
        match why.code() {
            Code::Ok | Code::Unavailable => info!(%agent, reason, "agent disconnected"),
            _ => warn!(%agent, reason, "agent disconnected"),
        }
        // A stream that was replaced must not write over what its successor said.
        if let Some(version) = version.filter(|_| !self.is_connected(agent)) {
            self.record_contact(&session, &version).await;
        }
    }

    async fn listen(
        self: &Arc<Self>,
        session: &Arc<Session>,
        upstream: &mut Upstream,
        greeted_as: &mut Option<String>,
    ) -> Result<(), Status> {
        let first = timeout(HELLO_TIMEOUT, upstream.try_next()).await.map_err(|_| {
            Status::deadline_exceeded(format!("no hello came within {} s", HELLO_TIMEOUT.as_secs()))
        })?;
        let Some(AgentMessage::Hello { version }) = first? else {
            return Err(Status::invalid_argument("the first message must be a hello"));
        };
        let (agent, version) = (&session.agent, greeted_as.insert(text::quoted(&version)));
        self.connect(session);
        self.record_contact(session, version).await;
        info!(%agent, version, "agent connected");
        session
            .send(ControlMessage::Welcome { site: agent.site().into(), namespace: agent.namespace().into() });

        while let Some(message) = upstream.try_next().await? {
            self.route(session, message)?;
        }
        Ok(())
    }

    fn route(self: &Arc<Self>, session: &Arc<Session>, message: AgentMessage) -> Result<(), Status> {
        match message {
            AgentMessage::Hello { .. } => Err(Status::invalid_argument("a stream takes only one hello")),
            AgentMessage::ClusterObserved { observation, last_order } => {
                if !(1..=UID_BYTES_MAX).contains(&observation.uid.len()) {
                    let why = format!("an observation's uid must have 1 to {UID_BYTES_MAX} bytes");
                    return Err(Status::invalid_argument(why));
                }
                // An id left over from an earlier stream would pass for an answer to orders not yet seen.
                if last_order > session.last_order_id() {
                    let why =
                        format!("last_order is {last_order}, and this stream has carried no such order");
                    return Err(Status::invalid_argument(why));
                }
                let (session, observation) = (session.clone(), observation.into());
                self.observed(Sighting { session, observation, last_order, received: Instant::now() })
            }
            AgentMessage::ClusterGone { name, uid } => self.gone(session, &name, uid),
            AgentMessage::Synced { names } => self.synced(session, &names),
            AgentMessage::StepResult(result) => self.step_ended(session, result),
        }
    }

    /// Only `agent list` needs the record, so a failure does not turn the agent away.
    async fn record_contact(&self, session: &Session, version: &str) {
        if let Err(error) = self.records.record_contact(&session.agent, version, (self.clock)()).await {
            warn!(agent = %session.agent, %error, "cannot record the agent");
        }
    }
}
