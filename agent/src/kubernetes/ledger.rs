//! The ledger's ConfigMap.

use std::{collections::BTreeMap, sync::Arc};

use ballast_manifest::Blueprint;
use ballast_model::{Fingerprint, Ledger, text};
use k8s_openapi::api::core::v1::ConfigMap;
use kube::ResourceExt;
use serde::de::DeserializeOwned;
use serde_json::json;

use super::{facts::Marks, shelf::Facts};
use crate::render::Owner;

pub const LABEL: &str = "ballast.dev/ledger";
const FORMAT: u32 = 1;

const FORMAT_KEY: &str = "format";
const RESOURCE_UID_KEY: &str = "resourceUid";
const LEDGER_KEY: &str = "ledger";
const BLUEPRINTS_KEY: &str = "blueprints";
const ADMIN_SECRET_KEY: &str = "adminSecret";

type Data = BTreeMap<String, String>;

pub fn name(cluster: &str) -> String {
    format!("{cluster}-ballast-ledger")
}

/// The ledger, and what it takes to act on it when the manifest has moved on or is invalid.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Document {
    pub ledger: Ledger,
    pub blueprints: BTreeMap<Fingerprint, Blueprint>,
    pub admin_secret: Option<String>,
}

impl Document {
    /// Keeps from `known` the blueprints that the ledger refers to.
    pub fn new<'a>(
        ledger: Ledger,
        known: impl IntoIterator<Item = (&'a Fingerprint, &'a Blueprint)>,
        admin_secret: Option<String>,
    ) -> Self {
        let is_needed = |id: &Fingerprint| {
            ledger.accepted.classes.values().any(|class| class.definition.id == *id)
                || ledger.members.values().any(|record| record.definition.id == *id)
        };
        let needed = known.into_iter().filter(|(id, _)| is_needed(id));
        let blueprints = needed.map(|(id, blueprint)| (id.clone(), blueprint.clone())).collect();
        Self { ledger, blueprints, admin_secret }
    }

    /// With the `version` that was read, Kubernetes takes it only if nobody has written since.
    pub fn to_config_map(&self, owner: &Owner, version: Option<u64>) -> ConfigMap {
        let mut data = Data::from([
            (FORMAT_KEY.into(), FORMAT.to_string()),
            (RESOURCE_UID_KEY.into(), owner.uid.clone()),
            (LEDGER_KEY.into(), json!(self.ledger).to_string()),
            (BLUEPRINTS_KEY.into(), json!(self.blueprints).to_string()),
        ]);
        data.extend(self.admin_secret.clone().map(|name| (ADMIN_SECRET_KEY.into(), name)));
        let mut map = ConfigMap {
            metadata: owner.metadata(&name(&owner.name)),
            data: Some(data),
            ..ConfigMap::default()
        };
        map.labels_mut().insert(LABEL.into(), "true".into());
        map.metadata.resource_version = version.map(|version| version.to_string());
        map
    }

    fn parse(data: &Data) -> Result<Self, String> {
        let format: u32 = field(data, FORMAT_KEY)?;
        if format != FORMAT {
            return Err(format!("it has format {format}, and this agent reads format {FORMAT}"));
        }
        if !data.contains_key(RESOURCE_UID_KEY) {
            return Err(format!("it has no key {RESOURCE_UID_KEY}"));
        }
        Ok(Self {
            ledger: field(data, LEDGER_KEY)?,
            blueprints: field(data, BLUEPRINTS_KEY)?,
            admin_secret: data.get(ADMIN_SECRET_KEY).cloned(),
        })
    }
}

fn field<T: DeserializeOwned>(data: &Data, key: &str) -> Result<T, String> {
    let json = data.get(key).ok_or_else(|| format!("it has no key {key}"))?;
    serde_json::from_str(json).map_err(|error| text::quoted(&format!("its key {key} is malformed: {error}")))
}

#[derive(Clone, Debug, PartialEq)]
pub struct LedgerFacts {
    pub cluster: String,
    pub resource_uid: Option<String>,
    pub content: Result<Arc<Document>, String>,
}

impl Facts for LedgerFacts {
    type Object = ConfigMap;

    fn of(object: &ConfigMap) -> Self {
        let no_data = Data::new();
        let data = object.data.as_ref().unwrap_or(&no_data);
        Self {
            cluster: Marks::of(object).cluster,
            resource_uid: data.get(RESOURCE_UID_KEY).cloned(),
            content: Document::parse(data).map(Arc::new),
        }
    }
}

#[cfg(test)]
mod tests;
