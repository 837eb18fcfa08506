//! Plays one scenario, as a user would: with the real kubectl and ballastctl.

use std::collections::BTreeMap;
use std::io::Write;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use ballast_referee::{Channel, Report, Tally, Violation};
use serde_json::{Map, Value, json};
use tokio::time::Instant;

use super::expect::{Overshot, has_words};
use super::file::{Action, BedKind, Scenario, Step};
use super::probe::{PASSWORD, Probe, USER};
use super::suite::Stage;
use crate::bed::{Log, NAMESPACE, Output, shell_word};
use ballast_witness::text;

/// A wait fails after so many of the server's seconds, which eight failed rebalances fit in, and a minute more.
const WAIT_S: u32 = 1500;
const WAIT_FOR_LOAD: Duration = Duration::from_secs(60);
const LOG_LINES_SHOWN: usize = 15;

pub struct Player<'a> {
    stage: &'a Stage,
    scenario: &'a Scenario,
    /// Whether to print the narration, the commands and their output.
    narrates: bool,
    marks: BTreeMap<&'a str, Tally>,
}

impl<'a> Player<'a> {
    pub fn new(stage: &'a Stage, scenario: &'a Scenario, narrates: bool) -> Self {
        Self { stage, scenario, narrates, marks: BTreeMap::new() }
    }

    /// Plays every step. The error tells all that is known about a failure.
    pub async fn play(&mut self) -> Result<()> {
        for step in &self.scenario.steps {
            tracing::debug!("{}", step.origin);
            let stage = self.stage;
            let outcome = tokio::select! {
                outcome = self.take(step) => outcome,
                cause = stage.bed.broken() => Err(cause),
            };
            self.explain(outcome, &step.origin, &step.cluster).await?;
        }
        Ok(())
    }

    /// Waits until every cluster has settled, or every promise that is to be broken has been named.
    pub async fn finish(&self) -> Result<()> {
        let breaks = &self.scenario.breaks;
        for cluster in self.scenario.clusters() {
            let outcome = self.until(async |report| {
                let named: Vec<_> = self.violations(report).map(|violation| violation.promise).collect();
                ensure!(
                    breaks.iter().all(|it| named.contains(it)),
                    "expected {breaks:?} broken, saw {named:?}"
                );
                let tally = tally(report, cluster);
                ensure!(tally.settled || !breaks.is_empty(), "{cluster} has not settled: {tally:?}");
                Ok(())
            });
            self.explain(outcome.await, "after the last step", cluster).await?;
        }
        Ok(())
    }

    async fn take(&mut self, step: &'a Step) -> Result<()> {
        let (cluster, Stage { bed, judge, .. }) = (step.cluster.as_str(), self.stage);
        let (probe, mark) = (Probe { bed, cluster }, self.marks.get(cluster).cloned().unwrap_or_default());
        match &step.action {
            Action::Say(words) => self.show(&format!("\n{}", words.trim_end())),
            Action::Cluster(spec) => self.apply(cluster, &cluster_manifest(cluster, spec)).await?,
            Action::Bucket(spec) => {
                let name = format!(
                    "{cluster}-{}",
                    spec.get("name").and_then(Value::as_str).context("a bucket needs a name")?
                );
                let metadata = json!({"name": name, "labels": {"cluster": cluster}});
                self.apply(&name, &[resource("CouchbaseBucket", &metadata, spec)]).await?;
            }
            Action::Apply(objects) => {
                let first = objects.first().context("there is nothing to apply")?;
                let name =
                    format!("{}-{}", text(first, "/kind").to_lowercase(), text(first, "/metadata/name"));
                self.apply(&name, objects).await?;
            }
            Action::Edit(fields) => {
                let patch =
                    fields.iter().map(|(path, value)| json!({"op": "add", "path": path, "value": value}));
                let patch = patch.collect::<Value>().to_string();
                self.run("kubectl", &["patch", "couchbasecluster", cluster, "--type=json", "-p", &patch])
                    .await?
                    .success()?;
            }
            Action::Kubectl(line) => drop(self.type_in("kubectl", line, probe).await?.success()?),
            Action::Ballastctl(line) => drop(self.type_in("ballastctl", line, probe).await?.success()?),
            Action::Refused { ballastctl, says } => {
                let output = self.type_in("ballastctl", ballastctl, probe).await?;
                ensure!(output.code != Some(0), "expected a refusal, saw:\n{}", output.stdout);
                has_words("the refusal", std::slice::from_ref(says), &output.stderr)?;
            }
            Action::Post { pod, path, form } => {
                self.until(async |_| probe.post(pod, path, form).await).await?
            }
            Action::Rebalance { known, eject } => {
                self.until(async |_| probe.rebalance(known, eject).await).await?
            }
            Action::Fault(fault) => bed.inject(fault.clone()).await?,
            Action::Mark => drop(self.marks.insert(cluster, tally(&judge.report().await?, cluster))),
            Action::Expect(that) => {
                self.until(async |now| that.check(probe, &tally(now, cluster), &mark).await).await?
            }
            Action::Hold { seconds, that } => {
                let end = Instant::now() + self.scaled(*seconds);
                let mut last_look = false;
                while !last_look {
                    last_look = Instant::now() >= end;
                    that.check(probe, &tally(&judge.next_report().await?, cluster), &mark).await?;
                }
            }
        }
        Ok(())
    }

    fn scaled(&self, seconds: u32) -> Duration {
        Duration::from_secs(seconds.into()).div_f64(self.stage.bed.options().speed)
    }

