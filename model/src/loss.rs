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

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{BucketMap, Share};

    fn of(bucket: &str, lost: u32) -> Loss {
        Loss([(bucket.into(), BucketLoss { lost, total: 15 })].into())
    }

    #[test]
    fn a_vbucket_is_lost_when_a_failing_member_holds_it_and_no_survivor_does() {
        let names =
            |letters: &str| letters.chars().map(|it| MemberName::from(it.to_string())).collect::<Vec<_>>();
        let shares = [("a", 1), ("ab", 2), ("bc", 4), ("c", 8)]
            .map(|(holders, vbuckets)| Share { holders: names(holders).into_iter().collect(), vbuckets });
        let buckets = [("orders".into(), BucketMap { ready: true, shares: shares.into() })].into();
        let view = ServerView { buckets, ..ServerView::default() };
        let loss = |failing, up| Loss::of_failing(&view, &names(failing), |name| names(up).contains(name));
        assert!(loss("b", "ac").is_none());
        assert_eq!(loss("a", "bc"), of("orders", 1));
        assert_eq!(loss("b", "a"), of("orders", 4));
        assert_eq!(loss("ab", "abc"), of("orders", 3));
    }

    #[test]
    fn a_loss_is_within_another_only_bucket_by_bucket() {
        let losses = [Loss::default(), of("orders", 4), of("orders", 5), of("users", 1)];
        assert_eq!(losses.map(|loss| loss.is_within(&of("orders", 4))), [true, true, false, false]);
    }
}
