use ballast_model::*;

use super::world::World;

fn pending_on(provisions: bool, volumes: &[(&str, &str, u64)]) -> World {
    let mut world = World::applied(3, true, "1");
    world.new_pods =
        Some((PodPhase::Unschedulable { message: "no volumes to bind".into() }, ClaimState::Pending));
    let volume = |&(name, class, mib): &(&str, &str, u64)| Volume {
        name: name.into(),
        class: Some(class.into()),
        size_bytes: mib << 20,
    };
    world.cluster.storage = Storage::Known {
        classes: vec![StorageClass { name: "local-storage".into(), provisions }],
        free_volumes: volumes.iter().map(volume).collect(),
    };
    world.run_for(0);
    world
}

#[test]
fn a_volume_of_the_wrong_class_is_named_at_once() {
    assert_eq!(
        pending_on(false, &[("pv", "gp2", 1024)]).report.summary,
        "3 nodes wanted, 0 ready, 3 pods: claim cb-0000-default-00 asks for class local-storage; \
         the only free volume, pv, has class gp2, and 3 are needed; the class has no provisioner"
    );
}

#[test]
fn small_volumes_and_too_few_are_told_apart() {
    let evidence =
        |mib| pending_on(false, &[("a", "local-storage", mib)]).finding(Code::NoVolume).evidence.clone();
    assert!(evidence(512).contains("1 free volume, 0 of them of 1Gi or more, and 3 are needed"));
    assert!(evidence(1024).contains("1 free volume, 1 of them of 1Gi or more, and 3 are needed"));
}

#[test]
fn a_claim_that_can_still_be_satisfied_is_only_a_wait() {
    let enough = [("a", "local-storage", 1024), ("b", "local-storage", 1024), ("c", "local-storage", 2048)];
    for world in [pending_on(true, &[]), pending_on(false, &enough)] {
        assert_eq!((world.report.phase, world.report.waits.len()), (Phase::Working, 3));
    }
}

#[test]
fn a_closed_port_is_a_wait_first_and_then_a_finding() {
    let mut world = World::applied(3, true, "1");
    world.new_pods = Some((PodPhase::Running { since: world.now }, ClaimState::Bound));
    world.run_for(40);
    let summary = "3 nodes wanted, 0 ready, 3 pods: pod cb-0000 is running but 8091 does not answer (connection refused)";
    assert_eq!((world.report.phase, world.report.summary.as_str()), (Phase::Working, summary));
    world.run();
    assert_eq!(world.finding(Code::PodUnreachable).object, "cb-0000");
    (0..3).for_each(|number| world.revive(number));
    world.run();
    assert_eq!(world.report.phase, Phase::Settled);
}

#[test]
fn an_invalid_manifest_changes_nothing_and_repairs_go_on() {
    let mut world = World::healthy(3, true, 1);
    world.cluster.wanted.spec = None;
    world.cluster.wanted.problems.push(Problem {
        kind: ProblemKind::Invalid,
        object: "CouchbaseCluster/cb".into(),
        field: "spec.servers[0].volumeMounts.default".into(),
        message: "no claim template is named couchbase".into(),
    });
    world.delete_pod(0);
    world.run();
    assert_eq!(world.take_transcript(), "create pod cb-0000");
    assert!(
        world.finding(Code::InvalidManifest).evidence.contains("volumeMounts.default: no claim template")
    );
}

#[test]
fn claims_of_unknown_origin_are_never_initialised_over() {
    let mut world = World::healthy(3, true, 1);
    world.cluster.ledger = LedgerState::Absent;
    world.cluster.facts.values_mut().for_each(|facts| facts.pod = None);
    world.run();
    assert_eq!(world.take_transcript(), "");
    assert!(world.finding(Code::LeftoverMembers).evidence.contains("claim cb-0000-default-00"));
}

#[test]
fn no_pod_is_made_before_the_admin_secret_exists() {
    let mut world = World::applied(3, true, "1");
    world.cluster.admin_secret = AdminSecret::Missing { name: "auth".into() };
    world.run();
    assert_eq!(
        (world.pods_peak, world.finding(Code::AdminSecretUnusable).object.as_str()),
        (0, "Secret/auth")
    );
}

#[test]
fn a_pod_that_stays_terminating_becomes_a_finding_though_it_still_answers() {
    let mut world = World::healthy(3, true, 1);
    let pod = world.facts(1).pod.as_mut().unwrap();
    (pod.terminating, pod.host) = (true, Some("host-1".into()));
    world.run_for(299);
    assert_eq!(world.report.phase, Phase::Working);
    world.run_for(301);
    assert_eq!(world.finding(Code::Stalled).evidence, "pod cb-0001 is terminating on host host-1");
}

#[test]
fn a_claim_that_is_being_deleted_is_named_while_its_data_can_be_saved() {
    let mut world = World::healthy(1, true, 0);
    world.facts(0).claims[0].state = ClaimState::Deleting;
    world.run();
    assert_eq!(world.finding(Code::ClaimDoomed).object, "claim cb-0000-default-00");
    world.set_sidecar(true);
    world.approve();
    world.run();
    assert_eq!(world.report.phase, Phase::Settled);
}

#[test]
fn a_repair_that_is_held_up_says_how_much_data_has_no_replica() {
    let mut world = World::healthy(3, false, 1);
    world.new_pods = Some((PodPhase::Unschedulable { message: "full".into() }, ClaimState::Bound));
    world.delete_pod(1);
    world.run();
    let evidence = "20 vBuckets of bucket orders have no replica, as the repair of cb-0001 is held up";
    assert_eq!(world.finding(Code::ReplicasMissing).evidence, evidence);
}

#[test]
fn a_shrink_that_leaves_no_room_for_replicas_says_so_before_and_after() {
    let mut world = World::healthy(3, true, 2);
    world.resize(1);
    world.run();
    let effects: Vec<_> = world.plan(PlanState::Pending).effects.iter().map(Effect::to_string).collect();
    assert!(
        effects.iter().any(|effect| effect.starts_with("bucket orders: replicas held 2 → 0")),
        "{effects:?}"
    );
    world.approve();
    world.run();
    assert_eq!(world.report.phase, Phase::Settled);
    assert_eq!(
        world.finding(Code::ReplicasMissing).evidence,
        "bucket orders asks for 2 replicas, and 1 data node can hold 0"
    );
}
