//! Steps, against a scripted cluster.

use ballast_model::{
    Activity, ConfigObject, Loss, Moves, RebalanceCounters, Recovery, RefusalKind, Service, Step, Values,
};
use serde_json::json;

use super::{
    member, otp_node,
    scripted::{Call, Mode, Reply, Script, Scripted, reply, targets, view, with_intent},
};
use crate::{Context, Failure, StoragePaths, Targets, Watcher};

fn values(pairs: &[(&str, &str)]) -> Values {
    pairs.iter().map(|&(param, value)| (param.into(), value.into())).collect()
}

fn context() -> Context {
    Context {
        config: [
            (ConfigObject::Pool, values(&[("clusterName", "a&b"), ("memoryQuota", "512")])),
            (ConfigObject::Indexes, values(&[("storageMode", "plasma")])),
        ]
        .into(),
        services: [Service::Data, Service::Query].into(),
        paths: StoragePaths { data: Some("/data".into()), ..StoragePaths::default() },
    }
}

async fn scripted(on_post: fn(&mut Script, &Call) -> Reply) -> Scripted {
    let server = Scripted::start().await;
    server.edit(|script| script.on_post = on_post);
    server
}

/// The repeat must succeed too, and the caller checks that it sent nothing.
async fn perform_twice(watcher: &Watcher, step: Step) {
    for _ in 0..2 {
        assert_eq!(watcher.perform(&step, &context()).await, Ok(()));
    }
}

async fn failure_of(watcher: &Watcher, step: Step) -> (RefusalKind, String) {
    let Failure { kind, message } = watcher.perform(&step, &context()).await.unwrap_err();
    (kind, message)
}

fn provision(script: &mut Script, call: &Call) -> Reply {
    if ["/clusterInit", "/settings/web"].contains(&call.path.as_str()) {
        script.cluster.nodes = [(3, ("active", "healthy"))].into();
        script.modes.insert(3, Mode::Member);
    }
    reply(200, "")
}

fn join(script: &mut Script) {
    script.cluster.nodes.insert(3, ("inactiveAdded", "healthy"));
    script.modes.insert(3, Mode::Member);
}

fn start_rebalance(script: &mut Script) {
    script.cluster.counters.insert("rebalance_start", 1);
    script.cluster.running = true;
}

fn rebalance_out(node: u32) -> Moves {
    Moves { incoming: Vec::new(), outgoing: vec![member(node)] }
}

#[tokio::test]
async fn a_node_is_named_and_initialised_in_one_call() {
    let server = scripted(provision).await;
    perform_twice(
        &server.watch(Targets { uuid: None, ..targets(4) }),
        Step::Initialise { member: member(3) },
    )
    .await;
    let expected = "3 /clusterInit hostname=3.svc&services=kv,n1ql&dataPath=/data&clusterName=a&b&memoryQuota=512\
                    &indexerStorageMode=plasma&username=admin&password=s3cr&t&port=SAME";
    assert_eq!(server.posts(), [expected]);
    let form = server.calls().into_iter().find_map(|call| call.form).unwrap();
    assert!(form.contains(&"password=s3cr&t".into()), "text stays inside its field");
}

#[tokio::test]
async fn a_node_of_release_7_0_is_initialised_step_by_step_with_the_credentials_last() {
    let server = scripted(provision).await;
    server.edit(|script| script.version = "7.0.5-7659-enterprise");
    perform_twice(
        &server.watch(Targets { uuid: None, ..targets(4) }),
        Step::Initialise { member: member(3) },
    )
    .await;
    let expected = [
        "3 /nodes/self/controller/settings path=/data",
        "3 /node/controller/rename hostname=3.svc",
        "3 /pools/default clusterName=a&b&memoryQuota=512",
        "3 /node/controller/setupServices services=kv,n1ql",
        "3 /settings/indexes storageMode=plasma",
        "3 /settings/web username=admin&password=s3cr&t&port=SAME",
    ];
    assert_eq!(server.posts(), expected);
}

#[tokio::test]
async fn a_cluster_that_has_a_uuid_is_never_initialised_again() {
    let server = scripted(provision).await;
    let (kind, _) = failure_of(&server.watch(targets(4)), Step::Initialise { member: member(3) }).await;
    assert_eq!((kind, server.posts().len()), (RefusalKind::Rejected, 0));
}

