//! The faults that a bed can suffer, as typed after `ballast-testbed fault` and in scenario files.

use std::fmt;
use std::str::FromStr;

use anyhow::ensure;
use serde::{Deserialize, Serialize};

/// One thing done to a running bed. In YAML and JSON the variant's name is the only key of a map, as in
/// `fail-rebalance: {cluster: cb, times: 5, reason: not_all_nodes_are_ready_yet}` or `kill-agent: {}`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, clap::Subcommand)]
#[serde(rename_all = "kebab-case", rename_all_fields = "kebab-case", deny_unknown_fields)]
pub enum Fault {
    /// Make a cluster's next rebalances fail after they have started
    FailRebalance {
        /// The Couchbase cluster, which need not exist yet
        #[arg(value_name = "NS/NAME")]
        cluster: Name,
        /// How many rebalances fail [default: 1]
        #[arg(long, value_name = "N", conflicts_with = "forever", value_parser = clap::value_parser!(u32).range(1..))]
        #[serde(default)]
        times: Option<u32>,
        /// Fail every rebalance until the fault is cleared
        #[arg(long)]
        #[serde(default)]
        forever: bool,
        /// The Erlang atom that the server gives as the reason
        #[arg(long, value_name = "ATOM")]
        reason: String,
    },
    /// Leave pods Running, but let nothing that is sent to port 8091 be answered
    BlockPort {
        /// A pod, or a cluster for all its present and future pods
        #[arg(value_name = "NS/NAME")]
        target: Name,
    },
    /// Keep pods' DNS names from resolving
    WithholdDns {
        /// A pod, or a cluster for all its present and future pods
        #[arg(value_name = "NS/NAME")]
        target: Name,
    },
    /// Cut a Couchbase node off from its peers and clients, while Kubernetes sees nothing wrong
    CutOff {
        #[arg(value_name = "NS/POD")]
        pod: Name,
    },
    /// End a pod's server container with exit code 137; the pod's restart policy decides what follows
    Crash {
        #[arg(value_name = "NS/POD")]
        pod: Name,
    },
    /// Make servers take this much longer to load each bucket
    SlowWarmup {
        /// A pod, or a cluster for all its present and future pods
        #[arg(value_name = "NS/NAME")]
        target: Name,
        /// Simulated seconds, which --speed divides
        #[arg(long, value_name = "N")]
        seconds: u32,
    },
    /// Make a cluster's rebalances take this much longer
    SlowRebalance {
        #[arg(value_name = "NS/NAME")]
        cluster: Name,
        /// Simulated seconds, which --speed divides
        #[arg(long, value_name = "N")]
        seconds: u32,
    },
    /// Stop a host's kubelet: its lease lapses and its pods run on, unreported and undeletable
    StopKubelet { host: String },
    /// Start a stopped kubelet again
    StartKubelet { host: String },
    /// Kill the agent with SIGKILL and start it again at once
    KillAgent {
        /// Leave it down until start-agent
        #[arg(long)]
        #[serde(default)]
        stay_down: bool,
    },
    /// Start the agent if it is down
    StartAgent {},
    /// Kill the control plane with SIGKILL and start it again at once
    KillControlplane {
        /// Leave it down until start-controlplane
        #[arg(long)]
        #[serde(default)]
        stay_down: bool,
    },
    /// Start the control plane if it is down
    StartControlplane {},
    /// Lift the faults that were aimed at a name; with no name, lift all and start whatever is stopped
    #[command(visible_alias = "heal")]
    Clear {
        #[arg(value_name = "NS/NAME")]
        #[serde(default)]
        target: Option<Name>,
    },
}

impl Fault {
    /// Refuses what the types let through.
    pub fn check(&self) -> anyhow::Result<()> {
        if let Self::FailRebalance { times, forever, reason, .. } = self {
            ensure!(!(*forever && times.is_some()), "give either times or forever, not both");
            ensure!(*times != Some(0), "times must be at least 1");
            ensure!(
                is_atom(reason),
                "the reason must be an Erlang atom such as not_all_nodes_are_ready_yet: \
                 up to 255 letters, digits and '_', the first a lower-case letter"
            );
        }
        Ok(())
    }

    /// The pod or cluster at which the fault stays aimed until it is cleared.
    pub(super) fn lasting_target(&self) -> Option<&Name> {
        match self {
            Self::FailRebalance { cluster: target, .. }
            | Self::SlowRebalance { cluster: target, .. }
            | Self::BlockPort { target }
            | Self::WithholdDns { target }
            | Self::SlowWarmup { target, .. }
            | Self::CutOff { pod: target } => Some(target),
            Self::Crash { .. }
            | Self::StopKubelet { .. }
            | Self::StartKubelet { .. }
            | Self::KillAgent { .. }
            | Self::StartAgent {}
            | Self::KillControlplane { .. }
            | Self::StartControlplane {}
            | Self::Clear { .. } => None,
        }
    }
}

fn is_atom(text: &str) -> bool {
    text.len() <= 255
        && text.starts_with(|first: char| first.is_ascii_lowercase())
        && text.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_')
}

/// A namespaced name, written `NS/NAME`, or `NAME` in the namespace `default`.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct Name {
    pub namespace: String,
    pub name: String,
}

impl Name {
    pub fn new(namespace: impl Into<String>, name: impl Into<String>) -> Self {
        Self { namespace: namespace.into(), name: name.into() }
    }
}

impl FromStr for Name {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let (namespace, name) = text.split_once('/').unwrap_or((super::NAMESPACE, text));
        let is_name = |part: &str| {
            (1..=253).contains(&part.len())
                && part.bytes().all(|byte| matches!(byte, b'a'..=b'z' | b'0'..=b'9' | b'-' | b'.'))
        };
        if !is_name(namespace) || !is_name(name) {
            return Err(format!("{text:?} is not NAMESPACE/NAME in lower-case letters, digits, '-' and '.'"));
        }
        Ok(Self::new(namespace, name))
    }
}

impl TryFrom<String> for Name {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        text.parse()
    }
}

impl From<Name> for String {
    fn from(name: Name) -> Self {
        name.to_string()
    }
}

impl fmt::Display for Name {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{}/{}", self.namespace, self.name)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn checked(yaml: &str) -> anyhow::Result<Fault> {
        let fault: Fault = serde_saphyr::from_str(yaml)?;
        fault.check()?;
        Ok(fault)
    }

    #[test]
    fn a_name_without_a_namespace_is_in_default() {
        assert_eq!(
            checked("crash: {pod: cb-0}").unwrap(),
            Fault::Crash { pod: Name::new("default", "cb-0") }
        );
    }

    #[test]
    fn bad_faults_are_refused_with_the_cause() {
        for (yaml, cause) in [
            ("fail-rebalance: {cluster: cb, times: 0, reason: x}", "at least 1"),
            ("fail-rebalance: {cluster: cb, times: 1, forever: true, reason: x}", "not both"),
            ("fail-rebalance: {cluster: cb, reason: 'No atom'}", "Erlang atom"),
            ("fail-rebalance: {cluster: a/b/c, reason: x}", "NAMESPACE/NAME"),
            ("kill-agent: {stay: true}", "stay-down"),
        ] {
            let error = checked(yaml).unwrap_err().to_string();
            assert!(error.contains(cause), "{yaml}: {error}");
        }
    }
}
