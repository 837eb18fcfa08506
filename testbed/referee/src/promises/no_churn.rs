//! Adding a healthy member and ejecting it again takes an edit, a drain or a request in between.

use super::{Moment, seconds};
use crate::{Fact, Status};

pub fn check(Moment { now, cluster, .. }: Moment, fact: &Fact) -> Option<String> {
    let Fact::RebalanceStarted { eject, .. } = fact else { return None };
    eject.iter().filter(|name| cluster.is_current(name)).find_map(|name| {
        let (member, life) = (cluster.server.members.get(name)?, cluster.lives.get(name)?);
        (member.reachable && member.status == Status::Healthy).then(|| {
            let age = seconds(now - life.born_at);
            format!("a rebalance ejects healthy {name}, which was created {age} ago under the same spec")
        })
    })
}
