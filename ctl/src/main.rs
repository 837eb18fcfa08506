//! Inspect Ballast's clusters and approve its plans.

fn main() {}
