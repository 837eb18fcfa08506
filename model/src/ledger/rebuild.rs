//! A ledger for members that have outlived theirs, as when a resource is deleted and applied again.

use super::{Ledger, MemberRecord, Stage};
use crate::{Class, Observation, Time};

impl Ledger {
    /// It accepts the members as they are, so whatever the manifest asks beyond that is planned and approved
    /// like any other edit.
    pub(super) fn rebuilt(cluster: &Observation, uuid: &str, now: Time) -> Self {
        let last_number = cluster.facts.keys().filter_map(|name| name.number(&cluster.name)).max();
        let mut ledger = Self {
            next_member: last_number.map_or(0, |number| number.saturating_add(1)),
            cluster_uuid: Some(uuid.into()),
            formed: true,
            ..Self::default()
        };
        for (name, facts) in &cluster.facts {
            let Some(definition) = facts.origin.as_ref().map(|origin| origin.definition.clone()) else {
                continue;
            };
            // In the middle of a swap the newest member has the definition that the class was moving to.
            let classes = &mut ledger.accepted.classes;
            let size = classes.get(&definition.class).map_or(1, |class| class.size + 1);
            classes.insert(definition.class.clone(), Class { size, definition: definition.clone() });
            let host = facts.pod.as_ref().and_then(|pod| pod.host.clone());
            let record = MemberRecord {
                definition,
                stage: Stage::Settled,
                replaces: None,
                created_at: now,
                host,
                keep_claims: false,
            };
            ledger.members.insert(name.clone(), record);
            ledger.size_before += 1;
        }
        ledger
    }
}
