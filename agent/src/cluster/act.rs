//! Carries out one admitted step. Whether it may run is the guard's business alone.

use ballast_manifest::Blueprint;
use ballast_model::{ClaimState, HostState, MemberName, MemberRecord, RefusalKind, Stage, Step};
use ballast_nsserver::{Context, Failure, StoragePaths};
use futures::future::join_all;
use k8s_openapi::api::core::v1::{Pod, Secret, Service};
use kube::{
    ResourceExt,
    api::{DeleteParams, Patch, PatchParams, PostParams, Preconditions},
};
use serde::Serialize;
use serde_json::json;

use super::{Cluster, Snapshot};
use crate::{
    kubernetes::{
        Error, Held, ask,
        facts::{ClaimFacts, Marks, PodFacts, ServiceFacts},
    },
    render::{self, names},
};

/// A server that has left the cluster has nothing to write out.
const RETIRED_GRACE_S: u32 = 5;

type Outcome = Result<(), Failure>;

fn failure(kind: RefusalKind, message: String) -> Failure {
    Failure { kind, message }
}

/// Lets every request end before the first failure is reported, so that none lands after its step.
async fn all(requests: impl IntoIterator<Item = impl Future<Output = Outcome>>) -> Outcome {
    join_all(requests).await.into_iter().collect()
}

impl Snapshot {
    fn uuid(&self) -> Option<&str> {
        self.observation.ledger()?.cluster_uuid.as_deref()
    }

    fn pod(&self, member: &MemberName) -> Option<&PodFacts> {
        self.holdings.pod_of(member, &self.observation.uid)
    }

    fn claims(&self, member: &MemberName) -> impl Iterator<Item = &ClaimFacts> {
        self.holdings.claims_of(member, &self.observation.uid)
    }

    /// The member's own definition, whatever the manifest says now.
    fn origin(&self, member: &MemberName) -> Result<(&MemberRecord, &Blueprint), Failure> {
        let origin = self.holdings.document(&self.observation.uid).and_then(|document| {
            let record = document.ledger.members.get(member)?;
            Some((record, document.blueprints.get(&record.definition.id)?))
        });
        origin.ok_or_else(|| {
            failure(RefusalKind::Rejected, format!("the ledger has no blueprint for {member}"))
        })
    }

    fn context(&self, member: &MemberName) -> Result<Context, Failure> {
        let (record, blueprint) = self.origin(member)?;
        let paths = blueprint.storage_paths();
        Ok(Context {
            config: self.observation.wanted.spec.as_ref().map(|spec| spec.config.clone()).unwrap_or_default(),
            services: record.definition.services.clone(),
            paths: StoragePaths { data: paths.data, index: paths.index, analytics: paths.analytics },
        })
    }
}

impl Cluster {
    /// On return, whatever the step has changed is in the next observation.
    pub(super) async fn act(&self, step: &Step, seen: &Snapshot) -> Outcome {
        match step {
            Step::CreateServices => self.create_services(seen).await,
            Step::CreateMember { member, .. } | Step::CreatePod { member } => {
                self.create_pod(member, seen).await
            }
            Step::DeletePod { member } => self.delete_pod(member, seen).await,
            Step::DeleteMember { member } => {
                self.delete_pod(member, seen).await?;
                all(seen.claims(member).map(|it| self.delete::<ClaimFacts>(&it.claim.name, &it.marks, None)))
                    .await
            }
            Step::OpenGate { member } => {
                self.stamp_member(member, seen).await?;
                self.open_gate(member, seen).await
            }
            Step::MarkRetired { member } => {
                let mark = (names::RETIRED_ANNOTATION, "true");
                all(seen
                    .claims(member)
                    .map(|it| self.annotate::<ClaimFacts>(&it.claim.name, &it.marks, mark)))
                .await
            }
            Step::Initialise { member } => self.perform(step, &seen.context(member)?).await,
            Step::AddNode { member, .. } => {
                self.stamp_member(member, seen).await?;
                self.perform(step, &seen.context(member)?).await
            }
            _ => self.perform(step, &Context::default()).await,
        }
    }

    async fn perform(&self, step: &Step, context: &Context) -> Outcome {
        let outcome = self.watcher.perform(step, context).await;
        self.watcher.refresh().await;
        outcome
    }

    async fn create_services(&self, seen: &Snapshot) -> Outcome {
        let services = render::services(&self.owner);
        let missing = services.iter().filter(|it| seen.observation.missing_services.contains(&it.name_any()));
        all(missing.map(|service| self.create_service(service))).await
    }

    /// Another cluster may hold the name for good, and asking about that again need not be a write.
    async fn create_service(&self, service: &Service) -> Outcome {
        match ask(self.agent.kubernetes.api::<Service>().get_opt(&service.name_any())).await? {
            Some(existing) => self.take_as_ours::<ServiceFacts>(service, &existing),
            None => self.create::<ServiceFacts>(service).await,
        }
    }

    async fn create_pod(&self, member: &MemberName, seen: &Snapshot) -> Outcome {
        let (record, blueprint) = seen.origin(member)?;
        if let Some(going) = seen.claims(member).find(|it| it.claim.state == ClaimState::Deleting) {
            return Err(failure(
                RefusalKind::Transient,
                format!("claim {} is being deleted", going.claim.name),
            ));
        }
        let mut claims = render::claims(&self.owner, member, blueprint, &record.definition, seen.uuid());
        // An empty claim under a member that has joined would pass for the data that it had.
        claims.retain(|claim| {
            record.stage == Stage::New && !seen.claims(member).any(|it| it.claim.name == claim.name_any())
        });
        let (secret, claims) = tokio::join!(
            self.supply_logging_secret(blueprint),
            all(claims.iter().map(|claim| self.create::<ClaimFacts>(claim)))
        );
        secret?;
        claims?;
        self.create::<PodFacts>(&render::pod(&self.owner, member, blueprint, &record.definition, seen.uuid()))
            .await
    }

