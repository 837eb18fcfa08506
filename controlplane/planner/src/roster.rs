//! The difference between the members that there are and a topology: who leaves, and who is missing.

use std::{cmp::Reverse, collections::BTreeMap};

use ballast_model::{
    Class, Effect, Ledger, Life, Member, MemberName, Membership, Observation, ServerView, Service, Stage,
    Topology,
};

pub struct Roster<'a> {
    topology: &'a Topology,
    /// Every member in the ledger, by name.
    pub members: Vec<Member<'a>>,
    /// Newcomers that hold nothing and are no longer wanted.
    pub unwanted: Vec<Member<'a>>,
    /// Members that are to be rebalanced out.
    pub leavers: Vec<Member<'a>>,
    /// Members that stay for now, and are built from another definition than their class's.
    pub outdated: Vec<Member<'a>>,
    /// A class once for each member that it lacks.
    pub missing: Vec<&'a Class>,
    /// Members that a newcomer was made to replace.
    replaced: Vec<&'a MemberName>,
    cluster: &'a Observation,
}

impl<'a> Roster<'a> {
    pub fn new(cluster: &'a Observation, topology: &'a Topology) -> Self {
        let mut roster = Self {
            topology,
            members: cluster.members().collect(),
            unwanted: Vec::new(),
            leavers: Vec::new(),
            outdated: Vec::new(),
            missing: Vec::new(),
            replaced: Vec::new(),
            cluster,
        };
        let mut by_class: BTreeMap<&str, Vec<Member>> =
            topology.classes.keys().map(|class| (class.as_str(), Vec::new())).collect();
        for &member in roster.members.iter().filter(|member| member.is_live()) {
            if holds_nothing(cluster, &member) && is_outdated(topology, &member) {
                roster.unwanted.push(member);
            } else {
                roster.replaced.extend(&member.record.replaces);
                by_class.entry(&member.record.definition.class).or_default().push(member);
            }
        }
        for (class, members) in by_class {
            roster.fit(topology.classes.get(class), members);
        }
        roster
    }

    fn fit(&mut self, class: Option<&'a Class>, mut members: Vec<Member<'a>>) {
        let size = class.map_or(0, |class| class.size as usize);
        self.missing.extend(std::iter::repeat_n(class, size.saturating_sub(members.len())).flatten());
        if members.len() > size {
            members.sort_by_cached_key(|m| (self.reluctance(m), m.record.stage, Reverse(m.name)));
            for member in members.drain(..members.len() - size) {
                if holds_nothing(self.cluster, &member) { &mut self.unwanted } else { &mut self.leavers }
                    .push(member);
            }
            members.sort_by_key(|member| member.name);
        }
        self.outdated.extend(members.into_iter().filter(|member| is_outdated(self.topology, member)));
    }

    /// The lowest leave first. Up to `Leaving` it repeats choices already made: the official operator chose
    /// afresh after each failed rebalance, and so ejected the pod that it had just added.
    fn reluctance(&self, member: &Member) -> Reluctance {
        let cluster = self.cluster;
        let is_leaving = |ledger: &Ledger| {
            let moves = ledger.rebalance.as_ref().map(|intent| &intent.moves).or(ledger.retry.as_ref());
            moves.is_some_and(|moves| moves.outgoing.contains(member.name))
        };
        if is_beyond_saving(member) {
            Reluctance::Lost
        } else if self.is_being_replaced(member) {
            Reluctance::Replaced
        } else if holds_nothing(cluster, member) {
            if self.outgoing_of(member).is_some() { Reluctance::Replacement } else { Reluctance::Empty }
        } else if member.membership() == Some(Membership::FailedOver) {
            Reluctance::FailedOver
        } else if cluster.ledger().is_some_and(is_leaving) {
            Reluctance::Leaving
        } else if is_outdated(self.topology, member) {
            Reluctance::Outdated
        } else {
            Reluctance::Current
        }
    }

    fn is_being_replaced(&self, member: &Member) -> bool {
        is_outdated(self.topology, member) && self.replaced.contains(&member.name)
    }

