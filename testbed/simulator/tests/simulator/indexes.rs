//! Where indexes are, and what loses them.

use ballast_simulator::{BucketTruth, Delays, IndexRefusal, Membership};
use serde_json::json;

use crate::lab::{Lab, host, otp};

/// Nodes 1 and 2 run `services`. Index `single` is on node 1, and `double` on both.
fn indexed(services: &str) -> Lab {
    let mut lab = Lab::new(3, "7.6.8", Delays::default());
    lab.build(&[(0, "kv"), (1, services), (2, services)], Some(1));
    for (name, replicas) in [("single", 0), ("double", 1)] {
        lab.world.create_index(lab.ids[&0], "default", name, replicas).unwrap();
    }
    lab
}

fn bucket(lab: &Lab) -> BucketTruth {
    lab.truth().buckets.swap_remove(0)
}

fn holders(lab: &Lab) -> Vec<Vec<String>> {
    bucket(lab).indexes.into_iter().map(|index| index.nodes).collect()
}

#[test]
fn each_copy_has_a_node_and_a_row_of_its_own() {
    let mut lab = indexed("index");
    let status = lab.get(0, "/indexStatus");
    let rows = status["indexes"].as_array().unwrap().iter().map(|row| json!([row["index"], row["hosts"]]));
    let expected = [("single", "n1.cb:8091"), ("double", "n2.cb:8091"), ("double (replica 1)", "n1.cb:8091")];
    assert_eq!(rows.collect::<Vec<_>>(), expected.map(|(name, host)| json!([name, [host]])));
    assert_eq!(
        lab.world.create_index(lab.ids[&0], "default", "triple", 2),
        Err(IndexRefusal::TooFewIndexNodes)
    );
}

#[test]
fn a_rebalance_moves_indexes_and_loses_them_only_with_the_last_index_node() {
    let mut lab = indexed("index");
    lab.rebalance(0, &[1]);
    assert_eq!(holders(&lab), [[host(2)], [host(2)]]);
    assert!(bucket(&lab).indexes_lost.is_empty());
    lab.rest();
    lab.rebalance(0, &[2]);
    assert_eq!(bucket(&lab).indexes_lost, ["single", "double"]);
}

#[test]
fn a_failover_loses_an_index_without_a_replica_and_a_rebalance_repairs_the_other() {
    let mut lab = indexed("index");
    lab.post(0, "/controller/failOver", &format!("otpNode={}", otp(&[1])));
    assert_eq!(holders(&lab), [[host(2)]]);
    lab.boot_and_wait(&[3]);
    lab.add(0, 3, "index");
    lab.rebalance(0, &[]);
    assert_eq!(holders(&lab), [[host(2), host(3)]]);
    assert_eq!(bucket(&lab).indexes_lost, ["single"]);
}

#[test]
fn auto_failover_spares_the_last_copy_of_an_index_unless_it_is_on_a_data_node() {
    for (services, dead, failed_over, lost) in
        [("index", 1, false, 0), ("index", 2, true, 0), ("kv,index", 1, true, 1)]
    {
        let mut lab = indexed(services);
        lab.kill(dead);
        lab.pass(200_000);
        let membership = lab.truth().members[usize::from(dead)].membership;
        assert_eq!(membership == Membership::InactiveFailed, failed_over, "{services} {dead}");
        assert_eq!(bucket(&lab).indexes_lost.len(), lost, "{services} {dead}");
        assert_eq!(lab.get(0, "/logs").to_string().contains("unsafe for service index"), !failed_over);
    }
}
