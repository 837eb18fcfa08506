//! Reports and plans, in the JSON that ballastctl prints.

use ballast_referee::{Approval, Statement};
use serde_json::Value;

use super::{items, text};

pub fn statement(report: &Value) -> Statement {
    let is_empty = |pointer| items(report, pointer).len() == 0;
    let needs_person = match text(report, "/phase") {
        "settled" => return Statement::default(),
        "awaiting-approval" | "paused" => is_empty("/doing"),
        // A finding holds up only what it is about.
        "blocked" => is_empty("/doing") && is_empty("/waits"),
        _ => false,
    };
    Statement { text: text(report, "/summary").into(), needs_person }
}

pub fn approval(plan: &Value) -> Approval {
    let mut approval = Approval::default();
    for effect in items(plan, "/effects") {
        approval.start_again |= effect["kind"] == "start-again";
        approval.drop_indexes |= effect["kind"] == "drop-service" && effect["service"] == "index";
        approval.overwrite.extend((effect["kind"] == "overwrite").then(|| text(effect, "/member").into()));
        if effect["kind"] == "fail-over" {
            approval.forced |= effect["forced"] == true;
            approval.fail_over.extend(items(effect, "/members").map(|name| text(name, "").to_owned()));
            for (bucket, loss) in effect["loss"].as_object().into_iter().flatten() {
                let lost = loss["lost"].as_u64().and_then(|lost| u32::try_from(lost).ok());
                *approval.loss.entry(bucket.clone()).or_default() += lost.unwrap_or(0);
            }
        }
    }
    approval
}
