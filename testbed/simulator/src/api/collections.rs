//! Scopes and collections. They are in the replicated store, but need no orchestrator.

use serde::Deserialize;
use serde_json::{Value, json};

use super::buckets::named_bucket;
use super::form::Check;
use super::settings::set;
use super::{Answer, Exchange, done, ok};
use crate::Response;
use crate::config::{Bucket, BucketKind, Collection, DEFAULT, Manifest, SYSTEM, Scope};

const NAME_BYTES_MAX: usize = 251;

fn refusal(status: u16, message: String) -> Response {
    Response::json(status, json!({ "errors": { "_": message } }))
}

fn wrong_kind() -> Response {
    Response::text(400, "Not allowed on this type of bucket")
}

fn bucket<'a>(x: &'a Exchange) -> Result<&'a Bucket, Response> {
    let bucket = &x.cluster.config.buckets[named_bucket(x)?];
    if bucket.settings.kind == BucketKind::Memcached { Err(wrong_kind()) } else { Ok(bucket) }
}

/// Stores a changed copy of the manifest, and answers with its uid.
fn change(x: &mut Exchange, edit: impl FnOnce(&mut Manifest) -> Result<(), Response>) -> Answer {
    let (index, mut manifest) = (named_bucket(x)?, bucket(x)?.manifest.clone());
    x.await_quorum(Response::unavailable())?;
    edit(&mut manifest)?;
    if manifest != x.cluster.config.buckets[index].manifest {
        manifest.uid += 1;
        let config = x.cluster.edit();
        config.buckets[index].manifest = manifest;
        config.access.drop_dangling_roles(&config.buckets);
    }
    ok(json!({ "uid": hex(x.cluster.config.buckets[index].manifest.uid) }))
}

fn hex(id: u64) -> String {
    format!("{id:x}")
}

pub fn list(x: &mut Exchange) -> Answer {
    let collection = |collection: &Collection| {
        let mut body =
            json!({ "name": collection.name, "uid": hex(collection.id), "maxTTL": collection.max_ttl });
        if collection.name != DEFAULT {
            body["history"] = json!(collection.history);
        }
        body
    };
    let scope = |scope: &Scope| {
        let collections: Value = scope.collections.iter().map(collection).collect();
        json!({ "name": scope.name, "uid": hex(scope.id), "collections": collections })
    };
    let manifest = &bucket(x)?.manifest;
    ok(json!({ "uid": hex(manifest.uid), "scopes": manifest.scopes.iter().map(scope).collect::<Value>() }))
}

fn check_name(name: &str) -> Result<String, String> {
    if !(1..=NAME_BYTES_MAX).contains(&name.len()) {
        Err(format!("Length must be in the range from 1 to {NAME_BYTES_MAX}"))
    } else if !name.chars().all(|c| c.is_ascii_alphanumeric() || "_-%".contains(c)) {
        Err("Can only contain characters A-Z, a-z, 0-9 and the following symbols _ - %".to_owned())
    } else if name.starts_with(['_', '%']) {
        Err("First character must not be _ or %".to_owned())
    } else {
        Ok(name.to_owned())
    }
}

fn read_name(check: &mut Check) -> String {
    check.require("name");
    check.read("name", check_name).unwrap_or_default()
}

fn check_ttl(seconds: i64) -> Result<i64, String> {
    let valid = (-1..=i32::MAX.into()).contains(&seconds);
    valid.then_some(seconds).ok_or_else(|| format!("The value must be in range from -1 to {}", i32::MAX))
}

/// `maxTTL` and `history`, which are the last fields of their forms.
fn read_properties(x: &Exchange, mut check: Check) -> Result<(Option<i64>, Option<bool>), Response> {
    let magma = bucket(x)?.settings.storage_backend == "magma";
    let ttl =
        check.read("maxTTL", |text| check_ttl(text.parse().map_err(|_| "The value must be an integer")?));
    let history = check.boolean("history");
    check.finish()?;
    if history == Some(true) && !magma { Err(wrong_kind()) } else { Ok((ttl, history)) }
}

fn find_scope(manifest: &Manifest, name: &str) -> Result<usize, Response> {
    manifest.scope(name).ok_or_else(|| refusal(404, format!("Scope with name {name:?} is not found")))
}

fn find_collection(scope: &Scope, name: &str) -> Result<usize, Response> {
    scope.collection(name).ok_or_else(|| {
        refusal(404, format!("Collection with name {name:?} in scope {:?} is not found", scope.name))
    })
}

pub fn create_scope(x: &mut Exchange) -> Answer {
    bucket(x)?;
    let mut check = Check::new(&x.call.form);
    let name = read_name(&mut check);
    check.finish()?;
    change(x, |manifest| {
        if manifest.scope(&name).is_some() {
            return Err(refusal(400, format!("Scope with name {name:?} already exists")));
        }
        manifest.add_scope(&name);
        Ok(())
    })
}

