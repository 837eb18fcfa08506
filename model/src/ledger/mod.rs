//! The little about a cluster that cannot be observed. It is kept in the namespace and written by
//! compare-and-swap, so that no crash or second writer can cause a second pod.

mod attempts;
mod rebuild;
mod record;

use std::{collections::BTreeMap, fmt};

pub use attempts::{Attempts, Setback, SetbackKind};
use serde::{Deserialize, Serialize};

use crate::{Definition, Fingerprint, MemberName, RebalanceCounters, Time, Topology, text};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Ledger {
    /// Rises with every write.
    pub revision: u64,
    pub next_member: u32,
    pub cluster_uuid: Option<String>,
    /// The one member that may be initialised, from the first try until the UUID is recorded.
    pub founder: Option<MemberName>,
    /// Whether the cluster has ever been whole.
    pub formed: bool,
    /// What new members are built from.
    pub accepted: Topology,
    /// How many members there were when `accepted` was accepted.
    pub size_before: u32,
    pub members: BTreeMap<MemberName, MemberRecord>,
    pub rebalance: Option<RebalanceIntent>,
    /// The moves of a failed rebalance, which the next one repeats.
    pub retry: Option<Moves>,
    /// By place: the member that is being replaced or repaired.
    pub attempts: BTreeMap<MemberName, Attempts>,
    /// Governs rebalances that move no member in or out.
    pub balancing: Attempts,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct MemberRecord {
    /// What it was built from, and what its pod is recreated from.
    pub definition: Definition,
    pub stage: Stage,
    /// The place that it fills, until it has been rebalanced in.
    pub replaces: Option<MemberName>,
    pub created_at: Time,
    /// The Node that its pod was last seen on, to ask after once the pod is gone.
    pub host: Option<String>,
    /// Its claims may hold the only copy of some data.
    pub keep_claims: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Stage {
    /// The server has never been told of it.
    New,
    /// Initialising or adding it has been tried.
    Joining,
    /// A rebalance has been asked to take it in, so it may hold data.
    Filling,
    /// It founded the cluster, or was rebalanced in.
    Settled,
    /// Given up on, and never recreated. Its claims stay until a rebalance has succeeded.
    Retired,
    /// Retired, and the cluster no longer needs anything that it holds.
    Released,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Moves {
    pub incoming: Vec<MemberName>,
    pub outgoing: Vec<MemberName>,
}

impl Moves {
    pub fn is_empty(&self) -> bool {
        self.incoming.is_empty() && self.outgoing.is_empty()
    }
}

impl fmt::Display for Moves {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("rebalance")?;
        if !self.incoming.is_empty() {
            write!(f, " {} in", text::list(&self.incoming))?;
        }
        if !self.outgoing.is_empty() {
            let comma = if self.incoming.is_empty() { "" } else { "," };
            write!(f, "{comma} {} out", text::list(&self.outgoing))?;
        }
        Ok(())
    }
}

/// Written before the request, because the server forgets who was to leave and gives no id below 7.6.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct RebalanceIntent {
    pub moves: Moves,
    pub topology: Fingerprint,
    pub requested_at: Time,
    pub counters_before: RebalanceCounters,
}

impl Ledger {
    /// The place whose budget `member`'s setbacks are charged to.
    pub fn place_of<'a>(&'a self, member: &'a MemberName) -> &'a MemberName {
        self.members.get(member).and_then(|record| record.replaces.as_ref()).unwrap_or(member)
    }

    /// The places that a rebalance with these moves works on, each once.
    pub fn places_of(&self, moves: &Moves) -> Vec<MemberName> {
        let mut places: Vec<_> = moves
            .incoming
            .iter()
            .chain(&moves.outgoing)
            .map(|member| self.place_of(member).clone())
            .collect();
        places.sort();
        places.dedup();
        places
    }

    /// The budget that governs a rebalance: that of its least tried place, so that a used-up change
    /// does not hold up a repair which joins it.
    pub fn attempts_of(&self, moves: &Moves) -> Option<&Attempts> {
        if moves.is_empty() {
            return Some(&self.balancing);
        }
        let places = self.places_of(moves);
        let attempts = places.iter().map(|place| self.attempts.get(place));
        attempts.min_by_key(|attempts| attempts.map(|attempts| attempts.setbacks.len())).flatten()
    }

    /// Whether `name` was a member and must never serve again, though its record may be long gone.
    pub fn has_retired(&self, cluster: &str, name: &MemberName) -> bool {
        match self.members.get(name) {
            Some(record) => record.stage >= Stage::Retired,
            None => name.number(cluster).is_some_and(|number| number < self.next_member),
        }
    }
}
