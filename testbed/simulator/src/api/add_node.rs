//! `addNode`, as far as its parameters go, and `ejectNode`.

use serde_json::json;

use super::{Answer, Exchange, Halt, done};
use crate::config::{Service, Services};
use crate::version::Level;
use crate::{Credentials, Event, NodeId, RequestId, Response, erlang};

const PARAMETERS: [&str; 5] = ["hostname", "user", "password", "services", "clientCertAuth"];

/// A well-formed `addNode` call. The world carries it out, since it involves two clusters.
#[derive(Clone)]
pub struct JoinRequest {
    pub id: RequestId,
    pub receiver: NodeId,
    pub tls: bool,
    pub host: String,
    pub port: u16,
    /// The joiner's.
    pub credentials: Credentials,
    pub services: Services,
    /// The uuid of the server group to join, if one was named.
    pub group: Option<String>,
}

/// Reads `[scheme://]host[:port]`.
fn read_address(text: &str) -> Result<(bool, String, u16), String> {
    let (tls, rest) = match text.split_once("://") {
        None => (true, text),
        Some(("https", rest)) => (true, rest),
        Some(("http", rest)) => (false, rest),
        Some((scheme, _)) => return Err(format!("Unsupported protocol {scheme}")),
    };
    let (host, port) = match rest.rsplit_once(':') {
        Some((host, port)) => {
            (host, port.parse().map_err(|_| format!("Malformed URL {text}; the port is invalid"))?)
        }
        None => (rest, if tls { 18091 } else { 8091 }),
    };
    Ok((tls, host.to_owned(), port))
}

fn read_services(x: &Exchange) -> Result<Services, String> {
    match Service::parse_list(x.call.form.get("services").unwrap_or("kv"))? {
        none if none.is_empty() && x.level() < Level::V7_6 => {
            Err("At least one service has to be selected".to_owned())
        }
        services => Ok(services),
    }
}

pub fn add(x: &mut Exchange) -> Answer {
    let form = &x.call.form;
    let [hostname, user, password] =
        ["hostname", "user", "password"].map(|key| form.get(key).map(str::to_owned));
    let address = hostname.filter(|text| !text.is_empty()).ok_or("Hostname is required.".to_owned());
    let (address, services) = (address.and_then(|text| read_address(&text)), read_services(x));
    let unknown: Vec<_> = form.keys().filter(|key| !PARAMETERS.contains(key)).collect();
    let mut errors = Vec::new();
    errors.extend(
        (!unknown.is_empty()).then(|| format!("Got unknown parameters: {}", erlang::strings(unknown))),
    );
    errors.extend(user.is_none().then(|| "user is missing".to_owned()));
    errors.extend(password.is_none().then(|| "password is missing".to_owned()));
    errors.extend(address.as_ref().err().into_iter().chain(services.as_ref().err()).cloned());
    match (user.as_deref(), password.as_deref()) {
        (Some(""), Some(password)) if !password.is_empty() => {
            errors.push("If a username is not specified, a password must not be supplied.".to_owned());
        }
        (Some(user), Some("")) if !user.is_empty() => errors.push("A password must be supplied.".to_owned()),
        _ => {}
    }
    if let Ok((_, host, _)) = &address {
        x.announce(Event::AddNodeRequested { node: host.clone() });
    }
    let (Ok((tls, host, port)), Ok(services), Some(user), Some(password), []) =
        (address, services, user, password, errors.as_slice())
    else {
        return Err(Response::json(400, json!(errors)).into());
    };
    let (id, receiver, credentials) = (x.call.id, x.process().id, Credentials { user, password });
    let group = Some(x.segment(3)).filter(|uuid| !uuid.is_empty());
    x.cluster.joins.push(JoinRequest { id, receiver, tls, host, port, credentials, services, group });
    Err(Halt::HandedOver)
}

pub fn eject(x: &mut Exchange) -> Answer {
    let member = match x.call.form.get("otpNode") {
        None => return Err(Response::text(400, "Bad Request\n").into()),
        Some("Self") => x.call.at,
        Some(name) => x.find(name).ok_or_else(|| Response::text(400, "Server does not exist.\n"))?,
    };
    if x.cluster.config.is(member, |member| member.is_active()) {
        return Err(Response::text(400, "Cannot remove active server.\n").into());
    }
    x.await_quorum(Response::text(503, "Unable to leave cluster"))?;
    x.announced = true;
    x.cluster.remove_member(member, false, x.env);
    if member == x.call.at {
        x.env.outbox.reply(x.call.id, crate::Reply::Dropped);
        return Err(Halt::HandedOver);
    }
    done()
}
