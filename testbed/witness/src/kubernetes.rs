//! What Kubernetes shows an administrator.

use std::collections::BTreeMap;

use ballast_referee::{Actor, Channel, Fact, Statement};
use serde_json::Value;

use super::{items, manifests, text};

/// Each with its cluster, or none if it bears on all.
type Facts = Vec<(Option<String>, Fact)>;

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

#[derive(Clone, Default)]
pub struct Onlooker {
    /// By `NAMESPACE/NAME`.
    clusters: BTreeMap<String, Value>,
    buckets: BTreeMap<String, Value>,
}

/// Keeps `objects` current, and returns the key of the one that changed.
fn store(objects: &mut BTreeMap<String, Value>, old: &Value, new: &Value) -> String {
    let object = if new.is_null() { old } else { new };
    let key = beside(object, text(object, "/metadata/name"));
    match new {
        Value::Null => objects.remove(&key),
        _ => objects.insert(key.clone(), new.clone()),
    };
    key
}

impl Onlooker {
    /// `kind` is a plural, as in a URL. An object is null before its creation, and once its deletion has been
    /// asked for. `by_operator` says who asked.
    pub fn see(&mut self, kind: &str, old: &Value, new: &Value, by_operator: bool) -> Facts {
        match kind {
            "couchbaseclusters" => self.cluster(old, new),
            "couchbasebuckets" => self.bucket(old, new),
            "pods" => pod(old, new, by_operator),
            "persistentvolumeclaims" => claim(old, new, by_operator),
            "secrets" => self.secret(old, new),
            "events" => event(new).into_iter().collect(),
            "nodes" => host(old, new).into_iter().collect(),
            "storageclasses" => vec![(None, Fact::Disturbed)],
            "persistentvolumes" if new["spec"].is_object() && new["spec"]["claimRef"].is_null() => {
                vec![(None, Fact::Disturbed)]
            }
            _ => Facts::new(),
        }
    }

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
}

fn pod(old: &Value, new: &Value, by_operator: bool) -> Facts {
    let fact = match manifests::pod(new) {
        Some(pod) => cluster_of(new).zip(Some(Fact::Pod(pod))),
        None => {
            // Kubernetes deletes an owned pod with its owner, but so may a person at any time.
            let by = if by_operator { Actor::Operator } else { Actor::Other };
            cluster_of(old).zip(manifests::pod(old).map(|pod| Fact::PodDeleted { name: pod.name, by }))
        }
    };
    fact.map(|(cluster, fact)| (Some(cluster), fact)).into_iter().collect()
}

fn claim(old: &Value, new: &Value, by_operator: bool) -> Facts {
    let name = |claim| text(claim, "/metadata/name").to_owned();
    let (claim, fact) = match (old, new) {
        (Value::Null, _) => (new, Fact::ClaimCreated { name: name(new) }),
        (_, Value::Null) => {
            let is_owned = items(old, "/metadata/ownerReferences").len() > 0;
            let other = if is_owned { Actor::Owner } else { Actor::Other };
            let by = if by_operator { Actor::Operator } else { other };
            (old, Fact::ClaimDeleted { name: name(old), by })
        }
        _ => return Facts::new(),
    };
    cluster_of(claim).map(|cluster| (Some(cluster), fact)).into_iter().collect()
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
