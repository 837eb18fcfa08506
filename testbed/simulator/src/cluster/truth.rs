//! A cluster as it really is.

use super::{Cluster, Leader};
use crate::config::{Bucket, BucketKind, Config, Index};
use crate::{BucketTruth, ClusterTruth, IndexTruth, MemberTruth, Millis};

impl Cluster {
    /// Whether this is a cluster in its own right: initialised, and not a removed node's memory of one.
    pub fn is_real(&self) -> bool {
        self.ghost.is_none() && self.config.is_provisioned()
    }

    pub fn truth(&self, now: Millis) -> ClusterTruth {
        let members = self.config.by_name().into_iter().map(|(id, member)| MemberTruth {
            name: member.name.clone(),
            node: self.processes.get(&id).map(|process| process.id),
            services: member.services.iter().map(|service| service.name().to_owned()).collect(),
            membership: member.membership,
            recovery_type: member.recovery,
            reachable: self.is_reachable(id),
            status: self.status(id, None, now),
        });
        ClusterTruth {
            uuid: self.config.uuid.clone(),
            level: self.config.level.to_string(),
            members: members.collect(),
            orchestrator: match self.leader {
                Leader::Elected(member) => self.config.names(&[member]).pop(),
                Leader::Vacant { .. } => None,
            },
            has_quorum: self.has_quorum(),
            running: self.job.as_ref().map(|job| job.kind),
            balanced: self.is_balanced(),
            counters: self.config.counters.clone(),
            buckets: self.config.buckets.iter().map(|bucket| bucket_truth(&self.config, bucket)).collect(),
        }
    }
}

fn bucket_truth(config: &Config, bucket: &Bucket) -> BucketTruth {
    let index = |index: &Index| IndexTruth {
        name: index.name.clone(),
        replicas: index.copies.len() - 1,
        nodes: config.names(&index.holders()),
    };
    let mapped = bucket.settings.kind != BucketKind::Memcached;
    BucketTruth {
        name: bucket.name.clone(),
        replicas: bucket.settings.replicas,
        servers: config.names(&bucket.servers),
        vbuckets: if mapped { bucket.settings.vbuckets.into() } else { 0 },
        vbuckets_lost: bucket.vbuckets_lost,
        indexes: bucket.indexes.iter().map(index).collect(),
        indexes_lost: bucket.indexes_lost.clone(),
    }
}
