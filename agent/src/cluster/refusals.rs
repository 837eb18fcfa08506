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

#[cfg(test)]
mod tests {
    use ballast_model::RefusalKind;

    use super::*;
    use crate::fixtures::NOW;

    fn fail(refusals: &mut Refusals, step: &Step, after_s: u64) {
        let failure = Failure { kind: RefusalKind::Rejected, message: "exceeded quota".into() };
        refusals.ended(step, Err(failure), NOW + Duration::from_secs(after_s), Pace::REAL);
    }

    #[test]
    fn a_failed_new_member_counts_against_its_pod_until_that_is_made() {
        let mut refusals = Refusals::default();
        let pod = Step::CreatePod { member: "cb-0000".into() };
        fail(
            &mut refusals,
            &Step::CreateMember { member: "cb-0000".into(), class: "all".into(), replaces: None },
            0,
        );
        fail(&mut refusals, &pod, 5);
        assert!(matches!(refusals.all(), [Refusal { step, count: 2, first_at: NOW, .. }] if *step == pod));
        refusals.ended(&pod, Ok(()), NOW, Pace::REAL);
        assert_eq!(refusals.all(), []);
    }

    #[test]
    fn the_count_starts_again_after_ten_quiet_minutes() {
        let mut refusals = Refusals::default();
        let counts = [0, 600, 1201].map(|after_s| {
            fail(&mut refusals, &Step::CreateServices, after_s);
            refusals.all()[0].count
        });
        assert_eq!(counts, [1, 2, 1]);
    }

    #[test]
    fn only_the_latest_are_kept_and_a_reset_clears_them() {
        let mut refusals = Refusals::default();
        let step = |number: usize| Step::OpenGate { member: number.to_string().into() };
        (0..=KEPT_MAX).for_each(|number| fail(&mut refusals, &step(number), 0));
        assert_eq!((refusals.all().len(), &refusals.all()[0].step), (KEPT_MAX, &step(1)));
        refusals.ended(&Step::ResetAttempts, Ok(()), NOW, Pace::REAL);
        assert_eq!(refusals.all(), []);
    }
}
