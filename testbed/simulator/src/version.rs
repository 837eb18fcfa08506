//! Server releases and cluster compatibility levels.

use std::fmt;

use serde::{Deserialize, Serialize};

/// A release of Couchbase Server Enterprise Edition in the 7.0, 7.1, 7.2, 7.6 or 8.0 series.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Version {
    major: u8,
    minor: u8,
    patch: u8,
}

/// An image whose tag names no release that is simulated.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct UnknownVersion(String);

impl fmt::Display for UnknownVersion {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "the tag of {:?} names no release in the 7.0, 7.1, 7.2, 7.6 or 8.0 series", self.0)
    }
}

impl std::error::Error for UnknownVersion {}

impl Version {
    /// Reads an image reference or a bare tag: `couchbase/server:7.6.8`, `enterprise-7.1.4`, `7.2.4-1`.
    pub fn from_image(image: &str) -> Result<Self, UnknownVersion> {
        let named = image.split('@').next().unwrap_or(image);
        let tag = named.rsplit(':').next().unwrap_or(named);
        tag.split('-').find_map(Self::from_numbers).ok_or_else(|| UnknownVersion(image.to_owned()))
    }

    fn from_numbers(text: &str) -> Option<Self> {
        let numbers = text.split('.').map(|part| part.parse().ok()).collect::<Option<Vec<u8>>>()?;
        let [major, minor, patch] = numbers[..] else { return None };
        matches!((major, minor), (7, 0 | 1 | 2 | 6) | (8, 0)).then_some(Self { major, minor, patch })
    }

    /// The highest level that this release supports, which also names its series.
    pub(crate) fn level(self) -> Level {
        Level(self.major, self.minor)
    }

    /// The lowest level of a cluster that this release will join.
    pub(crate) fn lowest_level(self) -> Level {
        match (self.major, self.minor, self.patch) {
            (7, 0, _) => Level(6, 0),
            (7, 1, _) | (7, 2, ..4) => Level(6, 5),
            (7, ..) => Level::V7_1,
            _ => Level::V7_2,
        }
    }

    /// As the server reports it. Every release carries the build number of the recorded one.
    pub(crate) fn reported(self) -> String {
        format!("{self}-7151-enterprise")
    }
}

impl fmt::Display for Version {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}.{}.{}", self.major, self.minor, self.patch)
    }
}

/// A cluster compatibility level.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(crate) struct Level(u8, u8);

impl Level {
    pub const V7_0: Self = Self(7, 0);
    pub const V7_1: Self = Self(7, 1);
    pub const V7_2: Self = Self(7, 2);
    pub const V7_6: Self = Self(7, 6);
    pub const V8_0: Self = Self(8, 0);

    /// `clusterCompatibility`.
    pub fn number(self) -> u32 {
        u32::from(self.0) << 16 | u32::from(self.1)
    }
}

impl fmt::Display for Level {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}.{}", self.0, self.1)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_version_is_read_from_the_tag() {
        for image in ["7.1.4", "enterprise-7.1.4", "host:5000/couchbase/server:7.1.4-2@sha256:00"] {
            assert_eq!(Version::from_image(image).map(|v| v.to_string()), Ok("7.1.4".into()), "{image}");
        }
    }

    #[test]
    fn a_tag_without_a_simulated_release_is_refused() {
        for image in ["couchbase/server", "couchbase/server:latest", "6.6.5", "7.3.0", "7.6"] {
            assert!(Version::from_image(image).is_err(), "{image}");
        }
    }
}
