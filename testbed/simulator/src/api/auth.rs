//! Who is calling, and whether they may.
//!
//! Permissions are coarse: the roles that span the cluster open whole kinds of call, and the others none.

use serde_json::json;

use super::Exchange;
use crate::Response;

#[derive(Clone, Debug, PartialEq)]
pub enum Caller {
    Anonymous,
    Administrator,
    Local(String),
}

impl Exchange<'_> {
    pub(super) fn authenticate(&self, path: &[&str]) -> Result<Caller, Response> {
        let config = &self.cluster.config;
        let open = match &self.call.auth {
            Some(_) if self.call.auth == config.admin => return Ok(Caller::Administrator),
            Some(auth) => {
                let user = config.access.user("local", &auth.user).map(|at| &config.access.users[at]);
                if user
                    .and_then(|user| user.login.as_ref())
                    .is_some_and(|login| login.password == auth.password)
                {
                    return Ok(Caller::Local(auth.user.clone()));
                }
                !config.is_provisioned()
            }
            None => !config.is_provisioned() || path == ["whoami"],
        };
        if open && path != ["versions"] { Ok(Caller::Anonymous) } else { Err(Response::empty(401)) }
    }

    pub(super) fn authorise(&self, path: &[&str]) -> Result<(), Response> {
        let permission = match (path, self.call.is_read()) {
            (["whoami" | "versions" | "pools"] | ["controller", "changePassword"], _)
            | (["pools", "default", "checkPermissions"], _) => return Ok(()),
            (["settings", "rbac" | "security" | "web", ..], true) => "cluster.admin.security!read",
            (["settings", "rbac" | "security" | "web", ..], false) => "cluster.admin.security!write",
            (_, true) => "cluster.pools!read",
            (_, false) => "cluster.pools!write",
        };
        if self.may(permission) {
            return Ok(());
        }
        let message = "Forbidden. User needs the following permissions";
        Err(Response::json(403, json!({ "message": message, "permissions": [permission] })))
    }

    /// The position of the calling user, if it is a local one.
    pub(super) fn calling_user(&self) -> Option<usize> {
        let Caller::Local(id) = &self.call.caller else { return None };
        self.cluster.config.access.user("local", id)
    }

    pub(super) fn may(&self, permission: &str) -> bool {
        let access = &self.cluster.config.access;
        let Some(user) = self.calling_user() else { return true };
        let (reads, guarded) = (permission.ends_with("!read"), permission.starts_with("cluster.admin"));
        access.roles_of(&access.users[user]).keys().any(|role| match role.name.as_str() {
            "admin" => true,
            "cluster_admin" => !guarded,
            "ro_admin" => reads,
            _ => permission == "cluster.pools!read",
        })
    }
}
