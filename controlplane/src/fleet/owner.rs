//! The task that owns one cluster. It alone changes the cluster's plans, and it stores before it acts.

use std::{mem, sync::Arc, time::Duration};

use ballast_model::{
    ClusterId, Code, Finding, Phase, Plan, PlanId, Report, StepOutcome, StepRecord, Time, text,
};
use ballast_planner::Order;
use ballast_proto::{ClusterView, OrderedStep};
use tokio::{
    task::JoinError,
    time::{Instant, sleep_until},
};
use tonic::Status;
use tracing::{error, info};

use super::{
    Cluster, Fleet, Verb,
    link::{Link, SentStep},
    log,
    mailbox::{Event, Sighting},
    review::OwnedCase,
};
use crate::store::{Batch, ClusterChange, StepChange, StepKey, StoreError, Summary};

const RETRY_PAUSE_MIN: Duration = Duration::from_millis(100);
const RETRY_PAUSE_MAX: Duration = Duration::from_secs(10);
const DELETED: &str = "the CouchbaseCluster was deleted";
const STREAM_ENDED: &str = "the agent's stream ended before the result came";

#[derive(Debug, thiserror::Error)]
enum Failure {
    #[error("the database failed: {0}")]
    Store(#[from] StoreError),
    #[error("the planner failed: {0}")]
    Planner(#[from] JoinError),
}

/// A run of failed turns.
struct Trouble {
    evidence: String,
    since: Time,
    pause: Duration,
}

pub struct Owner {
    id: ClusterId,
    fleet: Arc<Fleet>,
    cluster: Arc<Cluster>,
    /// As stored. Absent until the first review has been.
    summary: Option<Summary>,
    /// As stored, so nothing is ever done on a verdict that a crash could undo.
    open_plans: Vec<Plan>,
    unsaved_steps: Vec<StepChange>,
    link: Option<Link>,
    gone: bool,
    /// When the next review is due, if nothing happens before.
    review_at: Option<Instant>,
    trouble: Option<Trouble>,
}

impl Owner {
    pub fn spawn(
        id: ClusterId,
        fleet: Arc<Fleet>,
        summary: Option<Summary>,
        open_plans: Vec<Plan>,
    ) -> Arc<Cluster> {
        let cluster = Arc::<Cluster>::default();
        let mut owner = Self {
            id,
            fleet,
            cluster: cluster.clone(),
            summary,
            open_plans,
            unsaved_steps: Vec::new(),
            link: None,
            gone: false,
            review_at: None,
            trouble: None,
        };
        cluster.view.send_replace(owner.view());
        let mut stopping = owner.fleet.stopping.subscribe();
        tokio::spawn(async move {
            let mut stopped = false;
            while !stopped {
                let alarm = owner.alarm();
                tokio::select! {
                    () = owner.cluster.mailbox.rung() => {}
                    () = sleep_until(alarm.unwrap_or_else(Instant::now)), if alarm.is_some() => {}
                    _ = stopping.wait_for(|stopping| *stopping) => stopped = true,
                }
                owner.take_turn().await;
                stopped |= owner.has_nothing_left() && owner.fleet.release(&owner.id);
            }
        });
        cluster
    }

    fn alarm(&self) -> Option<Instant> {
        let answer_due = self.link.as_ref().and_then(Link::answer_due);
        // A failed write is retried even while there is nothing to review.
        if self.trouble.is_some() { self.review_at } else { answer_due.or(self.review_at) }
    }

    fn has_nothing_left(&self) -> bool {
        self.summary.is_none() && self.link.is_none() && self.unsaved_steps.is_empty()
    }

    async fn take_turn(&mut self) {
        let mut replies = Vec::new();
        for event in self.cluster.mailbox.take() {
            match event {
                Event::Observed(sighting) => self.observe(sighting),
                Event::StepEnded(session, result) => {
                    let link = self.link.as_mut().filter(|link| link.is_on(&session));
                    self.unsaved_steps.extend(link.and_then(|link| link.conclude(&self.id, &result)));
                }
                Event::Gone { uid } if uid.is_none() || uid.as_deref() == self.uid() => {
                    self.unlink(DELETED);
                    self.gone = true;
                }
                Event::Gone { .. } => {}
                Event::Verb { plan, verb, reply } => replies.push((reply, self.apply(&plan, &verb).await)),
            }
        }
        self.link.iter().for_each(Link::end_if_unanswered);
        // Results that came before the end of the stream are read before the rest are given up.
        if self.link.as_ref().is_some_and(Link::has_ended) && self.cluster.mailbox.is_empty() {
            self.unlink(STREAM_ENDED);
        }
        match self.advance().await {
            Ok(()) => self.trouble = None,
            Err(failure) => self.retry_later(&failure),
        }
        self.publish();
        // Only now, so that whoever gets the answer also sees what the review made of it.
        for (reply, outcome) in replies {
            reply.send(outcome).ok();
        }
    }

    fn uid(&self) -> Option<&str> {
        let observed = self.link.as_ref().map(|link| link.latest.observation.uid.as_str());
        observed.or(self.summary.as_ref().map(|summary| summary.uid.as_str()))
    }

    fn now(&self) -> Time {
        self.link.as_ref().map_or_else(self.fleet.clock, |link| link.latest.now())
    }

    fn observe(&mut self, sighting: Sighting) {
        if self.link.as_ref().is_some_and(|link| !link.is_on(&sighting.session)) {
            self.unlink(STREAM_ENDED);
        } else if self.uid() != Some(&sighting.observation.uid) {
            self.unlink(DELETED);
        }
        match &mut self.link {
            Some(link) => link.latest = sighting,
            None => self.link = Some(Link::new(sighting)),
        }
        self.gone = false;
        self.review_at = Some(Instant::now());
    }

    fn unlink(&mut self, why: &str) {
        self.unsaved_steps.extend(self.link.take().into_iter().flat_map(|link| link.close(why)));
    }

    async fn apply(&mut self, id: &PlanId, verb: &Verb) -> Result<(), Status> {
        let Some(before) = self.open_plans.iter().find(|plan| plan.id == *id) else {
            return Err(Status::failed_precondition(format!("plan {id} has ended")));
        };
        let after = verb.applied_to(before)?;
        if after != *before {
            self.commit(None, &[after], &[]).await?;
            info!(cluster = %self.id, plan = id.as_str(), "plan {verb}");
            self.review_at = Some(Instant::now());
        }
        Ok(())
    }

    async fn advance(&mut self) -> Result<(), Failure> {
        if self.gone {
            return self.remove().await;
        }
        let is_due = self.trouble.is_some() || self.review_at.is_some_and(|at| at <= Instant::now());
        match &self.link {
            Some(link) if !link.has_ended() && link.answer_due().is_none() => {
                if is_due {
                    let case = self.case(&link.latest);
                    return self.review(case).await;
                }
            }
            // The observation that makes a review possible again will also ask for one.
            _ => self.review_at = None,
        }
        self.commit(None, &[], &[]).await?;
        Ok(())
    }

    fn case(&self, latest: &Sighting) -> OwnedCase {
        OwnedCase {
            id: self.id.clone(),
            cluster: latest.observation.clone(),
            open_plans: self.open_plans.clone(),
            previous: self.current_summary().map(|summary| summary.report.clone()).unwrap_or_default(),
            now: latest.now(),
            pace: self.fleet.pace,
        }
    }

    /// What was said of an earlier resource with the same name does not count.
    fn current_summary(&self) -> Option<&Summary> {
        self.summary.as_ref().filter(|summary| Some(summary.uid.as_str()) == self.uid())
    }

    async fn review(&mut self, case: OwnedCase) -> Result<(), Failure> {
        let (uid, observed_at, now) = (case.cluster.uid.clone(), case.cluster.observed_at, case.now);
        let (health, review) = (self.fleet.reviewer)(case).await?;
        let summary = Summary { uid, observed_at, health, report: review.report };

        let changed = self.summary.as_ref().is_none_or(|stored| !stored.says_the_same_as(&summary));
        let new_steps: Vec<_> = review
            .orders
            .iter()
            .filter(|order| order.step.shown_as().is_some())
            .filter_map(|order| Some((order.plan.clone()?, record_of(order, now))))
            .collect();
        let change = changed.then_some(ClusterChange::Put(&summary));
        let mut keys = self.commit(change, &review.changed_plans, &new_steps).await?.into_iter();

        if let Some(link) = &mut self.link {
            self.review_at = review.wake_at.map(|at| link.latest.instant_of(at));
            let steps = review.orders.into_iter().map(|order| {
                let shown_as = order.plan.as_ref().and(order.step.shown_as());
                let entry = shown_as.and_then(|outcome| Some((keys.next()?, outcome)));
                let sent = SentStep { plan: order.plan.clone(), entry, record: record_of(&order, now) };
                (OrderedStep { step: order.step, reason: order.planned.reason, plan: order.plan }, sent)
            });
            if steps.len() > 0 {
                link.order(&self.id, steps.collect());
            }
        }
        let before = self.summary.take().unwrap_or_default();
        log::report_changed(&self.id, &before.report, &self.summary.insert(summary).report);
        Ok(())
    }

    async fn remove(&mut self) -> Result<(), Failure> {
        let mut plans = self.open_plans.clone();
        plans.iter_mut().for_each(|plan| ballast_planner::abandon(plan, DELETED, self.now()));
        self.commit(Some(ClusterChange::Remove), &plans, &[]).await?;
        info!(cluster = %self.id, "{DELETED}");
        (self.summary, self.review_at, self.gone) = (None, None, false);
        Ok(())
    }

    /// Stores changes, along with the step results that wait, and only then takes them as its own.
    async fn commit(
        &mut self,
        cluster: Option<ClusterChange<'_>>,
        plans: &[Plan],
        new_steps: &[(PlanId, StepRecord)],
    ) -> Result<Vec<StepKey>, StoreError> {
        let batch = Batch { cluster, plans, ended_steps: &self.unsaved_steps, new_steps };
        let touches_plans = batch.touches_plans();
        let keys = self.fleet.records.commit(&self.id, batch).await?;
        self.unsaved_steps.clear();
        for plan in plans {
            let place = self.open_plans.iter_mut().find(|open| open.id == plan.id);
            let before = place.map(|open| mem::replace(open, plan.clone()));
            log::plan_changed(before.as_ref(), plan);
            self.open_plans.extend(before.is_none().then(|| plan.clone()));
        }
        self.open_plans.retain(Plan::is_open);
        if touches_plans {
            self.cluster.plans_changed.send_replace(());
        }
        Ok(keys)
    }

    fn retry_later(&mut self, failure: &Failure) {
        let evidence = text::quoted(&failure.to_string());
        let trouble = match self.trouble.take() {
            // The first cause stays, so that the report does not change with every attempt.
            Some(trouble) => Trouble { pause: (trouble.pause * 2).min(RETRY_PAUSE_MAX), ..trouble },
            None => Trouble { evidence: evidence.clone(), since: self.now(), pause: RETRY_PAUSE_MIN },
        };
        error!(cluster = %self.id, retry_in = ?trouble.pause, "{evidence}");
        self.review_at = Some(Instant::now() + trouble.pause);
        self.trouble = Some(trouble);
    }

    fn view(&self) -> Option<ClusterView> {
        let uid = self.uid()?.to_owned();
        let Summary { observed_at, health, mut report, .. } =
            self.current_summary().cloned().unwrap_or_default();
        if let Some(trouble) = &self.trouble {
            trouble.add_to(&mut report, &self.id);
        }
        let observed_at = self.link.as_ref().map_or(observed_at, |link| link.latest.observation.observed_at);
        let agent_connected = self.link.as_ref().is_some_and(|link| !link.has_ended());
        Some(ClusterView { id: self.id.clone(), uid, agent_connected, observed_at, health, report })
    }

    fn publish(&mut self) {
        let view = self.view();
        if let (Some(link), Some(view)) = (&mut self.link, &view) {
            link.report(&view.report);
        }
        let before = self.cluster.view.borrow().as_ref().map(|before| Some(before) == view.as_ref());
        if before != Some(true) {
            let came_or_went = before.is_some() != view.is_some();
            let is_connected =
                |view: &Option<ClusterView>| view.as_ref().is_some_and(|it| it.agent_connected);
            let connected = is_connected(&view);
            if is_connected(&self.cluster.view.send_replace(view)) != connected {
                // An open plan's note says when its agent is away.
                self.cluster.plans_changed.send_replace(());
            }
            if came_or_went {
                self.fleet.roster_changed.send_replace(());
            }
        }
    }
}

impl Trouble {
    /// A cluster that cannot be reviewed must not go on looking settled.
    fn add_to(&self, report: &mut Report, cluster: &ClusterId) {
        report.phase = Phase::Blocked;
        report.summary = "the control plane cannot review this cluster".into();
        let finding = Finding {
            code: Code::Stalled,
            object: format!("CouchbaseCluster/{}", cluster.name),
            evidence: self.evidence.clone(),
            remedy: "See the control plane's log. It keeps trying, and orders nothing until it succeeds."
                .into(),
            since: self.since,
        };
        report.findings.insert(0, finding);
    }
}

fn record_of(order: &Order, sent_at: Time) -> StepRecord {
    let step = order.planned.clone();
    StepRecord { step, outcome: StepOutcome::Running, detail: String::new(), sent_at, ended_at: None }
}
