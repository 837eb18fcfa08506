//! Whose view to believe. A node that was removed or cut off serves an old one under the same UUID.

use ballast_model::{MemberName, NodeStatus, Probe};

use super::state::State;
use crate::wire::pool::Pool;

#[derive(Debug, PartialEq)]
pub(super) enum Choice<'a> {
    Source(&'a MemberName),
    /// Answers that are on their way may change it.
    Undecided,
    Nobody,
}

impl State {
    pub(super) fn choose(&self) -> Choice<'_> {
        let reading = self.reading();
        let is_source = |name| reading.is_some_and(|reading| reading.source() == name);
        let is_orchestrator =
            |name| reading.is_some_and(|reading| reading.orchestrator.as_ref() == Some(name));
        let best = self
            .slots
            .keys()
            .rev()
            .filter(|&name| is_source(name) || self.is_current(name))
            .filter_map(|name| Some((name, self.candidate(name)?)))
            .max_by_key(|&(name, pool)| {
                (pool.history, pool.is_in_majority(), is_orchestrator(name), is_source(name))
            });
        // Any majority holds a node that has seen the latest change, so the rest need not be waited for.
        let is_safe = |name, pool: &Pool| {
            pool.is_in_majority() && (is_source(name) || pool.majority(|voter, _| self.is_current(voter)))
        };
        let awaited = self.slots.keys().any(|name| self.may_yet_give_view(name));
        match best {
            Some((name, pool)) if !awaited || is_safe(name, pool) => Choice::Source(name),
            _ if awaited => Choice::Undecided,
            _ => Choice::Nobody,
        }
    }

    /// Whether the reading is from the best source, and agrees with what that has said since.
    pub fn is_reading_current(&self) -> bool {
        match self.choose() {
            Choice::Source(name) => self.reading().map(|reading| &reading.pool) == self.candidate(name),
            Choice::Undecided => false,
            Choice::Nobody => true,
        }
    }

    /// The active members that answer, the source first.
    pub fn callable(&self) -> impl Iterator<Item = &MemberName> {
        self.reading().into_iter().flat_map(|reading| {
            let others = reading.pool.nodes.iter().filter(|&(name, node)| {
                reading.pool.is_active(name)
                    && node.status != NodeStatus::Unhealthy
                    && self.own_view(name).is_some()
            });
            [reading.source()].into_iter().chain(others.map(|(name, _)| name))
        })
    }

    /// The member's own view, if it may serve as the cluster's.
    pub(super) fn candidate(&self, name: &MemberName) -> Option<&Pool> {
        let readable = self.slots.get(name).is_some_and(|slot| slot.failed_read_at.is_none());
        let is_recent = |pool: &Pool| pool.has_reached(self.view.floor) && pool.history >= self.view.history;
        self.own_view(name).filter(|pool| readable && pool.is_active(name) && is_recent(pool))
    }

    fn own_view(&self, name: &MemberName) -> Option<&Pool> {
        let answer = &self.slots.get(name)?.answer;
        let is_ours =
            matches!(&answer.probe, Probe::Joined { uuid, .. } if Some(uuid) == self.targets.uuid.as_ref());
        answer.pool.as_ref().filter(|_| is_ours && self.is_live(name))
    }

    fn is_live(&self, name: &MemberName) -> bool {
        self.targets.members.get(name).is_some_and(|target| !target.retired)
    }

    /// Whether it has given its view since there was last a reason for doubt.
    fn is_current(&self, name: &MemberName) -> bool {
        let slot = self.slots.get(name);
        slot.is_some_and(|slot| slot.answer.pool.is_some() && slot.has_answered_since(self.doubted))
    }

    /// One that was silent when last asked is not waited for.
    fn may_yet_give_view(&self, name: &MemberName) -> bool {
        let slot = self.slots.get(name);
        self.targets.uuid.is_some()
            && self.is_live(name)
            && self.can_ask(name)
            && slot.is_some_and(|slot| !slot.is_silent() && !slot.has_answered_since(self.doubted))
    }
}
