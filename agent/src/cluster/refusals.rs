//! The latest failure of each step that has not succeeded since. The planner paces its retries by these.

use std::time::Duration;

use ballast_model::{Pace, Refusal, Step, Time};
use ballast_nsserver::Failure;

const KEPT_MAX: usize = 64;
/// A failure after so long a gap starts a new count.
const GAP_MAX: Duration = Duration::from_secs(600);

/// The latest last.
#[derive(Default)]
pub struct Refusals(Vec<Refusal>);

impl Refusals {
    pub fn all(&self) -> &[Refusal] {
        &self.0
    }

    pub fn failed(&mut self, step: &Step, failure: Failure, now: Time, pace: Pace) {
        let earlier = self.take(step).filter(|earlier| now.since(earlier.last_at) <= pace.scale(GAP_MAX));
        if self.0.len() == KEPT_MAX {
            self.0.remove(0);
        }
        self.0.push(Refusal {
            step: step.clone(),
            kind: failure.kind,
            message: failure.message,
            first_at: earlier.as_ref().map_or(now, |earlier| earlier.first_at),
            last_at: now,
            count: earlier.map_or(1, |earlier| earlier.count.saturating_add(1)),
        });
    }

    /// Notes how a step ended whose intent is in the ledger.
    pub fn ended(&mut self, step: &Step, result: Result<(), Failure>, now: Time, pace: Pace) {
        match (step, result) {
            // The member is recorded now, so what the planner sends next is `CreatePod`.
            (Step::CreateMember { member, .. }, result) => {
                self.take(step);
                self.ended(&Step::CreatePod { member: member.clone() }, result, now, pace);
            }
            (Step::ResetAttempts, Ok(())) => self.0.clear(),
            (_, Ok(())) => drop(self.take(step)),
            (_, Err(failure)) => self.failed(step, failure, now, pace),
        }
    }

    fn take(&mut self, step: &Step) -> Option<Refusal> {
        let index = self.0.iter().position(|refusal| refusal.step.is_same_work(step))?;
        Some(self.0.remove(index))
    }
}
