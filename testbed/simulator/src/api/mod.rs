//! The REST API: routing, authentication, and requests that have to wait.
//!
//! A handler that cannot answer yet returns [`Halt::Wait`] and is run again, from the top, whenever its
//! cluster settles. So it must change nothing before its last wait.

mod add_node;
mod bucket_form;
mod bucket_view;
mod buckets;
mod failover;
mod form;
mod init;
mod nodes;
mod pools;
mod rebalance;
mod settings;
mod tasks;

pub use add_node::JoinRequest;

use self::form::Form;
use crate::cluster::{Cluster, Leader};
use crate::config::{Member, MemberId};
use crate::env::Env;
use crate::node::Process;
use crate::version::Level;
use crate::{Credentials, Event, Millis, Request, RequestId, Response};

/// How long a call waits for an orchestrator to be elected.
const ORCHESTRATOR_LIMIT: Millis = 20_000;
/// How long a write to the replicated store waits for a majority.
pub const QUORUM_LIMIT: Millis = 15_000;

/// A request that has reached its node.
pub struct Call {
    pub id: RequestId,
    pub at: MemberId,
    method: String,
    path: String,
    query: Form,
    form: Form,
    auth: Option<Credentials>,
    /// When the node first looked at it.
    since: Option<Millis>,
    /// When a long poll saw a change, or a forwarded call began to hang: it ends at this time.
    ends_at: Option<Millis>,
    /// The silent orchestrator that it was forwarded to.
    forwarded_to: Option<MemberId>,
}

impl Call {
    pub fn new(id: RequestId, at: MemberId, request: Request) -> Self {
        let (path, query) = request.target.split_once('?').unwrap_or((&request.target, ""));
        Self {
            id,
            at,
            path: path.to_owned(),
            query: Form::parse(query.as_bytes()),
            form: Form::parse(&request.body),
            method: request.method,
            auth: request.auth,
            since: None,
            ends_at: None,
            forwarded_to: None,
        }
    }

    pub fn is_read(&self) -> bool {
        self.method == "GET"
    }
}

/// Why a handler returns no successful response now.
enum Halt {
    Refuse(Response),
    Wait,
    /// Somebody else has the request's id, and will respond.
    HandedOver,
}

impl From<Response> for Halt {
    fn from(response: Response) -> Self {
        Self::Refuse(response)
    }
}

type Answer = Result<Response, Halt>;
type Handler = fn(&mut Exchange) -> Answer;

fn ok(body: serde_json::Value) -> Answer {
    Ok(Response::json(200, body))
}

fn done() -> Answer {
    Ok(Response::empty(200))
}

/// All that a handler works with.
struct Exchange<'a> {
    cluster: &'a mut Cluster,
    env: &'a mut Env,
    call: &'a mut Call,
    /// The answering node's name when this run of the handler began.
    host: String,
    /// The answering node's series. Routes and wording follow it; features follow the cluster's level.
    release: Level,
    since: Millis,
    first_run: bool,
    /// Whether the write has been announced as something more specific than [`Event::Write`].
    announced: bool,
}

