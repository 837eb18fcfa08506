//! Adds to each sight what only the earlier ones can tell: since when things have been as they are.

use std::collections::{BTreeMap, BTreeSet};

use ballast_model::{MemberName, Membership, Node, NodeStatus, Probe, Server, ServerView, Time};

use super::{MemberSight, Sight};

#[derive(Debug)]
pub(crate) struct Tracker {
    sight: Sight,
    /// As last seen, which may be before a spell without a view.
    nodes: BTreeMap<MemberName, Node>,
    /// Nodes that have gone down, and have not been seen since as anything but unhealthy.
    away: BTreeSet<MemberName>,
}

impl Tracker {
    pub fn new(now: Time) -> Self {
        let sight = Sight { server: Server::Unknown { since: now }, members: BTreeMap::new() };
        Self { sight, nodes: BTreeMap::new(), away: BTreeSet::new() }
    }

    pub fn sight(&self) -> &Sight {
        &self.sight
    }

    /// Fills in the times of `view` and `members`, whatever they hold.
    pub fn observe(
        &mut self,
        view: Option<ServerView>,
        mut members: BTreeMap<MemberName, MemberSight>,
        now: Time,
    ) -> &Sight {
        for (name, member) in &mut members {
            let status = view.as_ref().and_then(|view| view.nodes.get(name)).map(|node| node.status);
            let earlier = self.sight.members.get(name).and_then(|member| member.down_since);
            member.down_since = match (&member.probe, status) {
                (Probe::NoAnswer { .. }, _) | (_, Some(NodeStatus::Unhealthy)) => earlier.or(Some(now)),
                // A new pod that has not been asked yet does not end its member's absence.
                (Probe::Unknown | Probe::Stranger { .. }, _) => earlier,
                (Probe::Blank | Probe::Joined { .. } | Probe::Denied, _) => None,
            };
            // When all restart together, nobody is left to show them unhealthy.
            if view.is_none() && member.down_since.is_some() && self.nodes.contains_key(name) {
                self.away.insert(name.clone());
            }
        }
        let server = match (view, &self.sight.server) {
            (Some(view), _) => Server::Known(Box::new(self.date(view, now))),
            (None, &Server::Unknown { since }) => Server::Unknown { since },
            (None, Server::Known(_)) => Server::Unknown { since: now },
        };
        self.sight = Sight { server, members };
        &self.sight
    }

    fn date(&mut self, mut view: ServerView, now: Time) -> ServerView {
        for (name, node) in &mut view.nodes {
            let earlier = self.nodes.get(name);
            let unchanged = earlier.filter(|earlier| earlier.membership == node.membership);
            node.membership_since = unchanged.map_or(now, |earlier| earlier.membership_since);
            // A joiner is unhealthy for a moment too, but has nothing to warm up.
            let may_warm_up = node.status == NodeStatus::Healthy && node.membership != Membership::Added;
            let earlier = earlier.filter(|earlier| may_warm_up && earlier.membership != Membership::Added);
            node.unproven_since =
                earlier.and_then(
                    |earlier| if self.away.contains(name) { Some(now) } else { earlier.unproven_since },
                );
        }
        let unhealthy = view.nodes.iter().filter(|(_, node)| node.status == NodeStatus::Unhealthy);
        self.away = unhealthy.map(|(name, _)| name.clone()).collect();
        self.nodes = view.nodes.clone();
        view.steady_since = match &self.sight.server {
            Server::Known(old) if is_steady(old, &view) => old.steady_since,
            _ => now,
        };
        view
    }
}

fn is_steady(old: &ServerView, new: &ServerView) -> bool {
    old.nodes == new.nodes
        && old.activity == new.activity
        && old.balanced == new.balanced
        && old.counters == new.counters
}
