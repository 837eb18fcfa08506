//! What the watcher knows, and how each answer changes it. No I/O and no clock.

use std::{collections::BTreeMap, sync::Arc};

use ballast_model::{MemberName, Pace, Probe, RebalanceCounters, Time};
use tokio::time::Instant;

use super::{
    MemberSight, Sight,
    probe::Answer,
    reading::{Found, Reading},
    source::Choice,
    tracker::Tracker,
};
use crate::{
    Target, Targets,
    rest::{CallError, QUICK},
    wire::{outcome::Ids, pool::Pool},
};

/// Orders requests by when they were sent, so that a slow answer never replaces a newer one.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Ticket(u64);

pub(crate) struct State {
    pub targets: Targets,
    pub pace: Pace,
    latest: Ticket,
    pub(super) slots: BTreeMap<MemberName, Slot>,
    /// Every member is to be asked after this.
    pub(super) probes_wanted: Ticket,
    /// Answers from before this are too old to choose a source by.
    pub(super) doubted: Ticket,
    pub(super) view: View,
    /// When anything last changed. Polls slow down from then on.
    pub(super) moved_at: Instant,
    tracker: Tracker,
    /// What the view in the tracker was made from.
    shown: (Option<Arc<Reading>>, Option<RebalanceCounters>),
}

/// One member.
pub(super) struct Slot {
    pub answer: Answer,
    /// Earlier requests went to another pod, or with other credentials.
    pub valid_from: Ticket,
    pub asked: Ticket,
    pub answered: Ticket,
    pub answered_at: Instant,
    /// When it failed to give a whole reading. Others are then preferred for a while.
    pub failed_read_at: Option<Instant>,
}

pub(super) struct View {
    pub reading: Option<Arc<Reading>>,
    /// The source of `reading` can no longer be used, and another is being sought.
    pub orphaned: bool,
    /// Those whose reads failed have had a second try since `reading`.
    retried: bool,
    /// The highest counters ever published.
    pub floor: RebalanceCounters,
    /// The longest history ever published. A failover adds to it, and leaves `floor` as it was.
    pub history: u64,
    pub ids: Ids,
    /// A thorough reading is to be started after this.
    pub wanted: Ticket,
    pub done: Ticket,
    pub read: Option<Errand>,
    pub read_ended_at: Instant,
    pub thorough_at: Instant,
    pub long_poll: Option<Errand>,
    pub long_poll_after: Instant,
    /// An etag means something only to the node that gave it.
    pub etag: Option<(MemberName, String)>,
}

/// A request under way. It is abandoned once the state no longer holds it.
#[derive(Clone, Debug)]
pub(super) struct Errand {
    pub ticket: Ticket,
    pub source: MemberName,
}

impl View {
    fn new(now: Instant) -> Self {
        Self {
            reading: None,
            orphaned: false,
            retried: false,
            floor: RebalanceCounters::default(),
            history: 0,
            ids: Ids::default(),
            wanted: Ticket::default(),
            done: Ticket::default(),
            read: None,
            read_ended_at: now,
            thorough_at: now,
            long_poll: None,
            long_poll_after: now,
            etag: None,
        }
    }
}

impl Slot {
    fn new(valid_from: Ticket, now: Instant) -> Self {
        let never = Ticket::default();
        let answer = Answer::default();
        Self { answer, valid_from, asked: never, answered: never, answered_at: now, failed_read_at: None }
    }

    pub fn has_answered_since(&self, ticket: Ticket) -> bool {
        self.answered > ticket.max(self.valid_from)
    }

    pub fn is_silent(&self) -> bool {
        matches!(self.answer.probe, Probe::NoAnswer { .. })
    }
}

impl State {
    pub fn new(pace: Pace, now: Instant, time: Time) -> Self {
        Self {
            targets: Targets::default(),
            pace,
            latest: Ticket::default(),
            slots: BTreeMap::new(),
            probes_wanted: Ticket::default(),
            doubted: Ticket::default(),
            view: View::new(now),
            moved_at: now,
            tracker: Tracker::new(time),
            shown: (None, None),
        }
    }

    pub fn ticket(&mut self) -> Ticket {
        self.latest.0 += 1;
        self.latest
    }

    pub fn reading(&self) -> Option<&Arc<Reading>> {
        self.view.reading.as_ref()
    }

    pub fn sight(&self) -> &Sight {
        self.tracker.sight()
    }

    pub fn counters_before(&self) -> Option<RebalanceCounters> {
        self.targets.rebalance.as_ref().map(|intent| intent.counters_before)
    }

    pub(super) fn can_ask(&self, name: &MemberName) -> bool {
        let has_address = self.targets.members.get(name).is_some_and(|target| target.address.is_some());
        has_address && self.targets.credentials.is_some()
    }

