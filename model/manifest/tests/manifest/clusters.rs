//! A cluster's settings, rules and findings.

use ballast_manifest::{limits::PROBLEMS_MAX, read_cluster};
use ballast_model::{
    ConfigObject,
    ProblemKind::{Invalid, NotActedOn, SecurityNotActedOn},
};
use serde_json::{Value, json};

use crate::{ON_VOLUMES, assert_one_problem, cluster, flawless, problems, read};

#[test]
fn settings_are_spelt_as_the_server_reads_them_back() {
    let settings = "cluster: {dataServiceMemoryQuota: 6.4Gi, indexServiceMemoryQuota: 1e9, autoFailoverTimeout: 1m30s, \
                    autoFailoverOnDataDiskIssues: true, indexStorageSetting: plasma}";
    let pool = json!({
        "clusterName": "cb", "memoryQuota": 6553, "indexMemoryQuota": 953, "ftsMemoryQuota": 256,
        "eventingMemoryQuota": 256, "cbasMemoryQuota": 1024,
    });
    let failover = json!({
        "enabled": true, "timeout": 90, "maxCount": 1,
        "failoverOnDataDiskIssues": { "enabled": true, "timePeriod": 120 },
    });
    let documents = [
        (ConfigObject::Pool, pool),
        (ConfigObject::AutoFailover, failover),
        (ConfigObject::Indexes, json!({ "storageMode": "plasma" })),
    ];
    let expected = documents.map(|(object, document)| (object.clone(), object.read(&document)));
    assert_eq!(flawless(read(&[settings])).config, expected.into());
}

#[test]
fn the_disk_period_is_declared_only_with_its_switch() {
    let failover = &flawless(read(&[])).config[&ConfigObject::AutoFailover];
    assert_eq!(failover["failoverOnDataDiskIssues[enabled]"], "false");
    assert!(!failover.contains_key("failoverOnDataDiskIssues[timePeriod]"));
}

#[test]
fn an_indexer_section_overrides_the_older_storage_setting_and_says_so() {
    let reading = read(&["cluster: {indexStorageSetting: plasma, indexer: {}}"]);
    assert_one_problem(&reading, NotActedOn, "spec.cluster.indexStorageSetting: has no effect beside");
    assert_eq!(
        reading.wanted.spec.unwrap().config[&ConfigObject::Indexes]["storageMode"],
        "memory_optimized"
    );
}

/// Each line is an edit, and the start of the one problem that it causes.
const REFUSED: &str = r#"
image: null                             => spec.image: is required
image: couchbase/server:6.6.5           => spec.image: is server 6.6.5, but Ballast needs 7.0.0
image: 10.0.0.1:5000/server             => spec.image: "10.0.0.1:5000/server" needs a tag with a version
image: couchbase/server:community-7.6.2 => spec.image: is the Community Edition
image: couchbase/server@sha256:12       => spec.image: "couchbase/server@sha256:12" is not an image reference
security: null                          => spec.security: is required, with adminSecret
security: {adminSecret: ../x}           => spec.security.adminSecret: "../x" must be
paused: "true"                          => spec.paused: must be true or false, but is text
servers: []                             => spec.servers: no class runs the data service
servers: [{services: [query]}]          => spec.servers: no class runs the data service
servers: [{services: [dta]}]            => spec.servers[0].services[0]: "dta" is not one of data, index
servers: [{services: [data, data]}]     => spec.servers[0].services: names a service twice
servers: [{services: [data, admin]}]    => spec.servers[0].services: admin cannot be listed
servers: [{size: 0}]                    => spec.servers[0].size: is 0, but must be a whole number from 1 to 200
servers: [{size: 2.5}]                  => spec.servers[0].size: is 2.5
servers: [{name: all services}]         => spec.servers[0].name: "all services" must be
servers: [{}, 7]                        => spec.servers[1]: must be a mapping
servers: [{}, {name: all, size: 1, services: [data]}]  => spec.servers[1].name: two classes are named "all"
servers: [{}, {name: b, size: 1, services: []}]        => spec.servers[1].services: names no service
servers: [{env: [{name: A, value: 1}]}]                => spec.servers[0].env[0].value: must be text, but is a number; put
servers: [{resources: {limits: {memory: 1GB}}}]        => spec.servers[0].resources.limits.memory: "1GB" is not a quantity
servers: [{resources: {limits: {cpu: 1}, requests: {cpu: 1.5}}}] => spec.servers[0].resources.requests.cpu: is 1500m, which is above
servers: [{pod: {metadata: {labels: {a.b/c: d e}}}}]   => spec.servers[0].pod.metadata.labels["a.b/c"]: "d e" must be
logging: {server: {enabled: true}}                     => spec.servers[0].volumeMounts: needs a default mount, because the logging
cluster: {dataServiceMemoryQuota: 256M}                => spec.cluster.dataServiceMemoryQuota: is 244Mi, but must be at least 256Mi
cluster: {analyticsServiceMemoryQuota: 1024}           => spec.cluster.analyticsServiceMemoryQuota: is 1024 bytes, but
cluster: {autoFailoverTimeout: 2h}                     => spec.cluster.autoFailoverTimeout: is 7200s, but must be whole seconds from 1s
cluster: {autoFailoverTimeout: 1d}                     => spec.cluster.autoFailoverTimeout: "1d" is not a duration
{image: c/s:7.2.0, cluster: {autoFailoverTimeout: 4s}} => spec.cluster.autoFailoverTimeout: is 4s, but must be whole seconds from 5s
{image: c/s:7.0.5, cluster: {autoFailoverMaxCount: 4}} => spec.cluster.autoFailoverMaxCount: is 4, but must be at most 3
buckets: {selector: {matchExpressions: [{key: a, operator: In}]}} => spec.buckets.selector.matchExpressions[0].values: In needs
{securityContext: {fsGroup: 1}, security: {podSecurityContext: {fsGroup: 2}}} => spec.securityContext: differs from
"#;

