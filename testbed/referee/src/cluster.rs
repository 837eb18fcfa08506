//! What is known of one cluster. The promises read this and keep only what is their own.

use std::collections::{BTreeMap, BTreeSet};

use crate::{
    Actor, Channel, Fact, Member, Membership, Millis, Outcome, Pod, Server, Spec, Statement, Status, Tally,
};

/// How long a fact must have been shown before an operator is expected to know it.
pub const NOTICE: Millis = 2_000;
/// A node closes its port while it joins.
const JOIN_SILENCE_MAX: Millis = 30_000;

#[derive(Clone, Default)]
pub struct Cluster {
    pub spec: Option<Spec>,
    /// Those that exist and are not being deleted.
    pub pods: BTreeMap<String, Pod>,
    pub claims: BTreeSet<String>,
    pub server: Server,
    /// Every name that has had a pod.
    pub lives: BTreeMap<String, Life>,
    pub troubles: BTreeMap<String, Trouble>,
    pub said: BTreeMap<Channel, (Millis, Statement)>,
    /// Whether it has ever been able to hold data.
    pub formed: bool,
    /// A person has approved starting again empty, so what the old server lists no longer matters.
    pub abandoned: bool,
    /// Its resource was deleted, and no other has brought it back.
    orphaned: bool,
    /// A member made before this time may have been made for a wish that has changed since.
    pub wishes_changed_at: Millis,
    /// When a person or a fault last gave the operator something to react to.
    pub disturbed_at: Millis,
    /// When the pods, the server's state or the need for a person last changed.
    pub moved_at: Millis,
    pub faulty: bool,
    pub hindered: bool,
    /// When the operator was last hindered.
    pub hindered_at: Option<Millis>,
    /// When the rebalance that has yet to start was asked for. The server can sit on that for many seconds.
    pub rebalance_requested_at: Option<Millis>,
    rebalance_unfinished: bool,
    counts: Tally,
}

#[derive(Clone)]
pub struct Life {
    pub born_at: Millis,
    pub claims: BTreeSet<String>,
    pub joined: bool,
    has_run: bool,
}

/// Since when a listed member has been in each kind of trouble, without a break.
#[derive(Clone, Copy, Default)]
pub struct Trouble {
    pub unreachable: Option<Millis>,
    /// Unreachable, and the server or Kubernetes shows it.
    pub shown_down: Option<Millis>,
    pub shown_unready: Option<Millis>,
}

impl Cluster {
    /// Once the resource has been deleted and nothing of its cluster is left, the name is free for a new one.
    pub fn take_successor(&mut self) -> Option<Self> {
        (self.orphaned && self.claims.is_empty() && self.pods.is_empty()).then(|| Self {
            server: Server::default(),
            lives: BTreeMap::new(),
            troubles: BTreeMap::new(),
            formed: false,
            abandoned: true,
            orphaned: false,
            ..std::mem::take(self)
        })
    }

    pub fn apply(&mut self, now: Millis, fact: &Fact) {
        self.count(fact);
        if disturbs(fact) {
            self.disturbed_at = now;
        }
        if self.changes_wishes(fact) {
            // Work that is under way may still make one member for the old wish.
            let in_flight = self.spec.is_some() && !self.pods.is_empty() && self.shortfall().is_some();
            let lag = if in_flight && matches!(fact, Fact::Applied(_)) { NOTICE } else { 0 };
            self.wishes_changed_at = self.wishes_changed_at.max(now + lag);
        }
        let needed_person = self.needs_person();
        match fact {
            Fact::Applied(spec) => self.spec = Some(spec.clone()),
            Fact::ResourceDeleted => (self.spec, self.orphaned) = (None, true),
            Fact::Pod(pod) => self.see_pod(now, pod),
            Fact::PodDeleted { name, .. } => {
                self.pods.remove(name);
                self.moved_at = now;
            }
            Fact::ClaimCreated { name } => drop(self.claims.insert(name.clone())),
            Fact::ClaimDeleted { name, .. } => drop(self.claims.remove(name)),
            Fact::Server(server) if !self.abandoned => self.see_server(now, server),
            Fact::Initialised { .. } => self.abandoned = false,
            Fact::Approved(approval) if approval.start_again => {
                (self.abandoned, self.formed, self.server) = (true, false, Server::default());
            }
            Fact::RebalanceEnded { outcome, .. } => {
                self.rebalance_unfinished = *outcome != Outcome::Succeeded
            }
            Fact::RebalanceRequested { .. } => self.rebalance_requested_at = Some(now),
            Fact::RebalanceStarted { .. } => self.rebalance_requested_at = None,
            Fact::Faulty(faulty) => self.faulty = *faulty,
            Fact::Hindered(hindered) => (self.hindered, self.hindered_at) = (*hindered, Some(now)),
            Fact::Stalled => self.hindered_at = Some(now),
            Fact::Said(channel, statement) => drop(self.said.insert(*channel, (now, statement.clone()))),
            _ => return,
        }
        if needed_person != self.needs_person() {
            self.moved_at = now;
        }
        self.formed |= !self.server.buckets.is_empty() || (self.active().count() > 0 && self.is_at_spec());
        self.note_troubles(now);
    }

