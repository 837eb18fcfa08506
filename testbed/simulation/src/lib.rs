//! Plays fault histories against Ballast's own code, in one process on a virtual clock.
//!
//! The agent and the control plane's fleet run unchanged. Around them are the simulated ns_server, a
//! Kubernetes and a database in memory, a person, and the referee. A seed draws a [`Script`], and a script
//! always plays out the same way.

mod ballast;
mod campaign;
mod events;
mod history;
mod judge;
mod kubernetes;
mod person;
mod script;
mod servers;
mod stage;
mod tally;
#[cfg(test)]
mod tests;

pub use campaign::{Campaign, Failed, Summary};
pub use history::{Outcome, narrate, play};
pub use script::Script;
pub use tally::Tally;
