//! Carries steps out. Each first looks whether its goal is reached, and judges its call by the state after it.

mod actor;
mod config;
mod failure;
mod join;
mod membership;
mod rebalance;

use std::collections::BTreeSet;

use actor::Actor;
use ballast_model::{Config, Service, Step};
pub use failure::Failure;

use crate::watch::Shared;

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

pub(crate) async fn perform(shared: &Shared, step: &Step, context: &Context) -> Result<(), Failure> {
    let actor = Actor(shared);
    match step {
        Step::Initialise { member } => actor.initialise(member, context).await,
        Step::AddNode { member, via } => actor.add_node(member, via, context).await,
        Step::FailOver { members, forced, .. } => actor.fail_over(members, *forced).await,
        Step::Recover { member, recovery } => actor.recover(member, *recovery).await,
        Step::Eject { member } => actor.eject(member).await,
        Step::Rebalance { moves } => actor.rebalance(moves).await,
        Step::StopRebalance => actor.stop_rebalance().await,
        Step::CreateBucket { name, values } => actor.create_bucket(name, values).await,
        Step::Configure { object, values } => actor.configure(object, values).await,
        _ => Err(Failure::rejected(format!("\"{step}\" is not a step for Couchbase Server"))),
    }
}
