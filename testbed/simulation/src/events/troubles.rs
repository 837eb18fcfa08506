//! Faults in the server's work, on the way to the APIs, and in Ballast's own processes.

use std::collections::{BTreeMap, BTreeSet};

use ballast_referee::{Channel, Fact, Statement};
use ballast_simulator::{Fault, Millis, NodeId, Times};

use super::Aim;
use crate::{
    ballast::Database,
    kubernetes::name_of,
    script::{Api, Event, REBALANCE_FAILURES},
    stage::Stage,
};

/// Covers every pod of the cluster.
const EVERY_NODE: &str = "cb.default.svc";
/// A write whose effect the agent cannot see holds its step for so long if the reply never comes.
const WRITE_TIME_OUT_MS: Millis = 45_000;
const SLOW_MESSAGE_MS: Millis = 3_000;

/// The faults in force. A count says by how many events.
#[derive(Default)]
pub struct Troubles {
    pub partitioned: BTreeSet<NodeId>,
    pub crashes_to_come: BTreeMap<String, u8>,
    /// Pods that the agent cannot reach, though their peers can.
    pub blocked_ports: BTreeSet<String>,
    pub withheld_names: u32,
    pub refusals: Vec<u16>,
    pub database_failures: u32,
    slow_streams: u32,
    timing_out: Vec<Api>,
    replies_to_lose: Vec<(Api, Delivery)>,
}

/// What a caller gets of a reply.
#[derive(Clone, Copy, PartialEq)]
pub enum Delivery {
    Whole,
    Closed,
    Silence,
}

fn remove_one<T: PartialEq>(items: &mut Vec<T>, item: &T) {
    items.iter().position(|other| other == item).map(|at| items.remove(at));
}

impl Stage {
    /// Whether a request is lost on its way there.
    pub fn times_out(&mut self, api: Api) -> bool {
        self.troubles.timing_out.contains(&api) && self.dice.bool()
    }

    pub fn stream_delay(&mut self) -> Millis {
        if self.troubles.slow_streams > 0 { self.dice.u64(..SLOW_MESSAGE_MS) } else { 0 }
    }

    /// For a write that has taken effect, at an API or in the database.
    pub fn count_write(&mut self, api: Option<Api>) -> Delivery {
        self.cue_write();
        if self.script.setting.crash_after_write == Some(self.progress.writes) {
            self.crash_writer(api.is_some());
        }
        let losses = &mut self.troubles.replies_to_lose;
        let Some(at) = losses.iter().position(|(of, _)| Some(*of) == api) else { return Delivery::Whole };
        let (_, delivery) = losses.remove(at);
        self.say(format_args!("  a reply is lost"));
        self.tell_of_hitch();
        if delivery == Delivery::Silence {
            self.after(WRITE_TIME_OUT_MS, |stage| stage.tell(Fact::Disturbed));
        }
        delivery
    }

    fn tell_of_hitch(&mut self) {
        self.tell(Fact::Stalled);
        self.tell(Fact::Disturbed);
    }

    fn crash_writer(&mut self, is_agent: bool) {
        self.say(format_args!("EVENT the writer crashes"));
        self.tell_of_hitch();
        if let Some(agent) = self.processes.oldest_agent().filter(|_| is_agent) {
            self.processes.stop_agent(agent);
            self.tally.count_event(Event::CrashAgent { s: 1 });
            self.after(1000, Self::start_agent);
        } else if self.processes.stop_control_plane() {
            self.tally.count_event(Event::CrashControlPlane { s: 1 });
            self.after(1000, Self::start_control_plane);
        }
    }

