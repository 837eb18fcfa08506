//! Names of labels, annotations, containers and claims.

use ballast_manifest::Mount;
use ballast_model::{MemberName, Service};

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

/// On pods and claims: the Couchbase cluster's UUID, once there is one.
pub const UUID_ANNOTATION: &str = "ballast.dev/cluster-uuid";
/// On pods and claims: the id of the member's definition.
pub const DEFINITION_ANNOTATION: &str = "ballast.dev/definition";
/// On pods and claims: the UID of the CouchbaseCluster that they were made for.
pub const RESOURCE_UID_ANNOTATION: &str = "ballast.dev/resource-uid";
/// On pods and claims, if the image's tag tells it.
pub const VERSION_ANNOTATION: &str = "server.couchbase.com/version";
/// On claims: the server class.
pub const CLASS_ANNOTATION: &str = "serverConfig";
/// On claims: where the server's container mounts it.
pub const PATH_ANNOTATION: &str = "path";
/// On claims.
pub const IMAGE_ANNOTATION: &str = "pvc.couchbase.com/image";

/// The pod condition without which a pod is never Ready.
pub const READINESS_GATE: &str = "pod.couchbase.com/readiness";
pub const SERVER_CONTAINER: &str = "couchbase-server";

/// On pods that run `service`: `enabled`. The `-srv` Service selects by the data service's.
pub fn service_label(service: Service) -> String {
    format!("couchbase_service_{service}")
}

pub fn claim_name(member: &MemberName, mount: Mount) -> String {
    format!("{member}-{}-00", mount.name())
}
