//! The subcommand `bench`: how fast Ballast reacts, in real time, on a bed that nothing else polls.

use std::io::{Write, stdout};
use std::pin::pin;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, anyhow, bail};
use futures::TryStreamExt;
use k8s_openapi::api::core::v1::Pod;
use kube::Api;
use kube::api::{DynamicObject, ListParams, PostParams, WatchEvent, WatchParams};
use serde::Serialize;
use serde_json::{from_value, json};

use crate::bed::commands::stop_signal;
use crate::bed::{Bed, NAMESPACE, Options};
use crate::judge::couchbase;

const RUNS: usize = 5;
const TARGET_S: f64 = 1.0;
const PATIENCE: Duration = Duration::from_secs(600);

#[derive(clap::Args)]
pub struct Args {
    /// The benchmarks to run [default: all]
    #[arg(value_name = "NAME", value_parser = ["react"])]
    names: Vec<String>,
    /// Print a JSON list
    #[arg(long)]
    json: bool,
}

#[derive(Debug, PartialEq, Serialize)]
struct Figure {
    name: &'static str,
    /// The median.
    value: f64,
    unit: &'static str,
    target: f64,
    /// By every run.
    met: bool,
    min: f64,
    max: f64,
    runs: usize,
}

impl Figure {
    fn of(name: &'static str, mut times: [Duration; RUNS]) -> Self {
        times.sort();
        let [min, value, max] = [0, RUNS / 2, RUNS - 1].map(|place| times[place].as_millis() as f64 / 1000.0);
        Self { name, value, unit: "s", target: TARGET_S, met: max < TARGET_S, min, max, runs: RUNS }
    }
}

pub async fn run(args: Args) -> Result<()> {
    let mut folder = tempfile::TempDir::with_prefix("ballast-")?;
    let (bed, stop) = (Bed::start(Options::new(folder.path())).await?, stop_signal()?);
    let figures = tokio::select! {
        figures = react(&bed) => figures,
        cause = bed.broken() => Err(cause),
        () = tokio::time::sleep(PATIENCE) => Err(anyhow!("no result after {PATIENCE:?}")),
        () = stop => Err(anyhow!("interrupted")),
    };
    bed.shutdown().await;
    folder.disable_cleanup(figures.is_err());
    let figures = figures.with_context(|| format!("the benchmark in {} failed", folder.path().display()))?;
    if args.json {
        return Ok(writeln!(stdout(), "{:#}", json!(figures))?);
    }
    for Figure { name, value, unit, target, met, min, max, runs } in figures {
        let verdict = if met { "met" } else { "MISSED" };
        let range = format!("{min:.3} to {max:.3} in {runs} runs");
        writeln!(stdout(), "{name:32} {value:.3} {unit} ({range}); target {target} {unit}: {verdict}")?;
    }
    Ok(())
}

/// Each run has a cluster of its own, of three members with volumes.
async fn react(bed: &Bed) -> Result<[Figure; 2]> {
    let login = json!({"username": "Administrator", "password": "password"});
    let secret =
        json!({"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "bench"}, "stringData": login});
    bed.apply(&secret.to_string()).await?;
    let clusters = Api::namespaced_with(bed.kube(), NAMESPACE, &couchbase("CouchbaseCluster"));
    let pods = Api::<Pod>::namespaced(bed.kube(), NAMESPACE);
    let names: [_; RUNS] = std::array::from_fn(|run| format!("bench-{run}"));
    let (mut first_pods, mut recreations) = ([Duration::ZERO; RUNS], [Duration::ZERO; RUNS]);

    // The API server holds a create for 2 s if its CRD is under 2 s old, which is no time of Ballast's.
    clusters.create(&PostParams { dry_run: true, ..Default::default() }, &cluster("warm-up")?).await?;
    for (name, time) in names.iter().zip(&mut first_pods) {
        let (manifest, label) = (cluster(name)?, format!("couchbase_cluster={name}"));
        *time = until_created(&pods, &label, clusters.create(&Default::default(), &manifest)).await?;
    }
    tracing::info!("waiting for {RUNS} clusters to form");
    for name in &names {
        bed.ctl(&["cluster", "wait", name]).await?.success()?;
    }
    for (name, time) in names.iter().zip(&mut recreations) {
        let pod = format!("{name}-0001");
        *time =
            until_created(&pods, &format!("couchbase_node={pod}"), pods.delete(&pod, &Default::default()))
                .await?;
    }
    Ok([
        Figure::of("react/apply-to-first-pod", first_pods),
        Figure::of("react/deleted-pod-recreated", recreations),
    ])
}

/// The time from sending a request to a watch showing a new pod with this label.
async fn until_created<T>(
    pods: &Api<Pod>,
    label: &str,
    request: impl Future<Output = kube::Result<T>>,
) -> Result<Duration> {
    let version = pods.list(&ListParams::default().labels(label)).await?.metadata.resource_version;
    let mut events =
        pin!(pods.watch(&WatchParams::default().labels(label), &version.unwrap_or_default()).await?);
    let began = Instant::now();
    request.await?;
    while let Some(event) = events.try_next().await? {
        if matches!(event, WatchEvent::Added(_)) {
            return Ok(began.elapsed());
        }
    }
    bail!("no pod labelled {label} was created in {:.0?}", began.elapsed())
}

fn cluster(name: &str) -> Result<DynamicObject> {
    let claim = json!({"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1Gi"}}});
    Ok(from_value(json!({
        "apiVersion": "couchbase.com/v2",
        "kind": "CouchbaseCluster",
        "metadata": {"name": name},
        "spec": {
            "image": "couchbase/server:7.6.8",
            "security": {"adminSecret": "bench"},
            "servers": [{"name": "all", "size": 3, "services": ["data"], "volumeMounts": {"default": "data"}}],
            "volumeClaimTemplates": [{"metadata": {"name": "data"}, "spec": claim}],
        },
    }))?)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_figure_is_the_median_and_one_slow_run_misses_the_target() {
        let Figure { value, min, max, met, .. } =
            Figure::of("x", [1000, 10, 30, 20, 40].map(Duration::from_millis));
        assert_eq!((value, min, max, met), (0.03, 0.01, 1.0, false));
    }
}
