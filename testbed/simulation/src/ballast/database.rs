//! The control plane's records, in memory.

use ballast_controlplane::{
    AgentId,
    store::{Batch, ClusterChange, Records, StepKey, StoreError, Summary},
};
use ballast_model::{ClusterId, Plan, PlanState, Report, Time};
use ballast_referee::{Channel, Fact};
use ballast_witness::ctl;
use futures::future::pending;
use serde_json::json;

use crate::stage::{Stage, pass, with};

/// Steps and ended plans are only ever read by people, and are not kept.
#[derive(Default)]
pub struct Database {
    cluster: Option<(ClusterId, Summary)>,
    pub open_plans: Vec<Plan>,
}

impl Database {
    /// What `ballastctl` would show.
    pub fn report(&self) -> Option<&Report> {
        self.cluster.as_ref().map(|(_, summary)| &summary.report)
    }
}

/// Of the control plane's run with this number.
pub struct Connection(pub u32);

#[tonic::async_trait]
impl Records for Connection {
    async fn restore(&self, _: Time) -> Result<(Vec<(ClusterId, Summary)>, Vec<Plan>), StoreError> {
        with(|stage| {
            let database = &stage.processes.database;
            Ok((database.cluster.iter().cloned().collect(), database.open_plans.clone()))
        })
    }

    async fn commit(&self, cluster: &ClusterId, batch: Batch<'_>) -> Result<Vec<StepKey>, StoreError> {
        if batch.is_empty() {
            return Ok(Vec::new());
        }
        let stored = with(|stage| {
            (stage.processes.control_plane == Some(self.0)).then(|| stage.commit(cluster, &batch))
        });
        let Some(latency) = stored else { return pending().await };
        pass(latency?).await;
        Ok(batch.new_steps.iter().map(|(plan, _)| StepKey { plan: plan.clone(), number: 0 }).collect())
    }

    async fn record_contact(&self, _: &AgentId, _: &str, _: Time) -> Result<(), StoreError> {
        Ok(())
    }
}

impl Stage {
    /// Returns how long the answer takes.
    fn commit(&mut self, cluster: &ClusterId, batch: &Batch) -> Result<u64, StoreError> {
        if self.troubles.database_failures > 0 {
            return Err(std::io::Error::from(std::io::ErrorKind::StorageFull).into());
        }
        batch.plans.iter().for_each(|plan| self.store_plan(plan));
        if let Some(change) = &batch.cluster {
            let new = match change {
                ClusterChange::Put(summary) => Some((cluster.clone(), Summary::clone(summary))),
                ClusterChange::Remove => None,
            };
            let old = std::mem::replace(&mut self.processes.database.cluster, new);
            let report = self.processes.database.report();
            if report != old.as_ref().map(|(_, summary)| &summary.report) {
                self.tell(Fact::Said(Channel::Cli, ctl::statement(&json!(report))));
            }
        }
        self.count_write(None);
        Ok(self.latency() / 4 + 1)
    }

    fn store_plan(&mut self, plan: &Plan) {
        let plans = &mut self.processes.database.open_plans;
        let place = plans.iter_mut().find(|old| old.id == plan.id);
        let old = place.map(|old| std::mem::replace(old, plan.clone()));
        plans.extend(old.is_none().then(|| plan.clone()));
        plans.retain(Plan::is_open);
        let became = |is: fn(&Plan) -> bool| is(plan) && !old.as_ref().is_some_and(is);
        if became(Plan::is_approved) {
            self.tell_of_approval(plan);
        }
        if !plan.is_open() {
            self.tell_of_end(plan.id.clone());
        }
        // A retry can take effect well after it was asked for.
        if old.as_ref().is_some_and(|old| old.retry_requested) != plan.retry_requested {
            self.tell(Fact::Retried);
        }
        if became(|plan| plan.state == PlanState::Pending) {
            self.notice_pending(plan);
        }
    }
}
