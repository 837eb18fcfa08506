//! The objects, and the journal of their changes.

use std::{collections::BTreeMap, sync::Arc};

use serde_json::{Value, json};

use super::{CLAIMS, PODS, claims_of, is_terminating, name_of};
use crate::stage::clock;

/// A plural, as in a URL.
pub type Kind = &'static str;

#[derive(Clone)]
pub struct Object {
    pub value: Arc<Value>,
    pub json: Arc<str>,
}

#[derive(Clone)]
pub struct Change {
    pub kind: Kind,
    pub old: Option<Object>,
    /// If it was `removed`, its final state.
    pub new: Object,
    pub removed: bool,
    pub by_operator: bool,
}

#[derive(Clone, Default)]
pub struct Store {
    objects: BTreeMap<Kind, BTreeMap<String, Object>>,
    /// The version before the journal's first change.
    compacted: u64,
    journal: Vec<Change>,
    seen: usize,
    /// Whether the changes that are being made are the operator's.
    pub by_operator: bool,
}

impl Store {
    pub fn version(&self) -> u64 {
        self.compacted + self.journal.len() as u64
    }

    /// Absent if that version has been compacted.
    pub fn changes_after(&self, version: u64) -> Option<&[Change]> {
        self.journal.get(usize::try_from(version.checked_sub(self.compacted)?).ok()?..)
    }

    pub fn compact(&mut self) {
        self.compacted += self.journal.drain(..std::mem::take(&mut self.seen)).len() as u64;
    }

    pub(super) fn next_unseen(&mut self) -> Option<Change> {
        let change = self.journal.get(self.seen)?.clone();
        self.seen += 1;
        Some(change)
    }

    pub(super) fn objects(&self, kind: Kind) -> impl Iterator<Item = &Object> {
        self.objects.get(kind).into_iter().flat_map(BTreeMap::values)
    }

    pub fn all(&self, kind: Kind) -> impl Iterator<Item = &Value> {
        self.objects(kind).map(|object| &*object.value)
    }

    pub(super) fn object(&self, kind: Kind, name: &str) -> Option<&Object> {
        self.objects.get(kind)?.get(name)
    }

    pub fn get(&self, kind: Kind, name: &str) -> Option<Arc<Value>> {
        self.object(kind, name).map(|object| object.value.clone())
    }

    pub fn create(&mut self, kind: Kind, mut value: Value) -> Object {
        let metadata = &mut value["metadata"];
        metadata["uid"] = json!(format!("uid-{}", self.version() + 1));
        metadata["creationTimestamp"] = json!(clock().to_string());
        self.write(kind, value, false)
    }

    /// As in Kubernetes, an edit that changes nothing makes no new version.
    pub fn edit(&mut self, kind: Kind, name: &str, edit: impl FnOnce(&mut Value)) -> Option<Object> {
        let old = self.object(kind, name)?.clone();
        let mut value = Value::clone(&old.value);
        edit(&mut value);
        Some(if value == *old.value { old } else { self.write(kind, value, false) })
    }

    /// A pod stays until its kubelet has stopped it, unless it is `forced`; a claim until no pod has it.
    pub fn delete(&mut self, kind: Kind, name: &str, forced: bool) -> Option<Object> {
        let object = self.get(kind, name)?;
        let lingers = match kind {
            PODS => {
                !forced && object["spec"]["nodeName"].is_string() && object["status"]["phase"] != "Failed"
            }
            CLAIMS => self
                .all(PODS)
                .any(|pod| pod["spec"]["nodeName"].is_string() && claims_of(pod).any(|claim| claim == name)),
            _ => false,
        };
        match lingers {
            false => Some(self.write(kind, Value::clone(&object), true)),
            true if is_terminating(&object) => self.object(kind, name).cloned(),
            true => {
                self.edit(kind, name, |it| it["metadata"]["deletionTimestamp"] = json!(clock().to_string()))
            }
        }
    }

    fn write(&mut self, kind: Kind, mut value: Value, removed: bool) -> Object {
        value["metadata"]["resourceVersion"] = json!((self.version() + 1).to_string());
        let (name, json) = (name_of(&value).to_owned(), serde_json::to_string(&value).unwrap_or_default());
        let new = Object { json: json.into(), value: value.into() };
        let shelf = self.objects.entry(kind).or_default();
        let old = if removed { shelf.remove(&name) } else { shelf.insert(name, new.clone()) };
        self.journal.push(Change { kind, old, new: new.clone(), removed, by_operator: self.by_operator });
        new
    }
}
