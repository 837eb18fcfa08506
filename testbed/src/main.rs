//! Real Kubernetes, a simulated Couchbase Server and a referee.

fn main() {}
