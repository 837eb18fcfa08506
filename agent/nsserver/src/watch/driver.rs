//! The background task: it runs the jobs that the state asks for, and feeds their answers back.

use std::sync::Arc;

use ballast_model::Pace;
use tokio::{sync::watch, task::JoinSet, time::Instant};

use super::{
    Sight,
    schedule::Job,
    state::{State, Ticket},
};
use crate::Client;

pub(crate) struct Shared {
    pub client: Client,
    pub state: watch::Sender<State>,
    pub sight: watch::Sender<Sight>,
}

impl Shared {
    pub fn new(client: Client, pace: Pace) -> Self {
        let state = State::new(pace, Instant::now(), (client.clock)());
        Self { client, sight: watch::Sender::new(state.sight().clone()), state: watch::Sender::new(state) }
    }

    /// Changes the state, and publishes the sight if that has changed too.
    pub fn update<T: Default>(&self, change: impl FnOnce(&mut State, Instant) -> T) -> T {
        let mut result = T::default();
        self.state.send_modify(|state| {
            result = change(state, Instant::now());
            let sight = state.settle((self.client.clock)());
            if let Some(sight) = sight.filter(|sight| *self.sight.borrow() != **sight) {
                self.sight.send_replace(sight.clone());
            }
        });
        result
    }

    /// Waits for the first state from which `pick` gets something.
    pub async fn until<T>(&self, pick: impl Fn(&State) -> Option<T>) -> T {
        let mut states = self.state.subscribe();
        loop {
            if let Some(picked) = pick(&states.borrow_and_update()) {
                return picked;
            }
            // The sender is in `self`, so this cannot fail.
            states.changed().await.ok();
        }
    }

    pub async fn drive(self: Arc<Self>) {
        let mut states = self.state.subscribe();
        let mut running = JoinSet::new();
        loop {
            states.mark_unchanged();
            let mut next = Instant::now();
            self.state.send_if_modified(|state| {
                let agenda = state.take_agenda(&self.client, Instant::now());
                next = agenda.next;
                for (ticket, job) in agenda.jobs {
                    running.spawn(Arc::clone(&self).run(ticket, job));
                }
                false
            });
            while running.try_join_next().is_some() {}
            tokio::time::timeout_at(next, states.changed()).await.ok();
        }
    }

    async fn run(self: Arc<Self>, ticket: Ticket, job: Job) {
        match job {
            Job::Probe { peer, expect_joined } => {
                let answer = peer.probe(expect_joined).await;
                self.update(|state, now| state.probed(&peer.name, ticket, answer, now));
            }
            Job::Read(read) => {
                let Some(found) = self.while_awaited(ticket, read.run()).await else { return };
                let found = found.inspect_err(|error| {
                    tracing::debug!(member = %read.source.name, %error, "cannot read the cluster");
                });
                self.update(|state, now| state.read(ticket, read.thorough, found.ok(), now));
            }
            Job::LongPoll { peer, etag, wait } => {
                let poll = peer.next_pool(etag.as_deref(), wait);
                let Some(answer) = self.while_awaited(ticket, poll).await else { return };
                self.update(|state, now| state.long_polled(ticket, answer, now));
            }
        }
    }

    async fn while_awaited<T>(&self, ticket: Ticket, request: impl Future<Output = T>) -> Option<T> {
        tokio::select! {
            answer = request => Some(answer),
            () = self.until(|state| (!state.awaits(ticket)).then_some(())) => None,
        }
    }
}