fn route(method: &str, path: &[&str], release: Level) -> Option<Handler> {
    Some(match (method, path) {
        ("GET", ["pools"]) => pools::root,
        ("GET", ["pools", "default" | "nodes"]) => pools::default,
        ("POST", ["pools", "default"]) => settings::post_pool,
        ("GET", ["pools", "default", "terseClusterInfo"]) => pools::terse,
        ("GET", ["pools", "default", "nodeServices"]) => nodes::services,
        ("GET", ["nodes", _]) => nodes::one,
        ("GET", ["nodeStatuses"]) => nodes::statuses,
        ("GET", ["indexStatus"]) => nodes::index_status,

        ("POST", ["clusterInit"]) if release > Level::V7_0 => init::cluster_init,
        ("POST", ["nodeInit"]) => init::node_init,
        ("POST", ["node", "controller", "rename"]) => init::rename,
        ("POST", ["node", "controller", "setupServices"]) => init::setup_services,
        ("POST", ["nodes", "self", "controller", "settings"]) => init::paths,
        ("GET", ["settings", "web"]) => init::get_web,
        ("POST", ["settings", "web"]) => init::post_web,
        ("POST", ["controller", "changePassword"]) => init::change_password,
        ("POST", ["controller", "hardResetNode"]) if release >= Level::V7_6 => init::hard_reset,

        ("POST", ["controller", "addNode" | "addNodeV2"]) => add_node::add,
        ("POST", ["controller", "ejectNode"]) => add_node::eject,
        ("POST", ["controller", "rebalance"]) => rebalance::start,
        ("POST", ["controller", "stopRebalance"]) => rebalance::stop,
        ("POST", ["controller", "cancelRebalanceRetry", _]) => rebalance::cancel_retry,
        ("GET", ["pools", "default", "pendingRetryRebalance"]) => rebalance::pending_retry,
        ("POST", ["controller", "failOver" | "startFailover"]) => failover::hard,
        ("POST", ["controller", "startGracefulFailover"]) => failover::graceful,
        ("POST", ["controller", "setRecoveryType" | "reAddNode"]) => failover::set_recovery_type,
        ("POST", ["controller", "reFailOver"]) => failover::re_fail_over,

        ("GET", ["pools", "default", "tasks"]) => tasks::list,
        ("GET", ["pools", "default", "rebalanceProgress"]) => tasks::progress,
        ("GET", ["pools", "default", "currentRebalanceReport"]) if release >= Level::V7_6 => {
            tasks::current_report
        }
        ("GET", ["logs", "rebalanceReport"]) => tasks::report,
        ("GET", ["logs"]) => tasks::logs,

        ("GET", ["settings", "autoFailover"]) => settings::get_auto_failover,
        ("POST", ["settings", "autoFailover"]) => settings::post_auto_failover,
        ("POST", ["settings", "autoFailover", "resetCount"]) => settings::reset_count,
        ("GET", ["settings", "indexes"]) => settings::get_indexes,
        ("POST", ["settings", "indexes"]) => settings::post_indexes,
        ("GET", ["settings", "retryRebalance"]) => settings::get_retry,
        ("POST", ["settings", "retryRebalance"]) => settings::post_retry,

        ("GET", ["pools", "default", "buckets"]) => bucket_view::list,
        ("POST", ["pools", "default", "buckets"]) => buckets::create,
        ("GET", ["pools", "default", "buckets", _]) => bucket_view::one,
        ("POST", ["pools", "default", "buckets", _]) => buckets::edit,
        ("DELETE", ["pools", "default", "buckets", _]) => buckets::delete,
        _ => return None,
    })
}

impl Cluster {
    /// Answers a call, or keeps it for later.
    pub fn serve(&mut self, mut call: Call, env: &mut Env) {
        let (Some(process), Some(member)) = (self.processes.get(&call.at), self.config.members.get(&call.at))
        else {
            return env.outbox.reply(call.id, crate::Reply::Dropped);
        };
        if process.cut_off {
            return self.calls.push(call);
        }
        let mut exchange = Exchange {
            host: member.name.clone(),
            release: process.version.level(),
            first_run: call.since.is_none(),
            since: *call.since.get_or_insert(env.now),
            announced: false,
            cluster: self,
            env,
            call: &mut call,
        };
        match exchange.run() {
            Ok(response) | Err(Halt::Refuse(response)) => env.outbox.respond(call.id, response),
            Err(Halt::Wait) => self.calls.push(call),
            Err(Halt::HandedOver) => {}
        }
    }

    pub fn resume_calls(&mut self, env: &mut Env) {
        for call in std::mem::take(&mut self.calls) {
            // A write goes on without its client, provided that it ever arrived.
            if env.outbox.is_open(call.id) || !call.is_read() && call.since.is_some() {
                self.serve(call, env);
            }
        }
    }
}

