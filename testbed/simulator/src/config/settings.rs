//! Cluster-wide settings.

use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct AutoFailover {
    pub enabled: bool,
    pub timeout_s: u64,
    pub count: u64,
    pub max_count: u64,
    pub disable_max_count: bool,
    pub can_abort_rebalance: bool,
    pub preserve_durability_majority: bool,
    pub on_disk_issues: bool,
    pub disk_issues_period_s: u64,
    pub server_group: bool,
}

impl Default for AutoFailover {
    fn default() -> Self {
        Self {
            enabled: true,
            timeout_s: 120,
            count: 0,
            max_count: 1,
            disable_max_count: false,
            can_abort_rebalance: true,
            preserve_durability_majority: false,
            on_disk_issues: false,
            disk_issues_period_s: 120,
            server_group: false,
        }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct RetryRebalance {
    pub enabled: bool,
    /// Seconds.
    pub after_time_period: u64,
    pub max_attempts: u64,
}

impl Default for RetryRebalance {
    fn default() -> Self {
        Self { enabled: false, after_time_period: 300, max_attempts: 1 }
    }
}

/// Settings that are kept and shown. Only `replicas_min` has an effect.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Tuning {
    pub replicas_min: u64,
    pub analytics_replicas: u64,
    pub moves_per_node: u64,
    pub send_stats: bool,
}

impl Default for Tuning {
    fn default() -> Self {
        Self { replicas_min: 0, analytics_replicas: 0, moves_per_node: 4, send_stats: false }
    }
}
