//! `/pools/default/buckets`.

use std::collections::{BTreeMap, BTreeSet};

use ballast_model::{BucketMap, ConfigObject, Share, Values};
use serde::Deserialize;

use super::{
    names::Naming,
    settings::{HasSettings, WithSettings},
};

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Bucket {
    pub map: BucketMap,
    pub values: Values,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct BucketDocument {
    name: String,
    nodes: Vec<NodeDocument>,
    #[serde(default)]
    v_bucket_server_map: ServerMap,
}

impl HasSettings for BucketDocument {
    const OBJECT: &ConfigObject = &ConfigObject::Bucket(String::new());
}

#[derive(Deserialize)]
struct NodeDocument {
    status: String,
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct ServerMap {
    server_list: Vec<String>,
    v_bucket_map: Vec<Vec<i32>>,
}

impl ServerMap {
    /// Absent if a chain points outside the list of servers: a loss is never reckoned from a guess.
    pub fn shares(&self, naming: &Naming) -> Option<Vec<Share>> {
        let servers: Vec<_> = self.server_list.iter().map(|server| naming.of_server(server)).collect();
        let mut counts = BTreeMap::<BTreeSet<_>, u32>::new();
        for chain in &self.v_bucket_map {
            let copies = chain.iter().filter_map(|&slot| usize::try_from(slot).ok());
            *counts.entry(copies.map(|slot| servers.get(slot)).collect::<Option<_>>()?).or_default() += 1;
        }
        let shares = counts
            .into_iter()
            .map(|(holders, vbuckets)| Share { holders: holders.into_iter().cloned().collect(), vbuckets });
        Some(shares.collect())
    }
}

/// Absent unless every bucket is understood.
pub(crate) fn parse(json: &[u8], naming: &Naming) -> Option<BTreeMap<String, Bucket>> {
    let parse_one = |WithSettings::<BucketDocument> { document, settings }| {
        let is_memcached = settings.get("bucketType")?.as_str()? == "memcached";
        let shares = document.v_bucket_server_map.shares(naming)?;
        // A memcached bucket never gets a map, and must not hold up every rebalance.
        let ready = (!shares.is_empty() || is_memcached)
            && !document.nodes.is_empty()
            && document.nodes.iter().all(|node| node.status == "healthy");
        let values = BucketDocument::OBJECT.read(&settings);
        Some((document.name, Bucket { map: BucketMap { ready, shares }, values }))
    };
    serde_json::from_slice::<Vec<_>>(json).ok()?.into_iter().map(parse_one).collect()
}
