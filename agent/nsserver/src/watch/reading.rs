//! Reads the whole cluster from one member, as of one moment.

use std::{collections::BTreeMap, mem::discriminant, sync::Arc, time::Duration};

use ballast_model::{
    Activity, BucketMap, Config, ConfigObject, MemberName, Node, NodeStatus, RebalanceCounters, RebalanceEnd,
    ServerView, Time,
};
use serde_json::Value;

use super::probe::Peer;
use crate::{
    rest::{CallError, Path, QUICK},
    wire::{
        buckets::{self, Bucket},
        outcome::{Ids, Search, Setback},
        pool::{Pool, Terse},
        tasks::{Run, Task},
    },
};

/// For documents that are large, or that the node has to ask others for.
const SLOW: Duration = Duration::from_secs(5);
/// `/pools/default` is cached, and can show the `running` flag for a moment after the task has ended.
const FLAG_LAG: Duration = Duration::from_millis(250);

/// Where an object is written, and all but a bucket is read.
pub(crate) fn path_of(object: &ConfigObject) -> Vec<&str> {
    match object {
        ConfigObject::Pool => vec!["pools", "default"],
        ConfigObject::AutoFailover => vec!["settings", "autoFailover"],
        ConfigObject::Indexes => vec!["settings", "indexes"],
        ConfigObject::Bucket(name) => vec!["pools", "default", "buckets", name],
    }
}

pub(crate) const BUCKETS: Path = &["pools", "default", "buckets"];

