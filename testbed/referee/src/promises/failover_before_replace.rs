//! Replacements must wait until every dead active member has been failed over.

use super::{Moment, seconds};
use crate::Fact;

pub fn check(Moment { now, cluster, .. }: Moment, fact: &Fact) -> Option<String> {
    let deed = if let Fact::AddRequested { member } = fact {
        format!("the server was asked to add {member}")
    } else {
        let pod = cluster.creation(fact)?;
        if cluster.lives.get(&pod.name).is_some_and(|life| !life.claims.is_disjoint(&pod.claims)) {
            return None;
        }
        format!("pod {} was created", pod.name)
    };
    let (down, length) = cluster.known_down(now).find(|_| !cluster.is_stillborn())?;
    Some(format!("{deed} when {down} had been down for {} and was not failed over", seconds(length)))
}
