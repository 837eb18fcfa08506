//! A node's listeners and its alternate address. Both are kept and shown, and change no connection.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use super::form::Check;
use super::settings::set;
use super::{Answer, Exchange, done, nodes, security};
use crate::config::{AlternateAddress, Listener, Member, Service};
use crate::{Response, erlang};

/// The listener in use, with what the form changes of it.
fn read_listener(x: &Exchange, check: &mut Check) -> Listener {
    let mut listener = x.member().network.in_use;
    set(&mut listener.ipv6, check.one_of("afamily", &["ipv4", "ipv6"]).map(|family| family == "ipv6"));
    set(&mut listener.encrypted, check.one_of("nodeEncryption", &["on", "off"]).map(|state| state == "on"));
    if x.call.form.keys().next().is_none() {
        check.refuse("_", "Request should have parameters");
    }
    listener
}

/// The listener, `afamilyOnly` and `clientCertVerification` of a change that could disturb the cluster.
fn read_change(x: &Exchange) -> Result<(Listener, Option<bool>, Option<bool>), Response> {
    let (config, mut check) = (&x.cluster.config, Check::new(&x.call.form));
    let listener = read_listener(x, &mut check);
    let change = (listener, check.boolean("afamilyOnly"), check.boolean("clientCertVerification"));
    let level = security::encryption_level(config);
    if config.is_provisioned() && config.auto_failover.enabled {
        check.refuse("_", "Can't change network configuration when auto-failover is enabled.");
    } else if !listener.encrypted && ["all", "strict"].contains(&level) {
        let message =
            format!("Can't disable nodeEncryption when the cluster encryption level has been set to {level}");
        check.refuse("nodeEncryption", message);
    }
    check.finish().map(|()| change)
}

pub fn enable_listener(x: &mut Exchange) -> Answer {
    let (listener, ..) = read_change(x)?;
    x.edit_member(|member| _ = member.network.listeners.insert(listener));
    done()
}

pub fn set_up(x: &mut Exchange) -> Answer {
    let (listener, family_only, verifies_clients) = read_change(x)?;
    x.edit_member(|Member { network, .. }| {
        network.in_use = listener;
        network.listeners.insert(listener);
        set(&mut network.family_only, family_only);
        set(&mut network.verifies_clients, verifies_clients);
    });
    done()
}

pub fn disable_unused_listeners(x: &mut Exchange) -> Answer {
    x.edit_member(|Member { network, .. }| network.listeners = [network.in_use].into());
    done()
}

/// With no port given, every port of the node is its own alternate.
fn read_ports(x: &Exchange) -> Result<BTreeMap<String, u16>, String> {
    let own: BTreeMap<_, _> = nodes::ports_of(x.member().services.iter().copied()).collect();
    let mut ports = BTreeMap::new();
    for name in x.call.form.keys().filter(|key| *key != "hostname") {
        let invalid = |why: &str| format!("Invalid Port {name:?} : {why}");
        if !nodes::ports_of(Service::ALL.into_iter()).any(|(known, _)| known == name) {
            return Err(invalid("No such port."));
        }
        let port = x.call.form.get(name).and_then(|port| port.parse().ok());
        ports.insert(name.to_owned(), port.ok_or_else(|| invalid("Port must be a number."))?);
    }
    let foreign: Vec<_> = ports.keys().map(String::as_str).filter(|name| !own.contains_key(name)).collect();
    if !foreign.is_empty() {
        let names = erlang::strings(foreign);
        return Err(format!("Cannot set external ports {names} as services are unavailable on the node."));
    }
    Ok(if ports.is_empty() {
        own.into_iter().map(|(name, port)| (name.to_owned(), port)).collect()
    } else {
        ports
    })
}

pub fn put_alternate(x: &mut Exchange) -> Answer {
    let hostname =
        x.call.form.get("hostname").ok_or_else(|| Response::text(400, "hostname should be specified"))?;
    let ports = read_ports(x).map_err(|message| Response::text(400, message))?;
    let address = AlternateAddress { hostname: hostname.to_owned(), ports };
    x.edit_member(|member| member.network.external = Some(address.clone()));
    done()
}

pub fn delete_alternate(x: &mut Exchange) -> Answer {
    x.edit_member(|member| member.network.external = None);
    done()
}

/// A member's `alternateAddresses`, with those of its ports that the document shows.
pub fn alternate(member: &Member, shown: impl Fn(&str) -> bool) -> Option<Value> {
    let mut address = member.network.external.clone()?;
    address.ports.retain(|name, _| shown(name));
    Some(json!({ "external": address }))
}
