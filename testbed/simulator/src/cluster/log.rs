//! The log behind `/logs`, and the reports of finished rebalances and failovers.

use serde_json::Value;

use super::{Cluster, Leader};
use crate::config::MemberId;
use crate::env::Env;
use crate::{Millis, Outcome};

const ENTRIES_KEPT: usize = 3_000;
const REPORTS_KEPT: usize = 5;

#[derive(Clone)]
pub struct Entry {
    pub at: Millis,
    pub node: String,
    pub module: &'static str,
    pub code: u32,
    pub critical: bool,
    pub text: String,
}

#[derive(Clone)]
pub struct Report {
    pub id: String,
    /// The node that has the file.
    pub author: Option<MemberId>,
    pub body: Value,
}

impl Cluster {
    pub fn log(&mut self, env: &Env, module: &'static str, code: u32, text: String) {
        let author = match self.leader {
            Leader::Elected(member) => self.config.members.get(&member),
            Leader::Vacant { .. } => self.config.members.values().next(),
        };
        let node = author.map(|member| member.name.clone()).unwrap_or_default();
        if self.log.len() == ENTRIES_KEPT {
            self.log.pop_front();
        }
        self.log.push_back(Entry { at: env.now, node, module, code, critical: false, text });
    }

    pub(super) fn log_outcome(&mut self, env: &Env, outcome: Outcome, text: String) {
        self.log(env, "ns_orchestrator", 0, text);
        if let Some(entry) = self.log.back_mut() {
            entry.critical = outcome == Outcome::Failed;
        }
    }

    pub(super) fn file_report(&mut self, env: &mut Env, body: Value) {
        if self.reports.len() == REPORTS_KEPT {
            self.reports.pop_front();
        }
        self.reports.push_back(Report { id: env.uuid(), author: self.orchestrator(), body });
    }
}
