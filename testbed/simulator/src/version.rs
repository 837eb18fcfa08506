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
}

impl fmt::Display for Version {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}.{}.{}", self.major, self.minor, self.patch)
    }
}
