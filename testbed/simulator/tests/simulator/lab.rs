//! A world with numbered nodes, and a blocking client for it.

use std::collections::BTreeMap;
use std::net::Ipv4Addr;

use ballast_simulator::{
    ClusterTruth, Credentials, Delays, Disk, Millis, NodeConfig, NodeId, Reply, Request, RequestId, Response,
    Version, World,
};
use serde_json::Value;

pub const PASSWORD: &str = "password";
/// The fault target that covers every node.
pub const ALL: &str = "cb";
/// Longer than anything in these tests takes.
const PATIENCE: Millis = 600_000;

pub fn host(node: u8) -> String {
    format!("n{node}.cb")
}

pub fn otp(nodes: &[u8]) -> String {
    nodes.iter().map(|node| format!("ns_1@{}", host(*node))).collect::<Vec<_>>().join(",")
}

pub struct Lab {
    pub world: World,
    pub version: &'static str,
    pub ids: BTreeMap<u8, NodeId>,
    pub disks: BTreeMap<u8, Disk>,
    replies: BTreeMap<RequestId, Reply>,
    sent: usize,
    answered: usize,
    boots: u8,
}

impl Lab {
    pub fn new(seed: u64, version: &'static str, delays: Delays) -> Self {
        let world = World::new(seed, delays);
        Self {
            world,
            version,
            ids: BTreeMap::new(),
            disks: BTreeMap::new(),
            replies: BTreeMap::new(),
            boots: 0,
            sent: 0,
            answered: 0,
        }
    }

    /// Starts a node at a new address, on its old disk if it has one.
    pub fn boot(&mut self, node: u8) {
        self.boots += 1;
        let config = NodeConfig {
            address: Ipv4Addr::new(127, 1, node, self.boots).into(),
            dns_name: host(node),
            version: Version::from_image(self.version).unwrap(),
            disk: self.disks.remove(&node),
        };
        self.ids.insert(node, self.world.boot(config));
    }

    pub fn boot_and_wait(&mut self, nodes: &[u8]) {
        for node in nodes {
            self.world.set_resolvable(&host(*node), true);
            self.boot(*node);
        }
        self.until(|lab| nodes.iter().all(|node| lab.world.port_open(lab.ids[node])));
    }

    /// The disk goes through JSON, as it does on a claim.
    pub fn kill(&mut self, node: u8) {
        let disk = serde_json::to_string(&self.world.kill(self.ids[&node])).unwrap();
        self.disks.insert(node, serde_json::from_str(&disk).unwrap());
    }

    /// An empty password sends no credentials, and `user:password` those of another than the administrator.
    pub fn send(&mut self, node: u8, method: &str, target: &str, form: &str, password: &str) -> RequestId {
        let (user, password) = password.split_once(':').unwrap_or(("Administrator", password));
        let auth =
            (!password.is_empty()).then(|| Credentials { user: user.into(), password: password.into() });
        let request = Request { method: method.into(), target: target.into(), auth, body: form.into() };
        self.sent += 1;
        self.world.request(self.ids[&node], request)
    }

    fn collect(&mut self) {
        let replies = self.world.take_replies();
        self.answered += replies.len();
        self.replies.extend(replies);
    }

    pub fn all_answered(&mut self) -> bool {
        self.collect();
        self.answered == self.sent
    }

    pub fn has_reply(&mut self, request: RequestId) -> bool {
        self.collect();
        self.replies.contains_key(&request)
    }

    pub fn take_reply(&mut self, request: RequestId) -> Option<Reply> {
        self.has_reply(request);
        self.replies.remove(&request)
    }

    /// Runs the world until the condition holds, and returns how long that took.
    #[track_caller]
    pub fn until(&mut self, mut holds: impl FnMut(&mut Self) -> bool) -> Millis {
        let start = self.world.now();
        while !holds(self) {
            let next = self.world.next_wakeup().filter(|at| *at < start + PATIENCE);
            self.world.advance(next.expect("the condition should come to hold"));
        }
        self.world.now() - start
    }

    pub fn pass(&mut self, time: Millis) {
        self.world.advance(self.world.now() + time);
    }

    pub fn rest(&mut self) {
        self.until(|lab| lab.world.next_wakeup().is_none());
    }

    #[track_caller]
    pub fn call(&mut self, node: u8, method: &str, target: &str, form: &str) -> Response {
        let request = self.send(node, method, target, form, PASSWORD);
        self.until(|lab| lab.has_reply(request));
        match self.take_reply(request) {
            Some(Reply::Response(response)) => response,
            other => panic!("{method} {target}: {other:?}"),
        }
    }

    #[track_caller]
    pub fn get(&mut self, node: u8, target: &str) -> Value {
        serde_json::from_str(&self.call(node, "GET", target, "").body).unwrap()
    }

    /// A write that must be accepted.
    #[track_caller]
    pub fn post(&mut self, node: u8, target: &str, form: &str) -> String {
        let response = self.call(node, "POST", target, form);
        assert!(response.status < 300, "POST {target} {form}: {response:?}");
        response.body
    }

    pub fn truth(&self) -> ClusterTruth {
        self.world.clusters().swap_remove(0)
    }

    /// With the calls that every release has.
    pub fn initialise(&mut self, node: u8, services: &str) {
        self.post(node, "/node/controller/rename", &format!("hostname={}", host(node)));
        self.post(node, "/pools/default", "memoryQuota=512&indexMemoryQuota=256");
        self.post(node, "/node/controller/setupServices", &format!("services={services}"));
        self.post(node, "/settings/indexes", "storageMode=plasma");
        self.post(node, "/settings/web", "username=Administrator&password=password&port=SAME");
    }

    pub fn try_add(&mut self, via: u8, node: u8, services: &str) -> Response {
        let form =
            format!("hostname={}&user=Administrator&password=password&services={services}", host(node));
        self.call(via, "POST", "/controller/addNode", &form)
    }

    #[track_caller]
    pub fn add(&mut self, via: u8, node: u8, services: &str) {
        let response = self.try_add(via, node, services);
        assert_eq!(response.status, 200, "{response:?}");
    }

    /// Starts a rebalance of all members.
    #[track_caller]
    pub fn start_rebalance(&mut self, via: u8, eject: &[u8]) -> String {
        let known: Vec<_> =
            self.truth().members.iter().map(|member| format!("ns_1@{}", member.name)).collect();
        self.post(
            via,
            "/controller/rebalance",
            &format!("knownNodes={}&ejectedNodes={}", known.join(","), otp(eject)),
        )
    }

    /// Returns how long it took.
    #[track_caller]
    pub fn rebalance(&mut self, via: u8, eject: &[u8]) -> Millis {
        self.start_rebalance(via, eject);
        self.until(|lab| lab.truth().running.is_none())
    }

    /// A balanced cluster at rest, led by its first node unless another is preferred, with a bucket named
    /// `default` if `replicas` is given.
    pub fn build(&mut self, members: &[(u8, &str)], replicas: Option<u8>) {
        self.boot_and_wait(&members.iter().map(|(node, _)| *node).collect::<Vec<_>>());
        let (first, services) = members[0];
        self.initialise(first, services);
        for (node, services) in &members[1..] {
            self.add(first, *node, services);
        }
        self.rebalance(first, &[]);
        if let Some(replicas) = replicas {
            self.post(
                first,
                "/pools/default/buckets",
                &format!("name=default&ramQuota=100&replicaNumber={replicas}"),
            );
        }
        self.rest();
    }
}
