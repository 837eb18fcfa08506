//! A cluster's story in the log. Any of these texts may quote another system, so all go through `printable`.

use ballast_model::{ClusterId, Plan, PlanId, Report, Severity, text::printable};
use ballast_proto::StepEnd;
use tracing::{info, warn};

use super::link::SentStep;

pub fn step_sent(cluster: &ClusterId, sent: &SentStep) {
    let (plan, step) = fields(sent);
    info!(%cluster, plan, step, reason = printable(&sent.record.step.reason), "step sent");
}

pub fn step_ended(cluster: &ClusterId, sent: &SentStep, end: StepEnd, detail: &str) {
    let (plan, step) = fields(sent);
    match end {
        StepEnd::Done => info!(%cluster, plan, step, "step done"),
        StepEnd::Skipped => info!(%cluster, plan, step, detail, "step skipped"),
        StepEnd::Failed => warn!(%cluster, plan, step, detail, "step failed"),
    }
}

fn fields(sent: &SentStep) -> (Option<&str>, String) {
    (sent.plan.as_ref().map(PlanId::as_str), printable(&sent.record.step.action))
}

pub fn plan_changed(before: Option<&Plan>, plan: &Plan) {
    if before.is_none_or(|before| before.state != plan.state) {
        let (title, note) = (printable(&plan.title), printable(&plan.note));
        info!(cluster = %plan.cluster, plan = plan.id.as_str(), risk = %plan.risk(), title, note, "plan {}", plan.state);
    }
}

pub fn report_changed(cluster: &ClusterId, before: &Report, report: &Report) {
    if (before.phase, &before.summary) != (report.phase, &report.summary) {
        info!(%cluster, phase = %report.phase, "{}", printable(&report.summary));
    }
    for wait in report.waits.iter().filter(|wait| before.waits.iter().all(|old| old.what != wait.what)) {
        info!(%cluster, "waiting: {}", printable(&wait.what));
    }
    for finding in report.findings.iter().filter(|finding| !before.findings.contains(finding)) {
        let (object, text) = (printable(&finding.object), printable(&finding.to_string()));
        match finding.code.severity() {
            Severity::Blocking => warn!(%cluster, object, "{text}"),
            Severity::Notice => info!(%cluster, object, "{text}"),
        }
    }
}
