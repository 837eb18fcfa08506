//! From what is cached to an [`Observation`], and to the watcher's [`Targets`]. No I/O.

use std::collections::{BTreeMap, BTreeSet};

use ballast_manifest::Reading;
use ballast_model::{
    AdminSecret, ClaimState, HostState, Ledger, LedgerState, MemberFacts, MemberName, MemberRecord,
    Observation, Origin, Refusal, Stage, Step, Storage, Time,
};
use ballast_nsserver::{Sight, Target, Targets};

use crate::{
    kubernetes::{Holdings, facts::PodFacts, secret::SecretState},
    render::{self, Owner},
};

/// One resource, and what the namespace holds for it.
#[derive(Clone, Copy)]
pub struct Picture<'a> {
    pub owner: &'a Owner,
    pub holdings: &'a Holdings,
    pub reading: &'a Reading,
}

/// What an observation takes from elsewhere.
pub struct Extras<'a> {
    pub secret: &'a SecretState,
    pub sight: &'a Sight,
    pub hosts: &'a BTreeMap<String, HostState>,
    pub storage: Storage,
    pub running: &'a [Step],
    pub refusals: &'a [Refusal],
    /// When the agent first saw this resource.
    pub known_since: Time,
}

impl<'a> Picture<'a> {
    fn ledger(self) -> Option<&'a Ledger> {
        self.holdings.document(&self.owner.uid).map(|document| &document.ledger)
    }

    fn records(self) -> impl Iterator<Item = (&'a MemberName, &'a MemberRecord)> {
        self.ledger().into_iter().flat_map(|ledger| &ledger.members)
    }

    fn departed(self, member: &MemberName) -> Option<&'a PodFacts> {
        self.holdings.departed.get(member.as_str()).filter(|pod| pod.marks.is_made_for(&self.owner.uid))
    }

    /// An invalid manifest changes nothing, not even whose credentials are used.
    pub fn admin_secret(self) -> Option<&'a str> {
        let recorded = self.holdings.document(&self.owner.uid).and_then(|it| it.admin_secret.as_deref());
        let declared = self.reading.admin_secret.as_deref();
        if self.reading.wanted.spec.is_some() { declared.or(recorded) } else { recorded.or(declared) }
    }

    pub fn pending_claims(self) -> Vec<&'a str> {
        let live = self.records().filter(|(_, record)| record.stage < Stage::Retired);
        let claims = live.flat_map(|(member, _)| self.holdings.claims_of(member, &self.owner.uid));
        claims.filter(|it| it.claim.state == ClaimState::Pending).map(|it| it.claim.name.as_str()).collect()
    }

    pub fn targets(self, secret: &SecretState) -> Targets {
        let members = self.records().filter_map(|(member, record)| {
            let pod = self.holdings.pod_of(member, &self.owner.uid);
            let target = Target {
                pod_uid: pod.map(|pod| pod.marks.uid.clone()),
                address: pod.and_then(|pod| pod.address),
                retired: record.stage >= Stage::Retired,
                has_joined: record.stage >= Stage::Settled,
            };
            (record.stage < Stage::Released || pod.is_some()).then(|| (member.clone(), target))
        });
        Targets {
            cluster: self.owner.name.clone(),
            namespace: self.owner.namespace.clone(),
            uuid: self.ledger().and_then(|ledger| ledger.cluster_uuid.clone()),
            credentials: if let SecretState::Usable(credentials) = secret {
                Some(credentials.clone())
            } else {
                None
            },
            members: members.collect(),
            rebalance: self.ledger().and_then(|ledger| ledger.rebalance.clone()),
        }
    }

    /// The Nodes whose state matters now.
    pub fn hosts_in_doubt(self, sight: &Sight) -> BTreeSet<String> {
        let hosts = self.records().filter_map(|(member, record)| self.host_in_doubt(member, record, sight));
        hosts.cloned().collect()
    }

    fn host_in_doubt(
        self,
        member: &MemberName,
        record: &'a MemberRecord,
        sight: &Sight,
    ) -> Option<&'a String> {
        let is_down = sight.members.get(member).is_some_and(|seen| seen.down_since.is_some());
        match self.holdings.pod_of(member, &self.owner.uid) {
            // Never an earlier pod's host: if that is gone, a pod that awaits scheduling would count as ended.
            Some(pod) => pod.pod.host.as_ref().filter(|_| is_down),
            None if record.stage == Stage::Released => None,
            None => self.departed(member).and_then(|pod| pod.pod.host.as_ref()).or(record.host.as_ref()),
        }
    }

    /// Leaves `observed_at` unset, so that equal facts give equal observations.
    pub fn observation(self, extras: Extras) -> Observation {
        let services = render::service_names(self.owner);
        let is_missing = |name: &String| {
            !self
                .holdings
                .services
                .get(name)
                .is_some_and(|service| service.marks.is_made_for(&self.owner.uid))
        };
        let mut facts = self.strays();
        facts.extend(
            self.records().map(|(member, record)| (member.clone(), self.facts(member, record, &extras))),
        );
        Observation {
            name: self.owner.name.clone(),
            uid: self.owner.uid.clone(),
            observed_at: Time::default(),
            deleting: self.holdings.resource().is_none_or(|it| it.deleting || it.uid != self.owner.uid),
            wanted: self.reading.wanted.clone(),
            admin_secret: self.secret_state(extras.secret),
            ledger: self.ledger_state(extras.known_since),
            missing_services: services.into_iter().filter(is_missing).collect(),
            facts,
            storage: extras.storage,
            server: extras.sight.server.clone(),
            running: extras.running.to_vec(),
            refusals: extras.refusals.to_vec(),
        }
    }

    /// Every pod and claim under the cluster's name, whichever resource it was made for.
    fn strays(self) -> BTreeMap<MemberName, MemberFacts> {
        let mut facts = BTreeMap::<MemberName, MemberFacts>::new();
        for (name, pod) in self.holdings.pods.iter() {
            facts.entry(name.into()).or_default().pod = Some(pod.pod.clone());
        }
        for claim in self.holdings.claims.values() {
            facts.entry(claim.member.clone()).or_default().claims.push(claim.claim.clone());
        }
        for (member, facts) in facts.iter_mut().filter(|_| self.holdings.ledger().is_none()) {
            let origin = self.holdings.origin_of(member, &self.owner.uid);
            facts.origin = origin
                .map(|(uuid, blueprint)| Origin { uuid: uuid.into(), definition: blueprint.definition() });
        }
        facts
    }

    fn facts(self, member: &MemberName, record: &'a MemberRecord, extras: &Extras) -> MemberFacts {
        let pod = self.holdings.pod_of(member, &self.owner.uid).map(|pod| &pod.pod);
        let seen = extras.sight.members.get(member);
        let of_this_pod = seen.filter(|seen| seen.pod_uid.as_ref() == pod.map(|pod| &pod.uid));
        let host = self.host_in_doubt(member, record, extras.sight).and_then(|host| extras.hosts.get(host));
        MemberFacts {
            pod: pod.cloned(),
            claims: self.holdings.claims_of(member, &self.owner.uid).map(|it| it.claim.clone()).collect(),
            host: host.copied().unwrap_or_default(),
            departure: self.departed(member).map(PodFacts::departure),
            probe: of_this_pod.map(|seen| seen.probe.clone()).unwrap_or_default(),
            down_since: seen.and_then(|seen| seen.down_since),
            origin: None,
        }
    }

    fn ledger_state(self, known_since: Time) -> LedgerState {
        let Some(item) = self.holdings.ledger() else { return LedgerState::Absent };
        match (&item.facts.resource_uid, &item.facts.content) {
            (Some(uid), _) if *uid != self.owner.uid => LedgerState::Foreign { since: known_since },
            (_, Ok(document)) => LedgerState::Present(Box::new(document.ledger.clone())),
            (_, Err(problem)) => {
                LedgerState::Unreadable { error: format!("ConfigMap {}: {problem}", item.name) }
            }
        }
    }

    fn secret_state(self, secret: &SecretState) -> AdminSecret {
        let Some(name) = self.admin_secret().map(String::from) else { return AdminSecret::Unnamed };
        match secret {
            SecretState::Unread => AdminSecret::Unusable { name, problem: "it has not been read yet".into() },
            SecretState::Missing => AdminSecret::Missing { name },
            SecretState::Unusable(problem) => AdminSecret::Unusable { name, problem: problem.clone() },
            SecretState::Usable(_) => AdminSecret::Usable { name },
        }
    }
}

#[cfg(test)]
mod tests;
