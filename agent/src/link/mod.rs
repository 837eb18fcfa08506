//! The one stream to the control plane, dialled again whenever it ends.

mod dial;
mod outbox;

use std::{
    collections::BTreeMap,
    convert::Infallible,
    sync::{Arc, Mutex, MutexGuard, PoisonError},
    time::Duration,
};

use anyhow::{Context, bail, ensure};
use backon::{BackoffBuilder, ExponentialBuilder};
use ballast_model::{Clock, Observation, Report, text};
use ballast_proto::{AgentMessage, ControlMessage, Order, StepEnd, StepResult};
use futures::{StreamExt, TryStreamExt, stream::BoxStream};
use tokio::{
    sync::{Notify, mpsc, watch},
    time::{Instant, sleep, timeout},
};
use tonic::Code;
use tracing::{info, warn};

use self::outbox::Outbox;
pub use self::{
    dial::{Dial, Incoming},
    outbox::Ticket,
};

/// The control plane waits for each order to be admitted before it sends the next.
const ORDERS_MAX: usize = 16;
const WELCOME_TIMEOUT: Duration = Duration::from_secs(10);
/// Jitter adds up to as much again.
const PAUSE_MAX: Duration = Duration::from_millis(1500);
/// A stream that has lasted so long was a success, and the pauses start short again.
const STEADY: Duration = Duration::from_secs(3);
/// A restart of the control plane that is quicker than this is not worth telling.
const CUT_OFF_AFTER: Duration = Duration::from_secs(2);

/// Two agents that each took the stream back at once would leave neither the time to finish an order.
const STAND_BY: Duration = Duration::from_secs(20);

/// The control plane keeps one stream for a namespace, and has given it to a newer one.
#[derive(Debug, thiserror::Error)]
#[error("another agent has taken over this namespace")]
struct Displaced;

pub struct Link {
    namespace: String,
    control_plane: Box<dyn Dial>,
    clock: Clock,
    outbox: Mutex<Outbox>,
    has_mail: Notify,
    routes: Mutex<BTreeMap<String, Route>>,
    connected: watch::Sender<bool>,
    cut_off: watch::Sender<bool>,
}

struct Route {
    uid: String,
    orders: mpsc::Sender<(Ticket, Order)>,
    report: watch::Sender<Option<Report>>,
}

/// What the control plane sends for one cluster.
pub struct Inbox {
    pub orders: mpsc::Receiver<(Ticket, Order)>,
    pub report: watch::Receiver<Option<Report>>,
}

impl Link {
    pub fn new(namespace: String, control_plane: Box<dyn Dial>, clock: Clock) -> Self {
        let (outbox, has_mail, routes, connected, cut_off) = Default::default();
        Self { namespace, control_plane, clock, outbox, has_mail, routes, connected, cut_off }
    }

    pub fn add_cluster(&self, name: &str, uid: &str) -> Inbox {
        let ((order_sender, orders), (report_sender, report)) =
            (mpsc::channel(ORDERS_MAX), watch::channel(None));
        self.routes()
            .insert(name.into(), Route { uid: uid.into(), orders: order_sender, report: report_sender });
        self.post(|outbox| outbox.add_cluster(name, uid));
        Inbox { orders, report }
    }

    pub fn remove_cluster(&self, name: &str) {
        self.routes().remove(name);
        self.post(|outbox| outbox.remove_cluster(name));
    }

    /// Every cluster that exists has been added.
    pub fn all_added(&self) {
        self.post(Outbox::all_added);
    }

    pub fn observed(&self, observation: Observation, last_order: Ticket) {
        self.post(|outbox| outbox.observed(observation, last_order));
    }

    pub fn step_ended(&self, cluster: &str, ticket: Ticket, index: usize, outcome: StepEnd, detail: &str) {
        let index = u32::try_from(index).unwrap_or(u32::MAX);
        let result = StepResult {
            cluster: cluster.into(),
            order: ticket.order,
            index,
            outcome,
            detail: detail.into(),
        };
        self.post(|outbox| outbox.step_ended(ticket, result));
    }

    /// Whether the control plane has been out of reach for more than a moment.
    pub fn cut_off(&self) -> watch::Receiver<bool> {
        self.cut_off.subscribe()
    }

    /// Never returns.
    pub async fn run(self: Arc<Self>) {
        tokio::join!(self.keep_dialling(), self.time_outages());
    }

    fn routes(&self) -> MutexGuard<'_, BTreeMap<String, Route>> {
        self.routes.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn outbox(&self) -> MutexGuard<'_, Outbox> {
        self.outbox.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn post<T>(&self, change: impl FnOnce(&mut Outbox) -> T) -> T {
        let result = change(&mut self.outbox());
        self.has_mail.notify_waiters();
        result
    }

