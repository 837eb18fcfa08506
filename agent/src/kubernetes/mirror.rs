//! The namespace as last seen, sorted by cluster.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::{Arc, Mutex, MutexGuard, PoisonError},
};

use ballast_manifest::BUCKET_KINDS;
use futures::future::join_all;
use kube::api::ListParams;
use serde_json::Value;
use tokio::sync::{Notify, watch};
use tracing::error;

use super::{
    Error, Held, Holdings, Kubernetes,
    facts::{ClaimFacts, PodFacts, ResourceFacts, ServiceFacts},
    follow::{follow, list},
    ledger::LedgerFacts,
    shelf::{Change, Item, Shelf},
};

/// The five kinds that belong to a cluster, and the kinds of bucket.
const KINDS: usize = 5 + BUCKET_KINDS.len();

pub struct Mirror {
    kubernetes: Kubernetes,
    clusters: Mutex<BTreeMap<String, watch::Sender<Holdings>>>,
    /// The UID of each CouchbaseCluster, by name.
    roster: watch::Sender<BTreeMap<String, String>>,
    buckets: watch::Sender<BTreeMap<&'static str, Shelf<ResourceFacts>>>,
    /// The kinds that have been listed in full.
    listed: watch::Sender<BTreeSet<&'static str>>,
    /// The highest version that the watch of each held kind has told of.
    newest: Mutex<BTreeMap<&'static str, u64>>,
    rewound: Notify,
}

