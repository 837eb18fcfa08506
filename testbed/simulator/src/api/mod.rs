//! The REST API: routing, authentication, and requests that have to wait.
//!
//! A handler that cannot answer yet returns [`Halt::Wait`] and is run again, from the top, whenever its
//! cluster settles. So it must change nothing before its last wait.

mod add_node;
mod auth;
mod bucket_form;
mod bucket_view;
mod buckets;
mod collections;
mod document;
mod failover;
mod form;
mod indexes;
mod init;
mod network;
mod nodes;
mod pools;
mod rebalance;
mod routes;
mod security;
mod server_groups;
mod settings;
mod tasks;
mod tuning;
mod users;

pub use add_node::JoinRequest;

use self::auth::Caller;
use self::document::Document;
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
#[derive(Clone)]
pub struct Call {
    pub id: RequestId,
    pub at: MemberId,
    method: String,
    path: String,
    query: Form,
    form: Form,
    body: Vec<u8>,
    auth: Option<Credentials>,
    caller: Caller,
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
            body: request.body,
            auth: request.auth,
            caller: Caller::Anonymous,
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
        let path = self.call.path.clone();
        let segments: Vec<_> = path.split('/').filter(|segment| !segment.is_empty()).collect();
        let Some(handler) = routes::route(&self.call.method, &segments, self.release) else {
            let text = if self.call.method == "DELETE" { "Object Not Found" } else { "Not found." };
            return Err(Response::text(404, text).into());
        };
        if self.first_run {
            self.call.caller = self.authenticate(&segments)?;
            self.authorise(&segments)?;
        }
        if self.call.query.get("uuid").is_some_and(|uuid| uuid != self.cluster.config.uuid) {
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

    /// A segment of the path, counted from 0 and decoded. It is empty if the path is shorter.
    fn segment(&self, index: usize) -> String {
        let segment =
            self.call.path.split('/').filter(|segment| !segment.is_empty()).nth(index).unwrap_or_default();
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
