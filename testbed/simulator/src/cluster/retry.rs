//! The server's own retry of a failed rebalance, which is off by default.

use super::{Cluster, Job, RebalanceRequest};
use crate::Millis;
use crate::env::Env;

#[derive(Clone)]
pub struct PendingRetry {
    pub id: String,
    pub at: Millis,
    pub request: RebalanceRequest,
    /// How many retries came before this one.
    pub attempts: u64,
}

impl Cluster {
    pub(super) fn schedule_retry(&mut self, job: &Job, env: &Env) {
        let settings = &self.config.retry_rebalance;
        let allowed = |(_, attempts): &(_, u64)| settings.enabled && *attempts < settings.max_attempts;
        self.pending_retry = job.retry.clone().filter(allowed).map(|(mut request, attempts)| {
            // The failed run may have removed the failed-over nodes already.
            let listed = |name: &String| self.config.find(crate::erlang::host(name)).is_some();
            request.known.retain(listed);
            request.eject.retain(listed);
            PendingRetry {
                id: job.id.clone(),
                at: env.now + settings.after_time_period * 1_000,
                request,
                attempts,
            }
        });
    }

    pub(super) fn run_retry(&mut self, env: &mut Env) {
        if self.orchestrator().is_none() {
            return;
        }
        if let Some(retry) = self.pending_retry.take_if(|retry| env.due(retry.at))
            && self.start_rebalance(retry.request, (retry.id.clone(), retry.attempts + 1), env).is_err()
        {
            self.log(env, "auto_rebalance", 0, format!("Retry of rebalance with Id {} cancelled.", retry.id));
        }
    }
}
