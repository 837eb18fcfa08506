//! Checks an operator's behaviour against Ballast's nine promises, from outside.
//!
//! A [`Referee`] is fed what happened, in order of time. It does no I/O, reads no clock and knows nothing
//! of the operator, so it judges any operator, on real processes or in a simulation.

mod cluster;
mod fact;
mod promises;
mod report;
#[cfg(test)]
mod tests;

use std::collections::BTreeMap;

use cluster::Cluster;
pub use fact::{
    Actor, Approval, Channel, Class, Fact, Loss, Member, Membership, Outcome, Pod, Server, Spec, Statement,
    Status,
};
use promises::{Checker, Moment};
pub use report::{Promise, Report, Tally, Violation};

/// A time, or a length of it, in milliseconds of the wall clock.
pub type Millis = u64;

/// A looping operator repeats itself, and the first few times say all there is to say.
const VIOLATIONS_PER_PROMISE_MAX: usize = 20;

/// How the operator under judgement is run.
#[derive(Clone, Debug)]
pub struct Rules {
    /// Divides the server's timers and the operator's pauses, but not the allowances for noticing a fact.
    pub speed: f64,
    /// The channels in which the operator must speak.
    pub channels: Vec<Channel>,
    /// Whether ballastctl is only asked now and then, so that it is known only as of its latest statement.
    pub samples_cli: bool,
}

impl Rules {
    /// How long so many of the server's seconds take.
    fn scaled(&self, seconds: u64) -> Millis {
        (seconds as f64 * 1000.0 / self.speed) as Millis
    }
}

#[derive(Clone)]
pub struct Referee {
    rules: Rules,
    now: Millis,
    cases: BTreeMap<String, Case>,
    violations: Vec<Violation>,
}

#[derive(Clone)]
struct Case {
    cluster: Cluster,
    checkers: Vec<(Promise, Box<dyn Checker>)>,
}

impl Referee {
    pub fn new(rules: Rules) -> Self {
        Self { rules, now: 0, cases: BTreeMap::new(), violations: Vec::new() }
    }

    /// Judges one fact about one cluster. A fact that comes late counts as happening now.
    pub fn observe(&mut self, at: Millis, cluster: &str, fact: &Fact) {
        self.now = self.now.max(at);
        let (now, rules) = (self.now, &self.rules);
        let case = self
            .cases
            .entry(cluster.to_owned())
            .or_insert_with(|| Case { cluster: Cluster::default(), checkers: promises::all() });
        if let Some(cluster) = case.cluster.take_successor() {
            *case = Case { cluster, checkers: promises::all() };
        }
        for fact in [fact, &Fact::Tick] {
            for (promise, checker) in &mut case.checkers {
                let Some(evidence) = checker.check(Moment { now, rules, cluster: &case.cluster }, fact)
                else {
                    continue;
                };
                let alike =
                    self.violations.iter().filter(|it| it.promise == *promise && it.cluster == cluster);
                if alike.count() < VIOLATIONS_PER_PROMISE_MAX {
                    let cluster = cluster.to_owned();
                    self.violations.push(Violation { promise: *promise, cluster, at_ms: now, evidence });
                }
            }
            case.cluster.apply(now, fact);
        }
    }

    /// Judges a fact that bears on every cluster, such as [`Fact::Tick`].
    pub fn observe_all(&mut self, at: Millis, fact: &Fact) {
        self.now = self.now.max(at);
        for cluster in self.cases.keys().cloned().collect::<Vec<_>>() {
            self.observe(at, &cluster, fact);
        }
    }

    pub fn violations(&self) -> &[Violation] {
        &self.violations
    }

    pub fn report(&self) -> Report {
        let tally = |cluster| {
            let settled = promises::has_settled(Moment { now: self.now, rules: &self.rules, cluster });
            Tally { settled, ..Cluster::tally(cluster) }
        };
        let clusters = self.cases.iter().map(|(name, case)| (name.clone(), tally(&case.cluster)));
        Report { violations: self.violations.clone(), clusters: clusters.collect() }
    }
}
