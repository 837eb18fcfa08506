//! Settings and buckets: one table that says how each value is written, read back and risked.

use std::{collections::BTreeMap, fmt, str::FromStr};

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::{Risk, Version, names::serde_as_text};

/// Server parameters and their values, spelt as the server's forms take them.
pub type Values = BTreeMap<String, String>;

pub type Config = BTreeMap<ConfigObject, Values>;

/// The data service's quota, in [`ConfigObject::Pool`].
pub const DATA_QUOTA_MIB: &str = "memoryQuota";
/// In [`ConfigObject::Bucket`].
pub const BUCKET_QUOTA_MIB: &str = "ramQuotaMB";
/// In [`ConfigObject::Bucket`].
pub const BUCKET_REPLICAS: &str = "replicaNumber";
/// In [`ConfigObject::AutoFailover`].
pub const FAILOVER_TIMEOUT_S: &str = "timeout";

/// What one endpoint of the server configures.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(into = "String", try_from = "String")]
pub enum ConfigObject {
    /// `/pools/default`: the quotas and the cluster's name.
    Pool,
    AutoFailover,
    Indexes,
    Bucket(String),
}

impl ConfigObject {
    pub fn rows(&self) -> &'static [Row] {
        match self {
            Self::Pool => POOL,
            Self::AutoFailover => AUTO_FAILOVER,
            Self::Indexes => INDEXES,
            Self::Bucket(_) => BUCKET,
        }
    }

    /// Whether [`Self::read`] looks at this field of the document.
    pub fn reads(&self, field: &str) -> bool {
        self.rows().iter().any(|row| {
            let (path, end) = (row.read.pointer(), 1 + field.len());
            matches!(path.as_bytes().get(end), None | Some(b'/')) && path.get(1..end) == Some(field)
        })
    }

    /// Picks this object's values out of the document that the server returns for it.
    pub fn read(&self, document: &Value) -> Values {
        self.rows().iter().filter_map(|row| Some((row.param.into(), row.read.from(document)?))).collect()
    }
}

impl fmt::Display for ConfigObject {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Pool => f.write_str("cluster settings"),
            Self::AutoFailover => f.write_str("auto-failover settings"),
            Self::Indexes => f.write_str("index settings"),
            Self::Bucket(name) => write!(f, "bucket {name}"),
        }
    }
}

impl FromStr for ConfigObject {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let bucket = text.strip_prefix("bucket ").map(|name| Self::Bucket(name.into()));
        let settings =
            || [Self::Pool, Self::AutoFailover, Self::Indexes].into_iter().find(|o| o.to_string() == text);
        bucket.or_else(settings).ok_or_else(|| format!("{text:?} is no bucket or group of settings"))
    }
}

serde_as_text!(ConfigObject);

pub fn number(values: &Values, param: &str) -> Option<u64> {
    values.get(param)?.parse().ok()
}

pub struct Row {
    /// In the manifest, below `spec.cluster` or a bucket's `spec`.
    pub field: &'static str,
    pub param: &'static str,
    pub unit: &'static str,
    /// The lowest compatibility level that takes the parameter.
    pub since: Version,
    pub edit: Edit,
    /// The server wants it in every write to the object, changed or not.
    pub always_sent: bool,
    read: Read,
}

