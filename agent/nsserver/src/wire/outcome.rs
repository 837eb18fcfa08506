//! Why a rebalance did not succeed, from `/logs/rebalanceReport` and `/logs`.
//!
//! A retry has the same nodes and often the same message as the attempt before it, and the server's clock is
//! not the agent's. So a rebalance is known by its number, which is the value that it gave the start counter,
//! and by the id that goes with that number.

use std::collections::BTreeMap;

use ballast_model::text;
use serde::Deserialize;

/// The ids of the latest rebalances, by number.
#[derive(Clone, Debug, Default)]
pub(crate) struct Ids(BTreeMap<u64, String>);

impl Ids {
    const KEPT: usize = 16;

    pub fn note(&mut self, number: u64, id: &str) {
        self.0.insert(number, id.into());
        if self.0.len() > Self::KEPT {
            self.0.pop_first();
        }
    }
}

/// Both fields are missing while there is no report.
#[derive(Debug, Default, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Report {
    rebalance_id: Option<String>,
    completion_message: Option<String>,
}

/// Oldest first.
#[derive(Debug, Deserialize)]
pub(crate) struct Log {
    list: Vec<Entry>,
}

#[derive(Debug, Deserialize)]
struct Entry {
    module: String,
    text: String,
}

impl Log {
    /// The orchestrator's messages with their operation ids, newest first.
    fn operations(&self) -> impl Iterator<Item = (&str, &str)> {
        self.list.iter().rev().filter(|entry| entry.module == "ns_orchestrator").filter_map(|entry| {
            let (message, id) = entry.text.rsplit_once("Operation Id = ")?;
            Some((message.trim_end_matches("\nRebalance "), id.trim()))
        })
    }
}

/// The end of a rebalance that failed or was stopped.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Setback {
    pub number: u64,
    pub id: String,
    pub message: String,
}

/// A search for the end of rebalance `number`, when `started` have been started.
pub(crate) struct Search<'a> {
    pub number: u64,
    pub started: u64,
    pub ids: &'a Ids,
}

impl Search<'_> {
    /// Enough only when the rebalance's id is known, since the latest report may be an earlier one's.
    pub fn in_report(&self, report: &Report) -> Option<Setback> {
        self.reported(self.ids.0.get(&self.number)?, report)
    }

    pub fn in_log(&self, report: &Report, log: &Log) -> Option<Setback> {
        let id = match self.ids.0.get(&self.number) {
            Some(id) => id,
            None => self.infer_id(report, log)?,
        };
        let mut logged = log.operations().filter(|&(_, of)| of == id);
        self.reported(id, report).or_else(|| logged.find_map(|(message, _)| self.setback(id, message)))
    }

    /// For a rebalance that nobody saw start. If its start has dropped out of the log, then so much time has
    /// passed that the latest report no longer lags.
    fn infer_id<'a>(&self, report: &'a Report, log: &'a Log) -> Option<&'a str> {
        let later = usize::try_from(self.started.checked_sub(self.number)?).ok()?;
        let mut starts = log.operations().filter(|(message, _)| message.starts_with("Starting rebalance"));
        let latest = report.rebalance_id.as_deref().filter(|_| later == 0);
        let id = starts.nth(later).map(|(_, id)| id).or(latest)?;
        self.ids.0.values().all(|another| another != id).then_some(id)
    }

    fn reported(&self, id: &str, report: &Report) -> Option<Setback> {
        let message = report.completion_message.as_deref()?;
        self.setback(id, message).filter(|_| report.rebalance_id.as_deref() == Some(id))
    }

    fn setback(&self, id: &str, message: &str) -> Option<Setback> {
        let openings = ["Rebalance exited", "Rebalance stopped", "Rebalance interrupted"];
        let is_setback = openings.iter().any(|opening| message.starts_with(opening));
        is_setback.then(|| Setback { number: self.number, id: id.into(), message: text::quoted(message) })
    }
}
