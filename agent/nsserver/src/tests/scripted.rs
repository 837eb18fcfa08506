//! Just enough of a cluster, on loopback, to answer as each test tells it to.

use std::{collections::BTreeMap, net::Ipv4Addr, sync::Arc, time::Duration};

use axum::{
    Router,
    body::Bytes,
    http::{Method, StatusCode, Uri, header},
    response::{IntoResponse, Response},
};
use ballast_model::{Fingerprint, Moves, Pace, RebalanceCounters, RebalanceIntent, Server, ServerView, Time};
use serde_json::{Value, json};
use tokio::{net::TcpListener, sync::watch, time::timeout};

use super::{member, otp_node};
use crate::{Client, Credentials, Sight, Target, Targets, Watcher};

pub const UUID: &str = "ours";
pub const NODES: u32 = 4;

/// A reply, or none to drop the connection.
pub type Reply = Option<(u16, String)>;

pub fn reply(status: u16, body: impl ToString) -> Reply {
    Some((status, body.to_string()))
}

#[derive(Clone, Default)]
pub struct Cluster {
    /// Membership and status.
    pub nodes: BTreeMap<u32, (&'static str, &'static str)>,
    pub counters: BTreeMap<&'static str, u64>,
    pub running: bool,
}

#[derive(Clone)]
pub enum Mode {
    Member,
    Blank,
    Hung,
    /// It keeps to a view of its own.
    Apart(Cluster),
    /// It gives this to every request.
    Says(Reply),
}

#[derive(Clone, Debug)]
pub struct Call {
    pub node: u32,
    pub path: String,
    pub query: BTreeMap<String, String>,
    /// Of a POST, as `key=value`.
    pub form: Option<Vec<String>>,
}

pub struct Script {
    pub cluster: Cluster,
    pub modes: BTreeMap<u32, Mode>,
    pub orchestrator: u32,
    pub version: &'static str,
    pub level: u32,
    /// By path, in place of the usual reply.
    pub documents: BTreeMap<&'static str, Value>,
    pub on_post: fn(&mut Script, &Call) -> Reply,
    pub after_get: fn(&mut Script, &Call),
    pub calls: Vec<Call>,
}

impl Script {
    fn pool(&self, node: u32) -> Value {
        let cluster = match &self.modes[&node] {
            Mode::Apart(cluster) => cluster,
            _ => &self.cluster,
        };
        let nodes = cluster.nodes.iter().map(|(&number, (membership, status))| {
            let (membership, recovery) = membership.split_once('/').unwrap_or((membership, "none"));
            json!({
                "otpNode": otp_node(number), "clusterMembership": membership, "recoveryType": recovery,
                "status": status, "thisNode": number == node, "clusterCompatibility": self.level,
            })
        });
        let mut pool = json!({
            "nodes": nodes.collect::<Vec<_>>(), "balanced": true, "counters": cluster.counters,
            "rebalanceStatus": if cluster.running { "running" } else { "none" },
            // Tells whose view this is.
            "clusterName": member(node),
        });
        pool["etag"] = json!(Fingerprint::of(pool.to_string()));
        pool
    }

    fn answer(&mut self, call: &Call) -> Reply {
        let blank = match &self.modes[&call.node] {
            Mode::Says(reply) => return reply.clone(),
            mode => matches!(mode, Mode::Blank),
        };
        match call.query.get("uuid") {
            Some(uuid) if blank || uuid != UUID => {
                return reply(404, "Cluster uuid does not match the requested.");
            }
            Some(_) if call.path == "/logs/rebalanceReport" => return reply(400, "Unsupported key"),
            _ if call.form.is_some() => return (self.on_post)(self, call),
            _ => {}
        }
        let status = if self.cluster.running { "running" } else { "notRunning" };
        let asks_for_others = !call.query.is_empty() && !call.query.contains_key("orchestrator");
        let document = match call.path.as_str() {
            path if self.documents.contains_key(path) => self.documents[path].clone(),
            "/pools" if blank => json!({ "uuid": [], "implementationVersion": self.version }),
            "/pools" => json!({ "uuid": UUID, "implementationVersion": self.version }),
            "/pools/default" => self.pool(call.node),
            "/pools/default/terseClusterInfo" if asks_for_others => json!({}),
            "/pools/default/terseClusterInfo" => json!({ "orchestrator": otp_node(self.orchestrator) }),
            "/pools/default/tasks" => {
                json!([{ "type": "rebalance", "subtype": "rebalance", "status": status }])
            }
            "/pools/default/buckets" => json!([]),
            "/logs" => json!({ "list": [] }),
            _ => json!({}),
        };
        (self.after_get)(self, call);
        reply(200, document)
    }
}

/// Members 0 to 2 form a cluster, and 3 is blank.
pub struct Scripted {
    script: Arc<watch::Sender<Script>>,
    pub client: Client,
}

fn address(node: u32) -> Ipv4Addr {
    Ipv4Addr::from_bits(Ipv4Addr::LOCALHOST.to_bits() + node)
}

async fn listen_on_one_port() -> std::io::Result<(u16, Vec<TcpListener>)> {
    let (mut port, mut listeners) = (0, Vec::new());
    for node in 0..NODES {
        let listener = TcpListener::bind((address(node), port)).await?;
        port = listener.local_addr()?.port();
        listeners.push(listener);
    }
    Ok((port, listeners))
}

