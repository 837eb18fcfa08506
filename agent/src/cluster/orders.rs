//! The life of an order: fresh state, admission, one write of the ledger, then every step at once.

use std::sync::Arc;

use ballast_model::{RefusalKind, Server, StepOutcome, guard::Blocker, text};
use ballast_nsserver::Failure;
use ballast_proto::{Order, OrderedStep, StepEnd, StepResult};
use k8s_openapi::api::core::v1::ConfigMap;
use kube::{ResourceExt, api::PostParams};
use tokio::sync::mpsc;
use tracing::{Instrument, Span, info, info_span};

use super::{
    Cluster, Snapshot, State,
    admission::{Admission, admit, needs_servers},
};
use crate::{
    kubernetes::{
        Error, ask,
        facts::{ClaimFacts, PodFacts, ResourceFacts},
        ledger::{Document, LedgerFacts},
    },
    link::Ticket,
    publish::Note,
};

/// One step, and where its result goes.
struct Job {
    ticket: Ticket,
    index: usize,
    ordered: OrderedStep,
}

/// Why a step does not run.
#[derive(Clone)]
enum Halt {
    Blocked(Blocker),
    Failed(Failure),
}

impl Job {
    fn span(&self) -> Span {
        match &self.ordered.plan {
            Some(plan) => info_span!("", plan = %text::printable(plan.as_str())),
            None => Span::current(),
        }
    }

    fn title(&self) -> String {
        text::printable(&self.ordered.step.to_string())
    }
}

impl Cluster {
    pub(super) async fn take_orders(self: &Arc<Self>, mut orders: mpsc::Receiver<(Ticket, Order)>) {
        while let Some((ticket, order)) = orders.recv().await {
            let verdicts = self.admit(&order).await;
            let mut state = self.state();
            let snapshot = Arc::new(self.snapshot(&mut state));
            for (index, (ordered, verdict)) in order.steps.into_iter().zip(verdicts).enumerate() {
                let job = Job { ticket, index, ordered };
                job.span().in_scope(|| match verdict {
                    Err(halt) => self.halt(&mut state, &job, halt),
                    Ok(()) if job.ordered.step.is_ledger_only() => self.finish(&mut state, &job, Ok(())),
                    Ok(()) => self.start(&mut state, job, snapshot.clone()),
                });
            }
            state.last_order = ticket;
            state.muted = false;
            self.publish(&mut state);
        }
    }

    /// On return, the intent of every step that may run is in the ledger.
    async fn admit(&self, order: &Order) -> Vec<Result<(), Halt>> {
        let fresh = match self.refresh(order).await {
            Ok(fresh) => fresh,
            Err(error) => return vec![Err(Halt::Failed(error.into())); order.steps.len()],
        };
        let Snapshot { mut observation, holdings, reading, .. } = self.look();
        // When no reading could be finished, the published view is still the old one.
        if let Some(unknown @ Server::Unknown { .. }) = fresh {
            observation.server = unknown;
        }
        let stored = holdings.document(&self.owner.uid).map(Arc::as_ref);
        let mut reading = reading;
        if stored.is_none() {
            // A rebuilt ledger's members may come from definitions that the manifest no longer has.
            let origins =
                observation.facts.keys().filter_map(|member| holdings.origin_of(member, &self.owner.uid));
            let blueprints = origins.map(|(_, blueprint)| (blueprint.definition().id, blueprint));
            Arc::make_mut(&mut reading).blueprints.extend(blueprints);
        }
        let Admission { verdicts, document } =
            admit(order, observation, stored, &reading, self.agent.now(), self.agent.pace);
        let mut written = Ok(());
        if let Some(document) = document {
            self.state().muted = true;
            written = self.write_ledger(&document, holdings.ledger().map(|item| item.version)).await;
        }
        verdicts.into_iter().map(|verdict| verdict.map_err(Halt::Blocked).and(written.clone())).collect()
    }