    async fn time_outages(&self) {
        let mut connected = self.connected.subscribe();
        loop {
            if timeout(CUT_OFF_AFTER, connected.wait_for(|&up| up)).await.is_err() {
                self.cut_off.send_replace(true);
                _ = connected.wait_for(|&up| up).await;
                self.cut_off.send_replace(false);
            }
            _ = connected.wait_for(|&up| !up).await;
        }
    }

    async fn keep_dialling(self: &Arc<Self>) {
        let backoff = ExponentialBuilder::new()
            .with_min_delay(Duration::from_millis(50))
            .with_factor(1.5)
            .with_max_delay(PAUSE_MAX)
            .with_jitter()
            .without_max_times();
        let mut pauses = backoff.build();
        let mut complaint = String::new();
        loop {
            let began = Instant::now();
            let Err(error) = self.converse().await;
            self.post(Outbox::close);
            if error.is::<Displaced>() {
                self.stand_by().await;
                self.connected.send_replace(false);
                continue;
            }
            let was_connected = self.connected.send_replace(false);
            let error = text::quoted(&format!("{error:#}"));
            if was_connected || error != complaint {
                warn!(
                    endpoint = text::printable(self.control_plane.endpoint()),
                    "no stream to the control plane: {error}"
                );
                complaint = error;
            }
            if was_connected && began.elapsed() > STEADY {
                pauses = backoff.build();
            }
            sleep(pauses.next().unwrap_or(PAUSE_MAX)).await;
        }
    }

    /// Without a report and not cut off, the clusters leave their status to the other agent.
    async fn stand_by(&self) {
        warn!("{Displaced}; this one stands by for {STAND_BY:?}. Run only one agent for a namespace");
        for route in self.routes().values() {
            route.report.send_replace(None);
        }
        sleep(STAND_BY).await;
    }

    async fn converse(self: &Arc<Self>) -> anyhow::Result<Infallible> {
        let stream = self.post(Outbox::open);
        let greeting = async {
            let mut incoming = self.control_plane.dial(self.outgoing(stream)).await.map_err(plainly)?;
            anyhow::Ok((receive(&mut incoming).await?, incoming))
        };
        let (first, mut incoming) =
            timeout(WELCOME_TIMEOUT, greeting).await.context("it sent no welcome")??;
        let ControlMessage::Welcome { site, namespace } = first else { bail!("it sent no welcome") };
        ensure!(
            self.namespace == namespace,
            "the credential is for namespace {namespace}, and the connection file names another"
        );
        info!(site = text::printable(&site), namespace, "connected to the control plane");
        self.connected.send_replace(true);
        loop {
            self.deliver(receive(&mut incoming).await?, stream)?;
        }
    }

    /// Messages are made only as the connection takes them, so a slow one gets fewer observations, not older.
    fn outgoing(self: &Arc<Self>, stream: u64) -> BoxStream<'static, AgentMessage> {
        futures::stream::unfold(self.clone(), move |link| async move {
            let message = link.next_message(stream).await?;
            Some((message, link))
        })
        .boxed()
    }

    async fn next_message(&self, stream: u64) -> Option<AgentMessage> {
        loop {
            let has_mail = self.has_mail.notified();
            let next = self.outbox().next(stream, (self.clock)());
            match next {
                std::task::Poll::Ready(message) => return message,
                std::task::Poll::Pending => has_mail.await,
            }
        }
    }

    fn deliver(&self, message: ControlMessage, stream: u64) -> anyhow::Result<()> {
        let routes = self.routes();
        match message {
            ControlMessage::Welcome { .. } => bail!("it sent a second welcome"),
            ControlMessage::ClusterReport { name, uid, report } => {
                if let Some(route) = routes.get(&name).filter(|route| route.uid == uid) {
                    route.report.send_replace(Some(report));
                }
            }
            ControlMessage::Order(order) => {
                let ticket = Ticket { stream, order: order.id };
                if let Some(route) = routes.get(&order.cluster) {
                    return route
                        .orders
                        .try_send((ticket, order))
                        .context("a cluster cannot take more orders");
                }
                for index in 0..order.steps.len() {
                    self.step_ended(
                        &order.cluster,
                        ticket,
                        index,
                        StepEnd::Skipped,
                        "the cluster does not exist",
                    );
                }
            }
        }
        Ok(())
    }
}

async fn receive(incoming: &mut Incoming) -> anyhow::Result<ControlMessage> {
    incoming.try_next().await.map_err(plainly)?.context("it ended the stream")
}

fn plainly(status: tonic::Status) -> anyhow::Error {
    if status.code() == Code::Aborted {
        return Displaced.into();
    }
    let cause = anyhow::Chain::new(&status).skip(1).last().map(|cause| format!(": {cause}"));
    anyhow::anyhow!("{}{}", status.message(), cause.unwrap_or_default())
}
