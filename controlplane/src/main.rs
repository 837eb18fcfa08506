//! Ballast's control plane.

fn main() {}
