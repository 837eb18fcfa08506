//! Every cluster and every open stream, and the routing between them. Each cluster has a task of its own.

mod exchange;
mod link;
mod log;
mod mailbox;
mod owner;
mod review;
mod session;
mod verb;

use std::{
    collections::{BTreeMap, BTreeSet},
    ops::Bound,
    sync::{Arc, Mutex, MutexGuard, PoisonError},
};

use ballast_model::{Clock, ClusterId, Pace, Plan, PlanId};
use ballast_proto::{ClusterView, StepResult};
use mailbox::{Event, Mailbox, Sighting};
use owner::Owner;
pub use review::{OwnedCase, Planner, Reviewer, on_own_thread};
use session::Session;
use tokio::sync::{oneshot, watch};
use tonic::Status;
pub use verb::Verb;

use crate::{
    identity::AgentId,
    store::{Records, StoreError},
};

pub const CLUSTERS_PER_AGENT_MAX: usize = 1000;

pub struct Fleet {
    records: Arc<dyn Records>,
    reviewer: Reviewer,
    clock: Clock,
    pace: Pace,
    /// Never held across an await. Posting under it puts all that one stream said before all that the next says.
    registry: Mutex<Registry>,
    roster_changed: watch::Sender<()>,
    /// Whoever has work to finish before the process ends holds a receiver.
    stopping: watch::Sender<bool>,
}

#[derive(Default)]
struct Registry {
    clusters: BTreeMap<ClusterId, Arc<Cluster>>,
    sessions: BTreeMap<AgentId, Arc<Session>>,
}

/// What a cluster's owner shares with everyone else. Watchers get the latest value and cannot hold it up.
#[derive(Default)]
struct Cluster {
    mailbox: Mailbox,
    view: watch::Sender<Option<ClusterView>>,
    plans_changed: watch::Sender<()>,
}

impl Registry {
    fn clusters_of(&self, agent: &AgentId) -> impl Iterator<Item = (&ClusterId, &Arc<Cluster>)> {
        self.clusters.range(agent.before_clusters()..).take_while(|(id, _)| agent.owns(id))
    }
}

/// Starting and stopping.
impl Fleet {
    pub async fn restore(
        records: Arc<dyn Records>,
        reviewer: Reviewer,
        clock: Clock,
        pace: Pace,
    ) -> Result<Arc<Self>, StoreError> {
        let (summaries, plans) = records.restore(clock()).await?;
        let mut open_plans = BTreeMap::<_, Vec<Plan>>::new();
        for plan in plans {
            open_plans.entry(plan.cluster.clone()).or_default().push(plan);
        }
        let (registry, roster_changed, stopping) = Default::default();
        let fleet = Arc::new(Self { records, reviewer, clock, pace, registry, roster_changed, stopping });
        for (id, summary) in summaries {
            let plans = open_plans.remove(&id).unwrap_or_default();
            let cluster = Owner::spawn(id.clone(), fleet.clone(), Some(summary), plans);
            fleet.registry().clusters.insert(id, cluster);
        }
        Ok(fleet)
    }

    /// Ends every stream, and returns once the owners have stored what they hold.
    pub async fn stop(&self) {
        self.registry().sessions.values().for_each(|session| session.end(stopping_status()));
        self.stopping.send_replace(true);
        self.stopping.closed().await;
    }

    /// Completes when [`Self::stop`] is called, which in turn waits until this has completed or been dropped.
    pub fn stopping(&self) -> impl Future<Output = ()> + Send + use<> {
        let mut stopping = self.stopping.subscribe();
        async move {
            stopping.wait_for(|stopping| *stopping).await.ok();
        }
    }

    fn registry(&self) -> MutexGuard<'_, Registry> {
        self.registry.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Lets an owner with nothing left go, unless more has been posted to it.
    fn release(&self, id: &ClusterId) -> bool {
        let mut registry = self.registry();
        registry.clusters.get(id).is_some_and(|cluster| cluster.mailbox.is_empty())
            && registry.clusters.remove(id).is_some()
    }
}

/// What agents say.
impl Fleet {
    fn connect(&self, session: &Arc<Session>) {
        let mut registry = self.registry();
        if let Some(older) = registry.sessions.insert(session.agent.clone(), session.clone()) {
            let agent = &session.agent;
            older.end(Status::aborted(format!("a newer stream for {agent} has replaced this one")));
        }
    }

    /// For a session that has ended.
    fn disconnect(&self, session: &Arc<Session>) {
        let mut registry = self.registry();
        if registry.sessions.get(&session.agent).is_some_and(|current| Arc::ptr_eq(current, session)) {
            registry.sessions.remove(&session.agent);
        }
        registry.clusters_of(&session.agent).for_each(|(_, cluster)| cluster.mailbox.ring());
    }

