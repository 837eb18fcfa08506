//! One thing worth an Event and a line in the log. No I/O.

use ballast_model::{ConfigObject, RebalanceOutcome, Step, text};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Note {
    pub is_warning: bool,
    pub reason: String,
    pub message: String,
}

impl Note {
    pub(super) fn normal(reason: &str, message: &str) -> Self {
        Self { is_warning: false, reason: reason.into(), message: text::printable(message) }
    }

    pub(super) fn warning(reason: &str, message: &str) -> Self {
        Self { is_warning: true, ..Self::normal(reason, message) }
    }

    /// Under the official operator's reason where it has one, since people alert on those.
    pub fn of_success(step: &Step, why: &str) -> Option<Self> {
        let message = format!("{step}: {why}");
        let (normal, warning) =
            (|reason| Self::normal(reason, &message), |reason| Self::warning(reason, &message));
        Some(match step {
            Step::CreateServices => normal("ServiceCreated"),
            Step::CreateMember { .. } => normal("MemberCreated"),
            Step::CreatePod { .. } => normal("PodCreated"),
            Step::DeletePod { .. } => normal("PodDeleted"),
            Step::DeleteMember { .. } => normal("MemberRemoved"),
            Step::Initialise { .. } | Step::AddNode { .. } => normal("NewMemberAdded"),
            Step::FailOver { .. } => warning("MemberFailedOver"),
            Step::Recover { .. } => normal("MemberRecovered"),
            Step::Eject { .. } => normal("MemberEjected"),
            Step::Retire { .. } => normal("MemberRetired"),
            Step::Rebalance { .. } => normal("RebalanceStarted"),
            Step::StopRebalance => normal("RebalanceStopped"),
            Step::ConcludeRebalance { outcome: RebalanceOutcome::Succeeded } => normal("RebalanceCompleted"),
            Step::ConcludeRebalance { outcome: RebalanceOutcome::Failed { reason } } => {
                Self::warning("RebalanceIncomplete", &format!("{step}: {reason}"))
            }
            Step::RebuildLedger { .. } => normal("ClusterResumed"),
            Step::StartAgain => warning("StartedAgain"),
            Step::CreateBucket { .. } => normal("BucketCreated"),
            Step::Configure { object: ConfigObject::Bucket(_), .. } => normal("BucketEdited"),
            Step::Configure { .. } => normal("ClusterSettingsEdited"),
            Step::AcceptSpec { .. }
            | Step::RecordCluster { .. }
            | Step::RecordFormed
            | Step::OpenGate { .. }
            | Step::MarkRetired { .. }
            | Step::ResetAttempts => return None,
        })
    }

    pub fn of_failure(step: &Step, message: &str) -> Self {
        let reason = match step {
            Step::CreateMember { .. } | Step::CreatePod { .. } => "MemberCreationFailed",
            Step::AddNode { .. } => "FailedAddNode",
            Step::Recover { .. } => "FailedAddBackNode",
            _ => "ReconciliationFailed",
        };
        Self::warning(reason, &format!("the step \"{step}\" failed: {message}"))
    }
}
