//! Quotas, and the settings of auto-failover, indexes and rebalance retry. All but quotas are gossiped, so
//! they can be written without quorum.

use std::ops::RangeInclusive;

use serde_json::{Map, Value, json};

use super::form::Check;
use super::pools::merge;
use super::{Answer, Exchange, QUORUM_LIMIT, done, ok};
use crate::config::{AutoFailover, Quotas, Service};
use crate::version::Level;
use crate::{Response, erlang};

pub const STORAGE_MODES: [&str; 2] = ["plasma", "memory_optimized"];

/// What `POST /pools/default` can change.
#[derive(Clone)]
pub struct Pool {
    name: Option<String>,
    quotas: Option<Quotas>,
}

pub fn read_pool(x: &Exchange, check: &mut Check) -> Pool {
    let config = &x.cluster.config;
    let mut quotas = None;
    for (service, field, minimum, _) in Quotas::FIELDS {
        if service == Service::N1ql && x.level() < Level::V7_6 {
            continue;
        }
        let Some(quota) = check.integer(field, 0..=u64::MAX) else { continue };
        quotas.get_or_insert_with(|| config.quotas.clone()).0.insert(service, quota);
        let (minimum, note) = match service {
            Service::Kv => {
                (minimum.max(config.bucket_quotas()), " (current total buckets quota, or at least 256MB)")
            }
            _ => (minimum, ""),
        };
        if quota < minimum {
            let service = service.title();
            check.refuse(
                field,
                format!("The {service} service quota ({quota}MB) cannot be less than {minimum}MB{note}."),
            );
        }
    }
    for (_, member) in config.by_name() {
        if let Some(total) = quotas.as_ref().and_then(|quotas: &Quotas| quotas.excess(&member.services)) {
            let (max, node) = (Quotas::NODE_MAX_MIB, erlang::otp(&member.name));
            check.refuse(
                "_",
                format!(
                    "Total quota ({total}MB) exceeds the maximum allowed quota ({max}MB) on node '{node}'"
                ),
            );
        }
    }
    Pool { name: check.text("clusterName").map(str::to_owned), quotas }
}

pub fn apply_pool(x: &mut Exchange, pool: Pool) {
    let config = x.cluster.edit();
    set(&mut config.name, pool.name);
    set(&mut config.quotas, pool.quotas);
}

/// Keeps the old value if no new one was sent.
pub fn set<T>(setting: &mut T, value: Option<T>) {
    if let Some(value) = value {
        *setting = value;
    }
}

pub fn post_pool(x: &mut Exchange) -> Answer {
    let mut check = Check::new(&x.call.form);
    let pool = read_pool(x, &mut check);
    check.finish()?;
    // Quotas are checked against every member's memory, which only that member can tell.
    let absent = x.cluster.unreachable(&x.cluster.config.select(|_| true));
    if pool.quotas.is_some() && !absent.is_empty() {
        let text = format!("Did not receive response in time from nodes {}", x.cluster.term(&absent));
        return Err(x.time_out(QUORUM_LIMIT, Response::text(500, text)));
    }
    if !x.just_validating() {
        apply_pool(x, pool);
    }
    done()
}

pub fn get_auto_failover(x: &mut Exchange) -> Answer {
    let settings = &x.cluster.config.auto_failover;
    let mut body = json!({
        "enabled": settings.enabled, "timeout": settings.timeout_s, "count": settings.count,
        "failoverOnDataDiskIssues": { "enabled": settings.on_disk_issues, "timePeriod": settings.disk_issues_period_s },
        "canAbortRebalance": settings.can_abort_rebalance,
    });
    let optional = [
        (!settings.disable_max_count, "maxCount", json!(settings.max_count)),
        (x.level() >= Level::V7_6, "disableMaxCount", json!(settings.disable_max_count)),
        (
            x.level() >= Level::V7_2,
            "failoverPreserveDurabilityMajority",
            json!(settings.preserve_durability_majority),
        ),
        (x.level() == Level::V7_0, "failoverServerGroup", json!(settings.server_group)),
    ];
    merge(
        &mut body,
        optional.into_iter().filter(|(shown, ..)| *shown).map(|(_, key, value)| (key, value)).collect(),
    );
    ok(body)
}

fn read_auto_failover(x: &Exchange) -> Result<AutoFailover, Response> {
    let (old, level) = (&x.cluster.config.auto_failover, x.level());
    let (mut new, mut check) = (old.clone(), Check::new(&x.call.form));
    check.require("enabled");
    let enabled = check.boolean("enabled");
    let timeout = check.integer("timeout", if level >= Level::V7_6 { 1..=3600 } else { 5..=3600 });
    if enabled == Some(true) && timeout.is_none() {
        check.refuse("_", "enabled is true. A value must be supplied for timeout");
    }
    set(&mut new.timeout_s, timeout);
    set(&mut new.max_count, check.integer("maxCount", if level == Level::V7_0 { 1..=3 } else { 1..=100 }));
    set(&mut new.can_abort_rebalance, check.boolean("canAbortRebalance"));
    let on_disk_issues = check.boolean("failoverOnDataDiskIssues[enabled]");
    if on_disk_issues == Some(true) {
        check.require("failoverOnDataDiskIssues[timePeriod]");
    }
    set(&mut new.on_disk_issues, on_disk_issues);
    set(&mut new.disk_issues_period_s, check.integer("failoverOnDataDiskIssues[timePeriod]", 5..=3600));
    if level == Level::V7_0 {
        set(&mut new.server_group, check.boolean("failoverServerGroup"));
    }
    if level >= Level::V7_2 {
        set(&mut new.preserve_durability_majority, check.boolean("failoverPreserveDurabilityMajority"));
    }
    if level >= Level::V7_6 {
        set(&mut new.disable_max_count, check.boolean("disableMaxCount"));
    }
    check.finish()?;
    Ok(match enabled {
        Some(true) => AutoFailover { enabled: true, ..new },
        _ => AutoFailover { enabled: false, on_disk_issues: false, ..old.clone() },
    })
}

