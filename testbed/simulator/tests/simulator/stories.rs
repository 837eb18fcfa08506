//! The cluster on which each recording was made, and where the simulator knowingly differs from it.

use ballast_simulator::{Delays, Fault, Millis};

use crate::lab::{ALL, Lab, otp};
use crate::replay::{Difference, exchanges, play};

const KV: &str = "kv";
const INDEX: &str = "index,n1ql";

const RACE: &str = "one failover of a healthy node was counted as incomplete, and the cause is not known";

#[rustfmt::skip]
const KNOWN_DIFFERENCES: &[Difference] = &[
    ("add-node", 3.9..=4.0, 1, "answer", "the short name resolved on the recording machine; here it does not"),
    ("auto-failover-network-cut", 88.4..=88.5, 1, "", "a reconnected node catches up at once, not in 0.6 s"),
    ("auto-failover-two-together-no-bucket", 4.7..=4.8, 1, "status", "the kills were noted after the second one"),
    ("ejected-node", 0.7..=0.8, 1, "members", "an ejected node closes its port at once, not after 0.1 s"),
    ("failover-hard-full-recovery", 13.0..=23.0, 10, "counter failover_complete|counter failover_incomplete", RACE),
    ("init-cluster-init", 0.6..=0.6, 1, "", "anonymous access ends at once; the real server's cache let one more in"),
    ("node-restart", 0.0..=0.1, 1, "answer", "the kill was noted 0.3 s after it began"),
    ("quorum-lost-unsafe-failover", 158.0..=194.0, 3, "answer", "a forced-out node gives no sporadic 500s"),
    ("two-nodes-one-dead", 36.0..=37.0, 1, "duration", "no quorum is always found out in 15 s; here it took 23 s"),
    ("two-nodes-one-dead", 75.0..=76.0, 1, "duration", "unsafe failover takes 1 s, as in the other two recordings, not 15 s"),
];

/// The exchanges that are not compared: how their paths start, how many there are, and why.
#[rustfmt::skip]
const UNCHECKED: &[(&str, usize, &str)] = &[
    ("/logs", 2, "these two listings hold only notices of nodes starting, which are not logged here"),
    ("/node/controller/doJoinCluster", 2, "not modelled; the join that succeeds is replayed as addNode"),
    ("/pools/default?", 5, "long polls with a real etag have a test of their own"),
    ("/poolsStreaming/|/pools/default/nodeServicesStreaming", 3, "a response cannot be a stream"),
    ("/pools/default/b/|/pools/default/buckets/default/nodes", 3, "bucket documents for data clients are not modelled"),
    ("/pools/default/terseClusterInfo?all=true", 1, "the long form is not modelled"),
    ("/pools/default/trustedCAs|/pools/default/certificates", 2, "certificates are not modelled"),
    ("/settings/|/internalSettings", 11, "alerts, query, views, audit, passwords, LDAP, logs, metrics, licence, internals"),
    ("/", 1, "there is no web console"),
];

/// Each story checks the counts of its known differences, so this sum is what the replay finds.
fn check_agreement(recordings: &[&str]) {
    let all: Vec<_> = recordings.iter().flat_map(|name| exchanges(&name.replace('_', "-"))).collect();
    let mut counts = vec![0; UNCHECKED.len()];
    for (path, _) in all.iter().filter(|(_, compared)| !compared) {
        let covers =
            |(starts, ..): &(&str, usize, &str)| starts.split('|').any(|start| path.starts_with(start));
        counts[UNCHECKED.iter().position(covers).unwrap()] += 1;
    }
    assert_eq!(counts, UNCHECKED.iter().map(|(_, count, _)| *count).collect::<Vec<_>>());
    let (unchecked, differing): (usize, usize) =
        (counts.iter().sum(), KNOWN_DIFFERENCES.iter().map(|known| known.2).sum());
    let agreeing = all.len() - unchecked - differing;
    println!("{agreeing} of {} exchanges agree", all.len());
    println!("{differing} differ:");
    KNOWN_DIFFERENCES.iter().for_each(|(name, _, count, _, why)| println!("{count:4} {name}: {why}"));
    println!("{unchecked} are not compared:");
    UNCHECKED.iter().for_each(|(paths, count, why)| println!("{count:4} {paths}: {why}"));
    assert_eq!(all.len(), 1_368);
    assert!(agreeing * 100 >= all.len() * 95);
}

