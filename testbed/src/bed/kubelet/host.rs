//! One Kubernetes node: its registration, its lease, and the switch on its kubelet.

use std::net::Ipv4Addr;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result};
use k8s_openapi::api::coordination::v1::Lease;
use k8s_openapi::api::core::v1::Node;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::MicroTime;
use kube::api::{Patch, PatchParams};
use kube::{Api, Client};
use serde_json::json;
use tokio::sync::watch;

use super::{ZONE_LABEL, now};

const ZONES: [&str; 3] = ["zone-a", "zone-b", "zone-c"];
const LEASE_RENEWAL: Duration = Duration::from_secs(10);

pub struct Host {
    pub name: String,
    pub address: Ipv4Addr,
    /// Whether the kubelet runs.
    pub running: watch::Sender<bool>,
    zone: &'static str,
    client: Client,
}

impl Host {
    pub fn new(index: u8, address: Ipv4Addr, client: Client) -> Self {
        let zone = ZONES[usize::from(index) % ZONES.len()];
        Self { name: format!("host-{index}"), address, running: watch::Sender::new(false), zone, client }
    }

    /// Does what a kubelet does when it starts: registers the node if it is missing, and reports it ready.
    pub async fn start(&self) -> Result<()> {
        if !*self.running.borrow() {
            self.register().await.with_context(|| format!("cannot register {}", self.name))?;
            self.running.send_replace(true);
        }
        Ok(())
    }

    async fn register(&self) -> Result<()> {
        let condition = |kind: &str, status: &str, reason: &str| json!({"type": kind, "status": status, "reason": reason, "lastHeartbeatTime": now(), "lastTransitionTime": now()});
        let room = json!({"cpu": "64", "memory": "256Gi", "ephemeral-storage": "1Ti", "pods": "1000"});
        let labels =
            json!({"kubernetes.io/hostname": self.name, "kubernetes.io/os": "linux", ZONE_LABEL: self.zone});
        let node: Node = serde_json::from_value(json!({
            "metadata": {"name": self.name, "labels": labels},
            "status": {
                "capacity": room,
                "allocatable": room,
                "addresses": [{"type": "InternalIP", "address": self.address}, {"type": "Hostname", "address": self.name}],
                "conditions": [
                    condition("MemoryPressure", "False", "KubeletHasSufficientMemory"),
                    condition("DiskPressure", "False", "KubeletHasNoDiskPressure"),
                    condition("PIDPressure", "False", "KubeletHasSufficientPID"),
                    condition("Ready", "True", "KubeletReady"),
                ],
            },
        }))?;
        let nodes = Api::<Node>::all(self.client.clone());
        match nodes.create(&Default::default(), &node).await {
            Err(kube::Error::Api(status)) if status.is_already_exists() => {
                let status = Patch::Merge(json!({"status": node.status}));
                nodes.patch_status(&self.name, &Default::default(), &status).await?
            }
            created => created?,
        };
        Ok(())
    }

    pub async fn keep_lease(self: Arc<Self>) -> Result<()> {
        let leases = Api::<Lease>::namespaced(self.client.clone(), "kube-node-lease");
        let mut running = self.running.subscribe();
        loop {
            running.wait_for(|running| *running).await?;
            let lease = json!({
                "apiVersion": "coordination.k8s.io/v1",
                "kind": "Lease",
                "metadata": {"name": self.name},
                "spec": {
                    "holderIdentity": self.name,
                    "leaseDurationSeconds": 40,
                    "renewTime": MicroTime(jiff::Timestamp::now()),
                },
            });
            if let Err(error) =
                leases.patch(&self.name, &PatchParams::apply("kubelet"), &Patch::Apply(lease)).await
            {
                tracing::warn!("renewing the lease of {}: {error}", self.name);
            }
            let _ = tokio::time::timeout(LEASE_RENEWAL, running.changed()).await;
        }
    }
}
