//! What the fleet needs of a store.

use ballast_model::{ClusterId, Plan, Time};

use super::{Batch, StepKey, Store, StoreError, Summary};
use crate::identity::AgentId;

#[tonic::async_trait]
pub trait Records: Send + Sync {
    /// For start-up: every cluster, and the open plans.
    async fn restore(&self, now: Time) -> Result<(Vec<(ClusterId, Summary)>, Vec<Plan>), StoreError>;

    /// Returns once the batch is durable, with the keys of its new steps.
    async fn commit(&self, cluster: &ClusterId, batch: Batch<'_>) -> Result<Vec<StepKey>, StoreError>;

    async fn record_contact(&self, agent: &AgentId, version: &str, at: Time) -> Result<(), StoreError>;
}

#[tonic::async_trait]
impl Records for Store {
    async fn restore(&self, now: Time) -> Result<(Vec<(ClusterId, Summary)>, Vec<Plan>), StoreError> {
        self.give_up_running_steps(now).await?;
        Ok((self.clusters().await?, self.open_plans().await?))
    }

    async fn commit(&self, cluster: &ClusterId, batch: Batch<'_>) -> Result<Vec<StepKey>, StoreError> {
        Store::commit(self, cluster, batch).await
    }

    async fn record_contact(&self, agent: &AgentId, version: &str, at: Time) -> Result<(), StoreError> {
        Store::record_contact(self, agent, version, at).await
    }
}
