//! The life of one pod on its host.

use std::net::Ipv4Addr;
use std::sync::Arc;
use std::time::Duration;

use k8s_openapi::api::core::v1::{Event, EventSource, Pod, Probe};
use kube::api::{DeleteParams, ObjectMeta, Preconditions};
use kube::{Api, Client, Resource, ResourceExt};
use tokio::sync::watch;
use tokio::time::Instant;

use super::host::Host;
use super::needs::{Objects, Obstacle};
use super::run::{Run, ServerRun, Span, Stage};
use super::{SERVER_CONTAINER, now, status};
use crate::bed::identity::Identity;
use crate::bed::servers::{Server, ServerSpec, Servers};

const RETRY_PAUSE: Duration = Duration::from_secs(1);
/// How long an obstacle must last to be reported. Pods and what they need arrive on separate watches.
const WARNING_DELAY: Duration = Duration::from_millis(500);

#[derive(Clone)]
pub struct Surroundings {
    pub client: Client,
    pub objects: Objects,
    pub servers: Servers,
    pub speed: f64,
}

pub struct Worker {
    around: Surroundings,
    host: Arc<Host>,
    /// Closes when the pod's object is gone.
    updates: watch::Receiver<Arc<Pod>>,
    pod: Arc<Pod>,
    run: Run,
    server: Option<Server>,
    probe_failures: i32,
    /// When to report the obstacle, probe the server or restart it, as the stage may be.
    due: Option<Instant>,
}

impl Worker {
    pub fn new(
        around: Surroundings,
        host: Arc<Host>,
        address: Ipv4Addr,
        updates: watch::Receiver<Arc<Pod>>,
    ) -> Self {
        let pod = updates.borrow().clone();
        let (stage, server) = (Stage::Waiting(None), ServerRun::default());
        let run = Run { host_address: host.address, address, admitted: now(), stage, server };
        Self { around, host, updates, pod, run, server: None, probe_failures: 0, due: None }
    }

    pub async fn run(mut self) {
        let mut kubelet = self.host.running.subscribe();
        let mut endings = self.around.servers.endings();
        // While its kubelet is stopped a server runs on, even if the pod's object is deleted by force.
        while kubelet.wait_for(|running| *running).await.is_ok() && self.updates.has_changed().is_ok() {
            self.pod = self.updates.borrow_and_update().clone();
            self.step().await;
            let failed =
                self.report().await.inspect_err(|error| tracing::debug!("{}: {error}", self.pod.name_any()));
            let retry = failed.is_err().then(|| Instant::now() + RETRY_PAUSE);
            let wake = self.due.into_iter().chain(retry).min();
            let wants_to_start = matches!(self.run.stage, Stage::Waiting(_));
            tokio::select! {
                _ = self.updates.changed() => {}
                () = self.around.objects.changed(), if wants_to_start => {}
                _ = endings.changed(), if wants_to_start => {}
                Some(()) = async { self.server.as_mut()?.crashed().await; Some(()) } => {}
                Some(()) = async { tokio::time::sleep_until(wake?).await; Some(()) } => {}
            }
        }
        self.server = None;
        self.around.servers.wipe(&self.pod.uid().unwrap_or_default());
    }

    async fn step(&mut self) {
        let is_due = self.due.take_if(|due| *due <= Instant::now()).is_some();
        match self.run.stage.clone() {
            Stage::Stopped(_) => {}
            stage if self.pod.metadata.deletion_timestamp.is_some() => {
                let span = match stage {
                    Stage::Started(started) => Some(Span { started, finished: now() }),
                    _ => None,
                };
                (self.server, self.due, self.run.stage) = (None, None, Stage::Stopped(span));
            }
            Stage::Waiting(known) => match self.start() {
                Ok(()) => self.run.stage = Stage::Started(now()),
                Err(obstacle) if known.as_ref() != Some(&obstacle) => {
                    self.due = Some(Instant::now() + WARNING_DELAY);
                    self.run.stage = Stage::Waiting(Some(obstacle));
                }
                Err(obstacle) if is_due => self.warn(obstacle.warning()).await,
                Err(_) => {}
            },
            Stage::Started(started) if self.server.as_ref().is_some_and(Server::has_crashed) => {
                let server = &mut self.run.server;
                server.crash =
                    Some(Span { started: server.restarted.clone().unwrap_or(started), finished: now() });
                server.down = true;
                let pause = back_off(server.restarts);
                self.server = None;
                self.due = self.pod.spec.as_ref().is_some_and(status::restarts).then(|| self.after(pause));
            }
            Stage::Started(_) if is_due && self.run.server.down => self.restart(),
            Stage::Started(_) if is_due => self.probe().await,
            Stage::Started(_) => {}
        }
    }

