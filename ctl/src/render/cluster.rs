//! Clusters as text.

use ballast_model::{Finding, Health, MemberStatus, Phase, PlanBrief, Report, Severity, Time, Wait};
use ballast_proto::ClusterView;

use super::{Page, Tone, ago, or_dash, plan, span, yes_no};

/// The phase, unless nobody is there to vouch for it.
pub fn state(cluster: &ClusterView) -> String {
    if cluster.agent_connected { cluster.report.phase.to_string() } else { "agent-disconnected".into() }
}

pub fn list(clusters: &[ClusterView], now: Time) -> Page {
    if clusters.is_empty() {
        let advice =
            "No clusters. Apply a CouchbaseCluster in a namespace that `ballastctl agent list` shows.";
        return Page::of(Tone::Plain, advice);
    }
    let row = |cluster: &ClusterView| {
        let health = &cluster.health;
        let (available, ready, summary) = if cluster.agent_connected {
            (yes_no(health.available), health.nodes_ready.to_string(), cluster.report.summary.clone())
        } else {
            ("unknown".into(), "?".into(), format!("last observed {}", ago(cluster.observed_at, now)))
        };
        let nodes = format!("{ready}/{}", health.nodes_wanted);
        (
            tone(cluster),
            [cluster.id.to_string(), state(cluster), available, nodes, or_dash(health.version), summary],
        )
    };
    let mut page = Page::default();
    page.table(["CLUSTER", "STATE", "AVAILABLE", "NODES", "VERSION", "SUMMARY"], clusters.iter().map(row));
    page
}

pub fn show(cluster: &ClusterView, now: Time) -> Page {
    let ClusterView { health, report, .. } = cluster;
    let mut page = heading(cluster, now);
    page.gap();
    if cluster.agent_connected {
        serving(&mut page, health);
    } else {
        page.field(Tone::Warning, "Available", "unknown");
    }
    page.field(Tone::Plain, "Version", or_dash(health.version));
    page.field(Tone::Plain, "Buckets", or_dash(Some(health.buckets.join(", "))));
    page.field(Tone::Plain, "UUID", or_dash(health.uuid.as_ref()));
    if !health.members.is_empty() {
        page.gap();
        let state = if cluster.agent_connected { "STATE" } else { "LAST STATE" };
        page.table(
            ["MEMBER", state, "CLASS", "SERVICES", "HOST", "IMAGE"],
            health.members.iter().map(member),
        );
    }
    page.section("Plans", &report.plans, brief);
    if report.phase != Phase::Settled || !report.findings.is_empty() {
        page.gap();
        page.line(Tone::Plain, format!("For findings and waits: ballastctl cluster why {}", cluster.id));
    }
    page
}

pub fn why(cluster: &ClusterView, now: Time) -> Page {
    let report = &cluster.report;
    let mut page = heading(cluster, now);
    page.section("Findings", &report.findings, |page, item| finding(page, item, now));
    page.section("Waiting for", &report.waits, |page, item| wait(page, item, now));
    page.section("Doing", &report.doing, |page, step| page.item(Tone::Plain, "  ", step));
    page.section("Plans", &report.plans, brief);
    page
}

/// One line on where a cluster stands, which changes only when the facts do.
pub fn progress(report: &Report) -> String {
    format!("{}: {}", report.phase, report.summary)
}

fn tone(cluster: &ClusterView) -> Tone {
    match cluster.report.phase {
        _ if !cluster.agent_connected => Tone::Danger,
        Phase::Blocked => Tone::Danger,
        Phase::AwaitingApproval | Phase::Paused => Tone::Warning,
        Phase::Working => Tone::Plain,
        Phase::Settled => Tone::Good,
    }
}

fn heading(cluster: &ClusterView, now: Time) -> Page {
    let ClusterView { id, report, .. } = cluster;
    if cluster.agent_connected {
        return Page::of(tone(cluster), format!("{id} is {}: {}", report.phase, report.summary));
    }
    let mut page =
        Page::of(tone(cluster), format!("{id} is in an unknown state: its agent is not connected"));
    let advice = format!(
        "Nothing is repaired or changed until it is back. Check the agent in namespace {} of site {}.",
        id.namespace, id.site
    );
    page.line(Tone::Plain, advice);
    page.gap();
    page.line(
        Tone::Warning,
        format!("As last observed, {}: {}", ago(cluster.observed_at, now), report.summary),
    );
    page
}

fn serving(page: &mut Page, health: &Health) {
    if health.available {
        page.field(Tone::Plain, "Available", "yes");
    } else {
        page.field(Tone::Danger, "Available", format!("no: {}", health.unavailable_because));
    }
    let rebalancing = health.rebalance_percent.map(|percent| format!("no: rebalancing, {percent}% done"));
    page.field(Tone::Plain, "Balanced", rebalancing.unwrap_or_else(|| yes_no(health.balanced)));
    page.field(Tone::Plain, "Nodes", format!("{} ready, {} wanted", health.nodes_ready, health.nodes_wanted));
}

fn member(member: &MemberStatus) -> (Tone, [String; 6]) {
    let services: Vec<_> = member.services.iter().map(|service| service.name()).collect();
    let cells = [
        member.name.to_string(),
        format!("{}{}", member.state, if member.outdated { ", outdated" } else { "" }),
        member.class.clone(),
        services.join(","),
        or_dash(member.host.as_ref()),
        member.image.clone(),
    ];
    (if member.ready { Tone::Plain } else { Tone::Warning }, cells)
}

fn finding(page: &mut Page, finding: &Finding, now: Time) {
    let (tone, mark, severity) = match finding.code.severity() {
        Severity::Blocking => (Tone::Danger, "  ! ", "blocking"),
        Severity::Notice => (Tone::Warning, "  * ", "notice"),
    };
    let Finding { code, object, since, .. } = finding;
    page.item(tone, mark, format!("{code}: {object} ({severity}, since {since}, {})", ago(*since, now)));
    page.item(Tone::Plain, "    ", &finding.evidence);
    page.item(Tone::Plain, "    What to do: ", &finding.remedy);
}

fn wait(page: &mut Page, wait: &Wait, now: Time) {
    let deadline = if wait.deadline > now {
        format!("deadline in {}", span(wait.deadline.since(now)))
    } else {
        format!("deadline passed {}", ago(wait.deadline, now))
    };
    page.item(Tone::Plain, "  ", format!("{} (for {}, {deadline})", wait.what, span(now.since(wait.since))));
}

fn brief(page: &mut Page, PlanBrief { id, state, risk, title, .. }: &PlanBrief) {
    page.item(plan::state_tone(*state), "  ", format!("{id}: {title} ({state}, {risk})"));
    page.item(Tone::Plain, "    To read it: ", format!("ballastctl plan show {id}"));
    if let Some((purpose, command)) = plan::next_command(id, *state, *risk) {
        page.item(Tone::Plain, "    ", format!("{purpose}: {command}"));
    }
}
