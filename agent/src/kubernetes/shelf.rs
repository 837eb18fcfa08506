//! A cache that watches, lists and our own writes all feed, and that never goes back in time.

use std::{collections::BTreeMap, sync::Arc};

use kube::{Resource, ResourceExt};
use serde::de::DeserializeOwned;

/// What is kept of one kind of object.
pub trait Facts: Clone + PartialEq + Send + Sync + 'static {
    type Object: Resource + Clone + DeserializeOwned + std::fmt::Debug + Send + Sync + 'static;

    fn of(object: &Self::Object) -> Self;
}

#[derive(Clone, Debug)]
pub struct Item<T> {
    pub name: String,
    pub version: u64,
    pub facts: T,
}

impl<T: Facts> Item<T> {
    pub fn of(object: &T::Object) -> Self {
        let version = version_of(object.meta().resource_version.as_deref());
        Self { name: object.name_any(), version, facts: T::of(object) }
    }
}

/// Within one kind, a `resourceVersion` is a number that rises with every write.
pub fn version_of(resource_version: Option<&str>) -> u64 {
    resource_version.and_then(|text| text.parse().ok()).unwrap_or_default()
}

#[derive(Clone, Debug)]
pub enum Change<T> {
    /// Everything that existed at `version`.
    Listed { version: u64, items: Vec<Item<T>> },
    /// From the watch, which has therefore told of all that came before.
    Put(Item<T>),
    /// From the watch, in its final state.
    Deleted(Item<T>),
    /// The answer to a request of our own, which may be ahead of the watch or behind it.
    Written(Item<T>),
}

#[derive(Clone, Debug)]
pub struct Shelf<T> {
    /// Every change up to this version is accounted for, deletions included.
    complete_to: u64,
    /// Shared, as every observation starts from a copy.
    items: Arc<BTreeMap<String, Item<T>>>,
}

impl<T> Default for Shelf<T> {
    fn default() -> Self {
        Self { complete_to: 0, items: Arc::default() }
    }
}

impl<T: Clone + PartialEq> Shelf<T> {
    pub fn item(&self, name: &str) -> Option<&Item<T>> {
        self.items.get(name)
    }

    pub fn get(&self, name: &str) -> Option<&T> {
        self.item(name).map(|item| &item.facts)
    }

    pub fn iter(&self) -> impl Iterator<Item = (&str, &T)> {
        self.items.values().map(|item| (item.name.as_str(), &item.facts))
    }

    pub fn values(&self) -> impl Iterator<Item = &T> {
        self.items.values().map(|item| &item.facts)
    }

    pub fn is_empty(&self) -> bool {
        self.items.is_empty()
    }

    /// Returns whether any facts differ afterwards.
    pub fn apply(&mut self, change: Change<T>) -> bool {
        let (changed, complete_to) = match change {
            Change::Written(item) => (self.put(item), 0),
            Change::Put(item) => {
                let version = item.version;
                (self.put(item), version)
            }
            Change::Deleted(item) => {
                let is_older = self.item(&item.name).is_some_and(|held| held.version <= item.version);
                (is_older && Arc::make_mut(&mut self.items).remove(&item.name).is_some(), item.version)
            }
            Change::Listed { version, items } => (self.replace(version, items), version),
        };
        self.complete_to = self.complete_to.max(complete_to);
        changed
    }

    fn put(&mut self, item: Item<T>) -> bool {
        let held = self.item(&item.name);
        if item.version <= held.map_or(0, |held| held.version).max(self.complete_to) {
            return false;
        }
        let changed = held.is_none_or(|held| held.facts != item.facts);
        Arc::make_mut(&mut self.items).insert(item.name.clone(), item);
        changed
    }

    fn replace(&mut self, version: u64, listed: Vec<Item<T>>) -> bool {
        if version < self.complete_to {
            return false;
        }
        let mut items: BTreeMap<_, _> = listed.into_iter().map(|item| (item.name.clone(), item)).collect();
        let same_as_listed = |held: &Item<T>| items.get(&held.name).is_some_and(|it| it.facts == held.facts);
        let changed = items.keys().any(|name| !self.items.contains_key(name))
            || self.items.values().any(|held| held.version <= version && !same_as_listed(held));
        let newer = self.items.values().filter(|held| held.version > version);
        items.extend(newer.map(|held| (held.name.clone(), held.clone())));
        self.items = items.into();
        changed
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn item(version: u64, facts: &'static str) -> Item<&'static str> {
        Item { name: "a".into(), version, facts }
    }

    fn after(changes: impl IntoIterator<Item = Change<&'static str>>) -> Option<&'static str> {
        let mut shelf = Shelf::default();
        for change in changes {
            shelf.apply(change);
        }
        shelf.get("a").copied()
    }

    #[test]
    fn a_late_watch_event_does_not_undo_our_write() {
        let late = [Change::Put(item(3, "old")), Change::Deleted(item(4, "old"))];
        assert_eq!(after([Change::Written(item(5, "new"))].into_iter().chain(late)), Some("new"));
    }

    #[test]
    fn a_late_watch_event_does_not_bring_back_what_a_list_showed_gone() {
        assert_eq!(after([Change::Listed { version: 5, items: vec![] }, Change::Put(item(3, "old"))]), None);
    }

    #[test]
    fn a_late_answer_does_not_bring_back_what_the_watch_saw_deleted() {
        let changes =
            [Change::Put(item(3, "x")), Change::Deleted(item(4, "x")), Change::Written(item(3, "x"))];
        assert_eq!(after(changes), None);
    }

    #[test]
    fn a_list_removes_only_what_is_older_than_itself() {
        let empty = |version| Change::Listed { version, items: vec![] };
        assert_eq!(after([Change::Written(item(5, "new")), empty(4)]), Some("new"));
        assert_eq!(after([Change::Written(item(5, "new")), empty(6)]), None);
    }

    #[test]
    fn a_new_version_with_the_same_facts_is_no_change() {
        let mut shelf = Shelf::default();
        assert!(shelf.apply(Change::Put(item(1, "x"))));
        assert!(!shelf.apply(Change::Put(item(2, "x"))));
        assert!(!shelf.apply(Change::Listed { version: 3, items: vec![item(3, "x")] }));
        assert!(shelf.apply(Change::Listed { version: 4, items: vec![item(4, "y")] }));
    }
}
