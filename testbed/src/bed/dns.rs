//! Which pod names resolve: for the simulated servers, and in `D/hosts` for everybody else.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;
use std::sync::{Arc, Mutex};

use anyhow::Result;
use k8s_openapi::api::core::v1::{Pod, Service};
use kube::ResourceExt;

use super::identity::Identity;
use super::kubelet::is_true;
use super::kubernetes::Cache;
use super::servers::Servers;
use super::tasks::{Tasks, lock};
use super::{Name, dir};

pub struct Dns {
    pods: Cache<Pod>,
    services: Cache<Service>,
    servers: Servers,
    file: PathBuf,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    withheld: BTreeSet<Name>,
    /// Addresses by name.
    records: BTreeMap<String, String>,
}

impl Dns {
    pub fn start(
        mut pods: Cache<Pod>,
        mut services: Cache<Service>,
        servers: Servers,
        file: PathBuf,
        tasks: &Tasks,
    ) -> Result<Arc<Self>> {
        dir::write(&file, "")?;
        let dns = Arc::new(Self {
            pods: pods.clone(),
            services: services.clone(),
            servers,
            file,
            state: Mutex::default(),
        });
        let follower = dns.clone();
        tasks.spawn("DNS", async move {
            loop {
                follower.change_withheld(|_| {})?;
                tokio::select! {
                    () = pods.changed() => {}
                    () = services.changed() => {}
                }
            }
        });
        Ok(dns)
    }

    /// Edits the set of pods and clusters whose names do not resolve, and publishes the records.
    pub fn change_withheld(&self, edit: impl FnOnce(&mut BTreeSet<Name>)) -> Result<()> {
        let mut state = lock(&self.state);
        edit(&mut state.withheld);
        let records: BTreeMap<_, _> =
            self.pods.all().iter().filter_map(|pod| self.record(pod, &state.withheld)).collect();
        if records == state.records {
            return Ok(());
        }
        let gone = state.records.keys().filter(|name| !records.contains_key(*name)).map(|name| (name, false));
        let new = records.keys().filter(|name| !state.records.contains_key(*name)).map(|name| (name, true));
        self.servers.set_resolvable(gone.chain(new));
        let lines = records.iter().map(|(name, address)| format!("{address} {name} {name}.cluster.local\n"));
        dir::write(&self.file, &lines.collect::<String>())?;
        state.records = records;
        Ok(())
    }

    fn record(&self, pod: &Pod, withheld: &BTreeSet<Name>) -> Option<(String, String)> {
        let identity = Identity::of(pod);
        let cluster = identity.cluster.as_ref()?;
        let service = self.services.get(Some(&cluster.namespace), &cluster.name)?;
        if !publishes(&service, pod) || withheld.iter().any(|target| identity.answers_to(target)) {
            return None;
        }
        Some((identity.dns_name?, pod.status.as_ref()?.pod_ip.clone()?))
    }
}

/// Whether the pod is a ready endpoint of a headless Service, which is what a cluster's DNS serves.
fn publishes(service: &Service, pod: &Pod) -> bool {
    let (Some(spec), Some(status)) = (&service.spec, &pod.status) else { return false };
    let selected = spec
        .selector
        .as_ref()
        .is_some_and(|selector| selector.iter().all(|(label, value)| pod.labels().get(label) == Some(value)));
    let ended = matches!(status.phase.as_deref(), Some("Succeeded" | "Failed"));
    let ready = is_true(status, "Ready") && pod.metadata.deletion_timestamp.is_none();
    spec.cluster_ip.as_deref() == Some("None")
        && selected
        && !ended
        && (ready || spec.publish_not_ready_addresses == Some(true))
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, from_value, json};

    use super::*;

    fn published(service_spec: Value, phase: &str, ready: &str) -> bool {
        let status = json!({"phase": phase, "conditions": [{"type": "Ready", "status": ready}]});
        let pod = from_value(json!({"metadata": {"labels": {"app": "cb"}}, "status": status})).unwrap();
        publishes(&from_value(json!({"spec": service_spec})).unwrap(), &pod)
    }

    #[test]
    fn only_a_headless_service_that_selects_the_pod_gives_it_a_name() {
        assert!(published(json!({"clusterIP": "None", "selector": {"app": "cb"}}), "Running", "True"));
        assert!(!published(json!({"clusterIP": "10.96.0.9", "selector": {"app": "cb"}}), "Running", "True"));
        assert!(!published(json!({"clusterIP": "None", "selector": {"app": "other"}}), "Running", "True"));
        assert!(!published(json!({"clusterIP": "None"}), "Running", "True"));
    }

    #[test]
    fn a_pod_that_is_not_ready_has_a_name_only_if_the_service_says_so_and_until_it_ends() {
        let eager = json!({"clusterIP": "None", "selector": {"app": "cb"}, "publishNotReadyAddresses": true});
        assert!(!published(json!({"clusterIP": "None", "selector": {"app": "cb"}}), "Running", "False"));
        assert!(published(eager.clone(), "Running", "False"));
        assert!(!published(eager, "Failed", "False"));
    }
}