struct Story(Lab);

/// Uninitialised nodes.
fn fresh(nodes: &[u8]) -> Story {
    let mut lab = Lab::new(1, "7.6.8", Delays::default());
    lab.boot_and_wait(nodes);
    Story(lab)
}

/// A balanced cluster with auto-failover off, beside uninitialised `spares`.
fn mixed(members: &[(u8, &str)], replicas: Option<u8>, spares: &[u8]) -> Story {
    fresh(spares).then(|lab| {
        lab.world.set_vbuckets(128);
        lab.build(members, replicas);
        lab.post(members[0].0, "/settings/autoFailover", "enabled=false");
    })
}

/// The same, of data nodes.
fn data(members: &[u8], replicas: Option<u8>, spares: &[u8]) -> Story {
    mixed(&members.iter().map(|node| (*node, KV)).collect::<Vec<_>>(), replicas, spares)
}

/// Three data nodes and one for index and query, without a bucket.
fn four_nodes() -> Story {
    mixed(&[(0, KV), (1, KV), (2, KV), (3, INDEX)], None, &[])
}

fn five_nodes(replicas: Option<u8>) -> Story {
    data(&[0, 1, 2, 3, 4], replicas, &[])
}

impl Story {
    fn then(mut self, prepare: impl FnOnce(&mut Lab)) -> Self {
        prepare(&mut self.0);
        self.0.rest();
        self
    }

    fn slow(self, extra: Millis) -> Self {
        self.then(|lab| lab.world.inject(ALL, Fault::SlowRebalance { extra }))
    }

    /// Earlier scenarios on the recorded cluster had raised the uid of the bucket's manifest.
    fn with_manifest(self, uid: u8) -> Self {
        self.then(|lab| {
            (1..uid)
                .for_each(|n| _ = lab.post(0, "/pools/default/buckets/default/scopes", &format!("name=s{n}")))
        })
    }

    fn at_full_speed(self) -> Self {
        self.then(|lab| lab.world.clear_faults(ALL))
    }

    #[track_caller]
    fn plays(mut self, recording: &str) -> Self {
        let complaints = play(&mut self.0, recording, KNOWN_DIFFERENCES);
        assert!(complaints.is_empty(), "\n{}", complaints.join("\n"));
        self.then(|_| {})
    }
}

