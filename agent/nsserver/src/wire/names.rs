//! What the server calls members and services.

use std::collections::BTreeSet;

use ballast_model::{MemberName, Service, text};

use crate::Targets;

/// Translates between a member's name and `POD.CLUSTER.NAMESPACE.svc`.
#[derive(Clone, Debug)]
pub(crate) struct Naming {
    domain: String,
}

impl Naming {
    pub fn of(targets: &Targets) -> Self {
        Self { domain: format!(".{}.{}.svc", targets.cluster, targets.namespace) }
    }

    pub fn host(&self, member: &MemberName) -> String {
        format!("{member}{}", self.domain)
    }

    /// From `ns_1@HOST`.
    pub fn of_node(&self, otp_node: &str) -> MemberName {
        self.of_host(otp_node.split_once('@').map_or(otp_node, |(_, host)| host))
    }

    /// From `HOST:PORT`, where an IPv6 host is in brackets.
    pub fn of_server(&self, server: &str) -> MemberName {
        self.of_host(server.rsplit_once(':').map_or(server, |(host, _)| host).trim_matches(['[', ']']))
    }

    fn of_host(&self, host: &str) -> MemberName {
        text::quoted(host.strip_suffix(&self.domain).unwrap_or(host)).into()
    }
}

/// The value of a `services` field.
pub(crate) fn services(services: &BTreeSet<Service>) -> String {
    let names = services.iter().map(|service| match service {
        Service::Data => "kv",
        Service::Index => "index",
        Service::Query => "n1ql",
        Service::Search => "fts",
        Service::Eventing => "eventing",
        Service::Analytics => "cbas",
    });
    names.collect::<Vec<_>>().join(",")
}
