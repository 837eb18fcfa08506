//! A cluster's dealings with its agent on one stream. None of it outlives the stream, or the resource's UID.

use std::{collections::BTreeMap, sync::Arc, time::Duration};

use ballast_model::{ClusterId, PlanId, Report, StepOutcome, StepRecord, text};
use ballast_proto::{ControlMessage, Order, OrderedStep, StepEnd, StepResult};
use tokio::time::Instant;
use tonic::Status;

use super::{Session, log, mailbox::Sighting};
use crate::store::{StepChange, StepKey};

/// Nothing is reviewed while an order is unanswered, so that wait must end. A new stream starts afresh.
const ANSWER_TIMEOUT: Duration = Duration::from_secs(120);
const RUNNING_STEPS_MAX: usize = 4096;

pub struct Link {
    pub latest: Sighting,
    /// The last order sent, and when.
    ordered: Option<(u64, Instant)>,
    /// By order and place in it.
    running: BTreeMap<(u64, u32), SentStep>,
    reported: Option<Report>,
}

pub struct SentStep {
    pub plan: Option<PlanId>,
    /// Where its record is, and its outcome if it works. Absent for housekeeping, which is only logged.
    pub entry: Option<(StepKey, StepOutcome)>,
    pub record: StepRecord,
}

impl Link {
    pub fn new(latest: Sighting) -> Self {
        Self { latest, ordered: None, running: BTreeMap::new(), reported: None }
    }

    pub fn is_on(&self, session: &Arc<Session>) -> bool {
        Arc::ptr_eq(&self.latest.session, session)
    }

    pub fn has_ended(&self) -> bool {
        self.latest.session.has_ended()
    }

    /// Present while the latest observation predates the last order. Planning on it would order the same again.
    pub fn answer_due(&self) -> Option<Instant> {
        self.ordered.filter(|(id, _)| self.latest.last_order < *id).map(|(_, sent)| sent + ANSWER_TIMEOUT)
    }

    pub fn end_if_unanswered(&self) {
        if self.answer_due().is_some_and(|due| due <= Instant::now()) {
            let (name, seconds) = (&self.latest.observation.name, ANSWER_TIMEOUT.as_secs());
            self.latest.session.end(Status::deadline_exceeded(format!(
                "no observation of {name} took in its last order within {seconds} s"
            )));
        }
    }

    pub fn order(&mut self, cluster: &ClusterId, steps: Vec<(OrderedStep, SentStep)>) {
        let Sighting { session, observation, .. } = &self.latest;
        let id = session.next_order_id();
        let (steps, sent): (Vec<_>, Vec<_>) = steps.into_iter().unzip();
        session.send(ControlMessage::Order(Order {
            id,
            cluster: observation.name.clone(),
            uid: observation.uid.clone(),
            revision: observation.revision(),
            steps,
        }));
        self.ordered = Some((id, Instant::now()));
        for (index, step) in (0..).zip(sent) {
            log::step_sent(cluster, &step);
            self.running.insert((id, index), step);
        }
        if self.running.len() > RUNNING_STEPS_MAX {
            let why = format!("more than {RUNNING_STEPS_MAX} steps of {} have no result", observation.name);
            session.end(Status::resource_exhausted(why));
        }
    }

    /// Sends the report unless this stream has carried it already.
    pub fn report(&mut self, report: &Report) {
        if self.reported.as_ref() != Some(report) {
            let Sighting { session, observation, .. } = &self.latest;
            let (name, uid) = (observation.name.clone(), observation.uid.clone());
            session.send(ControlMessage::ClusterReport { name, uid, report: report.clone() });
            self.reported = Some(report.clone());
        }
    }

    /// A result that is repeated, or answers nothing that was sent, changes nothing.
    pub fn conclude(&mut self, cluster: &ClusterId, result: &StepResult) -> Option<StepChange> {
        let step = self.running.remove(&(result.order, result.index))?;
        let detail = text::quoted(&result.detail);
        log::step_ended(cluster, &step, result.outcome, &detail);
        let (key, if_done) = step.entry?;
        let outcome = if result.outcome == StepEnd::Done { if_done } else { result.outcome.into() };
        Some(if is_noise(result) {
            StepChange::Forget(key)
        } else {
            StepChange::end(key, step.record, outcome, &detail, self.latest.now())
        })
    }

    /// Gives up on the results that are still to come.
    pub fn close(self, why: &str) -> impl Iterator<Item = StepChange> {
        let now = self.latest.now();
        let steps = self.running.into_values();
        steps.filter_map(move |step| {
            Some(StepChange::end(step.entry?.0, step.record, StepOutcome::Unknown, why, now))
        })
    }
}

/// A step that merely crossed with a write to the ledger is planned again at once, and tells a reader nothing.
fn is_noise(result: &StepResult) -> bool {
    result.outcome == StepEnd::Skipped && result.detail == StepResult::STALE
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::identity::AgentId;

    #[test]
    fn only_an_order_left_unanswered_past_its_deadline_ends_the_stream() {
        for (age, last_order, ends) in
            [(Duration::ZERO, 0, false), (ANSWER_TIMEOUT, 1, false), (ANSWER_TIMEOUT, 0, true)]
        {
            let (session, _downstream) = Session::open(AgentId::new("eu", "shop").unwrap());
            let latest =
                Sighting { session, observation: Arc::default(), last_order, received: Instant::now() };
            let link = Link { ordered: Some((1, Instant::now() - age)), ..Link::new(latest) };
            link.end_if_unanswered();
            assert_eq!(link.has_ended(), ends, "{age:?}, {last_order}");
        }
    }
}
