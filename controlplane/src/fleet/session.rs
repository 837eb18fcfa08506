//! The control plane's end of one agent's stream.

use std::sync::{
    Arc,
    atomic::{AtomicU64, Ordering},
};

use ballast_proto::ControlMessage;
use futures::{Stream, stream};
use tokio::sync::{SetOnce, mpsc, mpsc::error::TrySendError};
use tonic::{Code, Status};

use crate::identity::AgentId;

/// Room for an order and a few reports for each cluster that an agent may have.
const OUTBOX_MAX: usize = 4 * super::CLUSTERS_PER_AGENT_MAX;

pub struct Session {
    pub agent: AgentId,
    outbox: mpsc::Sender<ControlMessage>,
    /// Shared by the agent's clusters, so that ids go on rising when a name is used again.
    last_order: AtomicU64,
    ending: Arc<SetOnce<Status>>,
}

impl Session {
    /// Also returns what goes down to the agent. Nothing that is still queued follows the session's end.
    pub fn open(agent: AgentId) -> (Arc<Self>, impl Stream<Item = Result<ControlMessage, Status>>) {
        let (outbox, queued) = mpsc::channel(OUTBOX_MAX);
        let ending = Arc::new(SetOnce::<Status>::new());
        let downstream = stream::unfold(Some((queued, ending.clone())), |state| async move {
            let (mut queued, ending) = state?;
            let message = tokio::select! {
                biased;
                status = ending.wait() => {
                    return (status.code() != Code::Ok).then(|| (Err(status.clone()), None));
                }
                message = queued.recv() => message?,
            };
            Some((Ok(message), Some((queued, ending))))
        });
        (Arc::new(Self { agent, outbox, last_order: AtomicU64::new(0), ending }), downstream)
    }

    /// Never waits. An agent that has fallen this far behind is better off with a new stream.
    pub fn send(&self, message: ControlMessage) {
        match self.outbox.try_send(message) {
            Ok(()) => {}
            Err(TrySendError::Full(_)) => {
                self.end(Status::resource_exhausted(format!(
                    "the agent has left {OUTBOX_MAX} messages unread"
                )));
            }
            Err(TrySendError::Closed(_)) => self.end(Status::cancelled("the agent has stopped listening")),
        }
    }

    pub fn next_order_id(&self) -> u64 {
        self.last_order.fetch_add(1, Ordering::SeqCst) + 1
    }

    pub fn last_order_id(&self) -> u64 {
        self.last_order.load(Ordering::SeqCst)
    }

    /// The first reason given is the one that the agent gets.
    pub fn end(&self, why: Status) {
        self.ending.set(why).ok();
    }

    pub fn has_ended(&self) -> bool {
        self.ending.initialized()
    }

    pub async fn ended(&self) -> &Status {
        self.ending.wait().await
    }
}

#[cfg(test)]
mod tests {
    use futures::StreamExt;

    use super::*;

    #[tokio::test]
    async fn an_agent_that_does_not_read_is_cut_off_and_gets_nothing_that_was_queued() {
        let (session, downstream) = Session::open(AgentId::new("eu", "shop").unwrap());
        let welcome = || ControlMessage::Welcome { site: "eu".into(), namespace: "shop".into() };
        (0..OUTBOX_MAX).for_each(|_| session.send(welcome()));
        assert!(!session.has_ended());

        session.send(welcome());

        let received: Vec<_> = downstream.map(|item| item.map_err(|status| status.code())).collect().await;
        assert_eq!(received, [Err(Code::ResourceExhausted)]);
    }
}
