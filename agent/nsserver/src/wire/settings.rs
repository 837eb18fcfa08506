//! Reads a document and the settings in it in one pass. Most of it is statistics, which are only skipped.

use std::{borrow::Cow, fmt, marker::PhantomData};

use ballast_model::ConfigObject;
use serde::{
    Deserialize, Deserializer,
    de::{DeserializeSeed, IntoDeserializer, MapAccess, Visitor, value::MapAccessDeserializer},
};
use serde_json::{Map, Value};

pub(super) trait HasSettings {
    const OBJECT: &ConfigObject;
}

pub(super) struct WithSettings<T> {
    /// It is not shown the fields of `settings`.
    pub document: T,
    /// The fields that [`ConfigObject::read`] needs.
    pub settings: Value,
}

impl<'de, T: HasSettings + Deserialize<'de>> Deserialize<'de> for WithSettings<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_map(Splitter(PhantomData))
    }
}

struct Splitter<T>(PhantomData<T>);

impl<'de, T: HasSettings + Deserialize<'de>> Visitor<'de> for Splitter<T> {
    type Value = WithSettings<T>;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("an object")
    }

    fn visit_map<A: MapAccess<'de>>(self, fields: A) -> Result<Self::Value, A::Error> {
        let mut rest = Rest { fields, object: T::OBJECT, settings: Map::new() };
        let document = T::deserialize(MapAccessDeserializer::new(&mut rest))?;
        Ok(WithSettings { document, settings: rest.settings.into() })
    }
}

#[derive(Deserialize)]
struct Key<'a>(#[serde(borrow)] Cow<'a, str>);

/// The fields that are no settings.
struct Rest<A> {
    fields: A,
    object: &'static ConfigObject,
    settings: Map<String, Value>,
}

impl<'de, A: MapAccess<'de>> MapAccess<'de> for Rest<A> {
    type Error = A::Error;

    fn next_key_seed<K: DeserializeSeed<'de>>(&mut self, seed: K) -> Result<Option<K::Value>, A::Error> {
        while let Some(key) = self.fields.next_key::<Key>()?.map(|Key(key)| key) {
            if !self.object.reads(&key) {
                return seed.deserialize(key.into_deserializer()).map(Some);
            }
            self.settings.insert(key.into_owned(), self.fields.next_value()?);
        }
        Ok(None)
    }

    fn next_value_seed<V: DeserializeSeed<'de>>(&mut self, seed: V) -> Result<V::Value, A::Error> {
        self.fields.next_value_seed(seed)
    }
}
