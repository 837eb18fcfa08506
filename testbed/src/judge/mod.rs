//! Feeds the referee from a running bed, whichever operator runs on it.

mod ballast;
mod kubernetes;
mod servers;
mod timeline;
mod webhook;

use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result};
pub use ballast::mentions;
use ballast_referee::{Channel, Fact, Millis, Referee, Report, Rules};
pub use kubernetes::couchbase;
use timeline::{Timeline, now};
use tokio::sync::{Notify, watch};
use tokio::task::JoinSet;
use tokio::time::{Instant, sleep, timeout};

use crate::bed::Bed;

/// Each round runs ballastctl twice, which is too dear to do more often unless somebody is waiting.
const ROUND: Duration = Duration::from_millis(800);
/// How long facts wait for those that happened earlier and come by a slower way.
const STRAGGLERS: Duration = Duration::from_millis(200);
const TICK: Duration = Duration::from_millis(200);
/// A tick that is this late shows that the machine, and so the operator, has stalled.
const STALL: Duration = Duration::from_millis(1500);

/// A handle on the judgement of one bed. It ends with the bed's shutdown and the last handle.
#[derive(Clone)]
pub struct Judge {
    /// The report, and the time up to which it is complete.
    rulings: watch::Receiver<(Millis, Report)>,
    hurry: Arc<Notify>,
    _tasks: Arc<JoinSet<()>>,
}

impl Judge {
    /// Starts to watch, and answers `ballast-testbed report` from then on.
    pub async fn start(bed: &Bed) -> Result<Self> {
        let (timeline, mut tasks) = (Timeline::default(), JoinSet::new());
        let deletions =
            webhook::start(bed, &timeline, &mut tasks).await.context("cannot listen for writes")?;
        kubernetes::start(bed, &timeline, deletions, &mut tasks);
        let poller = if bed.options().bare { None } else { Some(ballast::Poller::new(bed).await?) };
        tasks.spawn(tick(timeline.clone()));
        let ((publisher, rulings), hurry) = (watch::channel(Default::default()), Arc::new(Notify::new()));
        let servers = servers::Servers::new(bed.subscribe(), timeline.clone());
        tasks.spawn(sit(bed.clone(), timeline, servers, poller, publisher, hurry.clone()));

        let judge = Self { rulings, hurry, _tasks: Arc::new(tasks) };
        let reporter = judge.clone();
        bed.serve_report(move || {
            let runtime = tokio::runtime::Handle::current();
            match tokio::task::block_in_place(|| runtime.block_on(reporter.report())) {
                Ok(report) => serde_json::json!(report),
                Err(error) => serde_json::json!({"error": error.to_string()}),
            }
        });
        Ok(judge)
    }

    /// A report that covers all that has happened before this call.
    pub async fn report(&self) -> Result<Report> {
        self.hurry.notify_one();
        self.next_report().await
    }

    /// As [`Judge::report`], in the judge's own time.
    pub async fn next_report(&self) -> Result<Report> {
        let (asked_at, mut rulings) = (now(), self.rulings.clone());
        let ruling = rulings.wait_for(|(horizon, _)| *horizon >= asked_at).await;
        Ok(ruling.context("the judge has stopped")?.1.clone())
    }
}

/// Approvals are learnt only by asking, so nothing is judged until ballastctl has been asked about its time.
async fn sit(
    bed: Bed,
    timeline: Timeline,
    mut servers: servers::Servers,
    mut poller: Option<ballast::Poller>,
    rulings: watch::Sender<(Millis, Report)>,
    hurry: Arc<Notify>,
) {
    let (bare, speed) = (bed.options().bare, bed.options().speed);
    let channels = if bare { vec![Channel::Conditions, Channel::Events] } else { Channel::ALL.into() };
    let mut referee = Referee::new(Rules { speed, channels, samples_cli: true });
    loop {
        let horizon = now();
        for (cluster, requests) in bed.requests() {
            timeline.put(horizon, Some(cluster.to_string()), Fact::Requests(requests));
        }
        sleep(STRAGGLERS).await;
        if let Some(poller) = &mut poller
            && let Err(error) = poller.poll(&bed, &timeline).await
        {
            return tracing::error!("the judge cannot read Ballast's logs: {error:#}");
        }
        servers.drain();
        for entry in timeline.take_until(horizon) {
            match (&entry.cluster, &entry.fact) {
                (_, Fact::Tick | Fact::Requests(_) | Fact::Said(Channel::Cli, _)) => {}
                (cluster, fact) => tracing::trace!("{} {cluster:?} {fact:?}", entry.at),
            }
            match &entry.cluster {
                Some(cluster) => referee.observe(entry.at, cluster, &entry.fact),
                None => referee.observe_all(entry.at, &entry.fact),
            }
        }
        rulings.send_replace((horizon, referee.report()));
        let _ = timeout(ROUND, hurry.notified()).await;
    }
}

async fn tick(timeline: Timeline) {
    loop {
        let (began, began_at) = (Instant::now(), now());
        sleep(TICK).await;
        if began.elapsed() > STALL {
            tracing::warn!(
                "the machine stalled for {:.1?}, which is not held against the operator",
                began.elapsed()
            );
            timeline.put(began_at, None, Fact::Stalled);
            timeline.put(now(), None, Fact::Stalled);
        }
        timeline.put(now(), None, Fact::Tick);
    }
}
