//! Reading a bucket's settings from a form. Unknown fields are ignored, as on the server.

use std::ops::RangeInclusive;

use serde_json::{Value, json};

use super::Exchange;
use super::form::Check;
use super::nodes::DISK;
use super::pools::MIB;
use super::settings::set;
use crate::Response;
use crate::config::{Bucket, BucketKind, BucketSettings, Service};
use crate::version::Level;

const NAME_MAX: usize = 100;
const REPLICAS_MAX: u64 = 3;
/// From 8.0, magma buckets have this many vBuckets by default, and then need little memory.
const MAGMA_FEW_VBUCKETS: u16 = 128;
const MAGMA: &str = "magma";

/// The settings that a create (`old` is `None`) or an edit asks for. Under `just_validate` even good ones
/// come back as a response.
pub fn read(x: &Exchange, old: Option<&Bucket>) -> Result<BucketSettings, Response> {
    let mut check = Check::new(&x.call.form);
    let mut settings = match old {
        Some(bucket) => bucket.settings.clone(),
        None => read_fixed(x, &mut check),
    };
    if old.is_some() && check.text("conflictResolutionType").is_some() {
        check.refuse("conflictResolutionType", "Conflict resolution type not allowed in update bucket");
    }
    if old.is_none() || x.level() >= Level::V7_6 {
        read_backend(x, &mut check, &mut settings, old.is_none());
    }
    if settings.kind != BucketKind::Memcached {
        read_eviction(&mut check, &mut settings, old.is_none());
        read_replicas(x, &mut check, &mut settings);
        read_tuning(x, &mut check, &mut settings);
    }
    let others_mib = x.cluster.config.bucket_quotas() - old.map_or(0, |bucket| bucket.settings.quota_mib);
    read_quota(x, &mut check, &mut settings, others_mib);
    let errors = check.into_errors();
    if errors.is_empty() && !x.just_validating() {
        return Ok(settings);
    }
    let status = if errors.is_empty() { 200 } else { 400 };
    Err(Response::json(
        status,
        json!({ "errors": errors, "summaries": summaries(x, settings.quota_mib, others_mib) }),
    ))
}

fn data_nodes(x: &Exchange) -> u64 {
    x.cluster.config.select(|member| member.runs(Service::Kv)).len() as u64
}

fn number(check: &mut Check, key: &'static str, range: RangeInclusive<u64>, message: &str) -> Option<u64> {
    check
        .read(key, |text| text.parse().ok().filter(|number| range.contains(number)).ok_or(message.to_owned()))
}

fn choice(check: &mut Check, key: &'static str, choices: &[&str], message: &str) -> Option<String> {
    check
        .read(key, |text| if choices.contains(&text) { Ok(text.to_owned()) } else { Err(message.to_owned()) })
}

fn check_name(x: &Exchange, name: Option<&str>) -> Result<(), &'static str> {
    let allowed = |c: char| c.is_ascii_alphanumeric() || "_.-%".contains(c);
    let taken = |name| x.cluster.config.buckets.iter().any(|bucket| bucket.name.eq_ignore_ascii_case(name));
    match name.ok_or("Bucket name needs to be specified")? {
        "" => Err("Bucket name cannot be empty"),
        name if name.len() > NAME_MAX => Err("Bucket name cannot exceed 100 characters"),
        name if !name.chars().all(allowed) => {
            Err("Bucket name can only contain characters in range A-Z, a-z, 0-9 as \
             well as underscore, period, dash & percent. Consult the documentation.")
        }
        name if name.starts_with('.') => Err("Bucket name cannot start with a period"),
        name if taken(name) => Err("Bucket with given name already exists"),
        _ => Ok(()),
    }
}

