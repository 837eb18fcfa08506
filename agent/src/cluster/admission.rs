//! Which steps of an order may run, and what the ledger must say first. No I/O.

use ballast_manifest::Reading;
use ballast_model::{
    AdminSecret, Observation, Pace, Stage, Step, Time,
    guard::{self, Blocker},
};
use ballast_proto::{Order, StepResult};

use crate::kubernetes::ledger::Document;

#[derive(Debug)]
pub struct Admission {
    /// One for each step.
    pub verdicts: Vec<Result<(), Blocker>>,
    /// To be written before any step acts. Absent if the steps leave the ledger as it is.
    pub document: Option<Document>,
}

/// `cluster` is fresh, and `stored` and `reading` are what it was built from.
pub fn admit(
    order: &Order,
    mut cluster: Observation,
    stored: Option<&Document>,
    reading: &Reading,
    now: Time,
    pace: Pace,
) -> Admission {
    let stale = if order.uid != cluster.uid {
        Some("the order is for another resource of this name")
    } else {
        (order.revision != cluster.revision()).then_some(StepResult::STALE)
    };
    if let Some(why) = stale {
        return Admission { verdicts: vec![Err(Blocker::Outdated(why)); order.steps.len()], document: None };
    }
    let verdicts = order.steps.iter().map(|ordered| guard::admit(&ordered.step, &mut cluster, now, pace));
    Admission { verdicts: verdicts.collect(), document: next_document(&cluster, stored, reading) }
}

fn next_document(cluster: &Observation, stored: Option<&Document>, reading: &Reading) -> Option<Document> {
    let mut ledger = cluster.ledger().filter(|ledger| stored.is_none_or(|it| it.ledger != **ledger))?.clone();
    ledger.revision = ledger.revision.saturating_add(1);
    let admin_secret = match &cluster.admin_secret {
        AdminSecret::Usable { name } => Some(name.clone()),
        _ => stored.and_then(|stored| stored.admin_secret.clone()).or_else(|| reading.admin_secret.clone()),
    };
    let known = reading.blueprints.iter().chain(stored.into_iter().flat_map(|stored| &stored.blueprints));
    Some(Document::new(ledger, known, admin_secret))
}

/// Whether the step's guard rests on what the servers say. If not, a member that hangs must not slow it.
pub fn needs_servers(step: &Step, cluster: &Observation) -> bool {
    let stage_of = |member| cluster.member(member).map(|member| member.record.stage);
    match step {
        Step::AcceptSpec { .. }
        | Step::RebuildLedger { .. }
        | Step::MarkRetired { .. }
        | Step::CreateServices
        | Step::ResetAttempts
        | Step::RecordFormed => false,
        Step::CreateMember { .. } | Step::DeleteMember { .. } => cluster.is_initialised(),
        Step::CreatePod { member } => cluster.is_initialised() && stage_of(member) == Some(Stage::New),
        Step::DeletePod { member } => cluster.is_initialised() && stage_of(member) >= Some(Stage::Retired),
        _ => true,
    }
}

#[cfg(test)]
mod tests;
