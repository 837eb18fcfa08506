//! Which handler answers which call.

use super::{
    Answer, Exchange, add_node, bucket_view, buckets, collections, failover, indexes, init, network, nodes,
    pools, rebalance, security, server_groups, settings, tasks, tuning, users,
};
use crate::version::Level;

type Handler = fn(&mut Exchange) -> Answer;

pub fn route(method: &str, path: &[&str], release: Level) -> Option<Handler> {
    Some(match (method, path) {
        ("GET", ["pools"]) => pools::root,
        ("GET", ["pools", "default" | "nodes"]) => pools::default,
        ("POST", ["pools", "default"]) => settings::post_pool,
        ("GET", ["pools", "default", "terseClusterInfo"]) => pools::terse,
        ("GET", ["pools", "default", "nodeServices"]) => nodes::services,
        ("GET", ["pools", "default", "settings", "memcached", "global"]) => tuning::memcached,
        ("GET", ["pools", "default", "stats", "range", _, ..]) => tuning::stats_range,
        ("POST", ["pools", "default", "checkPermissions"]) => users::check_permissions,
        ("GET", ["whoami"]) => users::who_am_i,
        ("GET", ["versions"]) => pools::versions,
        ("GET", ["nodes", _]) => nodes::one,
        ("GET", ["nodeStatuses"]) => nodes::statuses,
        ("GET", ["indexStatus"]) => indexes::status,

        ("POST", ["clusterInit"]) if release > Level::V7_0 => init::cluster_init,
        ("POST", ["nodeInit"]) => init::node_init,
        ("POST", ["node", "controller", "rename"]) => init::rename,
        ("POST", ["node", "controller", "setupServices"]) => init::setup_services,
        ("POST", ["nodes", "self", "controller", "settings"]) => init::paths,
        ("GET", ["settings", "web"]) => init::get_web,
        ("POST", ["settings", "web"]) => init::post_web,
        ("POST", ["controller", "changePassword"]) => init::change_password,
        ("POST", ["controller", "hardResetNode"]) if release >= Level::V7_6 => init::hard_reset,

        ("POST", ["controller", "addNode" | "addNodeV2"]) => add_node::add,
        ("POST", ["controller", "ejectNode"]) => add_node::eject,
        ("POST", ["controller", "rebalance"]) => rebalance::start,
        ("POST", ["controller", "stopRebalance"]) => rebalance::stop,
        ("POST", ["controller", "cancelRebalanceRetry", _]) => rebalance::cancel_retry,
        ("GET", ["pools", "default", "pendingRetryRebalance"]) => rebalance::pending_retry,
        ("POST", ["controller", "failOver" | "startFailover"]) => failover::hard,
        ("POST", ["controller", "startGracefulFailover"]) => failover::graceful,
        ("POST", ["controller", "setRecoveryType" | "reAddNode"]) => failover::set_recovery_type,
        ("POST", ["controller", "reFailOver"]) => failover::re_fail_over,

        ("GET", ["pools", "default", "tasks"]) => tasks::list,
        ("GET", ["pools", "default", "rebalanceProgress"]) => tasks::progress,
        ("GET", ["pools", "default", "currentRebalanceReport"]) if release >= Level::V7_6 => {
            tasks::current_report
        }
        ("GET", ["logs", "rebalanceReport"]) => tasks::report,
        ("GET", ["logs"]) => tasks::logs,

        (_, ["node", "controller", rest @ ..]) => return of_network(method, rest),
        (_, ["settings", "rbac", rest @ ..]) => return of_users(method, rest),
        (_, ["settings", rest @ ..]) => return of_settings(method, rest, release),
        (_, ["pools", "default", "buckets", rest @ ..]) => return of_buckets(method, rest),
        (_, ["pools", "default", "serverGroups", rest @ ..]) => return of_server_groups(method, rest),
        _ => return None,
    })
}