async fn serve(script: Arc<watch::Sender<Script>>, call: Call) -> Response {
    script.send_modify(|script| script.calls.push(call.clone()));
    let is_held = |script: &Script| {
        call.query.get("etag").is_some_and(|etag| {
            matches!(script.modes[&call.node], Mode::Member | Mode::Apart(_))
                && script.pool(call.node)["etag"] == **etag
        })
    };
    let wait =
        std::time::Duration::from_millis(call.query.get("waitChange").map_or(0, |ms| ms.parse().unwrap()));
    let mut changes = script.subscribe();
    _ = tokio::time::timeout(wait, changes.wait_for(|script| !is_held(script))).await;
    changes.wait_for(|script| !matches!(script.modes[&call.node], Mode::Hung)).await.unwrap();
    let mut answer = None;
    script.send_modify(|script| answer = script.answer(&call));
    match answer {
        Some((status, body)) => {
            (StatusCode::from_u16(status).unwrap(), [(header::LOCATION, "/elsewhere")], body).into_response()
        }
        None => {
            let cut = futures::stream::iter([Err::<Bytes, _>(std::io::Error::other("cut"))]);
            axum::body::Body::from_stream(cut).into_response()
        }
    }
}

impl Scripted {
    pub async fn start() -> Self {
        let script = Arc::new(watch::Sender::new(Script {
            cluster: Cluster {
                nodes: (0..3).map(|node| (node, ("active", "healthy"))).collect(),
                ..Cluster::default()
            },
            modes: (0..NODES).map(|node| (node, if node < 3 { Mode::Member } else { Mode::Blank })).collect(),
            orchestrator: 0,
            version: "7.6.8-7151-enterprise",
            level: 0x7_0006,
            documents: BTreeMap::new(),
            on_post: |_, _| reply(200, ""),
            after_get: |_, _| {},
            calls: Vec::new(),
        }));
        let (port, listeners) = loop {
            match listen_on_one_port().await {
                Err(error) if error.kind() == std::io::ErrorKind::AddrInUse => {}
                bound => break bound.unwrap(),
            }
        };
        for (listener, node) in listeners.into_iter().zip(0..) {
            let script = Arc::clone(&script);
            let handler = move |method: Method, uri: Uri, body: Bytes| {
                let query =
                    form_urlencoded::parse(uri.query().unwrap_or("").as_bytes()).into_owned().collect();
                let form = form_urlencoded::parse(&body).map(|(key, value)| format!("{key}={value}"));
                let form = (method == Method::POST).then(|| form.collect());
                serve(script, Call { node, path: uri.path().into(), query, form })
            };
            tokio::spawn(axum::serve(listener, Router::new().fallback(handler)).into_future());
        }
        Self { script, client: Client::on_port(port).unwrap() }
    }

    pub fn edit(&self, change: impl FnOnce(&mut Script)) {
        self.script.send_modify(change);
    }

    pub fn set(&self, node: u32, mode: Mode) {
        self.edit(|script| drop(script.modes.insert(node, mode)));
    }

    pub fn cluster(&self) -> Cluster {
        self.script.borrow().cluster.clone()
    }

    pub fn calls(&self) -> Vec<Call> {
        self.script.borrow().calls.clone()
    }

    pub async fn called(&self, is_it: impl Fn(&Call) -> bool) {
        let mut script = self.script.subscribe();
        let called = script.wait_for(|script| script.calls.iter().any(&is_it));
        timeout(Duration::from_secs(60), called).await.expect("the call never came").unwrap();
    }

    /// Each as `NODE PATH FORM`.
    pub fn posts(&self) -> Vec<String> {
        let posts = self.calls().into_iter().filter_map(|call| {
            let line = format!("{} {} {}", call.node, call.path, call.form?.join("&"));
            Some(line.replace("cb-example-000", "").replace(".cb-example.default.svc", ".svc"))
        });
        posts.collect()
    }

    pub fn watch(&self, targets: Targets) -> Watcher {
        Watcher::start(self.client.clone(), targets, Pace::REAL)
    }
}

/// The first `count` members, running.
pub fn targets(count: u32) -> Targets {
    let target = |node| Target {
        pod_uid: Some(format!("pod-{node}")),
        address: Some(address(node).into()),
        retired: false,
        has_joined: node < 3,
    };
    Targets {
        cluster: "cb-example".into(),
        namespace: "default".into(),
        uuid: Some(UUID.into()),
        credentials: Some(Credentials { username: "admin".into(), password: "s3cr&t".into() }),
        members: (0..count).map(|node| (member(node), target(node))).collect(),
        rebalance: None,
    }
}

pub fn with_intent(targets: Targets, moves: &Moves, counters_before: RebalanceCounters) -> Targets {
    let (topology, requested_at) = (Fingerprint::default(), Time::default());
    let intent = RebalanceIntent { moves: moves.clone(), topology, requested_at, counters_before };
    Targets { rebalance: Some(intent), ..targets }
}

pub fn view(sight: &Sight) -> Option<&ServerView> {
    match &sight.server {
        Server::Known(view) => Some(view),
        Server::Unknown { .. } => None,
    }
}

/// Waits, without asking for anything, until the watcher publishes a sight for which `holds`.
pub async fn published(watcher: &Watcher, holds: impl FnMut(&Sight) -> bool) -> Sight {
    let mut sights = watcher.subscribe();
    let sight = timeout(Duration::from_secs(60), sights.wait_for(holds)).await;
    sight.unwrap_or_else(|_| panic!("stuck at {:#?}", *watcher.subscribe().borrow())).unwrap().clone()
}
