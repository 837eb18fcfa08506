//! Processes entering a cluster, booting in it, and leaving it.

use super::Cluster;
use crate::config::{BucketKind, Member, MemberId, UNNAMED};
use crate::env::Env;
use crate::node::{Phase, Process, Saved};
use crate::{Event, Millis, Reply, erlang};

/// Peers connect to a booting node this long before its port opens.
const CONNECTED_BEFORE_PORT: Millis = 1_500;
/// A node that was removed while it was away asks its old peers about itself after this long.
const MEMBERSHIP_PROBE: Millis = 10_000;

/// A process that is no longer part of its cluster.
#[derive(Clone)]
pub enum Departure {
    /// It knows, and starts again uninitialised. It keeps its name and paths.
    Reset { process: Process, was: Box<Member> },
    /// It does not know, and goes on with the configuration that it had.
    Unaware { process: Process, saved: Box<Saved> },
}

impl Cluster {
    /// Takes in a process that started on the disk of `member`.
    pub fn restart(&mut self, member: MemberId, process: Process, env: &mut Env) {
        // The disk has one owner. An older process that still runs, cut off, is left to itself.
        self.leave_unaware(member);
        self.watch_connections(env);
        let config = self.edit();
        config.update(&[member], |entry| entry.version = process.version);
        for bucket in config.buckets.iter_mut().filter(|bucket| bucket.settings.kind == BucketKind::Ephemeral)
        {
            if bucket.servers.contains(&member) && !bucket.emptied.contains(&member) {
                bucket.emptied.push(member);
            }
        }
        self.processes.insert(member, process);
    }

    fn leave_unaware(&mut self, member: MemberId) {
        if let Some(process) = self.processes.remove(&member) {
            let config = self.config.clone();
            self.departures.push(Departure::Unaware { process, saved: Box::new(Saved { member, config }) });
        }
    }

    /// Takes a process out and closes its port. The member stays listed.
    pub fn detach(&mut self, member: MemberId, env: &mut Env) -> Option<Process> {
        let mut process = self.processes.remove(&member)?;
        if process.is_up() {
            env.outbox.port_changes.push((process.id, false));
        }
        process.buckets.clear();
        self.drop_calls(member, env);
        Some(process)
    }

    fn drop_calls(&mut self, member: MemberId, env: &mut Env) {
        for call in self.calls.extract_if(.., |call| call.at == member) {
            env.outbox.reply(call.id, Reply::Dropped);
        }
    }

    /// Makes a node forget its cluster, without telling the cluster.
    pub fn reset(&mut self, member: MemberId, env: &mut Env) {
        if let (Some(was), Some(process)) =
            (self.config.members.get(&member).cloned(), self.detach(member, env))
        {
            self.departures.push(Departure::Reset { process, was: Box::new(was) });
        }
        self.dissolve_if_alone();
    }

    /// A cluster of one ends when its node leaves.
    pub fn dissolve_if_alone(&mut self) {
        if self.config.members.len() == 1 {
            self.edit().admin = None;
        }
    }

    /// Takes a member off the node list. Its process resets, unless it cannot be told or is `forced` out.
    pub fn remove_member(&mut self, member: MemberId, forced: bool, env: &mut Env) {
        let Some(name) = self.config.members.get(&member).map(|entry| entry.name.clone()) else { return };
        if self.is_reachable(member) && !forced {
            self.log(env, "ns_cluster", 1, format!("Node '{}' is leaving cluster.", erlang::otp(&name)));
            self.reset(member, env);
        } else {
            self.drop_calls(member, env);
            self.leave_unaware(member);
        }
        let config = self.edit();
        config.members.remove(&member);
        config.former_names.insert(name.clone());
        config.forced_out.extend(forced.then_some(member));
        config.buckets.iter_mut().for_each(|bucket| bucket.servers.retain(|server| *server != member));
        self.announce(env, Event::NodeEjected { node: name });
    }

    pub(super) fn run_processes(&mut self, env: &mut Env) {
        for (member, process) in &mut self.processes {
            let name = self.config.members.get(member).map_or(UNNAMED, |entry| &entry.name);
            // A release cannot read the configuration of a cluster at a higher level.
            let readable = process.version.level() >= self.config.level;
            let named = name == UNNAMED || env.dns.check_name(process.id, name).is_ok();
            while let Some(next) = next_phase(process, readable && named, env) {
                process.phase = next;
                if next == Phase::Up {
                    env.outbox.port_changes.push((process.id, true));
                }
            }
        }
        self.run_membership_probe(env);
    }

    fn run_membership_probe(&mut self, env: &mut Env) {
        let asking = self.processes.iter().find(|(_, process)| process.is_reachable()).map(|(id, _)| *id);
        let Some(ghost) = &mut self.ghost else { return };
        match asking {
            Some(member) if !ghost.forced_out && !ghost.peers.is_empty() => {
                if env.due(*ghost.reset_at.get_or_insert(env.now + MEMBERSHIP_PROBE)) {
                    self.reset(member, env);
                }
            }
            _ => ghost.reset_at = None,
        }
    }
}

fn next_phase(process: &Process, may_boot: bool, env: &mut Env) -> Option<Phase> {
    let rest = process.boot - process.boot / 3;
    let connecting = rest.min(CONNECTED_BEFORE_PORT);
    match process.phase {
        Phase::Starting { until } => {
            (env.due(until) && may_boot).then_some(Phase::Booting { until: env.now + rest - connecting })
        }
        Phase::Booting { until } => env.due(until).then_some(Phase::Connecting { until: until + connecting }),
        Phase::Connecting { until } | Phase::Restarting { until } => env.due(until).then_some(Phase::Up),
        Phase::Up => None,
    }
}
