//! The client's parsers, each given one document. `None` is a refusal.

use std::collections::BTreeMap;

use serde::Deserialize;
use serde_json::Value;

use super::scripted::targets;
use crate::wire::{
    buckets::{self, Bucket},
    names::Naming,
    outcome::Log,
    pool::{Identity, Pool, Terse},
    tasks::Task,
};

pub fn naming() -> Naming {
    Naming::of(&targets(0))
}

pub fn pool(document: &Value) -> Option<Pool> {
    Some(Pool::parse(document.to_string().as_bytes(), &naming())?.0)
}

pub fn buckets(list: &Value) -> Option<BTreeMap<String, Bucket>> {
    buckets::parse(list.to_string().as_bytes(), &naming())
}

pub fn task(list: &Value) -> Option<Task> {
    Task::find(list.as_array()?)
}

/// Which parsers make anything of `document`.
pub fn takers(document: &Value) -> Vec<&'static str> {
    let verdicts = [
        ("identity", Identity::deserialize(document).is_ok()),
        ("pool", pool(document).is_some()),
        ("terse", Terse::deserialize(document).is_ok()),
        ("task", task(document).is_some()),
        ("buckets", buckets(document).is_some_and(|buckets| !buckets.is_empty())),
        ("log", Log::deserialize(document).is_ok()),
    ];
    verdicts.into_iter().filter(|&(_, takes)| takes).map(|(parser, _)| parser).collect()
}
