//! What to ask next, and when. A settled cluster costs one long poll and a reading a minute.

use std::{collections::BTreeSet, time::Duration};

use ballast_model::{Activity, MemberName, NodeStatus, Probe};
use tokio::time::Instant;

use super::{
    probe::Peer,
    reading::{Read, Reading},
    source::Choice,
    state::{Errand, Slot, State, Ticket},
};
use crate::Client;

/// With the time-out of any request added, this is how long a source can hang unnoticed: under 5 s.
const LONG_POLL: Duration = Duration::from_millis(2750);
/// Settings and most bucket edits do not end a long poll.
const THOROUGH_EVERY: Duration = Duration::from_secs(60);
const PROGRESS_EVERY: Duration = Duration::from_millis(500);
const SLOW_POLL: Duration = Duration::from_secs(1);
/// Something that has not moved for this long, which is longer than a boot, is polled slowly.
const LASTING: Duration = Duration::from_secs(45);
/// At any pace, so that no server can make the watcher spin.
const PAUSE_MIN: Duration = Duration::from_millis(20);

#[derive(Debug)]
pub(super) enum Job {
    Probe { peer: Peer, expect_joined: bool },
    Read(Read),
    LongPoll { peer: Peer, etag: Option<String>, wait: Duration },
}

pub(super) struct Agenda {
    now: Instant,
    pub jobs: Vec<(Ticket, Job)>,
    /// When more is due, if nothing happens before.
    pub next: Instant,
}

impl Agenda {
    fn is_due(&mut self, at: Instant) -> bool {
        if at > self.now {
            self.next = self.next.min(at);
        }
        at <= self.now
    }
}

impl State {
    /// The jobs that are due, which from now on count as under way.
    pub(super) fn take_agenda(&mut self, client: &Client, now: Instant) -> Agenda {
        let mut agenda = Agenda { now, jobs: Vec::new(), next: now + THOROUGH_EVERY };
        self.plan_probes(client, &mut agenda);
        self.plan_read(client, &mut agenda);
        self.plan_long_poll(client, &mut agenda);
        agenda
    }

    pub fn pause(&self, real: Duration) -> Duration {
        self.pace.scale(real).max(PAUSE_MIN)
    }

    pub(super) fn pause_after_long_poll(&self, succeeded: bool) -> Duration {
        if succeeded { PAUSE_MIN } else { self.pause(Duration::from_secs(1)) }
    }

    fn has_lasted(&self, real: Duration, now: Instant) -> bool {
        now.duration_since(self.moved_at) > self.pace.scale(real)
    }

    fn poll_interval(&self, now: Instant) -> Duration {
        self.pause(if self.has_lasted(LASTING, now) {
            SLOW_POLL
        } else if self.has_lasted(Duration::from_secs(2), now) {
            Duration::from_millis(250)
        } else {
            Duration::from_millis(100)
        })
    }

    fn plan_probes(&mut self, client: &Client, agenda: &mut Agenda) {
        let (interval, down) = (self.poll_interval(agenda.now), self.presumed_down());
        let due = self.slots.iter().filter(|&(name, slot)| {
            // A blank node stays so until a step joins it, and that step asks it again.
            let is_idle = slot.answer.probe == Probe::Blank
                && self.reading().is_some_and(|reading| !reading.pool.nodes.contains_key(name));
            let interval = if is_idle { self.pause(SLOW_POLL) } else { interval };
            self.can_ask(name)
                && (slot.asked < self.probes_wanted.max(slot.valid_from)
                    || slot.asked <= slot.answered
                        && self.is_unsettled(name, slot, &down)
                        && agenda.is_due(slot.answered_at + interval))
        });
        let peers: Vec<_> = due.filter_map(|(name, _)| Peer::find(client, &self.targets, name)).collect();
        for peer in peers {
            let ticket = self.ticket();
            let has_joined = self.targets.members.get(&peer.name).is_some_and(|target| target.has_joined);
            let Some(slot) = self.slots.get_mut(&peer.name) else { continue };
            slot.asked = ticket;
            let expect_joined = slot.answer.pool.is_some() || has_joined && slot.answer.probe != Probe::Blank;
            agenda.jobs.push((ticket, Job::Probe { peer, expect_joined }));
        }
    }

