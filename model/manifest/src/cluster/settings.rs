//! From `spec.cluster` to the server's settings.

use ballast_model::{Config, ConfigObject, Version};

use super::fields::Settings;
use crate::{
    problems::{Path, Problems},
    values::{self, by_parameter, is_before},
};

type Fields = Vec<(&'static str, Option<String>)>;

const HOUR_S: i64 = 3600;

pub fn read(settings: &Settings, name: &str, version: Option<Version>, problems: &mut Problems) -> Config {
    let objects = [
        (ConfigObject::Pool, pool(settings, name, problems)),
        (ConfigObject::AutoFailover, auto_failover(settings, version, problems)),
        (ConfigObject::Indexes, indexes(settings, problems)),
    ];
    objects.map(|(object, fields)| (object.clone(), by_parameter(&object, version, &fields))).into()
}

fn at(field: &str) -> Path {
    Path::new("spec.cluster").key(field)
}

fn pool(settings: &Settings, name: &str, problems: &mut Problems) -> Fields {
    let quotas = [
        ("dataServiceMemoryQuota", settings.data_service_memory_quota, 256),
        ("indexServiceMemoryQuota", settings.index_service_memory_quota, 256),
        ("searchServiceMemoryQuota", settings.search_service_memory_quota, 256),
        ("eventingServiceMemoryQuota", settings.eventing_service_memory_quota, 256),
        ("analyticsServiceMemoryQuota", settings.analytics_service_memory_quota, 1024),
    ];
    let quotas = quotas.map(|(field, quota, least_mib)| {
        (field, Some(values::quota(quota, least_mib, &at(field), problems)))
    });
    let name = settings.cluster_name.as_deref().unwrap_or(name);
    let is_name = name.len() <= 256 && !name.contains(char::is_control);
    problems.refuse_if(
        settings.cluster_name.is_some() && !is_name,
        &at("clusterName"),
        "must be one line of at most 256 bytes",
    );
    quotas.into_iter().chain([("clusterName", Some(name.into()))]).collect()
}

fn auto_failover(settings: &Settings, version: Option<Version>, problems: &mut Problems) -> Fields {
    const TIMEOUT: &str = "autoFailoverTimeout";
    const COUNT: &str = "autoFailoverMaxCount";
    const DISK_PERIOD: &str = "autoFailoverOnDataDiskIssuesTimePeriod";
    let timeout_min_s = if is_before(version, Version::new(7, 6, 0)) { 5 } else { 1 };
    let timeout_s = problems.seconds(settings.auto_failover_timeout, timeout_min_s..=HOUR_S, &at(TIMEOUT));
    let count = settings.auto_failover_max_count;
    let is_too_many = count > 3 && is_before(version, Version::new(7, 1, 0));
    problems.refuse_if(
        is_too_many,
        &at(COUNT),
        format!("is {count}, but must be at most 3 before server 7.1"),
    );
    let on_disk_issues = settings.auto_failover_on_data_disk_issues;
    let period_s = problems.seconds(
        settings.auto_failover_on_data_disk_issues_time_period,
        5..=HOUR_S,
        &at(DISK_PERIOD),
    );
    vec![
        ("auto-failover enabled", Some(true.to_string())),
        (TIMEOUT, Some(timeout_s.to_string())),
        (COUNT, Some(count.to_string())),
        ("autoFailoverOnDataDiskIssues", Some(on_disk_issues.to_string())),
        (DISK_PERIOD, on_disk_issues.then(|| period_s.to_string())),
    ]
}

fn indexes(settings: &Settings, problems: &mut Problems) -> Fields {
    const FIELD: &str = "indexStorageSetting";
    let older = &settings.index_storage_setting;
    let mode = settings.indexer.as_ref().map_or(older, |indexer| &indexer.storage_mode);
    // Its other value is the default, which a stored resource has whether or not anybody wrote it.
    if older == "plasma" && mode != older {
        problems.no_effect(
            &at(FIELD),
            format!("has no effect beside spec.cluster.indexer, whose storageMode is {mode}"),
        );
    }
    vec![(FIELD, Some(mode.clone()))]
}