pub fn post_auto_failover(x: &mut Exchange) -> Answer {
    let new = read_auto_failover(x)?;
    let old = std::mem::replace(&mut x.cluster.edit().auto_failover, new.clone());
    if (old.enabled, old.timeout_s) != (new.enabled, new.timeout_s) {
        x.cluster.restart_auto_failover(x.env.now);
        let text = match new.enabled {
            true => format!(
                "Enabled auto-failover with timeout {} and max count {}",
                new.timeout_s, new.max_count
            ),
            false => "Disabled auto-failover".to_owned(),
        };
        x.cluster.log(x.env, "auto_failover", 0, text);
    }
    done()
}

pub fn reset_count(x: &mut Exchange) -> Answer {
    x.cluster.edit().auto_failover.count = 0;
    x.cluster.restart_auto_failover(x.env.now);
    x.cluster.log(x.env, "auto_failover", 0, "Reset auto-failover count".to_owned());
    done()
}

#[derive(Clone)]
enum IndexSetting {
    Flag,
    Number(u64, RangeInclusive<u64>),
    Choice(&'static str, &'static [&'static str]),
}

/// Each with the level that introduced it.
const INDEX_SETTINGS: [(&str, Level, IndexSetting); 10] = [
    ("redistributeIndexes", Level::V7_0, IndexSetting::Flag),
    ("enablePageBloomFilter", Level::V7_1, IndexSetting::Flag),
    ("enableShardAffinity", Level::V7_6, IndexSetting::Flag),
    ("numReplica", Level::V7_0, IndexSetting::Number(0, 0..=16)),
    ("indexerThreads", Level::V7_0, IndexSetting::Number(0, 0..=1024)),
    ("memorySnapshotInterval", Level::V7_0, IndexSetting::Number(200, 1..=u64::MAX)),
    ("stableSnapshotInterval", Level::V7_0, IndexSetting::Number(5000, 1..=u64::MAX)),
    ("maxRollbackPoints", Level::V7_0, IndexSetting::Number(2, 1..=u64::MAX)),
    (
        "logLevel",
        Level::V7_0,
        IndexSetting::Choice(
            "info",
            &["silent", "fatal", "error", "warn", "info", "verbose", "timing", "debug", "trace"],
        ),
    ),
    ("storageMode", Level::V7_0, IndexSetting::Choice("", &STORAGE_MODES)),
];

fn index_settings(level: Level) -> impl Iterator<Item = (&'static str, IndexSetting)> {
    INDEX_SETTINGS
        .into_iter()
        .filter(move |(_, since, _)| *since <= level)
        .map(|(key, _, setting)| (key, setting))
}

pub fn get_indexes(x: &mut Exchange) -> Answer {
    let default = |(key, setting)| match setting {
        IndexSetting::Flag => (key, json!(false)),
        IndexSetting::Number(default, _) => (key, json!(default)),
        IndexSetting::Choice(default, _) => (key, json!(default)),
    };
    let mut body = index_settings(x.level()).map(default).collect();
    merge(&mut body, Value::Object(x.cluster.config.index_settings.clone()));
    ok(body)
}

pub fn post_indexes(x: &mut Exchange) -> Answer {
    let (mut changes, mut check) = (Map::new(), Check::new(&x.call.form));
    for (key, setting) in index_settings(x.level()) {
        let value = match setting {
            IndexSetting::Flag => check.boolean(key).map(Value::from),
            IndexSetting::Number(_, range) => check.integer(key, range).map(Value::from),
            IndexSetting::Choice(_, choices) => check.one_of(key, choices).map(Value::from),
        };
        changes.extend(value.map(|value| (key.to_owned(), value)));
    }
    let config = &x.cluster.config;
    let indexed =
        config.is_provisioned() && config.members.values().any(|m| m.services.contains(&Service::Index));
    let modes = config.index_settings.get("storageMode").zip(changes.get("storageMode"));
    if indexed && modes.is_some_and(|(old, new)| old != new) {
        let message = "Changing the optimization mode of global indexes is not supported when index service nodes are \
                       present in the cluster. Please remove all index service nodes to change this option.";
        check.refuse("storageMode", message);
    }
    check.finish()?;
    x.cluster.edit().index_settings.extend(changes);
    get_indexes(x)
}

pub fn get_retry(x: &mut Exchange) -> Answer {
    ok(json!(x.cluster.config.retry_rebalance))
}

pub fn post_retry(x: &mut Exchange) -> Answer {
    let (mut new, mut check) = (x.cluster.config.retry_rebalance.clone(), Check::new(&x.call.form));
    check.require("enabled");
    set(&mut new.enabled, check.boolean("enabled"));
    set(&mut new.after_time_period, check.integer("afterTimePeriod", 5..=3600));
    set(&mut new.max_attempts, check.integer("maxAttempts", 1..=3));
    check.finish()?;
    x.cluster.pending_retry.take_if(|_| !new.enabled);
    x.cluster.edit().retry_rebalance = new;
    get_retry(x)
}
