//! What the user wants, reduced to what planning needs. Pod templates stay in the namespace.

use std::{
    collections::{BTreeMap, BTreeSet},
    fmt,
};

use serde::{Deserialize, Serialize};

use crate::{Config, Fingerprint};

/// A cluster's resources as the agent read them.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Wanted {
    /// Read even from a manifest that is otherwise invalid.
    pub paused: bool,
    /// The sum of the classes' sizes, likewise, as far as it can be read.
    pub nodes: u32,
    /// Absent when the CouchbaseCluster is invalid; `problems` then says why.
    pub spec: Option<Spec>,
    pub problems: Vec<Problem>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Spec {
    pub topology: Topology,
    /// Settings and valid buckets.
    pub config: Config,
    /// `spec.buckets.managed`.
    pub manages_buckets: bool,
    /// Buckets that are declared by a resource which Ballast cannot act on. They are left as they are.
    pub unusable_buckets: BTreeSet<String>,
}

/// Something in a manifest that Ballast cannot do as written.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Problem {
    pub kind: ProblemKind,
    /// `Kind/name`.
    pub object: String,
    /// A path such as `spec.servers[0].size`.
    pub field: String,
    pub message: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum ProblemKind {
    Invalid,
    /// A valid field that has no effect.
    NotActedOn,
    /// As `NotActedOn`, for a protection such as TLS. No new cluster is created without it.
    SecurityNotActedOn,
}

/// The part of a spec that decides which members exist.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Topology {
    /// Keyed by `definition.class`, so that the order in the manifest does not matter.
    pub classes: BTreeMap<String, Class>,
    pub recovery_policy: RecoveryPolicy,
}

impl Topology {
    /// Over all classes.
    pub const SIZE_MAX: usize = 200;

    pub fn fingerprint(&self) -> Fingerprint {
        let classes =
            self.classes.iter().map(|(name, c)| format!("{name:?} {} {};", c.size, c.definition.id));
        let prioritizes_uptime = self.recovery_policy == RecoveryPolicy::PrioritizeUptime;
        Fingerprint::of(format!("{}{prioritizes_uptime}", classes.collect::<String>()))
    }

    pub fn size(&self) -> usize {
        self.classes.values().map(|class| class.size as usize).sum()
    }

    /// How many members are to run `service`.
    pub fn size_of(&self, service: Service) -> usize {
        let classes = self.classes.values().filter(|class| class.definition.services.contains(&service));
        classes.map(|class| class.size as usize).sum()
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum RecoveryPolicy {
    #[default]
    PrioritizeDataIntegrity,
    PrioritizeUptime,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Class {
    pub size: u32,
    pub definition: Definition,
}

/// The summary of what a member is built from. A member whose `id` differs from its class's is out of date.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Definition {
    /// Covers only what the user controls, so a new release of Ballast replaces no pod.
    pub id: Fingerprint,
    pub class: String,
    pub services: BTreeSet<Service>,
    pub image: String,
    /// Absent when the image is given by digest alone.
    pub version: Option<Version>,
    /// Whether the node's state is on a claim, so that it outlives its pod.
    pub persistent: bool,
    /// How many claims a member has.
    pub claims: u32,
    /// A hash of each part that is set, by its name for people: `logging sidecar`, `resources`, `env`.
    pub aspects: BTreeMap<String, Fingerprint>,
}

impl Definition {
    /// What becomes different in moving from `self` to `next`, for people.
    pub fn changes_to(&self, next: &Self) -> Vec<String> {
        let image = (self.image != next.image).then(|| format!("image {} → {}", self.image, next.image));
        let aspects: BTreeSet<_> = self.aspects.keys().chain(next.aspects.keys()).collect();
        let others =
            aspects.into_iter().filter_map(|name| match (self.aspects.get(name), next.aspects.get(name)) {
                (old, new) if old == new => None,
                (None, _) => Some(format!("{name} added")),
                (_, None) => Some(format!("{name} removed")),
                _ => Some(format!("{name} changed")),
            });
        image.into_iter().chain(others).collect()
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Service {
    Data,
    Index,
    Query,
    Search,
    Eventing,
    Analytics,
}

impl Service {
    pub const ALL: [Self; 6] =
        [Self::Data, Self::Index, Self::Query, Self::Search, Self::Eventing, Self::Analytics];

    /// As manifests spell it.
    pub fn name(self) -> &'static str {
        match self {
            Self::Data => "data",
            Self::Index => "index",
            Self::Query => "query",
            Self::Search => "search",
            Self::Eventing => "eventing",
            Self::Analytics => "analytics",
        }
    }

    /// Whether something is lost with the last node that runs it.
    pub fn keeps_state(self) -> bool {
        self != Self::Query
    }
}

impl fmt::Display for Service {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

/// A server release, or with `patch` 0 a cluster's compatibility level.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Version {
    pub major: u32,
    pub minor: u32,
    pub patch: u32,
}

impl Version {
    pub const fn new(major: u32, minor: u32, patch: u32) -> Self {
        Self { major, minor, patch }
    }

    /// Finds `x.y.z` in an image tag or a node's version: `enterprise-7.1.4`, `7.2.2-6401-enterprise`.
    pub fn find_in(text: &str) -> Option<Self> {
        text.split(|c: char| !c.is_ascii_digit() && c != '.').find_map(|word| {
            let mut numbers = word.split('.').map(|number| number.parse().ok());
            Some(Self::new(numbers.next()??, numbers.next()??, numbers.next()??))
        })
    }

    /// The highest compatibility level that this release supports.
    pub fn level(self) -> Self {
        Self { patch: 0, ..self }
    }

    /// The lowest compatibility level of a cluster that this release will join.
    pub fn lowest_level(self) -> Self {
        let floors = [((8, 0, 0), (7, 2)), ((7, 2, 4), (7, 1)), ((7, 1, 0), (6, 5))];
        let floor = floors.into_iter().find(|(since, _)| (self.major, self.minor, self.patch) >= *since);
        floor.map_or(Self::default(), |(_, (major, minor))| Self::new(major, minor, 0))
    }
}

impl fmt::Display for Version {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}.{}.{}", self.major, self.minor, self.patch)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_release_joins_no_cluster_that_is_too_far_behind() {
        let lowest = |tag| Version::find_in(tag).map(|version| version.lowest_level().to_string()).unwrap();
        assert_eq!(
            ["7.1.0", "7.2.3", "7.2.4", "7.6.8", "8.0.0"].map(lowest),
            ["6.5.0", "6.5.0", "7.1.0", "7.1.0", "7.2.0"]
        );
    }

    #[test]
    fn versions_are_found_in_tags_and_compared_as_numbers() {
        assert_eq!(Version::find_in("enterprise-7.1.4"), Some(Version::new(7, 1, 4)));
        assert_eq!(Version::find_in("7.0.1-1"), Some(Version::new(7, 0, 1)));
        assert_eq!(Version::find_in("latest"), None);
        assert!(Version::find_in("7.6.10") > Version::find_in("7.6.9"));
    }
}