    /// The listed nodes that either the source or the agent cannot reach.
    fn presumed_down(&self) -> BTreeSet<MemberName> {
        let nodes = self.reading().into_iter().flat_map(|reading| &reading.pool.nodes);
        let down = nodes.filter(|&(name, node)| {
            node.status == NodeStatus::Unhealthy || self.slots.get(name).is_some_and(Slot::is_silent)
        });
        down.map(|(name, _)| name.clone()).collect()
    }

    /// A member is left alone once it is in the cluster and agrees on who is down.
    fn is_unsettled(&self, name: &MemberName, slot: &Slot, down: &BTreeSet<MemberName>) -> bool {
        let (Some(reading), Some(own)) = (self.reading(), &slot.answer.pool) else { return true };
        // What it last said is all that keeps the orchestrator from being the source.
        let lags = own.history < reading.pool.history || !own.is_active(name);
        let should_lead = reading.orchestrator.as_ref() == Some(name) && reading.pool.is_active(name);
        !reading.pool.nodes.contains_key(name) || own.unhealthy() != *down || should_lead && lags
    }

    fn plan_read(&mut self, client: &Client, agenda: &mut Agenda) {
        if self.view.read.is_some() {
            return;
        }
        let overdue = agenda.is_due(self.view.thorough_at + self.pause(THOROUGH_EVERY));
        let penalty = self.pause(THOROUGH_EVERY);
        for slot in self.slots.values_mut() {
            slot.failed_read_at.take_if(|at| agenda.is_due(*at + penalty));
        }
        let retry_at = self.view.read_ended_at + self.poll_interval(agenda.now);
        if self.choose() == Choice::Nobody && agenda.is_due(retry_at) {
            self.forgive_failed_reads();
        }
        let Choice::Source(source) = self.choose() else { return };
        let previous = self.reading().cloned();
        let wanted = self.view.wanted > self.view.done;
        let pause = match &previous {
            _ if wanted => Some(Duration::ZERO),
            Some(reading) if !overdue && self.is_reading_current() => self.polling_of(reading, agenda.now),
            _ => Some(PAUSE_MIN),
        };
        if !pause.is_some_and(|pause| agenda.is_due(self.view.read_ended_at + pause)) {
            return;
        }
        let Some(source) = Peer::find(client, &self.targets, source) else { return };
        let thorough = wanted || overdue || previous.as_ref().is_none_or(|was| *was.source() != source.name);
        let ticket = self.ticket();
        self.view.read = Some(Errand { ticket, source: source.name.clone() });
        let read =
            Read { source, previous, thorough, before: self.counters_before(), ids: self.view.ids.clone() };
        agenda.jobs.push((ticket, Job::Read(read)));
    }

    /// How often to read, while something is going on that a long poll reports late or not at all.
    fn polling_of(&self, reading: &Reading, now: Instant) -> Option<Duration> {
        if reading.is_rebalancing() {
            return Some(self.pause(PROGRESS_EVERY));
        }
        let (pool, awaits_election) = (&reading.pool, reading.awaits_election());
        let in_motion = reading.activity != Activity::Idle
            || awaits_election && pool.is_in_majority()
            || reading.awaits_bucket()
            || pool.nodes.values().any(|node| node.status == NodeStatus::Warmup)
            || self.targets.rebalance.is_some()
            || !pool.balanced && pool.is_whole() && !self.has_lasted(LASTING, now);
        // A minority elects nobody.
        if in_motion { Some(self.poll_interval(now)) } else { awaits_election.then(|| self.pause(SLOW_POLL)) }
    }

    fn plan_long_poll(&mut self, client: &Client, agenda: &mut Agenda) {
        let reading = self.reading().filter(|_| self.view.long_poll.is_none() && !self.view.orphaned);
        let Some(peer) = reading.and_then(|reading| Peer::find(client, &self.targets, reading.source()))
        else {
            return;
        };
        if agenda.is_due(self.view.long_poll_after) {
            let etag = self.view.etag.take().filter(|(of, _)| *of == peer.name).map(|(_, etag)| etag);
            let wait = self.pace.scale(LONG_POLL).max(Duration::from_secs(1));
            let ticket = self.ticket();
            self.view.long_poll = Some(Errand { ticket, source: peer.name.clone() });
            agenda.jobs.push((ticket, Job::LongPoll { peer, etag, wait }));
        }
    }
}
