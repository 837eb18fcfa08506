//! Calls to the simulated servers, and what comes of them.

use std::collections::BTreeMap;

use ballast_nsserver::{CallError, Transport};
use ballast_referee::Fact;
use ballast_simulator::{Credentials, Millis, NodeId, Reply, Request, RequestId, World};
use futures::{
    FutureExt,
    future::{BoxFuture, pending},
};
use secrecy::ExposeSecret;
use tokio::sync::oneshot;

use crate::{
    ballast::AgentRun,
    events::{Console, Delivery},
    judge::CLUSTER,
    script::Api,
    stage::{Stage, pass, with},
};

#[derive(Default)]
pub struct Calls {
    open: BTreeMap<RequestId, oneshot::Sender<Reply>>,
    /// Whether the servers may have changed since the referee was last told of them.
    pub stirred: bool,
    pub console: Console,
}

/// One agent's way to the servers.
pub struct Network(pub AgentRun);

impl Transport for Network {
    fn send<'a>(
        &'a self,
        request: ballast_nsserver::Request<'a>,
    ) -> BoxFuture<'a, Result<ballast_nsserver::Response, CallError>> {
        async move {
            let Some((reply, delivery, latency)) = with(|stage| stage.call_server(self.0, request))? else {
                return pending().await;
            };
            let reply = reply.await;
            pass(latency).await;
            match (reply, delivery) {
                (_, Delivery::Silence) => pending().await,
                (Ok(Reply::Response(it)), Delivery::Whole) => {
                    Ok(ballast_nsserver::Response { status: it.status, body: it.body.into() })
                }
                _ => Err(CallError::NoReply("connection closed")),
            }
        }
        .boxed()
    }
}

impl Stage {
    /// The servers, for a change.
    pub fn world(&mut self) -> &mut World {
        self.calls.stirred = true;
        &mut self.ground.world
    }

    /// Nothing, if the request is lost on its way.
    fn call_server(
        &mut self,
        agent: AgentRun,
        call: ballast_nsserver::Request,
    ) -> Result<Option<(oneshot::Receiver<Reply>, Delivery, Millis)>, CallError> {
        self.tally.requests += 1;
        let refused = CallError::NoReply("connection refused");
        let run = self.ground.hosts.run_at(call.address).filter(|_| self.processes.is_alive(agent));
        let Some(run) = run else { return Err(refused) };
        if self.troubles.blocked_ports.contains(&run.name) || self.ground.hosts.is_dark(run) {
            return Ok(None);
        }
        let node: NodeId = run.node.ok_or(refused.clone())?;
        if self.times_out(Api::Servers) {
            return Ok(None);
        }
        if !self.ground.world.port_open(node) && !self.troubles.partitioned.contains(&node) {
            return Err(refused);
        }
        let (is_write, url) = (call.form.is_some(), &call.url);
        let password = call.credentials.password.expose_secret().into();
        let request = Request {
            method: if is_write { "POST" } else { "GET" }.into(),
            target: format!("{}?{}", url.path(), url.query().unwrap_or_default()),
            auth: Some(Credentials { user: call.credentials.username.clone(), password }),
            body: call.form.unwrap_or_default().into(),
        };
        self.calls.stirred |= is_write;
        let (sender, reply) = oneshot::channel();
        self.calls.open.insert(self.ground.world.request(node, request), sender);
        let delivery = if is_write { self.count_write(Some(Api::Servers)) } else { Delivery::Whole };
        Ok(Some((reply, delivery, self.latency() + Millis::from(is_write))))
    }

    /// Hands out replies, and tells the referee what has happened. Returns whether anything had.
    pub fn follow_servers(&mut self) -> bool {
        let (world, calls) = (&mut self.ground.world, &mut self.calls);
        let replies = world.take_replies();
        calls.open.extract_if(.., |_, caller| caller.is_closed()).for_each(|(id, _)| world.forget(id));
        for (id, reply) in &replies {
            calls.console.hear(*id, reply);
        }
        for (id, reply) in replies {
            calls.open.remove(&id).and_then(|caller| caller.send(reply).ok());
        }
        if !std::mem::take(&mut calls.stirred) {
            return false;
        }
        _ = (world.take_port_changes(), world.take_disk_changes());
        for happening in world.take_happenings() {
            let Some((_, fact)) = self.ground.judge.servers.see(happening) else { continue };
            if let Fact::RebalanceEnded { message, .. } = &fact {
                self.tally.count_failure(message);
            }
            let fact = self.calls.console.attribute(fact);
            self.tell(fact);
        }
        let (truths, judge) = (self.ground.world.clusters(), &mut self.ground.judge);
        let facts = judge.servers.see_truth(&truths);
        let truth = truths.into_iter().find(|it| Some(it.uuid.as_str()) == judge.servers.uuid_of(CLUSTER));
        self.tell_truth(truth);
        facts.into_iter().filter(|(cluster, _)| cluster == CLUSTER).for_each(|(_, fact)| self.tell(fact));
        true
    }
}
