//! The ordered rules. Repair comes before change.

mod absentees;
mod cleanup;
mod config;
mod diagnosis;
mod exposure;
mod failover;
mod founding;
mod growth;
mod intake;
mod pods;
mod rebalance;
mod rebalance_outcome;
mod storage;

use ballast_model::{Ledger, Observation, Pace, Step, Subject, Time};
pub(crate) use failover::is_due;

use crate::{
    decision::{Decision, Draft, Proposal},
    roster::Roster,
};

/// What rules about members work from.
struct Facts<'a> {
    ledger: &'a Ledger,
    /// Against the accepted spec, so that no repair builds a pod from an edit that nobody approved.
    roster: Roster<'a>,
}

impl Facts<'_> {
    /// A failed rebalance is retried with the same members, so nobody is made or added in between.
    fn awaits_retry(&self) -> bool {
        let mut moved =
            self.ledger.retry.iter().flat_map(|retry| retry.incoming.iter().chain(&retry.outgoing));
        moved
            .any(|name| self.roster.get(name).is_some_and(|member| member.is_live() && member.node.is_some()))
    }
}

macro_rules! named {
    ($($module:ident::$rule:ident,)*) => { &[$((stringify!($rule), $module::$rule),)*] };
}

type Rule = fn(&mut Draft, &Facts);
/// One that needs no ledger.
type IntakeRule = fn(&mut Draft);

const INTAKE: &[(&str, IntakeRule)] =
    named![intake::report_problems, intake::report_admin_secret, intake::accept_spec,];

const RULES: &[(&str, Rule)] = named![
    pods::keep_services,
    pods::restart_stopped_members,
    failover::fail_over_dead_members,
    rebalance_outcome::follow_rebalance,
    absentees::recover_or_retire,
    cleanup::discard_unwanted_newcomers,
    cleanup::mark_retired_claims,
    cleanup::remove_retired_members,
    founding::initialise,
    growth::create_missing_members,
    growth::start_swap,
    growth::add_newcomers,
    rebalance::rebalance,
    pods::open_gates,
    diagnosis::explain_members,
    diagnosis::explain_server,
    exposure::report_doomed_claims,
    exposure::report_missing_replicas,
    config::match_declared_config,
    founding::record_formed,
    diagnosis::never_stay_silent,
];

/// In the order in which they run.
pub fn rule_names() -> impl Iterator<Item = &'static str> {
    INTAKE.iter().map(|(name, _)| *name).chain(RULES.iter().map(|(name, _)| *name))
}

/// Decides what can be done about `cluster` at `now`, and explains whatever cannot.
pub fn next(cluster: &Observation, now: Time, pace: Pace) -> Decision {
    let mut draft = Draft { cluster, now, pace, subject: Subject::Topology, decision: Decision::default() };
    for (name, rule) in INTAKE {
        draft.apply(name, rule);
        // The manifest's problems are told even of a cluster that is left alone.
        if !may_act(cluster) {
            return draft.decision;
        }
    }
    if let Some(ledger) = cluster.ledger() {
        let facts = Facts { ledger, roster: Roster::new(cluster, &ledger.accepted) };
        for (name, rule) in RULES {
            draft.apply(name, |draft| rule(draft, &facts));
        }
    }
    draft.decision
}

pub(crate) fn may_act(cluster: &Observation) -> bool {
    !cluster.wanted.paused && !cluster.deleting && !intake::is_too_large(cluster)
}

/// Puts first the step that a person's `plan retry` asks for.
pub(crate) fn with_retry(decision: Decision, cluster: &Observation, now: Time, pace: Pace) -> Decision {
    let mut draft = Draft { cluster, now, pace, subject: Subject::Topology, decision };
    if draft.clears(&Step::ResetAttempts) {
        draft.decision.steps.insert(0, Proposal::new(Step::ResetAttempts, "a person asked for another try"));
    }
    draft.decision
}
