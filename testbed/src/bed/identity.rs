//! What a pod is called, by Kubernetes, by DNS and by faults.

use k8s_openapi::api::core::v1::Pod;
use kube::ResourceExt;

use super::Name;

#[derive(Clone, Debug)]
pub struct Identity {
    pub pod: Name,
    /// The Couchbase cluster, which is named as the pod's subdomain is.
    pub cluster: Option<Name>,
    /// `HOSTNAME.SUBDOMAIN.NS.svc`. Kubernetes gives none to a pod that lacks either field.
    pub dns_name: Option<String>,
}

impl Identity {
    pub fn of(pod: &Pod) -> Self {
        let namespace = pod.namespace().unwrap_or_default();
        let spec = pod.spec.as_ref();
        let cluster = spec.and_then(|spec| Some(Name::new(&namespace, spec.subdomain.as_ref()?)));
        let hostname = spec.and_then(|spec| spec.hostname.as_ref());
        let dns_name =
            hostname.zip(cluster.as_ref()).map(|(host, cluster)| format!("{host}.{}", domain(cluster)));
        Self { pod: Name::new(namespace, pod.name_any()), cluster, dns_name }
    }

    /// Whether a fault that is aimed at `target` strikes this pod.
    pub fn answers_to(&self, target: &Name) -> bool {
        self.pod == *target || self.cluster.as_ref() == Some(target)
    }
}

/// What the DNS names of a cluster's pods end in.
pub fn domain(cluster: &Name) -> String {
    format!("{}.{}.svc", cluster.name, cluster.namespace)
}
