//! Nothing that holds data is deleted while the server lists it, nothing destructive happens without its
//! approval, and a cluster is never silently initialised again.

use std::collections::BTreeSet;

use super::{Checker, Moment, list};
use crate::{Actor, Approval, Fact, Membership, Outcome, cluster::Cluster};

#[derive(Clone, Default)]
pub struct DataKept {
    /// Those that have not been used yet.
    approvals: Vec<Approval>,
    /// Those that were failed over with the last copy of some vBuckets, and have not been active since.
    last_holders: BTreeSet<String>,
    /// Whether the operator's rebalance is running, and has had every member to move indexes from.
    is_orderly: bool,
    /// Whether members have been forced out since the last success. Their indexes go with the next rebalance.
    has_forced: bool,
}

impl DataKept {
    fn follow(&mut self, cluster: &Cluster, fact: &Fact) {
        self.has_forced |= matches!(fact, Fact::FailedOver { forced: true, .. });
        self.has_forced &= !matches!(fact, Fact::RebalanceEnded { outcome: Outcome::Succeeded, .. });
        match fact {
            Fact::FailedOver { members, loss, .. } if !loss.is_empty() => {
                let runs_data =
                    |name: &&String| cluster.server.members.get(*name).is_none_or(|it| it.runs_data);
                self.last_holders.extend(members.iter().filter(runs_data).cloned())
            }
            Fact::RebalanceStarted { .. } => {
                let mut members = cluster.server.members.values();
                self.is_orderly = !self.has_forced
                    && members.all(|it| it.reachable && it.membership != Membership::FailedOver);
            }
            Fact::RebalanceEnded { .. } | Fact::Meddled => self.is_orderly = false,
            _ => {}
        }
    }
}

impl Checker for DataKept {
    fn check(&mut self, Moment { cluster, .. }: Moment, fact: &Fact) -> Option<String> {
        self.follow(cluster, fact);
        let is_listed = |name: &String| cluster.server.members.contains_key(name) && !cluster.is_stillborn();
        match fact {
            Fact::Approved(approval) => {
                self.approvals.push(approval.clone());
                None
            }
            Fact::ClaimDeleted { name, by: Actor::Owner | Actor::Operator } if cluster.spec.is_none() => {
                Some(format!("claim {name} was deleted with the resource"))
            }
            Fact::ClaimDeleted { name, by: Actor::Operator } => {
                let mut users = cluster.lives.iter().filter(|(_, life)| life.claims.contains(name));
                users.find_map(|(member, _)| match is_listed(member) {
                    true => Some(format!("claim {name} was deleted while the server listed {member}")),
                    false => self.last_holders.contains(member).then(|| {
                        format!(
                            "claim {name} was deleted, though {member} had the last copy of some vBuckets"
                        )
                    }),
                })
            }
            Fact::RebalanceStarted { keep, .. } => {
                let recovered: Vec<_> =
                    self.last_holders.extract_if(.., |name| keep.contains(name)).collect();
                let is_approved = |name: &String| self.approvals.iter().any(|it| it.overwrite.contains(name));
                let name = recovered.into_iter().find(|name| !is_approved(name))?;
                Some(format!("{name} was recovered without approval, over the last copy of some vBuckets"))
            }
            Fact::Server(server) if self.is_orderly && !self.approvals.iter().any(|it| it.drop_indexes) => {
                let index = server.indexes_lost.difference(&cluster.server.indexes_lost).next()?;
                Some(format!("a rebalance dropped index {index} without approval"))
            }
            Fact::PodDeleted { name, by: Actor::Operator } => {
                let pod = cluster.pods.get(name)?;
                (pod.running && pod.claims.is_empty() && is_listed(name) && cluster.spec.is_some()).then(
                    || {
                        format!(
                            "running pod {name}, which has no claims, was deleted while the server listed it"
                        )
                    },
                )
            }
            Fact::FailedOver { members, by_server: false, forced, loss } if *forced || !loss.is_empty() => {
                let covers = |approval: &&mut Approval| {
                    members.is_subset(&approval.fail_over)
                        && (approval.forced || !forced)
                        && loss.iter().all(|(bucket, lost)| approval.loss.get(bucket) >= Some(lost))
                };
                if let Some(approval) = self.approvals.iter_mut().find(covers) {
                    approval.fail_over.retain(|name| !members.contains(name));
                    return None;
                }
                let by_policy = cluster.spec.as_ref().is_some_and(|spec| spec.prioritizes_uptime)
                    && members.iter().all(|name| cluster.trouble(name).unreachable.is_some());
                let how = if *forced { "forced out" } else { "failed over" };
                (!by_policy).then(|| {
                    format!("{} were {how} without approval; vBuckets lost: {loss:?}", list(members))
                })
            }
            Fact::BucketDeleted { name } => {
                let approved = self.approvals.iter_mut().any(|approval| approval.drop_buckets.remove(name));
                (!approved).then(|| format!("bucket {name} was deleted without approval"))
            }
            Fact::Initialised { member } if cluster.formed => {
                Some(format!("{member} was initialised although the cluster had existed before"))
            }
            _ => None,
        }
    }
}
