//! `addNode`: taking a node out of its own cluster of one and into the caller's.

use std::collections::BTreeSet;
use std::net::IpAddr;

use serde_json::json;

use super::World;
use crate::api::{JoinRequest, QUORUM_LIMIT};
use crate::cluster::Cluster;
use crate::config::{Member, MemberId, Network, Quotas, UNNAMED};
use crate::env::Lookup;
use crate::node::Phase;
use crate::version::Level;
use crate::{Event, Membership, Millis, NodeId, Reply, Response, erlang};

const CONNECT_LIMIT: Millis = 5_000;
const HOST_UNREACHABLE: Millis = 3_000;
/// The new node is shown as `unhealthy` for this long after the call has returned.
const FIRST_HEARTBEAT: Millis = 250;
/// A node that the join renames cannot give up the lease that it granted itself under its old name.
const OWN_LEASE: Millis = 14_000;

#[derive(Clone)]
pub struct Join {
    request: JoinRequest,
    stage: Stage,
}

#[derive(Clone, Copy)]
enum Stage {
    Queued,
    Contacting {
        since: Millis,
    },
    /// The joiner is listed, and restarts.
    Completing {
        joiner: NodeId,
        member: MemberId,
    },
}

impl Join {
    pub fn new(request: JoinRequest) -> Self {
        Self { request, stage: Stage::Queued }
    }
}

/// A refusal, which comes so long after the join began.
#[derive(Clone)]
struct Refusal {
    after: Millis,
    status: u16,
    message: String,
}

fn refuse<T>(after: Millis, message: impl Into<String>) -> Result<T, Refusal> {
    Err(Refusal { after, status: 400, message: message.into() })
}

impl World {
    /// Each receiving node works through its calls one at a time.
    pub(super) fn run_joins(&mut self) {
        self.env.wake = None;
        let mut busy = BTreeSet::new();
        for mut join in std::mem::take(&mut self.joins) {
            let receiver = join.request.receiver;
            let end = if busy.contains(&receiver) { None } else { self.advance_join(&mut join) };
            match end {
                Some(reply) => self.env.outbox.reply(join.request.id, reply),
                None => {
                    busy.insert(receiver);
                    self.joins.push(join);
                }
            }
        }
        self.joins_wakeup = self.env.wake;
    }

    fn advance_join(&mut self, join: &mut Join) -> Option<Reply> {
        let request = &join.request;
        let Some((cluster, _)) = self.locate(request.receiver).filter(|_| self.port_open(request.receiver))
        else {
            return Some(Reply::Dropped);
        };
        let (since, verdict) = match join.stage {
            Stage::Queued => {
                (self.env.now, check_cluster(cluster).and_then(|()| self.check_joiner(cluster, request)))
            }
            Stage::Contacting { since } => (since, self.check_joiner(cluster, request)),
            Stage::Completing { joiner, member } => return self.complete_join(request, joiner, member),
        };
        join.stage = Stage::Contacting { since };
        match verdict {
            Ok(joiner) if self.env.due(since + self.handshake()) => {
                let member = self.transfer(request, joiner, since + self.env.delays.join)?;
                join.stage = Stage::Completing { joiner, member };
                None
            }
            Err(refusal) if self.env.due(since + refusal.after) => Some(self.fail_join(request, refusal)),
            Ok(_) | Err(_) => None,
        }
    }

    /// The part of a join before the node is listed.
    fn handshake(&self) -> Millis {
        self.env.delays.join / 10
    }

    fn fail_join(&mut self, request: &JoinRequest, Refusal { status, message, .. }: Refusal) -> Reply {
        if let Some((cluster, _, env)) = self.touch(request.receiver) {
            let text = format!("Failed to add node {}:{} to cluster. {message}", request.host, request.port);
            cluster.log(env, "ns_cluster", 5, text);
        }
        Reply::Response(Response::listed(status, message))
    }