/// The bucket resources of every kind.
pub struct Buckets(watch::Receiver<BTreeMap<&'static str, Shelf<ResourceFacts>>>);

impl Buckets {
    /// Their manifests, unless they are as they were at the last call.
    pub fn take_change(&mut self) -> Option<Vec<Value>> {
        let kinds = self.0.borrow_and_update();
        let manifests = kinds.values().flat_map(Shelf::values).map(|bucket| Value::clone(&bucket.manifest));
        kinds.has_changed().then(|| manifests.collect())
    }

    pub async fn changed(&mut self) {
        _ = self.0.changed().await;
    }
}

impl Mirror {
    pub fn new(kubernetes: Kubernetes) -> Arc<Self> {
        Arc::new(Self {
            kubernetes,
            clusters: Mutex::default(),
            roster: watch::Sender::default(),
            buckets: watch::Sender::default(),
            listed: watch::Sender::default(),
            newest: Mutex::default(),
            rewound: Notify::new(),
        })
    }

    /// Keeps it current. Returns if Kubernetes goes back in time, since every shelf would then ignore it.
    pub async fn run(&self) {
        tokio::select! {
            () = self.follow_all() => {}
            () = self.rewound.notified() => {
                error!("Kubernetes has gone back to an earlier state, as after a restore; the agent must start again");
            }
        }
    }

    async fn follow_all(&self) {
        tokio::join!(
            self.follow_held::<ResourceFacts>(),
            self.follow_held::<LedgerFacts>(),
            self.follow_held::<PodFacts>(),
            self.follow_held::<ClaimFacts>(),
            self.follow_held::<ServiceFacts>(),
            join_all(BUCKET_KINDS.map(|kind| self.follow_buckets(kind))),
        );
    }

    /// Waits until every kind has been listed: before that, an absence means nothing.
    pub async fn roster(&self) -> watch::Receiver<BTreeMap<String, String>> {
        _ = self.listed.subscribe().wait_for(|kinds| kinds.len() == KINDS).await;
        self.roster.subscribe()
    }

    pub fn holdings(&self, cluster: &str) -> watch::Receiver<Holdings> {
        self.lock()
            .entry(cluster.into())
            .or_insert_with(|| watch::Sender::new(Holdings::new(cluster)))
            .subscribe()
    }

    pub fn buckets(&self) -> Buckets {
        let mut receiver = self.buckets.subscribe();
        receiver.mark_changed();
        Buckets(receiver)
    }

    /// Frees what was kept for a cluster that has gone, unless it left something behind.
    pub fn tidy(&self) {
        self.lock().retain(|_, sender| !is_unused(sender));
    }

    /// Takes in what the API server answered to a request of ours, without waiting for the watch.
    pub fn note<T: Held>(&self, object: &T::Object) {
        let item = Item::<T>::of(object);
        let cluster = item.facts.cluster().to_owned();
        self.apply(&cluster, Change::Written(item));
    }

    /// A consistent read of one cluster's objects of one kind.
    pub async fn reread<T: Held>(&self, cluster: &str) -> Result<(), Error> {
        let before = self.newest::<T>(0);
        let (version, items) = list::<T>(&T::api(&self.kubernetes), &T::selection(Some(cluster))).await?;
        if version < before {
            self.rewound.notify_one();
            return Err(Error::NoAnswer("its state is older than what it showed before".into()));
        }
        self.apply(cluster, Change::Listed { version, items });
        Ok(())
    }

    /// Raises the newest known version of a kind to at least `seen`, and returns it.
    fn newest<T: Held>(&self, seen: u64) -> u64 {
        let mut kinds = self.newest.lock().unwrap_or_else(PoisonError::into_inner);
        let newest = kinds.entry(std::any::type_name::<T>()).or_default();
        *newest = seen.max(*newest);
        *newest
    }

    fn lock(&self) -> MutexGuard<'_, BTreeMap<String, watch::Sender<Holdings>>> {
        self.clusters.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn apply<T: Held>(&self, cluster: &str, change: Change<T>) {
        let mut clusters = self.lock();
        let sender =
            clusters.entry(cluster.into()).or_insert_with(|| watch::Sender::new(Holdings::new(cluster)));
        sender.send_if_modified(|holdings| T::apply(holdings, change));
        let uid = sender.borrow().resource().map(|resource| resource.uid.clone());
        self.roster.send_if_modified(|roster| match uid {
            Some(uid) => roster.insert(cluster.into(), uid.clone()) != Some(uid),
            None => roster.remove(cluster).is_some(),
        });
        if is_unused(sender) {
            clusters.remove(cluster);
        }
    }

    async fn follow_held<T: Held>(&self) {
        // The cluster that each object was last filed under, since its label can be edited.
        let mut homes = BTreeMap::<String, String>::new();
        let sink = |change: Result<Change<T>, Error>| match change {
            Ok(Change::Listed { version, .. }) if version < self.newest::<T>(version) => {
                self.rewound.notify_one()
            }
            Ok(Change::Listed { version, items }) => {
                homes = items.iter().map(|item| (item.name.clone(), item.facts.cluster().into())).collect();
                self.distribute(version, items);
                self.listed.send_if_modified(|kinds| kinds.insert(std::any::type_name::<T>()));
            }
            Ok(Change::Put(item) | Change::Written(item)) => {
                self.newest::<T>(item.version);
                let cluster = item.facts.cluster().to_owned();
                if let Some(old) =
                    homes.insert(item.name.clone(), cluster.clone()).filter(|old| *old != cluster)
                {
                    self.apply(&old, Change::Deleted(item.clone()));
                }
                self.apply(&cluster, Change::Put(item));
            }
            Ok(Change::Deleted(item)) => {
                self.newest::<T>(item.version);
                let cluster = homes.remove(&item.name).unwrap_or_else(|| item.facts.cluster().into());
                self.apply(&cluster, Change::Deleted(item));
            }
            Err(_) => {}
        };
        follow(T::api(&self.kubernetes), T::selection(None), sink).await;
    }

    fn distribute<T: Held>(&self, version: u64, items: Vec<Item<T>>) {
        let mut by_cluster: BTreeMap<_, _> =
            self.lock().keys().map(|name| (name.clone(), Vec::new())).collect();
        for item in items {
            by_cluster.entry(item.facts.cluster().into()).or_default().push(item);
        }
        for (cluster, items) in by_cluster {
            self.apply(&cluster, Change::Listed { version, items });
        }
    }

    async fn follow_buckets(&self, kind: &'static str) {
        let sink = |change: Result<Change<ResourceFacts>, Error>| {
            match change {
                Ok(change) => {
                    self.buckets.send_if_modified(|kinds| kinds.entry(kind).or_default().apply(change))
                }
                // Without its CRD there are none of this kind. After any other failure there may be.
                Err(error) if error.is(|status| status.is_not_found()) => {
                    self.buckets.send_if_modified(|kinds| kinds.remove(kind).is_some())
                }
                Err(_) => return,
            };
            self.listed.send_if_modified(|kinds| kinds.insert(kind));
        };
        follow(self.kubernetes.couchbase(kind), ListParams::default(), sink).await;
    }
}

fn is_unused(holdings: &watch::Sender<Holdings>) -> bool {
    holdings.is_closed() && holdings.borrow().is_empty()
}
