//! Ballast's agent for one namespace.

fn main() {}
