//! `/indexStatus`, which has one row for each copy of an index.

use serde_json::{Value, json};

use super::pools::short_hash;
use super::{Answer, Exchange, nodes, ok};
use crate::config::{Bucket, DEFAULT, Index};

fn row(x: &Exchange, bucket: &Bucket, index: &Index, replica: usize) -> Option<Value> {
    let (config, holder) = (&x.cluster.config, index.copies[replica]?);
    let host = format!("{}:8091", nodes::public_host(x, holder, config.members.get(&holder)?));
    let (name, replicas) = (&index.name, index.copies.len() - 1);
    let definition =
        format!("CREATE PRIMARY INDEX `{name}` ON `{}` WITH {{ \"num_replica\":{replicas} }}", bucket.name);
    Some(json!({
        "id": index.id, "instId": index.id.wrapping_add(replica as u64 + 1), "indexName": name,
        "index": if replica == 0 { name.clone() } else { format!("{name} (replica {replica})") },
        "bucket": bucket.name, "scope": DEFAULT, "collection": DEFAULT, "definition": definition,
        "replicaId": replica, "numReplica": replicas, "hosts": [host],
        "status": "Ready", "progress": 100, "stale": !x.cluster.is_reachable(holder), "lastScanTime": "NA",
        "storageMode": config.index_settings.get("storageMode").unwrap_or(&"plasma".into()),
        "partitioned": false, "numPartition": 1, "partitionMap": { host: [0] },
    }))
}

pub fn status(x: &mut Exchange) -> Answer {
    let mut rows = Vec::new();
    for bucket in &x.cluster.config.buckets {
        for index in &bucket.indexes {
            rows.extend((0..index.copies.len()).filter_map(|replica| row(x, bucket, index, replica)));
        }
    }
    let version = if rows.is_empty() { 0 } else { short_hash(&rows) };
    let warning = "Cannot communicate with indexer process. Information on indexes may be stale. Will retry.";
    let warnings = Vec::from_iter(rows.iter().any(|row| row["stale"] == true).then_some(warning));
    ok(json!({ "indexes": rows, "version": version, "warnings": warnings }))
}
