//! Guards of the steps that make, join and remove members.

use super::{Blocker, Checked, Scene, has_quorum, require, still};
use crate::{
    Activity, Attempts, Definition, Life, Member, MemberName, Membership, Observation, Probe, Service, Stage,
};

/// How many more members may be made: the larger of the old and new size, plus one, less those that there are.
pub fn room(cluster: &Observation) -> usize {
    let Some(ledger) = cluster.ledger() else { return 0 };
    let counted = cluster.members().filter(|member| {
        let has_pod = member.has_staying_pod();
        member.is_live() || (has_pod && member.membership() != Some(Membership::FailedOver))
    });
    (ledger.accepted.size().max(ledger.size_before as usize) + 1).saturating_sub(counted.count())
}

/// The level can rise after a spec has been accepted, so this is asked again for each member.
pub fn can_join(cluster: &Observation, definition: &Definition) -> Checked {
    let (Some(view), Some(version)) = (cluster.view(), definition.version) else { return Ok(()) };
    let level = view.level;
    require((version.lowest_level()..=version.level()).contains(&level), || Blocker::Incompatible {
        version,
        level,
    })
}

impl Scene<'_> {
    pub(super) fn create_member(
        self,
        name: &MemberName,
        class: &str,
        replaces: Option<&MemberName>,
    ) -> Checked {
        let ledger = self.ledger()?;
        still(
            *name == MemberName::numbered(&self.cluster.name, self.cluster.next_number()),
            "that is not the next name",
        )?;
        let wanted = ledger
            .accepted
            .classes
            .get(class)
            .ok_or(Blocker::Outdated("the accepted spec has no such class"))?;
        self.credentials()?;
        can_join(self.cluster, &wanted.definition)?;
        self.no_active_member_down()?;
        let is_listed = self.cluster.view().is_some_and(|view| view.nodes.contains_key(name));
        require(!is_listed, || Blocker::UnknownNode(name.clone()))?;
        require(room(self.cluster) > 0, || Blocker::NoRoom)?;
        let mut live = ledger.members.values().filter(|record| record.stage < Stage::Retired);
        let is_short =
            live.clone().filter(|record| record.definition.class == class).count() < wanted.size as usize;
        let outgoing = replaces.and_then(|place| self.cluster.member(place)).filter(Member::is_live);
        let is_swap = outgoing.is_some_and(|member| member.record.definition.id != wanted.definition.id);
        still(is_short || is_swap, "the class has its members")?;
        let Some(place) = replaces else { return Ok(()) };
        still(
            live.all(|record| record.replaces.as_ref() != replaces),
            "the place has a replacement already",
        )?;
        let spent = ledger.attempts.get(place).is_some_and(|attempts| {
            attempts.newcomers >= Attempts::NEWCOMERS_MAX
                || attempts.count_at(self.now, self.pace) >= Attempts::SETBACKS_MAX && attempts.newcomers > 0
        });
        require(!spent, || Blocker::BudgetSpent)
    }

    pub(super) fn create_pod(self, name: &MemberName) -> Checked {
        let member = self.live_member(name)?;
        still(member.facts.pod.is_none(), "the pod exists")?;
        still(member.life == Life::Stopped, "the member cannot be restarted")?;
        self.may_recreate(name)?;
        // Before it has joined, a member's pod is a replacement like any other.
        if member.record.stage == Stage::New { self.no_active_member_down() } else { Ok(()) }
    }

    /// The hour is counted back from the member's death, so waiting does not refill the budget.
    fn may_recreate(self, name: &MemberName) -> Checked {
        let ledger = self.ledger()?;
        let died_at = self.member(name)?.facts.down_since.unwrap_or(self.now);
        let attempts = ledger.attempts.get(ledger.place_of(name));
        // Failed rebalances alone must not keep a member that holds data from getting its pod back.
        let spent = attempts.is_some_and(|attempts| {
            attempts.count_at(died_at, self.pace) >= Attempts::SETBACKS_MAX
                && attempts.recreations_at(died_at, self.pace) > 0
        });
        require(!spent, || Blocker::BudgetSpent)
    }

    pub(super) fn delete_pod(self, name: &MemberName) -> Checked {
        let member = self.member(name)?;
        still(member.facts.pod.is_some(), "the pod is gone")?;
        if !member.is_live() {
            return self.unlisted(name);
        }
        still(member.life == Life::Stopped, "the member may be running")?;
        // A pod that will not be recreated stays, with its logs.
        self.may_recreate(name)
    }

    pub(super) fn delete_member(self, name: &MemberName) -> Checked {
        let record = self.member(name)?.record;
        still(record.stage == Stage::Released && !record.keep_claims, "the member's claims may be needed")?;
        self.unlisted(name)
    }

    fn unlisted(self, name: &MemberName) -> Checked {
        if !self.cluster.is_initialised() {
            return Ok(());
        }
        require(!self.view()?.nodes.contains_key(name), || Blocker::StillListed(name.clone()))
    }

    pub(super) fn open_gate(self, name: &MemberName) -> Checked {
        let member = self.live_member(name)?;
        still(member.record.stage == Stage::Settled && member.is_active(), "the member is not active")?;
        self.ready(&member)
    }

    pub(super) fn initialise(self, name: &MemberName) -> Checked {
        let (ledger, member) = (self.ledger()?, self.live_member(name)?);
        still(ledger.cluster_uuid.is_none(), "the cluster is initialised")?;
        still(
            ledger.founder.as_ref().is_none_or(|founder| founder == name),
            "another member is the founder",
        )?;
        still(member.runs(Service::Data), "the first node must run the data service")?;
        let mut others = self.cluster.members().filter(|other| other.is_live());
        let provisioned =
            others.any(|other| matches!(other.facts.probe, Probe::Joined { .. } | Probe::Denied));
        still(!provisioned, "a member is initialised already")?;
        self.secure_as_asked()?;
        self.credentials()?;
        require(member.life == Life::Blank, || Blocker::NotReady(name.clone()))
    }

    pub(super) fn record_cluster(self, uuid: &str) -> Checked {
        let founder =
            self.ledger()?.founder.as_ref().ok_or(Blocker::Outdated("no member is being initialised"))?;
        let probe = &self.member(founder)?.facts.probe;
        still(
            matches!(probe, Probe::Joined { uuid: seen, .. } if seen == uuid),
            "the founder has another UUID",
        )
    }

    /// The server takes over and erases any one-node cluster that it is pointed at, so the target must be blank.
    pub(super) fn add_node(self, name: &MemberName, via: &MemberName) -> Checked {
        let member = self.live_member(name)?;
        still(member.is_newcomer() && member.node.is_none(), "the member has joined")?;
        can_join(self.cluster, &member.record.definition)?;
        self.no_active_member_down()?;
        self.idle_view()?;
        require(self.member(via)?.is_active(), || Blocker::NotReady(via.clone()))?;
        require(member.life == Life::Blank, || Blocker::NotReady(name.clone()))
    }

    pub(super) fn recover(self, name: &MemberName) -> Checked {
        let member = self.live_member(name)?;
        let inactive =
            matches!(member.membership(), Some(Membership::FailedOver | Membership::Recovering(_)));
        still(inactive, "the member is not failed over")?;
        self.idle_view()?;
        require(has_quorum(self.cluster), || Blocker::NoQuorum)?;
        require(member.is_up(), || Blocker::NotReady(name.clone()))
    }

    pub(super) fn eject(self, name: &MemberName) -> Checked {
        still(self.ledger()?.has_retired(&self.cluster.name, name), "the member is not retired")?;
        let node = self.idle_view()?.nodes.get(name);
        still(node.is_some_and(|node| node.membership != Membership::Active), "the node is active, or gone")?;
        require(has_quorum(self.cluster), || Blocker::NoQuorum)
    }

    /// A retired member is deleted once it is off the list, so the list must be one that can be trusted.
    pub(super) fn retire(self, name: &MemberName) -> Checked {
        let member = self.live_member(name)?;
        still(!self.cluster.may_have_founded(&member), "the member may have founded the cluster")?;
        if member.record.stage == Stage::New || !self.cluster.is_initialised() {
            return Ok(());
        }
        // Anybody's rebalance can be about to give it data.
        let rebalancing = matches!(self.view()?.activity, Activity::Rebalancing { .. });
        require(!rebalancing && self.ledger()?.rebalance.is_none(), || Blocker::ServerBusy)?;
        require(has_quorum(self.cluster), || Blocker::NoQuorum)?;
        still(!member.is_active(), "the member is active")?;
        still(member.node.is_some() || !member.is_up(), "the member says that it is in the cluster")
    }

    pub(super) fn start_again(self) -> Checked {
        still(self.cluster.has_lost_all_data(), "a data member may return")
    }
}
