//! Kubernetes in memory: the API that the agent's real client talks to, and the controllers behind it.

mod api;
mod hosts;
mod kubelet;
mod store;
mod watch;

pub use api::client;
use ballast_witness::{items, text};
pub use hosts::Hosts;
use serde_json::Value;
pub use store::{Kind, Store};
pub use watch::Watches;

use crate::stage::Stage;

pub const CLUSTERS: Kind = "couchbaseclusters";
pub const BUCKETS: Kind = "couchbasebuckets";
pub const PODS: Kind = "pods";
pub const CLAIMS: Kind = "persistentvolumeclaims";
pub const SERVICES: Kind = "services";
pub const CONFIG_MAPS: Kind = "configmaps";
pub const SECRETS: Kind = "secrets";
pub const EVENTS: Kind = "events";
pub const NODES: Kind = "nodes";
pub const STORAGE_CLASSES: Kind = "storageclasses";

/// How long a controller takes to react.
const REACTION_MS: u64 = 20;

pub fn name_of(object: &Value) -> &str {
    object["metadata"]["name"].as_str().unwrap_or_default()
}

pub fn uid_of(object: &Value) -> &str {
    object["metadata"]["uid"].as_str().unwrap_or_default()
}

pub fn is_terminating(object: &Value) -> bool {
    !object["metadata"]["deletionTimestamp"].is_null()
}

fn claims_of(pod: &Value) -> impl Iterator<Item = &str> {
    items(pod, "/spec/volumes").filter_map(|volume| volume["persistentVolumeClaim"]["claimName"].as_str())
}

impl Stage {
    /// Tells watches, controllers and the referee of the next change. Returns whether there was one.
    pub fn follow_kubernetes(&mut self) -> bool {
        let Some(change) = self.ground.store.next_unseen() else { return false };
        self.watches.feed(&self.ground.store);
        let present = |object: &Option<store::Object>| {
            object.as_ref().map(|it| it.value.clone()).filter(|it| !is_terminating(it)).unwrap_or_default()
        };
        let (old, new) =
            (present(&change.old), present(&Some(change.new.clone()).filter(|_| !change.removed)));
        if !(old.is_null() && new.is_null()) {
            for (_, fact) in self.ground.judge.kubernetes.see(change.kind, &old, &new, change.by_operator) {
                self.tell(fact);
            }
        }
        let (object, pause) = (change.new.value, REACTION_MS + self.latency());
        match change.kind {
            PODS => self.after(pause, move |stage| stage.tend(name_of(&object), uid_of(&object))),
            NODES | CLAIMS | SERVICES => self.after(pause, Self::tend_all),
            _ => {}
        }
        if change.kind == CLUSTERS && change.removed || change.old.is_none() && change.kind != EVENTS {
            self.after(pause, Self::collect_garbage);
        }
        true
    }

    fn collect_garbage(&mut self) {
        let store = &mut self.ground.store;
        let owner = store.all(CLUSTERS).next().map(|it| uid_of(it).to_owned());
        for kind in [PODS, CLAIMS, SERVICES, CONFIG_MAPS, SECRETS] {
            let is_orphan = |it: &&Value| {
                items(it, "/metadata/ownerReferences").any(|by| Some(text(by, "/uid")) != owner.as_deref())
            };
            for name in store.all(kind).filter(is_orphan).map(|it| name_of(it).to_owned()).collect::<Vec<_>>()
            {
                store.delete(kind, &name, false);
            }
        }
    }
}
