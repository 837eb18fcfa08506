//! A client for Couchbase Server's cluster manager.