    pub(super) fn make_trouble(&mut self, event: Event) -> Option<()> {
        match event {
            Event::FailRebalance { reason, times } => {
                let reason = REBALANCE_FAILURES[usize::from(reason)].into();
                self.world()
                    .inject(EVERY_NODE, Fault::FailRebalance { reason, times: Times::Next(times.into()) });
            }
            Event::SlowWarmup { s } => self.slow_down(s, |extra| Fault::SlowWarmup { extra }),
            Event::SlowRebalance { s } => self.slow_down(s, |extra| Fault::SlowRebalance { extra }),
            Event::BlockPort { who, s } => {
                let name = name_of(&*self.choose(who)?).to_owned();
                self.troubles.blocked_ports.insert(name.clone()).then_some(())?;
                self.lasts(s, Aim::Cluster, move |stage| _ = stage.troubles.blocked_ports.remove(&name));
            }
            Event::WithholdNames { s } => {
                self.raise(s, Aim::Cluster, |it| &mut it.troubles.withheld_names, Self::tend_all)
            }
            Event::LoseReplies { of, writes, silently } => {
                let delivery = if silently { Delivery::Silence } else { Delivery::Closed };
                self.troubles.replies_to_lose.extend(vec![(of, delivery); writes.into()]);
            }
            Event::TimeOuts { of, s } => {
                self.troubles.timing_out.push(of);
                self.lasts(s, Aim::Ballast, move |stage| remove_one(&mut stage.troubles.timing_out, &of));
            }
            Event::KubernetesRefuses { code, s } => {
                self.troubles.refusals.push(code);
                self.lasts(s, Aim::Ballast, move |stage| remove_one(&mut stage.troubles.refusals, &code));
            }
            Event::StaleWatches { s } => {
                self.raise(s, Aim::Ballast, |it| &mut it.watches.stalls, Self::feed_watches)
            }
            Event::MissedWatchEvents { s } => self.raise(
                s,
                Aim::Ballast,
                |it| &mut it.watches.stalls,
                |stage| {
                    stage.ground.store.compact();
                    stage.feed_watches();
                },
            ),
            _ => return self.trouble_ballast(event),
        }
        Some(())
    }

    fn trouble_ballast(&mut self, event: Event) -> Option<()> {
        let processes = &mut self.processes;
        match event {
            Event::CrashAgent { s } => {
                processes.stop_agent(processes.oldest_agent()?);
                self.lasts(s, Aim::Ballast, Self::start_agent);
            }
            Event::SecondAgent { s } => {
                processes.oldest_agent()?;
                self.start_agent();
                self.lasts(s, Aim::Ballast, |stage| {
                    // If both are down, both will be started again.
                    if let Some(agent) = stage.processes.oldest_agent() {
                        stage.processes.stop_agent(agent);
                    }
                    // The one that stays may be standing by, for up to 20 s.
                    stage.after(10_000, Self::tell_of_hitch);
                });
            }
            Event::CrashControlPlane { s } => {
                processes.stop_control_plane().then_some(())?;
                self.lasts(s, Aim::Ballast, Self::start_control_plane);
            }
            Event::LoseDatabase => {
                processes.stop_control_plane().then_some(())?;
                processes.database = Database::default();
                self.lasts(1, Aim::Ballast, Self::start_control_plane);
                self.tell(Fact::Said(Channel::Cli, Statement::default()));
            }
            Event::CutStream => {
                processes.cut_streams().then_some(())?;
                self.tell(Fact::Stalled);
            }
            Event::SlowStream { s } => {
                self.raise(s, Aim::Ballast, |it| &mut it.troubles.slow_streams, |_| {})
            }
            Event::DatabaseFails { s } => {
                self.raise(s, Aim::Ballast, |it| &mut it.troubles.database_failures, |_| {})
            }
            _ => return None,
        }
        Some(())
    }

    fn raise(&mut self, seconds: u16, aim: Aim, count: fn(&mut Self) -> &mut u32, afterwards: fn(&mut Self)) {
        *count(self) += 1;
        self.lasts(seconds, aim, move |stage| {
            *count(stage) -= 1;
            afterwards(stage);
        });
    }

    fn feed_watches(&mut self) {
        self.watches.feed(&self.ground.store);
    }

    /// What begins within `seconds` takes that much longer.
    fn slow_down(&mut self, seconds: u16, fault: fn(Millis) -> Fault) {
        self.world().inject(EVERY_NODE, fault(Millis::from(seconds) * 1000));
        self.lasts(seconds, Aim::Cluster, move |stage| stage.world().inject(EVERY_NODE, fault(0)));
    }
}