fn of_settings(method: &str, path: &[&str], release: Level) -> Option<Handler> {
    Some(match (method, path) {
        ("GET", ["autoFailover"]) => settings::get_auto_failover,
        ("POST", ["autoFailover"]) => settings::post_auto_failover,
        ("POST", ["autoFailover", "resetCount"]) => settings::reset_count,
        ("GET", ["indexes"]) => settings::get_indexes,
        ("POST", ["indexes"]) => settings::post_indexes,
        ("GET", ["retryRebalance"]) => settings::get_retry,
        ("POST", ["retryRebalance"]) => settings::post_retry,
        ("GET", ["security"]) => security::get,
        ("POST", ["security"]) => security::post,
        (_, ["dataService"]) if release < Level::V7_6 => return None,
        (_, ["analytics"]) if release < Level::V7_1 => return None,
        ("GET", ["dataService" | "analytics" | "rebalance"]) => tuning::get_number,
        ("POST", ["dataService" | "analytics" | "rebalance"]) => tuning::post_number,
        ("GET", ["stats"]) => tuning::get_stats,
        ("POST", ["stats"]) => tuning::post_stats,
        ("GET", ["autoCompaction"]) => tuning::auto_compaction,
        ("GET", ["autoReprovision"]) => tuning::auto_reprovision,
        ("GET", ["clientCertAuth"]) => tuning::client_certificates,
        _ => return None,
    })
}

fn of_network(method: &str, path: &[&str]) -> Option<Handler> {
    Some(match (method, path) {
        ("POST", ["enableExternalListener"]) => network::enable_listener,
        ("POST", ["setupNetConfig"]) => network::set_up,
        ("POST", ["disableUnusedExternalListeners"]) => network::disable_unused_listeners,
        ("PUT", ["setupAlternateAddresses", "external"]) => network::put_alternate,
        ("DELETE", ["setupAlternateAddresses", "external"]) => network::delete_alternate,
        _ => return None,
    })
}

fn of_users(method: &str, path: &[&str]) -> Option<Handler> {
    Some(match (method, path) {
        ("GET", ["roles"]) => users::roles,
        ("GET", ["users"] | ["users", "local" | "external"]) => users::list_users,
        ("GET", ["users", _, _]) => users::get_user,
        ("PUT", ["users", _, _]) => users::put_user,
        ("DELETE", ["users", _, _]) => users::delete_user,
        ("GET", ["groups"]) => users::list_groups,
        ("GET", ["groups", _]) => users::get_group,
        ("PUT", ["groups", _]) => users::put_group,
        ("DELETE", ["groups", _]) => users::delete_group,
        _ => return None,
    })
}

fn of_buckets(method: &str, path: &[&str]) -> Option<Handler> {
    Some(match (method, path) {
        ("GET", []) => bucket_view::list,
        ("POST", []) => buckets::create,
        ("GET", [_]) => bucket_view::one,
        ("POST", [_]) => buckets::edit,
        ("DELETE", [_]) => buckets::delete,
        ("POST", [_, "controller", "doFlush"]) => buckets::flush,
        ("GET", [_, "scopes"]) => collections::list,
        ("PUT", [_, "scopes"]) => collections::replace,
        ("POST", [_, "scopes"]) => collections::create_scope,
        ("DELETE", [_, "scopes", _]) => collections::delete_scope,
        ("POST", [_, "scopes", "@ensureManifest", _]) => collections::ensure,
        ("POST", [_, "scopes", _, "collections"]) => collections::create,
        ("PATCH", [_, "scopes", _, "collections", _]) => collections::edit,
        ("DELETE", [_, "scopes", _, "collections", _]) => collections::delete,
        _ => return None,
    })
}

fn of_server_groups(method: &str, path: &[&str]) -> Option<Handler> {
    Some(match (method, path) {
        ("GET", []) => server_groups::list,
        ("POST", []) => server_groups::create,
        ("PUT", []) => server_groups::arrange,
        ("PUT", [_]) => server_groups::rename,
        ("DELETE", [_]) => server_groups::delete,
        ("POST", [_, "addNode" | "addNodeV2"]) => add_node::add,
        _ => return None,
    })
}
