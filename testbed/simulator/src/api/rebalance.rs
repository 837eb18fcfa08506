//! Starting, stopping and retrying a rebalance.

use serde_json::json;

use super::{Answer, Exchange, Halt, done, ok};
use crate::cluster::{RebalanceRefusal, RebalanceRequest};
use crate::version::Level;
use crate::{Event, Response, erlang};

impl From<RebalanceRefusal> for Halt {
    fn from(refusal: RebalanceRefusal) -> Self {
        let flag = |key: &str| Response::json(400, json!({ key: 1 }));
        Self::Refuse(match refusal {
            RebalanceRefusal::Mismatch => flag("mismatch"),
            RebalanceRefusal::NothingKept => Response::text(400, "No active nodes left"),
            RebalanceRefusal::NoDataNodes => flag("noKVNodesLeft"),
            RebalanceRefusal::DeltaNotPossible => flag("deltaRecoveryNotPossible"),
        })
    }
}

pub fn start(x: &mut Exchange) -> Answer {
    let form = &x.call.form;
    let request = RebalanceRequest {
        known: form.list("knownNodes").unwrap_or_default(),
        eject: form.list("ejectedNodes").unwrap_or_default(),
        delta_buckets: form.list("deltaRecoveryBuckets"),
    };
    if x.first_run {
        let [known, eject] = [&request.known, &request.eject]
            .map(|names| names.iter().map(|name| erlang::host(name).to_owned()).collect());
        x.announce(Event::RebalanceRequested { known, eject });
    }
    x.announced = true;
    if request.known.is_empty() {
        return Err(Response::json(400, json!({ "empty_known_nodes": 1 })).into());
    }
    if x.call.form.get("services").is_some() && x.release >= Level::V7_6 {
        let text =
            "Parameter \"services\" requires config profile flag allow_per_service_rebalance to be set.";
        return Err(Response::text(400, text).into());
    }
    x.cluster.assign_roles(&request)?;
    x.await_orchestrator()?;
    x.await_quorum(Response::unavailable())?;
    x.cluster.pending_retry = None;
    if x.cluster.job.is_some() {
        let text = "Not rebalancing because rebalance is already in progress.~n";
        x.cluster.log(x.env, "ns_orchestrator", 0, text.to_owned());
        return done();
    }
    let id = x.env.uuid();
    x.cluster.start_rebalance(request, (id.clone(), 0), x.env)?;
    if x.level() >= Level::V7_6 { ok(json!({ "rebalance_id": id })) } else { done() }
}

pub fn stop(x: &mut Exchange) -> Answer {
    x.await_orchestrator()?;
    if x.cluster.job.is_some() {
        x.cluster.stop_job("stopped by user".to_owned(), x.env);
    } else if x.cluster.config.is_flagged_running() {
        if x.call.form.get("allowUnsafe") != Some("true") {
            let text = "Cannot communicate to the orchestrator node. Stopping rebalance is unsafe.";
            return Err(Response::text(504, text).into());
        }
        x.await_quorum(Response::unavailable())?;
        x.cluster.edit().last_operation.iter_mut().for_each(|last| last.running = false);
    }
    done()
}

pub fn cancel_retry(x: &mut Exchange) -> Answer {
    let id = x.segment(2);
    x.cluster.pending_retry.take_if(|retry| retry.id == id);
    done()
}

pub fn pending_retry(x: &mut Exchange) -> Answer {
    let Some(retry) = &x.cluster.pending_retry else {
        return ok(json!({ "retry_rebalance": "not_pending" }));
    };
    ok(json!({
        "retry_rebalance": "pending", "rebalance_id": retry.id, "type": "rebalance",
        "attempts_remaining": x.cluster.config.retry_rebalance.max_attempts.saturating_sub(retry.attempts),
        "retry_after_secs": retry.at.saturating_sub(x.env.now) / 1_000,
        "known_nodes": retry.request.known, "eject_nodes": retry.request.eject,
        "delta_recovery_buckets": retry.request.delta_buckets.as_ref().map_or(json!("all"), |names| json!(names)),
    }))
}
