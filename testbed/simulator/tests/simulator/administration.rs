//! Settings, users and server groups, where no recording shows them.

use ballast_simulator::{Delays, Reply};
use serde_json::json;

use crate::claims::cluster;
use crate::lab::{Lab, otp};

#[test]
fn every_call_of_the_official_operator_is_answered() {
    let mut lab = Lab::new(1, "7.6.8", Delays::default());
    lab.boot_and_wait(&[0]);
    lab.post(0, "/node/controller/enableExternalListener", "afamily=ipv4&nodeEncryption=off");
    lab.post(0, "/node/controller/setupNetConfig", "afamily=ipv4&afamilyOnly=false&nodeEncryption=off");
    lab.post(0, "/nodes/self/controller/settings", "path=/mnt/data&index_path=/mnt/index");
    lab.initialise(0, "kv,index");
    lab.post(0, "/settings/dataService", "minReplicasCount=0");
    lab.post(0, "/settings/security", "tlsMinVersion=tlsv1.2&cipherSuites=[]&uiSessionTimeout=");
    let settings = "analytics autoCompaction autoFailover clientCertAuth dataService indexes security stats";
    let pool = "buckets/ nodeServices settings/memcached/global stats/range/couch_docs_actual_disk_size/avg \
                stats/range/index_total_disk_size/avg tasks terseClusterInfo";
    for (folder, names) in [("/settings", settings), ("/pools/default", pool)] {
        for name in names.split(' ') {
            assert_eq!(lab.call(0, "GET", &format!("{folder}/{name}"), "").status, 200, "{name}");
        }
    }
}

#[test]
fn security_settings_are_written_all_or_not_at_all() {
    let mut lab = cluster("7.6.8", 1, None);
    let refusal = lab.call(0, "POST", "/settings/security", "tlsMinVersion=tlsv1.3&nope=1");
    assert_eq!(refusal.body, json!({ "errors": ["Unknown key nope"] }).to_string());
    assert_eq!(lab.get(0, "/settings/security")["tlsMinVersion"], "tlsv1.2");
    lab.post(0, "/settings/security", "tlsMinVersion=tlsv1.3");
    assert_eq!(lab.get(0, "/settings/security")["tlsMinVersion"], "tlsv1.3");
}

#[test]
fn node_encryption_needs_auto_failover_off_and_comes_before_an_encryption_level() {
    let mut lab = cluster("7.6.8", 1, None);
    assert_eq!(lab.call(0, "POST", "/node/controller/setupNetConfig", "nodeEncryption=on").status, 400);
    assert_eq!(lab.call(0, "POST", "/settings/security", "clusterEncryptionLevel=all").status, 400);
    lab.post(0, "/settings/autoFailover", "enabled=false");
    lab.post(0, "/node/controller/setupNetConfig", "nodeEncryption=on");
    lab.post(0, "/node/controller/disableUnusedExternalListeners", "");
    lab.post(0, "/settings/security", "clusterEncryptionLevel=all");
    let pool = lab.get(0, "/pools/default");
    assert_eq!(pool["clusterEncryptionLevel"], "all");
    assert_eq!(pool["nodes"][0]["externalListeners"], json!([{ "afamily": "inet", "nodeEncryption": true }]));
    assert_eq!(lab.call(0, "POST", "/node/controller/setupNetConfig", "nodeEncryption=off").status, 400);
}

#[test]
fn a_bucket_below_the_least_number_of_replicas_is_refused() {
    let mut lab = cluster("7.6.8", 1, None);
    lab.post(0, "/settings/dataService", "minReplicasCount=1");
    let refusal = lab.call(0, "POST", "/pools/default/buckets", "name=b&ramQuota=100&replicaNumber=0");
    assert!(refusal.body.contains("equal to or greater than 1"), "{refusal:?}");
}

#[test]
fn a_user_who_changes_password_leaves_the_administrators_alone() {
    let mut lab = cluster("7.6.8", 1, None);
    lab.call(0, "PUT", "/settings/rbac/users/local/u", "password=secret1&roles=ro_admin");
    let mut status = |method, path, form, login| {
        let request = lab.send(0, method, path, form, login);
        let Some(Reply::Response(response)) = lab.take_reply(request) else { panic!("{path} waits") };
        response.status
    };
    assert_eq!(status("POST", "/controller/changePassword", "password=secret2", "u:secret1"), 200);
    let logins = ["u:secret1", "u:secret2", "password"];
    assert_eq!(logins.map(|login| status("GET", "/pools/default", "", login)), [401, 200, 200]);
}

#[test]
fn moving_a_data_node_to_another_group_calls_for_a_rebalance() {
    let mut lab = cluster("7.6.8", 2, Some(1));
    lab.post(0, "/pools/default/serverGroups", "name=b");
    let mut list = lab.get(0, "/pools/default/serverGroups");
    for node in [0, 1] {
        list["groups"][usize::from(node)]["nodes"] = json!([{ "otpNode": otp(&[node]) }]);
    }
    assert_eq!(lab.call(0, "PUT", list["uri"].as_str().unwrap(), &list.to_string()).status, 200);
    assert_eq!(lab.get(0, "/pools/default")["bucketsNeedRebalance"][0]["code"], "map_needs_rebalance");
    lab.rebalance(0, &[]);
    lab.rest();
    assert!(lab.truth().balanced);
}
