//! Who a caller is. The answer is in its certificate, and nowhere else.

mod authority;

use std::fmt;

pub use authority::Authority;
use ballast_model::{ClusterId, text};
use x509_parser::{extensions::GeneralName, parse_x509_certificate};

const URI_SCHEME: &str = "ballast://";

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Identity {
    Admin { name: String },
    Agent(AgentId),
}

impl Identity {
    /// Reads a certificate that TLS has already verified.
    pub fn of_certificate(der: &[u8]) -> Option<Self> {
        let (_, certificate) = parse_x509_certificate(der).ok()?;
        match certificate.subject_alternative_name().ok()??.value.general_names[..] {
            [GeneralName::URI(uri)] => Self::from_uri(uri),
            _ => None,
        }
    }

    fn from_uri(uri: &str) -> Option<Self> {
        match uri.strip_prefix(URI_SCHEME)?.split('/').collect::<Vec<_>>()[..] {
            ["admin", name] if is_label(name) => Some(Self::Admin { name: name.into() }),
            ["agent", site, namespace] => AgentId::new(site, namespace).ok().map(Self::Agent),
            _ => None,
        }
    }

    fn uri(&self) -> String {
        match self {
            Self::Admin { name } => format!("{URI_SCHEME}admin/{name}"),
            Self::Agent(agent) => format!("{URI_SCHEME}agent/{agent}"),
        }
    }
}

impl fmt::Display for Identity {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Admin { name } => write!(f, "admin {name}"),
            Self::Agent(agent) => write!(f, "agent {agent}"),
        }
    }
}

/// A site and a namespace, both DNS labels.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct AgentId {
    site: String,
    namespace: String,
}

#[derive(Debug, thiserror::Error)]
#[error("the {what} \"{}\" is not valid: {rule}", text::quoted(name))]
pub struct InvalidName {
    what: &'static str,
    name: String,
    rule: &'static str,
}

impl AgentId {
    pub fn new(site: &str, namespace: &str) -> Result<Self, InvalidName> {
        let rule = "use 1 to 63 lower-case letters, digits and hyphens, with no hyphen first or last";
        match [("site", site), ("namespace", namespace)].into_iter().find(|(_, name)| !is_label(name)) {
            Some((what, name)) => Err(InvalidName { what, name: name.into(), rule }),
            None => Ok(Self { site: site.into(), namespace: namespace.into() }),
        }
    }

    pub fn site(&self) -> &str {
        &self.site
    }

    pub fn namespace(&self) -> &str {
        &self.namespace
    }

    /// The only way from a name in an agent's message to a cluster, so no agent can name another's.
    pub fn cluster(&self, name: &str) -> Result<ClusterId, InvalidName> {
        // Kubernetes limits the length of an object's whole name, not of its parts.
        if name.len() > 253 || !name.split('.').all(is_word) {
            return Err(InvalidName {
                what: "cluster name",
                name: name.into(),
                rule: "it is no Kubernetes name",
            });
        }
        Ok(ClusterId { name: name.into(), ..self.before_clusters() })
    }

    /// Sorts just before all of this agent's clusters.
    pub fn before_clusters(&self) -> ClusterId {
        ClusterId { site: self.site.clone(), namespace: self.namespace.clone(), name: String::new() }
    }

    pub fn owns(&self, cluster: &ClusterId) -> bool {
        cluster.site == self.site && cluster.namespace == self.namespace
    }
}

impl fmt::Display for AgentId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}/{}", self.site, self.namespace)
    }
}

fn is_label(text: &str) -> bool {
    text.len() <= 63 && is_word(text)
}

fn is_word(text: &str) -> bool {
    !text.is_empty()
        && text.trim_matches('-') == text
        && text.bytes().all(|byte| matches!(byte, b'a'..=b'z' | b'0'..=b'9' | b'-'))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn sites_and_namespaces_are_dns_labels() {
        assert!(AgentId::new("eu-1", &"n".repeat(63)).is_ok());
        for name in ["", "EU", "-eu", "eu-", "eu/shop", "eu.west", "é", "eu\n", &"n".repeat(64)] {
            assert!(AgentId::new(name, "shop").is_err() && AgentId::new("eu", name).is_err(), "{name:?}");
        }
    }

    #[test]
    fn only_a_whole_known_uri_is_an_identity() {
        let agent = Identity::Agent(AgentId::new("eu", "shop").unwrap());
        assert_eq!(Identity::from_uri(&agent.uri()), Some(agent));
        for uri in ["ballast://admin/", "ballast://agent/eu", "ballast://agent/eu/shop/x", "other://admin/a"]
        {
            assert_eq!(Identity::from_uri(uri), None, "{uri}");
        }
    }
}