    fn count(&mut self, fact: &Fact) {
        let counts = &mut self.counts;
        match fact {
            Fact::Pod(pod) if !self.pods.contains_key(&pod.name) => {
                counts.pods_created += 1;
                counts.peak_pods = counts.peak_pods.max(self.pods.len() as u64 + 1);
            }
            Fact::RebalanceStarted { .. } => counts.rebalances += 1,
            Fact::RebalanceEnded { outcome: Outcome::Failed, .. } => counts.rebalances_failed += 1,
            Fact::FailedOver { .. } => counts.failovers += 1,
            Fact::AddRequested { .. } => counts.adds += 1,
            Fact::Initialised { .. } => counts.initialisations += 1,
            Fact::Requests(requests) => counts.requests = *requests,
            _ => {}
        }
    }

    fn see_pod(&mut self, now: Millis, pod: &Pod) {
        self.orphaned &= self.spec.is_none() || self.pods.contains_key(&pod.name);
        let life = Life { born_at: now, claims: BTreeSet::new(), joined: false, has_run: false };
        let life = self.lives.entry(pod.name.clone()).or_insert(life);
        life.claims.extend(pod.claims.iter().cloned());
        life.has_run |= pod.running;
        if self.pods.insert(pod.name.clone(), pod.clone()).as_ref() != Some(pod) {
            self.moved_at = now;
        }
    }

    fn see_server(&mut self, now: Millis, server: &Server) {
        if self.server != *server {
            (self.server, self.moved_at) = (server.clone(), now);
        }
        for (name, life) in &mut self.lives {
            life.joined |= server.members.contains_key(name);
        }
    }

    fn note_troubles(&mut self, now: Millis) {
        let troubles = self.server.members.iter().map(|(name, member)| {
            let before = self.troubles.get(name).copied().unwrap_or_default();
            let since = |holds: bool, since: Option<Millis>| holds.then(|| since.unwrap_or(now));
            let runs = self.pods.get(name).is_some_and(|pod| pod.running);
            let shown_down = !member.reachable && (member.status == Status::Unhealthy || !runs);
            let trouble = Trouble {
                unreachable: since(!member.reachable, before.unreachable),
                shown_down: since(shown_down, before.shown_down),
                shown_unready: since(shown_down || member.status != Status::Healthy, before.shown_unready),
            };
            (name.clone(), trouble)
        });
        self.troubles = troubles.collect();
    }

    /// Whether the fact is a fair reason to want other members than before.
    pub fn changes_wishes(&self, fact: &Fact) -> bool {
        matches!(fact, Fact::Approved(_) | Fact::Drained | Fact::Meddled)
            || self.is_edit(fact)
            || self.is_return(fact)
    }

    pub fn is_edit(&self, fact: &Fact) -> bool {
        matches!(fact, Fact::Applied(new) if self.spec.as_ref().is_none_or(|old| old.revision != new.revision))
    }

    /// Whether a member that was dead is back. One that closes its port while it joins was not dead.
    pub fn is_return(&self, fact: &Fact) -> bool {
        let Fact::Server(server) = fact else { return false };
        self.server.members.iter().any(|(name, before)| {
            let was_dead = !before.reachable && before.membership != Membership::Incoming;
            was_dead && server.members.get(name).is_some_and(|member| member.reachable)
        })
    }

