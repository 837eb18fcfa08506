//! The planner, driven through `review` by a world in which steps do what is expected unless a test says
//! otherwise. Whether the real parts behave so is the testbed's business.

mod approval;
mod changes;
mod config;
mod diagnosis;
mod guards;
mod histories;
mod ledger;
mod members;
mod plans;
mod quirks;
mod refusals;
mod repairs;
mod resuming;
mod roster;
mod rules;
mod scene;
mod verbs;
mod world;