    fn connect(&self, request: &JoinRequest) -> Result<NodeId, Refusal> {
        let JoinRequest { host, port, tls, .. } = request;
        let failed = format!("Failed to connect to {}://{host}:{port}.", if *tls { "https" } else { "http" });
        let receiver_cut_off = self.process(request.receiver).is_some_and(|process| process.cut_off);
        match self.env.dns.lookup(host) {
            Lookup::NoSuchName => refuse(
                0,
                format!(
                    "{failed} Unable to resolve IPv4 address for {host:?}.  The hostname may be incorrect or not resolvable."
                ),
            ),
            Lookup::Nobody if host.parse::<IpAddr>().is_ok() => {
                refuse(HOST_UNREACHABLE, format!("{failed} ehostunreach"))
            }
            Lookup::Node(node)
                if receiver_cut_off || self.process(node).is_some_and(|process| process.cut_off) =>
            {
                refuse(CONNECT_LIMIT, format!("{failed} Timeout connecting to {host:?} on port {port}."))
            }
            Lookup::Node(node) if self.port_open(node) && (*port == 8091 || *port == 18091 && *tls) => {
                Ok(node)
            }
            Lookup::Node(_) | Lookup::Nobody => refuse(
                0,
                format!(
                    "{failed} Could not connect to {host:?} on port {port}.  This could be due to an incorrect \
                     host/port combination or a firewall in place between the servers."
                ),
            ),
        }
    }

    /// Every check that involves the joiner, in the server's order.
    fn check_joiner(&self, cluster: &Cluster, request: &JoinRequest) -> Result<NodeId, Refusal> {
        let (after, host) = (self.handshake(), &request.host);
        let joiner = self.connect(request)?;
        let Some((own, member)) = self.locate(joiner) else {
            return refuse(0, "REST call returned invalid json.");
        };
        let version = own.config.members[&member].version;
        if !request.tls && version.level() > Level::V7_0 {
            return refuse(after, "http is prohibited due to security reasons, please use https");
        }
        if let Err(message) = self.prepare_join(cluster, request, joiner, own) {
            return refuse(after, format!("Prepare join failed. {message}"));
        }
        let node = erlang::otp(host);
        if cluster.config.level < version.lowest_level() {
            let (version, lowest) = (version.reported(), version.lowest_level());
            let message = format!(
                "Prepare join failed. Joining {version} node {node} is not supported. Upgrade node to Couchbase Server \
                 version {lowest} or greater and retry."
            );
            return refuse(after, message);
        }
        if cluster.config.level > version.level() {
            let (ours, theirs) = (cluster.config.level, version.level());
            let message = format!(
                "This node cannot add another node ('{node}') because of cluster version compatibility mismatch. \
                 Cluster works in {ours} mode and node only supports {theirs}"
            );
            return refuse(after, message);
        }
        if !cluster.has_quorum() {
            let message =
                "Operation temporarily cannot be performed possibly due to loss of quorum".to_owned();
            return Err(Refusal { after: after + QUORUM_LIMIT, status: 503, message });
        }
        if let Some(uuid) = request.group.as_deref().filter(|uuid| cluster.config.group(Some(uuid)).is_none())
        {
            return Err(Refusal {
                after,
                status: 404,
                message: format!("Could not find group with uuid: {uuid}"),
            });
        }
        if cluster.config.find(host).is_some() {
            return refuse(after, format!("Node already exists in cluster: {node}"));
        }
        Ok(joiner)
    }

