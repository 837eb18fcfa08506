//! How a node is reached: by its peers, and by clients outside.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

/// One way in which nodes talk to each other.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Listener {
    pub ipv6: bool,
    pub encrypted: bool,
}

impl Listener {
    pub fn family(self) -> &'static str {
        if self.ipv6 { "inet6" } else { "inet" }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct AlternateAddress {
    pub hostname: String,
    pub ports: BTreeMap<String, u16>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Network {
    pub in_use: Listener,
    pub listeners: BTreeSet<Listener>,
    pub family_only: bool,
    pub verifies_clients: bool,
    pub external: Option<AlternateAddress>,
}

impl Default for Network {
    fn default() -> Self {
        let in_use = Listener::default();
        Self {
            in_use,
            listeners: [in_use].into(),
            family_only: false,
            verifies_clients: false,
            external: None,
        }
    }
}
