//! A couchbase.com resource, read so that no content can fail the list or watch that it comes in.

use std::{borrow::Cow, fmt};

use kube::{
    Resource,
    api::{ApiResource, DynamicObject, ObjectMeta},
    core::DynamicResourceScope,
};
use serde::{
    Deserialize, Deserializer,
    de::{DeserializeSeed, Error, IgnoredAny, MapAccess, SeqAccess, Visitor},
};
use serde_json::{Map, Value};

/// Kubernetes stores far deeper nesting than the 128 levels at which serde_json fails the whole answer.
const DEPTH_MAX: u8 = 64;
/// Stands in for what lies deeper. No field that Ballast acts on is anywhere near that deep.
const CUT: &str = "nested too deeply";

#[derive(Clone, Debug)]
pub struct Untyped(pub DynamicObject);

impl<'de> Deserialize<'de> for Untyped {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let mut data = Levels(DEPTH_MAX).deserialize(deserializer)?;
        let metadata = data.as_object_mut().and_then(|fields| fields.remove("metadata")).unwrap_or_default();
        let metadata = serde_json::from_value(metadata).map_err(D::Error::custom)?;
        // The kind and version stay in `data`.
        Ok(Self(DynamicObject { types: None, metadata, data }))
    }
}

/// Reads JSON down to so many levels.
#[derive(Clone, Copy)]
struct Levels(u8);

impl<'de> DeserializeSeed<'de> for Levels {
    type Value = Value;

    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<Value, D::Error> {
        match self.0.checked_sub(1) {
            Some(below) => deserializer.deserialize_any(Self(below)),
            // serde_json skips a value without recursion.
            None => IgnoredAny::deserialize(deserializer).map(|_| CUT.into()),
        }
    }
}

macro_rules! visit_scalars {
    ($($method:ident $scalar:ty,)*) => {
        $(fn $method<E>(self, value: $scalar) -> Result<Value, E> {
            Ok(value.into())
        })*
    };
}

impl<'de> Visitor<'de> for Levels {
    type Value = Value;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("JSON")
    }

    visit_scalars! { visit_bool bool, visit_i64 i64, visit_u64 u64, visit_f64 f64, visit_str &str, }

    fn visit_unit<E>(self) -> Result<Value, E> {
        Ok(Value::Null)
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<Value, A::Error> {
        std::iter::from_fn(|| items.next_element_seed(self).transpose()).collect()
    }

    fn visit_map<A: MapAccess<'de>>(self, mut entries: A) -> Result<Value, A::Error> {
        let mut fields = Map::new();
        while let Some(key) = entries.next_key()? {
            fields.insert(key, entries.next_value_seed(self)?);
        }
        Ok(fields.into())
    }
}

impl Resource for Untyped {
    type DynamicType = ApiResource;
    type Scope = DynamicResourceScope;

    fn kind(resource: &ApiResource) -> Cow<'_, str> {
        DynamicObject::kind(resource)
    }

    fn group(resource: &ApiResource) -> Cow<'_, str> {
        DynamicObject::group(resource)
    }

    fn version(resource: &ApiResource) -> Cow<'_, str> {
        DynamicObject::version(resource)
    }

    fn plural(resource: &ApiResource) -> Cow<'_, str> {
        DynamicObject::plural(resource)
    }

    fn meta(&self) -> &ObjectMeta {
        &self.0.metadata
    }

    fn meta_mut(&mut self) -> &mut ObjectMeta {
        &mut self.0.metadata
    }
}

#[cfg(test)]
mod tests {
    use kube::api::WatchEvent;
    use serde_json::json;

    use super::*;

    #[test]
    fn a_resource_nested_beyond_reason_is_cut_there_and_otherwise_whole() {
        let plain = json!([null, true, -1, 2, 0.5, "a\"b", { "c": [] }]);
        let deep = format!("{}{}", "[".repeat(5000), "]".repeat(5000));
        let event = format!(
            r#"{{"type":"ADDED","object":{{"deep":{deep},"plain":{plain},"metadata":{{"name":"b"}}}}}}"#
        );
        let Ok(WatchEvent::Added(Untyped(object))) = serde_json::from_str(&event) else { panic!("not read") };
        assert_eq!((object.metadata.name.as_deref(), &object.data["plain"]), (Some("b"), &plain));
        assert!(object.data["deep"].to_string().contains(CUT));
    }
}
