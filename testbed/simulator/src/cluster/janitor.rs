//! Loading buckets on nodes, and the idle orchestrator's rounds that open them for traffic.

use super::Cluster;
use crate::config::{Bucket, BucketKind, Service};
use crate::env::Env;
use crate::node::Loading;
use crate::version::Level;
use crate::{Millis, Outcome};

const ROUND: Millis = 5_000;
/// How long a new bucket has no servers and no map.
const PLACEMENT: Millis = 300;
/// How many restarted nodes may have ephemeral replicas promoted between two rebalances.
const REPROVISION_MAX: u32 = 1;

#[derive(Clone, Default)]
pub struct Timers {
    round_at: Option<Millis>,
    placement_at: Option<Millis>,
}

impl Cluster {
    /// Makes every node load the buckets that list it as a server, and drop the rest.
    pub(super) fn load_buckets(&mut self, env: &mut Env) {
        for (member, process) in self.processes.iter_mut().filter(|(_, process)| process.is_reachable()) {
            let assigned = || self.config.buckets.iter().filter(|bucket| bucket.servers.contains(member));
            process.buckets.retain(|uuid, _| assigned().any(|bucket| bucket.uuid == *uuid));
            for bucket in assigned() {
                if !process.buckets.contains_key(&bucket.uuid) {
                    let warmup = env.delays.warmup.saturating_add(env.faults.extra_warmup(&process.dns_name));
                    let loading = Loading { loaded_at: env.now.saturating_add(warmup), enabled: false };
                    process.buckets.insert(bucket.uuid.clone(), loading);
                }
            }
            for loading in process.buckets.values() {
                env.due(loading.loaded_at);
            }
        }
    }

    /// Shuts a bucket down on every node, so that it loads again.
    pub fn restart_bucket(&mut self, uuid: &str) {
        for process in self.processes.values_mut() {
            process.buckets.remove(uuid);
        }
    }

    /// One absent server keeps the janitor from the whole bucket.
    pub(super) fn is_loaded_everywhere(&self, bucket: &Bucket, now: Millis) -> bool {
        !bucket.servers.is_empty() && bucket.servers.iter().all(|server| self.is_loaded(*server, bucket, now))
    }

    pub(super) fn is_free_of_foreign_leases(&self, bucket: &Bucket, env: &mut Env) -> bool {
        let servers = bucket.servers.iter().filter_map(|server| self.processes.get(server));
        env.due(servers.map(|process| process.foreign_lease_until).max().unwrap_or(0))
    }

    /// The buckets, by position, on which a round would succeed.
    fn cleanable(&self, env: &mut Env) -> Vec<usize> {
        let buckets = self.config.buckets.iter().enumerate();
        buckets
            .filter(|(_, b)| self.is_loaded_everywhere(b, env.now) && self.is_free_of_foreign_leases(b, env))
            .map(|(index, _)| index)
            .collect()
    }

    fn needs_cleaning(&self, bucket: &Bucket) -> bool {
        let unassigned = |map: &crate::config::VbucketMap| map.would_lack_copies(&[]);
        bucket.servers.iter().any(|server| !self.is_enabled(*server, bucket))
            || bucket.settings.kind == BucketKind::Ephemeral && bucket.map.as_ref().is_some_and(unassigned)
    }

    pub(super) fn run_janitor(&mut self, env: &mut Env) {
        if self.job.is_some() || !self.holds_leases(env) {
            self.janitor = Timers::default();
            return;
        }
        if self.config.buckets.iter().any(|bucket| bucket.servers.is_empty()) {
            if env.due(*self.janitor.placement_at.get_or_insert(env.now + PLACEMENT)) {
                self.place_new_buckets();
            }
        } else {
            self.janitor.placement_at = None;
        }
        let cleanable = self.cleanable(env);
        let stale_flag = self.config.is_flagged_running() && !cleanable.is_empty();
        let work = cleanable.iter().any(|index| self.needs_cleaning(&self.config.buckets[*index]));
        if !work && !stale_flag && self.higher_level().is_none() {
            self.janitor.round_at = None;
        } else if env.due(*self.janitor.round_at.get_or_insert(env.next_beat(ROUND))) {
            self.janitor.round_at = None;
            self.clean_buckets(env);
            self.raise_level();
            if stale_flag {
                self.clear_stale_flag(env);
            }
        }
    }

    fn clear_stale_flag(&mut self, env: &mut Env) {
        let message = "Rebalance stopped by janitor.";
        if let Some(last) = &mut self.edit().last_operation {
            last.running = false;
            last.error = Some(message.to_owned());
        }
        self.log_outcome(env, Outcome::Stopped, message.to_owned());
        if self.config.level > Level::V7_0 {
            self.file_report(env, serde_json::json!({ "completionMessage": message }));
        }
    }

    pub(super) fn place_new_buckets(&mut self) {
        let servers = self.config.select(|member| member.runs(Service::Kv));
        if !servers.is_empty() && self.config.buckets.iter().any(|bucket| bucket.servers.is_empty()) {
            let unplaced = self.edit().buckets.iter_mut().filter(|bucket| bucket.servers.is_empty());
            unplaced.for_each(|bucket| bucket.place(servers.clone()));
        }
    }

    pub(super) fn clean_buckets(&mut self, env: &mut Env) {
        let cleanable = self.cleanable(env);
        self.clean(&cleanable);
    }

    /// Opens these buckets, given by position, on all their servers.
    pub(super) fn clean(&mut self, buckets: &[usize]) {
        let promote = self.config.reprovisioned < REPROVISION_MAX;
        for index in buckets {
            if !self.config.buckets.get(*index).is_some_and(|bucket| self.needs_cleaning(bucket)) {
                continue;
            }
            let config = self.edit();
            let bucket = &mut config.buckets[*index];
            let emptied = std::mem::take(&mut bucket.emptied);
            if !emptied.is_empty() {
                bucket.disturb(|map| map.reprovision(&emptied, promote));
                config.reprovisioned = REPROVISION_MAX;
            }
            if let (BucketKind::Ephemeral, Some(map)) = (bucket.settings.kind, &mut bucket.map) {
                map.assign_lost(&bucket.servers);
            }
            let uuid = bucket.uuid.clone();
            let states = self.processes.values_mut().filter_map(|process| process.buckets.get_mut(&uuid));
            states.for_each(|loading| loading.enabled = true);
        }
    }

    /// The level that every member, inactive ones too, is connected and ready for.
    fn higher_level(&self) -> Option<Level> {
        let members = &self.config.members;
        let lowest = members.values().map(|member| member.version.level()).min()?;
        (lowest > self.config.level && members.keys().all(|id| self.is_reachable(*id))).then_some(lowest)
    }

    pub(super) fn raise_level(&mut self) {
        if let Some(level) = self.higher_level() {
            self.edit().level = level;
        }
    }
}
