//! A CouchbaseCluster's status. No I/O.

use ballast_model::{
    Finding, Health, Phase, PlanBrief, PlanState, Report, Severity, Subject, Time, Work, text,
};
use serde::{Deserialize, Serialize};

use super::{CUT_OFF, CUT_OFF_REASON, Standing, Word, approval_request, camel_case};

/// A condition quotes no more findings or plans than this. `ballastctl cluster why` has them all.
const LINES_MAX: usize = 20;

/// Also the merge patch that sets it, in which an absent field is `null` and so is removed.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Status {
    size: usize,
    cluster_id: Option<String>,
    current_version: Option<String>,
    control_paused: bool,
    members: Members,
    conditions: Vec<Condition>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
struct Members {
    ready: Vec<String>,
    unready: Vec<String>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Condition {
    #[serde(rename = "type")]
    kind: String,
    status: String,
    reason: String,
    message: String,
    last_update_time: String,
    last_transition_time: String,
}

// The official CRD fails the whole write for a type that is not on its list.
const AVAILABLE: &str = "Available";
const BALANCED: &str = "Balanced";
const REBALANCING: &str = "Rebalancing";
const SCALING: &str = "Scaling";
const UPGRADING: &str = "Upgrading";
const ERROR: &str = "Error";
const MANAGE_CONFIG: &str = "ManageConfig";

const AWAITING_APPROVAL: &str = "AwaitingApproval";

impl Status {
    /// `live` is the present status, whose times are kept for whatever has not changed.
    pub(super) fn of(standing: &Standing, word: &Word, live: &Self, now: Time) -> Self {
        let health = &standing.health;
        let names = |ready| {
            let members = health.members.iter().filter(|member| member.ready == ready);
            members.map(|member| member.name.to_string()).collect()
        };
        Self {
            size: health.members.len(),
            // Without the ledger, this is a record of the UUID that a person may need.
            cluster_id: health.uuid.clone().or(standing.unseen_because.and(live.cluster_id.clone())),
            current_version: health.version.map(|version| version.to_string()),
            control_paused: standing.paused,
            members: Members { ready: names(true), unready: names(false) },
            conditions: conditions(standing, word).into_iter().map(|it| it.dated(live, now)).collect(),
        }
    }
}

impl Condition {
    fn new(kind: &str, holds: bool, reason: &str, lines: impl IntoIterator<Item = impl ToString>) -> Self {
        let lines = lines.into_iter().map(|line| text::printable(&line.to_string()));
        let mut lines: Vec<_> = lines.filter(|line| !line.is_empty()).collect();
        if lines.len() > LINES_MAX {
            let more = lines.split_off(LINES_MAX).len();
            lines.push(format!("and {more} more"));
        }
        let status = if holds { "True" } else { "False" };
        Self {
            kind: kind.into(),
            status: status.into(),
            reason: reason.into(),
            message: lines.join("\n"),
            ..Self::default()
        }
    }

