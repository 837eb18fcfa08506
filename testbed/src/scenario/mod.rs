//! Scenarios: short YAML files of what a user does and should see, played on a bed under the referee.

mod expect;
mod file;
mod library;
mod play;
mod probe;
mod suite;

pub use file::Scenario;
pub use play::{Player, tally};
pub use suite::{Args, SPEED, Stage, run};