#[tokio::test]
async fn a_join_survives_lost_replies_and_never_offers_the_real_password() {
    let server = scripted(|script, call| {
        if call.path == "/controller/addNode" {
            join(script);
            return None;
        }
        // The first change of paths restarts the node.
        reply(200, "").filter(|_| script.calls.iter().filter(|call| call.form.is_some()).count() > 1)
    })
    .await;
    perform_twice(&server.watch(targets(4)), Step::AddNode { member: member(3), via: member(1) }).await;
    let expected = [
        "3 /nodes/self/controller/settings path=/data",
        "3 /nodes/self/controller/settings path=/data",
        "1 /controller/addNode hostname=3.svc&services=kv,n1ql&user=ballast&password=blank-nodes-only",
    ];
    assert_eq!(server.posts(), expected);
}

#[tokio::test]
async fn a_node_that_is_not_blank_is_not_added() {
    let server = Scripted::start().await;
    server.set(3, Mode::Says(reply(401, "")));
    let failure =
        failure_of(&server.watch(targets(4)), Step::AddNode { member: member(3), via: member(0) }).await;
    assert_eq!((failure.1.as_str(), server.posts().len()), ("cb-example-0003 is not blank", 0));
}

#[tokio::test]
async fn a_refused_join_is_reported_in_the_server_s_words() {
    let server = scripted(|_, call| match call.node {
        3 => reply(200, ""),
        _ => reply(400, json!(["Failed to connect. Unable to resolve IPv4 address"])),
    })
    .await;
    let failure =
        failure_of(&server.watch(targets(4)), Step::AddNode { member: member(3), via: member(0) }).await;
    assert_eq!(
        failure,
        (RefusalKind::NameUnresolved, "Failed to connect. Unable to resolve IPv4 address".into())
    );
}

#[tokio::test]
async fn a_failover_names_its_members_in_one_call_to_one_that_stays() {
    let members = vec![member(0), member(1)];
    let server = scripted(|script, _| {
        script.cluster.nodes.extend([0, 1].map(|node| (node, ("inactiveFailed", "healthy"))));
        reply(400, "Inactive server given.")
    })
    .await;
    let watcher = server.watch(targets(3));
    perform_twice(
        &watcher,
        Step::FailOver { members: members.clone(), forced: false, loss: Loss::default() },
    )
    .await;

    server.edit(|script| {
        script.on_post = |script, _| {
            script.cluster.nodes.retain(|&node, _| node == 2);
            reply(200, "")
        };
    });
    perform_twice(&watcher, Step::FailOver { members, forced: true, loss: Loss::default() }).await;
    let call = "2 /controller/failOver otpNode=ns_1@0.svc&otpNode=ns_1@1.svc";
    assert_eq!(server.posts(), [call.into(), format!("{call}&allowUnsafe=true")]);
}

#[tokio::test]
async fn recovery_and_ejection_are_confirmed_from_the_node_list() {
    let server = scripted(|script, call| {
        match call.path.as_str() {
            "/controller/setRecoveryType" => {
                script.cluster.nodes.insert(2, ("inactiveAdded/delta", "healthy"))
            }
            _ => script.cluster.nodes.remove(&2),
        };
        reply(500, "")
    })
    .await;
    server.edit(|script| {
        script.cluster.nodes.extend([(2, ("inactiveFailed", "healthy")), (1, ("inactiveAdded", "healthy"))])
    });
    let watcher = server.watch(targets(3));
    perform_twice(&watcher, Step::Recover { member: member(2), recovery: Recovery::Delta }).await;
    perform_twice(&watcher, Step::Eject { member: member(2) }).await;
    let expected = [
        "0 /controller/setRecoveryType otpNode=ns_1@2.svc&recoveryType=delta",
        "0 /controller/ejectNode otpNode=ns_1@2.svc",
    ];
    assert_eq!(server.posts(), expected);
}

#[tokio::test]
async fn a_rebalance_starts_once_however_the_server_replies() {
    let with_id: fn(&mut Script, &Call) -> Reply = |script, _| {
        start_rebalance(script);
        reply(200, json!({ "rebalance_id": "id" }))
    };
    let without_id: fn(&mut Script, &Call) -> Reply = |script, _| {
        start_rebalance(script);
        reply(200, "").filter(|_| script.level < 0x7_0006)
    };
    for (level, on_post) in [(0x7_0006, with_id), (0x7_0006, without_id), (0x7_0000, without_id)] {
        let server = scripted(on_post).await;
        server.edit(|script| {
            script.level = level;
            script.cluster.nodes.insert(2, ("inactiveAdded", "healthy"));
        });
        let watcher = server.watch(with_intent(targets(3), &rebalance_out(0), RebalanceCounters::default()));
        perform_twice(&watcher, Step::Rebalance { moves: rebalance_out(0) }).await;
        let call =
            "1 /controller/rebalance knownNodes=ns_1@0.svc,ns_1@1.svc,ns_1@2.svc&ejectedNodes=ns_1@0.svc";
        assert_eq!(server.posts(), [call]);
        assert_eq!(view(&watcher.refresh().await).unwrap().activity, Activity::Rebalancing { percent: 0 });
    }
}

