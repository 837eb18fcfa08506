//! What a kubelet knows about one pod.

use std::net::Ipv4Addr;

use k8s_openapi::apimachinery::pkg::apis::meta::v1::Time;

use super::needs::Obstacle;

/// From when to when a container ran.
#[derive(Clone, Debug)]
pub struct Span {
    pub started: Time,
    pub finished: Time,
}

#[derive(Clone, Debug)]
pub enum Stage {
    Waiting(Option<Obstacle>),
    Started(Time),
    /// The pod is being deleted, and its containers, if they ever started, are killed.
    Stopped(Option<Span>),
}

/// The server's container, where it differs from the pod's others.
#[derive(Clone, Debug, Default)]
pub struct ServerRun {
    /// Whether it has no readiness probe or passes it.
    pub ready: bool,
    pub restarts: i32,
    pub restarted: Option<Time>,
    /// The run that last ended in a crash.
    pub crash: Option<Span>,
    /// Whether it has not been started since.
    pub down: bool,
}

#[derive(Clone, Debug)]
pub struct Run {
    pub host_address: Ipv4Addr,
    pub address: Ipv4Addr,
    pub admitted: Time,
    pub stage: Stage,
    pub server: ServerRun,
}
