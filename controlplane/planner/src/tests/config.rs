use ballast_model::*;

use super::world::{World, bucket, values};

fn edit(world: &mut World, object: ConfigObject, pairs: &[(&str, &str)]) {
    world.spec().config.entry(object).or_default().extend(values(pairs));
}

#[test]
fn each_bucket_edit_carries_its_own_risk() {
    let edits = [
        ("ramQuotaMB", "200", Risk::Safe),
        ("replicaNumber", "0", Risk::Disruptive),
        ("maxTTL", "60", Risk::Destructive),
    ];
    for (param, value, risk) in edits {
        let mut world = World::healthy(3, true, 1);
        edit(&mut world, bucket("orders"), &[(param, value)]);
        world.run();
        assert_eq!((world.plans[0].risk(), world.take_transcript().is_empty()), (risk, risk > Risk::Safe));
    }
}

#[test]
fn a_bucket_that_waits_for_approval_holds_up_no_other() {
    let mut world = World::healthy(3, true, 1);
    edit(&mut world, bucket("orders"), &[("replicaNumber", "0")]);
    edit(&mut world, bucket("users"), &[("ramQuotaMB", "100")]);
    world.run();
    assert_eq!(world.take_transcript(), "create bucket users");
}

#[test]
fn the_quota_is_raised_before_the_bucket_that_needs_it() {
    let mut world = World::healthy(3, true, 1);
    edit(&mut world, bucket("big"), &[("ramQuotaMB", "300")]);
    world.run();
    assert!(
        world
            .finding(Code::QuotaExceeded)
            .evidence
            .contains("need 400Mi and dataServiceMemoryQuota is 256Mi")
    );
    edit(&mut world, ConfigObject::Pool, &[("memoryQuota", "512")]);
    world.run();
    assert_eq!(world.take_transcript(), "update cluster settings\ncreate bucket big");
}

#[test]
fn what_the_server_does_not_report_is_not_drift() {
    let mut world = World::healthy(3, true, 1);
    edit(&mut world, bucket("orders"), &[("compressionMode", "active")]);
    world.run();
    assert_eq!((world.take_transcript().as_str(), world.report.phase), ("", Phase::Settled));
}

#[test]
fn a_field_that_is_fixed_at_creation_is_refused_by_name() {
    let mut world = World::healthy(3, true, 1);
    world
        .view()
        .config
        .get_mut(&bucket("orders"))
        .unwrap()
        .extend(values(&[("conflictResolutionType", "seqno")]));
    edit(&mut world, bucket("orders"), &[("conflictResolutionType", "lww")]);
    world.run();
    assert_eq!(world.take_transcript(), "");
    assert!(world.finding(Code::ChangeRefused).evidence.contains("conflictResolution is seqno"));
}

#[test]
fn a_bucket_whose_resource_is_gone_is_kept_and_named() {
    let mut world = World::healthy(3, true, 1);
    world.spec().config.remove(&bucket("orders"));
    world.run();
    assert_eq!(world.take_transcript(), "");
    assert_eq!(world.finding(Code::BucketUndeclared).object, "bucket orders");
}
