//! A bucket's scopes and collections.

use serde::{Deserialize, Serialize};

pub const DEFAULT: &str = "_default";
pub const SYSTEM: &str = "_system";
/// Lower ids are reserved.
const FIRST_ID: u64 = 8;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Collection {
    pub name: String,
    pub id: u64,
    /// Seconds. 0 follows the bucket, and -1 never expires.
    pub max_ttl: i64,
    pub history: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Scope {
    pub name: String,
    pub id: u64,
    /// Newest first.
    pub collections: Vec<Collection>,
}

impl Scope {
    pub fn collection(&self, name: &str) -> Option<usize> {
        self.collections.iter().position(|collection| collection.name == name)
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Manifest {
    pub uid: u64,
    /// Newest first, but for the system's, which is last.
    pub scopes: Vec<Scope>,
    next_scope: u64,
    next_collection: u64,
}

impl Manifest {
    pub fn new(with_system_scope: bool) -> Self {
        let collection = Collection { name: DEFAULT.to_owned(), id: 0, max_ttl: 0, history: false };
        let scope = Scope { name: DEFAULT.to_owned(), id: 0, collections: vec![collection] };
        let mut manifest =
            Self { uid: 0, scopes: vec![scope], next_scope: FIRST_ID, next_collection: FIRST_ID };
        if with_system_scope {
            manifest.uid = 1;
            manifest.add_scope(SYSTEM);
            manifest.add_collection(0, "_mobile", -1, false);
            manifest.add_collection(0, "_query", -1, false);
            manifest.scopes.reverse();
        }
        manifest
    }

    pub fn scope(&self, name: &str) -> Option<usize> {
        self.scopes.iter().position(|scope| scope.name == name)
    }

    /// The new scope is at position 0.
    pub fn add_scope(&mut self, name: &str) {
        self.scopes.insert(0, Scope { name: name.to_owned(), id: self.next_scope, collections: Vec::new() });
        self.next_scope += 1;
    }

    pub fn add_collection(&mut self, scope: usize, name: &str, max_ttl: i64, history: bool) {
        let collection = Collection { name: name.to_owned(), id: self.next_collection, max_ttl, history };
        self.scopes[scope].collections.insert(0, collection);
        self.next_collection += 1;
    }
}