    fn dated(self, live: &Status, now: Time) -> Self {
        let old = live.conditions.iter().find(|old| old.kind == self.kind && old.status == self.status);
        let same = old.filter(|old| old.reason == self.reason && old.message == self.message);
        Self {
            last_transition_time: old.map_or_else(|| now.to_string(), |old| old.last_transition_time.clone()),
            last_update_time: same.map_or_else(|| now.to_string(), |old| old.last_update_time.clone()),
            ..self
        }
    }
}

fn conditions(standing: &Standing, word: &Word) -> Vec<Condition> {
    let health = &standing.health;
    let summary = match word {
        Word::Report(report) if report.phase != Phase::Settled => text::printable(&report.summary),
        _ => String::new(),
    };
    let mut all = match standing.unseen_because {
        None => vec![available(health, &summary), balanced(health, &summary)],
        Some(because) => [AVAILABLE, BALANCED].map(|kind| unknown(kind, because, &summary)).into(),
    };
    let progress = health.rebalance_percent.map(|percent| format!("a rebalance is {percent}% done"));
    all.extend(progress.map(|progress| Condition::new(REBALANCING, true, REBALANCING, [progress])));
    match word {
        Word::None => {}
        Word::CutOff => all.push(Condition::new(ERROR, true, CUT_OFF_REASON, [CUT_OFF])),
        Word::Report(report) => {
            let work = work(report).filter(|_| standing.unseen_because.is_none());
            all.extend([work, error(report), config(report)].into_iter().flatten());
            if !all.iter().any(|condition| condition.message.contains(&summary)) {
                add_summary(&mut all, report.phase, &summary);
            }
        }
    }
    all
}

/// A cluster that is not settled always says why, even if it is healthy and no topology work is due.
fn add_summary(all: &mut Vec<Condition>, phase: Phase, summary: &str) {
    match all.iter_mut().find(|it| it.kind == ERROR || it.kind == MANAGE_CONFIG) {
        Some(condition) => condition.message = format!("{}\n{summary}", condition.message),
        None => all.push(Condition::new(MANAGE_CONFIG, false, &camel_case(phase), [summary])),
    }
}

fn unknown(kind: &str, because: &str, summary: &str) -> Condition {
    Condition { status: "Unknown".into(), ..Condition::new(kind, false, "NotObserved", [because, summary]) }
}

fn available(health: &Health, summary: &str) -> Condition {
    if health.available {
        return Condition::new(AVAILABLE, true, AVAILABLE, ["every member serves"]);
    }
    let reason = match (health.formed, health.nodes_ready) {
        (false, _) => "Creating",
        (true, 0) => "Unavailable",
        (true, _) => "PartiallyAvailable",
    };
    Condition::new(AVAILABLE, false, reason, [&health.unavailable_because, summary])
}

fn balanced(health: &Health, summary: &str) -> Condition {
    if health.balanced {
        return Condition::new(BALANCED, true, BALANCED, ["data is spread evenly"]);
    }
    let because = match health.rebalance_percent {
        Some(_) => "a rebalance is running",
        None if !health.available => &health.unavailable_because,
        None => "no rebalance has succeeded since the members or buckets changed",
    };
    Condition::new(BALANCED, false, "Unbalanced", [because, summary])
}

fn work(report: &Report) -> Option<Condition> {
    let (kind, reason) = match report.work? {
        Work::Creating => (SCALING, "Creating"),
        Work::Repairing => (SCALING, "Repairing"),
        Work::Scaling => (SCALING, "ClusterScaling"),
        Work::Upgrading => (UPGRADING, UPGRADING),
    };
    let in_state =
        |state| report.plans.iter().find(|it| it.subject == Subject::Topology && it.state == state);
    Some(match (in_state(PlanState::Pending), in_state(PlanState::Rejected)) {
        (Some(plan), _) => {
            Condition::new(kind, false, AWAITING_APPROVAL, [&report.summary, &approval_request(plan)])
        }
        (None, Some(_)) if in_state(PlanState::Running).is_none() => {
            Condition::new(kind, false, "PlanRejected", [&report.summary])
        }
        (None, _) => Condition::new(kind, true, reason, [&report.summary]),
    })
}

fn findings(report: &Report, severity: Severity) -> Vec<&Finding> {
    report.findings.iter().filter(|finding| finding.code.severity() == severity).collect()
}

fn error(report: &Report) -> Option<Condition> {
    let blocking = findings(report, Severity::Blocking);
    Some(Condition::new(ERROR, true, &camel_case(blocking.first()?.code), blocking))
}

fn config(report: &Report) -> Option<Condition> {
    let plans: Vec<_> = report.plans.iter().filter(|plan| plan.subject != Subject::Topology).collect();
    let notices = findings(report, Severity::Notice);
    let reason = if plans.iter().any(|plan| plan.state == PlanState::Pending) {
        AWAITING_APPROVAL.into()
    } else {
        plans
            .first()
            .map(|plan| format!("Plan{}", camel_case(plan.state)))
            .or(notices.first().map(|it| camel_case(it.code)))?
    };
    let describe = |plan: &PlanBrief| match plan.state {
        PlanState::Pending => approval_request(plan),
        state => format!("plan {} ({}) is {state}", plan.id, plan.title),
    };
    let lines = plans.into_iter().map(describe).chain(notices.iter().map(ToString::to_string));
    Some(Condition::new(MANAGE_CONFIG, false, &reason, lines))
}

#[cfg(test)]
mod tests;
