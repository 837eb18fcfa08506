//! Ballast's control plane: it hears from agents, plans, keeps approvals and gives orders.
//!
//! A [`Server`] is the whole of it. A [`fleet::Fleet`] is the part that decides, which runs on any
//! [`store::Records`] and any streams.

mod api;
mod clock;
mod data_dir;
pub mod fleet;
mod identity;
mod server;
pub mod store;
#[cfg(test)]
mod tests;

pub use identity::AgentId;
pub use server::{Options, Server};
