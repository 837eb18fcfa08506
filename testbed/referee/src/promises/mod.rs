//! One checker for each promise.

mod bounded_pods;
mod data_kept;
mod failover_before_eject;
mod failover_before_replace;
mod never_silent;
mod no_churn;
mod rebalance_when_ready;
mod same_retry;
mod settles;

pub use settles::has_settled;

use crate::cluster::Cluster;
use crate::{Fact, Millis, Promise, Rules};

/// How long an operator has to say what it has noticed.
const TIME_TO_SPEAK: Millis = 5_000;
/// How long an operator that was hindered has to start and connect again.
const TIME_TO_RECOVER: Millis = 10_000;

/// How things stood just before a fact.
#[derive(Clone, Copy)]
pub struct Moment<'a> {
    pub now: Millis,
    pub rules: &'a Rules,
    pub cluster: &'a Cluster,
}

impl Moment<'_> {
    /// When the operator must have spoken of something that has been observable since `since`.
    fn deadline_to_speak(self, since: Millis) -> Millis {
        let hindered_at = if self.cluster.hindered { Some(self.now) } else { self.cluster.hindered_at };
        since.max(hindered_at.map_or(0, |at| at + TIME_TO_RECOVER)) + TIME_TO_SPEAK
    }
}

dyn_clone::clone_trait_object!(Checker);

pub trait Checker: Send + Sync + dyn_clone::DynClone {
    /// The evidence, if the fact breaks the promise. A [`Fact::Tick`] follows every other fact.
    fn check(&mut self, moment: Moment, fact: &Fact) -> Option<String>;
}

impl<F: Fn(Moment, &Fact) -> Option<String> + Send + Sync + Clone> Checker for F {
    fn check(&mut self, moment: Moment, fact: &Fact) -> Option<String> {
        self(moment, fact)
    }
}

pub fn all() -> Vec<(Promise, Box<dyn Checker>)> {
    vec![
        (Promise::RebalanceWhenReady, Box::new(rebalance_when_ready::check)),
        (Promise::FailoverBeforeEject, Box::new(failover_before_eject::check)),
        (Promise::FailoverBeforeReplace, Box::new(failover_before_replace::check)),
        (Promise::BoundedPods, Box::<bounded_pods::BoundedPods>::default()),
        (Promise::SameRetry, Box::<same_retry::SameRetry>::default()),
        (Promise::NoChurn, Box::new(no_churn::check)),
        (Promise::DataKept, Box::<data_kept::DataKept>::default()),
        (Promise::NeverSilent, Box::<never_silent::NeverSilent>::default()),
        (Promise::Settles, Box::<settles::Settles>::default()),
    ]
}

fn seconds(length: Millis) -> String {
    format!("{:.1} s", length as f64 / 1000.0)
}

fn list<'a>(names: impl IntoIterator<Item = &'a String>) -> String {
    format!("[{}]", names.into_iter().map(String::as_str).collect::<Vec<_>>().join(", "))
}