macro_rules! recordings {
    ($($name:ident: $story:expr;)*) => {
        $(#[test] fn $name() { $story.plays(&stringify!($name).replace('_', "-")); })*

        #[test]
        fn at_least_95_percent_of_all_exchanges_agree() {
            check_agreement(&[$(stringify!($name)),*]);
        }

        #[test]
        fn every_recording_is_played() {
            let folder = std::fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/recordings")).unwrap();
            let files = folder.filter(|file| file.as_ref().unwrap().path().extension().unwrap() == "jsonl");
            assert_eq!(files.count(), [$(stringify!($name)),*].len());
        }
    };
}

recordings! {
    fresh_node: fresh(&[0, 1, 3]);
    init_cluster_init: fresh(&[0, 1]);
    init_step_by_step: fresh(&[1]);
    auth: data(&[0], None, &[]);
    settings: fresh(&[0]).then(|lab| lab.initialise(0, KV));
    long_poll_and_streaming: four_nodes();

    add_node: data(&[0], None, &[1, 2, 3]).then(|lab| {
        lab.initialise(1, "kv,index,n1ql");
        lab.post(0, "/pools/default", "indexMemoryQuota=7000");
    });
    add_node_concurrent: Story(Lab::new(1, "7.6.8", Delays { join: 20_000, ..Delays::default() })).then(|lab| {
        lab.build(&[(0, KV), (3, INDEX)], None);
        lab.boot_and_wait(&[1, 2]);
    });
    add_node_client_gives_up: data(&[0, 1, 2], None, &[3]);
    add_node_without_services: data(&[0, 1], None, &[2]);
    eject_node: data(&[0], None, &[1, 2, 3]).then(|lab| {
        [(1, KV), (2, KV), (3, INDEX)].into_iter().for_each(|(node, services)| lab.add(0, node, services));
    });
    ejected_node: four_nodes();

    rebalance_no_bucket: mixed(&[(0, KV), (3, INDEX)], None, &[1, 2]).then(|lab| {
        lab.add(0, 1, KV);
        lab.add(0, 2, KV);
    });
    rebalance_in: data(&[0, 1, 2], Some(1), &[3]);
    rebalance_swap: data(&[0, 1, 2, 3], Some(1), &[4]);
    rebalance_while_running: data(&[0, 1, 2, 3], Some(1), &[4]).with_manifest(7).slow(8_000);
    rebalance_stop: data(&[0, 1, 2, 3], Some(1), &[4]);
    rebalance_node_killed: data(&[0, 1, 2], Some(1), &[4]).then(name_spare).slow(16_000);
    rebalance_dead_node:
        data(&[0, 1, 2], Some(1), &[4]).then(name_spare).slow(16_000).plays("rebalance-node-killed").at_full_speed()
            .with_manifest(8);
    rebalance_not_ready: data(&[0, 1, 2], Some(1), &[4]);
    rebalance_service_failure: four_nodes();

    failover_no_bucket: four_nodes();
    failover_graceful_delta_recovery: data(&[0, 1, 2, 4], Some(1), &[]);
    failover_hard_full_recovery: data(&[0, 1, 2, 4], Some(1), &[]);
    failover_hard_data_loss: data(&[0, 1, 2, 4], Some(1), &[]);

    auto_failover_one_after_the_other: five_nodes(Some(2));
    auto_failover_two_together: five_nodes(Some(2));
    auto_failover_two_together_one_replica: five_nodes(Some(1)).then(|lab| {
        lab.post(0, "/pools/default/buckets/default", "ramQuota=128&compressionMode=active&evictionPolicy=fullEviction");
    });
    auto_failover_two_together_no_bucket: five_nodes(None);
    auto_failover_kv_and_index_together: mixed(&[(0, KV), (1, KV), (2, KV), (3, INDEX), (4, INDEX)], Some(1), &[]);
    auto_failover_network_cut: data(&[1, 0, 2], Some(1), &[]);
    auto_failover_during_rebalance: five_nodes(Some(2)).slow(24_000);

    orchestrator_killed: five_nodes(Some(2));
    orchestrator_lost_mid_rebalance: data(&[1, 0, 2], Some(1), &[]).slow(16_000);
    quorum_lost_unsafe_failover: five_nodes(Some(2));
    unsafe_failover_node_returns: data(&[0, 1, 2], Some(1), &[]);
    two_nodes_one_dead: data(&[0, 1, 5], Some(1), &[2]).then(|lab| {
        lab.post(0, "/controller/failOver", &format!("otpNode={}", otp(&[5])));
        lab.post(0, "/controller/ejectNode", &format!("otpNode={}", otp(&[5])));
    });

    node_restart: data(&[0, 1, 2, 4], Some(1), &[]);
    node_restart_new_address: five_nodes(Some(1));
    node_returns_empty: data(&[0, 1, 2, 4], Some(1), &[]);
    cluster_restart: data(&[0, 1, 2], Some(1), &[]);

    buckets: data(&[0, 1, 2], None, &[]);
    bucket_1024_vbuckets: data(&[0, 1], None, &[2]).then(|lab| lab.world.set_vbuckets(1024));
    collections: data(&[0, 1, 2], Some(1), &[]);

    rbac: four_nodes();
    server_groups: four_nodes();
    alternate_addresses: four_nodes().plays("server-groups").then(|lab| _ = lab.rebalance(0, &[]));
}

#[test]
fn the_replay_notices_a_server_that_acts_otherwise() {
    let complains = |mut story: Story, recording, about: &str| {
        play(&mut story.0, recording, KNOWN_DIFFERENCES).iter().any(|complaint| complaint.contains(about))
    };
    assert!(complains(five_nodes(Some(1)), "auto-failover-two-together", "members"));
    assert!(complains(data(&[0, 1, 2, 3], Some(1), &[4]), "rebalance-not-ready", "answer"));
    assert!(complains(data(&[0, 1, 2, 4], Some(2), &[]), "failover-hard-data-loss", "any lost"));
}

/// The spare node had been a member before, so joining does not rename it.
fn name_spare(lab: &mut Lab) {
    lab.post(4, "/node/controller/rename", "hostname=n4.cb");
}
