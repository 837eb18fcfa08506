//! What every step is made of: look, pick a member, call it, and confirm.

use std::{sync::Arc, time::Duration};

use ballast_model::{MemberName, Probe};
use tokio::time::{Instant, sleep, timeout};

use super::Failure;
use crate::{
    rest::{CallError, Fields, Path},
    watch::{Shared, State, probe::Peer, reading::Reading},
};

/// A write may wait 20 s for an orchestrator, and then 15 s for a quorum.
pub(super) const WRITE: Duration = Duration::from_secs(45);
/// The server gives a join 240 s, and a failover no limit.
pub(super) const LONG_WRITE: Duration = Duration::from_secs(300);
/// Covers the server's cache of one second, and gossip.
pub(super) const TO_SHOW: Duration = Duration::from_secs(5);
/// How long a member may be silent before a call to it is given up.
const SILENCE_MAX: Duration = Duration::from_secs(10);
const LOOK_EVERY: Duration = Duration::from_millis(100);

#[derive(Clone, Copy)]
pub(super) struct Actor<'a>(pub &'a Shared);

/// A call that has been made, and has yet to be judged.
pub(super) struct Sent {
    pub callee: MemberName,
    pub reply: Result<Vec<u8>, CallError>,
}

impl Sent {
    pub fn failure(&self) -> Option<Failure> {
        self.reply.as_ref().err().map(|error| Failure::of_call(&self.callee, error))
    }

    /// A plain refusal deserves one look, as it may mean "done already". Anything else may yet take effect.
    pub fn patience(&self, full: Duration) -> Duration {
        match &self.reply {
            Ok(_) => full,
            Err(error) if error.is_inconclusive() => TO_SHOW,
            Err(_) => Duration::ZERO,
        }
    }
}

impl Actor<'_> {
    pub async fn look(self) -> Result<Arc<Reading>, Failure> {
        self.0.look().await.ok_or_else(|| Failure::transient("no member gives a view of the cluster"))
    }

    pub fn peer(self, name: &MemberName) -> Result<Peer, Failure> {
        Peer::find(&self.0.client, &self.0.state.borrow().targets, name).ok_or_else(|| {
            Failure::transient(format!("{name} has no running pod, or there are no credentials"))
        })
    }

    /// An active member that answers and is not among `leaving`.
    pub fn stayer(self, leaving: &[MemberName]) -> Result<Peer, Failure> {
        let name = self.0.state.borrow().callable().find(|name| !leaving.contains(name)).cloned();
        self.peer(&name.ok_or_else(|| Failure::transient("no active member that stays answers"))?)
    }

    /// Waits for the reply, but not for minutes on a member that has vanished without closing its connections,
    /// nor on a reply that was lost after the cluster had come to show `effect`.
    pub async fn send(
        self,
        callee: &Peer,
        (path, form): (Path<'_>, Fields<'_>),
        timeout: Duration,
        effect: impl Fn(&Reading) -> bool,
    ) -> Sent {
        let is_silent = |state: &State| {
            let probe = state.sight().members.get(&callee.name).map(|member| &member.probe);
            matches!(probe, Some(Probe::NoAnswer { .. }))
        };
        let is_shown = |state: &State| state.reading().is_some_and(|reading| effect(reading));
        let reply = tokio::select! {
            reply = callee.endpoint.post(path, form, timeout) => reply,
            () = self.lasting(SILENCE_MAX, is_silent) => Err(CallError::TIMED_OUT),
            () = self.lasting(TO_SHOW, is_shown) => Err(CallError::TIMED_OUT),
        };
        Sent { callee: callee.name.clone(), reply }
    }

    /// Sends a request, and confirms its `effect`.
    pub async fn write(
        self,
        callee: &Peer,
        request: (Path<'_>, Fields<'_>),
        timeout: Duration,
        effect: impl Fn(&Reading) -> bool,
    ) -> Result<(), Failure> {
        self.confirm(&self.send(callee, request, timeout, &effect).await, TO_SHOW, &effect).await
    }

    /// Succeeds if the cluster comes to show `goal`, whatever the reply was.
    pub async fn confirm(
        self,
        sent: &Sent,
        patience: Duration,
        goal: impl Fn(&Reading) -> bool,
    ) -> Result<(), Failure> {
        let shows = || async { self.0.look().await.is_some_and(|reading| goal(&reading)) };
        if self.eventually(sent.patience(patience), shows).await {
            return Ok(());
        }
        let unseen = || Failure::transient("the server accepted the request, and does not show its effect");
        Err(sent.failure().unwrap_or_else(unseen))
    }

    /// Tries at least once, and once more at the end of `patience`.
    pub async fn eventually<F: Future<Output = bool>>(
        self,
        patience: Duration,
        holds: impl Fn() -> F,
    ) -> bool {
        let deadline = Instant::now() + patience;
        let shortest = self.0.state.borrow().pause(LOOK_EVERY);
        let mut pause = shortest;
        loop {
            let is_last = Instant::now() >= deadline;
            if holds().await {
                return true;
            }
            if is_last {
                return false;
            }
            sleep(pause).await;
            pause = (pause + shortest / 4).min(LOOK_EVERY * 5);
        }
    }

    /// Returns once `holds` has held for `length` without a break.
    async fn lasting(self, length: Duration, holds: impl Fn(&State) -> bool) {
        loop {
            self.0.until(|state| holds(state).then_some(())).await;
            if timeout(length, self.0.until(|state| (!holds(state)).then_some(()))).await.is_err() {
                return;
            }
        }
    }
}
