//! What the namespace holds under one cluster's name, whichever resource of that name it was made for.

use std::{collections::BTreeMap, sync::Arc};

use ballast_manifest::Blueprint;
use ballast_model::{ClaimState, MemberName};
use kube::{Api, api::ListParams};

use super::{
    Kubernetes,
    facts::{ClaimFacts, PodFacts, ResourceFacts, ServiceFacts},
    ledger::{self, Document, LedgerFacts},
    shelf::{Change, Facts, Item, Shelf},
};
use crate::render::names::{APP, APP_LABEL, CLUSTER_LABEL, MEMBER_LABEL, SERVER_LABEL};

#[derive(Clone, Debug, Default)]
pub struct Holdings {
    name: String,
    resources: Shelf<ResourceFacts>,
    ledgers: Shelf<LedgerFacts>,
    pub pods: Shelf<PodFacts>,
    pub claims: Shelf<ClaimFacts>,
    pub services: Shelf<ServiceFacts>,
    /// The final state of each member's pod that was seen to go, until there is another.
    pub departed: BTreeMap<String, PodFacts>,
}

impl Holdings {
    pub fn new(name: &str) -> Self {
        Self { name: name.into(), ..Self::default() }
    }

    pub fn resource(&self) -> Option<&ResourceFacts> {
        self.resources.get(&self.name)
    }

    pub fn ledger(&self) -> Option<&Item<LedgerFacts>> {
        self.ledgers.item(&ledger::name(&self.name))
    }

    /// The ledger's content, if it can be read and is this resource's.
    pub fn document(&self, resource_uid: &str) -> Option<&Arc<Document>> {
        let facts = &self.ledger()?.facts;
        facts.content.as_ref().ok().filter(|_| facts.resource_uid.as_deref() == Some(resource_uid))
    }

    pub fn pod_of(&self, member: &MemberName, resource_uid: &str) -> Option<&PodFacts> {
        self.pods.get(member.as_str()).filter(|pod| pod.marks.is_made_for(resource_uid))
    }

    pub fn claims_of(&self, member: &MemberName, resource_uid: &str) -> impl Iterator<Item = &ClaimFacts> {
        let uuid = self.document(resource_uid).and_then(|document| document.ledger.cluster_uuid.as_deref());
        self.claims
            .values()
            .filter(move |claim| claim.member == *member && claim.may_serve(resource_uid, uuid))
    }

    /// The Couchbase UUID and the blueprint on a member's pod and claims, if they agree and it is not retired.
    pub fn origin_of(&self, member: &MemberName, resource_uid: &str) -> Option<(&str, Blueprint)> {
        let pod = self.pods.get(member.as_str());
        let claims = || self.claims.values().filter(|claim| claim.member == *member);
        if pod.is_some_and(|pod| !pod.marks.is_made_for(resource_uid)) || claims().any(|it| it.claim.retired)
        {
            return None;
        }
        let staying = claims().filter(|it| it.claim.state != ClaimState::Deleting);
        let mut marks = pod.map(|pod| &pod.marks).into_iter().chain(staying.map(|claim| &claim.marks));
        let first = marks.next()?;
        let uuid = first.couchbase_uuid.as_deref()?;
        let blueprint =
            first.blueprint().filter(|_| marks.all(|it| it.couchbase_uuid == first.couchbase_uuid))?;
        Some((uuid, blueprint))
    }

    pub(super) fn is_empty(&self) -> bool {
        self.resources.is_empty()
            && self.ledgers.is_empty()
            && self.pods.is_empty()
            && self.claims.is_empty()
            && self.services.is_empty()
    }

