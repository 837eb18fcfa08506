//! How each step changes the ledger. The agent and the forecast both go through this.

use std::collections::BTreeSet;

use super::{Attempts, Ledger, MemberRecord, Moves, RebalanceIntent, SetbackKind, Stage};
use crate::{
    ConfigObject, LedgerState, MemberName, Membership, Observation, Pace, RebalanceOutcome, ServerView, Step,
    Time, config,
};

impl Observation {
    /// Records the intent of a step that has passed its guard. The revision is the writer's to raise, once
    /// for a batch, and only if the ledger has changed.
    pub fn record(&mut self, step: &Step, now: Time, pace: Pace) {
        let mut ledger = match std::mem::take(&mut self.ledger) {
            LedgerState::Present(ledger) => ledger,
            LedgerState::Absent if matches!(step, Step::AcceptSpec { .. } | Step::RebuildLedger { .. }) => {
                Box::default()
            }
            unusable => {
                self.ledger = unusable;
                return;
            }
        };
        Recorder { ledger: &mut ledger, seen: self, now, pace }.record(step);
        self.ledger = LedgerState::Present(ledger);
    }
}

struct Recorder<'a> {
    ledger: &'a mut Ledger,
    seen: &'a Observation,
    now: Time,
    pace: Pace,
}

impl Recorder<'_> {
    fn record(&mut self, step: &Step) {
        match step {
            Step::AcceptSpec { .. } => self.accept_spec(),
            Step::RebuildLedger { uuid } => *self.ledger = Ledger::rebuilt(self.seen, uuid, self.now),
            Step::CreateMember { member, class, replaces } => {
                self.create_member(member, class, replaces.as_ref())
            }
            Step::CreatePod { member } => self.create_pod(member, step),
            Step::Initialise { member } => {
                self.ledger.founder = Some(member.clone());
                self.advance(member, Stage::Joining);
            }
            Step::RecordCluster { uuid } => {
                self.ledger.cluster_uuid = Some(uuid.clone());
                if let Some(founder) = self.ledger.founder.take() {
                    self.settle(&founder);
                }
            }
            Step::RecordFormed => self.ledger.formed = true,
            Step::AddNode { member, .. } => self.advance(member, Stage::Joining),
            Step::FailOver { members, forced, loss } => self.fail_over(members, *forced, !loss.is_none()),
            Step::Retire { member, lost } => self.retire(member, *lost),
            Step::Rebalance { moves } => self.start_rebalance(moves),
            Step::ConcludeRebalance { outcome } => self.conclude_rebalance(outcome),
            Step::StartAgain => self.start_again(),
            Step::ResetAttempts => self.reset_attempts(),
            // A new replica count is a new reason to rebalance, not the old one coming back.
            Step::Configure { object: ConfigObject::Bucket(_), values }
                if values.contains_key(config::BUCKET_REPLICAS) =>
            {
                self.ledger.balancing = Attempts::default();
            }
            Step::Recover { member, .. } => {
                self.ledger.retry.take_if(|retry| !retry.incoming.contains(member));
            }
            Step::OpenGate { .. } => self.note_hosts(),
            Step::CreateServices
            | Step::MarkRetired { .. }
            | Step::DeletePod { .. }
            | Step::DeleteMember { .. }
            | Step::Eject { .. }
            | Step::StopRebalance
            | Step::CreateBucket { .. }
            | Step::Configure { .. } => {}
        }
    }

    fn accept_spec(&mut self) {
        let Some(spec) = &self.seen.wanted.spec else { return };
        self.ledger.accepted = spec.topology.clone();
        let settled = self.ledger.members.values().filter(|record| record.stage == Stage::Settled).count();
        self.ledger.size_before = u32::try_from(settled).unwrap_or(u32::MAX);
        self.ledger.retry = None;
        self.reset_attempts();
        self.forget_departed();
    }

    fn reset_attempts(&mut self) {
        // The class stays, since it is how a vacant place is known.
        for attempts in self.ledger.attempts.values_mut() {
            *attempts = Attempts { class: std::mem::take(&mut attempts.class), ..Attempts::default() };
        }
        self.ledger.balancing = Attempts::default();
    }

    fn create_member(&mut self, member: &MemberName, class: &str, replaces: Option<&MemberName>) {
        let Some(definition) = self.ledger.accepted.classes.get(class).map(|class| class.definition.clone())
        else {
            return;
        };
        let record = MemberRecord {
            definition,
            stage: Stage::New,
            replaces: replaces.cloned(),
            created_at: self.now,
            host: None,
            keep_claims: false,
        };
        self.ledger.members.insert(member.clone(), record);
        let number = member.number(&self.seen.name).unwrap_or(self.ledger.next_member);
        self.ledger.next_member = number.saturating_add(1);
        let attempts = self.attempts_for(member);
        attempts.newcomers = attempts.newcomers.saturating_add(1);
    }

    fn create_pod(&mut self, member: &MemberName, step: &Step) {
        // The new pod may land elsewhere, and the old host's state would then say nothing about it.
        if let Some(record) = self.ledger.members.get_mut(member) {
            record.host = None;
        }
        let departed = self.seen.facts.get(member).is_some_and(|facts| facts.departure.is_some());
        let had_pod =
            departed || self.ledger.members.get(member).is_some_and(|record| record.stage > Stage::New);
        // A creation that Kubernetes refused made no pod, so trying it again costs nothing.
        if had_pod && self.seen.refusal_of(step).is_none() {
            self.charge(member, SetbackKind::PodRecreated, &format!("pod {member} ended or was deleted"));
        }
    }

    fn fail_over(&mut self, members: &[MemberName], forced: bool, loses_data: bool) {
        self.ledger.retry = None;
        for member in members {
            if let Some(record) = self.ledger.members.get_mut(member) {
                record.keep_claims |= loses_data;
            }
            if forced {
                self.retire(member, true);
            }
        }
    }

    fn retire(&mut self, member: &MemberName, lost: bool) {
        let Some(stage) = self.ledger.members.get(member).map(|record| record.stage) else { return };
        if stage >= Stage::Retired {
            return;
        }
        if lost {
            self.charge(member, SetbackKind::MemberLost, &format!("{member} was lost"));
        }
        let membership = self.seen.view().and_then(|view| view.nodes.get(member)).map(|node| node.membership);
        let never_served = match membership {
            None => stage < Stage::Filling,
            Some(membership) => stage < Stage::Settled && membership == Membership::Added,
        };
        self.advance(member, if never_served { Stage::Released } else { Stage::Retired });
        if let Some(record) = self.ledger.members.get_mut(member) {
            // Nobody saw it leave, so nothing shows that its data was handed over.
            record.keep_claims |= membership.is_none() && !never_served;
            // Such a member's only claim is for its logs, which are there to be read after just this.
            record.keep_claims |=
                lost && !never_served && !record.definition.persistent && record.definition.claims > 0;
        }
        self.ledger.founder.take_if(|founder| founder == member);
        self.ledger.retry = None;
        self.keep_claims_if_data_is_missing();
    }

    fn start_rebalance(&mut self, moves: &Moves) {
        for member in &moves.incoming {
            if let Some(record) = self.ledger.members.get_mut(member) {
                record.stage = record.stage.max(Stage::Filling);
            }
        }
        if moves.is_empty() && self.ledger.balancing.has_lapsed(self.now, self.pace) {
            self.ledger.balancing = Attempts::default();
        }
        self.keep_claims_if_data_is_missing();
        self.ledger.rebalance = Some(RebalanceIntent {
            moves: moves.clone(),
            topology: self.ledger.accepted.fingerprint(),
            requested_at: self.now,
            counters_before: self.seen.view().map(|view| view.counters).unwrap_or_default(),
        });
        self.note_hosts();
        self.forget_departed();
    }

    fn conclude_rebalance(&mut self, outcome: &RebalanceOutcome) {
        let Some(intent) = self.ledger.rebalance.take() else { return };
        let repeatable = self.is_repeatable(&intent);
        let moves = intent.moves;
        let (now, pace) = (self.now, self.pace);
        match outcome {
            RebalanceOutcome::Succeeded => self.rebalance_succeeded(&moves),
            RebalanceOutcome::Failed { reason } => {
                let mut charged = BTreeSet::new();
                for member in moves.incoming.iter().chain(&moves.outgoing) {
                    if charged.insert(self.ledger.place_of(member).clone()) {
                        self.charge(member, SetbackKind::RebalanceFailed, reason);
                    }
                }
                // It may have ejected before it failed, and then what is left to repeat moves no member. That
                // gets the pause, and not the failures of all the attempts before.
                if !moves.is_empty() {
                    self.ledger.balancing = Attempts::default();
                }
                self.ledger.balancing.charge(SetbackKind::RebalanceFailed, reason, now, pace);
                self.ledger.retry = repeatable.then_some(moves);
            }
        }
    }

    /// After an edit or the loss of a member, the next rebalance is planned afresh.
    fn is_repeatable(&self, intent: &RebalanceIntent) -> bool {
        let is_live =
            |name| self.ledger.members.get(name).is_some_and(|record| record.stage < Stage::Retired);
        let mut setbacks = self.ledger.attempts.values().flat_map(|attempts| &attempts.setbacks);
        !intent.moves.is_empty()
            && intent.topology == self.ledger.accepted.fingerprint()
            && intent.moves.incoming.iter().all(is_live)
            && !setbacks
                .any(|setback| setback.kind == SetbackKind::MemberLost && setback.at > intent.requested_at)
    }

    fn rebalance_succeeded(&mut self, moves: &Moves) {
        self.ledger.retry = None;
        for member in &moves.incoming {
            self.settle(member);
        }
        for (name, record) in &mut self.ledger.members {
            if record.stage == Stage::Retired || moves.outgoing.contains(name) {
                record.stage = Stage::Released;
            }
        }
        // Only places that still hold a member, or await one that is on its way, keep their budgets.
        let members = &self.ledger.members;
        self.ledger.attempts.retain(|place, _| {
            let mut live = members.iter().filter(|(_, record)| record.stage < Stage::Retired);
            live.any(|(name, record)| record.replaces.as_ref().unwrap_or(name) == place)
        });
        if moves.is_empty() {
            let reason = "rebalances succeed, and the server still reports the cluster as unbalanced";
            let balancing = &mut self.ledger.balancing;
            balancing.setbacks.retain(|setback| setback.kind == SetbackKind::Rebalanced);
            balancing.charge(SetbackKind::Rebalanced, reason, self.now, self.pace);
        } else {
            self.ledger.balancing = Attempts::default();
        }
    }

    fn start_again(&mut self) {
        let mut members = std::mem::take(&mut self.ledger.members);
        for record in members.values_mut() {
            record.stage = Stage::Released;
            record.keep_claims = true;
        }
        *self.ledger = Ledger {
            revision: self.ledger.revision,
            next_member: self.ledger.next_member,
            accepted: std::mem::take(&mut self.ledger.accepted),
            members,
            ..Ledger::default()
        };
    }

    fn settle(&mut self, member: &MemberName) {
        let place = self.ledger.place_of(member).clone();
        self.ledger.attempts.remove(&place);
        self.advance(member, Stage::Settled);
        if let Some(record) = self.ledger.members.get_mut(member) {
            record.replaces = None;
            record.keep_claims = false;
        }
    }

    fn advance(&mut self, member: &MemberName, stage: Stage) {
        if let Some(record) = self.ledger.members.get_mut(member) {
            record.stage = record.stage.max(stage);
        }
        self.note_hosts();
    }

    fn charge(&mut self, member: &MemberName, kind: SetbackKind, reason: &str) {
        let (now, pace) = (self.now, self.pace);
        self.attempts_for(member).charge(kind, reason, now, pace);
    }

    fn attempts_for(&mut self, member: &MemberName) -> &mut Attempts {
        let class = self.ledger.members.get(member).map(|record| record.definition.class.clone());
        let place = self.ledger.place_of(member).clone();
        let fresh = || Attempts { class: class.unwrap_or_default(), ..Attempts::default() };
        self.ledger.attempts.entry(place).or_insert_with(fresh)
    }

    /// The next rebalance recreates lost vBuckets empty, after which nothing shows that they were lost.
    fn keep_claims_if_data_is_missing(&mut self) {
        if self.seen.view().is_some_and(ServerView::has_lost_vbuckets) {
            for record in self.ledger.members.values_mut().filter(|record| record.stage == Stage::Retired) {
                record.keep_claims = true;
            }
        }
    }

    fn note_hosts(&mut self) {
        for (name, record) in &mut self.ledger.members {
            let host = self.seen.facts.get(name).and_then(|facts| facts.pod.as_ref()?.host.as_ref());
            if host.is_some() && record.host.as_ref() != host {
                record.host = host.cloned();
            }
        }
    }

    /// Records of members that are wholly gone leave with a later write, so they need none of their own.
    fn forget_departed(&mut self) {
        self.ledger.members.retain(|name, record| {
            let remains =
                self.seen.facts.get(name).is_some_and(|facts| {
                    facts.pod.is_some() || !(facts.claims.is_empty() || record.keep_claims)
                });
            record.stage != Stage::Released || remains
        });
    }
}
