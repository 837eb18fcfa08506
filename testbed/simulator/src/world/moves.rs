//! Finding the cluster in which a process belongs, when it starts and when it has been removed from one.

use std::collections::BTreeSet;

use super::{ClusterId, World};
use crate::cluster::{Cluster, Departure, Ghost};
use crate::config::{Config, Member, MemberId, Paths, UNNAMED};
use crate::node::{Phase, Process, Saved};

impl World {
    fn found(&mut self, config: Config, ghost: Option<Ghost>) -> ClusterId {
        let id = ClusterId(self.next_id());
        self.ghosts.extend(ghost.is_some().then_some(id));
        self.clusters.insert(id, Cluster::new(config, ghost));
        id
    }

    /// Records a process's new home, and returns that for the caller to put it there.
    pub(super) fn move_to(&mut self, process: &Process, id: ClusterId) -> Option<&mut Cluster> {
        self.homes.insert(process.id, id);
        self.schedule(id, Some(self.env.now));
        self.clusters.get_mut(&id)
    }

    fn house(&mut self, process: Process, saved: Saved, ghost: Option<Ghost>) {
        let id = self.found(saved.config, ghost);
        if let Some(cluster) = self.move_to(&process, id) {
            cluster.processes.insert(saved.member, process);
        }
    }

    /// Makes a process an uninitialised cluster of one. After a reset it keeps its name and paths.
    pub(super) fn start_alone(&mut self, process: Process, was: Option<Member>) {
        let (name, paths) = was.map_or((UNNAMED.to_owned(), Paths::default()), |was| (was.name, was.paths));
        let member = Member::new(name, process.version, paths, &mut self.env);
        let (member, config) = Config::alone(member, &mut self.env);
        self.house(process, Saved { member, config }, None);
    }

    fn real_cluster(&self, lineage: &str) -> Option<(ClusterId, &Cluster)> {
        let mut clusters = self.clusters.iter().map(|(id, cluster)| (*id, cluster));
        clusters.find(|(_, cluster)| cluster.is_real() && cluster.config.lineage == lineage)
    }

    /// A cluster that this world has never seen is rebuilt from the first of its disks.
    pub(super) fn restart(&mut self, process: Process, saved: Saved) {
        let home = match self.real_cluster(&saved.config.lineage) {
            Some((_, cluster)) if !cluster.config.members.contains_key(&saved.member) => {
                return self.house(process, saved, Some(Ghost::default()));
            }
            Some((id, _)) => id,
            None => self.found(saved.config, None),
        };
        self.move_to(&process, home);
        if let Some(cluster) = self.clusters.get_mut(&home) {
            cluster.restart(saved.member, process, &mut self.env);
        }
    }

    pub(super) fn rehouse(&mut self, departure: Departure) {
        match departure {
            Departure::Reset { mut process, was } => {
                process.phase = Phase::Restarting { until: self.env.now + self.env.delays.reset };
                self.start_alone(process, Some(*was));
            }
            Departure::Unaware { process, saved } => self.house(process, *saved, Some(Ghost::default())),
        }
    }

    /// Tells each removed node which of its former peers are there.
    pub(super) fn update_ghosts(&mut self) {
        for id in self.ghosts.clone() {
            let Some(remembered) = self.clusters.get(&id) else { continue };
            let own = |member: &MemberId| remembered.processes.contains_key(member);
            let real = self.real_cluster(&remembered.config.lineage).map(|(_, cluster)| cluster);
            let forced_out = real.is_some_and(|real| real.config.forced_out.iter().any(own));
            let former = remembered.config.members.keys().copied().filter(|member| !own(member));
            let peers: BTreeSet<_> =
                former.filter(|peer| real.is_some_and(|real| real.is_reachable(*peer))).collect();
            if let Some(ghost) = self.clusters.get_mut(&id).and_then(|cluster| cluster.ghost.as_mut())
                && (&ghost.peers, ghost.forced_out) != (&peers, forced_out)
            {
                (ghost.peers, ghost.forced_out) = (peers, forced_out);
                self.schedule(id, Some(self.env.now));
            }
        }
    }
}
