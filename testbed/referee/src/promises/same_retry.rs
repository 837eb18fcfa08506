//! A failed rebalance is retried with the same members after a growing pause, and within a budget whose
//! end is a finding that quotes the reason.

use std::collections::{BTreeMap, BTreeSet};

use super::{Checker, Moment, list, seconds};
use crate::{Channel, Fact, Millis, Outcome, cluster::NOTICE};

const SETBACKS_MAX: usize = 8;
const NEWCOMERS_PER_PLACE_MAX: usize = 2;
const BUDGET_WINDOW_S: u64 = 3600;
/// Load stretches any one pause, so each is held to a doubling floor instead of to the pause before it.
const FIRST_PAUSE_MIN_S: u64 = 2;
const LONGEST_PAUSE_MIN_S: u64 = 120;

#[derive(Clone, Default)]
pub struct SameRetry {
    /// Of the latest rebalance, until one succeeds.
    moves: Option<Moves>,
    /// Whether the next rebalance has a reason to differ.
    excused: bool,
    budget: Budget,
}

#[derive(Clone, PartialEq)]
struct Moves {
    keep: BTreeSet<String>,
    eject: BTreeSet<String>,
}

/// What has been spent since the last progress.
#[derive(Clone, Default)]
struct Budget {
    failures: Vec<Millis>,
    /// The server's words, from the failure that spent the budget until they have been quoted.
    unquoted: Option<String>,
    recreations: BTreeMap<String, Vec<Millis>>,
    newcomers: Vec<String>,
    places: usize,
}

impl Checker for SameRetry {
    fn check(&mut self, moment: Moment, fact: &Fact) -> Option<String> {
        let cluster = moment.cluster;
        self.excused |= cluster.changes_wishes(fact);
        // An edit that waits takes effect when it is approved.
        if matches!(fact, Fact::Retried | Fact::Approved(_))
            || cluster.is_edit(fact)
            || cluster.is_return(fact)
        {
            self.budget = Budget::default();
        }
        match fact {
            Fact::RebalanceStarted { keep, eject } => {
                return self.start(moment, Moves { keep: keep.clone(), eject: eject.clone() });
            }
            Fact::RebalanceEnded { outcome: Outcome::Succeeded, .. } => *self = Self::default(),
            // What follows is a repair of those that are left, and no repeat.
            Fact::FailedOver { forced: true, .. } => self.moves = None,
            Fact::RebalanceEnded { outcome: Outcome::Interrupted, .. } | Fact::FailedOver { .. } => {
                self.excused = true
            }
            Fact::RebalanceEnded { outcome: Outcome::Failed, message } => {
                self.budget.failures.push(moment.now);
                self.budget.unquoted = (self.budget.failures.len() == SETBACKS_MAX).then(|| message.clone());
            }
            // Starting again empty makes every place anew.
            Fact::Approved(approval) if approval.start_again => *self = Self::default(),
            Fact::Tick => {
                let mut members = self.moves.iter().flat_map(|moves| moves.keep.union(&moves.eject));
                self.excused |= members.any(|name| !cluster.pods.get(name).is_some_and(|pod| pod.running));
                return self.budget.quote(moment);
            }
            _ => return self.budget.charge_pod(moment, &cluster.creation(fact)?.name),
        }
        None
    }
}

impl SameRetry {
    fn start(&mut self, moment: Moment, new: Moves) -> Option<String> {
        // One that removes nobody was already on its way when the wish changed, so the next is the first to serve it.
        let predates_wish = new.eject.is_empty() && moment.now < moment.cluster.wishes_changed_at + NOTICE;
        let excused = std::mem::replace(&mut self.excused, predates_wish);
        let mut old = self.moves.replace(new)?;
        let new = self.moves.as_ref()?;
        // A rebalance can fail after it has ejected.
        old.eject.retain(|name| moment.cluster.server.members.contains_key(name));
        if old != *new && !excused {
            return Some(format!(
                "a failed rebalance kept {} and ejected {}; the next keeps {} and ejects {}",
                list(&old.keep),
                list(&old.eject),
                list(&new.keep),
                list(&new.eject),
            ));
        }
        if old != *new && (old.eject != new.eject || new.eject.is_empty()) {
            // It works on another place, which has a budget of its own.
            self.budget.failures.clear();
        }
        let failures = self.budget.failures.len();
        let pause = moment.now - self.budget.failures.last()?;
        if failures >= SETBACKS_MAX {
            return Some(format!("a rebalance started again after {failures} failures without progress"));
        }
        let floor = moment.rules.scaled((FIRST_PAUSE_MIN_S << (failures - 1)).min(LONGEST_PAUSE_MIN_S));
        (old == *new && pause < floor).then(|| {
            format!("the pause after failure {failures} was {}, less than {}", seconds(pause), seconds(floor))
        })
    }
}

impl Budget {
    fn charge_pod(&mut self, Moment { now, rules, cluster }: Moment, name: &String) -> Option<String> {
        if cluster.lives.contains_key(name) {
            let times = self.recreations.entry(name.clone()).or_default();
            times.retain(|at| now - at < rules.scaled(BUDGET_WINDOW_S));
            times.push(now);
            return (times.len() > SETBACKS_MAX).then(|| {
                format!("pod {name} was recreated {} times in an hour without progress", times.len())
            });
        }
        if now <= cluster.wishes_changed_at {
            return None;
        }
        let filled = cluster.active().filter(|(name, _)| !self.newcomers.contains(name)).count();
        let may_swap = cluster.active().any(|(name, _)| !cluster.is_current(name));
        self.places = self.places.max(cluster.size().saturating_sub(filled) + usize::from(may_swap)).max(1);
        self.newcomers.push(name.clone());
        (self.newcomers.len() > self.places.saturating_mul(NEWCOMERS_PER_PLACE_MAX)).then(|| {
            format!("{} were made without progress; places to fill: {}", list(&self.newcomers), self.places)
        })
    }

    fn quote(&mut self, moment: Moment) -> Option<String> {
        let message = self.unquoted.as_ref()?;
        let said = moment.cluster.said.get(&Channel::Conditions).map(|(_, statement)| statement);
        // The reason is an Erlang atom somewhere in the message.
        let words = message.split(|c: char| !c.is_ascii_alphabetic() && c != '_');
        let atoms: Vec<_> = words.filter(|word| word.trim_matches('_').contains('_')).collect();
        let quotes = |text: &str| atoms.is_empty() || atoms.iter().any(|atom| text.contains(atom));
        if said.is_some_and(|said| said.needs_person && quotes(&said.text)) {
            self.unquoted = None;
        }
        let overdue = moment.now > moment.deadline_to_speak(*self.failures.last()?);
        let message = self.unquoted.take_if(|_| overdue)?;
        Some(format!("after {SETBACKS_MAX} failed rebalances no finding quotes the reason: {message}"))
    }
}
