//! When the orchestrator fails nodes over by itself, and when it refuses.

use std::collections::{BTreeMap, BTreeSet};

use super::{Cluster, Failover};
use crate::config::{Member, MemberId, Service, VbucketMap};
use crate::env::Env;
use crate::version::Level;
use crate::{Millis, Operation, erlang};

/// How long the monitors take to agree that a node is down.
const DETECTION: Millis = 3_000;
/// How long after a restart of the timers the first sample is taken.
const FIRST_SAMPLE: Millis = 500;

#[derive(Clone, Default)]
pub struct Monitor {
    restarted_at: Millis,
    watched: Vec<MemberId>,
    down_since: BTreeMap<MemberId, Millis>,
    /// A refusal is logged once, though it is tried again and again.
    reported: BTreeSet<String>,
    /// After interrupting a rebalance, the failover hangs until its peers give up on a silent node.
    held_until: Millis,
}

impl Monitor {
    /// Starts every node's timeout afresh.
    pub fn restart(&mut self, now: Millis) {
        self.restarted_at = now;
        self.reported.clear();
    }
}

impl Cluster {
    pub fn restart_auto_failover(&mut self, now: Millis) {
        self.monitor.restart(now);
    }

    pub(super) fn alert(&mut self, env: &Env, text: String) {
        self.log(env, "menelaus_web_alerts_srv", 0, text);
    }

    fn report_once(&mut self, env: &Env, text: String) {
        if self.monitor.reported.insert(text.clone()) {
            self.alert(env, text);
        }
    }

    fn is_down(&self, member: MemberId, now: Millis) -> bool {
        !self.is_reachable(member)
            || self.config.buckets.iter().any(|bucket| {
                let loading = self.loading(member, bucket).is_some_and(|loading| loading.loaded_at > now);
                loading && bucket.map.as_ref().is_some_and(|map| map.holds(member))
            })
    }

    /// Returns the active nodes that are down, once every one of them has been so for the timeout.
    fn timed_out(&mut self, env: &mut Env) -> Option<Vec<MemberId>> {
        let active = self.config.select(Member::is_active);
        let down: Vec<_> = active.iter().copied().filter(|member| self.is_down(*member, env.now)).collect();
        let monitor = &mut self.monitor;
        if monitor.watched != active {
            monitor.watched = active;
            monitor.restart(env.now);
        }
        monitor.down_since.retain(|member, _| down.contains(member));
        for member in &down {
            monitor.down_since.entry(*member).or_insert(env.now);
        }
        let Some(last) = monitor.down_since.values().max() else {
            monitor.reported.clear();
            return None;
        };
        let from = (last + DETECTION).max(monitor.restarted_at + FIRST_SAMPLE);
        let at = (from + self.config.auto_failover.timeout_s * 1_000).max(monitor.held_until);
        (self.config.auto_failover.enabled && self.orchestrator().is_some() && env.due(at)).then_some(down)
    }

    pub(super) fn run_auto_failover(&mut self, env: &mut Env) {
        let Some(down) = self.timed_out(env) else { return };
        let busy = self.job.as_ref().is_some_and(|job| job.kind == Operation::Failover || job.is_stopping());
        if busy || self.config.level == Level::V7_0 && down.len() > 1 {
            return;
        }
        let eligible = self.pass_size_rules(&down, env);
        let members = self.fit_count(eligible, env);
        if members.is_empty() {
            return;
        }
        let nodes = self.term(&members);
        if self.job.is_some() && self.config.auto_failover.can_abort_rebalance {
            let losses = members.iter().filter_map(|member| self.loss(*member));
            self.monitor.held_until = losses.map(|loss| loss.noticed_at).max().unwrap_or(0);
            self.stop_job(format!("interrupted due to auto-failover of nodes {nodes}"), env);
        } else if let Some(reason) = self.objection(&members) {
            self.report_once(env, format!("Could not automatically fail over nodes ({nodes}). {reason}"));
        } else if self.holds_leases(env) {
            let members = self.pass_index_check(members, &down, env);
            if !members.is_empty() {
                self.start_failover(Failover { members, automatic: true, allow_unsafe: false }, None, env);
            }
        }
    }

    fn pass_index_check(
        &mut self,
        mut members: Vec<MemberId>,
        down: &[MemberId],
        env: &Env,
    ) -> Vec<MemberId> {
        members.retain(|member| {
            let Some(reason) = self.index_objection(*member, down) else { return true };
            let node = erlang::otp(&self.config.names(&[*member]).concat());
            let text = format!(
                "Could not automatically fail over node ('{node}') due to operation being unsafe for service \
                 index. {reason}"
            );
            self.report_once(env, text);
            false
        });
        members
    }