    /// What the joiner itself objects to. `own` is its present cluster.
    fn prepare_join(
        &self,
        cluster: &Cluster,
        request: &JoinRequest,
        joiner: NodeId,
        own: &Cluster,
    ) -> Result<(), String> {
        if request.tls && request.port == 8091 {
            return Err(format!(
                "Failed to establish TLS connection to {}:8091. Please check that you are connecting to a TLS / HTTPS \
                 endpoint (TLS client: In state hello at tls_record.erl:561 generated CLIENT ALERT: Fatal - Unexpected \
                 Message\n {{unsupported_record_type,72}})",
                request.host
            ));
        }
        if own.config.admin.as_ref().is_some_and(|admin| *admin != request.credentials) {
            return Err("Authentication failed. Verify username and password.".to_owned());
        }
        if joiner == request.receiver {
            return Err("Joining node to itself is not allowed.".to_owned());
        }
        if own.config.members.len() > 1 {
            return Err("Node is already part of cluster.".to_owned());
        }
        let caller = self.locate(request.receiver).map(|(_, member)| &cluster.config.members[&member].name);
        if let Some(name) =
            caller.filter(|name| *name != UNNAMED && self.env.dns.lookup(name) == Lookup::NoSuchName)
        {
            return Err(format!(
                "Failed to resolve address for {name:?}.  The hostname may be incorrect or not resolvable."
            ));
        }
        self.env.dns.check_name(joiner, &request.host)?;
        let Some(total) = cluster.config.quotas.excess(&request.services) else { return Ok(()) };
        let services: Vec<_> = request.services.iter().map(|service| service.name()).collect();
        Err(format!(
            "This server does not have sufficient memory to support requested memory quota. Total quota is {total}MB \
             (services: {}), maximum allowed quota for the node is {}MB.",
            services.join(", "),
            Quotas::NODE_MAX_MIB
        ))
    }

    /// The joiner drops all that it had, buckets included, and restarts as a member until `until`.
    fn transfer(&mut self, request: &JoinRequest, joiner: NodeId, until: Millis) -> Option<MemberId> {
        let home = *self.homes.get(&request.receiver)?;
        let (own, member, env) = self.touch(joiner)?;
        let was = own.config.members.get(&member)?.clone();
        let mut process = own.detach(member, env)?;
        own.dissolve_if_alone();
        process.phase = Phase::Restarting { until };
        process.first_heartbeat_at = until + FIRST_HEARTBEAT;
        process.foreign_lease_until = if was.name == request.host { 0 } else { until + OWN_LEASE };
        let mut entry = Member {
            services: request.services.clone(),
            membership: Membership::InactiveAdded,
            ..Member::new(request.host.clone(), process.version, was.paths, env)
        };
        self.move_to(&process, home);
        let (cluster, receiver, env) = self.touch(request.receiver)?;
        let address = cluster.processes.get(&receiver)?.address;
        let config = cluster.edit();
        config.update(&[receiver], |member| {
            if member.name == UNNAMED {
                member.name = address.to_string();
            }
        });
        entry.group = config.group(request.group.as_deref())?.uuid.clone();
        // A joiner talks to its peers as the node that takes it in does.
        entry.network =
            Network { external: was.network.external, ..config.members.get(&receiver)?.network.clone() };
        let member = config.add_member(entry);
        cluster.processes.insert(member, process);
        let services = request.services.iter().map(|service| service.name().to_owned()).collect();
        cluster.announce(env, Event::NodeAdded { node: request.host.clone(), services });
        Some(member)
    }

    fn complete_join(&mut self, request: &JoinRequest, joiner: NodeId, member: MemberId) -> Option<Reply> {
        let together = self.homes.get(&joiner) == self.homes.get(&request.receiver);
        let process = self.process(joiner).filter(|_| together);
        if process.is_some_and(|process| !process.is_up()) {
            return None;
        }
        let joined = process.is_some_and(|process| process.is_reachable());
        let (cluster, _, env) = self.touch(request.receiver)?;
        let node = erlang::otp(&request.host);
        if joined {
            cluster.log(env, "ns_cluster", 3, format!("Node {node} joined cluster"));
            return Some(Reply::Response(Response::json(200, json!({ "otpNode": node }))));
        }
        if cluster.config.is(member, |entry| !entry.is_active()) {
            cluster.remove_member(member, false, env);
        }
        let message =
            format!("Join completion call failed. Failed to connect to https://{}:18091.", request.host);
        Some(self.fail_join(request, Refusal { after: 0, status: 400, message }))
    }
}

fn check_cluster(cluster: &Cluster) -> Result<(), Refusal> {
    if !cluster.config.is_provisioned() {
        refuse(0, "Adding nodes to not provisioned nodes is not allowed.")
    } else if cluster.config.is_flagged_running() {
        refuse(0, "Node addition is disallowed while rebalance is in progress")
    } else {
        Ok(())
    }
}