    /// Repeats a check at each of the judge's reports until it passes. A broken promise ends the wait.
    async fn until(&self, check: impl AsyncFn(&Report) -> Result<()>) -> Result<()> {
        let patience = self.scaled(WAIT_S) + WAIT_FOR_LOAD;
        let deadline = Instant::now() + patience;
        let mut report = self.stage.judge.report().await?;
        loop {
            let kept = self.violations(&report).all(|it| self.scenario.breaks.contains(&it.promise));
            ensure!(kept, "the referee has found a broken promise");
            match check(&report).await {
                Err(error) if error.is::<Overshot>() => return Err(error),
                Err(error) if Instant::now() > deadline => {
                    return Err(error.context(format!("after {patience:.0?}")));
                }
                Err(_) => report = self.stage.judge.next_report().await?,
                Ok(()) => return Ok(()),
            }
        }
    }

    pub fn violations<'r>(&self, report: &'r Report) -> impl Iterator<Item = &'r Violation> {
        let clusters: Vec<_> = self.scenario.clusters().into_iter().map(key).collect();
        report.violations.iter().filter(move |violation| clusters.contains(&violation.cluster))
    }

    async fn apply(&self, name: &str, objects: &[Value]) -> Result<()> {
        let file = self.stage.bed.dir().join(format!("{}.yaml", name.replace('/', "-")));
        let documents = objects.iter().map(serde_saphyr::to_string).collect::<Result<Vec<_>, _>>()?;
        tokio::fs::write(&file, documents.join("---\n")).await?;
        self.run("kubectl", &["apply", "-f", &file.to_string_lossy()]).await?.success().map(drop)
    }

    async fn type_in(&self, program: &str, line: &str, probe: Probe<'_>) -> Result<Output> {
        let plan = if line.contains("$PLAN") { probe.plan().await? } else { Value::Null };
        let line = line.replace("$PLAN", text(&plan, "/id"));
        self.run(program, &line.split_whitespace().collect::<Vec<_>>()).await
    }

    async fn run(&self, program: &str, args: &[&str]) -> Result<Output> {
        let quoted = args
            .iter()
            .map(|arg| if arg.contains(['"', ' ']) { shell_word(arg.as_ref()) } else { (*arg).into() });
        self.show(&format!("\n  $ {program} {}", quoted.collect::<Vec<_>>().join(" ")));
        let bed = &self.stage.bed;
        let output = if program == "kubectl" { bed.kubectl(args).await? } else { bed.ctl(args).await? };
        output.stdout.lines().chain(output.stderr.lines()).for_each(|line| self.show(&format!("  {line}")));
        Ok(output)
    }

    fn show(&self, words: &str) {
        if self.narrates {
            // A reader who has gone is no reason to stop.
            let _ = writeln!(std::io::stdout(), "{words}");
        }
    }

    async fn explain(&self, outcome: Result<()>, place: &str, cluster: &str) -> Result<()> {
        let Err(error) = outcome else { return Ok(()) };
        let probe = Probe { bed: &self.stage.bed, cluster };
        let verdict = self.stage.judge.report().await.map(|report| {
            let violations: String =
                self.violations(&report).map(|violation| format!("{violation}\n")).collect();
            format!("{violations}{:?}", tally(&report, cluster))
        });
        let mut sections = vec![("the referee", verdict)];
        if self.scenario.bed != BedKind::Bare {
            sections.push(("ballastctl cluster why", probe.words(Channel::Cli).await));
            for (title, log) in
                [("the agent's log", Log::Agent), ("the control plane's log", Log::Controlplane)]
            {
                sections.push((title, probe.log(log).await.map(|log| tail(&log))));
            }
        }
        let mut story = format!("{place}\n{error:#}\n");
        for (title, body) in sections {
            story +=
                &format!("--- {title}\n{}\n", body.unwrap_or_else(|error| format!("{error:#}")).trim_end());
        }
        anyhow::bail!("{story}--- the bed's folder is kept: {}", self.stage.keep().display())
    }
}

fn key(cluster: &str) -> String {
    format!("{NAMESPACE}/{cluster}")
}

pub fn tally(report: &Report, cluster: &str) -> Tally {
    report.clusters.get(&key(cluster)).cloned().unwrap_or_default()
}

fn tail(log: &str) -> String {
    let lines: Vec<_> = log.lines().collect();
    lines[lines.len().saturating_sub(LOG_LINES_SHOWN)..].join("\n")
}

fn resource(kind: &str, metadata: &Value, spec: &Map<String, Value>) -> Value {
    json!({"apiVersion": "couchbase.com/v2", "kind": kind, "metadata": metadata, "spec": spec})
}

fn cluster_manifest(name: &str, spec: &Map<String, Value>) -> Vec<Value> {
    let (mut spec, secret_name) = (spec.clone(), format!("{name}-auth"));
    let secret = (!spec.contains_key("security")).then(|| {
        let data = json!({"username": USER, "password": PASSWORD});
        json!({"apiVersion": "v1", "kind": "Secret", "metadata": {"name": secret_name}, "stringData": data})
    });
    spec.entry("security").or_insert(json!({"adminSecret": secret_name}));
    spec.entry("buckets").or_insert(json!({"managed": true, "selector": {"matchLabels": {"cluster": name}}}));
    secret.into_iter().chain([resource("CouchbaseCluster", &json!({"name": name}), &spec)]).collect()
}
