//! What people see in Kubernetes and in the log. None of it is on the path of an order.

mod events;
mod narrator;
mod note;
mod status;

use std::time::Duration;

use ballast_model::{AdminSecret, Health, LedgerState, Observation, PlanBrief, Probe, Report};
use kube::api::{Patch, PatchParams};
use serde::Deserialize;
use serde_json::json;
use tokio::{
    sync::watch,
    time::{Instant, sleep, sleep_until},
};
use tracing::warn;

pub use self::{
    events::{Journal, write_events},
    note::Note,
};
use self::{narrator::Narrator, status::Status};
use crate::{
    agent::Agent,
    kubernetes::{Error, ask, facts::ResourceFacts},
    render::Owner,
};

/// Changes within this time of a write go into the next one.
const WRITE_GAP: Duration = Duration::from_millis(200);
/// After a failed write, or when somebody else keeps writing the status.
const REWRITE_GAP: Duration = Duration::from_secs(2);

const CUT_OFF_REASON: &str = "ControlPlaneUnreachable";
const CUT_OFF: &str =
    "the agent cannot reach the control plane, so nothing is repaired or changed; the agent's log says why";

/// What the agent can say of a cluster without the control plane.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Standing {
    pub health: Health,
    pub paused: bool,
    /// Why `health` says nothing about a cluster that may well be serving.
    pub unseen_because: Option<&'static str>,
}

impl Standing {
    pub fn of(cluster: &Observation) -> Self {
        let has_pods = cluster.facts.values().any(|facts| facts.pod.is_some());
        let cannot_log_in = !matches!(cluster.admin_secret, AdminSecret::Usable { .. })
            || cluster.facts.values().any(|facts| facts.probe == Probe::Denied);
        let unseen_because = match &cluster.ledger {
            _ if !has_pods => None,
            LedgerState::Absent | LedgerState::Unreadable { .. } => Some("the agent has no usable ledger"),
            LedgerState::Present(ledger) if ledger.formed && cluster.view().is_none() && cannot_log_in => {
                Some("the agent cannot log in to the server")
            }
            LedgerState::Present(_) | LedgerState::Foreign { .. } => None,
        };
        Self { health: Health::of(cluster), paused: cluster.wanted.paused, unseen_because }
    }
}

/// What is known of the planner's mind.
#[derive(Clone, Debug, PartialEq)]
enum Word {
    None,
    CutOff,
    Report(Report),
}

struct Words {
    report: watch::Receiver<Option<Report>>,
    cut_off: watch::Receiver<bool>,
}

impl Words {
    fn latest(&mut self) -> Word {
        let report = self.report.borrow_and_update().clone();
        if *self.cut_off.borrow_and_update() { Word::CutOff } else { report.map_or(Word::None, Word::Report) }
    }

    async fn changed(&mut self) {
        tokio::select! {
            Ok(()) = self.report.changed() => {}
            _ = self.cut_off.changed() => {}
        }
    }
}

fn approval_request(plan: &PlanBrief) -> String {
    let PlanBrief { id, title, risk, .. } = plan;
    format!("plan {id} ({title}) is {risk} and waits for: {}", id.approve_command(*risk))
}

/// `no-volume` becomes `NoVolume`.
fn camel_case(name: impl ToString) -> String {
    let capitalised = |word: &str| {
        let mut letters = word.chars();
        letters.next().into_iter().flat_map(char::to_uppercase).chain(letters).collect::<String>()
    };
    name.to_string().split('-').map(capitalised).collect()
}

/// Tells the journal what is new in each report.
pub async fn narrate(agent: &Agent, journal: &Journal, report: watch::Receiver<Option<Report>>) {
    let mut words = Words { report, cut_off: agent.link.cut_off() };
    let mut narrator = Narrator::default();
    loop {
        let (notes, held_back) = narrator.tell(&words.latest(), Instant::now());
        notes.into_iter().for_each(|note| journal.say(note));
        tokio::select! {
            () = words.changed() => {}
            () = sleep_until(held_back.unwrap_or_else(Instant::now)), if held_back.is_some() => {}
        }
    }
}

/// Keeps the resource's status as it should be, and writes only when it is not.
pub async fn keep_status(
    agent: &Agent,
    owner: &Owner,
    mut standing: watch::Receiver<Option<Standing>>,
    report: watch::Receiver<Option<Report>>,
) {
    let mut words = Words { report, cut_off: agent.link.cut_off() };
    let mut holdings = agent.mirror.holdings(&owner.name);
    // What the last write was made from, and what it left: a CRD may prune a field, which is no reason to repeat it.
    let mut written = None;
    let mut complaint = String::new();
    loop {
        let resource =
            holdings.borrow_and_update().resource().filter(|it| it.uid == owner.uid && !it.deleting).cloned();
        let known = standing.borrow_and_update().clone();
        // Without any word, the status stays as the last agent left it, or as another one keeps it.
        let word = words.latest();
        if let Some((resource, known)) = resource.zip(known).filter(|_| word != Word::None) {
            let (live, inputs) = (read_status(&resource.status), (known, word));
            let wanted = Status::of(&inputs.0, &inputs.1, &live, agent.now());
            let is_repeat = written.as_ref().is_some_and(|(from, _)| *from == inputs);
            if wanted != live && !(is_repeat && written.as_ref().is_some_and(|(_, left)| *left == live)) {
                let answer = write_status(agent, owner, &wanted).await;
                let pause = if is_repeat || answer.is_err() { REWRITE_GAP } else { WRITE_GAP };
                match answer {
                    Ok(left) => (written, complaint) = (Some((inputs, left)), String::new()),
                    Err(error) if error.to_string() != complaint && !error.is(|it| it.is_not_found()) => {
                        warn!("cannot write the status: {error}");
                        complaint = error.to_string();
                    }
                    Err(_) => {}
                }
                sleep(pause).await;
                continue;
            }
        }
        tokio::select! {
            Ok(()) = holdings.changed() => {}
            Ok(()) = standing.changed() => {}
            () = words.changed() => {}
        }
    }
}

fn read_status(status: &serde_json::Value) -> Status {
    Status::deserialize(status).unwrap_or_default()
}

/// The CRD has no status subresource. The UID makes the write fail on a successor of the same name.
async fn write_status(agent: &Agent, owner: &Owner, status: &Status) -> Result<Status, Error> {
    let patch = Patch::Merge(json!({ "metadata": { "uid": owner.uid }, "status": status }));
    let resource =
        ask(agent.kubernetes.clusters().patch(&owner.name, &PatchParams::default(), &patch)).await?;
    agent.mirror.note::<ResourceFacts>(&resource);
    Ok(read_status(&resource.0.data["status"]))
}
