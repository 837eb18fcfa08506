//! What stands between a cluster and its manifest.

use std::{fmt, str::FromStr};

use serde::{Deserialize, Serialize};

use crate::{Time, names::serde_as_text};

/// Normal slowness. At its deadline it ends, or becomes a finding.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Wait {
    pub object: String,
    /// A whole clause: `pod cb-0000 is running but 8091 does not answer`.
    pub what: String,
    pub since: Time,
    pub deadline: Time,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Finding {
    pub code: Code,
    pub object: String,
    /// The figures, and the other system's own words.
    pub evidence: String,
    pub remedy: String,
    pub since: Time,
}

impl fmt::Display for Finding {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: {}. {}", self.code, self.evidence.trim_end_matches('.'), self.remedy)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Severity {
    /// Worth knowing; it holds nothing up.
    Notice,
    /// Something that the manifest asks for will not happen until the cause is removed.
    Blocking,
}

macro_rules! codes {
    ($($variant:ident $name:literal $severity:ident $meaning:literal,)*) => {
        /// The stable name of a kind of finding.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
        #[serde(into = "String", try_from = "String")]
        pub enum Code {
            $(#[doc = $meaning] $variant,)*
        }

        impl Code {
            pub const ALL: &[Self] = &[$(Self::$variant,)*];

            pub fn name(self) -> &'static str {
                match self { $(Self::$variant => $name,)* }
            }

            pub fn severity(self) -> Severity {
                match self { $(Self::$variant => Severity::$severity,)* }
            }

            pub fn meaning(self) -> &'static str {
                match self { $(Self::$variant => $meaning,)* }
            }
        }
    };
}

codes! {
    InvalidManifest "invalid-manifest" Blocking "A resource is invalid, and is left as it is on the server.",
    ChangeRefused "change-refused" Blocking "The edit cannot be made to a cluster that exists.",
    SecurityUnsupported "security-unsupported" Blocking "A new cluster asks for a protection that Ballast cannot give.",
    FieldNotActedOn "field-not-acted-on" Notice "A valid field is set and has no effect.",
    AdminSecretUnusable "admin-secret-unusable" Blocking "The admin Secret is missing or incomplete.",
    CredentialsRejected "credentials-rejected" Blocking "The server refuses the admin Secret's credentials.",
    LedgerUnusable "ledger-unusable" Blocking "The ledger cannot be read, or belongs to another resource.",
    LeftoverMembers "leftover-members" Blocking "Pods or claims of this name exist that no ledger accounts for, and none can be rebuilt.",
    ClaimsKept "claims-kept" Notice "Claims of a former member were kept, as they may hold its logs or the only copy of some data.",
    ClaimDoomed "claim-doomed" Blocking "A running member's claim is being deleted, or has lost its volume.",
    ReplicasMissing "replicas-missing" Notice "A bucket has fewer copies than it asks for, and no rebalance is about to restore them.",
    NoVolume "no-volume" Blocking "Nothing can satisfy a claim.",
    PodUnschedulable "pod-unschedulable" Blocking "The scheduler finds no host for a pod.",
    PodNotStarting "pod-not-starting" Blocking "A pod's containers do not start.",
    PodUnreachable "pod-unreachable" Blocking "A pod runs and its server does not answer.",
    PodKeepsFailing "pod-keeps-failing" Blocking "A member's pod has been recreated as often as its budget allows.",
    NameUnresolved "name-unresolved" Blocking "A member's DNS name does not resolve.",
    WrongNode "wrong-node" Blocking "What answers at a pod's address is not the member.",
    UnknownNode "unknown-node" Blocking "The cluster has a node that Ballast did not add.",
    MemberDown "member-down" Blocking "A member is down and cannot be failed over.",
    ReplacementsKeepFailing "replacements-keep-failing" Blocking "Two new members for one place were lost.",
    RebalanceKeepsFailing "rebalance-keeps-failing" Blocking "A rebalance has failed as often as its budget allows.",
    QuotaExceeded "quota-exceeded" Blocking "The buckets do not fit in the data service's quota.",
    BucketUndeclared "bucket-undeclared" Notice "Buckets are managed, and the server has one that no resource declares.",
    StepRefused "step-refused" Blocking "Kubernetes or the server keeps refusing a step.",
    PlanRejected "plan-rejected" Blocking "A person rejected the plan that the cluster needs.",
    Stalled "stalled" Blocking "A wait has passed its deadline.",
}

impl fmt::Display for Code {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

impl FromStr for Code {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let code = Self::ALL.iter().find(|code| code.name() == text);
        code.copied().ok_or_else(|| format!("{text:?} is not a finding code"))
    }
}

serde_as_text!(Code);

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_manual_lists_every_code_with_its_meaning() {
        let row = |code: &Code| {
            let severity = if code.severity() == Severity::Blocking { "yes" } else { "no" };
            format!("| `{code}` | {severity} | {} |\n", code.meaning())
        };
        let table: String = Code::ALL.iter().map(row).collect();
        assert!(
            include_str!("../../docs/findings.md").ends_with(&table),
            "docs/findings.md must end:\n{table}"
        );
    }
}
