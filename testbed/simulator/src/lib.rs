//! A simulated ns_server, the cluster manager of Couchbase Server, as a pure state machine.
//!
//! One [`World`] holds any number of nodes and the clusters that they form. It does no I/O and reads no
//! clock: the same seed and the same calls give the same answers. Its host runs this loop:
//!
//! 1. Call [`World::advance`] with the present virtual time.
//! 2. Apply what happened outside: [`World::boot`], [`World::kill`], [`World::request`] and so on.
//! 3. Collect [`World::take_replies`], [`World::take_port_changes`], [`World::take_disk_changes`] and
//!    [`World::take_happenings`].
//! 4. Sleep until [`World::next_wakeup`] or the next outside event.

mod api;
mod cluster;
mod config;
mod delays;
mod env;
mod erlang;
mod fault;
mod http;
mod node;
mod outbox;
mod truth;
mod version;
mod world;

pub use cluster::IndexRefusal;
pub use delays::Delays;
pub use fault::{Fault, Times};
pub use http::{Credentials, Reply, Request, RequestId, Response};
pub use node::{Disk, NodeConfig, NodeId};
pub use truth::{
    BucketTruth, ClusterTruth, Event, Happening, IndexTruth, MemberTruth, Membership, Operation, Outcome,
    RecoveryType, Status,
};
pub use version::{UnknownVersion, Version};
pub use world::World;

/// Virtual time, or a length of it, in milliseconds.
pub type Millis = u64;
