//! The subcommand `demo`: the three founding scenarios, narrated, on a bed that then stays up.

use std::io::{Write, stdout};

use anyhow::{Result, anyhow};
use ballast_referee::Tally;

use crate::bed::commands::stop_signal;
use crate::bed::shell_word;
use crate::scenario::{Player, SPEED, Scenario, Stage, tally};

/// The third failure had three possible causes.
const ACTS: [(&str, &str); 5] = [
    ("Act 1", "swap-retry-spawns-pods"),
    ("Act 2", "two-down-one-failed-over"),
    ("Act 3, first cause", "pending-volume-silent"),
    ("Act 3, second cause", "running-pod-unreachable"),
    ("Act 3, third cause", "missing-claim-template"),
];

#[derive(clap::Args)]
pub struct Args {
    /// End after the last act, instead of leaving the bed up
    #[arg(long)]
    exit: bool,
}

pub async fn run(args: Args) -> Result<()> {
    let acts = ACTS.iter().map(|(_, name)| Scenario::load(name)).collect::<Result<Vec<_>>>()?;
    writeln!(
        stdout(),
        "Ballast runs Couchbase Server on Kubernetes. This demo replays three failures that were reported\n\
         against the official operator, and shows what Ballast does instead.\n\n\
         Real: etcd, Kubernetes' control plane, kubectl, and Ballast's control plane, agent and ballastctl.\n\
         Simulated: the kubelets and Couchbase Server, whose clock runs {SPEED} times as fast as yours.\n\
         A referee watches from outside and checks Ballast's nine promises after every event.\n\n\
         Starting Kubernetes and Ballast..."
    )?;
    let mut stop = std::pin::pin!(stop_signal()?);
    let stage = tokio::select! {
        stage = Stage::start(|options| options.speed = SPEED) => stage?,
        () = &mut stop => return Ok(()),
    };
    let show = async {
        play(&stage, &acts).await?;
        if args.exit {
            return Ok(());
        }
        invite(&stage)?;
        let cause = stage.bed.broken().await;
        Err(anyhow!("{cause:#}\nthe bed's folder is kept: {}", stage.keep().display()))
    };
    let outcome = tokio::select! {
        outcome = show => outcome,
        () = stop => Ok(()),
    };
    stage.close().await;
    outcome
}

async fn play(stage: &Stage, acts: &[Scenario]) -> Result<()> {
    let mut players = Vec::new();
    for (act, (heading, _)) in acts.iter().zip(ACTS) {
        let title = format!("{heading}: {}", act.about);
        writeln!(stdout(), "\n\n{title}\n{}", "=".repeat(title.chars().count()))?;
        let mut player = Player::new(stage, act, true);
        player.play().await?;
        let report = stage.judge.report().await?;
        let broken = player.violations(&report).count();
        for cluster in act.clusters() {
            let Tally { pods_created, peak_pods, rebalances, rebalances_failed, .. } =
                tally(&report, cluster);
            writeln!(
                stdout(),
                "\nThe referee, on {cluster} since its creation: promises broken: {broken}; pods created: \
                 {pods_created}, at most {peak_pods} at once;\nrebalances: {rebalances}, of which {rebalances_failed} failed."
            )?;
        }
        players.push(player);
    }
    writeln!(
        stdout(),
        "\n\nThe last promise is that a settled cluster is left alone. The referee watches..."
    )?;
    for player in &players {
        player.finish().await?;
    }
    Ok(writeln!(stdout(), "Nothing more was written. All nine promises held in all three acts.")?)
}

fn invite(stage: &Stage) -> Result<()> {
    let (env, dir) = (shell_word(&stage.bed.env_file()), shell_word(stage.bed.dir()));
    Ok(writeln!(
        stdout(),
        "\nThe bed stays up until Ctrl-C. In another terminal, try:\n\n  \
         . {env}\n  \
         ballastctl cluster list\n  \
         kubectl delete pod orders-0002          # it comes back on its volumes\n  \
         ballastctl cluster why orders\n  \
         ballast-testbed fault --dir {dir} fail-rebalance default/orders --times 2 --reason mover_crashed\n  \
         kubectl edit couchbasecluster orders    # change the size or the image\n  \
         ballastctl plan list\n  \
         ballast-testbed report --dir {dir}"
    )?)
}
