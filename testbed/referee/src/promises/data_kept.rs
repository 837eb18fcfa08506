//! Nothing that holds data is deleted while the server lists it, nothing destructive happens without its
//! approval, and a cluster is never silently initialised again.

use super::{Checker, Moment, list};
use crate::{Actor, Approval, Fact};

#[derive(Clone, Default)]
pub struct DataKept {
    /// Those that have not been used yet.
    approvals: Vec<Approval>,
}

impl Checker for DataKept {
    fn check(&mut self, Moment { cluster, .. }: Moment, fact: &Fact) -> Option<String> {
        let is_listed = |name: &String| cluster.server.members.contains_key(name);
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
                let (member, _) = users.find(|(member, _)| is_listed(member))?;
                Some(format!("claim {name} was deleted while the server listed {member}"))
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
