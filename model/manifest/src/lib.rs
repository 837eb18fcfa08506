//! couchbase.com/v2 manifests: reading, validation and CRDs. No I/O.

mod blueprint;
mod bucket;
mod cluster;
mod crd;
mod duration;
pub mod files;
pub mod labels;
pub mod limits;
mod metadata;
mod problems;
pub mod quantity;
mod reading;
mod schema;
mod values;

pub use blueprint::{Blueprint, LoggingSidecar, Mount, StoragePaths, Volume};
pub use crd::crds;
pub use reading::{Reading, read_cluster};

/// The `apiVersion` of every kind.
pub const API_VERSION: &str = "couchbase.com/v2";
pub const CLUSTER_KIND: &str = "CouchbaseCluster";
pub const BUCKET_KIND: &str = "CouchbaseBucket";
/// Every kind that `spec.buckets.selector` selects from.
pub const BUCKET_KINDS: [&str; 3] = [BUCKET_KIND, "CouchbaseEphemeralBucket", "CouchbaseMemcachedBucket"];
/// Every kind of [`API_VERSION`].
pub const KINDS: [&str; 17] = [
    CLUSTER_KIND,
    BUCKET_KIND,
    BUCKET_KINDS[1],
    BUCKET_KINDS[2],
    "CouchbaseAutoscaler",
    "CouchbaseBackup",
    "CouchbaseBackupRestore",
    "CouchbaseCollection",
    "CouchbaseCollectionGroup",
    "CouchbaseEncryptionKey",
    "CouchbaseGroup",
    "CouchbaseMigrationReplication",
    "CouchbaseReplication",
    "CouchbaseRoleBinding",
    "CouchbaseScope",
    "CouchbaseScopeGroup",
    "CouchbaseUser",
];
