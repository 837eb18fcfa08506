//! Server groups.

use std::collections::BTreeMap;

use serde::Deserialize;
use serde_json::{Value, json};

use super::pools::short_hash;
use super::{Answer, Document, Exchange, nodes, ok};
use crate::Response;
use crate::config::{Bucket, Config, MemberId, ServerGroup};

const PATH: &str = "/pools/default/serverGroups";
const NAME_BYTES_MAX: usize = 64;

fn uri(group: &ServerGroup) -> String {
    format!("{PATH}/{}", group.uuid)
}

/// Changes with the groups and with who is in them, and with nothing else.
fn revision(config: &Config) -> String {
    let places: Vec<_> = config.members.values().map(|member| (&member.name, &member.group)).collect();
    short_hash((&config.groups, places)).to_string()
}

pub fn list(x: &mut Exchange) -> Answer {
    let config = &x.cluster.config;
    let document = |body: &mut Document, group: &ServerGroup| {
        let members = config.by_name().into_iter().filter(|(_, member)| member.group == group.uuid);
        body.put("name", &group.name).put("uri", uri(group)).put("addNodeURI", uri(group) + "/addNode");
        body.list("nodes", members, |node, (id, member)| nodes::entry(x, node, id, member, None));
    };
    Document::of_object(|body| {
        body.list("groups", &config.groups, document)
            .put("uri", format_args!("{PATH}?rev={}", revision(config)));
    })
}

fn read_name(x: &Exchange) -> Result<String, Response> {
    let problem = match x.call.form.get("name").map(str::trim) {
        None => "is missing".to_owned(),
        Some("") => "cannot be empty".to_owned(),
        Some(name) if name.len() > NAME_BYTES_MAX => format!("cannot be longer than {NAME_BYTES_MAX} bytes"),
        Some(name) if x.cluster.config.groups.iter().any(|group| group.name == name) => {
            "already exists".to_owned()
        }
        Some(name) => return Ok(name.to_owned()),
    };
    Err(Response::json(400, json!({ "name": problem })))
}

fn named_group(x: &Exchange) -> Result<usize, Response> {
    let uuid = x.segment(3);
    x.cluster
        .config
        .groups
        .iter()
        .position(|group| group.uuid == uuid)
        .ok_or_else(|| Response::json(404, json!([])))
}

pub fn create(x: &mut Exchange) -> Answer {
    let name = read_name(x)?;
    x.await_quorum(Response::crashed())?;
    let groups = &mut x.cluster.edit().groups;
    groups.push(ServerGroup { uuid: x.env.uuid(), name });
    groups.sort();
    ok(json!([]))
}

pub fn rename(x: &mut Exchange) -> Answer {
    let (position, name) = (named_group(x)?, read_name(x)?);
    x.await_quorum(Response::crashed())?;
    x.cluster.edit().groups[position].name = name;
    ok(json!([]))
}

pub fn delete(x: &mut Exchange) -> Answer {
    let (position, config) = (named_group(x)?, &x.cluster.config);
    if config.members.values().any(|member| member.group == config.groups[position].uuid) {
        return Err(Response::json(400, json!({ "_": "group is not empty" })).into());
    }
    x.await_quorum(Response::crashed())?;
    x.cluster.edit().groups.remove(position);
    ok(json!([]))
}

#[derive(Clone, Deserialize)]
struct Arrangement {
    groups: Vec<Placed>,
}

#[derive(Clone, Deserialize)]
struct Placed {
    uri: String,
    name: Option<String>,
    nodes: Vec<Value>,
}

/// The group of every member. The server crashes unless each group and each member is there exactly once.
fn read_arrangement(x: &Exchange) -> Result<BTreeMap<MemberId, String>, Response> {
    let (config, bad_input) = (&x.cluster.config, || Response::json(400, "Bad input".into()));
    let sent: Arrangement = serde_json::from_slice(&x.call.body).map_err(|_| bad_input())?;
    let mut places = Vec::new();
    for group in &sent.groups {
        for node in &group.nodes {
            let member = node["otpNode"].as_str().and_then(|name| x.find(name)).ok_or_else(bad_input)?;
            places.push((member, group.uri.rsplit('/').next().unwrap_or_default().to_owned()));
        }
    }
    if x.call.query.get("rev") != Some(&revision(config)) {
        return Err(Response::json(409, json!([])));
    }
    let is_sent = |group: &ServerGroup| {
        let same = |sent: &Placed| {
            sent.uri == uri(group) && sent.name.as_ref().is_none_or(|name| *name == group.name)
        };
        sent.groups.iter().any(same)
    };
    let all_groups = sent.groups.len() == config.groups.len() && config.groups.iter().all(is_sent);
    let (count, places) = (places.len(), BTreeMap::from_iter(places));
    let all_members = count == places.len() && count == config.members.len();
    if all_groups && all_members { Ok(places) } else { Err(Response::crashed()) }
}

/// Moves no data, but leaves the buckets of a node that moved in need of a rebalance.
pub fn arrange(x: &mut Exchange) -> Answer {
    let places = read_arrangement(x)?;
    if x.cluster.config.is_flagged_running() {
        return Err(
            Response::json(503, "Cannot update server group while rebalance is running".into()).into()
        );
    }
    x.await_quorum(Response::crashed())?;
    let config = x.cluster.edit();
    for (id, group) in places {
        if config.is(id, |member| member.group != group) {
            config.update(&[id], |member| member.group = group.clone());
            let holds = |bucket: &&mut Bucket| {
                [&bucket.map, &bucket.map_before_failover].into_iter().flatten().any(|map| map.holds(id))
            };
            for bucket in config.buckets.iter_mut().filter(holds) {
                (bucket.even, bucket.map_before_failover) = (false, None);
            }
        }
    }
    ok(json!([]))
}
