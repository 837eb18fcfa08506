//! Setting a node up, in one call or step by step, and wiping it.

use serde_json::{Value, json};

use super::form::Check;
use super::settings::{STORAGE_MODES, apply_pool, read_pool};
use super::{Answer, Exchange, Halt, done, nodes, ok};
use crate::config::{Paths, Quotas, Service, Services};
use crate::version::Level;
use crate::{Credentials, Event, Response};

const PASSWORD_MIN: usize = 6;
/// The names of the data, index, analytics and eventing paths in the two families of calls.
const INIT_PATHS: [&str; 4] = ["dataPath", "indexPath", "analyticsPath", "eventingPath"];
const SETTINGS_PATHS: [&str; 4] = ["path", "index_path", "cbas_path", "eventing_path"];

/// The same errors as a bare list, which is the shape of the older calls.
fn as_list(refusal: Response) -> Response {
    let body: Value = serde_json::from_str(&refusal.body).unwrap_or_default();
    let messages = body["errors"].as_object().into_iter().flat_map(|errors| errors.values().cloned());
    Response::json(refusal.status, messages.collect())
}

fn finish_step(x: &Exchange, check: Check) -> Result<(), Response> {
    check.finish().map_err(|refusal| if x.release == Level::V7_0 { as_list(refusal) } else { refusal })
}

fn read_paths(x: &Exchange, check: &mut Check, keys: [&'static str; 4]) -> Paths {
    let old = &x.member().paths;
    let [data, index, analytics, eventing] = keys.map(|key| {
        let paths = check.repeated(key);
        if paths.contains(&"") {
            check.refuse(key, format!("{key} cannot contain empty string"));
        } else if paths.iter().any(|path| !path.starts_with('/')) {
            check.refuse(key, format!("An absolute path is required for {key}"));
        }
        paths.into_iter().map(str::to_owned).collect::<Vec<_>>()
    });
    let first = |paths: Vec<String>, old: &String| paths.into_iter().next().unwrap_or_else(|| old.clone());
    let paths = Paths {
        data: first(data, &old.data),
        index: first(index, &old.index),
        analytics: if analytics.is_empty() { old.analytics.clone() } else { analytics },
        eventing: first(eventing, &old.eventing),
    };
    let member = x.member();
    let newly_added =
        member.membership == crate::Membership::InactiveAdded && member.recovery == crate::RecoveryType::None;
    if paths != *old && x.cluster.config.is_provisioned() && !newly_added {
        check.refuse("_", "Changing paths of nodes that are part of provisioned cluster is not supported");
    }
    paths
}

fn read_services(x: &Exchange, check: &mut Check) -> Option<Services> {
    check.require("services");
    check.boolean("setDefaultMemQuotas");
    check.read("services", |text| match Service::parse_list(text)? {
        _ if x.cluster.config.is_provisioned() => {
            Err("cannot change node services after cluster is provisioned".into())
        }
        services if services.is_empty() => Err("At least one service has to be selected".into()),
        services if !services.contains(&Service::Kv) => {
            Err("cannot setup first cluster node without kv service".into())
        }
        services => Ok(services),
    })
}

pub fn check_password(text: &str) -> Result<String, String> {
    match text.chars().count() {
        PASSWORD_MIN.. => Ok(text.to_owned()),
        _ => Err(format!("The password must be at least {PASSWORD_MIN} characters long.")),
    }
}

fn read_password(check: &mut Check) -> Option<String> {
    check.require("password");
    check.read("password", check_password)
}

fn read_credentials(check: &mut Check) -> Option<Credentials> {
    check.require("username");
    check.require("port");
    check.read("port", |port| match port {
        "SAME" | "8091" => Ok(()),
        _ => Err("Port is already in use".to_owned()),
    });
    let user = check.read("username", |user| match user {
        "" => Err("Username must not be empty".to_owned()),
        _ if user.contains(|c: char| c.is_control() || " ()<>,;:\\\"/[]?={}".contains(c))
            || user.starts_with('@') =>
        {
            Err("The username must not contain spaces, control or any of ()<>@,;:\\\"/[]?={} characters"
                .to_owned())
        }
        _ => Ok(user.to_owned()),
    });
    let password = read_password(check);
    Some(Credentials { user: user?, password: password? })
}

fn set_name(x: &mut Exchange, host: &str) -> Result<(), String> {
    if host.is_empty() {
        return Err("The name cannot be empty".to_owned());
    }
    x.env.dns.check_name(x.process().id, host)?;
    if x.cluster.config.members.len() > 1 {
        return Err("Renaming is disallowed for nodes that are already part of a cluster".to_owned());
    }
    x.edit_member(|member| member.name = host.to_owned());
    Ok(())
}

fn set_services(x: &mut Exchange, services: &Services) -> Result<(), Response> {
    if let Some(total) = x.cluster.config.quotas.excess(services) {
        let message = format!(
            "insufficient memory to satisfy memory quota for the services (requested quota is {total}MB, maximum \
             allowed quota for the node is {}MB)",
            Quotas::NODE_MAX_MIB
        );
        return Err(Response::listed(400, message));
    }
    x.edit_member(|member| member.services = services.clone());
    Ok(())
}

/// Having credentials is what makes a node a cluster.
fn set_credentials(x: &mut Exchange, credentials: Option<Credentials>) -> Answer {
    let first = !x.cluster.config.is_provisioned();
    x.cluster.edit().admin = credentials;
    if first {
        x.cluster.edit().uuid = x.env.uuid();
        x.announce(Event::ClusterInitialised { node: x.member().name.clone() });
    }
    ok(json!({ "newBaseUri": format!("http://{}:8091/", nodes::public_host(x, x.call.at, x.member())) }))
}

/// The fields that `/clusterInit` and `/nodeInit` share.
fn read_node<'a>(x: &Exchange, check: &mut Check<'a>) -> (Paths, Option<&'a str>) {
    check.text("javaHome");
    check.one_of("afamily", &["ipv4", "ipv6"]);
    check.boolean("afamilyOnly");
    (read_paths(x, check, INIT_PATHS), check.text("hostname"))
}

