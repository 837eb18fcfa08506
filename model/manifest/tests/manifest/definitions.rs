//! What replaces pods, and what must not.

use ballast_manifest::Blueprint;
use ballast_model::{Definition, Version};
use serde_json::json;

use crate::{ON_VOLUMES, clusters::cases, flawless, read};

/// Sets every part of a blueprint.
pub const RICH: &str = "
antiAffinity: true
security: {podSecurityContext: {fsGroup: 1000}, securityContext: {allowPrivilegeEscalation: false}}
logging: {server: {enabled: true}}
servers:
- resources: {limits: {cpu: 500m, memory: 1Gi}}
  env: [{name: NODE, valueFrom: {fieldRef: {fieldPath: spec.nodeName}}}]
  envFrom: [{configMapRef: {name: extra}}]
  pod: {metadata: {labels: {a: b}, annotations: {c: d}}, spec: {tolerations: [{key: db, value: x}]}}
";

/// What the official CRDs, operator and chart write into a resource.
const DEFAULTS_WRITTEN_OUT: &str = "
antiAffinity: false
autoResourceAllocation: {cpuLimits: '4', cpuRequests: '2', overheadPercent: 25}
backup: {image: '', serviceAccountName: couchbase-backup}
cluster:
  analyticsServiceMemoryQuota: 1Gi
  autoCompaction:
    databaseFragmentationThreshold: {percent: 30}
    timeWindow: {abortCompactionOutsideWindow: false}
    tombstonePurgeInterval: 72h0m0s
  autoFailoverTimeout: 2m0s
  data: {minReplicasCount: 0}
  indexer: {logLevel: info, maxRollbackPoints: 2, memorySnapshotInterval: 200ms, numReplica: 0}
  query: {cleanupWindow: 1m0s, completedMaxPlanSize: 256Ki, memoryQuota: '0', txTimeout: 0ms}
logging: {audit: {rotation: {size: 20Mi}}, server: {manageConfiguration: true, sidecar: {}}}
monitoring: {prometheus: {refreshRate: 60}}
networking: {adminConsoleServiceType: NodePort, waitForAddressReachable: 10m0s, tls: {tlsMinimumVersion: TLS1.2}}
perServiceClassPDB: false
security: {rbac: {}, uiSessionTimeout: 0}
servers: [{resources: {}, env: [], pod: {metadata: {}, spec: {}}, volumeMounts: {}}]
upgradeStrategy: RollingUpgrade
xdcr: {}
";

/// Edits that leave [`RICH`] meaning the same.
const RESPELLINGS: &str = "
servers: [{size: 5, services: [index, data], image: 'couchbase/server:7.6.8'}]
servers: [{resources: {limits: {cpu: 0.5, memory: 1024Mi}, requests: {}}}]
servers: [{env: [{value: '', valueFrom: {fieldRef: {apiVersion: v1}}}], envFrom: [{configMapRef: {optional: false}}]}]
servers: [{pod: {spec: {hostNetwork: false, dnsPolicy: ClusterFirst, affinity: {}, tolerations: [{operator: Equal}]}}}]
{securityContext: {fsGroup: 1000, sysctls: [], windowsOptions: {}}, security: {podSecurityContext: null}}
volumeClaimTemplates: [{spec: {accessModes: [ReadWriteOnce], volumeMode: Filesystem, resources: {requests: {storage: 1073741824}}}}]
logging: {server: {configurationName: fluent-bit-config, sidecar: {image: 'couchbase/fluent-bit:1.2.9'}}}
{recoveryPolicy: PrioritizeUptime, cluster: {dataServiceMemoryQuota: 1Gi}}
";

const CHANGES: &str = "
logging: {server: {enabled: true}}                        => logging sidecar added
image: couchbase/server:7.6.9                             => image couchbase/server:7.6.8 → couchbase/server:7.6.9
antiAffinity: true                                        => anti-affinity added
securityContext: {runAsUser: 0}                           => security context added
servers: [{services: [data]}]                             => services changed
servers: [{resources: {requests: {cpu: 1}}}]              => resources added
servers: [{envFrom: [{secretRef: {name: a}}]}]            => env added
servers: [{pod: {metadata: {labels: {a: ''}}}}]           => pod metadata added
servers: [{pod: {spec: {automountServiceAccountToken: false}}}] => pod template added
volumeClaimTemplates: [{spec: {storageClassName: ''}}]    => volumes changed
";

#[track_caller]
fn definition(edits: &[&str]) -> Definition {
    flawless(read(edits)).topology.classes.remove("all").unwrap().definition
}

#[test]
fn defaults_that_are_written_out_change_nothing_and_raise_nothing() {
    assert_eq!(read(&[DEFAULTS_WRITTEN_OUT]), read(&[]));
}

#[test]
fn equal_meanings_have_one_id() {
    for edit in RESPELLINGS.trim().lines() {
        assert_eq!(definition(&[ON_VOLUMES, RICH, edit]), definition(&[ON_VOLUMES, RICH]), "{edit}");
    }
    assert_eq!(definition(&["logging: {server: {sidecar: {image: other}}}"]), definition(&[]));
}

#[test]
fn every_change_has_a_new_id_and_a_name() {
    let old = definition(&[ON_VOLUMES]);
    for (edit, expected) in cases(CHANGES) {
        let new = definition(&[ON_VOLUMES, edit]);
        assert_ne!(old.id, new.id);
        assert_eq!(old.changes_to(&new), [expected]);
    }
}

#[test]
fn the_version_comes_from_the_tag_alone() {
    let version = |image: &str| definition(&[&format!("image: '{image}'")]).version;
    let digest = format!("@sha256:{}", "a".repeat(64));
    assert_eq!(version("10.1.2.3:5000/server:enterprise-7.2.4"), Some(Version::new(7, 2, 4)));
    assert_eq!(version(&format!("couchbase/server:8.0.0{digest}")), Some(Version::new(8, 0, 0)));
    assert_eq!(version(&format!("10.1.2.3:5000/server{digest}")), None);
}

/// A change here replaces every pod of every cluster when Ballast is upgraded.
#[test]
fn the_stored_form_and_its_id_stay_as_they_are() {
    let stored = json!({
        "class": "all",
        "services": ["data", "index"],
        "image": "couchbase/server:7.6.8",
        "antiAffinity": true,
        "resources": { "limits": { "cpu": "500m", "memory": "1Gi" } },
        "env": [{ "name": "NODE", "valueFrom": { "fieldRef": { "fieldPath": "spec.nodeName" } } }],
        "envFrom": [{ "configMapRef": { "name": "extra" } }],
        "podLabels": { "a": "b" },
        "podAnnotations": { "c": "d" },
        "podSpec": { "containers": [], "tolerations": [{ "key": "db", "value": "x" }] },
        "podSecurityContext": { "fsGroup": 1000 },
        "securityContext": { "allowPrivilegeEscalation": false },
        "volumes": [
            { "mount": "default", "template": "disk", "spec": { "resources": { "requests": { "storage": "1Gi" } } } },
        ],
        "logging": {
            "image": "couchbase/fluent-bit:1.2.9",
            "configurationSecret": "fluent-bit-config",
            "managesConfiguration": true,
            "configurationPath": "/fluent-bit/config/",
        },
    });
    let (id, blueprint) = read(&[ON_VOLUMES, RICH]).blueprints.pop_first().unwrap();
    assert_eq!(json!(blueprint), stored);
    assert_eq!(serde_json::from_value::<Blueprint>(stored).unwrap().definition().id, id);
    assert_eq!(id.as_str(), "e64a7296e4c65505");
}