    pub fn retarget(&mut self, targets: Targets, now: Instant) {
        let ticket = self.ticket();
        let old = std::mem::replace(&mut self.targets, targets);
        let new = &self.targets;
        let other_cluster =
            (&old.uuid, &old.cluster, &old.namespace) != (&new.uuid, &new.cluster, &new.namespace);
        let ask_again = other_cluster || old.credentials != new.credentials;
        if other_cluster {
            self.view = View::new(now);
        }
        if ask_again {
            (self.view.read, self.view.long_poll) = (None, None);
        }
        self.slots.retain(|name, _| new.members.contains_key(name));
        for (name, Target { pod_uid, address, .. }) in &new.members {
            let same_pod = old.members.get(name).filter(|was| was.pod_uid == *pod_uid);
            let slot = self.slots.entry(name.clone()).or_insert_with(|| Slot::new(ticket, now));
            if same_pod.is_none_or(|was| was.address != *address) {
                *slot = Slot::new(ticket, now);
            } else if ask_again {
                slot.valid_from = ticket;
            }
            if address.is_none() {
                slot.answer = Probe::NoAnswer { error: "no running pod".into() }.into();
            } else if new.credentials.is_none() {
                slot.answer = Answer::default();
            }
        }
        self.moved_at = now;
    }

    /// Asks for every member to be probed anew.
    pub fn want_probes(&mut self) -> Ticket {
        self.probes_wanted = self.ticket();
        self.probes_wanted
    }

    /// Asks for a thorough reading.
    pub fn want_reading(&mut self) -> Ticket {
        if self.choose() == Choice::Nobody {
            self.forgive_failed_reads();
        }
        self.view.wanted = self.ticket();
        self.view.wanted
    }

    pub fn has_probed_since(&self, ticket: Ticket) -> bool {
        self.slots.iter().all(|(name, slot)| !self.can_ask(name) || slot.has_answered_since(ticket))
    }

    /// Whether the view was read after `ticket`, or there is none to be had.
    pub fn has_read_since(&self, ticket: Ticket) -> bool {
        (self.view.done > ticket && !self.view.orphaned) || self.choose() == Choice::Nobody
    }

    /// Whether the request that went out with `ticket` is still wanted.
    pub fn awaits(&self, ticket: Ticket) -> bool {
        [&self.view.read, &self.view.long_poll].into_iter().flatten().any(|errand| errand.ticket == ticket)
    }

    pub fn note_rebalance(&mut self, number: u64, id: &str) {
        self.view.ids.note(number, id);
    }

    pub fn probed(&mut self, name: &MemberName, ticket: Ticket, answer: Answer, now: Instant) {
        if self.slots.get(name).is_some_and(|slot| ticket > slot.answered.max(slot.valid_from)) {
            self.take_answer(name, ticket, answer, now);
        }
    }

    /// `found` is absent if the read failed.
    pub fn read(&mut self, ticket: Ticket, thorough: bool, found: Option<Found>, now: Instant) {
        let Some(errand) = self.view.read.take_if(|errand| errand.ticket == ticket) else { return };
        self.view.read_ended_at = now;
        match found {
            Some(Found::Steady(reading)) => {
                self.take_pool(&errand, reading.pool.clone(), now);
                if self.choose() == Choice::Source(&errand.source) {
                    self.view.done = ticket;
                    self.accept(*reading, thorough, now);
                }
            }
            Some(Found::Moved(pool)) => self.take_pool(&errand, pool, now),
            None => {
                self.slots.entry(errand.source).and_modify(|slot| slot.failed_read_at = Some(now));
                self.doubt();
            }
        }
    }

    pub fn long_polled(&mut self, ticket: Ticket, answer: Result<(Pool, String), CallError>, now: Instant) {
        let Some(errand) = self.view.long_poll.take_if(|errand| errand.ticket == ticket) else { return };
        self.view.long_poll_after = now + self.pause_after_long_poll(answer.is_ok());
        self.view.etag = None;
        match answer {
            Ok((pool, etag)) => {
                self.take_pool(&errand, pool, now);
                self.view.etag = Some((errand.source, etag));
            }
            Err(error) => {
                // It was overdue for as long as a probe waits, so a probe would only double the delay.
                let is_quiet = |slot: &Slot| slot.answered_at + QUICK <= now;
                if error == CallError::TIMED_OUT && self.slots.get(&errand.source).is_some_and(is_quiet) {
                    self.take_answer(&errand.source, ticket, Answer::of_error(&error), now);
                }
                self.doubt();
            }
        }
    }