#[tokio::test]
async fn an_empty_200_is_no_start_at_level_7_6_even_if_another_rebalance_has_begun() {
    let server = scripted(|script, _| {
        start_rebalance(script);
        reply(200, "")
    })
    .await;
    let (kind, _) = failure_of(&server.watch(targets(3)), Step::Rebalance { moves: rebalance_out(2) }).await;
    assert_eq!(kind, RefusalKind::Transient);
}

#[tokio::test]
async fn below_level_7_6_an_empty_200_is_a_start_only_if_exactly_one_began_with_our_nodes() {
    let none: fn(&mut Script, &Call) -> Reply = |_, _| reply(200, "");
    let two: fn(&mut Script, &Call) -> Reply = |script, _| {
        start_rebalance(script);
        script.cluster.counters.extend([("rebalance_start", 2), ("rebalance_stop", 1)]);
        reply(200, "")
    };
    let with_other_nodes: fn(&mut Script, &Call) -> Reply = |script, _| {
        start_rebalance(script);
        let tasks = json!([{
            "type": "rebalance", "subtype": "rebalance", "status": "running",
            "rebalanceId": "theirs", "nodesInfo": { "eject_nodes": [otp_node(1)] },
        }]);
        script.documents.insert("/pools/default/tasks", tasks);
        reply(200, "")
    };
    let attempts = [none, two, with_other_nodes].map(|on_post| async move {
        let server = scripted(on_post).await;
        // The nodes run 7.6.8: it is the level that counts.
        server.edit(|script| script.level = 0x7_0002);
        let step = Step::Rebalance { moves: rebalance_out(2) };
        let (kind, message) = failure_of(&server.watch(targets(3)), step).await;
        assert_eq!((kind, server.posts().len()), (RefusalKind::Transient, 1));
        assert_eq!(message, "the server accepted the request, and does not show its effect");
    });
    futures::future::join_all(attempts).await;
}

#[tokio::test]
async fn no_rebalance_is_sent_while_the_server_is_busy_or_does_not_say() {
    for task in [
        json!({ "type": "rebalance", "subtype": "rebalance", "status": "running" }),
        json!({ "type": "rebalance", "subtype": "gracefulFailover", "status": "running" }),
        json!({ "type": "rebalance", "status": "notRunning", "masterRequestTimedOut": true }),
    ] {
        let server = Scripted::start().await;
        server.edit(|script| script.documents.extend([("/pools/default/tasks", json!([task]))]));
        let step = Step::Rebalance { moves: rebalance_out(2) };
        let (_, message) = failure_of(&server.watch(targets(3)), step).await;
        assert!(message.starts_with("the server is busy"), "{message}");
        assert_eq!(server.posts().len(), 0);
    }
}

#[tokio::test]
async fn a_repeated_order_does_not_restart_a_rebalance_that_has_been_stopped() {
    for (started, expected) in [(1, Ok(())), (2, Err(RefusalKind::Transient))] {
        let server = Scripted::start().await;
        let counters = [("rebalance_start", started), ("rebalance_stop", started)];
        server.edit(|script| script.cluster.counters.extend(counters));
        let watcher = server.watch(with_intent(targets(3), &rebalance_out(2), RebalanceCounters::default()));
        let outcome = watcher.perform(&Step::Rebalance { moves: rebalance_out(2) }, &context()).await;
        assert_eq!((outcome.map_err(|failure| failure.kind), server.posts().len()), (expected, 0));
    }
}

#[tokio::test]
async fn a_failover_that_finds_no_quorum_is_neither_repeated_nor_forced() {
    let server = scripted(|_, _| reply(504, "Cannot safely perform a failover at the moment")).await;
    let step = Step::FailOver { members: vec![member(2)], forced: false, loss: Loss::default() };
    let (kind, _) = failure_of(&server.watch(targets(3)), step).await;
    assert_eq!(kind, RefusalKind::Transient);
    let forms: Vec<_> = server.calls().into_iter().filter_map(|call| call.form).collect();
    assert_eq!(forms, [[format!("otpNode={}", otp_node(2))]]);
}

#[tokio::test]
async fn a_member_of_another_cluster_is_not_taken_for_one_that_has_joined_ours() {
    let server = scripted(|_, call| match call.node {
        3 => reply(200, ""),
        _ => reply(400, json!(["Prepare join failed. Node is already part of cluster."])),
    })
    .await;
    let step = Step::AddNode { member: member(3), via: member(0) };
    let (_, message) = failure_of(&server.watch(targets(4)), step).await;
    assert_eq!(message, "Prepare join failed. Node is already part of cluster.");
}