#[derive(Clone, Copy)]
pub enum Edit {
    /// Set at creation only.
    Fixed,
    Safe,
    /// For a change from the first value to the second: its risk and its consequence, unless it is safe.
    Judged(fn(&str, &str) -> Option<(Risk, &'static str)>),
}

/// Where the server's document has the value, as a JSON pointer, and in what form.
enum Read {
    Plain(&'static str),
    BytesAsMebibytes(&'static str),
    BoolAsDigit(&'static str),
    PresenceAsDigit(&'static str),
    /// A `couchbase` bucket reads back as `membase`.
    BucketType,
}

impl Read {
    fn pointer(&self) -> &'static str {
        match self {
            Self::Plain(at)
            | Self::BytesAsMebibytes(at)
            | Self::BoolAsDigit(at)
            | Self::PresenceAsDigit(at) => at,
            Self::BucketType => "/bucketType",
        }
    }

    fn from(&self, document: &Value) -> Option<String> {
        // `Value::pointer` unescapes each part, which takes longer than all the rest.
        let value = self.pointer().split('/').skip(1).try_fold(document, Value::get);
        match self {
            Self::Plain(_) => match value? {
                Value::String(text) => Some(text.clone()),
                value @ (Value::Number(_) | Value::Bool(_)) => Some(value.to_string()),
                _ => None,
            },
            Self::BytesAsMebibytes(_) => Some((value?.as_u64()? >> 20).to_string()),
            Self::BoolAsDigit(_) => Some(u8::from(value?.as_bool()?).to_string()),
            Self::PresenceAsDigit(_) => Some(u8::from(value.is_some()).to_string()),
            Self::BucketType => Some(value?.as_str()?.replace("membase", "couchbase")),
        }
    }
}

const fn row(field: &'static str, param: &'static str, read: Read) -> Row {
    Row { field, param, unit: "", since: Version::new(0, 0, 0), edit: Edit::Safe, always_sent: false, read }
}

impl Row {
    const fn unit(self, unit: &'static str) -> Self {
        Self { unit, ..self }
    }

    const fn since(self, major: u32, minor: u32) -> Self {
        Self { since: Version::new(major, minor, 0), ..self }
    }

    const fn edit(self, edit: Edit) -> Self {
        Self { edit, ..self }
    }

    const fn always_sent(self) -> Self {
        Self { always_sent: true, ..self }
    }
}

use Read::Plain;

const POOL: &[Row] = &[
    row("clusterName", "clusterName", Plain("/clusterName")),
    row("dataServiceMemoryQuota", DATA_QUOTA_MIB, Plain("/memoryQuota")).unit("Mi"),
    row("indexServiceMemoryQuota", "indexMemoryQuota", Plain("/indexMemoryQuota")).unit("Mi"),
    row("searchServiceMemoryQuota", "ftsMemoryQuota", Plain("/ftsMemoryQuota")).unit("Mi"),
    row("eventingServiceMemoryQuota", "eventingMemoryQuota", Plain("/eventingMemoryQuota")).unit("Mi"),
    row("analyticsServiceMemoryQuota", "cbasMemoryQuota", Plain("/cbasMemoryQuota")).unit("Mi"),
];

const AUTO_FAILOVER: &[Row] = &[
    row("auto-failover enabled", "enabled", Plain("/enabled")).always_sent(),
    row("autoFailoverTimeout", FAILOVER_TIMEOUT_S, Plain("/timeout")).unit("s").always_sent(),
    row("autoFailoverMaxCount", "maxCount", Plain("/maxCount")),
    row(
        "autoFailoverOnDataDiskIssues",
        "failoverOnDataDiskIssues[enabled]",
        Plain("/failoverOnDataDiskIssues/enabled"),
    )
    .always_sent(),
    // Declare it only with the switch on: the server ignores the period otherwise.
    row(
        "autoFailoverOnDataDiskIssuesTimePeriod",
        "failoverOnDataDiskIssues[timePeriod]",
        Plain("/failoverOnDataDiskIssues/timePeriod"),
    )
    .unit("s")
    .always_sent(),
];

const INDEXES: &[Row] = &[row("indexStorageSetting", "storageMode", Plain("/storageMode"))];

const BUCKET: &[Row] = &[
    row("kind", "bucketType", Read::BucketType).edit(Edit::Fixed),
    row("memoryQuota", BUCKET_QUOTA_MIB, Read::BytesAsMebibytes("/quota/rawRAM")).unit("Mi"),
    row("replicas", BUCKET_REPLICAS, Plain("/replicaNumber")).edit(Edit::Judged(fewer_replicas)),
    row("ioPriority", "threadsNumber", Plain("/threadsNumber")).unit(" threads").edit(Edit::Judged(restart)),
    row("evictionPolicy", "evictionPolicy", Plain("/evictionPolicy")).edit(Edit::Judged(restart)),
    row("conflictResolution", "conflictResolutionType", Plain("/conflictResolutionType")).edit(Edit::Fixed),
    row("enableFlush", "flushEnabled", Read::PresenceAsDigit("/controllers/flush")).edit(Edit::Judged(flush)),
    row("enableIndexReplica", "replicaIndex", Read::BoolAsDigit("/replicaIndex")).edit(Edit::Fixed),
    row("compressionMode", "compressionMode", Plain("/compressionMode")),
    row("minimumDurability", "durabilityMinLevel", Plain("/durabilityMinLevel"))
        .edit(Edit::Judged(durability)),
    row("maxTTL", "maxTTL", Plain("/maxTTL")).unit("s").edit(Edit::Judged(expiry)),
    row("storageBackend", "storageBackend", Plain("/storageBackend")).since(7, 1).edit(Edit::Fixed),
    row("rank", "rank", Plain("/rank")).since(7, 6),
];

fn fewer_replicas(old: &str, new: &str) -> Option<(Risk, &'static str)> {
    (new.parse::<u32>().ok() < old.parse().ok())
        .then_some((Risk::Disruptive, "fewer copies of the data are kept"))
}

fn restart(_old: &str, _new: &str) -> Option<(Risk, &'static str)> {
    Some((Risk::Disruptive, "the bucket restarts and is unavailable until it has warmed up"))
}

fn flush(_old: &str, new: &str) -> Option<(Risk, &'static str)> {
    (new == "1").then_some((Risk::Disruptive, "one call can then erase the bucket"))
}

fn durability(old: &str, new: &str) -> Option<(Risk, &'static str)> {
    let strength = |level| {
        ["none", "majority", "majorityAndPersistActive", "persistToMajority"].iter().position(|&l| l == level)
    };
    (strength(new) < strength(old))
        .then_some((Risk::Disruptive, "writes are acknowledged with less protection"))
}

fn expiry(old: &str, new: &str) -> Option<(Risk, &'static str)> {
    // Zero means never.
    let seconds = |text: &str| text.parse().ok().filter(|&seconds| seconds > 0).unwrap_or(u64::MAX);
    (seconds(new) < seconds(old)).then_some((Risk::Destructive, "documents expire sooner and are deleted"))
}