    /// Those that leave enough nodes of their services behind, data nodes first.
    fn pass_size_rules(&mut self, down: &[MemberId], env: &Env) -> Vec<MemberId> {
        let (data, others): (Vec<_>, Vec<_>) =
            down.iter().partition(|id| self.config.is(**id, Member::has_data));
        let mut passed = Vec::new();
        for member in data.iter().chain(&others) {
            match self.size_objection(*member, down) {
                None => passed.push(*member),
                Some(reason) => {
                    let node = self.config.names(&[*member]).concat();
                    self.report_once(
                        env,
                        format!("Could not auto-failover node ('{}'). {reason}", erlang::otp(&node)),
                    );
                    if data.contains(member) {
                        return Vec::new();
                    }
                }
            }
        }
        passed
    }

    fn size_objection(&self, member: MemberId, down: &[MemberId]) -> Option<String> {
        let entry = self.config.members.get(&member)?;
        // The other services of a data node do not protect it.
        let judged = |service: &&Service| !entry.has_data() || **service == Service::Kv;
        entry.services.iter().filter(judged).find_map(|service| {
            let name = service.title();
            if *service == Service::Index && self.config.level == Level::V7_0 {
                return Some(format!("Auto-failover for service {name} is disabled."));
            }
            let needed = if *service == Service::Kv && self.config.level < Level::V7_6 { 2 } else { 1 };
            let left = self
                .config
                .select(|other| other.runs(*service))
                .iter()
                .filter(|id| !down.contains(id))
                .count();
            (left < needed).then(|| {
                format!(
                    "Number of remaining nodes that are running {name} service is {left}. You need at least \
                     {needed} nodes."
                )
            })
        })
    }

    /// Cuts the list to what `maxCount` still allows.
    fn fit_count(&mut self, mut members: Vec<MemberId>, env: &Env) -> Vec<MemberId> {
        let settings = &self.config.auto_failover;
        let (max, room) = (settings.max_count, settings.max_count.saturating_sub(settings.count) as usize);
        if settings.disable_max_count || members.len() <= room {
            return members;
        }
        let cut = self.term(&members.split_off(room));
        let unit = if self.config.level == Level::V7_0 { "events" } else { "nodes" };
        let reached = format!("Maximum number of auto-failover {unit} ({max}) has been reached.");
        if members.is_empty() {
            self.report_once(env, format!("Could not auto-failover more nodes ({cut}). {reached}"));
        } else {
            let rest = self.term(&members);
            let text = format!(
                "Could not auto-failover nodes ({cut}). {reached} Continuing to auto-failover nodes {rest}"
            );
            self.report_once(env, text);
        }
        members
    }

    /// Why these nodes cannot be failed over now.
    fn objection(&self, gone: &[MemberId]) -> Option<String> {
        if self.job.is_some() {
            return Some("Rebalance is running.".to_owned());
        }
        let no_quorum = "Could not contact majority of servers. Orchestration may be compromised.";
        self.data_objection(gone).or_else(|| (!self.has_quorum()).then(|| no_quorum.to_owned()))
    }

    fn data_objection(&self, gone: &[MemberId]) -> Option<String> {
        let buckets_where = |test: &dyn Fn(&VbucketMap) -> bool| {
            let buckets = self.config.buckets.iter().filter(|bucket| bucket.map.as_ref().is_some_and(test));
            let names: Vec<_> = buckets.map(|bucket| bucket.name.as_str()).collect();
            (!names.is_empty()).then(|| erlang::strings(names))
        };
        if !gone.iter().any(|member| self.config.is(*member, Member::has_data)) {
            return None;
        }
        if let Some(buckets) = buckets_where(&|map| map.would_lack_copies(gone)) {
            return Some(format!("Would lose vbuckets in the following buckets: {buckets}"));
        }
        let (missing, buckets) = self.unconsultable(gone);
        if !missing.is_empty() {
            let (nodes, buckets) = (self.term(&missing), erlang::strings(buckets.iter().map(String::as_str)));
            return Some(format!(
                "Nodes {nodes} needed to preserve durability writes on buckets {buckets} are down"
            ));
        }
        let guarded = self.config.auto_failover.preserve_durability_majority;
        buckets_where(&|map| guarded && map.would_lose_majority(gone))
            .map(|buckets| format!("Cannot preserve the durability majority for buckets {buckets}"))
    }
}