fn apply_node(x: &mut Exchange, (paths, host): (Paths, Option<&str>)) -> Result<(), Response> {
    x.edit_member(|member| member.paths = paths.clone());
    host.map_or(Ok(()), |host| set_name(x, host)).map_err(|message| Response::invalid("hostname", message))
}

/// As on the server, what was set before a refusal stays set.
pub fn cluster_init(x: &mut Exchange) -> Answer {
    let form = x.call.form.clone();
    let mut check = Check::new(&form);
    let node = read_node(x, &mut check);
    let pool = read_pool(x, &mut check);
    let services = read_services(x, &mut check);
    let storage_mode = check.one_of("indexerStorageMode", &STORAGE_MODES);
    let credentials = read_credentials(&mut check);
    check.one_of("nodeEncryption", &["on", "off"]);
    check.boolean("sendStats");
    check.text("allowedHosts");
    check.finish()?;

    apply_node(x, node)?;
    apply_pool(x, pool);
    set_services(x, &services.unwrap_or_default())?;
    if let Some(mode) = storage_mode {
        x.cluster.edit().index_settings.insert("storageMode".to_owned(), json!(mode));
    }
    set_credentials(x, credentials)
}

pub fn node_init(x: &mut Exchange) -> Answer {
    let form = x.call.form.clone();
    let mut check = Check::new(&form);
    let node = read_node(x, &mut check);
    check.finish()?;
    apply_node(x, node)?;
    done()
}

pub fn rename(x: &mut Exchange) -> Answer {
    let host = x.call.form.get("hostname").unwrap_or_default().to_owned();
    set_name(x, &host).map_err(|message| Response::listed(400, message))?;
    done()
}

pub fn paths(x: &mut Exchange) -> Answer {
    let mut check = Check::new(&x.call.form);
    let paths = read_paths(x, &mut check, SETTINGS_PATHS);
    let errors = check.into_errors();
    // A malformed path is reported without the complaint that it is also a change.
    if let Some(message) = SETTINGS_PATHS.iter().chain(&["_"]).find_map(|key| errors.get(*key)) {
        return Err(Response::json(400, json!([message])).into());
    }
    x.edit_member(|member| member.paths = paths.clone());
    done()
}

pub fn setup_services(x: &mut Exchange) -> Answer {
    let mut check = Check::new(&x.call.form);
    let services = read_services(x, &mut check);
    finish_step(x, check)?;
    set_services(x, &services.unwrap_or_default())?;
    done()
}

pub fn get_web(x: &mut Exchange) -> Answer {
    ok(json!({ "port": 8091, "username": x.cluster.config.admin.as_ref().map_or("", |admin| &admin.user) }))
}

pub fn post_web(x: &mut Exchange) -> Answer {
    let mut check = Check::new(&x.call.form);
    let credentials = read_credentials(&mut check);
    finish_step(x, check)?;
    set_credentials(x, credentials)
}

pub fn change_password(x: &mut Exchange) -> Answer {
    let mut check = Check::new(&x.call.form);
    let password = read_password(&mut check);
    check.finish()?;
    let (user, password) = (x.calling_user(), password.unwrap_or_default());
    let config = x.cluster.edit();
    if let Some(login) = user.and_then(|at| config.access.users[at].login.as_mut()) {
        (login.password, login.changed_at) = (password, x.env.iso_time(x.env.now));
    } else if let Some(admin) = &mut config.admin {
        admin.password = password;
    }
    done()
}

/// Answers once the node is back.
pub fn hard_reset(x: &mut Exchange) -> Answer {
    x.announce_write();
    x.cluster.reset(x.call.at, x.env);
    x.env.outbox.respond_at(x.env.now + x.env.delays.reset, x.call.id, Response::empty(200));
    Err(Halt::HandedOver)
}
