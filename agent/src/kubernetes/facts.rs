//! What is kept of resources, pods, claims and Services. No I/O.

use std::{net::IpAddr, sync::Arc};

use ballast_manifest::{Blueprint, CLUSTER_KIND, quantity::Quantity};
use ballast_model::{self as model, ClaimState, Departure, MemberName, PodPhase, Time};
use k8s_openapi::{
    api::core::v1::{ContainerState, PersistentVolumeClaim, Pod, PodStatus, Service},
    apimachinery::pkg::{api::resource, apis::meta::v1::ObjectMeta},
};
use kube::ResourceExt;
use serde_json::{Value, json};

use super::{Untyped, shelf::Facts};
use crate::render::names;

/// A couchbase.com resource of any kind.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct ResourceFacts {
    pub name: String,
    pub uid: String,
    pub deleting: bool,
    /// Without anything that a write of its status changes.
    pub manifest: Arc<Value>,
    pub status: Value,
}

impl Facts for ResourceFacts {
    type Object = Untyped;

    fn of(Untyped(object): &Untyped) -> Self {
        let mut metadata = ObjectMeta {
            resource_version: None,
            generation: None,
            managed_fields: None,
            ..object.metadata.clone()
        };
        metadata
            .annotations
            .get_or_insert_default()
            .remove("kubectl.kubernetes.io/last-applied-configuration");
        let mut manifest = object.data.clone();
        let status = manifest.as_object_mut().and_then(|fields| {
            fields.insert("metadata".into(), json!(metadata));
            fields.remove("status")
        });
        Self {
            name: object.name_any(),
            uid: object.uid().unwrap_or_default(),
            deleting: object.metadata.deletion_timestamp.is_some(),
            manifest: Arc::new(manifest),
            status: status.unwrap_or_default(),
        }
    }
}

/// Whose an object is.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Marks {
    pub uid: String,
    /// The name of the CouchbaseCluster in its labels.
    pub cluster: String,
    /// The UID of the CouchbaseCluster that it was made for.
    pub made_for: Option<String>,
    pub couchbase_uuid: Option<String>,
    /// As JSON, since it is parsed only when the ledger is gone.
    blueprint: Option<Arc<str>>,
}

impl Marks {
    pub fn of(object: &impl ResourceExt) -> Self {
        let annotation = |name| object.annotations().get(name).cloned();
        let owner = object.owner_references().iter().find(|owner| owner.kind == CLUSTER_KIND);
        let is_labelled = object.labels().get(names::APP_LABEL).is_some_and(|app| app == names::APP);
        let cluster = object.labels().get(names::CLUSTER_LABEL).filter(|_| is_labelled);
        Self {
            uid: object.uid().unwrap_or_default(),
            cluster: cluster.cloned().unwrap_or_default(),
            made_for: owner
                .map(|owner| owner.uid.clone())
                .or_else(|| annotation(names::RESOURCE_UID_ANNOTATION)),
            couchbase_uuid: annotation(names::UUID_ANNOTATION),
            blueprint: annotation(names::BLUEPRINT_ANNOTATION).map(Into::into),
        }
    }

    pub fn blueprint(&self) -> Option<Blueprint> {
        serde_json::from_str(self.blueprint.as_ref()?).ok()
    }