    /// Returns what the servers say, if the order needs them asked.
    async fn refresh(&self, order: &Order) -> Result<Option<Server>, Error> {
        let (mirror, name) = (&self.agent.mirror, &self.owner.name);
        let before = self.look();
        let with_servers =
            order.steps.iter().any(|ordered| needs_servers(&ordered.step, &before.observation));
        let servers =
            || async { if with_servers { Some(self.watcher.refresh().await.server) } else { None } };
        let objects = async {
            tokio::try_join!(
                mirror.reread::<ResourceFacts>(name),
                mirror.reread::<LedgerFacts>(name),
                mirror.reread::<PodFacts>(name),
                mirror.reread::<ClaimFacts>(name),
            )
        };
        let (read, mut server, ()) = tokio::join!(objects, servers(), self.look_up_hosts());
        read?;
        // The first round went by cached addresses, which nearly always turn out to be right.
        if self.look().targets != before.targets {
            (server, ()) = tokio::join!(servers(), self.look_up_hosts());
        }
        Ok(server)
    }

    /// Creates the ledger, or replaces it if it is still at `version`.
    async fn write_ledger(&self, document: &Document, version: Option<u64>) -> Result<(), Halt> {
        let (api, params) = (self.agent.kubernetes.api::<ConfigMap>(), PostParams::default());
        let map = document.to_config_map(&self.owner, version);
        let answer = match version {
            Some(_) => ask(api.replace(&map.name_any(), &params, &map)).await,
            None => ask(api.create(&params, &map)).await,
        };
        let Err(error) = answer.map(|map| self.agent.mirror.note::<LedgerFacts>(&map)) else { return Ok(()) };
        _ = self.agent.mirror.reread::<LedgerFacts>(&self.owner.name).await;
        // A conflict that leaves the picture as it was, as with a stranger's ConfigMap of that name, would recur.
        let moved_on = self.holdings.borrow().ledger().map(|item| item.version) != version;
        if moved_on && error.is(|status| matches!(status.code, 404 | 409)) {
            return Err(Halt::Blocked(Blocker::Outdated(StepResult::STALE)));
        }
        let Failure { kind, message } = error.into();
        Err(Halt::Failed(Failure { kind, message: format!("the ledger cannot be written: {message}") }))
    }

    fn halt(&self, state: &mut State, job: &Job, halt: Halt) {
        let step = &job.ordered.step;
        let (end, failure, is_refusal) = match halt {
            Halt::Failed(failure) => {
                self.journal.say(Note::of_failure(step, &failure.message));
                (StepEnd::Failed, failure, true)
            }
            Halt::Blocked(blocker) => {
                let message = text::printable(&blocker.to_string());
                info!("skipped: {} ({message})", job.title());
                // The next observation shows these two. Any other might be ordered again at once, for ever.
                let is_refusal = !matches!(blocker, Blocker::Busy(_) | Blocker::Outdated(_));
                (StepEnd::Skipped, Failure { kind: RefusalKind::Transient, message }, is_refusal)
            }
        };
        self.agent.link.step_ended(&self.owner.name, job.ticket, job.index, end, &failure.message);
        if is_refusal {
            state.refusals.failed(step, failure, self.agent.now(), self.agent.pace);
        }
    }

    fn start(self: &Arc<Self>, state: &mut State, job: Job, snapshot: Arc<Snapshot>) {
        if !job.ordered.step.is_bookkeeping() {
            info!("starting: {} ({})", job.title(), text::printable(&job.ordered.reason));
        }
        state.running.push(job.ordered.step.clone());
        let cluster = self.clone();
        let task = async move {
            let result = cluster.act(&job.ordered.step, &snapshot).await;
            let mut state = cluster.state();
            state.running.retain(|step| *step != job.ordered.step);
            cluster.finish(&mut state, &job, result);
            cluster.publish(&mut state);
        };
        tokio::spawn(task.in_current_span());
    }

    fn finish(&self, state: &mut State, job: &Job, result: Result<(), Failure>) {
        let step = &job.ordered.step;
        let (end, detail, note) = match &result {
            Ok(()) => (StepEnd::Done, "", Note::of_success(step, &job.ordered.reason)),
            Err(Failure { message, .. }) => {
                (StepEnd::Failed, message.as_str(), Some(Note::of_failure(step, message)))
            }
        };
        match note {
            // The line that told of its start has the reason.
            Some(note) if result.is_ok() && !step.is_ledger_only() => {
                let outcome =
                    if step.shown_as() == Some(StepOutcome::Started) { "under way" } else { "done" };
                self.journal.say_as(&format!("{outcome}: {}", job.title()), note);
            }
            Some(note) => self.journal.say(note),
            None => info!("done: {}", job.title()),
        }
        self.agent.link.step_ended(&self.owner.name, job.ticket, job.index, end, detail);
        state.refusals.ended(step, result, self.agent.now(), self.agent.pace);
    }
}
