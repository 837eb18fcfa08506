//! Real Kubernetes, a simulated Couchbase Server and a referee.

pub mod bed;
