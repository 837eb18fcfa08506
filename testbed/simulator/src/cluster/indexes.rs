//! What the index service does: creating indexes, and objecting to a failover that would lose one.

use std::fmt;

use super::Cluster;
use crate::config::{Index, MemberId, Service};
use crate::env::Env;

/// Why [`World::create_index`](crate::World::create_index) made no index.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum IndexRefusal {
    NodeIsDead,
    NoSuchBucket,
    NameIsTaken,
    TooFewIndexNodes,
}

impl fmt::Display for IndexRefusal {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::NodeIsDead => "the node is not running",
            Self::NoSuchBucket => "the cluster has no such bucket",
            Self::NameIsTaken => "the bucket already has an index of that name",
            Self::TooFewIndexNodes => "each copy of an index needs a reachable index node of its own",
        })
    }
}

impl std::error::Error for IndexRefusal {}

impl Cluster {
    pub fn create_index(
        &mut self,
        bucket: &str,
        name: &str,
        replicas: u8,
        env: &mut Env,
    ) -> Result<(), IndexRefusal> {
        let buckets = &self.config.buckets;
        let bucket =
            buckets.iter().position(|known| known.name == bucket).ok_or(IndexRefusal::NoSuchBucket)?;
        let indexes = &buckets[bucket].indexes;
        if indexes.iter().any(|index| index.name == name) {
            return Err(IndexRefusal::NameIsTaken);
        }
        let mut nodes = self.config.select(|member| member.runs(Service::Index));
        nodes.retain(|node| self.is_reachable(*node));
        let (copies, position) = (vec![None; usize::from(replicas) + 1], indexes.len());
        if nodes.len() < copies.len() {
            return Err(IndexRefusal::TooFewIndexNodes);
        }
        let config = self.edit();
        config.buckets[bucket].indexes.push(Index { id: env.random(), name: name.to_owned(), copies });
        config.place_index(bucket, position, &nodes);
        Ok(())
    }

    /// Why `member` must not be failed over automatically while `down` are down. Nobody asks the index service
    /// about a data node.
    pub(super) fn index_objection(&self, member: MemberId, down: &[MemberId]) -> Option<String> {
        let config = &self.config;
        let lost = config.buckets.iter().flat_map(|bucket| {
            let lost = bucket.indexes.iter().filter(|index| !index.survives(down));
            lost.map(|index| format!(" {}._default._default.{} 0", bucket.name, index.name))
        });
        let lost: String = lost.collect();
        if lost.is_empty() || !config.is(member, |member| member.runs(Service::Index) && !member.has_data()) {
            return None;
        }
        let nodes =
            down.iter().filter_map(|id| config.members.get(id)).filter(|node| node.runs(Service::Index));
        let nodes: String = nodes.map(|node| format!(" {}:9102({})", node.name, node.uuid)).collect();
        Some(format!("Failing over nodes{nodes} would lose the following indexes/partitions:{lost}"))
    }
}
