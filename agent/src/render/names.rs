//! Names of labels, annotations, containers and claims.

use ballast_manifest::Mount;
pub use ballast_manifest::labels::*;
use ballast_model::MemberName;

/// On pods and claims: the Couchbase cluster's UUID, once there is one.
pub const UUID_ANNOTATION: &str = "ballast.dev/cluster-uuid";
/// On pods and claims: the id of the member's definition.
pub const DEFINITION_ANNOTATION: &str = "ballast.dev/definition";
/// On pods and claims: the JSON of the blueprint that they were built from.
pub const BLUEPRINT_ANNOTATION: &str = "ballast.dev/blueprint";
/// On the claims of a former member.
pub const RETIRED_ANNOTATION: &str = "ballast.dev/retired";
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

pub fn claim_name(member: &MemberName, mount: Mount) -> String {
    format!("{member}-{}-00", mount.name())
}
