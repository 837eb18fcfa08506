//! Settings of one number, settings that stay at their defaults, and statistics.

use std::ops::RangeInclusive;

use serde_json::json;

use super::form::Check;
use super::{Answer, Document, Exchange, done, ok, pools};
use crate::config::Tuning;

/// The field of the path's setting, its range, and where it is kept.
fn setting<'a>(name: &str, tuning: &'a mut Tuning) -> (&'static str, RangeInclusive<u64>, &'a mut u64) {
    match name {
        "dataService" => ("minReplicasCount", 0..=3, &mut tuning.replicas_min),
        "analytics" => ("numReplicas", 0..=3, &mut tuning.analytics_replicas),
        _ => ("rebalanceMovesPerNode", 1..=64, &mut tuning.moves_per_node),
    }
}

pub fn get_number(x: &mut Exchange) -> Answer {
    let mut tuning = x.cluster.config.tuning;
    let (field, _, value) = setting(&x.segment(1), &mut tuning);
    ok(json!({ field: value }))
}

pub fn post_number(x: &mut Exchange) -> Answer {
    let (mut tuning, mut check) = (x.cluster.config.tuning, Check::new(&x.call.form));
    let (field, range, value) = setting(&x.segment(1), &mut tuning);
    check.require(field);
    *value = check.integer(field, range).unwrap_or(*value);
    check.finish()?;
    x.cluster.edit().tuning = tuning;
    get_number(x)
}

pub fn get_stats(x: &mut Exchange) -> Answer {
    ok(json!({ "sendStats": x.cluster.config.tuning.send_stats }))
}

pub fn post_stats(x: &mut Exchange) -> Answer {
    let mut check = Check::new(&x.call.form);
    check.require("sendStats");
    let send = check.boolean("sendStats");
    check.finish()?;
    x.cluster.edit().tuning.send_stats = send == Some(true);
    done()
}

pub fn auto_compaction(_: &mut Exchange) -> Answer {
    Document::of_object(|body| _ = body.verbatim(pools::AUTO_COMPACTION).put("purgeInterval", 3))
}

pub fn auto_reprovision(x: &mut Exchange) -> Answer {
    ok(json!({ "enabled": true, "max_nodes": 1, "count": x.cluster.config.reprovisioned }))
}

pub fn client_certificates(_: &mut Exchange) -> Answer {
    ok(json!({ "state": "disable", "prefixes": [] }))
}

/// The server lists only what has been changed.
pub fn memcached(_: &mut Exchange) -> Answer {
    ok(json!({}))
}

/// No statistics are kept, so every metric is one without a series.
pub fn stats_range(x: &mut Exchange) -> Answer {
    let now = i64::try_from(x.env.unix_millis(x.env.now) / 1_000).unwrap_or(i64::MAX);
    let time = |key, default| match x.call.query.get(key).and_then(|text| text.parse::<i64>().ok()) {
        Some(ago @ ..0) => now + ago,
        given => given.unwrap_or(default),
    };
    ok(
        json!({ "data": [], "errors": [], "startTimestamp": time("start", now - 60), "endTimestamp": time("end", now) }),
    )
}
