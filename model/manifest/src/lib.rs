//! couchbase.com/v2 manifests: reading, validation and CRDs. No I/O.

mod blueprint;
pub mod quantity;
mod reading;

pub use blueprint::{Blueprint, LoggingSidecar, Mount, StoragePaths, Volume};
pub use reading::{Reading, read_cluster};

/// The `apiVersion` of every kind.
pub const API_VERSION: &str = "couchbase.com/v2";
pub const CLUSTER_KIND: &str = "CouchbaseCluster";
pub const BUCKET_KIND: &str = "CouchbaseBucket";
/// Every kind that `spec.buckets.selector` selects from.
pub const BUCKET_KINDS: [&str; 3] = [BUCKET_KIND, "CouchbaseEphemeralBucket", "CouchbaseMemcachedBucket"];
