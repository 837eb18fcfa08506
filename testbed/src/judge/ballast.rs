//! What only Ballast has: ballastctl and the logs. Their output is read as any outsider would read it.

use std::collections::BTreeSet;
use std::time::Duration;

use anyhow::Result;
use ballast_referee::{Channel, Fact, Statement};
use ballast_witness::ctl::{approval, statement};
use ballast_witness::text;
use serde_json::Value;
use tokio::fs::File;
use tokio::io::{AsyncBufReadExt, BufReader};
use tokio::time::{sleep, timeout};

use super::TICK;
use super::timeline::{Timeline, millis, now};
use crate::bed::{Bed, Log, NAMESPACE};

/// A control plane that was killed is usually back within this time, with approvals that were not seen yet.
const PATIENCE: Duration = Duration::from_secs(5);

pub struct Poller {
    approved: BTreeSet<String>,
    agent: Tail,
    controlplane: Tail,
}

impl Poller {
    pub async fn new(bed: &Bed) -> Result<Self> {
        let (agent, controlplane) =
            (Tail::open(bed, Log::Agent).await?, Tail::open(bed, Log::Controlplane).await?);
        Ok(Self { approved: BTreeSet::new(), agent, controlplane })
    }

    pub async fn poll(&mut self, bed: &Bed, timeline: &Timeline) -> Result<()> {
        let asking = async {
            while let Err(error) = self.ask(bed, timeline).await {
                tracing::debug!("the judge's ballastctl: {error:#}");
                sleep(TICK * 2).await;
            }
        };
        // A control plane that stays down approves nothing, so the rest can be judged without it.
        let _ = timeout(PATIENCE, asking).await;
        let said =
            |line: &str| Some(Fact::Said(Channel::Log, Statement { text: line.into(), needs_person: false }));
        self.agent.read(timeline, said).await?;
        // A retry leaves no lasting trace in its plan.
        self.controlplane
            .read(timeline, |line| line.contains(" plan retried by ").then_some(Fact::Retried))
            .await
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
                timeline.put(at, cluster, Fact::Approved(approval(plan)));
            }
        }
        Ok(())
    }
}

fn without_site(id: &str) -> String {
    id.split_once('/').map_or(id, |(_, rest)| rest).to_owned()
}

/// The cluster that a line of a log is about.
pub fn mentions(line: &str) -> Option<&str> {
    let (_, rest) = line.split_once("cluster=")?;
    rest.trim_start_matches('"').split(['"', ' ', '}', '\n']).next()?.rsplit('/').next()
}

/// A log that is read as it grows.
struct Tail {
    file: BufReader<File>,
    unfinished: Vec<u8>,
}

impl Tail {
    async fn open(bed: &Bed, log: Log) -> Result<Self> {
        Ok(Self { file: BufReader::new(File::open(bed.log_file(log)).await?), unfinished: Vec::new() })
    }

    /// Tells what the new lines about clusters mean, each at the time that it begins with.
    async fn read(&mut self, timeline: &Timeline, meaning: fn(&str) -> Option<Fact>) -> Result<()> {
        while self.file.read_until(b'\n', &mut self.unfinished).await? > 0 && self.unfinished.ends_with(b"\n")
        {
            let bytes = std::mem::take(&mut self.unfinished);
            let line = String::from_utf8_lossy(&bytes);
            let at = line.split(' ').next().and_then(|word| word.parse().ok());
            if let (Some(at), Some(name), Some(fact)) = (at, mentions(&line), meaning(line.trim_end())) {
                timeline.put(millis(at), Some(format!("{NAMESPACE}/{name}")), fact);
            }
        }
        Ok(())
    }
}