/// As [`REFUSED`], for a cluster on volumes.
const REFUSED_ON_VOLUMES: &str = r#"
servers: [{volumeMounts: {logs: disk}}]                => spec.servers[0].volumeMounts.logs: cannot be used with default
servers: [{volumeMounts: {default: null, data: disk}}] => spec.servers[0].volumeMounts.data: needs a default mount too
servers: [{volumeMounts: {analytics: [disk]}}]         => spec.servers[0].volumeMounts.analytics[0]: the class does not run
servers: [{}, {name: q, size: 1, services: [query]}]   => spec.servers[1].volumeMounts: needs a default or a logs mount
volumeClaimTemplates: [{spec: {resources: null}}]      => spec.volumeClaimTemplates[0].spec.resources.requests.storage: must be
volumeClaimTemplates: [{spec: {volumeMode: Block}}]    => spec.volumeClaimTemplates[0].spec.volumeMode: must be Filesystem
logging: {server: {enabled: true, configurationName: admin}} => spec.logging.server.configurationName: must not be the admin
"#;

const NOT_ACTED_ON: &str = r#"
xdcr: {managed: true, remoteClusters: [{name: a}]}   => spec.xdcr:
hibernate: true                                      => spec.hibernate:
serverGroups: [a]                                    => spec.serverGroups:
upgrade: {upgradeProcess: InPlaceUpgrade}            => spec.upgrade:
security: {rbac: {managed: true}}                    => spec.security.rbac:
networking: {exposedFeatures: [client]}              => spec.networking.exposedFeatures:
cluster: {query: {cboEnabled: false}}                => spec.cluster.query:
cluster: {indexer: {numReplica: 1}}                  => spec.cluster.indexer.numReplica:
cluster: {autoCompaction: {tombstonePurgeInterval: 1h}} => spec.cluster.autoCompaction:
servers: [{pod: {metadata: {labels: {app: mine}}}}]  => spec.servers[0].pod.metadata.labels.app: Ballast sets this label
servers: [{volumeMount: {}}]                         => spec.servers[0].volumeMount: unknown field; did you mean volumeMounts?
adminSecret: admin                                   => spec.adminSecret: unknown field; did you mean security.adminSecret?
"#;

const PROTECTIONS: &str = r#"
networking: {tls: {secretSource: {serverSecretName: a}}} => spec.networking.tls:
networking: {disableUIOverHTTP: true}                    => spec.networking.disableUIOverHTTP:
security: {ldap: {hosts: [a]}}                           => spec.security.ldap:
security: {encryptionAtRest: {managed: true}}            => spec.security.encryptionAtRest:
security: {passwordPolicy: {minLength: 12}}              => spec.security.passwordPolicy:
logging: {audit: {enabled: true}}                        => spec.logging.audit:
"#;

pub fn cases(table: &str) -> impl Iterator<Item = (&str, &str)> {
    table.trim().lines().map(|line| line.split_once(" => ").unwrap())
}

