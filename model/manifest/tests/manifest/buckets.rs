//! Which buckets a cluster has, and with what values.

use ballast_manifest::{Reading, read_cluster};
use ballast_model::{
    ConfigObject,
    ProblemKind::{Invalid, NotActedOn, SecurityNotActedOn},
    Values,
};
use serde_json::{Value, json};

use crate::{assert_one_problem, cluster, clusters::cases, flawless, problems, yaml};

fn bucket(name: &str, spec: &str) -> Value {
    json!({ "kind": "CouchbaseBucket", "metadata": { "name": name }, "spec": yaml(spec) })
}

fn read_on(version: &str, buckets: &[Value]) -> Reading {
    read_cluster(&cluster(&[&format!("image: couchbase/server:{version}")]), buckets)
}

#[track_caller]
fn values(version: &str, spec: &str) -> Values {
    flawless(read_on(version, &[bucket("b", spec)])).config.remove(&ConfigObject::Bucket("b".into())).unwrap()
}

/// The usable buckets, and the others.
fn names(reading: Reading) -> (Vec<String>, Vec<String>) {
    let spec = reading.wanted.spec.unwrap();
    let usable = spec.config.into_keys().filter_map(|object| match object {
        ConfigObject::Bucket(name) => Some(name),
        _ => None,
    });
    (usable.collect(), spec.unusable_buckets.into_iter().collect())
}

#[test]
fn every_value_is_spelt_as_the_server_reads_it_back() {
    let spec = "{memoryQuota: 0.25Gi, replicas: 2, ioPriority: high, enableFlush: true, compressionMode: 'off', \
                minimumDurability: majority, maxTTL: 1h, rank: 5}";
    let document = json!({
        "bucketType": "membase", "quota": { "rawRAM": 268435456 }, "replicaNumber": 2, "threadsNumber": 8,
        "evictionPolicy": "valueOnly", "conflictResolutionType": "seqno", "controllers": { "flush": "/" },
        "replicaIndex": false, "compressionMode": "off", "durabilityMinLevel": "majority", "maxTTL": 3600,
        "storageBackend": "couchstore", "rank": 5,
    });
    let (object, values) = (ConfigObject::Bucket("b".into()), values("7.6.8", spec));
    assert_eq!(values, object.read(&document));
    assert_eq!(values.len(), object.rows().len());
}

#[test]
fn what_the_server_chooses_or_would_refuse_is_left_out() {
    let optional = |version, spec| {
        let values = values(version, spec);
        ["storageBackend", "replicaIndex", "rank", "maxTTL"]
            .into_iter()
            .filter(|&p| values.contains_key(p))
            .collect::<Vec<_>>()
    };
    assert_eq!(optional("7.0.5", "null"), ["replicaIndex"]);
    assert_eq!(optional("7.6.8", "null"), ["storageBackend", "replicaIndex", "rank"]);
    assert_eq!(optional("7.2.0", "{storageBackend: magma, memoryQuota: 1Gi}"), ["storageBackend"]);
    assert_eq!(optional("8.0.0", "null"), ["replicaIndex", "rank"]);
}

#[test]
fn a_buckets_defaults_may_be_written_out() {
    let written = "{accessScannerEnabled: true, expiryPagerSleepTime: 10m0s, memoryHighWatermark: 85, rank: 0, \
                   warmupBehavior: background, historyRetention: {collectionHistoryDefault: true}, memoryQuota: 100Mi, \
                   scopes: {managed: false, resources: []}, autoCompaction: {timeWindow: {}}}";
    assert_eq!(values("7.2.0", written), values("7.2.0", "null"));
}