    fn observed(self: &Arc<Self>, sighting: Sighting) -> Result<(), Status> {
        let agent = &sighting.session.agent;
        let id = agent.cluster(&sighting.observation.name)?;
        let mut registry = self.registry_for(&sighting.session)?;
        if !registry.clusters.contains_key(&id)
            && registry.clusters_of(agent).count() >= CLUSTERS_PER_AGENT_MAX
        {
            let why = format!("an agent may have at most {CLUSTERS_PER_AGENT_MAX} clusters");
            return Err(Status::resource_exhausted(why));
        }
        let spawn = |id: &ClusterId| Owner::spawn(id.clone(), self.clone(), None, Vec::new());
        registry.clusters.entry(id).or_insert_with_key(spawn).mailbox.post(Event::Observed(sighting))
    }

    fn step_ended(&self, session: &Arc<Session>, result: StepResult) -> Result<(), Status> {
        let id = session.agent.cluster(&result.cluster)?;
        self.post_if_known(session, &id, Event::StepEnded(session.clone(), result))
    }

    fn gone(&self, session: &Session, name: &str, uid: String) -> Result<(), Status> {
        self.post_if_known(session, &session.agent.cluster(name)?, Event::Gone { uid: Some(uid) })
    }

    /// Removes the agent's clusters that are not among `names`.
    fn synced(&self, session: &Session, names: &[String]) -> Result<(), Status> {
        let names: BTreeSet<_> = names.iter().collect();
        self.registry_for(session)?
            .clusters_of(&session.agent)
            .filter(|(id, _)| !names.contains(&id.name))
            .try_for_each(|(_, cluster)| cluster.mailbox.post(Event::Gone { uid: None }))
    }

    fn post_if_known(&self, session: &Session, id: &ClusterId, event: Event) -> Result<(), Status> {
        self.registry_for(session)?.clusters.get(id).map_or(Ok(()), |cluster| cluster.mailbox.post(event))
    }

    fn registry_for(&self, session: &Session) -> Result<MutexGuard<'_, Registry>, Status> {
        let registry = self.registry();
        if session.has_ended() { Err(Status::aborted("the stream has ended")) } else { Ok(registry) }
    }
}

/// What people ask.
impl Fleet {
    /// Returns once the verb's effect is stored.
    pub async fn apply(&self, cluster: &ClusterId, plan: PlanId, verb: Verb) -> Result<(), Status> {
        let (reply, outcome) = oneshot::channel();
        match self.registry().clusters.get(cluster) {
            Some(cluster) => cluster.mailbox.post(Event::Verb { plan, verb, reply })?,
            None => return Err(Status::failed_precondition(format!("{cluster} has been deleted"))),
        }
        tokio::select! {
            biased;
            Ok(outcome) = outcome => outcome,
            () = self.stopping() => Err(stopping_status()),
        }
    }

    pub fn matching(&self, suffix: &str) -> Vec<ClusterId> {
        let registry = self.registry();
        let matches = registry.clusters.iter().filter(|(id, _)| id.ends_with(suffix));
        matches.filter(|(_, cluster)| cluster.view.borrow().is_some()).map(|(id, _)| id.clone()).collect()
    }

    pub fn views(&self, after: Option<&ClusterId>, limit: usize) -> Vec<ClusterView> {
        let registry = self.registry();
        let rest =
            registry.clusters.range((after.map_or(Bound::Unbounded, Bound::Excluded), Bound::Unbounded));
        rest.filter_map(|(_, cluster)| cluster.view.borrow().clone()).take(limit).collect()
    }

    pub fn watch_view(&self, id: &ClusterId) -> Option<watch::Receiver<Option<ClusterView>>> {
        self.registry().clusters.get(id).map(|cluster| cluster.view.subscribe())
    }

    /// Signals after a change to one of the cluster's plans or their steps has been stored.
    pub fn watch_plans(&self, id: &ClusterId) -> Option<watch::Receiver<()>> {
        self.registry().clusters.get(id).map(|cluster| cluster.plans_changed.subscribe())
    }

    /// Signals when a cluster comes or goes.
    pub fn watch_roster(&self) -> watch::Receiver<()> {
        self.roster_changed.subscribe()
    }

    pub fn is_connected(&self, agent: &AgentId) -> bool {
        self.registry().sessions.get(agent).is_some_and(|session| !session.has_ended())
    }

    pub fn cluster_count(&self, agent: &AgentId) -> usize {
        self.registry().clusters_of(agent).count()
    }
}

pub fn stopping_status() -> Status {
    Status::unavailable("the control plane is stopping")
}
