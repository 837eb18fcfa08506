//! Which cluster to talk to, and where its members are.

use std::{collections::BTreeMap, net::IpAddr};

use ballast_model::{MemberName, RebalanceIntent};
use secrecy::{ExposeSecret, SecretString};

/// What Kubernetes and the ledger say about one cluster.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Targets {
    /// The CouchbaseCluster's name.
    pub cluster: String,
    pub namespace: String,
    /// From the ledger. There is no view without it.
    pub uuid: Option<String>,
    /// Without them, a member that has an address is not asked.
    pub credentials: Option<Credentials>,
    pub members: BTreeMap<MemberName, Target>,
    /// The ledger's rebalance in flight.
    pub rebalance: Option<RebalanceIntent>,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Target {
    /// Absent while there is no pod.
    pub pod_uid: Option<String>,
    /// The pod's address, while the pod is running.
    pub address: Option<IpAddr>,
    /// It is still probed, but never gives the view or takes a call.
    pub retired: bool,
    /// It founded the cluster or was rebalanced in, so it is not expected to be blank.
    pub has_joined: bool,
}

/// The cluster's administrator.
#[derive(Clone, Debug)]
pub struct Credentials {
    pub username: String,
    pub password: SecretString,
}

impl PartialEq for Credentials {
    fn eq(&self, other: &Self) -> bool {
        self.username == other.username && self.password.expose_secret() == other.password.expose_secret()
    }
}