    async fn supply_logging_secret(&self, blueprint: &Blueprint) -> Result<(), Error> {
        let Some(secret) = render::logging_secret(&self.owner, blueprint) else { return Ok(()) };
        let api = self.agent.kubernetes.api::<Secret>();
        if ask(api.get_metadata_opt(&secret.name_any())).await?.is_some() {
            return Ok(());
        }
        match ask(api.create(&PostParams::default(), &secret)).await {
            Err(error) if !error.is(|status| status.is_already_exists()) => Err(error),
            _ => Ok(()),
        }
    }

    async fn create<T: Held<Object: Serialize>>(&self, object: &T::Object) -> Outcome {
        let api = T::api(&self.agent.kubernetes);
        match ask(api.create(&PostParams::default(), object)).await {
            Ok(created) => {
                self.agent.mirror.note::<T>(&created);
                Ok(())
            }
            Err(error) if error.is(|status| status.is_already_exists()) => {
                self.take_as_ours::<T>(object, &ask(api.get(&object.name_any())).await?)
            }
            Err(error) => Err(error.into()),
        }
    }

    fn take_as_ours<T: Held>(&self, object: &T::Object, existing: &T::Object) -> Outcome {
        let marks = Marks::of(existing);
        // Without any of these the watch does not see it.
        let selected_by = [names::APP_LABEL, names::CLUSTER_LABEL, names::MEMBER_LABEL, names::SERVER_LABEL];
        let has_labels =
            selected_by.iter().all(|&label| existing.labels().get(label) == object.labels().get(label));
        let (kind, whose) = if marks.made_for.is_some() && !marks.is_made_for(&self.owner.uid) {
            (RefusalKind::Transient, "belongs to another CouchbaseCluster, or an earlier one of this name")
        } else if marks.made_for.is_none() || !has_labels {
            (RefusalKind::Rejected, "lacks this cluster's labels or owner")
        } else {
            self.agent.mirror.note::<T>(existing);
            return Ok(());
        };
        Err(failure(kind, format!("{} already exists, and {whose}", existing.name_any())))
    }

    async fn delete_pod(&self, member: &MemberName, seen: &Snapshot) -> Outcome {
        let Some(pod) = seen.pod(member) else { return Ok(()) };
        // With its host gone, no kubelet is left to confirm a graceful end.
        let host_is_gone = seen.observation.facts.get(member).is_some_and(|it| it.host == HostState::Gone);
        let grace_s = if pod.has_ended() || host_is_gone { 0 } else { RETIRED_GRACE_S };
        self.delete::<PodFacts>(member.as_str(), &pod.marks, Some(grace_s)).await
    }

    async fn delete<T: Held>(&self, name: &str, marks: &Marks, grace_s: Option<u32>) -> Outcome {
        let params = DeleteParams {
            grace_period_seconds: grace_s,
            preconditions: Some(Preconditions { uid: Some(marks.uid.clone()), resource_version: None }),
            ..DeleteParams::default()
        };
        match ask(T::api(&self.agent.kubernetes).delete(name, &params)).await {
            // A conflict means that the name has another UID by now, so ours is gone.
            Err(error) if !error.is(|status| status.is_not_found() || status.is_conflict()) => {
                Err(error.into())
            }
            _ => Ok(self.agent.mirror.reread::<T>(&self.owner.name).await?),
        }
    }

    /// Members that were made before the cluster had a UUID get it before they can hold data.
    async fn stamp_member(&self, member: &MemberName, seen: &Snapshot) -> Outcome {
        let Some(uuid) = seen.uuid() else { return Ok(()) };
        let (pod, claims) = tokio::join!(
            all(seen.pod(member).map(|pod| self.stamp::<PodFacts>(member.as_str(), &pod.marks, uuid))),
            all(seen.claims(member).map(|it| self.stamp::<ClaimFacts>(&it.claim.name, &it.marks, uuid))),
        );
        pod.and(claims)
    }

    async fn stamp<T: Held>(&self, name: &str, marks: &Marks, uuid: &str) -> Outcome {
        if marks.couchbase_uuid.is_some() {
            return Ok(());
        }
        self.annotate::<T>(name, marks, (names::UUID_ANNOTATION, uuid)).await
    }

    async fn annotate<T: Held>(&self, name: &str, marks: &Marks, (key, value): (&str, &str)) -> Outcome {
        let patch = Patch::Merge(json!({ "metadata": { "uid": marks.uid, "annotations": { key: value } } }));
        let patched =
            ask(T::api(&self.agent.kubernetes).patch(name, &PatchParams::default(), &patch)).await?;
        self.agent.mirror.note::<T>(&patched);
        Ok(())
    }

    async fn open_gate(&self, member: &MemberName, seen: &Snapshot) -> Outcome {
        let pod = seen
            .pod(member)
            .ok_or_else(|| failure(RefusalKind::Transient, format!("pod {member} is gone")))?;
        let gate = json!({ "type": names::READINESS_GATE, "status": "True", "lastTransitionTime": self.agent.now().to_string() });
        let patch = Patch::Strategic(
            json!({ "metadata": { "uid": pod.marks.uid }, "status": { "conditions": [gate] } }),
        );
        let api = self.agent.kubernetes.api::<Pod>();
        let patched = ask(api.patch_status(member.as_str(), &PatchParams::default(), &patch)).await?;
        self.agent.mirror.note::<PodFacts>(&patched);
        Ok(())
    }
}
