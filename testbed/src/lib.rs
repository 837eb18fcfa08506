//! Real Kubernetes, a simulated Couchbase Server and a referee.

pub mod bed;
pub mod bench;
pub mod demo;
pub mod judge;
pub mod scenario;
pub mod simulate;
