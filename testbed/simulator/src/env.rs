//! What every cluster shares: time, chance, DNS, injected faults and the outbox.

use std::collections::{BTreeMap, BTreeSet};
use std::net::IpAddr;

use crate::fault::Faults;
use crate::outbox::Outbox;
use crate::{Delays, Millis, NodeId};

/// 2027-01-01T00:00:00Z.
const DEFAULT_EPOCH: u64 = 1_798_761_600_000;

#[derive(Clone)]
pub struct Env {
    pub now: Millis,
    pub epoch: u64,
    pub delays: Delays,
    pub vbuckets: u16,
    pub dns: Dns,
    pub faults: Faults,
    pub outbox: Outbox,
    /// The earliest time that [`due`](Self::due) was asked about in vain.
    pub wake: Option<Millis>,
    random: u64,
}

impl Env {
    pub fn new(seed: u64, delays: Delays) -> Self {
        Self {
            now: 0,
            epoch: DEFAULT_EPOCH,
            delays,
            vbuckets: 1024,
            dns: Dns::default(),
            faults: Faults::default(),
            outbox: Outbox::default(),
            wake: None,
            random: seed,
        }
    }

    /// Whether `at` has come. If not, whoever asked is run again then: this is the only timer there is,
    /// so a world in which nobody waits for anything never wakes.
    pub fn due(&mut self, at: Millis) -> bool {
        if at > self.now {
            self.wake = Some(self.wake.map_or(at, |wake| wake.min(at)));
        }
        at <= self.now
    }

    /// The next beat of something that the server does every `period`.
    pub fn next_beat(&self, period: Millis) -> Millis {
        (self.now / period + 1) * period
    }

    /// SplitMix64, so that a seed means the same for ever.
    pub fn random(&mut self) -> u64 {
        self.random = self.random.wrapping_add(0x9e37_79b9_7f4a_7c15);
        let z = (self.random ^ (self.random >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        let z = (z ^ (z >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
        z ^ (z >> 31)
    }

    pub fn uuid(&mut self) -> String {
        format!("{:016x}{:016x}", self.random(), self.random())
    }

    pub fn unix_millis(&self, at: Millis) -> u64 {
        self.epoch.saturating_add(at)
    }

    pub fn iso_time(&self, at: Millis) -> String {
        let millis = i64::try_from(self.unix_millis(at)).unwrap_or(i64::MAX);
        format!("{:.3}", jiff::Timestamp::from_millisecond(millis).unwrap_or(jiff::Timestamp::MAX))
    }
}

/// What a host name or an address leads to.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Lookup {
    NoSuchName,
    /// An address at which no server runs.
    Nobody,
    Node(NodeId),
}

#[derive(Clone, Default)]
pub struct Dns {
    resolvable: BTreeSet<String>,
    by_name: BTreeMap<String, NodeId>,
    by_address: BTreeMap<IpAddr, NodeId>,
}

/// Pods have the cluster's domain on their search path, so a name means the same with and without it.
fn canonical(name: &str) -> &str {
    name.strip_suffix(".cluster.local").unwrap_or(name)
}

impl Dns {
    /// Returns the node with that name, if one runs.
    pub fn set_resolvable(&mut self, name: &str, resolves: bool) -> Option<NodeId> {
        let name = canonical(name);
        if resolves {
            self.resolvable.insert(name.to_owned());
        } else {
            self.resolvable.remove(name);
        }
        self.by_name.get(name).copied()
    }

    pub fn register(&mut self, node: NodeId, name: &str, address: IpAddr) {
        self.by_name.insert(canonical(name).to_owned(), node);
        self.by_address.insert(address, node);
    }

    pub fn unregister(&mut self, node: NodeId) {
        self.by_name.retain(|_, holder| *holder != node);
        self.by_address.retain(|_, holder| *holder != node);
    }

    pub fn lookup(&self, host: &str) -> Lookup {
        let holder = match host.parse() {
            Ok(address) => self.by_address.get(&address),
            Err(_) if self.resolvable.contains(canonical(host)) => self.by_name.get(canonical(host)),
            Err(_) => return Lookup::NoSuchName,
        };
        holder.map_or(Lookup::Nobody, |node| Lookup::Node(*node))
    }

    /// Whether `node` may call itself `host`; if not, why, in the server's words.
    pub fn check_name(&self, node: NodeId, host: &str) -> Result<(), String> {
        if !host.contains(['.', ':']) {
            return Err(format!(
                "Requested hostname {host:?} is not allowed: Short names are not allowed. Please use a Fully \
                 Qualified Domain Name."
            ));
        }
        match self.lookup(host) {
            Lookup::Node(holder) if holder == node => Ok(()),
            _ if host == "127.0.0.1" => Ok(()),
            Lookup::NoSuchName => Err(format!("Unable to resolve IPv4 address for {host:?}: nxdomain")),
            Lookup::Nobody | Lookup::Node(_) => {
                Err(format!("Could not listen on address {host:?}: eaddrnotavail"))
            }
        }
    }
}
