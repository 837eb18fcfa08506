//! The Kubernetes objects of a cluster, named and labelled as the official operator's are. No I/O.

mod claims;
mod logging;
pub mod names;
mod pod;
mod services;
#[cfg(test)]
mod tests;

use std::collections::BTreeMap;

use ballast_manifest::{API_VERSION, Blueprint, CLUSTER_KIND};
use ballast_model::{Definition, MemberName};
use k8s_openapi::apimachinery::pkg::apis::meta::v1::{ObjectMeta, OwnerReference};

pub use self::{
    claims::claims,
    logging::logging_secret,
    pod::pod,
    services::{service_names, services},
};

/// The CouchbaseCluster that objects are made for.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Owner {
    pub namespace: String,
    pub name: String,
    pub uid: String,
}

type Strings = BTreeMap<String, String>;

/// Every port that the server listens on.
const SERVER_PORTS: [i32; 42] = [
    4369, 8091, 8092, 8093, 8094, 8095, 8096, 9100, 9101, 9102, 9103, 9104, 9105, 9110, 9111, 9112, 9113,
    9114, 9115, 9116, 9117, 9118, 9120, 9121, 9122, 9130, 9140, 9999, 11206, 11207, 11209, 11210, 18091,
    18092, 18093, 18094, 18095, 18096, 19102, 19130, 21100, 21150,
];

impl Owner {
    /// For an object that has the cluster's labels and is deleted with the cluster.
    pub fn metadata(&self, name: &str) -> ObjectMeta {
        let reference = OwnerReference {
            api_version: API_VERSION.into(),
            kind: CLUSTER_KIND.into(),
            name: self.name.clone(),
            uid: self.uid.clone(),
            controller: Some(true),
            block_owner_deletion: Some(true),
        };
        ObjectMeta {
            name: Some(name.into()),
            namespace: Some(self.namespace.clone()),
            labels: Some(self.labels()),
            owner_references: Some(vec![reference]),
            ..ObjectMeta::default()
        }
    }

    fn labels(&self) -> Strings {
        strings([(names::APP_LABEL, names::APP), (names::CLUSTER_LABEL, &self.name)])
    }

    fn member_labels(&self, member: &MemberName) -> Strings {
        layered([self.labels(), strings([(names::MEMBER_LABEL, member.as_str())])])
    }

    /// What lets a lost ledger be rebuilt from pods and claims.
    fn member_annotations(
        &self,
        blueprint: &Blueprint,
        definition: &Definition,
        uuid: Option<&str>,
    ) -> Strings {
        let mut annotations = strings([
            (names::RESOURCE_UID_ANNOTATION, &self.uid),
            (names::DEFINITION_ANNOTATION, definition.id.as_str()),
            (names::BLUEPRINT_ANNOTATION, &serde_json::json!(blueprint).to_string()),
        ]);
        annotations.extend(uuid.map(|uuid| (names::UUID_ANNOTATION.into(), uuid.into())));
        annotations.extend(definition.version.map(|v| (names::VERSION_ANNOTATION.into(), v.to_string())));
        annotations
    }
}

fn strings<const N: usize>(pairs: [(&str, &str); N]) -> Strings {
    pairs.into_iter().map(|(key, value)| (key.into(), value.into())).collect()
}

/// Later layers win.
fn layered<const N: usize>(layers: [Strings; N]) -> Strings {
    layers.into_iter().flatten().collect()
}

fn unless_empty<T>(items: Vec<T>) -> Option<Vec<T>> {
    (!items.is_empty()).then_some(items)
}