    fn start(&mut self) -> Result<(), Obstacle> {
        if let Some((version, place)) = self.around.objects.prepare(&self.pod)? {
            let spec =
                ServerSpec { identity: Identity::of(&self.pod), address: self.run.address, version, place };
            let server = self.around.servers.boot(spec).map_err(|holder| {
                Obstacle::Attach(format!(
                    "Multi-Attach error: Volume is already used by pod(s) {}",
                    holder.name
                ))
            })?;
            self.server = Some(server);
        }
        let delay = self.readiness_probe().map(|probe| probe.initial_delay_seconds.unwrap_or(0));
        self.run.server.ready = delay.is_none();
        self.due = delay.map(|seconds| self.after(seconds));
        Ok(())
    }

    fn restart(&mut self) {
        if self.start().is_err() {
            self.due = Some(Instant::now() + RETRY_PAUSE);
            return;
        }
        let server = &mut self.run.server;
        (server.down, server.restarted) = (false, Some(now()));
        server.restarts += 1;
    }

    fn readiness_probe(&self) -> Option<&Probe> {
        let containers = &self.pod.spec.as_ref()?.containers;
        containers.iter().find(|container| container.name == SERVER_CONTAINER)?.readiness_probe.as_ref()
    }

    /// Whatever its kind, a probe passes when the server listens.
    async fn probe(&mut self) {
        let Some(probe) = self.readiness_probe() else { return };
        let (period, threshold) = (probe.period_seconds.unwrap_or(10), probe.failure_threshold.unwrap_or(3));
        self.due = Some(self.after(period));
        if self.server.as_ref().is_some_and(Server::is_listening) {
            (self.probe_failures, self.run.server.ready) = (0, true);
            return;
        }
        self.probe_failures = self.probe_failures.saturating_add(1);
        self.run.server.ready &= self.probe_failures < threshold;
        if self.probe_failures == 1 {
            let cause = format!("dial tcp {}:8091: connect: connection refused", self.run.address);
            self.warn(("Unhealthy", format!("Readiness probe failed: {cause}"))).await;
        }
    }

    fn after(&self, simulated_seconds: i32) -> Instant {
        Instant::now()
            + Duration::from_secs(simulated_seconds.unsigned_abs().into()).div_f64(self.around.speed)
    }

    /// Writes the status if it differs. A stopped pod is deleted once its final phase is on record.
    async fn report(&self) -> kube::Result<()> {
        let pods =
            Api::<Pod>::namespaced(self.around.client.clone(), &self.pod.namespace().unwrap_or_default());
        let status = Some(status::report(&self.pod, &self.run, &now()));
        if status != self.pod.status {
            let pod = Pod { status, ..Pod::clone(&self.pod) };
            pods.replace_status(&pod.name_any(), &Default::default(), &pod).await?;
        }
        if matches!(self.run.stage, Stage::Stopped(_))
            && self.pod.metadata.deletion_grace_period_seconds != Some(0)
        {
            let this_one = Preconditions { uid: self.pod.uid(), resource_version: None };
            pods.delete(
                &self.pod.name_any(),
                &DeleteParams::default().grace_period(0).preconditions(this_one),
            )
            .await?;
        }
        Ok(())
    }

    async fn warn(&self, (reason, message): (&str, String)) {
        let event = Event {
            metadata: ObjectMeta {
                generate_name: Some(format!("{}-", self.pod.name_any())),
                ..Default::default()
            },
            involved_object: self.pod.object_ref(&()),
            type_: Some("Warning".to_owned()),
            reason: Some(reason.to_owned()),
            message: Some(message),
            source: Some(EventSource {
                component: Some("kubelet".to_owned()),
                host: Some(self.host.name.clone()),
            }),
            count: Some(1),
            first_timestamp: Some(now()),
            last_timestamp: Some(now()),
            ..Default::default()
        };
        let events = Api::namespaced(self.around.client.clone(), &self.pod.namespace().unwrap_or_default());
        if let Err(error) = events.create(&Default::default(), &event).await {
            tracing::debug!("recording an Event for {}: {error}", self.pod.name_any());
        }
    }
}

/// Seconds before a crashed container restarts: none the first time, then 10, doubling up to 300.
fn back_off(restarts: i32) -> i32 {
    if restarts == 0 { 0 } else { (10 << (restarts - 1).min(5)).min(300) }
}
