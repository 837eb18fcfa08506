//! Everything that the agent does towards Couchbase Server's cluster manager, ns_server.
//!
//! Make one [`Client`] for the process and one [`Watcher`] for each cluster. Tell the watcher where the members
//! are with [`Targets`], read what it finds as a [`Sight`], and act with [`Watcher::perform`].

mod perform;
mod rest;
mod targets;
mod watch;
mod wire;

pub use perform::{Context, Failure, StoragePaths};
pub use rest::{CallError, Client, Request, Response, Transport};
pub use targets::{Credentials, Target, Targets};
pub use watch::{MemberSight, Sight, Watcher};

#[cfg(test)]
mod tests;
