//! What only Ballast has: ballastctl and the logs. Their output is read as any outsider would read it.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use anyhow::Result;
use ballast_referee::{Approval, Channel, Fact, Millis, Statement};
use serde_json::Value;
use tokio::fs::File;
use tokio::io::{AsyncBufReadExt, BufReader};
use tokio::time::{sleep, timeout};

use super::timeline::{Timeline, millis, now};
use super::{TICK, items, text};
use crate::bed::{Bed, Log, NAMESPACE};

/// A control plane that was killed is usually back within this time, with approvals that were not seen yet.
const PATIENCE: Duration = Duration::from_secs(5);

#[derive(Default)]
pub struct Poller {
    approved: BTreeSet<String>,
    /// When each plan that is blocked was last seen to be.
    blocked: BTreeMap<String, Millis>,
}

impl Poller {
    pub async fn poll(&mut self, bed: &Bed, timeline: &Timeline) {
        let asking = async {
            while let Err(error) = self.ask(bed, timeline).await {
                tracing::debug!("the judge's ballastctl: {error:#}");
                sleep(TICK * 2).await;
            }
        };
        // A control plane that stays down approves nothing, so the rest can be judged without it.
        let _ = timeout(PATIENCE, asking).await;
    }

    async fn ask(&mut self, bed: &Bed, timeline: &Timeline) -> Result<()> {
        let asked_at = now();
        let list = async |noun| -> Result<Vec<Value>> {
            Ok(serde_json::from_str(&bed.ctl(&[noun, "list", "-o", "json"]).await?.success()?)?)
        };
        let (clusters, plans) = tokio::try_join!(list("cluster"), list("plan"))?;
        for cluster in &clusters {
            let said = Fact::Said(Channel::Cli, statement(&cluster["report"]));
            timeline.put(asked_at, Some(without_site(text(cluster, "/id"))), said);
        }
        for plan in &plans {
            let (id, cluster) = (text(plan, "/id"), Some(without_site(text(plan, "/cluster"))));
            if plan["verdict"]["approved"] == true
                && plan["risk"] != "safe"
                && self.approved.insert(id.into())
            {
                let at = millis(text(plan, "/verdict/at").parse()?);
                timeline.put(at, cluster.clone(), Fact::Approved(approval(plan)));
            }
            let was_blocked_at = self.blocked.remove(id);
            match text(plan, "/state") {
                "blocked" | "rejected" => drop(self.blocked.insert(id.into(), asked_at)),
                _ => {
                    was_blocked_at.into_iter().for_each(|at| timeline.put(at, cluster.clone(), Fact::Retried))
                }
            }
        }
        Ok(())
    }
}

fn without_site(id: &str) -> String {
    id.split_once('/').map_or(id, |(_, rest)| rest).to_owned()
}

fn statement(report: &Value) -> Statement {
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

fn approval(plan: &Value) -> Approval {
    let mut approval = Approval::default();
    for effect in items(plan, "/effects") {
        approval.start_again |= effect["kind"] == "start-again";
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

/// The cluster that a line of the agent's log is about.
pub fn mentions(line: &str) -> Option<&str> {
    let (_, rest) = line.split_once("cluster=")?;
    rest.trim_start_matches('"').split(['"', ' ', '}']).next()?.rsplit('/').next()
}

pub async fn follow_logs(bed: Bed, timeline: Timeline) {
    let outcome = follow(&bed, Log::Agent, |line| {
        if let Some(name) = mentions(line) {
            let said = Fact::Said(Channel::Log, Statement { text: line.into(), needs_person: false });
            timeline.put(now(), Some(format!("{NAMESPACE}/{name}")), said);
        }
    });
    if let Err(error) = outcome.await {
        tracing::error!("the judge cannot read Ballast's logs: {error:#}");
    }
}

async fn follow(bed: &Bed, log: Log, mut read: impl FnMut(&str)) -> Result<()> {
    let (mut file, mut line) = (BufReader::new(File::open(bed.log_file(log)).await?), Vec::new());
    loop {
        file.read_until(b'\n', &mut line).await?;
        if line.ends_with(b"\n") {
            read(String::from_utf8_lossy(&std::mem::take(&mut line)).trim_end());
        } else {
            sleep(TICK).await;
        }
    }
}