    /// Draws the consequences of whatever has just changed. Returns the sight, unless that is sure to be the same.
    pub fn settle(&mut self, time: Time) -> Option<&Sight> {
        let source = self.reading().map(|reading| reading.source().clone());
        let orphaned = source.as_ref().is_some_and(|source| self.candidate(source).is_none());
        if orphaned && !self.view.orphaned {
            self.doubt();
        }
        self.view.orphaned = orphaned;
        // One lost reply from the only member is no reason to give the view up.
        let mut has_nobody = self.choose() == Choice::Nobody;
        if has_nobody && !std::mem::replace(&mut self.view.retried, true) {
            self.forgive_failed_reads();
            has_nobody = self.choose() == Choice::Nobody;
        }
        if has_nobody {
            (self.view.reading, self.view.orphaned) = (None, false);
        }
        if self.view.read.as_ref().is_some_and(|errand| self.candidate(&errand.source).is_none()) {
            self.view.read = None;
        }
        self.view.long_poll.take_if(|errand| orphaned || Some(&errand.source) != source.as_ref());

        // Beside its own last view, the source's end would mislead: an ejected node would look wiped.
        self.show(source.as_ref().filter(|_| self.view.orphaned), time)
    }

    fn show(&mut self, held_back: Option<&MemberName>, time: Time) -> Option<&Sight> {
        let seen = &self.tracker.sight().members;
        let members = self.slots.iter().map(|(name, slot)| match seen.get(name) {
            Some(earlier) if Some(name) == held_back => (name, earlier.pod_uid.as_ref(), &earlier.probe),
            _ => {
                (name, self.targets.members.get(name).and_then(|it| it.pod_uid.as_ref()), &slot.answer.probe)
            }
        });
        let shown = (self.view.reading.clone(), self.counters_before());
        // Most answers are polls that tell nothing new.
        if shown.0.as_ref().map(Arc::as_ptr) == self.shown.0.as_ref().map(Arc::as_ptr)
            && shown.1 == self.shown.1
            && members.clone().eq(seen.iter().map(|(name, it)| (name, it.pod_uid.as_ref(), &it.probe)))
        {
            return None;
        }
        let members = members.map(|(name, pod_uid, probe)| {
            (name.clone(), MemberSight { pod_uid: pod_uid.cloned(), probe: probe.clone(), down_since: None })
        });
        let (members, view) = (members.collect(), shown.0.as_ref().map(|reading| reading.view(shown.1)));
        self.shown = shown;
        Some(self.tracker.observe(view, members, time))
    }

    pub(super) fn forgive_failed_reads(&mut self) {
        self.slots.values_mut().for_each(|slot| slot.failed_read_at = None);
    }

    fn doubt(&mut self) {
        self.doubted = self.want_probes();
    }

    fn take_pool(&mut self, errand: &Errand, pool: Pool, now: Instant) {
        let answer = Answer::of_node(&errand.source, self.targets.uuid.as_deref().unwrap_or_default(), pool);
        self.take_answer(&errand.source, errand.ticket, answer, now);
    }

    fn take_answer(&mut self, name: &MemberName, ticket: Ticket, answer: Answer, now: Instant) {
        let Some(slot) = self.slots.get_mut(name) else { return };
        let changed = slot.answer.probe != answer.probe;
        (slot.answer, slot.answered, slot.answered_at) = (answer, slot.answered.max(ticket), now);
        if changed {
            self.moved_at = now;
        }
        // When the source sees other nodes go, it may be the one that is cut off.
        if changed && self.reading().is_some_and(|reading| reading.source() == name) {
            self.doubt();
        }
    }

    fn accept(&mut self, reading: Reading, thorough: bool, now: Instant) {
        if self.reading().is_none_or(|previous| reading.differs_from(previous)) {
            self.moved_at = now;
        }
        if thorough {
            self.view.thorough_at = now;
        }
        if let Some(run) = reading.run.as_ref().filter(|_| reading.pool.busy) {
            self.note_rebalance(reading.pool.counters.started, &run.id);
        }
        if let Some(setback) = &reading.setback {
            self.note_rebalance(setback.number, &setback.id);
        }
        (self.view.floor, self.view.retried) = (reading.pool.counters, false);
        self.view.history = reading.pool.history;
        if self.view.reading.as_deref() != Some(&reading) {
            self.view.reading = Some(Arc::new(reading));
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_overdue_long_poll_shows_its_source_silent_unless_that_has_just_answered() {
        let (name, start) = (MemberName::from("cb-0000"), Instant::now());
        let is_silent_after = |error, quiet_for| {
            let mut state = State::new(Pace::REAL, start, Time::default());
            let ticket = state.ticket();
            state.slots.insert(name.clone(), Slot::new(Ticket::default(), start));
            state.view.long_poll = Some(Errand { ticket, source: name.clone() });
            state.long_polled(ticket, Err(error), start + quiet_for);
            assert!(state.probes_wanted > ticket, "every member is asked again");
            state.slots[&name].is_silent()
        };
        assert!(is_silent_after(CallError::TIMED_OUT, QUICK));
        assert!(!is_silent_after(CallError::TIMED_OUT, QUICK / 2));
        assert!(!is_silent_after(CallError::NoReply("connection closed"), QUICK));
    }
}
