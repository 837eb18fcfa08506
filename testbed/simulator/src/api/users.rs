//! Users, groups and roles. They are gossiped, so they can be written without quorum.

use std::collections::BTreeSet;

use serde_json::{Value, json};

use super::auth::Caller;
use super::form::Check;
use super::init::check_password;
use super::pools::merge;
use super::{Answer, Exchange, ok};
use crate::Response;
use crate::config::{ANY, Access, Login, ROLES, Role, User, UserGroup};

const TARGET_FIELDS: [&str; 3] = ["bucket_name", "scope_name", "collection_name"];

fn missing(message: &str) -> Response {
    Response::json(404, message.into())
}

fn role_document(role: &Role) -> Value {
    let mut body: Value = TARGET_FIELDS.into_iter().zip(role.target.iter().map(String::as_str)).collect();
    body["role"] = json!(role.name);
    body
}

/// A role's title and description are its id here.
pub fn roles(_: &mut Exchange) -> Answer {
    let describe = |depth: usize, name: &str| {
        let mut body = role_document(&Role { name: name.to_owned(), target: vec![ANY.to_owned(); depth] });
        merge(&mut body, json!({ "name": name, "desc": name }));
        body
    };
    let of_depth =
        |(depth, names): (usize, &'static str)| names.split(' ').map(move |name| describe(depth, name));
    ok(ROLES.into_iter().enumerate().flat_map(of_depth).collect())
}

fn read_roles(x: &Exchange, check: &mut Check) -> BTreeSet<Role> {
    let find = |text: &str| Role::parse(text).filter(|role| role.has_target_in(&x.cluster.config.buckets));
    let roles = check.read("roles", |list| {
        let texts = || list.split(',').map(str::trim).filter(|text| !text.is_empty());
        texts().map(find).collect::<Option<_>>().ok_or_else(|| {
            format!(
                "Cannot assign roles to user because the following roles are unknown, malformed or role \
                 parameters are undefined: [{}]",
                texts().filter(|text| find(text).is_none()).collect::<Vec<_>>().join(",")
            )
        })
    });
    roles.unwrap_or_default()
}

fn identity(user: &User) -> Value {
    let mut body = json!({ "id": user.id, "domain": user.domain() });
    if let Some(name) = &user.name {
        body["name"] = json!(name);
    }
    if let Some(login) = &user.login {
        body["password_change_date"] = json!(login.changed_at);
    }
    body
}

fn user_document(access: &Access, user: &User) -> Value {
    let origin = |group: Option<&str>| {
        group.map_or(json!({ "type": "user" }), |name| json!({ "type": "group", "name": name }))
    };
    let roles = access.roles_of(user).into_iter().map(|(role, origins)| {
        let mut body = role_document(role);
        body["origins"] = origins.into_iter().map(origin).collect();
        body
    });
    let mut body = identity(user);
    merge(
        &mut body,
        json!({ "roles": roles.collect::<Value>(), "groups": user.groups, "external_groups": [] }),
    );
    if let Some(login) = &user.login {
        body["uuid"] = json!(login.uuid);
    }
    body
}

pub fn who_am_i(x: &mut Exchange) -> Answer {
    let config = &x.cluster.config;
    if let Some(user) = x.calling_user().map(|at| &config.access.users[at]) {
        let mut body = identity(user);
        body["roles"] = config.access.roles_of(user).into_keys().map(role_document).collect();
        return ok(body);
    }
    let all = json!([{ "role": "admin" }]);
    ok(match &config.admin {
        Some(admin) if x.call.caller == Caller::Administrator => {
            json!({ "roles": all, "id": admin.user, "domain": "admin" })
        }
        Some(_) => json!({ "roles": [], "id": "", "domain": "anonymous" }),
        None => json!({ "roles": all, "id": "", "domain": "anonymous" }),
    })
}

pub fn check_permissions(x: &mut Exchange) -> Answer {
    let text = String::from_utf8_lossy(&x.call.body);
    let asked = || text.split(',').map(str::trim);
    let malformed: Vec<_> =
        asked().filter(|name| !name.starts_with("cluster") || !name.contains('!')).collect();
    if !malformed.is_empty() {
        return Err(
            Response::json(400, format!("Malformed permissions: [{}].", malformed.join(",")).into()).into()
        );
    }
    x.announced = true;
    ok(asked().map(|permission| (permission, x.may(permission))).collect())
}

/// The domain and the id in the path, and the user's position if there is one.
fn named_user(x: &Exchange) -> Result<(String, String, Option<usize>), Response> {
    let (domain, id) = (x.segment(3), x.segment(4));
    if !["local", "external"].contains(&domain.as_str()) {
        return Err(missing("Unknown user domain."));
    }
    let position = x.cluster.config.access.user(&domain, &id);
    Ok((domain, id, position))
}

pub fn list_users(x: &mut Exchange) -> Answer {
    let (access, domain) = (&x.cluster.config.access, x.segment(3));
    let users = access.users.iter().filter(|user| domain.is_empty() || user.domain() == domain);
    ok(users.map(|user| user_document(access, user)).collect())
}

pub fn get_user(x: &mut Exchange) -> Answer {
    let access = &x.cluster.config.access;
    ok(user_document(access, &access.users[named_user(x)?.2.ok_or_else(|| missing("Unknown user."))?]))
}

/// Replaces all of the user but the password.
pub fn put_user(x: &mut Exchange) -> Answer {
    let (domain, id, position) = named_user(x)?;
    let (access, mut check) = (&x.cluster.config.access, Check::new(&x.call.form));
    if id.contains(|c: char| c.is_control() || " ()<>,;:\\\"/[]?={}".contains(c)) {
        let message = "Username must not contain spaces, control or any of ()<>,;:\\\"/[]?={} characters and must \
                       be valid utf8";
        check.refuse("_", message);
    }
    let password = if domain == "local" { check.read("password", check_password) } else { None };
    if domain == "local" && position.is_none() && password.is_none() {
        check.refuse("password", "Password is required for new user.");
    }
    check.text("groups");
    let groups = x.call.form.list("groups").unwrap_or_default();
    let unknown: Vec<_> = groups.iter().filter(|name| !access.groups.contains_key(*name)).cloned().collect();
    if !unknown.is_empty() {
        check.refuse("groups", format!("Groups do not exist: {}", unknown.join(",")));
    }
    let (name, roles) = (check.text("name").map(str::to_owned), read_roles(x, &mut check));
    check.finish()?;

    let users = &mut x.cluster.edit().access.users;
    let mut login = position.and_then(|at| users.remove(at).login);
    if let Some(password) = password {
        let uuid = login.map_or_else(|| dashed(&x.env.uuid()), |login| login.uuid);
        login = Some(Login { uuid, password, changed_at: x.env.iso_time(x.env.now) });
    }
    users.push(User { id, name, login, roles, groups: groups.into_iter().collect() });
    ok("".into())
}

fn dashed(uuid: &str) -> String {
    [0..8, 8..12, 12..16, 16..20, 20..32].map(|part| &uuid[part]).join("-")
}

pub fn delete_user(x: &mut Exchange) -> Answer {
    let position = named_user(x)?.2.ok_or_else(|| missing("User was not found."))?;
    x.cluster.edit().access.users.remove(position);
    ok("".into())
}

fn group_document((id, group): (&String, &UserGroup)) -> Value {
    let mut body = json!({ "id": id, "roles": group.roles.iter().map(role_document).collect::<Value>() });
    for (key, text) in [("description", &group.description), ("ldap_group_ref", &group.ldap_group)] {
        if let Some(text) = text {
            body[key] = json!(text);
        }
    }
    body
}

pub fn list_groups(x: &mut Exchange) -> Answer {
    ok(x.cluster.config.access.groups.iter().map(group_document).collect())
}

pub fn get_group(x: &mut Exchange) -> Answer {
    let group = x.cluster.config.access.groups.get_key_value(&x.segment(3));
    ok(group_document(group.ok_or_else(|| missing("Unknown group."))?))
}

pub fn put_group(x: &mut Exchange) -> Answer {
    let mut check = Check::new(&x.call.form);
    check.require("roles");
    let [description, ldap_group] =
        ["description", "ldap_group_ref"].map(|key| check.text(key).map(str::to_owned));
    let (id, roles) = (x.segment(3), read_roles(x, &mut check));
    check.finish()?;
    x.cluster.edit().access.groups.insert(id, UserGroup { description, ldap_group, roles });
    ok("".into())
}

pub fn delete_group(x: &mut Exchange) -> Answer {
    let id = x.segment(3);
    if !x.cluster.config.access.groups.contains_key(&id) {
        return Err(missing("Group was not found.").into());
    }
    let access = &mut x.cluster.edit().access;
    access.groups.remove(&id);
    access.users.iter_mut().for_each(|user| _ = user.groups.remove(&id));
    ok("".into())
}
