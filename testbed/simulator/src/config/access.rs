//! Users, their groups and their roles.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use super::Bucket;

pub const ANY: &str = "*";

/// The roles of 7.6, by how many of bucket, scope and collection they name.
pub const ROLES: [&str; 4] = [
    "admin ro_admin security_admin_local security_admin_external cluster_admin eventing_admin backup_admin \
     replication_admin query_system_catalog query_external_access query_manage_global_functions \
     query_execute_global_functions query_manage_global_external_functions \
     query_execute_global_external_functions analytics_reader analytics_admin sync_gateway_dev_ops \
     external_stats_reader",
    "bucket_admin bucket_full_access views_admin views_reader data_backup fts_admin replication_target \
     analytics_manager mobile_sync_gateway",
    "scope_admin query_manage_functions query_execute_functions query_manage_external_functions \
     query_execute_external_functions query_manage_sequences query_use_sequences eventing_manage_functions",
    "data_reader data_writer data_dcp_reader data_monitoring fts_searcher query_select query_update \
     query_insert query_delete query_manage_index query_use_sequential_scans analytics_select \
     sync_gateway_configurator sync_gateway_app sync_gateway_app_ro sync_gateway_replicator",
];

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Role {
    pub name: String,
    /// As many of bucket, scope and collection as the role takes, each a name or [`ANY`].
    pub target: Vec<String>,
}

impl Role {
    /// Reads `role` or `role[bucket:scope:collection]`, of which the later parts may be left out.
    pub fn parse(text: &str) -> Option<Self> {
        let (name, mut target): (_, Vec<String>) = match text.split_once('[') {
            Some((name, rest)) => (name, rest.strip_suffix(']')?.split(':').map(str::to_owned).collect()),
            None => (text, Vec::new()),
        };
        let depth = ROLES.iter().position(|names| names.split(' ').any(|known| known == name))?;
        (depth.min(1)..=depth).contains(&target.len()).then(|| {
            target.resize(depth, ANY.to_owned());
            Self { name: name.to_owned(), target }
        })
    }

    pub fn has_target_in(&self, buckets: &[Bucket]) -> bool {
        let mut names = self.target.iter().take_while(|name| *name != ANY);
        let Some(name) = names.next() else { return true };
        let Some(bucket) = buckets.iter().find(|bucket| bucket.name == *name) else { return false };
        let Some(name) = names.next() else { return true };
        let Some(scope) = bucket.manifest.scope(name) else { return false };
        names.next().is_none_or(|name| bucket.manifest.scopes[scope].collection(name).is_some())
    }
}

/// What only a local user has.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Login {
    pub uuid: String,
    pub password: String,
    pub changed_at: String,
}

impl std::fmt::Debug for Login {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Login").field("uuid", &self.uuid).finish_non_exhaustive()
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct User {
    pub id: String,
    pub name: Option<String>,
    /// `None` for an external user.
    pub login: Option<Login>,
    pub roles: BTreeSet<Role>,
    pub groups: BTreeSet<String>,
}

impl User {
    pub fn domain(&self) -> &'static str {
        if self.login.is_some() { "local" } else { "external" }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct UserGroup {
    pub description: Option<String>,
    pub ldap_group: Option<String>,
    pub roles: BTreeSet<Role>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Access {
    pub users: Vec<User>,
    pub groups: BTreeMap<String, UserGroup>,
}

impl Access {
    pub fn user(&self, domain: &str, id: &str) -> Option<usize> {
        self.users.iter().position(|user| user.domain() == domain && user.id == id)
    }

    /// Each role of a user with where it comes from: a group, or `None` for the user itself.
    pub fn roles_of<'a>(&'a self, user: &'a User) -> BTreeMap<&'a Role, Vec<Option<&'a str>>> {
        let mut roles: BTreeMap<_, _> = user.roles.iter().map(|role| (role, vec![None])).collect();
        for (name, group) in self.groups.iter().filter(|(name, _)| user.groups.contains(*name)) {
            group.roles.iter().for_each(|role| roles.entry(role).or_default().push(Some(name.as_str())));
        }
        roles
    }

    /// Roles go with what they name, and do not return with another of that name.
    pub fn drop_dangling_roles(&mut self, buckets: &[Bucket]) {
        let of_users = self.users.iter_mut().map(|user| &mut user.roles);
        for roles in of_users.chain(self.groups.values_mut().map(|group| &mut group.roles)) {
            roles.retain(|role| role.has_target_in(buckets));
        }
    }
}