/// What is fixed at creation, with the defaults for the rest.
fn read_fixed(x: &Exchange, check: &mut Check) -> BucketSettings {
    if let Err(message) = check_name(x, check.text("name")) {
        check.refuse("name", message);
    }
    let kind = check.read("bucketType", |text| match text {
        "couchbase" | "membase" => Ok(BucketKind::Couchbase),
        "ephemeral" => Ok(BucketKind::Ephemeral),
        "memcached" if x.release >= Level::V8_0 => {
            Err("memcached buckets are no longer supported".to_owned())
        }
        "memcached" => Ok(BucketKind::Memcached),
        _ => Err("invalid bucket type".to_owned()),
    });
    let kind = kind.unwrap_or(BucketKind::Couchbase);
    let replica_index = number(check, "replicaIndex", 0..=1, "replicaIndex can only be 1 or 0");
    if replica_index.is_some() && kind == BucketKind::Ephemeral {
        check.refuse("replicaIndex", "replicaIndex not supported for ephemeral buckets");
    }
    let conflicts = choice(
        check,
        "conflictResolutionType",
        &["seqno", "lww"],
        "Conflict resolution type must be 'seqno' or 'lww'",
    );
    let memcached = kind == BucketKind::Memcached;
    BucketSettings {
        kind,
        quota_mib: 0,
        replicas: u8::from(!memcached),
        vbuckets: x.env.vbuckets,
        storage_backend: if x.level() >= Level::V8_0 { MAGMA } else { "couchstore" }.to_owned(),
        eviction_policy: if kind == BucketKind::Ephemeral { "noEviction" } else { "valueOnly" }.to_owned(),
        conflict_resolution: conflicts.unwrap_or("seqno".to_owned()),
        durability: "none".to_owned(),
        compression: if memcached { "off" } else { "passive" }.to_owned(),
        replica_index: replica_index != Some(0),
        flush_enabled: false,
        threads: 3,
        max_ttl: 0,
        rank: 0,
    }
}

fn is_magma(settings: &BucketSettings) -> bool {
    settings.kind == BucketKind::Couchbase && settings.storage_backend == MAGMA
}

fn read_backend(x: &Exchange, check: &mut Check, settings: &mut BucketSettings, creating: bool) {
    let backend = choice(
        check,
        "storageBackend",
        &["couchstore", MAGMA],
        "storage backend must be couchstore or magma",
    );
    set(&mut settings.storage_backend, backend);
    if is_magma(settings) && x.level() == Level::V7_0 {
        check.refuse("storageBackend", "Not allowed until entire cluster is upgraded to 7.1");
    }
    if x.level() < Level::V8_0 {
        if check.text("numVBuckets").is_some() {
            check.refuse("numVBuckets", "Support for variable number of vbuckets is not enabled");
        }
    } else if creating && is_magma(settings) {
        let count = choice(check, "numVBuckets", &["128", "1024"], "Number of vbuckets must be 128 or 1024");
        if count.as_deref() != Some("1024") {
            settings.vbuckets = settings.vbuckets.min(MAGMA_FEW_VBUCKETS);
        }
    }
    if creating && is_magma(settings) {
        "fullEviction".clone_into(&mut settings.eviction_policy);
    }
}

fn read_eviction(check: &mut Check, settings: &mut BucketSettings, creating: bool) {
    let ephemeral = settings.kind == BucketKind::Ephemeral;
    let (choices, kind) = if ephemeral {
        (["noEviction", "nruEviction"], "ephemeral")
    } else {
        (["valueOnly", "fullEviction"], "couchbase")
    };
    let message =
        format!("Eviction policy must be either '{}' or '{}' for {kind} buckets", choices[0], choices[1]);
    let policy = choice(check, "evictionPolicy", &choices, &message);
    if ephemeral && !creating && policy.as_ref().is_some_and(|policy| *policy != settings.eviction_policy) {
        check.refuse("evictionPolicy", "Eviction policy cannot be updated for ephemeral buckets");
    }
    set(&mut settings.eviction_policy, policy);
}

