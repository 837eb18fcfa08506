//! Ballast's agent for one namespace: it observes, carries out the control plane's orders, and reports.

mod agent;
mod cluster;
#[cfg(test)]
mod fixtures;
mod kubernetes;
mod link;
mod publish;
mod render;

pub use agent::{Surroundings, run};
pub use link::{Dial, Incoming};
