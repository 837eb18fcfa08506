//! How many vBuckets a failover would lose.

use std::{collections::BTreeMap, fmt};

use serde::{Deserialize, Serialize};

use crate::{MemberName, ServerView, text};

/// By bucket name. Buckets that lose nothing are left out.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Loss(pub BTreeMap<String, BucketLoss>);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct BucketLoss {
    pub lost: u32,
    pub total: u32,
}

impl Loss {
    /// The vBuckets with a copy on `failing` and none on a member that `survives`.
    pub fn of_failing(
        view: &ServerView,
        failing: &[MemberName],
        survives: impl Fn(&MemberName) -> bool,
    ) -> Self {
        let buckets = view.buckets.iter().filter_map(|(name, map)| {
            let lost = map.shares.iter().filter(|share| {
                share.holders.iter().any(|holder| failing.contains(holder))
                    && !share.holders.iter().any(|holder| !failing.contains(holder) && survives(holder))
            });
            let lost = lost.map(|share| share.vbuckets).fold(0, u32::saturating_add);
            let total = map.shares.iter().map(|share| share.vbuckets).fold(0, u32::saturating_add);
            (lost > 0).then(|| (name.clone(), BucketLoss { lost, total }))
        });
        Self(buckets.collect())
    }

    pub fn is_none(&self) -> bool {
        self.0.is_empty()
    }

    pub fn is_within(&self, most: &Self) -> bool {
        self.0.iter().all(|(bucket, loss)| most.0.get(bucket).is_some_and(|most| loss.lost <= most.lost))
    }
}

impl fmt::Display for Loss {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.is_none() {
            return f.write_str("no vBucket");
        }
        let buckets =
            self.0.iter().map(|(name, b)| format!("{} of {} vBuckets of bucket {name}", b.lost, b.total));
        f.write_str(&text::list(buckets))
    }
}