/// The number of the first rebalance to start after the counters were `before`.
pub(crate) fn number_after(before: RebalanceCounters) -> u64 {
    before.started.saturating_add(1)
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Reading {
    pub pool: Pool,
    pub orchestrator: Option<MemberName>,
    pub activity: Activity,
    pub run: Option<Run>,
    pub buckets: BTreeMap<String, Bucket>,
    /// Those that are not in `pool`.
    pub settings: Config,
    pub setback: Option<Setback>,
}

impl Reading {
    pub fn source(&self) -> &MemberName {
        &self.pool.speaker
    }

    pub fn config(&self) -> Config {
        let buckets =
            self.buckets.iter().map(|(name, b)| (ConfigObject::Bucket(name.clone()), b.values.clone()));
        let pool = (ConfigObject::Pool, self.pool.settings.clone());
        self.settings.clone().into_iter().chain(buckets).chain([pool]).collect()
    }

    /// The times are the tracker's to fill in. `before` is from the ledger's rebalance in flight.
    pub fn view(&self, before: Option<RebalanceCounters>) -> ServerView {
        let nodes = self.pool.nodes.iter().map(|(name, listed)| {
            let node = Node {
                membership: listed.membership,
                membership_since: Time::default(),
                status: listed.status,
                unproven_since: None,
                version: listed.version,
            };
            (name.clone(), node)
        });
        let setback =
            self.setback.as_ref().filter(|setback| Some(setback.number) == before.map(number_after));
        ServerView {
            level: self.pool.level,
            nodes: nodes.collect(),
            orchestrator: self.orchestrator.clone(),
            activity: self.activity,
            balanced: self.pool.balanced,
            counters: self.pool.counters,
            last_rebalance: setback.map(|setback| RebalanceEnd { message: setback.message.clone() }),
            buckets: self.buckets.iter().map(|(name, bucket)| (name.clone(), bucket.map.clone())).collect(),
            config: self.config(),
            steady_since: Time::default(),
        }
    }

    pub fn is_rebalancing(&self) -> bool {
        matches!(self.activity, Activity::Rebalancing { .. })
    }

    /// Whether the orchestrator is missing, down or silent.
    pub fn awaits_election(&self) -> bool {
        let node = self.orchestrator.as_ref().and_then(|name| self.pool.nodes.get(name));
        node.is_none_or(|node| node.status == NodeStatus::Unhealthy) || self.activity == Activity::Unknown
    }

    /// Whether a bucket can get ready with no change in the pool. The list of buckets is the server's costliest
    /// document, so it is not polled for one that waits for an unwell node.
    pub fn awaits_bucket(&self) -> bool {
        let is_unwell =
            |name: &MemberName| self.pool.nodes.get(name).is_some_and(|it| it.status != NodeStatus::Healthy);
        let awaits_node = |map: &BucketMap| map.shares.iter().flat_map(|it| &it.holders).any(is_unwell);
        !self.is_rebalancing() && self.buckets.values().any(|it| !it.map.ready && !awaits_node(&it.map))
    }

    /// Whether anything differs but the progress of a rebalance.
    pub fn differs_from(&self, other: &Self) -> bool {
        self.pool != other.pool
            || self.orchestrator != other.orchestrator
            || discriminant(&self.activity) != discriminant(&other.activity)
            || self.run != other.run
            || self.buckets != other.buckets
    }
}

/// One attempt at a reading.
#[derive(Debug)]
pub(crate) struct Read {
    pub source: Peer,
    pub previous: Option<Arc<Reading>>,
    /// Takes nothing over from `previous`.
    pub thorough: bool,
    /// The counters before the ledger's rebalance in flight.
    pub before: Option<RebalanceCounters>,
    pub ids: Ids,
}

#[derive(Debug)]
pub(crate) enum Found {
    Steady(Box<Reading>),
    /// The cluster changed between the requests, so their answers may not belong together.
    Moved(Pool),
}

impl Read {
    pub async fn run(&self) -> Result<Found, CallError> {
        let pool = self.source.pool().await?;
        let mut reading = self.read_around(pool).await?;
        let previous = self.previous.as_deref();
        let was = previous.map(|previous| previous.activity);
        if previous.is_some_and(|previous| previous.is_rebalancing() && previous.pool == reading.pool)
            && !reading.is_rebalancing()
        {
            // An orphaned rebalance leaves the pool as it was, but may have moved vBuckets.
            reading.buckets = self.buckets().await?;
        }
        if reading.activity == Activity::StaleFlag && was != Some(Activity::StaleFlag) {
            tokio::time::sleep(FLAG_LAG).await;
        }
        if previous.is_none_or(|previous| reading.differs_from(previous)) {
            let pool = self.source.pool().await?;
            if pool != reading.pool {
                return Ok(Found::Moved(pool));
            }
        }
        Ok(Found::Steady(Box::new(reading)))
    }

    /// Asks only for the parts that can have changed.
    async fn read_around(&self, pool: Pool) -> Result<Reading, CallError> {
        let known = self.previous.as_deref().filter(|_| !self.thorough);
        let same = known.filter(|known| known.pool == pool);
        let orchestrator = async {
            match same.filter(|same| !same.awaits_election()) {
                Some(same) => Ok(same.orchestrator.clone()),
                None => self.orchestrator().await,
            }
        };
        let task = async {
            match same.filter(|same| same.activity == Activity::Idle) {
                Some(_) => Ok((Activity::Idle, None)),
                None => self.task(&pool).await,
            }
        };
        let buckets = async {
            match same.filter(|same| !same.awaits_bucket()) {
                Some(same) => Ok(same.buckets.clone()),
                None => self.buckets().await,
            }
        };
        let settings = async {
            match known {
                Some(known) => Ok(known.settings.clone()),
                None => self.settings().await,
            }
        };
        let setback = async { Ok(self.setback(&pool).await) };
        let (orchestrator, (activity, run), buckets, settings, setback) =
            tokio::try_join!(orchestrator, task, buckets, settings, setback)?;
        Ok(Reading { pool, orchestrator, activity, run, buckets, settings, setback })
    }

    async fn orchestrator(&self) -> Result<Option<MemberName>, CallError> {
        // Given any parameter, even the fence, the server returns only the fields that are asked for.
        let query = [("orchestrator", "true")];
        let terse: Terse =
            self.source.endpoint.get(&["pools", "default", "terseClusterInfo"], &query, SLOW).await?;
        Ok(terse.orchestrator(&self.source.naming))
    }

    /// A node that cannot say what is running still gives a view: a failover may depend on it.
    async fn task(&self, pool: &Pool) -> Result<(Activity, Option<Run>), CallError> {
        // With the orchestrator gone in a rebalance, the node waits for it this long; 10 s by default.
        let query = [("rebalanceStatusTimeout", "1000")];
        let tasks =
            self.source.endpoint.get::<Vec<Value>>(&["pools", "default", "tasks"], &query, QUICK).await;
        let task = match tasks {
            Ok(tasks) => Task::find(&tasks),
            Err(error) if error == CallError::TIMED_OUT || error.status() >= Some(500) => None,
            Err(error) => return Err(error),
        };
        Ok(task.map(|task| (task.activity(pool), task.run(&self.source.naming))).unwrap_or_default())
    }

    async fn buckets(&self) -> Result<BTreeMap<String, Bucket>, CallError> {
        let list = self.source.endpoint.get_bytes(BUCKETS, &[], SLOW).await?;
        buckets::parse(&list, &self.source.naming).ok_or(CallError::Unintelligible)
    }

    async fn settings(&self) -> Result<Config, CallError> {
        let reads = [ConfigObject::AutoFailover, ConfigObject::Indexes].map(|object| async move {
            let values = object.read(&self.source.endpoint.get(&path_of(&object), &[], SLOW).await?);
            Ok::<_, CallError>((object, values))
        });
        Ok(futures::future::try_join_all(reads).await?.into_iter().collect())
    }

    /// Absent until the right one is found. The report may be on a node that has died, so errors are expected.
    async fn setback(&self, pool: &Pool) -> Option<Setback> {
        let number = number_after(self.before.filter(|&before| pool.has_setback_since(before))?);
        let earlier = self.previous.as_ref().and_then(|previous| previous.setback.as_ref());
        if let Some(setback) = earlier.filter(|setback| setback.number == number) {
            return Some(setback.clone());
        }
        let search = Search { number, started: pool.counters.started, ids: &self.ids };
        // This one route refuses any parameter that it does not know, the fence included.
        let unfenced = self.source.endpoint.fenced(None);
        let report = unfenced.get(&["logs", "rebalanceReport"], &[], QUICK).await.unwrap_or_default();
        match search.in_report(&report) {
            None => search.in_log(&report, &self.source.endpoint.get(&["logs"], &[], QUICK).await.ok()?),
            found => found,
        }
    }
}
