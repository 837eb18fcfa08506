//! Agents as text.

use std::path::Path;

use ballast_model::Time;
use ballast_proto::AgentInfo;

use super::{Page, Tone, ago, or_dash, yes_no};

pub fn list(agents: &[AgentInfo], now: Time) -> Page {
    if agents.is_empty() {
        let advice = "No agents. Invite one: ballastctl agent invite --site SITE --namespace NAMESPACE";
        return Page::of(Tone::Plain, advice);
    }
    let row = |agent: &AgentInfo| {
        let last_seen = match agent.last_seen {
            _ if agent.connected => "now".into(),
            Some(time) => ago(time, now),
            None => "never".into(),
        };
        let cells = [
            agent.site.clone(),
            agent.namespace.clone(),
            yes_no(agent.connected),
            or_dash(Some(&agent.version)),
            last_seen,
            agent.cluster_count.to_string(),
        ];
        (if agent.connected { Tone::Plain } else { Tone::Warning }, cells)
    };
    let mut page = Page::default();
    page.table(
        ["SITE", "NAMESPACE", "CONNECTED", "VERSION", "LAST SEEN", "CLUSTERS"],
        agents.iter().map(row),
    );
    page
}

pub fn invited(id: &str, endpoint: &str, file: &Path) -> Page {
    let mut page = Page::of(Tone::Good, format!("Wrote the connection file for {id} to {}.", file.display()));
    page.line(
        Tone::Plain,
        format!("It holds a private key. Give it to the agent, which will dial {endpoint}."),
    );
    page
}
