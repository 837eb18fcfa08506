//! Every exchange recorded from ns_server 7.6.8, through the client. What is expected is worked out from the
//! raw reply or listed here, and each test counts what it saw, so that none can pass by skipping.

pub mod reads;
mod rebalances;
mod writes;

use std::{collections::BTreeMap, fmt, fs, sync::LazyLock};

use ballast_model::MemberName;
use serde::Deserialize;
use serde_json::{Value, json};

use super::{
    member,
    scripted::{Mode, Scripted, reply, targets},
};
use crate::watch::probe::Peer;

const FOLDER: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../../testbed/simulator/tests/recordings");

/// One line of a recording.
#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Exchange {
    pub scenario: String,
    /// Seconds into the recording.
    pub t: f64,
    pub node: u32,
    /// The line is something done to the cluster, and no exchange.
    event: Option<String>,
    method: Option<String>,
    path: String,
    form: String,
    status: Option<u16>,
    json: Option<Value>,
    text: String,
    operations: Option<Value>,
}

/// The client's endpoints.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Route {
    Identity,
    Pool,
    Terse,
    Tasks,
    /// The list, or one entry of it, which the recordings mostly ask for alone.
    Buckets,
    Settings,
    Report,
    Log,
    Rebalance,
    OtherWrite,
    NeverCalled,
}

impl Exchange {
    pub fn route(&self) -> Route {
        let path: Vec<_> = self.path.split('?').next().unwrap().split('/').skip(1).collect();
        match (self.method.as_deref().unwrap_or("GET"), &path[..]) {
            ("GET", ["pools"]) => Route::Identity,
            ("GET", ["pools", "default"]) => Route::Pool,
            ("GET", ["pools", "default", "terseClusterInfo"]) => Route::Terse,
            ("GET", ["pools", "default", "tasks"]) => Route::Tasks,
            ("GET", ["pools", "default", "buckets"] | ["pools", "default", "buckets", _]) => Route::Buckets,
            ("GET", ["settings", "autoFailover" | "indexes"]) => Route::Settings,
            ("GET", ["logs", "rebalanceReport"]) => Route::Report,
            ("GET", ["logs"]) => Route::Log,
            ("POST", ["controller", "rebalance"]) => Route::Rebalance,
            (
                "POST",
                ["clusterInit"]
                | ["controller", "addNode" | "failOver" | "setRecoveryType" | "ejectNode" | "stopRebalance"]
                | ["node", "controller", "rename" | "setupServices"]
                | ["nodes", "self", "controller", "settings"]
                | ["pools", "default"]
                | ["pools", "default", "buckets"]
                | ["pools", "default", "buckets", _]
                | ["settings", "autoFailover" | "indexes" | "web"],
            ) => Route::OtherWrite,
            _ => Route::NeverCalled,
        }
    }

    /// 0 if no reply came.
    fn status(&self) -> u16 {
        self.status.unwrap_or(200)
    }

    fn is_success(&self) -> bool {
        (200..300).contains(&self.status())
    }

    /// As the client would get it, so one bucket is a list of one. Plain text is a string.
    pub fn document(&self) -> Value {
        match (&self.operations, &self.json) {
            (Some(list), _) => json!({ "list": list }),
            (_, Some(one)) if self.route() == Route::Buckets && one.is_object() => json!([one]),
            (_, Some(json)) => json.clone(),
            (None, None) => self.text.clone().into(),
        }
    }

    fn body(&self) -> String {
        self.json.as_ref().map_or(self.text.clone(), Value::to_string)
    }

    /// A member that answers every request as the recorded node answered this one.
    fn replayed(&self, server: &Scripted) -> Peer {
        server.set(0, Mode::Says(reply(self.status(), self.body()).filter(|_| self.status() != 0)));
        let peer = Peer::find(&server.client, &targets(1), &member(0)).unwrap();
        Peer { name: member(self.node), ..peer }
    }
}

impl fmt::Display for Exchange {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} at {} s: {}", self.scenario, self.t, self.path)
    }
}

fn load() -> Vec<Exchange> {
    let mut files: Vec<_> = fs::read_dir(FOLDER).unwrap().map(|entry| entry.unwrap().path()).collect();
    files.sort();
    let mut all = Vec::new();
    for file in files.iter().filter(|file| file.extension().is_some_and(|extension| extension == "jsonl")) {
        let scenario = file.file_stem().unwrap().to_str().unwrap();
        // The recordings shorten the hosts' names.
        let text = (0..5).fold(fs::read_to_string(file).unwrap(), |text, node| {
            text.replace(&format!("n{node}.cb"), &format!("{}.cb-example.default.svc", member(node)))
        });
        let lines = text.lines().map(|line| serde_json::from_str::<Exchange>(line).unwrap());
        all.extend(
            lines.filter(|line| line.event.is_none()).map(|e| Exchange { scenario: scenario.into(), ..e }),
        );
    }
    all
}

pub fn exchanges() -> impl Iterator<Item = &'static Exchange> {
    static ALL: LazyLock<Vec<Exchange>> = LazyLock::new(load);
    ALL.iter()
}

fn successes(route: Route) -> impl Iterator<Item = &'static Exchange> {
    exchanges().filter(move |exchange| exchange.route() == route && exchange.is_success())
}

pub fn items(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().into_iter().flatten()
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap()
}

/// The member in a node's or a server's name.
fn named(name: &str) -> MemberName {
    name.trim_start_matches("ns_1@").split('.').next().unwrap().into()
}

fn on_one_line(text: &str) -> String {
    text.split_whitespace().collect::<Vec<_>>().join(" ")
}

/// How often each thing occurs, as `THING COUNT, …`.
fn tally(things: impl IntoIterator<Item = impl ToString>) -> String {
    let mut counts = BTreeMap::<_, usize>::new();
    things.into_iter().for_each(|thing| *counts.entry(thing.to_string()).or_default() += 1);
    counts.iter().map(|(thing, count)| format!("{thing} {count}")).collect::<Vec<_>>().join(", ")
}

#[test]
fn every_recorded_exchange_is_accounted_for() {
    let routes = |succeeded| {
        tally(exchanges().filter(|e| e.is_success() == succeeded).map(|e| format!("{:?}", e.route())))
    };
    assert_eq!(exchanges().count(), 1368);
    assert_eq!(
        routes(true),
        "Buckets 50, Identity 41, Log 42, NeverCalled 241, OtherWrite 110, Pool 305, Rebalance 41, Report 21, \
         Settings 39, Tasks 202, Terse 42"
    );
    assert_eq!(
        routes(false),
        "Buckets 2, Identity 16, NeverCalled 73, OtherWrite 100, Pool 19, Rebalance 17, Report 2, Tasks 4, Terse 1"
    );
}