#[tokio::test]
async fn an_initialisation_whose_reply_is_lost_is_not_repeated() {
    let server = scripted(|script, call| provision(script, call).and(None)).await;
    let watcher = server.watch(Targets { uuid: None, ..targets(4) });
    perform_twice(&watcher, Step::Initialise { member: member(3) }).await;
    assert_eq!(server.posts().len(), 1);
}

#[tokio::test]
async fn a_bucket_whose_name_differs_only_in_case_is_not_taken_for_the_one_to_create() {
    let server =
        scripted(|_, _| reply(400, json!({ "errors": { "name": "Bucket with given name already exists" } })))
            .await;
    let bucket = json!({ "name": "default", "bucketType": "membase", "nodes": [] });
    server.edit(|script| script.documents.extend([("/pools/default/buckets", json!([bucket]))]));
    let step = Step::CreateBucket { name: "DEFAULT".into(), values: Values::new() };
    assert_eq!(
        failure_of(&server.watch(targets(3)), step).await,
        (RefusalKind::Rejected, "name: Bucket with given name already exists".into())
    );
}

#[tokio::test]
async fn a_rebalance_is_not_sent_if_it_would_eject_a_node_that_it_does_not_name() {
    let server = Scripted::start().await;
    server.edit(|script| script.cluster.nodes.extend([(1, ("inactiveFailed", "healthy"))]));
    let (_, message) =
        failure_of(&server.watch(targets(3)), Step::Rebalance { moves: rebalance_out(2) }).await;
    assert_eq!(
        (message.as_str(), server.posts().len()),
        ("cb-example-0001 is failed over, and would be ejected", 0)
    );
}

#[tokio::test]
async fn only_a_stale_flag_is_stopped_unsafely_and_a_failover_not_at_all() {
    for (status, subtype, expected) in [
        ("running", "rebalance", Some(vec![])),
        ("notRunning", "rebalance", Some(vec!["allowUnsafe=true".to_owned()])),
        ("running", "failover", None),
    ] {
        let server = scripted(|script, _| {
            script.cluster.running = false;
            script.documents.clear();
            reply(200, "")
        })
        .await;
        let tasks = json!([{ "type": "rebalance", "status": status, "subtype": subtype }]);
        server.edit(|script| {
            start_rebalance(script);
            script.documents.insert("/pools/default/tasks", tasks);
        });
        perform_twice(&server.watch(targets(3)), Step::StopRebalance).await;
        let forms: Vec<_> = server.calls().into_iter().filter_map(|call| call.form).collect();
        assert_eq!(forms, Vec::from_iter(expected));
    }
}

#[tokio::test]
async fn a_bucket_is_created_once_and_an_edit_that_never_shows_is_rejected() {
    let server = scripted(|script, _| {
        let bucket = json!({ "name": "50%2F", "bucketType": "membase", "nodes": [], "replicaNumber": 1 });
        script.documents.insert("/pools/default/buckets", json!([bucket]));
        reply(202, "")
    })
    .await;
    server.edit(|script| script.cluster.nodes.retain(|&node, _| node == 0));
    let watcher = server.watch(targets(1));
    let replicas = |count| values(&[("replicaNumber", count)]);
    let edit =
        |count| Step::Configure { object: ConfigObject::Bucket("50%2F".into()), values: replicas(count) };
    perform_twice(&watcher, Step::CreateBucket { name: "50%2F".into(), values: replicas("1") }).await;
    perform_twice(&watcher, edit("1")).await;

    let message = r#"the server accepted the change, and shows replicaNumber as "1" instead of "2""#;
    assert_eq!(failure_of(&watcher, edit("2")).await, (RefusalKind::Rejected, message.into()));
    let expected = [
        "0 /pools/default/buckets name=50%2F&replicaNumber=1",
        "0 /pools/default/buckets/50%252F replicaNumber=2",
    ];
    assert_eq!(server.posts(), expected);
}

#[tokio::test]
async fn no_rebalance_is_asked_for_once_a_node_has_stopped_being_healthy() {
    for status in ["unhealthy", "warmup"] {
        let server = Scripted::start().await;
        server.edit(|script| script.cluster.nodes.extend([(1, ("active", status))]));
        let failure =
            failure_of(&server.watch(targets(3)), Step::Rebalance { moves: rebalance_out(2) }).await;
        assert_eq!(failure, (RefusalKind::Transient, "cb-example-0001 is no longer healthy".into()));
        assert!(server.posts().is_empty());
    }
}