    /// The pod, if this fact is its creation.
    pub fn creation<'a>(&self, fact: &'a Fact) -> Option<&'a Pod> {
        match fact {
            Fact::Pod(pod) if !self.pods.contains_key(&pod.name) => Some(pod),
            _ => None,
        }
    }

    pub fn size(&self) -> usize {
        self.spec.as_ref().map_or(0, Spec::size)
    }

    pub fn active(&self) -> impl Iterator<Item = (&String, &Member)> {
        self.server.members.iter().filter(|(_, member)| member.membership == Membership::Active)
    }

    pub fn trouble(&self, name: &str) -> Trouble {
        self.troubles.get(name).copied().unwrap_or_default()
    }

    /// A founder that dies alone, before there is any data, leaves no cluster to fail it over.
    pub fn is_stillborn(&self) -> bool {
        !self.formed && self.server.members.len() == 1 && self.server.members.values().all(|it| !it.reachable)
    }

    /// The active members that have been shown to be down for long enough to be noticed, and for how long.
    pub fn known_down(&self, now: Millis) -> impl Iterator<Item = (&String, Millis)> {
        let down =
            self.active().filter_map(move |(name, _)| Some((name, now - self.trouble(name).shown_down?)));
        down.filter(|(_, length)| *length >= NOTICE)
    }

    /// Whether its process has run, and has ended or been silent for longer than a join explains.
    pub fn has_died(&self, name: &str, now: Millis) -> bool {
        let has_run = self.lives.get(name).is_some_and(|life| life.has_run);
        let has_ended = has_run && !self.pods.get(name).is_some_and(|pod| pod.running);
        has_ended || self.trouble(name).unreachable.is_some_and(|since| now - since > JOIN_SILENCE_MAX)
    }

    /// Whether the member was made for the wishes that still hold.
    pub fn is_current(&self, name: &str) -> bool {
        self.lives.get(name).is_some_and(|life| life.born_at > self.wishes_changed_at)
    }

    /// How the cluster visibly differs from its spec, if it has one and is not paused.
    pub fn shortfall(&self) -> Option<String> {
        let spec = self.spec.as_ref().filter(|spec| !spec.paused)?;
        let serving = self.active().filter(|(name, _)| self.trouble(name).shown_down.is_none()).count();
        let (size, listed, pods) = (spec.size(), self.server.members.len(), self.pods.len());
        if [serving, listed, pods] != [size; 3] {
            return Some(format!("{size} nodes wanted; pods: {pods}, listed: {listed}, serving: {serving}"));
        }
        for (name, class) in &spec.classes {
            let fits = |pod: &&Pod| pod.class == *name && class.traits.is_subset(&pod.traits);
            let fitting = self.pods.values().filter(fits).count();
            if fitting != class.size {
                return Some(format!(
                    "{fitting} of the {} pods of class {name} are as specified",
                    class.size
                ));
            }
        }
        spec.buckets.difference(&self.server.buckets).next().map(|name| format!("bucket {name} is missing"))
    }

    fn healthy(&self) -> usize {
        self.active().filter(|(_, member)| member.reachable && member.status == Status::Healthy).count()
    }

    pub fn is_at_spec(&self) -> bool {
        self.spec.as_ref().is_some_and(|spec| !spec.paused)
            && self.server.balanced
            && !self.server.rebalancing
            && self.healthy() == self.size()
            && self.shortfall().is_none()
    }

    /// ballastctl knows best; an operator without it has only its conditions.
    fn statement(&self) -> Option<&Statement> {
        self.said.get(&Channel::Cli).or(self.said.get(&Channel::Conditions)).map(|(_, statement)| statement)
    }

    pub fn needs_person(&self) -> bool {
        self.statement().is_some_and(|statement| statement.needs_person)
    }

    /// A rebalance that did not succeed can leave a cluster that looks whole.
    pub fn has_rebalance_to_repeat(&self) -> bool {
        self.rebalance_unfinished && self.statement().is_some_and(|statement| !statement.text.is_empty())
    }

    pub fn tally(&self) -> Tally {
        Tally {
            pods: self.pods.len() as u64,
            claims: self.claims.len() as u64,
            members: self.healthy() as u64,
            rebalancing: self.server.rebalancing,
            vbuckets_lost: self.server.vbuckets_lost,
            indexes_lost: self.server.indexes_lost.len() as u64,
            at_spec: self.is_at_spec(),
            ..self.counts.clone()
        }
    }
}

fn disturbs(fact: &Fact) -> bool {
    matches!(
        fact,
        Fact::Applied(_)
            | Fact::ResourceDeleted
            | Fact::PodDeleted { by: Actor::Other, .. }
            | Fact::ClaimDeleted { by: Actor::Other, .. }
            | Fact::Approved(_)
            | Fact::Retried
            | Fact::Drained
            | Fact::Meddled
            | Fact::Disturbed
            | Fact::Faulty(_)
            | Fact::Hindered(_)
    )
}
