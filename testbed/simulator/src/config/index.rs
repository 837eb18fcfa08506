//! Secondary indexes, and which nodes hold their copies.

use serde::{Deserialize, Serialize};

use super::{Config, MemberId};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Index {
    pub id: u64,
    pub name: String,
    /// By replica id. No node holds two.
    pub copies: Vec<Option<MemberId>>,
}

impl Index {
    pub fn holders(&self) -> Vec<MemberId> {
        self.copies.iter().flatten().copied().collect()
    }

    pub fn survives(&self, gone: &[MemberId]) -> bool {
        self.copies.iter().flatten().any(|holder| !gone.contains(holder))
    }
}

impl Config {
    /// Takes the copies off the nodes that fail the test, without moving them.
    fn keep_index_copies(&mut self, stays: impl Fn(&MemberId) -> bool) {
        let indexes = self.buckets.iter_mut().flat_map(|bucket| &mut bucket.indexes);
        indexes.flat_map(|index| &mut index.copies).for_each(|copy| *copy = copy.filter(&stays));
    }

    fn forget_lost_indexes(&mut self) {
        for bucket in &mut self.buckets {
            let lost = bucket.indexes.extract_if(.., |index| !index.survives(&[]));
            bucket.indexes_lost.extend(lost.map(|index| index.name));
        }
    }

    pub fn fail_over_indexes(&mut self, gone: &[MemberId]) {
        self.keep_index_copies(|holder| !gone.contains(holder));
        self.forget_lost_indexes();
    }

    /// Moves copies off the nodes that leave and rebuilds missing ones, as far as `keep` has room.
    pub fn rebalance_indexes(&mut self, keep: &[MemberId]) {
        self.keep_index_copies(|holder| keep.contains(holder));
        for bucket in 0..self.buckets.len() {
            (0..self.buckets[bucket].indexes.len()).for_each(|index| self.place_index(bucket, index, keep));
        }
        self.forget_lost_indexes();
    }

    /// Gives each missing copy to the least loaded of `nodes` that has none of this index.
    pub fn place_index(&mut self, bucket: usize, index: usize, nodes: &[MemberId]) {
        let all = || self.buckets.iter().flat_map(|bucket| &bucket.indexes);
        let mut free = nodes.to_vec();
        free.sort_by_key(|node| all().filter(|index| index.copies.contains(&Some(*node))).count());
        let copies = &mut self.buckets[bucket].indexes[index].copies;
        free.retain(|node| !copies.contains(&Some(*node)));
        copies.iter_mut().filter(|copy| copy.is_none()).zip(free).for_each(|(copy, node)| *copy = Some(node));
    }
}
