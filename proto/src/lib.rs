//! Ballast's gRPC API: the generated code in [`v1`], typed values for both ends, and the connection file.
//!
//! Every message that has a counterpart here or in the model converts with `into()` and back with
//! `try_into()`. A [`Malformed`] error names the field, and `?` turns it into a [`tonic::Status`].

mod connection;
mod convert;
mod stream;
mod views;

pub use connection::{Connection, ConnectionError};
pub use convert::{Malformed, required};
pub use stream::{AgentMessage, ControlMessage, Order, OrderedStep, StepEnd, StepResult};
pub use views::{AgentInfo, ClusterView, PlanView};

use std::time::Duration;

/// The name in the control plane's certificate, whatever address it is reached at.
pub const SERVER_NAME: &str = "ballast-controlplane";

/// The largest message that either end sends or takes. Set it on every client and service.
pub const MESSAGE_BYTES_MAX: usize = 16 << 20;

/// How often each end pings an idle connection.
pub const KEEPALIVE_INTERVAL: Duration = Duration::from_secs(10);

/// How long a ping may go unanswered before the connection counts as dead.
pub const KEEPALIVE_TIMEOUT: Duration = Duration::from_secs(10);

/// The code generated from `ballast/v1/*.proto`.
#[expect(clippy::large_enum_variant, reason = "messages are converted as soon as they arrive")]
pub mod v1 {
    tonic::include_proto!("ballast.v1");
}
