//! Files as people write them.

use std::thread;

use ballast_manifest::files::{File, validate};
use serde_json::json;

use crate::{CLUSTER, cluster};

const BUCKET: &str = "apiVersion: couchbase.com/v2\nkind: CouchbaseBucket\nmetadata: {name: b}\n";

/// `line:column kind field: message`.
fn diagnostics(content: impl Into<Vec<u8>>) -> Vec<String> {
    let validation = validate(&[File { name: "f".into(), content: content.into() }]);
    let lines = validation.diagnostics.iter().map(|found| {
        let (line, column) = found.position.map_or((0, 0), |at| (at.line, at.column));
        format!("{line}:{column} {:?} {}: {}", found.kind, found.field, found.message)
    });
    lines.collect()
}

#[test]
fn a_problem_has_the_same_position_however_the_file_was_saved() {
    let text = format!("---\n# Nothing.\n---\n{BUCKET}---\n{}---\n", CLUSTER.replace("size: 3", "size: 0"));
    let utf16: Vec<u8> = format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    for content in
        [text.clone().into(), text.replace('\n', "\r\n").into(), format!("\u{feff}{text}").into(), utf16]
    {
        let expected = "20:5 Invalid spec.servers[0].size: is 0, but must be a whole number from 1 to 200";
        assert_eq!(diagnostics(content), [expected]);
    }
}

#[test]
fn a_missing_field_is_reported_where_it_belongs() {
    assert_eq!(
        diagnostics(CLUSTER.replace("    size: 3\n", "")),
        ["12:5 Invalid spec.servers[0].size: is required"]
    );
}

#[test]
fn an_export_in_json_with_other_kinds_is_valid() {
    let mut exported = cluster(&[]);
    exported["status"] = json!({ "size": 3, "phase": "Running" });
    exported["metadata"]["managedFields"] = json!([{ "fieldsV1": { "f:spec": {} } }]);
    let other = json!({ "apiVersion": "v1", "kind": "Service", "spec": { "image": 1 } });
    let list = json!({ "apiVersion": "v1", "kind": "List", "items": [exported, other] });
    let validation =
        validate(&[File { name: "f".into(), content: format!("{list:#}").replace("  ", "\t").into() }]);
    assert_eq!((validation.diagnostics, validation.objects, validation.clusters), (vec![], 2, 1));
}

#[test]
fn items_of_a_list_and_merged_keys_are_checked() {
    let list = "kind: List\nitems:\n- &b {apiVersion: couchbase.com/v2, kind: CouchbaseBucket, metadata: {name: a}}\n\
                - <<: *b\n  metadata: {name: b}\n  spec: {autoCompaction: {timeWindow: {start: 02:00}}, ioPriorty: low}\n";
    let expected = [
        "6:10 NotActedOn spec.autoCompaction: Ballast does not act on this yet",
        "6:56 Invalid spec.ioPriorty: unknown field; did you mean ioPriority?",
    ];
    assert_eq!(diagnostics(list), expected);
}

#[test]
fn a_wrong_kind_or_version_is_not_passed_over() {
    assert_eq!(
        diagnostics(CLUSTER.replace("CouchbaseCluster", "CouchBaseCluster")),
        [
            r#"2:1 Invalid kind: "CouchBaseCluster" is not a kind of couchbase.com/v2; did you mean CouchbaseCluster?"#
        ]
    );
    assert_eq!(
        diagnostics(CLUSTER.replace("/v2", "/v1")),
        [r#"1:1 Invalid apiVersion: is "couchbase.com/v1", but must be couchbase.com/v2"#]
    );
    assert_eq!(diagnostics("kind: Secret"), ["1:1 Invalid apiVersion: is required, as text"]);
}

#[test]
fn buckets_in_any_file_of_the_same_namespace_must_fit_the_data_quota() {
    let errors = |bucket: &str| {
        let files = [CLUSTER.into(), format!("{bucket}spec: {{memoryQuota: 300Mi}}")];
        let validation = validate(&files.map(|text| File { name: "f".into(), content: text.into() }));
        validation.diagnostics.into_iter().map(|found| found.message).collect::<Vec<_>>()
    };
    assert_eq!(errors(BUCKET), ["is 256Mi, but the selected buckets need 300Mi"]);
    assert_eq!(errors(&BUCKET.replace("name: b", "name: b, namespace: other")), [""; 0]);
}

#[test]
fn a_bucket_that_no_cluster_selects_gets_a_warning() {
    let found = diagnostics(format!("{BUCKET}---\n{}", CLUSTER.replace("managed: true", "managed: false")));
    assert!(
        found.len() == 1 && found[0].starts_with("3:1 NotActedOn metadata.labels: no cluster"),
        "{found:?}"
    );
}

#[test]
fn a_faulty_secret_is_reported_without_its_content() {
    let faults = [
        "stringData: {username: a, password: hush}",
        "stringData: {username: a, password: 4711471147114711471147114711}",
        "data: {username: YQ==, password: hush-hush}",
        "stringData: {username: a, password: *hush}",
        "stringData: {username: a, password: !!int hush}",
        "stringData: {username: a, password: !hush!hush x}",
        "stringData: {username: a, password: \"hush\\hush\"}",
        "stringData: {username: a, password: hush, password: hush}",
        "stringData:\n  username: a\n  password: hush: hush",
        "stringData:\n  username: a\n  password: {hush, hush}",
        "stringData:\n  username: a\n  password: 'hush",
    ];
    for fault in faults {
        let found = diagnostics(format!(
            "{CLUSTER}---\napiVersion: v1\nkind: Secret\nmetadata: {{name: admin}}\n{fault}"
        ));
        assert!(
            found.len() == 1 && !found[0].contains("hush") && !found[0].contains("4711"),
            "{fault}: {found:?}"
        );
    }
}

#[test]
fn input_past_a_limit_is_refused() {
    let aliases: String =
        (1..12).map(|n| format!("a{n}: &a{n} [{}]\n", format!("*a{},", n - 1).repeat(9))).collect();
    let inputs = [
        ("- ".repeat(100_000), "limit of 64 levels"),
        ("[".repeat(100_000), "limit"),
        (format!("a0: &a0 x\n{aliases}"), "limit of 250000 values"),
        ("---\n".repeat(10_001), "limit of 10000 documents"),
    ];
    for (input, expected) in inputs {
        let main_sized = thread::Builder::new().stack_size(8 << 20);
        let found = main_sized.spawn(|| diagnostics(input)).unwrap().join().unwrap();
        assert!(found.len() == 1 && found[0].contains(expected), "{expected}: {found:?}");
    }
}
