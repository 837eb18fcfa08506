//! How the running cluster is, whatever its manifest asks for. The agent needs no control plane for this.

use serde::{Deserialize, Serialize};

use crate::{Activity, Life, Member, MemberName, Membership, Observation, Service, Stage, Version, text};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Health {
    /// Whether it has ever been whole.
    pub formed: bool,
    /// It is formed, and every member that it relies on serves.
    pub available: bool,
    /// Why it is not available.
    pub unavailable_because: String,
    pub balanced: bool,
    /// Present while a rebalance runs.
    pub rebalance_percent: Option<u8>,
    pub uuid: Option<String>,
    /// The lowest among the members.
    pub version: Option<Version>,
    pub nodes_wanted: u32,
    /// Active and answering.
    pub nodes_ready: u32,
    pub members: Vec<MemberStatus>,
    pub buckets: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct MemberStatus {
    pub name: MemberName,
    pub class: String,
    pub services: Vec<Service>,
    pub image: String,
    pub host: Option<String>,
    /// A word or two: `active`, `starting`, `failed over`.
    pub state: String,
    pub ready: bool,
    /// Built from another definition than the manifest has now.
    pub outdated: bool,
}

impl Health {
    pub fn of(cluster: &Observation) -> Self {
        let (ledger, view) = (cluster.ledger(), cluster.view());
        let members: Vec<_> =
            cluster.members().filter(|member| member.record.stage < Stage::Released).collect();
        let statuses: Vec<_> = members.iter().map(|member| status_of(cluster, member)).collect();
        let unavailable_because = unavailability(cluster, &members);
        let version_of = |m: &Member| m.node.and_then(|node| node.version).or(m.record.definition.version);
        let count = |number: usize| u32::try_from(number).unwrap_or(u32::MAX);
        Self {
            formed: cluster.is_formed(),
            available: unavailable_because.is_none(),
            unavailable_because: unavailable_because.unwrap_or_default(),
            balanced: view.is_some_and(|view| view.balanced && view.activity == Activity::Idle)
                && ledger.is_some_and(|ledger| {
                    ledger.formed && ledger.rebalance.is_none() && ledger.retry.is_none()
                }),
            rebalance_percent: view.and_then(|view| match view.activity {
                Activity::Rebalancing { percent } => Some(percent),
                _ => None,
            }),
            uuid: ledger.and_then(|ledger| ledger.cluster_uuid.clone()),
            version: members.iter().filter(|member| member.is_live()).filter_map(version_of).min(),
            nodes_wanted: cluster.wanted.nodes,
            nodes_ready: count(cluster.nodes_ready()),
            members: statuses,
            buckets: view.into_iter().flat_map(|view| view.buckets.keys().cloned()).collect(),
        }
    }
}

fn unavailability(cluster: &Observation, members: &[Member]) -> Option<String> {
    if cluster.ledger().is_none() && cluster.facts.values().any(|facts| facts.pod.is_some()) {
        return Some("it has pods and no usable ledger, so its members are not known".into());
    }
    let Some(ledger) = cluster.ledger().filter(|ledger| ledger.formed) else {
        return Some("the cluster has not been created yet".into());
    };
    if cluster.view().is_none() {
        return Some("no member gives the agent a view of the cluster".into());
    }
    let leaving = ledger.rebalance.as_ref().map_or(&[][..], |intent| &intent.moves.outgoing);
    // Every node warms up when a bucket is created. Only on a pod that is not ready yet is that an outage.
    let serves = |m: &Member| m.is_ready() && m.is_gate_open();
    let missing = members.iter().filter(|member| match member.record.stage {
        Stage::Settled => !serves(member) && !leaving.contains(member.name),
        Stage::Retired => true,
        Stage::New | Stage::Joining | Stage::Filling | Stage::Released => {
            member.is_active() && member.is_down()
        }
    });
    let missing: Vec<_> =
        missing.map(|member| format!("{} is {}", member.name, state_of(cluster, member))).collect();
    (!missing.is_empty()).then(|| text::list(missing))
}

fn status_of(cluster: &Observation, member: &Member) -> MemberStatus {
    let definition = &member.record.definition;
    let wanted = cluster.wanted.spec.as_ref().and_then(|spec| spec.topology.classes.get(&definition.class));
    MemberStatus {
        name: member.name.clone(),
        class: definition.class.clone(),
        services: definition.services.iter().copied().collect(),
        image: definition.image.clone(),
        host: member.facts.pod.as_ref().and_then(|pod| pod.host.clone()),
        state: state_of(cluster, member).into(),
        ready: member.is_ready(),
        outdated: wanted.is_some_and(|class| class.definition.id != definition.id),
    }
}

fn state_of(cluster: &Observation, member: &Member) -> &'static str {
    let gate_open = member.is_gate_open();
    match (member.membership(), member.life) {
        (Some(Membership::FailedOver), _) => "failed over",
        (Some(Membership::Recovering(_)), _) => "recovering",
        _ if !member.is_live() => "retired",
        (_, Life::Lost) => "lost",
        (Some(Membership::Added), _) => "joining",
        (None, _) if member.is_newcomer() => "starting",
        (None, _) if cluster.view().is_some() => "no longer in the cluster",
        (_, Life::Up) if member.is_newcomer() => "joining",
        (_, Life::Up) if gate_open => "active",
        (_, Life::Up | Life::Warming) => "warming up",
        (_, Life::Stopped) => "stopped",
        (_, Life::Silent) => "not answering",
        (_, Life::Blank | Life::Unknown) => "in an unknown state",
    }
}