    pub fn is_made_for(&self, resource_uid: &str) -> bool {
        self.made_for.as_deref() == Some(resource_uid)
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct PodFacts {
    pub marks: Marks,
    pub pod: model::Pod,
    /// While the server's container runs.
    pub address: Option<IpAddr>,
}

impl PodFacts {
    pub fn has_ended(&self) -> bool {
        matches!(self.pod.phase, PodPhase::Ended { .. })
    }

    /// How it went, if this was its final state. A pod that never had a host never had a process.
    pub fn departure(&self) -> Departure {
        if self.has_ended() || self.pod.host.is_none() { Departure::Reported } else { Departure::Unreported }
    }
}

impl Facts for PodFacts {
    type Object = Pod;

    fn of(object: &Pod) -> Self {
        let no_status = PodStatus::default();
        let status = object.status.as_ref().unwrap_or(&no_status);
        let marks = Marks::of(object);
        let created_at = object.creation_timestamp().map(|time| time.0.into()).unwrap_or_default();
        let mut conditions = status.conditions.iter().flatten();
        let pod = model::Pod {
            uid: marks.uid.clone(),
            created_at,
            host: object.spec.as_ref().and_then(|spec| spec.node_name.clone()),
            phase: phase_of(status, created_at),
            terminating: object.metadata.deletion_timestamp.is_some(),
            gate_open: conditions.any(|it| it.type_ == names::READINESS_GATE && it.status == "True"),
        };
        let runs = server_state(status).is_some_and(|state| state.running.is_some())
            && !matches!(pod.phase, PodPhase::Ended { .. });
        let address = status.pod_ip.as_ref().filter(|_| runs).and_then(|ip| ip.parse().ok());
        Self { marks, pod, address }
    }
}

fn server_state(status: &PodStatus) -> Option<&ContainerState> {
    status.container_statuses.iter().flatten().find(|it| it.name == names::SERVER_CONTAINER)?.state.as_ref()
}

fn phase_of(status: &PodStatus, created_at: Time) -> PodPhase {
    if let Some(reason) = end_of(status) {
        return PodPhase::Ended { reason: model::text::quoted(&reason) };
    }
    let quoted = |text: &Option<String>| model::text::quoted(text.as_deref().unwrap_or_default());
    // A sidecar that cannot start keeps the pod from ever being Ready, even if the server runs.
    let containers = status.init_container_statuses.iter().chain(&status.container_statuses).flatten();
    let stuck =
        containers.filter_map(|container| container.state.as_ref()?.waiting.as_ref()).find(|waiting| {
            !matches!(waiting.reason.as_deref(), None | Some("ContainerCreating" | "PodInitializing"))
        });
    if let Some(waiting) = stuck {
        return PodPhase::Stuck { reason: quoted(&waiting.reason), message: quoted(&waiting.message) };
    }
    if let Some(running) = server_state(status).and_then(|state| state.running.as_ref()) {
        return PodPhase::Running { since: running.started_at.as_ref().map_or(created_at, |at| at.0.into()) };
    }
    match status.conditions.iter().flatten().find(|it| it.type_ == "PodScheduled" && it.status == "False") {
        Some(condition) => PodPhase::Unschedulable { message: quoted(&condition.message) },
        None => PodPhase::Pending,
    }
}

fn end_of(status: &PodStatus) -> Option<String> {
    let server = server_state(status).and_then(|state| state.terminated.as_ref());
    let phase = status.phase.as_deref().filter(|phase| matches!(*phase, "Succeeded" | "Failed"));
    if server.is_none() && phase.is_none() {
        return None;
    }
    // The pod's own reason, such as an eviction, says more than the exit code that follows from it.
    if let Some(reason) = &status.reason {
        return Some(
            status.message.as_ref().map_or(reason.clone(), |message| format!("{reason}: {message}")),
        );
    }
    let inits = status.init_container_statuses.iter().flatten();
    let failed_init =
        inits.filter_map(|it| it.state.as_ref()?.terminated.as_ref()).find(|it| it.exit_code != 0);
    let exit = server
        .or(failed_init)
        .map(|end| format!("{}, exit code {}", end.reason.as_deref().unwrap_or("Terminated"), end.exit_code));
    exit.or(phase.map(Into::into))
}

#[derive(Clone, Debug, PartialEq)]
pub struct ClaimFacts {
    pub marks: Marks,
    pub member: MemberName,
    pub claim: model::Claim,
}

impl ClaimFacts {
    /// A claim that a person has restored by hand names no resource, and counts. So does one that an earlier
    /// resource made for the same Couchbase cluster.
    pub fn may_serve(&self, resource_uid: &str, couchbase_uuid: Option<&str>) -> bool {
        self.marks.made_for.is_none()
            || self.marks.is_made_for(resource_uid)
            || couchbase_uuid.is_some_and(|uuid| self.marks.couchbase_uuid.as_deref() == Some(uuid))
    }
}

impl Facts for ClaimFacts {
    type Object = PersistentVolumeClaim;

    fn of(object: &PersistentVolumeClaim) -> Self {
        let spec = object.spec.as_ref();
        let state = match object.status.as_ref().and_then(|status| status.phase.as_deref()) {
            _ if object.metadata.deletion_timestamp.is_some() => ClaimState::Deleting,
            Some("Bound") => ClaimState::Bound,
            Some("Lost") => ClaimState::Lost,
            _ => ClaimState::Pending,
        };
        let request = spec.and_then(|spec| spec.resources.as_ref()?.requests.as_ref()?.get("storage"));
        let claim = model::Claim {
            name: object.name_any(),
            state,
            class: spec.and_then(|spec| spec.storage_class_name.clone()).filter(|class| !class.is_empty()),
            size_bytes: bytes_of(request),
            retired: object.annotations().contains_key(names::RETIRED_ANNOTATION),
        };
        let member = object.labels().get(names::MEMBER_LABEL).cloned().unwrap_or_default();
        Self { marks: Marks::of(object), member: member.into(), claim }
    }
}

pub(super) fn bytes_of(quantity: Option<&resource::Quantity>) -> u64 {
    quantity.and_then(|quantity| quantity.0.parse().ok()).map_or(0, Quantity::bytes)
}

#[derive(Clone, Debug, PartialEq)]
pub struct ServiceFacts {
    pub marks: Marks,
}

impl Facts for ServiceFacts {
    type Object = Service;

    fn of(object: &Service) -> Self {
        Self { marks: Marks::of(object) }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::fixtures::{NOW, claim, container, killed, manifest, pod, running};

    fn facts(status: Value) -> PodFacts {
        PodFacts::of(&pod("ours", status))
    }

    #[test]
    fn a_pod_has_an_address_only_while_its_server_runs() {
        let (up, down) = (facts(running()), facts(killed()));
        assert_eq!((up.pod.phase, up.address), (PodPhase::Running { since: NOW }, "127.1.0.9".parse().ok()));
        let reason = "OOMKilled, exit code 137".into();
        assert_eq!((down.pod.phase, down.address), (PodPhase::Ended { reason }, None));
    }

    #[test]
    fn an_evicted_pod_has_ended_whatever_its_containers_last_said() {
        let mut status = running();
        (status["phase"], status["reason"]) = (json!("Failed"), json!("Evicted"));
        let evicted = facts(status);
        assert_eq!(
            (evicted.pod.phase, evicted.address),
            (PodPhase::Ended { reason: "Evicted".into() }, None)
        );
    }

    #[test]
    fn a_sidecar_that_cannot_start_shows_though_the_server_runs() {
        let mut status = running();
        let waiting = json!({ "waiting": { "reason": "ErrImagePull", "message": "no such\n\u{1b}image" } });
        status["containerStatuses"].as_array_mut().unwrap().push(container("logging", waiting));
        let stuck = facts(status);
        assert_eq!(
            stuck.pod.phase,
            PodPhase::Stuck { reason: "ErrImagePull".into(), message: "no such image".into() }
        );
        assert!(stuck.address.is_some());
    }

    #[test]
    fn an_ordinary_start_is_pending_and_the_schedulers_refusal_is_quoted() {
        let creating = container("couchbase-server", json!({ "waiting": { "reason": "ContainerCreating" } }));
        assert_eq!(facts(json!({ "containerStatuses": [creating] })).pod.phase, PodPhase::Pending);
        let refusal = json!({ "type": "PodScheduled", "status": "False", "message": "0/3 nodes" });
        let phase = facts(json!({ "conditions": [refusal] })).pod.phase;
        assert_eq!(phase, PodPhase::Unschedulable { message: "0/3 nodes".into() });
    }

    #[test]
    fn a_bound_claim_that_is_being_deleted_is_not_bound() {
        let mut object = claim("ours");
        object.status = serde_json::from_value(json!({ "phase": "Bound" })).unwrap();
        let bound = ClaimFacts::of(&object);
        assert_eq!((bound.member.as_str(), bound.claim.state), ("cb-0000", ClaimState::Bound));
        assert_eq!(bound.claim.size_bytes, 1536 << 20);
        object.metadata.deletion_timestamp = serde_json::from_value(json!(NOW.to_string())).unwrap();
        assert_eq!(ClaimFacts::of(&object).claim.state, ClaimState::Deleting);
    }

    #[test]
    fn a_write_of_the_status_leaves_the_manifest_as_it_was() {
        let read = |object| ResourceFacts::of(&serde_json::from_value(object).unwrap()).manifest;
        let mut written = manifest("7.6.8");
        written["status"] = json!({ "size": 2 });
        written["metadata"]["generation"] = json!(9);
        written["metadata"]["resourceVersion"] = json!("12");
        assert_eq!(read(written), read(manifest("7.6.8")));
    }

    #[test]
    fn a_pod_that_the_scheduler_is_silent_about_is_pending() {
        assert_eq!(facts(json!({ "phase": "Pending" })).pod.phase, PodPhase::Pending);
    }

    #[test]
    fn any_complaint_about_a_container_is_quoted_whether_or_not_it_is_an_init_container() {
        for reason in ["ErrImagePull", "ImagePullBackOff", "CreateContainerConfigError", "CrashLoopBackOff"] {
            for list in ["containerStatuses", "initContainerStatuses"] {
                let waiting = container("any", json!({ "waiting": { "reason": reason, "message": "why" } }));
                let stuck = PodPhase::Stuck { reason: reason.into(), message: "why".into() };
                assert_eq!(facts(json!({ list: [waiting] })).pod.phase, stuck);
            }
        }
    }

    #[test]
    fn a_pod_that_is_not_ready_or_whose_host_is_lost_still_runs_and_is_still_asked() {
        let mut status = running();
        status["conditions"] = json!([{ "type": "Ready", "status": "False" }]);
        let unready = facts(status);
        assert_eq!(unready.pod.phase, PodPhase::Running { since: NOW });
        assert_eq!((unready.address.is_some(), unready.departure()), (true, Departure::Unreported));
    }

    #[test]
    fn a_claim_is_pending_until_kubernetes_says_bound_or_lost() {
        let states = [json!(null), json!("Pending"), json!("Lost")].map(|phase| {
            let status = serde_json::from_value(json!({ "phase": phase })).unwrap();
            ClaimFacts::of(&PersistentVolumeClaim { status, ..claim("ours") }).claim.state
        });
        assert_eq!(states, [ClaimState::Pending, ClaimState::Pending, ClaimState::Lost]);
    }
}
