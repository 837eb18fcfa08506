//! The faults that a bed can suffer, as typed after `ballast-testbed fault` and in scenario files.

use std::fmt;
use std::str::FromStr;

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
    /// Make servers take this long to warm their buckets up when they next start
    SlowWarmup {
        /// A pod, or a cluster for all its present and future pods
        #[arg(value_name = "NS/NAME")]
        target: Name,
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
    /// Lift the faults on one pod or cluster; with no name, lift all and start whatever is stopped
    Clear {
        #[arg(value_name = "NS/NAME")]
        #[serde(default)]
        target: Option<Name>,
    },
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
