//! The two headless Services of a cluster.

use ballast_model::Service as ServerService;
use k8s_openapi::api::core::v1::{Service, ServicePort, ServiceSpec};

use super::{Owner, SERVER_PORTS, Strings, layered, names, strings};

/// SDKs look these names up as SRV records.
const SDK_PORTS: [(i32, &str); 2] = [(11210, "couchbase"), (11207, "couchbases")];

pub fn service_names(owner: &Owner) -> [String; 2] {
    [owner.name.clone(), format!("{}-srv", owner.name)]
}

/// The one that gives members their DNS names, which must exist before any pod, and `-srv` for SDKs.
pub fn services(owner: &Owner) -> [Service; 2] {
    let servers = strings([(names::SERVER_LABEL, "true")]);
    let data_servers = strings([(&names::service_label(ServerService::Data), "enabled")]);
    let [for_members, for_sdks] = service_names(owner);
    [
        headless(owner, &for_members, servers, &SERVER_PORTS),
        headless(owner, &for_sdks, data_servers, &SDK_PORTS.map(|(port, _)| port)),
    ]
}

fn headless(owner: &Owner, name: &str, selector: Strings, ports: &[i32]) -> Service {
    let spec = ServiceSpec {
        cluster_ip: Some("None".into()),
        selector: Some(layered([owner.labels(), selector])),
        ports: Some(ports.iter().copied().map(service_port).collect()),
        // A member needs its name in order to join, and is Ready only once it has joined.
        publish_not_ready_addresses: Some(true),
        ..ServiceSpec::default()
    };
    Service { metadata: owner.metadata(name), spec: Some(spec), status: None }
}

fn service_port(port: i32) -> ServicePort {
    let for_sdks = SDK_PORTS.iter().find(|&&(known, _)| known == port);
    let name = for_sdks.map_or_else(|| format!("tcp-{port}"), |&(_, name)| name.into());
    ServicePort { name: Some(name), port, protocol: Some("TCP".into()), ..ServicePort::default() }
}