#[test]
fn one_mistake_gives_one_problem_and_no_spec() {
    for (table, base) in [(REFUSED, "{}"), (REFUSED_ON_VOLUMES, ON_VOLUMES)] {
        for (edit, expected) in cases(table) {
            let reading = read(&[base, edit]);
            assert_one_problem(&reading, Invalid, expected);
            assert!(reading.wanted.spec.is_none() && reading.blueprints.is_empty());
        }
    }
}

#[test]
fn a_field_without_effect_is_named_once_and_changes_nothing() {
    for (table, kind) in [(NOT_ACTED_ON, NotActedOn), (PROTECTIONS, SecurityNotActedOn)] {
        for (edit, expected) in cases(table) {
            let reading = read(&[edit]);
            assert_one_problem(&reading, kind, expected);
            assert_eq!(reading.wanted.spec, read(&[]).wanted.spec, "{edit}");
        }
    }
}

#[test]
fn the_official_operators_annotations_are_named() {
    let mut resource = cluster(&[]);
    resource["metadata"]["annotations"] =
        json!({ "cao.couchbase.com/shuffleServerGroups": "true", "a.io/b": "c" });
    let expected = r#"metadata.annotations["cao.couchbase.com/shuffleServerGroups"]: "#;
    assert_one_problem(&read_cluster(&resource, &[]), NotActedOn, expected);
}

#[test]
fn a_name_must_suit_a_service_and_leave_room_for_members() {
    let is_valid = |name: &str| {
        let mut resource = cluster(&[]);
        resource["metadata"]["name"] = name.into();
        read_cluster(&resource, &[]).wanted.spec.is_some()
    };
    assert!(is_valid(&"a".repeat(42)));
    assert!(!["", "a.b", "1st", "Cb", &"a".repeat(43)].into_iter().any(is_valid));
}

#[test]
fn an_invalid_manifest_gives_all_its_problems_and_what_repair_needs() {
    let reading = read(&["{paused: true, image: 7, servers: [{volumeMounts: {default: couchbase}}]}"]);
    let expected = [
        "spec.image: must be text, but is a number; put it in quotes",
        "spec.servers[0].volumeMounts.default: no claim template is named couchbase",
    ];
    assert_eq!(problems(&reading, Invalid), expected);
    assert_eq!((reading.wanted.paused, reading.wanted.nodes), (true, 3));
    assert_eq!(reading.admin_secret.as_deref(), Some("admin"));
}

#[test]
fn limits_hold_and_no_number_of_warnings_hides_an_error() {
    let mut resource = cluster(&["servers: [{size: 201}]"]);
    (0..1000).for_each(|number| resource["spec"][format!("x{number}")] = json!(1));
    let wanted = read_cluster(&resource, &[]).wanted;
    assert_eq!((wanted.spec, wanted.problems.len()), (None, PROBLEMS_MAX + 2));

    let long_env = format!("servers: [{{env: [{{name: A, value: {}}}]}}]", "x".repeat(20_000));
    assert_one_problem(&read(&[&long_env]), Invalid, "spec.servers[0]: its pod and claims take");

    let mut resource = cluster(&[]);
    resource["spec"]["servers"] = vec![resource["spec"]["servers"][0].clone(); 21].into();
    assert_one_problem(&read_cluster(&resource, &[]), Invalid, "spec.servers: has 21 classes");
}

fn pointers(value: &Value, at: &str, found: &mut Vec<String>) {
    found.push(at.into());
    value
        .as_object()
        .into_iter()
        .flatten()
        .for_each(|(key, value)| pointers(value, &format!("{at}/{key}"), found));
    value
        .as_array()
        .into_iter()
        .flatten()
        .zip(0..)
        .for_each(|(value, index)| pointers(value, &format!("{at}/{index}"), found));
}

#[test]
fn any_value_in_any_place_gives_a_spec_or_a_problem_with_a_field() {
    let sound = cluster(&[ON_VOLUMES, crate::definitions::RICH]);
    let mut places = Vec::new();
    pointers(&sound["spec"], "/spec", &mut places);
    let values =
        crate::yaml("[null, true, -1, 1.0e300, 18446744073709551615, '', é, [], [null], [[]], {}, {a: {}}]");
    for place in places {
        for value in values.as_array().unwrap() {
            let mut resource = sound.clone();
            *resource.pointer_mut(&place).unwrap() = value.clone();
            let wanted = read_cluster(&resource, &[]).wanted;
            assert_eq!(wanted.spec.is_none(), wanted.problems.iter().any(|problem| problem.kind == Invalid));
            assert!(
                wanted.problems.iter().all(|problem| problem.field.starts_with("spec")),
                "{place}: {wanted:?}"
            );
        }
    }
}
