//! Failover on request, and marking failed-over nodes for recovery.

use serde_json::{Map, json};

use super::{Answer, Exchange, Halt, done, ok};
use crate::cluster::Failover;
use crate::config::{Member, MemberId, Service};
use crate::version::Level;
use crate::{Membership, RecoveryType, Response, erlang};

fn refuse<T>(status: u16, text: impl Into<String>) -> Result<T, Halt> {
    Err(Response::text(status, text).into())
}

/// The checks that every kind of failover shares, in the server's order.
fn read_members(x: &mut Exchange, allow_unsafe: bool) -> Result<Vec<MemberId>, Halt> {
    let names: Vec<_> = x.call.form.all("otpNode").map(str::to_owned).collect();
    let former = |name: &str| {
        name.strip_prefix("ns_1@").is_some_and(|host| x.cluster.config.former_names.contains(host))
    };
    let strangers: Vec<_> =
        names.iter().map(String::as_str).filter(|name| x.find(name).is_none() && !former(name)).collect();
    if names.is_empty() {
        return refuse(400, "No server specified.");
    }
    if !strangers.is_empty() {
        let colon = if x.release >= Level::V8_0 { "" } else { ":" };
        return refuse(400, format!("Unknown server given{colon} {}", erlang::strings(strangers)));
    }
    x.await_orchestrator()?;
    if x.cluster.job.is_some() {
        return refuse(
            503,
            if x.release >= Level::V8_0 { "Cannot failover during rebalance" } else { "Rebalance running." },
        );
    }
    let config = &x.cluster.config;
    let members = config.select(|member| names.contains(&erlang::otp(&member.name)));
    if config.select(|member| member.runs(Service::Kv)).iter().all(|member| members.contains(member)) {
        return refuse(400, "Last active node cannot be failed over.");
    }
    if names.iter().any(|name| x.find(name).is_none()) {
        return refuse(400, "Unknown server given.");
    }
    if !allow_unsafe && members.iter().any(|member| !config.is(*member, Member::is_active)) {
        return refuse(400, "Inactive server given.");
    }
    let stranded =
        |servers: &[MemberId]| !servers.is_empty() && servers.iter().all(|server| members.contains(server));
    match config.buckets.iter().find(|bucket| stranded(&bucket.servers)) {
        Some(bucket) if x.release >= Level::V7_6 => {
            refuse(400, format!("Last server for bucket {:?} cannot be failed over.", bucket.name))
        }
        _ => Ok(members),
    }
}

fn await_leases(x: &mut Exchange) -> Result<(), Halt> {
    x.await_quorum(Response::text(504, "Cannot safely perform a failover at the moment"))?;
    if x.cluster.holds_leases(x.env) { Ok(()) } else { Err(Halt::Wait) }
}

/// Unsafe failover rebuilds the quorum from the survivors, so every one of them must take part.
fn check_survivors(x: &Exchange, members: &[MemberId]) -> Result<(), Halt> {
    let cluster = &*x.cluster;
    let orchestrator = cluster.orchestrator().filter(|member| members.contains(member));
    if let Some(host) = cluster.config.names(orchestrator.as_slice()).first() {
        let node = erlang::otp(host);
        return refuse(
            400,
            format!(
                "{node} which is orchestrating the failover must be one of the nodes that survive the failover"
            ),
        );
    }
    let mut absent = cluster.unreachable(&cluster.config.select(|_| true));
    absent.retain(|member| !members.contains(member));
    match absent.as_slice() {
        [] => Ok(()),
        absent => refuse(503, format!("Failover could not be processed on nodes {}", cluster.term(absent))),
    }
}

/// `failOver` answers when it is over; `startFailover` at once.
pub fn hard(x: &mut Exchange) -> Answer {
    let allow_unsafe = x.call.form.get("allowUnsafe") == Some("true");
    let members = read_members(x, allow_unsafe)?;
    if allow_unsafe {
        check_survivors(x, &members)?;
    } else {
        await_leases(x)?;
    }
    let caller = (x.segment(1) == "failOver").then_some(x.call.id);
    x.cluster.start_failover(Failover { members, automatic: false, allow_unsafe }, caller, x.env);
    x.announced = true;
    if caller.is_some() { Err(Halt::HandedOver) } else { done() }
}

pub fn graceful(x: &mut Exchange) -> Answer {
    let members = read_members(x, false)?;
    let config = &x.cluster.config;
    if !x.cluster.unreachable(&config.select(|_| true)).is_empty() {
        return refuse(500, "Failed to synchronize config to other nodes");
    }
    if members.iter().any(|member| !config.is(*member, Member::has_data)) {
        return refuse(
            400,
            "Failover cannot be done gracefully for a node without data service. Use hard failover.",
        );
    }
    if config.buckets.iter().flat_map(|bucket| &bucket.map).any(|map| map.would_lose(&members) > 0) {
        return refuse(400, "Failover cannot be done gracefully (would lose vbuckets).");
    }
    x.cluster.start_graceful_failover(members, x.env);
    done()
}

fn named_member(x: &Exchange, test: impl Fn(&Member) -> bool) -> Option<MemberId> {
    x.find(x.call.form.get("otpNode")?).filter(|member| x.cluster.config.is(*member, test))
}

fn is_recovering(member: &Member) -> bool {
    member.membership == Membership::InactiveAdded && member.recovery != RecoveryType::None
}

fn set_membership(x: &mut Exchange, member: MemberId, to: (Membership, RecoveryType)) -> Result<(), Halt> {
    x.await_quorum(Response::unavailable())?;
    x.cluster.edit().update(&[member], |member| (member.membership, member.recovery) = to);
    Ok(())
}

pub fn set_recovery_type(x: &mut Exchange) -> Answer {
    let recovery = match x.call.form.get("recoveryType") {
        _ if x.segment(1) == "reAddNode" => Some(RecoveryType::Full),
        Some("full") => Some(RecoveryType::Full),
        Some("delta") => Some(RecoveryType::Delta),
        _ => None,
    };
    let member = named_member(x, |member| {
        let keeps_files = member.has_data() || member.services.contains(&Service::Index);
        (member.membership == Membership::InactiveFailed || is_recovering(member))
            && (keeps_files || recovery != Some(RecoveryType::Delta))
    });
    let (Some(member), Some(recovery)) = (member, recovery) else {
        let errors = [
            (member.is_none(), "otpNode", "invalid node name or node can't be used for delta recovery"),
            (recovery.is_none(), "recoveryType", "recovery type must be either 'delta' or 'full'"),
        ];
        let errors = errors
            .into_iter()
            .filter(|(wrong, ..)| *wrong)
            .map(|(_, key, text)| (key.to_owned(), json!(text)));
        return Err(Response::json(400, Map::from_iter(errors).into()).into());
    };
    set_membership(x, member, (Membership::InactiveAdded, recovery))?;
    ok(json!([]))
}

pub fn re_fail_over(x: &mut Exchange) -> Answer {
    let member = named_member(x, is_recovering).ok_or(Response::empty(400))?;
    set_membership(x, member, (Membership::InactiveFailed, RecoveryType::None))?;
    done()
}
