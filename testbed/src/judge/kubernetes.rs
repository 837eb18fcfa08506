//! Watches Kubernetes as an administrator.

use std::collections::HashMap;
use std::pin::pin;

use ballast_witness::{Onlooker, text};
use futures::StreamExt;
use k8s_openapi::api::core::v1::{Event, Node, PersistentVolume, PersistentVolumeClaim, Pod, Secret};
use k8s_openapi::api::storage::v1::StorageClass;
use kube::api::{ApiResource, DynamicObject, GroupVersionKind};
use kube::runtime::{WatchStreamExt, watcher};
use kube::{Api, Client};
use serde_json::Value;
use tokio::sync::mpsc::{self, UnboundedSender};
use tokio::task::JoinSet;

use super::timeline::{Timeline, now};
use super::webhook::Deletions;
use crate::bed::Bed;

pub fn couchbase(kind: &str) -> ApiResource {
    ApiResource::from_gvk(&GroupVersionKind::gvk("couchbase.com", "v2", kind))
}

/// An object as it was and as it is. It is null before its creation and once its deletion has been asked for.
struct Change {
    kind: String,
    old: Value,
    new: Value,
    version: Option<u64>,
}

pub fn start(bed: &Bed, timeline: &Timeline, deletions: Deletions, tasks: &mut JoinSet<()>) {
    let kinds = [
        couchbase("CouchbaseCluster"),
        couchbase("CouchbaseBucket"),
        ApiResource::erase::<Pod>(&()),
        ApiResource::erase::<PersistentVolumeClaim>(&()),
        ApiResource::erase::<Secret>(&()),
        ApiResource::erase::<Event>(&()),
        ApiResource::erase::<Node>(&()),
        ApiResource::erase::<StorageClass>(&()),
        ApiResource::erase::<PersistentVolume>(&()),
    ];
    let (sender, mut changes) = mpsc::unbounded_channel();
    for kind in kinds {
        tasks.spawn(watch(bed.kube(), kind, sender.clone()));
    }
    let (timeline, mut onlooker) = (timeline.clone(), Onlooker::default());
    tasks.spawn(async move {
        while let Some(Change { kind, old, new, version }) = changes.recv().await {
            let by_operator = new.is_null() && deletions.by_operator(&old);
            for (cluster, fact) in onlooker.see(&kind, &old, &new, by_operator) {
                timeline.put_versioned(now(), version, cluster, fact);
            }
        }
    });
}

async fn watch(client: Client, kind: ApiResource, changes: UnboundedSender<Change>) {
    let events = watcher(Api::<DynamicObject>::all_with(client, &kind), Default::default()).default_backoff();
    let (mut events, mut known, mut listed) = (pin!(events), HashMap::<String, Value>::new(), Vec::new());
    let uid = |object: &Value| text(object, "/metadata/uid").to_owned();
    while let Some(event) = events.next().await {
        let json = |object: DynamicObject| serde_json::json!(object);
        let objects = match event {
            Ok(watcher::Event::Apply(object)) => vec![(json(object), true)],
            Ok(watcher::Event::Delete(object)) => vec![(json(object), false)],
            Ok(watcher::Event::Init) => {
                listed.clear();
                continue;
            }
            Ok(watcher::Event::InitApply(object)) => {
                listed.push((json(object), true));
                continue;
            }
            Ok(watcher::Event::InitDone) => {
                let missed = known.values().filter(|old| listed.iter().all(|(new, _)| uid(new) != uid(old)));
                let missed: Vec<_> = missed.map(|old| (old.clone(), false)).collect();
                missed.into_iter().chain(listed.drain(..)).collect()
            }
            Err(error) => {
                tracing::debug!("the judge's watch of {}: {error}", kind.plural);
                continue;
            }
        };
        for (object, exists) in objects {
            let version = text(&object, "/metadata/resourceVersion").parse().ok();
            let old = known.remove(&uid(&object)).unwrap_or_default();
            let new = if exists && object["metadata"]["deletionTimestamp"].is_null() {
                object
            } else {
                Value::Null
            };
            if !new.is_null() {
                known.insert(uid(&new), new.clone());
            }
            if old != new {
                let _ = changes.send(Change { kind: kind.plural.clone(), old, new, version });
            }
        }
    }
}
