//! Members that die, vanish or fall silent.

use std::sync::Arc;

use ballast_referee::Fact;
use ballast_simulator::Membership;
use ballast_witness::pod_of;
use serde_json::{Value, json};

use super::Aim;
use crate::{
    kubernetes::{CLAIMS, PODS, name_of, uid_of},
    script::{Death, Event, Fate, VolumeLoss, Who},
    stage::Stage,
};

impl Stage {
    pub(super) fn choose(&self, who: Who) -> Option<Arc<Value>> {
        let pods: Vec<_> = self.ground.store.all(PODS).collect();
        let at = match who {
            Who::Nth(nth) => usize::from(nth).checked_rem(pods.len())?,
            Who::Newest => pods.len().checked_sub(1)?,
        };
        self.ground.store.get(PODS, name_of(pods[at]))
    }

    pub(super) fn cause_outage(&mut self, event: Event) -> Option<()> {
        match event {
            Event::DeletePod { who, forced } => {
                drop(self.ground.store.delete(PODS, name_of(&*self.choose(who)?), forced))
            }
            Event::Crash(who) => self.fell(&*self.choose(who)?, Death::Crash)?,
            Event::CrashLoop { who, times } => {
                let pod = self.choose(who)?;
                self.fell(&pod, Death::Crash)?;
                self.troubles.crashes_to_come.insert(name_of(&pod).into(), times - 1);
            }
            Event::Partition { who, s } => self.fell(&*self.choose(who)?, Death::Partition { s })?,
            Event::LoseVolume(who, how) => self.lose_volume(&*self.choose(who)?, how)?,
            Event::LoseHost { who, s, fate } => self.lose_hosts(vec![self.host_of(who)?], s, fate)?,
            Event::LoseZone { who, s, fate } => {
                self.lose_hosts(self.ground.hosts.zone_of(self.host_of(who)?), s, fate)?
            }
            Event::LoseOrchestrator(death) => {
                let name = pod_of(self.ground.judge.truth.as_ref()?.orchestrator.as_ref()?);
                self.fell(&*self.ground.store.get(PODS, &name)?, death)?;
            }
            Event::LoseQuorum(who, death) => self.lose_quorum(who, death)?,
            _ => return None,
        }
        Some(())
    }

    /// For a pod whose process has just started.
    pub fn crash_if_looping(&mut self, name: &str, uid: &str) {
        if let Some(left @ 1..) = self.troubles.crashes_to_come.get_mut(name) {
            *left -= 1;
            let (pause, uid) = (self.dice.u64(..3000), uid.to_owned());
            self.after(pause, move |stage| {
                stage.say(format_args!("it crashes again"));
                stage.tell(Fact::Disturbed);
                stage.kill(&uid);
            });
        }
    }

    fn fell(&mut self, pod: &Value, death: Death) -> Option<()> {
        let run = self.ground.hosts.run_of(pod)?.clone();
        let node = run.node?;
        self.say(format_args!("  it strikes {}", run.name));
        match death {
            Death::Crash => {
                self.tell(Fact::Disturbed);
                self.kill(uid_of(pod));
            }
            Death::Partition { s } => {
                self.troubles.partitioned.insert(node).then_some(())?;
                self.world().cut_off(node);
                self.lasts(s, Aim::Cluster, move |stage| {
                    stage.troubles.partitioned.remove(&node);
                    if !stage.ground.hosts.is_dark(&run) {
                        stage.world().reconnect(node);
                    }
                });
            }
        }
        Some(())
    }

    fn lose_quorum(&mut self, who: Who, death: Death) -> Option<()> {
        let members = &self.ground.judge.truth.as_ref()?.members;
        let active = members.iter().filter(|member| member.membership == Membership::Active);
        let active: Vec<_> = active.map(|member| pod_of(&member.name)).collect();
        let first = self.choose(who)?;
        let from_first = active.iter().cycle().skip(active.iter().position(|name| name == name_of(&first))?);
        let pods =
            from_first.take(active.len().div_ceil(2)).filter_map(|name| self.ground.store.get(PODS, name));
        pods.collect::<Vec<_>>().iter().filter_map(|pod| self.fell(pod, death)).reduce(|(), ()| ())
    }

    fn lose_volume(&mut self, pod: &Value, how: VolumeLoss) -> Option<()> {
        let name = name_of(pod);
        let claim = self.ground.store.get(CLAIMS, &format!("{name}-default-00"))?;
        match how {
            VolumeLoss::ClaimDeleted | VolumeLoss::ClaimDoomed => {
                drop(self.ground.store.delete(CLAIMS, name_of(&claim), false))
            }
            VolumeLoss::Vanished | VolumeLoss::Wiped => {
                self.fell(pod, Death::Crash)?;
                self.wipe(&claim);
            }
        }
        let store = &mut self.ground.store;
        match how {
            VolumeLoss::ClaimDeleted => drop(store.delete(PODS, name, false)),
            VolumeLoss::Vanished => {
                drop(store.edit(CLAIMS, name_of(&claim), |it| it["status"]["phase"] = json!("Lost")))
            }
            VolumeLoss::ClaimDoomed | VolumeLoss::Wiped => {}
        }
        Some(())
    }

    fn host_of(&self, who: Who) -> Option<usize> {
        Some(self.ground.hosts.run_of(&*self.choose(who)?)?.host)
    }

    fn lose_hosts(&mut self, mut hosts: Vec<usize>, seconds: u16, fate: Fate) -> Option<()> {
        hosts.retain(|&host| self.darken(host));
        hosts.first()?;
        self.lasts(seconds, Aim::Cluster, move |stage| {
            hosts.into_iter().for_each(|host| stage.end_darkness(host, fate))
        });
        Some(())
    }
}