pub fn delete_scope(x: &mut Exchange) -> Answer {
    let name = x.segment(5);
    change(x, |manifest| {
        let position = find_scope(manifest, &name)?;
        if [DEFAULT, SYSTEM].contains(&name.as_str()) {
            return Err(refusal(400, format!("Deleting {name} scope is not allowed")));
        }
        manifest.scopes.remove(position);
        Ok(())
    })
}

pub fn create(x: &mut Exchange) -> Answer {
    let mut check = Check::new(&x.call.form);
    let (scope, name) = (x.segment(5), read_name(&mut check));
    let (ttl, history) = read_properties(x, check)?;
    change(x, |manifest| {
        let position = find_scope(manifest, &scope)?;
        if manifest.scopes[position].collection(&name).is_some() {
            return Err(refusal(
                400,
                format!("Collection with name {name:?} in scope {scope:?} already exists"),
            ));
        }
        manifest.add_collection(position, &name, ttl.unwrap_or(0), history.unwrap_or(false));
        Ok(())
    })
}

/// Hands `edit` the scope that the path names, and the position of the collection in it.
fn change_collection(x: &mut Exchange, edit: impl FnOnce(&mut Scope, usize)) -> Answer {
    let (scope, name) = (x.segment(5), x.segment(7));
    change(x, |manifest| {
        let scope = find_scope(manifest, &scope)?;
        let position = find_collection(&manifest.scopes[scope], &name)?;
        edit(&mut manifest.scopes[scope], position);
        Ok(())
    })
}

pub fn edit(x: &mut Exchange) -> Answer {
    let (ttl, history) = read_properties(x, Check::new(&x.call.form))?;
    change_collection(x, |scope, at| {
        set(&mut scope.collections[at].max_ttl, ttl);
        set(&mut scope.collections[at].history, history);
    })
}

pub fn delete(x: &mut Exchange) -> Answer {
    change_collection(x, |scope, at| _ = scope.collections.remove(at))
}

/// Every node has the manifest as soon as it is stored.
pub fn ensure(x: &mut Exchange) -> Answer {
    bucket(x)?;
    x.announced = true;
    done()
}

#[derive(Clone, Deserialize)]
struct Wanted {
    scopes: Vec<WantedScope>,
}

#[derive(Clone, Deserialize)]
struct WantedScope {
    name: String,
    #[serde(default)]
    collections: Vec<WantedCollection>,
}

#[derive(Clone, Deserialize)]
struct WantedCollection {
    name: String,
    #[serde(rename = "maxTTL")]
    max_ttl: Option<i64>,
    history: Option<bool>,
}

/// Makes the manifest match the one sent. The system's scope stays whether it is sent or not.
pub fn replace(x: &mut Exchange) -> Answer {
    let wanted: Wanted =
        serde_json::from_slice(&x.call.body).map_err(|_| refusal(400, "Invalid Json".to_owned()))?;
    let valid_on = x.call.query.get("validOnUid").map(str::to_owned);
    change(x, |manifest| {
        if valid_on.is_some_and(|uid| uid != hex(manifest.uid)) {
            return Err(refusal(400, "validOnUid doesn't match the current manifest Uid".to_owned()));
        }
        let is_wanted = |name: &str| wanted.scopes.iter().any(|scope| scope.name == name);
        if !is_wanted(DEFAULT) {
            return Err(refusal(400, format!("Deleting {DEFAULT} scope is not allowed")));
        }
        manifest.scopes.retain(|scope| scope.name == SYSTEM || is_wanted(&scope.name));
        let mut scopes = wanted.scopes.iter().filter(|scope| scope.name != SYSTEM);
        scopes.try_for_each(|scope| replace_scope(manifest, scope))
    })
}

fn replace_scope(manifest: &mut Manifest, wanted: &WantedScope) -> Result<(), Response> {
    let new_name = |name| check_name(name).map_err(|message| Response::invalid("name", message));
    if manifest.scope(&wanted.name).is_none() {
        manifest.add_scope(&new_name(&wanted.name)?);
    }
    let scope = find_scope(manifest, &wanted.name)?;
    manifest.scopes[scope]
        .collections
        .retain(|had| wanted.collections.iter().any(|kept| kept.name == had.name));
    for WantedCollection { name, max_ttl, history } in &wanted.collections {
        let ttl =
            max_ttl.map(check_ttl).transpose().map_err(|message| Response::invalid("maxTTL", message))?;
        if manifest.scopes[scope].collection(name).is_none() {
            manifest.add_collection(scope, &new_name(name)?, 0, false);
        }
        let position = find_collection(&manifest.scopes[scope], name)?;
        let collection = &mut manifest.scopes[scope].collections[position];
        set(&mut collection.max_ttl, ttl);
        set(&mut collection.history, *history);
    }
    Ok(())
}
