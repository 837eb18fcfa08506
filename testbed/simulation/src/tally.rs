//! What the histories have reached.

use std::{collections::BTreeMap, fmt};

use ballast_model::{Code, Step};
use ballast_planner::Review;
use serde::Serialize;
use strum::VariantNames;

use crate::script::{Event, REBALANCE_FAILURES};

type Counts = BTreeMap<&'static str, u64>;

#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct Tally {
    /// How many reviews each planner rule had a part in.
    pub rules: Counts,
    /// How often each kind was ordered.
    pub steps: Counts,
    /// Those that found something to act on.
    pub events: Counts,
    /// How many reviews reported each.
    pub findings: Counts,
    /// The findings that the person had to act on.
    pub remedies: Counts,
    pub reviews: u64,
    pub steps_ordered: u64,
    pub requests: u64,
    pub virtual_seconds: u64,
}

fn count(counts: &mut Counts, name: &'static str, times: u64) {
    *counts.entry(name).or_default() += times;
}

impl Tally {
    pub(crate) fn count_review(&mut self, review: &Review) {
        self.reviews += 1;
        self.steps_ordered += review.orders.len() as u64;
        review.rules.iter().for_each(|rule| count(&mut self.rules, rule, 1));
        review.orders.iter().for_each(|order| count(&mut self.steps, (&order.step).into(), 1));
        review.report.findings.iter().for_each(|finding| count(&mut self.findings, finding.code.name(), 1));
    }

    pub(crate) fn count_event(&mut self, event: Event) {
        count(&mut self.events, event.into(), 1);
    }

    /// For a rebalance that has ended with `message`.
    pub(crate) fn count_failure(&mut self, message: &str) {
        for reason in REBALANCE_FAILURES.into_iter().filter(|reason| message.contains(reason)) {
            count(&mut self.events, reason, 1);
        }
    }

    pub(crate) fn count_remedy(&mut self, code: Code) {
        count(&mut self.remedies, code.name(), 1);
    }

    pub(crate) fn add(&mut self, other: &Self) {
        let own =
            [&mut self.rules, &mut self.steps, &mut self.events, &mut self.findings, &mut self.remedies];
        for (own, (_, others)) in own.into_iter().zip(other.tables()) {
            others.iter().for_each(|(name, times)| count(own, name, *times));
        }
        self.reviews += other.reviews;
        self.steps_ordered += other.steps_ordered;
        self.requests += other.requests;
        self.virtual_seconds += other.virtual_seconds;
    }

    /// The rules, kinds of step and kinds of event that never came up.
    pub fn unreached(&self) -> Vec<&'static str> {
        let rules = ballast_planner::rule_names().filter(|name| !self.rules.contains_key(name));
        let steps = Step::VARIANTS.iter().copied().filter(|name| !self.steps.contains_key(name));
        let events = Event::VARIANTS.iter().copied().chain(REBALANCE_FAILURES);
        rules.chain(steps).chain(events.filter(|name| !self.events.contains_key(name))).collect()
    }

    fn tables(&self) -> [(&'static str, &Counts); 5] {
        [
            ("Rules, by the reviews that they had a part in", &self.rules),
            ("Steps ordered", &self.steps),
            ("Events", &self.events),
            ("Findings, by the reviews that reported them", &self.findings),
            ("Findings that the person acted on", &self.remedies),
        ]
    }
}

impl fmt::Display for Tally {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (title, counts) in self.tables() {
            writeln!(f, "{title}")?;
            for row in counts.iter().collect::<Vec<_>>().chunks(3) {
                let cells: String =
                    row.iter().map(|(name, times)| format!("{times:>10} {name:<28}")).collect();
                writeln!(f, "{}", cells.trim_end())?;
            }
        }
        match self.unreached().join(", ") {
            names if names.is_empty() => {
                writeln!(f, "Every rule, kind of step and kind of event was reached.")
            }
            names => writeln!(f, "Not reached: {names}"),
        }
    }
}
