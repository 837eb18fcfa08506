//! One CouchbaseCluster: observing it, and carrying out its orders. Clusters share no lock across I/O.

mod act;
mod admission;
mod orders;
mod picture;
mod refusals;

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::{Arc, Mutex, MutexGuard, PoisonError},
    time::Duration,
};

use ballast_manifest::{Reading, read_cluster};
use ballast_model::{HostState, Observation, Step, Storage, Time};
use ballast_nsserver::{Sight, Targets, Watcher};
use futures::future::join_all;
use serde_json::Value;
use tokio::{
    sync::{Notify, watch},
    time::{sleep, timeout},
};

use self::{
    picture::{Extras, Picture},
    refusals::Refusals,
};
use crate::{
    agent::Agent,
    kubernetes::{
        Buckets, Holdings, Subscription,
        secret::{SecretState, follow_secret},
        storage::{Supply, follow_supply},
    },
    link::{Inbox, Ticket},
    publish::{self, Journal, Standing},
    render::Owner,
};

/// How long a member that hangs may delay the first observation.
const FIRST_LOOK_MAX: Duration = Duration::from_secs(3);
const HOST_LOOKUP_INTERVAL: Duration = Duration::from_secs(3);

struct Cluster {
    agent: Arc<Agent>,
    owner: Owner,
    known_since: Time,
    holdings: watch::Receiver<Holdings>,
    watcher: Watcher,
    sight: watch::Receiver<Sight>,
    /// Notified when the admin Secret or the supply of storage changes.
    wake: Arc<Notify>,
    hosts_in_doubt: watch::Sender<BTreeSet<String>>,
    standing: watch::Sender<Option<Standing>>,
    journal: Journal,
    state: Mutex<State>,
}

struct State {
    buckets: Buckets,
    /// What `reading` was made from.
    sources: (Arc<Value>, Vec<Value>),
    reading: Arc<Reading>,
    secret: Option<Subscription<SecretState>>,
    supply: Option<Subscription<Supply>>,
    hosts: BTreeMap<String, HostState>,
    running: Vec<Step>,
    refusals: Refusals,
    last_order: Ticket,
    /// Set until the first look, and while the ledger is written: its intents must not show without `running`.
    muted: bool,
}

/// An observation, with what it was built from.
struct Snapshot {
    observation: Observation,
    holdings: Holdings,
    reading: Arc<Reading>,
    targets: Targets,
    /// False for the one round trip that it takes to read a newly named admin Secret.
    complete: bool,
}

/// Looks after the cluster until the future is dropped. Steps in hand are finished even then.
pub async fn run(agent: Arc<Agent>, owner: Owner, inbox: Inbox) {
    let (journal, notes) = Journal::new();
    let targets =
        Targets { cluster: owner.name.clone(), namespace: owner.namespace.clone(), ..Targets::default() };
    let watcher = Watcher::start(agent.servers.clone(), targets, agent.pace);
    let state = State {
        buckets: agent.mirror.buckets(),
        sources: Default::default(),
        reading: Arc::default(),
        secret: None,
        supply: None,
        hosts: BTreeMap::new(),
        running: Vec::new(),
        refusals: Refusals::default(),
        last_order: Ticket::default(),
        muted: true,
    };
    let cluster = Arc::new(Cluster {
        known_since: agent.now(),
        holdings: agent.mirror.holdings(&owner.name),
        sight: watcher.subscribe(),
        watcher,
        wake: Arc::default(),
        hosts_in_doubt: watch::Sender::default(),
        standing: watch::Sender::default(),
        journal,
        state: Mutex::new(state),
        agent,
        owner,
    });
    cluster.first_look().await;
    let (agent, owner) = (&cluster.agent, &cluster.owner);
    tokio::join!(
        cluster.observe_changes(),
        cluster.follow_hosts(),
        cluster.take_orders(inbox.orders),
        publish::keep_status(agent, owner, cluster.standing.subscribe(), inbox.report.clone()),
        publish::narrate(agent, &cluster.journal, inbox.report),
        publish::write_events(agent, owner, notes),
    );
}

impl Cluster {
    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Without this, a restart of the agent would look like an outage of every member.
    async fn first_look(&self) {
        while !self.look().complete {
            self.wake.notified().await;
        }
        if !self.look().targets.members.is_empty() {
            _ = timeout(FIRST_LOOK_MAX, self.watcher.refresh()).await;
        }
        self.state().muted = false;
    }

