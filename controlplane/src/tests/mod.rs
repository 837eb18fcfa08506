//! A real server on loopback, with real TLS and a real database. Agent and planner are scripts.

mod access;
mod api;
mod orders;
mod restart;
mod rig;
pub mod script;
