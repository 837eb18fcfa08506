//! What a plan does to things that exist. Approval is of effects, never of steps.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::{ConfigObject, Fingerprint, Loss, MemberName, Service, text};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Risk {
    #[default]
    Safe,
    Disruptive,
    Destructive,
}

impl Risk {
    /// The highest among `effects`.
    pub fn of(effects: &[Effect]) -> Self {
        effects.iter().map(Effect::risk).max().unwrap_or_default()
    }
}

impl fmt::Display for Risk {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Safe => "safe",
            Self::Disruptive => "disruptive",
            Self::Destructive => "destructive",
        })
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "kebab-case")]
pub enum Effect {
    /// A class gains members until it has `size`.
    Grow {
        class: String,
        size: u32,
    },
    /// A member is brought back, or its place is filled again.
    Repair {
        member: MemberName,
    },
    Balance,
    Replace {
        member: MemberName,
        to: Fingerprint,
        changes: Vec<String>,
    },
    Remove {
        member: MemberName,
    },
    /// A member that still has volumes is no longer waited for.
    GiveUp {
        member: MemberName,
    },
    /// A failed-over member is recovered, though it may hold the only copy of vBuckets that the cluster has lost.
    Overwrite {
        member: MemberName,
    },
    /// The last node of a service that keeps state leaves.
    DropService {
        service: Service,
    },
    /// `by_policy`: the accepted `recoveryPolicy` stands in for a person's approval.
    FailOver {
        members: Vec<MemberName>,
        forced: bool,
        loss: Loss,
        by_policy: bool,
    },
    StartAgain {
        uuid: String,
    },
    PrioritizeUptime,
    CreateBucket {
        name: String,
    },
    Change {
        object: ConfigObject,
        field: String,
        from: String,
        to: String,
        risk: Risk,
        consequence: String,
    },
}

impl Effect {
    pub fn risk(&self) -> Risk {
        match self {
            Self::Grow { .. } | Self::Repair { .. } | Self::Balance | Self::CreateBucket { .. } => Risk::Safe,
            Self::FailOver { forced: false, loss, .. } if loss.is_none() => Risk::Safe,
            Self::Replace { .. } | Self::Remove { .. } | Self::GiveUp { .. } | Self::PrioritizeUptime => {
                Risk::Disruptive
            }
            Self::FailOver { .. }
            | Self::Overwrite { .. }
            | Self::DropService { .. }
            | Self::StartAgain { .. } => Risk::Destructive,
            Self::Change { risk, .. } => *risk,
        }
    }

    pub fn needs_approval(&self) -> bool {
        self.risk() > Risk::Safe && !matches!(self, Self::FailOver { by_policy: true, .. })
    }

    /// Whether somebody who approved `self` has approved `other`.
    pub fn covers(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Replace { member, to, .. }, Self::Replace { member: other, to: other_to, .. }) => {
                member == other && to == other_to
            }
            (
                Self::FailOver { members, forced, loss, .. },
                Self::FailOver { members: others, forced: other_forced, loss: other_loss, .. },
            ) => {
                others.iter().all(|other| members.contains(other))
                    && (*forced || !other_forced)
                    && other_loss.is_within(loss)
            }
            _ => self == other,
        }
    }
}

impl fmt::Display for Effect {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Grow { class, size } => {
                write!(f, "bring class {class} to {}", text::count(*size as usize, "member"))
            }
            Self::Repair { member } => write!(f, "repair {member}"),
            Self::Balance => f.write_str("spread the data evenly"),
            Self::Replace { member, changes, .. } => write!(f, "replace {member} ({})", changes.join(", ")),
            Self::Remove { member } => write!(f, "remove {member}"),
            Self::GiveUp { member } => write!(f, "give up on {member}, which still has volumes"),
            Self::Overwrite { member } => {
                write!(
                    f,
                    "recover {member}, erasing what may be the only copy of vBuckets that the cluster has lost"
                )
            }
            Self::DropService { service } => {
                write!(f, "remove the last {service} node, and with it all that the service holds")
            }
            Self::FailOver { members, forced, loss, .. } => {
                let (verb, how) = if *forced { ("force out", " without quorum") } else { ("fail over", "") };
                write!(
                    f,
                    "{verb} {}{how}, losing {loss}; unreplicated writes may be gone",
                    text::list(members)
                )
            }
            Self::StartAgain { uuid } => {
                write!(f, "abandon cluster {uuid} with all its data, and start again empty")
            }
            Self::PrioritizeUptime => {
                f.write_str("let later failovers of lost members lose data without approval")
            }
            Self::CreateBucket { name } => write!(f, "create bucket {name}"),
            Self::Change { object, field, from, to, consequence, .. } => {
                write!(f, "{object}: {field} {from} → {to}")?;
                if consequence.is_empty() { Ok(()) } else { write!(f, "; {consequence}") }
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::BucketLoss;

    fn fail_over(members: &[&str], forced: bool, lost: u32) -> Effect {
        let loss = (lost > 0).then(|| ("orders".into(), BucketLoss { lost, total: 1024 }));
        let members = members.iter().map(|&member| member.into()).collect();
        Effect::FailOver { members, forced, loss: Loss(loss.into_iter().collect()), by_policy: false }
    }

    fn replace(member: &str, to: &str) -> Effect {
        Effect::Replace { member: member.into(), to: to.into(), changes: Vec::new() }
    }

    #[test]
    fn a_failover_is_safe_only_with_quorum_and_no_loss() {
        let risks =
            [(false, 0), (false, 1), (true, 0)].map(|(forced, lost)| fail_over(&["a"], forced, lost).risk());
        assert_eq!(risks, [Risk::Safe, Risk::Destructive, Risk::Destructive]);
    }

    #[test]
    fn approval_of_a_failover_covers_no_other_member_no_more_force_and_no_greater_loss() {
        let approved = fail_over(&["a", "b"], false, 10);
        assert!(approved.covers(&approved) && approved.covers(&fail_over(&["b"], false, 9)));
        assert!(!approved.covers(&fail_over(&["a", "c"], false, 10)));
        assert!(!approved.covers(&fail_over(&["a"], true, 10)));
        assert!(!approved.covers(&fail_over(&["a"], false, 11)));
        assert!(fail_over(&["a", "b"], true, 10).covers(&approved));
    }

    #[test]
    fn approval_of_a_replacement_is_of_the_member_and_the_definition_however_it_is_worded() {
        let approved = Effect::Replace { member: "a".into(), to: "new".into(), changes: vec!["env".into()] };
        let others = [replace("a", "new"), replace("b", "new"), replace("a", "newer"), Effect::Balance];
        assert_eq!(others.map(|other| approved.covers(&other)), [true, false, false, false]);
    }
}
