//! Carries steps out.

use std::collections::BTreeSet;

use ballast_model::{Config, RefusalKind, Service};

/// What `Initialise` and `AddNode` need beyond the step itself. Other steps take the default.
#[derive(Clone, Debug, Default)]
pub struct Context {
    /// `Spec::config`, for the quotas, name and index storage mode of a new cluster.
    pub config: Config,
    /// Of the member that the step names.
    pub services: BTreeSet<Service>,
    pub paths: StoragePaths,
}

/// Where a member keeps its files. What is not given stays at the server's default.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct StoragePaths {
    pub data: Option<String>,
    pub index: Option<String>,
    pub analytics: Vec<String>,
}

/// Why a step did not reach its goal.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[error("{message}")]
pub struct Failure {
    pub kind: RefusalKind,
    /// One printable line, in the server's own words where it gave any.
    pub message: String,
}
