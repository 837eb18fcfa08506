//! Turns what Kubernetes shows an administrator into facts.

use std::collections::HashMap;
use std::pin::pin;

use ballast_referee::{Actor, Channel, Fact, Statement};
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
use super::{items, manifests, text};
use crate::bed::Bed;

pub fn couchbase(kind: &str) -> ApiResource {
    ApiResource::from_gvk(&GroupVersionKind::gvk("couchbase.com", "v2", kind))
}

/// `NAMESPACE/NAME` of the cluster that an object is labelled for or owned by.
pub fn cluster_of(object: &Value) -> Option<String> {
    let owner = items(object, "/metadata/ownerReferences").find(|owner| owner["kind"] == "CouchbaseCluster");
    let name =
        object["metadata"]["labels"]["couchbase_cluster"].as_str().or(owner.map(|it| text(it, "/name")))?;
    Some(beside(object, name))
}

fn beside(object: &Value, name: &str) -> String {
    format!("{}/{name}", text(object, "/metadata/namespace"))
}

/// What a CouchbaseCluster's conditions say beyond that all is well.
pub fn conditions(cluster: &Value) -> Statement {
    let mut statement = Statement::default();
    for condition in items(cluster, "/status/conditions") {
        let (kind, holds) = (text(condition, "/type"), condition["status"] == "True");
        let message = text(condition, "/message");
        let is_good_news = holds && matches!(kind, "Available" | "Balanced");
        if !is_good_news && !message.is_empty() {
            statement.text += &format!("{kind}: {message}\n");
            statement.needs_person |= (holds && kind == "Error") || condition["reason"] == "AwaitingApproval";
        }
    }
    statement
}

/// An object as it was and as it is. It is null before its creation and once its deletion has been asked for.
struct Change {
    see: See,
    old: Value,
    new: Value,
    version: Option<u64>,
}

type See = fn(&mut Onlooker, &Value, &Value) -> Facts;
type Facts = Vec<(Option<String>, Fact)>;

pub fn start(bed: &Bed, timeline: &Timeline, deletions: Deletions, tasks: &mut JoinSet<()>) {
    let kinds: [(ApiResource, See); 9] = [
        (couchbase("CouchbaseCluster"), Onlooker::cluster),
        (couchbase("CouchbaseBucket"), Onlooker::bucket),
        (ApiResource::erase::<Pod>(&()), Onlooker::pod),
        (ApiResource::erase::<PersistentVolumeClaim>(&()), Onlooker::claim),
        (ApiResource::erase::<Secret>(&()), Onlooker::secret),
        (ApiResource::erase::<Event>(&()), |_, _, new| event(new).into_iter().collect()),
        (ApiResource::erase::<Node>(&()), |_, old, new| host(old, new).into_iter().collect()),
        (ApiResource::erase::<StorageClass>(&()), |_, _, _| vec![(None, Fact::Disturbed)]),
        (ApiResource::erase::<PersistentVolume>(&()), |_, _, new| {
            let is_free = new["spec"].is_object() && new["spec"]["claimRef"].is_null();
            is_free.then_some((None, Fact::Disturbed)).into_iter().collect()
        }),
    ];
    let (sender, mut changes) = mpsc::unbounded_channel();
    for (kind, see) in kinds {
        tasks.spawn(watch(bed.kube(), kind, see, sender.clone()));
    }
    let (timeline, mut onlooker) = (timeline.clone(), Onlooker { deletions, ..Onlooker::default() });
    tasks.spawn(async move {
        while let Some(Change { see, old, new, version }) = changes.recv().await {
            for (cluster, fact) in see(&mut onlooker, &old, &new) {
                timeline.put_versioned(now(), version, cluster, fact);
            }
        }
    });
}

async fn watch(client: Client, kind: ApiResource, see: See, changes: UnboundedSender<Change>) {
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
                let _ = changes.send(Change { see, old, new, version });
            }
        }
    }
}

#[derive(Default)]
struct Onlooker {
    deletions: Deletions,
    /// By `NAMESPACE/NAME`.
    clusters: HashMap<String, Value>,
    buckets: HashMap<String, Value>,
}