    fn apply_to_pods(&mut self, change: Change<PodFacts>) -> bool {
        let (before, departed_before) = (self.pods.clone(), self.departed.clone());
        let last_word = if let Change::Deleted(item) = &change { Some(item.clone()) } else { None };
        let changed = self.pods.apply(change);
        let gone = before.iter().filter(|(name, _)| self.pods.get(name).is_none());
        self.departed.extend(gone.map(|(name, pod)| (name.into(), pod.clone())));
        // A list may have shown the pod gone already, but only the watch tells how it ended.
        if let Some(last) = last_word
            && let Some(known) = self.departed.get_mut(&last.name)
            && known.marks.uid == last.facts.marks.uid
        {
            *known = last.facts;
        }
        let document = self.ledger().and_then(|item| item.facts.content.clone().ok());
        self.departed.retain(|name, _| {
            let is_member =
                document.as_ref().is_some_and(|it| it.ledger.members.contains_key(&name.as_str().into()));
            is_member && self.pods.get(name).is_none()
        });
        changed || self.departed != departed_before
    }
}

/// A kind of object that belongs to one cluster.
pub trait Held: Facts {
    fn api(kubernetes: &Kubernetes) -> Api<Self::Object>;

    /// Selects the objects of one cluster, or of all.
    fn selection(cluster: Option<&str>) -> ListParams;

    fn cluster(&self) -> &str;

    /// Returns whether anything differs afterwards.
    fn apply(holdings: &mut Holdings, change: Change<Self>) -> bool;
}

fn labelled(cluster: Option<&str>, more: &str) -> ListParams {
    let value = cluster.map(|name| format!("={name}")).unwrap_or_default();
    ListParams::default().labels(&format!("{APP_LABEL}={APP},{CLUSTER_LABEL}{value}{more}"))
}

impl Held for ResourceFacts {
    fn api(kubernetes: &Kubernetes) -> Api<Self::Object> {
        kubernetes.clusters()
    }

    fn selection(cluster: Option<&str>) -> ListParams {
        ListParams {
            field_selector: cluster.map(|name| format!("metadata.name={name}")),
            ..Default::default()
        }
    }

    fn cluster(&self) -> &str {
        &self.name
    }

    fn apply(holdings: &mut Holdings, change: Change<Self>) -> bool {
        holdings.resources.apply(change)
    }
}

impl Held for LedgerFacts {
    fn api(kubernetes: &Kubernetes) -> Api<Self::Object> {
        kubernetes.api()
    }

    fn selection(cluster: Option<&str>) -> ListParams {
        let field_selector = cluster.map(|name| format!("metadata.name={}", ledger::name(name)));
        ListParams { field_selector, ..labelled(cluster, &format!(",{}", ledger::LABEL)) }
    }

    fn cluster(&self) -> &str {
        &self.cluster
    }

    fn apply(holdings: &mut Holdings, change: Change<Self>) -> bool {
        holdings.ledgers.apply(change)
    }
}

impl Held for PodFacts {
    fn api(kubernetes: &Kubernetes) -> Api<Self::Object> {
        kubernetes.api()
    }

    fn selection(cluster: Option<&str>) -> ListParams {
        labelled(cluster, &format!(",{SERVER_LABEL}=true"))
    }

    fn cluster(&self) -> &str {
        &self.marks.cluster
    }

    fn apply(holdings: &mut Holdings, change: Change<Self>) -> bool {
        holdings.apply_to_pods(change)
    }
}

impl Held for ClaimFacts {
    fn api(kubernetes: &Kubernetes) -> Api<Self::Object> {
        kubernetes.api()
    }

    fn selection(cluster: Option<&str>) -> ListParams {
        labelled(cluster, &format!(",{MEMBER_LABEL}"))
    }

    fn cluster(&self) -> &str {
        &self.marks.cluster
    }

    fn apply(holdings: &mut Holdings, change: Change<Self>) -> bool {
        holdings.claims.apply(change)
    }
}

impl Held for ServiceFacts {
    fn api(kubernetes: &Kubernetes) -> Api<Self::Object> {
        kubernetes.api()
    }

    fn selection(cluster: Option<&str>) -> ListParams {
        labelled(cluster, "")
    }

    fn cluster(&self) -> &str {
        &self.marks.cluster
    }

    fn apply(holdings: &mut Holdings, change: Change<Self>) -> bool {
        holdings.services.apply(change)
    }
}
