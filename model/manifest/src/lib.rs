//! couchbase.com/v2 manifests: reading, validation and CRDs.