fn read_replicas(x: &Exchange, check: &mut Check, settings: &mut BucketSettings) {
    let message = "The replica number must be specified and must be a non-negative integer.";
    let least = x.cluster.config.tuning.replicas_min;
    match number(check, "replicaNumber", 0..=u64::MAX, message) {
        Some(replicas) if replicas < least => {
            check.refuse("replicaNumber", format!("Replica number must be equal to or greater than {least}"));
        }
        Some(replicas @ ..=REPLICAS_MAX) => settings.replicas = replicas as u8,
        Some(_) => check.refuse("replicaNumber", "Replica number larger than 3 is not supported."),
        None => {}
    }
    if x.just_validating() && u64::from(settings.replicas) >= data_nodes(x) {
        let warning = "Warning: you do not have enough data servers or server groups to support this number of replicas.";
        check.refuse("replicaNumber", warning);
    }
    let levels = ["none", "majority", "majorityAndPersistActive", "persistToMajority"];
    let levels = if settings.kind == BucketKind::Ephemeral { &levels[..2] } else { &levels };
    let message = format!("Durability minimum level must be one of '{}'", levels.join("', '"));
    let level = choice(check, "durabilityMinLevel", levels, &message);
    if level.as_ref().is_some_and(|level| level != "none") && settings.replicas > 0 && data_nodes(x) == 1 {
        check.refuse(
            "durabilityMinLevel",
            "You do not have enough data servers to support this durability level",
        );
    }
    set(&mut settings.durability, level);
    if settings.durability != "none" && u64::from(settings.replicas) == REPLICAS_MAX {
        check.refuse("durabilityMinLevel", "Durability minimum level cannot be specified with 3 replicas");
    }
}

fn read_tuning(x: &Exchange, check: &mut Check, settings: &mut BucketSettings) {
    let flush = number(check, "flushEnabled", 0..=1, "flushEnabled can only be 1 or 0");
    set(&mut settings.flush_enabled, flush.map(|flag| flag == 1));
    set(
        &mut settings.threads,
        number(check, "threadsNumber", 2..=8, "The number of threads must be an integer between 2 and 8"),
    );
    let ttl =
        number(check, "maxTTL", 0..=2_147_483_647, "Max TTL must be an integer between 0 and 2147483647");
    set(&mut settings.max_ttl, ttl);
    let message = "compressionMode can be set to 'off', 'passive' or 'active'";
    set(&mut settings.compression, choice(check, "compressionMode", &["off", "passive", "active"], message));
    if x.level() >= Level::V7_6 {
        set(&mut settings.rank, number(check, "rank", 0..=1000, "Rank must be in the range 0-1000"));
    }
}

fn read_quota(x: &Exchange, check: &mut Check, settings: &mut BucketSettings, others_mib: u64) {
    if let Some(text) = check.text("ramQuota").or(check.text("ramQuotaMB")) {
        settings.quota_mib = text.parse::<u32>().map_or(0, u64::from);
    }
    let small_magma = x.level() >= Level::V8_0 && settings.vbuckets <= MAGMA_FEW_VBUCKETS;
    let message = match settings.quota_mib {
        0 => "The RAM Quota must be specified and must be a positive integer.",
        1..100 => "RAM quota cannot be less than 100 MiB",
        100..1024 if is_magma(settings) && !small_magma => "Ram quota for magma must be at least 1024 MiB",
        quota if quota + others_mib > x.cluster.config.quotas.of(Service::Kv) => {
            "RAM quota specified is too large to be provisioned into this cluster."
        }
        _ => return,
    };
    check.refuse("ramQuota", message);
}

fn summaries(x: &Exchange, quota_mib: u64, others_mib: u64) -> Value {
    let nodes = data_nodes(x);
    let [total, others, this] =
        [x.cluster.config.quotas.of(Service::Kv), others_mib, quota_mib].map(|mib| mib * MIB * nodes);
    json!({
        "ramSummary": {
            "total": total, "otherBuckets": others, "nodesCount": nodes, "perNodeMegs": quota_mib, "thisAlloc": this,
            "thisUsed": 0, "free": total.checked_signed_diff(others + this),
        },
        "hddSummary": { "total": DISK * nodes, "otherData": 0, "otherBuckets": 0, "thisUsed": 0, "free": DISK * nodes },
    })
}
