//! The pure planner. [`next`] decides, the forecast unfolds that decision over time, and [`review`] turns
//! both into plans, orders and a report.

mod decision;
mod forecast;
mod lifecycle;
mod patience;
mod roster;
mod rules;
#[cfg(test)]
mod tests;

pub use decision::{Decision, Held, Overdue, Proposal};
pub use lifecycle::{Case, Order, Review, VerbError, abandon, approve, reject, retry, review};
pub use rules::{next, rule_names};