    async fn observe_changes(&self) {
        let (mut holdings, mut sight) = (self.holdings.clone(), self.sight.clone());
        let mut buckets = self.agent.mirror.buckets();
        loop {
            self.publish(&mut self.state());
            tokio::select! {
                Ok(()) = holdings.changed() => {}
                Ok(()) = sight.changed() => {}
                () = buckets.changed() => {}
                () = self.wake.notified() => {}
            }
        }
    }

    async fn follow_hosts(&self) {
        let mut in_doubt = self.hosts_in_doubt.subscribe();
        loop {
            let is_idle = in_doubt.borrow_and_update().is_empty();
            self.look_up_hosts().await;
            tokio::select! {
                _ = in_doubt.changed() => {}
                () = sleep(HOST_LOOKUP_INTERVAL), if !is_idle => {}
            }
        }
    }

    async fn look_up_hosts(&self) {
        let names = self.hosts_in_doubt.borrow().clone();
        let states = join_all(names.iter().map(|name| self.agent.kubernetes.host_state(name))).await;
        for (name, state) in names.into_iter().zip(states) {
            if self.state().hosts.insert(name, state) != Some(state) {
                self.wake.notify_one();
            }
        }
    }

    fn look(&self) -> Snapshot {
        self.snapshot(&mut self.state())
    }

    /// Offers the present observation to the link, which sends it only if it or `last_order` is new.
    fn publish(&self, state: &mut State) {
        let Snapshot { observation, complete, .. } = self.snapshot(state);
        if state.muted || !complete {
            return;
        }
        let standing = Some(Standing::of(&observation));
        self.standing.send_if_modified(|known| std::mem::replace(known, standing.clone()) != standing);
        self.agent.link.observed(observation, state.last_order);
    }

    /// Also points the watcher, and everything that is followed only on demand, at what matters now.
    fn snapshot(&self, state: &mut State) -> Snapshot {
        let holdings = self.holdings.borrow().clone();
        let reading = state.read(&holdings, &self.owner);
        let picture = Picture { owner: &self.owner, holdings: &holdings, reading: &reading };
        let secret = self.secret(state, picture.admin_secret());
        let targets = picture.targets(&secret);
        self.watcher.set_targets(targets.clone());
        let sight = self.sight.borrow().clone();
        let in_doubt = picture.hosts_in_doubt(&sight);
        state.hosts.retain(|name, _| in_doubt.contains(name));
        self.hosts_in_doubt.send_if_modified(|known| std::mem::replace(known, in_doubt.clone()) != in_doubt);
        let observation = picture.observation(Extras {
            storage: self.storage(state, &picture.pending_claims()),
            secret: &secret,
            sight: &sight,
            hosts: &state.hosts,
            running: &state.running,
            refusals: state.refusals.all(),
            known_since: self.known_since,
        });
        Snapshot { observation, holdings, reading, targets, complete: secret != SecretState::Unread }
    }

    fn secret(&self, state: &mut State, name: Option<&str>) -> SecretState {
        state.secret.take_if(|secret| Some(secret.key.as_str()) != name);
        let Some(name) = name else { return SecretState::Missing };
        let produce = |sender| follow_secret(self.agent.kubernetes.clone(), name.into(), sender);
        let subscribe = || self.agent.secrets.subscribe(name, self.wake.clone(), produce);
        state.secret.get_or_insert_with(subscribe).value().clone()
    }

    fn storage(&self, state: &mut State, pending_claims: &[&str]) -> Storage {
        if pending_claims.is_empty() {
            state.supply = None;
            return Storage::Unread;
        }
        let produce = |sender| follow_supply(self.agent.kubernetes.clone(), sender);
        let subscribe = || self.agent.supply.subscribe("", self.wake.clone(), produce);
        state.supply.get_or_insert_with(subscribe).value().offer(&self.owner.namespace, pending_claims)
    }
}

impl State {
    /// Reads the manifests again only if they have changed, which a write of the status does not do.
    fn read(&mut self, holdings: &Holdings, owner: &Owner) -> Arc<Reading> {
        let resource = holdings.resource().filter(|resource| resource.uid == owner.uid);
        let manifest = resource.map(|it| it.manifest.clone()).filter(|manifest| *manifest != self.sources.0);
        let buckets = self.buckets.take_change();
        if manifest.is_some() || buckets.is_some() {
            let (old_manifest, old_buckets) = std::mem::take(&mut self.sources);
            self.sources = (manifest.unwrap_or(old_manifest), buckets.unwrap_or(old_buckets));
            self.reading = Arc::new(read_cluster(&self.sources.0, &self.sources.1));
        }
        self.reading.clone()
    }
}
