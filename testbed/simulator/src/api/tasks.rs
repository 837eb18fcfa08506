//! Progress, reports and the log.

use serde_json::{Value, json};

use super::pools::merge;
use super::{Answer, Exchange, Halt, ok};
use crate::cluster::Job;
use crate::version::Level;
use crate::{Millis, Operation, Response, erlang};

/// How long a node waits for the orchestrator to report progress.
const PROGRESS_LIMIT: Millis = 10_000;
const LOG_LIMIT: usize = 250;
const ID_LENGTH: usize = 32;

/// Whether the orchestrator fails to say what it is doing, which takes the whole time limit to find out.
fn is_unanswered(x: &mut Exchange) -> Result<bool, Halt> {
    let asks = x.cluster.config.is_flagged_running();
    if x.first_run && asks && x.cluster.is_route_stale(x.env.now) {
        let limit = x.call.query.get("rebalanceStatusTimeout").and_then(|text| text.parse().ok());
        x.call.ends_at = Some(x.since + limit.unwrap_or(PROGRESS_LIMIT).clamp(1_000, 120_000));
    }
    match x.call.ends_at {
        Some(at) if !x.env.due(at) => Err(Halt::Wait),
        ends_at => Ok(ends_at.is_some()),
    }
}

fn per_node(job: &Job, progress: f64) -> Value {
    job.hosts.iter().map(|host| (erlang::otp(host), json!({ "progress": progress }))).collect()
}

fn error_message(x: &Exchange) -> Value {
    let error = x.cluster.config.last_operation.as_ref().and_then(|last| last.error.as_ref());
    error.map_or(json!({}), |error| json!({ "errorMessage": error }))
}

pub fn list(x: &mut Exchange) -> Answer {
    let unanswered = is_unanswered(x)?;
    let last = x.cluster.config.last_operation.as_ref();
    let job = x.cluster.job.as_ref().filter(|_| !unanswered);
    let mut task = json!({ "type": "rebalance" });
    if job.is_some() || x.release > Level::V7_0 {
        task["subtype"] = json!(last.map_or(Operation::Rebalance, |last| last.kind));
    }
    if let Some(last) = last {
        task["statusId"] = json!(last.status_id);
    }
    if let Some(job) = job {
        let percent = job.progress() * 100.0;
        let running = json!({
            "status": "running", "recommendedRefreshPeriod": 0.25, "progress": percent,
            "perNode": per_node(job, percent), "detailedProgress": {},
        });
        merge(&mut task, running);
        merge(&mut task, job.details(x.env).into());
    } else {
        merge(
            &mut task,
            json!({ "status": "notRunning", "statusIsStale": unanswered, "masterRequestTimedOut": unanswered }),
        );
        merge(&mut task, error_message(x));
        if let Some(report) = x.cluster.reports.back() {
            task["lastReportURI"] = json!(format!("/logs/rebalanceReport?reportID={}", report.id));
        }
    }
    ok([task].into_iter().chain(warming_up(x)).collect())
}

fn warming_up(x: &Exchange) -> Vec<Value> {
    let (cluster, mut tasks) = (&*x.cluster, Vec::new());
    for bucket in &cluster.config.buckets {
        let loading = |id: &_| cluster.is_reachable(*id) && !cluster.is_loaded(*id, bucket, x.env.now);
        let servers: Vec<_> = bucket.servers.iter().copied().filter(loading).collect();
        tasks.extend(cluster.config.names(&servers).iter().map(|host| {
            json!({
                "status": "running", "type": "warming_up", "bucket": bucket.name, "node": erlang::otp(host),
                "recommendedRefreshPeriod": 2, "stats": { "ep_warmup_thread": "running" },
            })
        }));
    }
    tasks
}

/// The running job, for the calls that give 503 when the orchestrator does not answer.
fn answered_job<'a>(x: &'a mut Exchange) -> Result<(Option<&'a Job>, &'a Exchange<'a>), Halt> {
    if is_unanswered(x)? {
        return Err(Response::json(503, json!({ "error": "timeout" })).into());
    }
    Ok((x.cluster.job.as_ref(), x))
}

pub fn progress(x: &mut Exchange) -> Answer {
    let (status, mut body) = match answered_job(x)? {
        (Some(job), _) => ("running", per_node(job, job.progress())),
        (None, x) => ("none", error_message(x)),
    };
    body["status"] = json!(status);
    ok(body)
}

pub fn current_report(x: &mut Exchange) -> Answer {
    let (job, x) = answered_job(x)?;
    ok(job.map_or(json!({ "is_rebalancing": false }), |job| job.report(x.env)))
}

pub fn report(x: &mut Exchange) -> Answer {
    let id = x.call.query.get("reportID");
    if let Some(length) = id.map(str::len).filter(|length| *length != ID_LENGTH) {
        let message =
            format!("Name length ({length}) must be in the range from {ID_LENGTH} to {ID_LENGTH}, inclusive");
        return Err(Response::invalid("reportID", message).into());
    }
    match x.cluster.reports.iter().rev().find(|report| id.is_none_or(|id| id == report.id)) {
        None => ok(json!({ "error": "enoent" })),
        Some(report) if report.author.is_some_and(|author| x.cluster.loss(author).is_some()) => {
            Err(Response::crashed().into())
        }
        Some(report) => ok(report.body.clone()),
    }
}

pub fn logs(x: &mut Exchange) -> Answer {
    let query = &x.call.query;
    let since = query.get("sinceTime").map_or(Ok(0), str::parse::<u64>).map_err(|_| Response::crashed())?;
    let limit = query.get("limit").map_or(Ok(LOG_LIMIT), str::parse).map_err(|_| Response::crashed())?;
    let newest = x.cluster.log.iter().rev().take(limit).rev();
    let list = newest.filter(|entry| x.env.unix_millis(entry.at) >= since).map(|entry| {
        json!({
            "node": erlang::otp(&entry.node), "type": if entry.critical { "critical" } else { "info" },
            "code": entry.code, "module": entry.module, "tstamp": x.env.unix_millis(entry.at), "shortText": "message",
            "text": entry.text, "serverTime": x.env.iso_time(entry.at),
        })
    });
    ok(json!({ "list": list.collect::<Value>() }))
}