/// Keeps `objects` current, and returns the key of the one that changed.
fn store(objects: &mut HashMap<String, Value>, old: &Value, new: &Value) -> String {
    let object = if new.is_null() { old } else { new };
    let key = beside(object, text(object, "/metadata/name"));
    match new {
        Value::Null => objects.remove(&key),
        _ => objects.insert(key.clone(), new.clone()),
    };
    key
}

impl Onlooker {
    fn applied(&self, cluster: &Value) -> Fact {
        Fact::Applied(manifests::spec(cluster, self.buckets.values()))
    }

    fn cluster(&mut self, old: &Value, new: &Value) -> Facts {
        let name = Some(store(&mut self.clusters, old, new));
        let edit = match new {
            Value::Null => Some(Fact::ResourceDeleted),
            _ => (old["spec"] != new["spec"]).then(|| self.applied(new)),
        };
        let said = Fact::Said(Channel::Conditions, conditions(new));
        edit.into_iter().chain([said]).map(|fact| (name.clone(), fact)).collect()
    }

    fn bucket(&mut self, old: &Value, new: &Value) -> Facts {
        store(&mut self.buckets, old, new);
        let touched =
            self.clusters.iter().filter(|(_, it)| manifests::selects(it, old) || manifests::selects(it, new));
        touched.map(|(name, cluster)| (Some(name.clone()), self.applied(cluster))).collect()
    }

    fn secret(&mut self, old: &Value, new: &Value) -> Facts {
        let secret = if new.is_null() { old } else { new };
        let key = beside(secret, text(secret, "/metadata/name"));
        let users =
            self.clusters.iter().filter(|(_, it)| beside(it, text(it, "/spec/security/adminSecret")) == key);
        users.map(|(name, _)| (Some(name.clone()), Fact::Disturbed)).collect()
    }

    fn pod(&mut self, old: &Value, new: &Value) -> Facts {
        let fact = match manifests::pod(new) {
            Some(pod) => cluster_of(new).zip(Some(Fact::Pod(pod))),
            None => {
                // Kubernetes deletes an owned pod with its owner, but so may a person at any time.
                let by = if self.deletions.by_operator(old) { Actor::Operator } else { Actor::Other };
                cluster_of(old).zip(manifests::pod(old).map(|pod| Fact::PodDeleted { name: pod.name, by }))
            }
        };
        fact.map(|(cluster, fact)| (Some(cluster), fact)).into_iter().collect()
    }

    fn claim(&mut self, old: &Value, new: &Value) -> Facts {
        let name = |claim| text(claim, "/metadata/name").to_owned();
        let (claim, fact) = match (old, new) {
            (Value::Null, _) => (new, Fact::ClaimCreated { name: name(new) }),
            (_, Value::Null) => {
                let is_owned = items(old, "/metadata/ownerReferences").len() > 0;
                let other = if is_owned { Actor::Owner } else { Actor::Other };
                let by = if self.deletions.by_operator(old) { Actor::Operator } else { other };
                (old, Fact::ClaimDeleted { name: name(old), by })
            }
            _ => return Facts::new(),
        };
        cluster_of(claim).map(|cluster| (Some(cluster), fact)).into_iter().collect()
    }
}

fn event(event: &Value) -> Option<(Option<String>, Fact)> {
    let statement = Statement { text: text(event, "/message").into(), needs_person: false };
    let cluster = beside(event, text(event, "/involvedObject/name"));
    (event["involvedObject"]["kind"] == "CouchbaseCluster")
        .then_some((Some(cluster), Fact::Said(Channel::Events, statement)))
}

fn host(old: &Value, new: &Value) -> Option<(Option<String>, Fact)> {
    if new["spec"]["unschedulable"] == true && old["spec"]["unschedulable"] != true {
        return Some((None, Fact::Drained));
    }
    let changed = old["spec"] != new["spec"] || old["metadata"]["labels"] != new["metadata"]["labels"];
    changed.then_some((None, Fact::Disturbed))
}