/// Each line is a server version, a bucket's spec, and the start of its one problem.
const REFUSED: &str = r#"
7.6.8 memoryQuota: 99Mi                          => spec.memoryQuota: is 99Mi, but must be at least 100Mi
7.6.8 replicas: 4                                => spec.replicas: is 4
7.6.8 maxTTL: 500ms                              => spec.maxTTL: is 500ms, but must be whole seconds
7.6.8 maxTTL: -1s                                => spec.maxTTL: is -1s
7.6.8 compressionMode: off                       => spec.compressionMode: must be text, but is a boolean; put it in quotes
7.6.8 {replicas: 3, minimumDurability: majority} => spec.minimumDurability: cannot be used with 3 replicas
7.2.0 rank: 1                                    => spec.rank: needs server 7.6
7.6.8 storageBackend: magma                      => spec.storageBackend: magma needs a memoryQuota of at least 1024Mi
7.0.5 {storageBackend: magma, memoryQuota: 1Gi}  => spec.storageBackend: magma needs server 7.1
8.0.0 enableIndexReplica: true                   => spec.enableIndexReplica: needs storageBackend: couchstore
"#;

#[test]
fn an_invalid_bucket_holds_up_only_itself() {
    for (case, expected) in cases(REFUSED) {
        let (version, spec) = case.split_once(' ').unwrap();
        let reading = read_on(version, &[bucket("bad", spec), bucket("good", "{}")]);
        assert_one_problem(&reading, Invalid, expected);
        assert_eq!(reading.wanted.problems[0].object, "CouchbaseBucket/bad");
        assert_eq!(names(reading), (vec!["good".into()], vec!["bad".into()]));
    }
}

#[test]
fn a_bucket_that_ballast_cannot_make_as_asked_is_left_alone() {
    let mut ephemeral = bucket("b", "{}");
    ephemeral["kind"] = "CouchbaseEphemeralBucket".into();
    let encrypted = bucket("b", "encryptionAtRest: {keyName: k}");
    for (resource, kind, field) in
        [(ephemeral, NotActedOn, "kind"), (encrypted, SecurityNotActedOn, "spec.encryptionAtRest")]
    {
        let reading = read_on("8.0.0", &[resource]);
        assert_one_problem(&reading, kind, field);
        assert_eq!(names(reading), (vec![], vec!["b".into()]));
    }
}

#[test]
fn two_resources_for_one_bucket_are_both_unusable_in_either_order() {
    let mut resources = [bucket("a", "name: b"), bucket("b", "{}")];
    let reading = read_on("7.6.8", &resources);
    let expected = [
        r#"spec.name: CouchbaseBucket/b also declares a bucket named "b""#,
        r#"metadata.name: CouchbaseBucket/a also declares a bucket named "b""#,
    ];
    assert_eq!(problems(&reading, Invalid), expected);
    resources.reverse();
    assert_eq!(read_on("7.6.8", &resources), reading);
    assert_eq!(names(reading), (vec![], vec!["b".into()]));
}

#[test]
fn selectors_work_as_in_kubernetes() {
    let mut resources = ["blue", "none", "red"].map(|name| bucket(name, "{}"));
    resources[0]["metadata"]["labels"] = json!({ "team": "blue" });
    resources[2]["metadata"]["labels"] = json!({ "team": "red" });
    let table = "
        selector: {} => blue none red
        managed: false => -
        selector: {matchLabels: {team: red}} => red
        selector: {matchExpressions: [{key: team, operator: In, values: [red, green]}]} => red
        selector: {matchExpressions: [{key: team, operator: NotIn, values: [red]}]} => blue none
        selector: {matchExpressions: [{key: team, operator: Exists}]} => blue red
        selector: {matchExpressions: [{key: team, operator: DoesNotExist}]} => none
        selector: {matchLabels: {team: red}, matchExpressions: [{key: size, operator: Exists}]} => -";
    for (buckets, expected) in cases(table) {
        let reading = read_cluster(&cluster(&[&format!("buckets: {{{buckets}}}")]), &resources);
        assert_eq!(names(reading).0.join(" "), expected.trim_matches('-'), "{buckets}");
    }
}
