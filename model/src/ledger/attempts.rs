//! The budget that keeps Ballast from looping.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::{Pace, Time};

/// What has gone wrong for one place since it last made progress.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Attempts {
    /// The class that the place belongs to, so that its next member inherits the budget.
    pub class: String,
    pub setbacks: Vec<Setback>,
    /// How many new members have been made for it.
    pub newcomers: u32,
    /// The reason for the latest setback.
    pub reason: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Setback {
    pub kind: SetbackKind,
    pub at: Time,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum SetbackKind {
    RebalanceFailed,
    MemberLost,
    PodRecreated,
    /// A rebalance that moved no member succeeded. It counts in case the server still asks for another.
    Rebalanced,
}

impl Attempts {
    pub const SETBACKS_MAX: usize = 8;
    pub const NEWCOMERS_MAX: u32 = 2;
    const WINDOW: Duration = Duration::from_secs(3600);

    /// Recreated pods are forgiven after an hour. Rebalances are not: one that takes ten minutes would
    /// otherwise be repeated for ever.
    fn counts_at(setback: &Setback, time: Time, pace: Pace) -> bool {
        setback.kind != SetbackKind::PodRecreated || time.since(setback.at) < pace.scale(Self::WINDOW)
    }

    /// Whether the latest rebalance succeeded so long ago that it must have done its job.
    pub(super) fn has_lapsed(&self, now: Time, pace: Pace) -> bool {
        let last = self.setbacks.last().filter(|setback| setback.kind == SetbackKind::Rebalanced);
        last.is_some_and(|setback| now.since(setback.at) >= pace.scale(Self::WINDOW))
    }

    pub fn count_at(&self, time: Time, pace: Pace) -> usize {
        self.setbacks.iter().filter(|setback| Self::counts_at(setback, time, pace)).count()
    }

    pub fn recreations_at(&self, time: Time, pace: Pace) -> usize {
        let recreations = self.setbacks.iter().filter(|setback| setback.kind == SetbackKind::PodRecreated);
        recreations.filter(|setback| Self::counts_at(setback, time, pace)).count()
    }

    /// When each rebalance that did not get there ended, oldest first.
    pub fn failures(&self) -> impl Iterator<Item = Time> {
        let is_rebalance = |kind| matches!(kind, SetbackKind::RebalanceFailed | SetbackKind::Rebalanced);
        self.setbacks.iter().filter(move |setback| is_rebalance(setback.kind)).map(|setback| setback.at)
    }

    pub fn last_failure(&self) -> Option<Time> {
        self.failures().last()
    }

    pub fn ends_in_failure(&self) -> bool {
        self.setbacks.last().is_some_and(|setback| setback.kind == SetbackKind::RebalanceFailed)
    }

    /// Whether no further rebalance may be tried. Time does not change this.
    pub fn bars_rebalance(&self) -> bool {
        self.setbacks.len() >= Self::SETBACKS_MAX && self.last_failure().is_some()
    }

    pub(super) fn charge(&mut self, kind: SetbackKind, reason: &str, now: Time, pace: Pace) {
        self.setbacks.retain(|setback| Self::counts_at(setback, now, pace));
        self.setbacks.push(Setback { kind, at: now });
        // A recreation's reason would hide why the rebalance failed, which is what a person needs.
        if kind != SetbackKind::PodRecreated || self.last_failure().is_none() {
            self.reason = reason.into();
        }
    }
}

#[cfg(test)]
mod tests {
    use super::{SetbackKind::*, *};

    const HOUR_MS: i64 = 3_600_000;

    /// All at time zero, each with its kind as the reason.
    fn after(kinds: &[SetbackKind]) -> Attempts {
        let mut attempts = Attempts::default();
        for &kind in kinds {
            attempts.charge(kind, &format!("{kind:?}"), Time::default(), Pace::REAL);
        }
        attempts
    }

    #[test]
    fn only_recreated_pods_are_forgiven_and_only_after_an_hour() {
        let attempts = after(&[PodRecreated, PodRecreated, RebalanceFailed, MemberLost, Rebalanced]);
        let counts = |time| (attempts.count_at(time, Pace::REAL), attempts.recreations_at(time, Pace::REAL));
        assert_eq!([HOUR_MS - 1, HOUR_MS].map(Time::from_unix_ms).map(counts), [(5, 2), (3, 0)]);
    }

    #[test]
    fn eight_setbacks_bar_a_rebalance_if_one_of_them_was_a_rebalance() {
        let bars = |pods, last| after(&[vec![PodRecreated; pods], vec![last]].concat()).bars_rebalance();
        assert!(bars(7, RebalanceFailed) && bars(7, Rebalanced));
        assert!(!bars(6, RebalanceFailed) && !bars(7, MemberLost));
    }

    #[test]
    fn a_rebalance_that_succeeded_is_forgotten_after_an_hour_and_one_that_failed_never() {
        let lapsed = |last, ms| after(&[Rebalanced, last]).has_lapsed(Time::from_unix_ms(ms), Pace::REAL);
        assert!(lapsed(Rebalanced, HOUR_MS));
        assert!(!lapsed(Rebalanced, HOUR_MS - 1) && !lapsed(RebalanceFailed, HOUR_MS));
    }

    #[test]
    fn a_recreated_pod_never_hides_why_a_rebalance_failed() {
        assert_eq!(after(&[RebalanceFailed, PodRecreated]).reason, "RebalanceFailed");
        assert_eq!(after(&[RebalanceFailed, MemberLost]).reason, "MemberLost");
        assert_eq!(after(&[MemberLost, PodRecreated]).reason, "PodRecreated");
    }
}
