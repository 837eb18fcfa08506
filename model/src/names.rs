//! Identifiers.

use std::{fmt, str::FromStr, sync::Arc};

use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

macro_rules! text_id {
    ($(#[$doc:meta])* $name:ident) => {
        $(#[$doc])*
        #[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
        #[serde(from = "String", into = "String")]
        pub struct $name(Arc<str>);

        impl $name {
            pub fn as_str(&self) -> &str {
                &self.0
            }
        }

        impl From<&str> for $name {
            fn from(text: &str) -> Self {
                Self(text.into())
            }
        }

        impl From<String> for $name {
            fn from(text: String) -> Self {
                Self(text.into())
            }
        }

        impl From<$name> for String {
            fn from(name: $name) -> Self {
                name.as_str().into()
            }
        }

        impl fmt::Display for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.pad(&self.0)
            }
        }
    };
}

text_id! {
    /// A member's pod name, `CLUSTER-NNNN`. A node that Ballast did not make goes by its host name.
    MemberName
}

text_id! {
    /// A short hash that stands for content which stays in the namespace.
    Fingerprint
}

text_id! {
    /// What a person types to name a plan.
    PlanId
}

impl MemberName {
    pub fn numbered(cluster: &str, number: u32) -> Self {
        format!("{cluster}-{number:04}").into()
    }

    /// The member's number, if this is a name that `cluster` gives out.
    pub fn number(&self, cluster: &str) -> Option<u32> {
        let number = self.0.strip_prefix(cluster)?.strip_prefix('-')?.parse().ok()?;
        (Self::numbered(cluster, number) == *self).then_some(number)
    }
}

impl Fingerprint {
    pub fn of(content: impl AsRef<[u8]>) -> Self {
        hex::encode(&Sha256::digest(content)[..8]).into()
    }
}

/// `SITE/NAMESPACE/NAME`.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(into = "String", try_from = "String")]
pub struct ClusterId {
    pub site: String,
    pub namespace: String,
    pub name: String,
}

impl ClusterId {
    /// Whether `suffix` is this cluster's `NAME`, `NAMESPACE/NAME` or whole id.
    pub fn ends_with(&self, suffix: &str) -> bool {
        let mut parts = [&self.name, &self.namespace, &self.site].into_iter();
        suffix.rsplit('/').all(|given| parts.next().is_some_and(|part| part == given))
    }
}

impl fmt::Display for ClusterId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}/{}/{}", self.site, self.namespace, self.name)
    }
}

impl FromStr for ClusterId {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        match text.split('/').collect::<Vec<_>>()[..] {
            [site, namespace, name] if ![site, namespace, name].contains(&"") => {
                Ok(Self { site: site.into(), namespace: namespace.into(), name: name.into() })
            }
            _ => Err(format!("{text:?} is not of the form SITE/NAMESPACE/NAME")),
        }
    }
}

/// Lets serde treat a type as the text that its `Display` and `FromStr` agree on.
macro_rules! serde_as_text {
    ($name:ty) => {
        impl From<$name> for String {
            fn from(value: $name) -> Self {
                value.to_string()
            }
        }

        impl TryFrom<String> for $name {
            type Error = String;

            fn try_from(text: String) -> Result<Self, String> {
                text.parse()
            }
        }
    };
}
pub(crate) use serde_as_text;

serde_as_text!(ClusterId);

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_cluster_is_named_by_whole_parts_from_the_end() {
        let id: ClusterId = "eu/shop/orders".parse().unwrap();
        assert!(["orders", "shop/orders", "eu/shop/orders"].iter().all(|suffix| id.ends_with(suffix)));
        assert!(!["ders", "eu/orders", "x/eu/shop/orders", ""].iter().any(|suffix| id.ends_with(suffix)));
    }

    #[test]
    fn only_names_that_a_cluster_gives_out_have_a_number() {
        assert_eq!(MemberName::from("cb-0012").number("cb"), Some(12));
        assert_eq!(MemberName::from("cb-12").number("cb"), None);
        assert_eq!(MemberName::from("cb-2-0001").number("cb"), None);
    }
}
