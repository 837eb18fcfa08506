//! Nodes, which are looked up only for members that are down.

use std::sync::Once;

use ballast_model::HostState;
use k8s_openapi::api::core::v1::Node;
use tracing::warn;

use super::{Kubernetes, ask};

const OUT_OF_SERVICE_TAINT: &str = "node.kubernetes.io/out-of-service";

impl Kubernetes {
    pub async fn host_state(&self, name: &str) -> HostState {
        static TOLD: Once = Once::new();
        match ask(self.unscoped::<Node>().get_opt(name)).await {
            Ok(node) => node.as_ref().map_or(HostState::Gone, state_of),
            Err(error) => {
                if error.is(|status| status.is_forbidden()) {
                    TOLD.call_once(|| {
                        warn!("a permission is missing; grant get on nodes to the agent: {error}")
                    });
                }
                HostState::Unknown
            }
        }
    }
}

fn state_of(node: &Node) -> HostState {
    let mut taints = node.spec.iter().flat_map(|spec| spec.taints.iter().flatten());
    let mut conditions = node.status.iter().flat_map(|status| status.conditions.iter().flatten());
    if taints.any(|taint| taint.key == OUT_OF_SERVICE_TAINT) {
        HostState::Gone
    } else if conditions.any(|condition| condition.type_ == "Ready" && condition.status == "True") {
        HostState::Ready
    } else {
        HostState::NotReady
    }
}
