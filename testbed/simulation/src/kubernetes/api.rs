//! The REST API, for one namespace.

use std::{convert::Infallible, time::Duration};

use ballast_referee::Fact;
use ballast_witness::items;
use bytes::Bytes;
use futures::{StreamExt, future::pending};
use http::{Method, Request, Response, request::Parts};
use http_body_util::{BodyExt, Full, StreamBody, combinators::UnsyncBoxBody};
use hyper::body::Frame;
use serde_json::{Value, json};
use tokio_stream::wrappers::UnboundedReceiverStream;

use super::{store::Object, watch::Selector, *};
use crate::{
    ballast::AgentRun,
    events::Delivery,
    script::Api,
    stage::{Stage, pass, with},
};

type Body = UnsyncBoxBody<Bytes, Infallible>;

const KINDS: [Kind; 13] = [
    CLUSTERS,
    BUCKETS,
    "couchbaseephemeralbuckets",
    "couchbasememcachedbuckets",
    PODS,
    CLAIMS,
    SERVICES,
    CONFIG_MAPS,
    SECRETS,
    EVENTS,
    NODES,
    STORAGE_CLASSES,
    "persistentvolumes",
];

/// A code, and Kubernetes' reason for it.
type Refusal = (u16, &'static str);
const NOT_FOUND: Refusal = (404, "NotFound");
const CONFLICT: Refusal = (409, "Conflict");

pub fn client(agent: AgentRun) -> kube::Client {
    let serve = move |request: Request<kube::client::Body>| async move {
        let (head, body) = request.into_parts();
        let body = body.collect_bytes().await?;
        let (response, delivery, latency) = with(|stage| stage.call_kubernetes(agent, &head, &body));
        pass(latency).await;
        match delivery {
            Delivery::Whole => Ok(response),
            Delivery::Closed => Err(tower::BoxError::from("connection closed before message completed")),
            Delivery::Silence => pending().await,
        }
    };
    kube::Client::new(tower::service_fn(serve), "default")
}

fn whole(body: String) -> Response<Body> {
    Response::new(Full::from(body).boxed_unsync())
}

fn refuse((code, reason): Refusal) -> Response<Body> {
    let status =
        json!({ "kind": "Status", "status": "Failure", "code": code, "reason": reason, "message": reason });
    let mut response = whole(status.to_string());
    *response.status_mut() = code.try_into().unwrap_or_default();
    response
}

impl Stage {
    fn call_kubernetes(
        &mut self,
        agent: AgentRun,
        head: &Parts,
        body: &[u8],
    ) -> (Response<Body>, Delivery, u64) {
        self.tally.requests += 1;
        if !self.processes.is_alive(agent) || self.times_out(Api::Kubernetes) {
            return (Response::default(), Delivery::Silence, 0);
        }
        let mut path = head.uri.path().split('/');
        let kind =
            path.find_map(|segment| KINDS.into_iter().find(|kind| *kind == segment)).unwrap_or_default();
        let (name, is_write) = (path.next(), head.method != Method::GET);
        let refusal = self.troubles.refusals.iter().find_map(|&code| match code {
            // A quota, or a webhook.
            403 => (head.method == Method::POST && kind != EVENTS).then_some((403, "Forbidden")),
            429 => self.dice.bool().then_some((429, "TooManyRequests")),
            _ => Some((code, "InternalError")),
        });
        let answer = match (refusal, name) {
            (Some(refusal), _) => Err(refusal),
            _ if is_write => self.write(&head.method, kind, name, body).map(|it| whole(it.json.to_string())),
            (None, Some(name)) => {
                self.ground.store.object(kind, name).map(|it| whole(it.json.to_string())).ok_or(NOT_FOUND)
            }
            (None, None) => Ok(self.list(kind, head.uri.query().unwrap_or_default())),
        };
        let delivery = if is_write && answer.is_ok() {
            self.count_write(Some(Api::Kubernetes))
        } else {
            Delivery::Whole
        };
        (answer.unwrap_or_else(refuse), delivery, self.latency() + u64::from(is_write))
    }

    fn list(&mut self, kind: Kind, query: &str) -> Response<Body> {
        let (mut selector, mut version, mut watch_s) = (Selector::default(), 0, None);
        for (key, value) in form_urlencoded::parse(query.as_bytes()) {
            match &*key {
                "labelSelector" => selector.labels = value.into(),
                "fieldSelector" => selector.fields = value.into(),
                "resourceVersion" => version = value.parse().unwrap_or_default(),
                "timeoutSeconds" => watch_s = value.parse().ok(),
                _ => {}
            }
        }
        let store = &self.ground.store;
        if let Some(seconds) = watch_s {
            let events = UnboundedReceiverStream::new(self.watches.open(store, kind, selector, version));
            let events = events.take_until(tokio::time::sleep(Duration::from_secs(seconds)));
            return Response::new(StreamBody::new(events.map(|line| Ok(Frame::data(line)))).boxed_unsync());
        }
        let items: Vec<_> =
            store.objects(kind).filter(|it| selector.matches(&it.value)).map(|it| &*it.json).collect();
        whole(format!(
            r#"{{"metadata":{{"resourceVersion":"{}"}},"items":[{}]}}"#,
            store.version(),
            items.join(",")
        ))
    }

    fn write(
        &mut self,
        method: &Method,
        kind: Kind,
        name: Option<&str>,
        body: &[u8],
    ) -> Result<Object, Refusal> {
        let sent: Value = serde_json::from_slice(body).map_err(|_| (400, "BadRequest"))?;
        if !matches!(kind, EVENTS | CLUSTERS) {
            self.tell(Fact::Wrote { what: format!("{method} {kind} {}", name.unwrap_or(name_of(&sent))) });
        }
        self.ground.store.by_operator = true;
        let written = match name {
            None => self.ground.store.post(kind, sent),
            Some(name) => self.ground.store.change(method, kind, name, sent),
        };
        self.ground.store.by_operator = false;
        written
    }
}

impl Store {
    fn post(&mut self, kind: Kind, mut sent: Value) -> Result<Object, Refusal> {
        if let Some(prefix) = sent["metadata"]["generateName"].as_str() {
            sent["metadata"]["name"] = json!(format!("{prefix}{}", self.version()));
        }
        if self.object(kind, name_of(&sent)).is_some() {
            return Err((409, "AlreadyExists"));
        }
        sent["metadata"]["namespace"] = json!("default");
        if matches!(kind, PODS | CLAIMS) {
            sent["status"] = json!({ "phase": "Pending" });
        }
        Ok(self.create(kind, sent))
    }

    fn change(
        &mut self,
        method: &Method,
        kind: Kind,
        name: &str,
        mut sent: Value,
    ) -> Result<Object, Refusal> {
        let held = self.get(kind, name).ok_or(NOT_FOUND)?;
        let expected = &sent[if method == Method::DELETE { "preconditions" } else { "metadata" }];
        if ["uid", "resourceVersion"]
            .iter()
            .any(|key| !expected[key].is_null() && expected[key] != held["metadata"][key])
        {
            return Err(CONFLICT);
        }
        let changed = match *method {
            Method::DELETE => self.delete(kind, name, sent["gracePeriodSeconds"] == 0),
            Method::PUT => {
                ["uid", "creationTimestamp"]
                    .iter()
                    .for_each(|key| sent["metadata"][key] = held["metadata"][key].clone());
                self.edit(kind, name, |object| *object = sent)
            }
            _ => {
                // A strategic patch merges a pod's conditions by their type.
                if let Some(Value::Array(conditions)) =
                    sent.pointer_mut("/status/conditions").filter(|_| kind == PODS)
                {
                    let is_new = |old: &&Value| conditions.iter().all(|new| new["type"] != old["type"]);
                    let kept: Vec<_> = items(&held, "/status/conditions").filter(is_new).cloned().collect();
                    conditions.extend(kept);
                }
                self.edit(kind, name, |object| json_patch::merge(object, &sent))
            }
        };
        changed.ok_or(NOT_FOUND)
    }
}