    pub fn get(&self, name: &MemberName) -> Option<&Member<'a>> {
        self.members
            .binary_search_by_key(&name, |member| member.name)
            .ok()
            .and_then(|at| self.members.get(at))
    }

    pub fn live(&self) -> impl Iterator<Item = &Member<'a>> {
        self.members.iter().filter(|member| member.is_live())
    }

    /// Newcomers that are to be kept.
    pub fn newcomers(&self) -> impl Iterator<Item = &Member<'a>> {
        self.live().filter(|member| member.is_newcomer() && !self.is_unwanted(member))
    }

    pub fn is_unwanted(&self, member: &Member) -> bool {
        contains(&self.unwanted, member)
    }

    pub fn is_leaver(&self, member: &Member) -> bool {
        contains(&self.leavers, member)
    }

    /// Whether the topology wants `member` just as it is.
    pub fn keeps(&self, member: &Member) -> bool {
        member.is_live() && !self.is_leaver(member) && !is_outdated(self.topology, member)
    }

    /// Whether no member is on its way in or out, though some may be outdated.
    pub fn is_at_rest(&self) -> bool {
        self.missing.is_empty()
            && self.leavers.is_empty()
            && self
                .members
                .iter()
                .all(|member| matches!(member.record.stage, Stage::Settled | Stage::Released))
    }

    /// The outdated member that `newcomer` is being swapped in for.
    pub fn outgoing_of(&self, newcomer: &Member) -> Option<&Member<'a>> {
        let outgoing = self.get(newcomer.record.replaces.as_ref()?)?;
        (outgoing.is_live() && is_outdated(self.topology, outgoing)).then_some(outgoing)
    }

    /// The leavers that can go once the listed members are all in, leaving no class or service short.
    pub fn free_to_leave(&self) -> Vec<&Member<'a>> {
        let serving = |member: &&Member| member.membership().is_some_and(|m| m != Membership::FailedOver);
        let mut staying: Vec<_> = self.live().filter(serving).collect();
        let mut free = Vec::new();
        for leaver in self.leavers.iter().filter(|leaver| leaver.is_active()) {
            let definition = &leaver.record.definition;
            let size = self.topology.classes.get(&definition.class).map_or(0, |class| class.size as usize);
            let in_class = staying.iter().filter(|m| m.record.definition.class == definition.class).count();
            let spare = |&service| {
                staying.iter().filter(|m| m.runs(service)).count() > self.topology.size_of(service)
            };
            if in_class > size && definition.services.iter().all(spare) {
                staying.retain(|member| member.name != leaver.name);
                free.push(leaver);
            }
        }
        free
    }

    /// All that reaching the topology does to the present members. It needs no forecast, so it is whole
    /// even when nothing can move.
    pub fn effects(&self) -> Vec<Effect> {
        let mut effects: Vec<_> =
            self.leavers.iter().flat_map(|leaver| self.effects_of_leaving(leaver)).collect();
        effects.extend(self.outdated.iter().filter_map(|member| self.replacement_of(member)));
        effects
    }

    pub fn effects_of_leaving(&self, leaver: &Member) -> Vec<Effect> {
        let effect = match self.is_being_replaced(leaver) {
            true => self.replacement_of(leaver),
            false => (!is_beyond_saving(leaver)).then(|| Effect::Remove { member: leaver.name.clone() }),
        };
        let is_last = |service: &&Service| service.keeps_state() && self.topology.size_of(**service) == 0;
        let dropped = leaver.record.definition.services.iter().filter(is_last);
        effect.into_iter().chain(dropped.map(|&service| Effect::DropService { service })).collect()
    }

    pub fn effect_of_joining(&self, member: &Member) -> Option<Effect> {
        if recovery_would_overwrite(self.cluster, member) {
            return Some(Effect::Overwrite { member: member.name.clone() });
        }
        match (self.outgoing_of(member), &member.record.replaces) {
            (Some(outgoing), _) => self.replacement_of(outgoing),
            (None, Some(place)) => Some(Effect::Repair { member: place.clone() }),
            (None, None) if member.is_newcomer() => {
                self.topology.classes.get(&member.record.definition.class).map(growth_of)
            }
            (None, None) => Some(Effect::Repair { member: member.name.clone() }),
        }
    }

    pub fn replacement_of(&self, member: &Member) -> Option<Effect> {
        let definition = &self.topology.classes.get(&member.record.definition.class)?.definition;
        (!is_beyond_saving(member)).then(|| Effect::Replace {
            member: member.name.clone(),
            to: definition.id.clone(),
            changes: member.record.definition.changes_to(definition),
        })
    }
}

#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Reluctance {
    Lost,
    Replaced,
    Empty,
    FailedOver,
    Leaving,
    Outdated,
    Current,
    Replacement,
}

pub fn growth_of(class: &Class) -> Effect {
    Effect::Grow { class: class.definition.class.clone(), size: class.size }
}

/// Removing such a member is a repair, and needs nobody's approval.
pub fn is_beyond_saving(member: &Member) -> bool {
    let gone_without_volumes = member.membership() == Some(Membership::FailedOver)
        && member.life == Life::Silent
        && member.node.is_some_and(|node| node.status == ballast_model::NodeStatus::Unhealthy)
        && !member.has_usable_claims();
    member.life == Life::Lost || gone_without_volumes
}

/// Recovery discards what a node holds beyond the cluster's own map.
pub fn recovery_would_overwrite(cluster: &Observation, member: &Member) -> bool {
    matches!(member.membership(), Some(Membership::FailedOver | Membership::Recovering(_)))
        && member.runs(Service::Data)
        && (member.record.keep_claims || cluster.view().is_some_and(ServerView::has_lost_vbuckets))
}

fn is_outdated(topology: &Topology, member: &Member) -> bool {
    let definition = &member.record.definition;
    topology.classes.get(&definition.class).is_none_or(|class| class.definition.id != definition.id)
}

/// A newcomer becomes active, and may hold data, as soon as a rebalance starts.
fn holds_nothing(cluster: &Observation, member: &Member) -> bool {
    let in_rebalance = || cluster.ledger().is_some_and(|ledger| ledger.rebalance.is_some());
    match member.record.stage {
        Stage::New => true,
        Stage::Joining if !cluster.is_initialised() => !cluster.may_have_founded(member),
        Stage::Joining | Stage::Filling => match member.membership() {
            None => cluster.view().is_some() && member.record.stage == Stage::Joining,
            Some(membership) => membership == Membership::Added && !in_rebalance(),
        },
        Stage::Settled | Stage::Retired | Stage::Released => false,
    }
}

fn contains(members: &[Member], member: &Member) -> bool {
    members.iter().any(|other| other.name == member.name)
}
