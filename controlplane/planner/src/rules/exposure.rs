//! Data that is less safe than the manifest suggests, though every member may be serving.

use ballast_model::{
    Activity, ClaimState, Code, ConfigObject, Effect, Member, Observation, Risk, ServerView, Service, Stage,
    Subject, Topology,
    config::{BUCKET_REPLICAS, number},
    text,
};

use super::Facts;
use crate::decision::Draft;

/// Kubernetes keeps a deleted claim only while its pod runs, and that is the time to save the data.
pub fn report_doomed_claims(draft: &mut Draft, facts: &Facts) {
    for member in
        facts.roster.live().filter(|member| member.facts.pod.is_some() && member.record.stage > Stage::New)
    {
        for claim in &member.facts.claims {
            let fate = match claim.state {
                ClaimState::Deleting => "is being deleted",
                ClaimState::Lost => "has lost its volume",
                ClaimState::Pending | ClaimState::Bound => continue,
            };
            let evidence =
                format!("claim {} {fate}, so {} will not survive its pod", claim.name, member.name);
            let remedy = "Do not delete the pod. Change its class's definition, with an env variable for instance, \
                          and approve the swap, which moves the data to new claims.";
            draft.remark(Code::ClaimDoomed, format!("claim {}", claim.name), evidence, remedy);
        }
    }
}

/// Runs after the rules that can find a repair to be held up.
pub fn report_missing_replicas(draft: &mut Draft, facts: &Facts) {
    let Some(view) = draft.cluster.view().filter(|view| view.activity == Activity::Idle) else { return };
    let retired = facts.roster.members.iter().filter(|member| member.record.stage == Stage::Retired);
    let retired = text::list(retired.filter(|member| member.runs(Service::Data)).map(|member| member.name));
    let is_stuck = !retired.is_empty() && draft.decision.blocker_of(&Subject::Topology).is_some();
    let data_nodes = facts.ledger.accepted.size_of(Service::Data);
    for (bucket, replicas) in replicas_of(view) {
        let (evidence, remedy) = if is_stuck {
            let ConfigObject::Bucket(name) = bucket else { continue };
            let shares = view.buckets.get(name).into_iter().flat_map(|map| &map.shares);
            let lone: u64 =
                shares.filter(|share| share.holders.len() == 1).map(|share| u64::from(share.vbuckets)).sum();
            if lone == 0 || replicas == 0 {
                continue;
            }
            let evidence =
                format!("{lone} vBuckets of {bucket} have no replica, as the repair of {retired} is held up");
            (evidence, "Clear the blocking finding soon: one more failure would lose data.")
        } else if replicas >= data_nodes {
            let (asked, nodes) = (text::count(replicas, "replica"), text::count(data_nodes, "data node"));
            let evidence =
                format!("{bucket} asks for {asked}, and {nodes} can hold {}", data_nodes.saturating_sub(1));
            (evidence, "Add data nodes, or lower the bucket's replicas.")
        } else {
            continue;
        };
        draft.remark(Code::ReplicasMissing, bucket, evidence, remedy);
    }
}

/// What moving to `wanted` takes from each bucket for want of data nodes. Those that were only planned held nothing.
pub fn replicas_given_up(cluster: &Observation, accepted: &Topology, wanted: &Topology) -> Vec<Effect> {
    let may_hold = |member: &Member| member.runs(Service::Data) && member.record.stage >= Stage::Filling;
    let present =
        cluster.members().filter(|member| may_hold(member) && member.record.stage < Stage::Released);
    let before = accepted.size_of(Service::Data).min(present.count()).saturating_sub(1);
    let after = wanted.size_of(Service::Data).saturating_sub(1);
    let lost = cluster.view().into_iter().flat_map(replicas_of).filter_map(|(bucket, replicas)| {
        let (from, to) = (replicas.min(before), replicas.min(after));
        (to < from).then(|| Effect::Change {
            object: bucket.clone(),
            field: "replicas held".into(),
            from: from.to_string(),
            to: to.to_string(),
            risk: Risk::Disruptive,
            consequence: "too few data nodes are left for more".into(),
        })
    });
    lost.collect()
}

fn replicas_of(view: &ServerView) -> impl Iterator<Item = (&ConfigObject, usize)> {
    view.config
        .iter()
        .filter_map(|(object, values)| Some((object, number(values, BUCKET_REPLICAS)?.try_into().ok()?)))
}
