//! Takes each fault to the part of the bed that it strikes.

use anyhow::{Result, bail};
use ballast_simulator::{Fault as Simulated, Millis, Times};

use super::daemon::Daemon;
use super::servers::Harm;
use super::tasks::lock;
use super::{Bed, Fault, Name};

impl Bed {
    /// Returns once the fault has taken effect.
    pub async fn inject(&self, fault: Fault) -> Result<()> {
        fault.check()?;
        self.strike(&fault).await?;
        lock(&self.0.targets).extend(fault.lasting_target().cloned());
        self.0.servers.record_fault(fault);
        Ok(())
    }

    async fn strike(&self, fault: &Fault) -> Result<()> {
        let (servers, kubelets) = (&self.0.servers, &self.0.kubelets);
        let simulate = |target, fault| servers.harm(target, Harm::Simulated(fault));
        let millis = |seconds: &u32| Millis::from(*seconds) * 1000;
        match fault {
            Fault::FailRebalance { cluster, times, forever, reason } => {
                let times = if *forever { Times::Always } else { Times::Next(times.unwrap_or(1)) };
                simulate(cluster, Simulated::FailRebalance { reason: reason.clone(), times });
            }
            Fault::SlowWarmup { target, seconds } => {
                simulate(target, Simulated::SlowWarmup { extra: millis(seconds) })
            }
            Fault::SlowRebalance { cluster, seconds } => {
                simulate(cluster, Simulated::SlowRebalance { extra: millis(seconds) });
            }
            Fault::BlockPort { target } => servers.harm(target, Harm::BlockPort),
            Fault::WithholdDns { target } => {
                self.0.dns.change_withheld(|names| names.extend([target.clone()]))?
            }
            Fault::CutOff { pod } => servers.cut_off(pod)?,
            Fault::Crash { pod } => servers.crash(pod)?,
            Fault::StopKubelet { host } => kubelets.stop_one(host)?,
            Fault::StartKubelet { host } => kubelets.start_one(host).await?,
            Fault::KillAgent { stay_down } => kill(&self.ballast()?.agent, *stay_down).await?,
            Fault::StartAgent {} => self.ballast()?.agent.start().await?,
            Fault::KillControlplane { stay_down } => {
                kill(&self.ballast()?.controlplane.daemon, *stay_down).await?
            }
            Fault::StartControlplane {} => self.ballast()?.controlplane.daemon.start().await?,
            Fault::Clear { target: Some(target) } => self.clear(target)?,
            Fault::Clear { target: None } => self.clear_all().await?,
        }
        Ok(())
    }

    fn clear(&self, target: &Name) -> Result<()> {
        let mut targets = lock(&self.0.targets);
        if !targets.remove(target) {
            let others: Vec<_> = targets.iter().map(Name::to_string).collect();
            bail!("no fault is aimed at {target}; there are faults on [{}]", others.join(", "));
        }
        self.0.servers.clear(target);
        self.0.dns.change_withheld(|names| names.retain(|name| name != target))
    }

    async fn clear_all(&self) -> Result<()> {
        let targets = lock(&self.0.targets).clone();
        targets.iter().try_for_each(|target| self.clear(target))?;
        self.0.kubelets.start_all().await?;
        if let Some(ballast) = &self.0.ballast {
            ballast.controlplane.daemon.start().await?;
            ballast.agent.start().await?;
        }
        Ok(())
    }
}

async fn kill(daemon: &Daemon, stay_down: bool) -> Result<()> {
    daemon.kill().await?;
    if stay_down { Ok(()) } else { daemon.start().await }
}