impl Exchange<'_> {
    fn run(&mut self) -> Answer {
        let segments: Vec<_> = self.call.path.split('/').filter(|segment| !segment.is_empty()).collect();
        let Some(handler) = route(&self.call.method, &segments, self.release) else {
            let text = if self.call.method == "DELETE" { "Object Not Found" } else { "Not found." };
            return Err(Response::text(404, text).into());
        };
        let config = &self.cluster.config;
        if self.first_run && config.is_provisioned() && self.call.auth != config.admin {
            return Err(Response::empty(401).into());
        }
        if self.call.query.get("uuid").is_some_and(|uuid| uuid != config.uuid) {
            return Err(Response::text(404, "Cluster uuid does not match the requested.\r\n").into());
        }
        let response = handler(self)?;
        if !self.call.is_read() && !self.announced && !self.just_validating() {
            self.announce_write();
        }
        Ok(response)
    }

    fn announce(&mut self, event: Event) {
        self.announced = true;
        self.cluster.announce(self.env, event);
    }

    fn announce_write(&mut self) {
        let (method, path) = (self.call.method.clone(), self.call.path.clone());
        self.announce(Event::Write { node: self.host.clone(), method, path });
    }

    fn just_validating(&self) -> bool {
        self.call.query.get("just_validate") == Some("1")
    }

    fn level(&self) -> Level {
        self.cluster.config.level
    }

    /// The answering node. [`Cluster::serve`] has checked that it is there.
    fn member(&self) -> &Member {
        &self.cluster.config.members[&self.call.at]
    }

    fn process(&self) -> &Process {
        &self.cluster.processes[&self.call.at]
    }

    fn edit_member(&mut self, change: impl Fn(&mut Member)) {
        self.cluster.edit().update(&[self.call.at], change);
    }

    /// The last segment of the path, decoded.
    fn last_segment(&self) -> String {
        let segment = self.call.path.trim_end_matches('/').rsplit('/').next().unwrap_or_default();
        form_urlencoded::parse(segment.as_bytes()).map(|(text, _)| text).collect()
    }

    /// The member that a node name such as `ns_1@host` stands for.
    fn find(&self, otp_node: &str) -> Option<MemberId> {
        self.cluster.config.find(otp_node.strip_prefix("ns_1@")?)
    }

    /// Blocks until `limit` after the call began, and then refuses.
    fn time_out(&mut self, limit: Millis, response: Response) -> Halt {
        if self.env.due(self.since + limit) { response.into() } else { Halt::Wait }
    }

    fn require_pool(&self) -> Result<(), Halt> {
        if self.cluster.config.is_provisioned() {
            Ok(())
        } else {
            Err(Response::json(404, "unknown pool".into()).into())
        }
    }

    /// For calls that are forwarded to the orchestrator. One sent to a silent orchestrator hangs until the
    /// connection is given up, even if another is elected meanwhile.
    fn await_orchestrator(&mut self) -> Result<(), Halt> {
        if let Leader::Elected(member) = self.cluster.leader
            && *self.call.forwarded_to.get_or_insert(member) == member
        {
            self.call.ends_at = self.cluster.loss(member).map(|loss| loss.noticed_at);
            if self.call.ends_at.is_none() {
                self.call.forwarded_to = None;
            }
            if self.cluster.orchestrator().is_some() {
                return Ok(());
            }
        }
        let limit = self.call.ends_at.map_or(ORCHESTRATOR_LIMIT, |at| at.saturating_sub(self.since));
        Err(self.time_out(limit, Response::crashed()))
    }

    fn await_quorum(&mut self, refusal: Response) -> Result<(), Halt> {
        if self.cluster.has_quorum() { Ok(()) } else { Err(self.time_out(QUORUM_LIMIT, refusal)) }
    }
}
