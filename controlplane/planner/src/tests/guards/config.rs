use ballast_model::{guard::Blocker::*, *};

use super::{Guarded, passes};
use crate::tests::{
    scene::{REBALANCING, trio},
    world::{World, bucket, cb, values},
};

#[track_caller]
fn configuring(object: ConfigObject, param: &str, value: &str) -> Guarded {
    let world = trio().with(|w| w.declare(object.clone(), param, value));
    passes(world, Step::Configure { object, values: values(&[(param, value)]) })
}

fn set_quota(world: &mut World, mib: &str) {
    world.view().config.insert(ConfigObject::Pool, values(&[("memoryQuota", mib)]));
}

#[test]
fn a_bucket_is_created_as_declared_within_the_quota_on_an_idle_and_whole_cluster() {
    let world = trio().with(|w| w.declare(bucket("users"), "ramQuotaMB", "156"));
    passes(world, Step::CreateBucket { name: "users".into(), values: values(&[("ramQuotaMB", "156")]) })
        .unless(World::lose_view, ServerUnknown)
        .unless(|w| _ = w.view().config.insert(bucket("users"), Values::new()), Outdated("the bucket exists"))
        .unless(|w| w.cluster.wanted.spec = None, SpecUnusable)
        .unless(|w| w.spec().config.clear(), Outdated("the manifest has changed again"))
        .unless(|w| w.declare(bucket("users"), "ramQuotaMB", "1"), Outdated("the manifest has changed again"))
        .unless(|w| w.view().activity = REBALANCING, ServerBusy)
        .unless(|w| w.request_rebalance(&[], &[]), ServerBusy)
        .unless(|w| set_quota(w, "255"), OverQuota { needed_mib: 256, quota_mib: 255 })
        .unless(|w| w.silence(1), NotFailedOver(cb(1)));
}

#[test]
fn a_bucket_that_is_resized_counts_once_at_its_new_size() {
    configuring(bucket("orders"), "ramQuotaMB", "256")
        .unless(|w| set_quota(w, "255"), OverQuota { needed_mib: 256, quota_mib: 255 })
        .unless(|w| w.view().config.clear(), Outdated("the server has no such object"));
}

#[test]
fn the_quota_is_never_set_below_the_buckets_or_with_a_member_down() {
    configuring(ConfigObject::Pool, "memoryQuota", "100")
        .even_if(|w| w.view().activity = REBALANCING)
        .unless(
            |w| _ = w.view().config.insert(bucket("users"), values(&[("ramQuotaMB", "1")])),
            OverQuota { needed_mib: 101, quota_mib: 100 },
        )
        .unless(|w| w.silence(1), NotFailedOver(cb(1)));
}

#[test]
fn auto_failover_can_be_tuned_during_an_outage() {
    configuring(ConfigObject::AutoFailover, "timeout", "30").even_if(|w| w.silence(1));
}

#[test]
fn not_even_an_empty_form_is_sent_for_an_undeclared_object() {
    passes(trio(), Step::Configure { object: bucket("orders"), values: Values::new() })
        .unless(|w| w.spec().config.clear(), Outdated("the manifest has changed again"));
}
