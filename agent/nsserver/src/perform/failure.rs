//! Tells the refusals that pass from those that need somebody to change something.

use ballast_model::{MemberName, RefusalKind, text};

use crate::rest::CallError;

/// Why a step did not reach its goal.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[error("{message}")]
pub struct Failure {
    pub kind: RefusalKind,
    /// One printable line, in the server's own words where it gave any.
    pub message: String,
}

const UNRESOLVED: &[&str] = &["Unable to resolve", "Failed to resolve address", "nxdomain"];

/// The server gives these with the same status as it does a bad request.
const PASSING: &[&str] = &[
    // A joiner that is booting or restarting, or whose name still points to its previous pod.
    "Failed to connect to",
    "Failed to reach otp port",
    "Failed to obtain otp port",
    "Could not listen on address",
    "Got HTTP status",
    "happened during REST call",
    "Join completion call failed",
    "REST call returned invalid json",
    // A cluster that is busy.
    "while rebalance is in progress",
    "not provisioned nodes",
    "unfinished failover",
    // State that has moved since it was read.
    "Cluster uuid does not match",
    "Node is already part of cluster",
    "Inactive server given",
    "Unknown server given",
    "Server does not exist",
    "Cannot remove active server",
    "Requested resource not found",
];

impl Failure {
    fn new(kind: RefusalKind, message: &str) -> Self {
        Self { kind, message: text::quoted(message) }
    }

    pub(crate) fn transient(message: impl AsRef<str>) -> Self {
        Self::new(RefusalKind::Transient, message.as_ref())
    }

    pub(crate) fn rejected(message: impl AsRef<str>) -> Self {
        Self::new(RefusalKind::Rejected, message.as_ref())
    }

    pub(crate) fn of_call(callee: &MemberName, error: &CallError) -> Self {
        let CallError::Refused { status, words } = error else {
            return Self::transient(format!("{callee}: {error}"));
        };
        let says = |phrases: &[&str]| phrases.iter().any(|phrase| words.contains(phrase));
        // New credentials reach some members later than others, hence 401.
        let passes = matches!(status, 401 | 409 | 429 | 500..) || words == "mismatch" || says(PASSING);
        let kind = if says(UNRESOLVED) {
            RefusalKind::NameUnresolved
        } else if passes {
            RefusalKind::Transient
        } else {
            RefusalKind::Rejected
        };
        Self::new(kind, words)
    }
}
