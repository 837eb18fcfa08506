//! The labels that Ballast sets on pods and claims.

/// On every object, with the value [`APP`].
pub const APP_LABEL: &str = "app";
pub const APP: &str = "couchbase";
/// On every object: the CouchbaseCluster's name.
pub const CLUSTER_LABEL: &str = "couchbase_cluster";
/// On pods and claims: the member's name.
pub const MEMBER_LABEL: &str = "couchbase_node";
/// On pods: `true`. The headless Service selects by it.
pub const SERVER_LABEL: &str = "couchbase_server";
/// On pods: the server class.
pub const CLASS_LABEL: &str = "couchbase_node_conf";
/// On claims: the claim template.
pub const TEMPLATE_LABEL: &str = "couchbase_volume";

const SERVICE_LABEL_PREFIX: &str = "couchbase_service_";

/// On pods that run `service`: `enabled`. The `-srv` Service selects by the data service's.
pub fn service_label(service: ballast_model::Service) -> String {
    format!("{SERVICE_LABEL_PREFIX}{service}")
}

pub(crate) fn is_reserved(label: &str) -> bool {
    [APP_LABEL, CLUSTER_LABEL, MEMBER_LABEL, SERVER_LABEL, CLASS_LABEL, TEMPLATE_LABEL].contains(&label)
        || label.starts_with(SERVICE_LABEL_PREFIX)
}
