//! YAML and JSON as kubectl reads them, with the position of every field.

use std::fmt;

use serde::{
    Deserialize, Deserializer,
    de::{MapAccess, SeqAccess, Visitor},
};
use serde_json::{Map, Value};
use serde_saphyr::{
    Error, Location, MessageFormatter, NonFiniteFloatPolicy, Spanned, UserMessageFormatter,
    budget::{BudgetBreach, EnforcingPolicy},
};

use super::Position;
use crate::{
    limits::{DOCUMENTS_MAX, FILE_BYTES_MAX, NESTING_MAX, NODES_MAX},
    problems::Path,
};

pub struct Document {
    pub value: Value,
    place: Place,
}

pub struct Unreadable {
    pub position: Option<Position>,
    pub reason: String,
}

/// Where a value is written, and its parts.
struct Place {
    position: Position,
    parts: Vec<(Step, Place)>,
}

enum Step {
    Key(String),
    Index(usize),
}

/// The documents that are not empty, up to the first that cannot be read. A list gives its items.
pub fn read(mut bytes: &[u8]) -> (Vec<Document>, Option<Unreadable>) {
    let mut documents = Vec::new();
    if bytes.len() > FILE_BYTES_MAX {
        let reason = format!("the file is larger than the limit of {} MiB", FILE_BYTES_MAX >> 20);
        return (documents, Some(Unreadable { position: None, reason }));
    }
    // kubectl reads YAML 1.1, where `off` is a boolean and `0644` is octal.
    let options = serde_saphyr::options! {
        strict_booleans: false,
        legacy_octal_numbers: true,
        non_finite_float_policy: NonFiniteFloatPolicy::AsString,
        with_snippet: false,
        budget_scope: EnforcingPolicy::PerDocumentCounting,
        budget: serde_saphyr::budget! {
            max_depth: NESTING_MAX,
            max_documents: DOCUMENTS_MAX,
            max_nodes: NODES_MAX,
        },
    };
    let mut nodes = 0;
    for node in serde_saphyr::read_with_options::<_, Spanned<Node>>(&mut bytes, options) {
        let (value, place) = match node {
            Ok(node) => placed(node.value, node.referenced),
            Err(error) => return (documents, Some(unreadable(&error))),
        };
        // The library counts for each document, and aliases can make every one of them large.
        nodes += place.count();
        if nodes > NODES_MAX {
            return (
                documents,
                Some(Unreadable { position: Some(place.position), reason: too_many_values() }),
            );
        }
        Document { value, place }.unpack_into(&mut documents);
    }
    (documents, None)
}

fn too_many_values() -> String {
    format!("the file has more than the limit of {NODES_MAX} values, counting those that aliases repeat")
}

fn unreadable(error: &Error) -> Unreadable {
    let reason = match error.budget_breach() {
        Some(BudgetBreach::Depth { .. }) => {
            format!("nested more deeply than the limit of {NESTING_MAX} levels")
        }
        Some(BudgetBreach::Documents { .. }) => {
            format!("the file has more than the limit of {DOCUMENTS_MAX} documents")
        }
        Some(BudgetBreach::Nodes { .. }) => too_many_values(),
        _ => match error.original_error() {
            Error::IOError { cause } => format!("not text in UTF-8 or UTF-16: {cause}"),
            // The library would quote the key, which may be part of a Secret.
            Error::DuplicateMappingKey { .. } => "this key is given twice in one mapping".into(),
            error => format!("not valid YAML or JSON: {}", UserMessageFormatter.format_message(error)),
        },
    };
    Unreadable { position: error.location().map(position), reason }
}

fn position(location: Location) -> Position {
    Position { line: location.line(), column: location.column() }
}

impl Document {
    /// Of a field that is not written, the position of the nearest one around it.
    pub fn position_of(&self, field: &str) -> Position {
        self.place.find(&Path::default(), field)
    }

    fn unpack_into(mut self, documents: &mut Vec<Self>) {
        let is_list = self.value["kind"].as_str().is_some_and(|kind| kind.ends_with("List"));
        match self.value.get_mut("items").filter(|_| is_list) {
            Some(Value::Array(items)) => {
                let is_items = |step: &Step| matches!(step, Step::Key(key) if key == "items");
                let places = self
                    .place
                    .parts
                    .into_iter()
                    .filter(|(step, _)| is_items(step))
                    .flat_map(|(_, list)| list.parts);
                for (value, (_, place)) in items.drain(..).zip(places) {
                    Self { value, place }.unpack_into(documents);
                }
            }
            Some(Value::Null) => {}
            _ => documents.push(self),
        }
    }
}

impl Place {
    fn find(&self, at: &Path, field: &str) -> Position {
        let inner = self.parts.iter().find_map(|(step, place)| {
            let at = match step {
                Step::Key(key) => at.key(key),
                Step::Index(index) => at.index(*index),
            };
            at.holds(field).then(|| place.find(&at, field))
        });
        inner.unwrap_or(self.position)
    }

    fn count(&self) -> usize {
        1 + self.parts.iter().map(|(_, place)| place.count()).sum::<usize>()
    }
}

struct Node {
    value: Value,
    parts: Vec<(Step, Place)>,
}

fn placed(node: Node, location: Location) -> (Value, Place) {
    (node.value, Place { position: position(location), parts: node.parts })
}

fn scalar<E>(value: impl Into<Value>) -> Result<Node, E> {
    Ok(Node { value: value.into(), parts: Vec::new() })
}

impl<'de> Deserialize<'de> for Node {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(NodeVisitor)
    }
}

struct NodeVisitor;

impl<'de> Visitor<'de> for NodeVisitor {
    type Value = Node;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a value that JSON can hold")
    }

    fn visit_unit<E>(self) -> Result<Node, E> {
        scalar(())
    }

    fn visit_bool<E>(self, value: bool) -> Result<Node, E> {
        scalar(value)
    }

    fn visit_i64<E>(self, value: i64) -> Result<Node, E> {
        scalar(value)
    }

    fn visit_u64<E>(self, value: u64) -> Result<Node, E> {
        scalar(value)
    }

    // Serde's own errors for these would quote the number, which may be in a Secret.
    fn visit_i128<E>(self, value: i128) -> Result<Node, E> {
        scalar(value as f64)
    }

    fn visit_u128<E>(self, value: u128) -> Result<Node, E> {
        scalar(value as f64)
    }

    fn visit_f64<E>(self, value: f64) -> Result<Node, E> {
        scalar(value)
    }

    fn visit_str<E>(self, value: &str) -> Result<Node, E> {
        scalar(value)
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut sequence: A) -> Result<Node, A::Error> {
        let (mut items, mut parts) = (Vec::new(), Vec::new());
        while let Some(item) = sequence.next_element::<Spanned<Node>>()? {
            let (value, place) = placed(item.value, item.referenced);
            parts.push((Step::Index(items.len()), place));
            items.push(value);
        }
        Ok(Node { value: items.into(), parts })
    }

    fn visit_map<A: MapAccess<'de>>(self, mut mapping: A) -> Result<Node, A::Error> {
        let (mut fields, mut parts) = (Map::new(), Vec::new());
        while let Some((key, node)) = mapping.next_entry::<Spanned<String>, Node>()? {
            let (value, place) = placed(node, key.referenced);
            parts.push((Step::Key(key.value.clone()), place));
            fields.insert(key.value, value);
        }
        Ok(Node { value: fields.into(), parts })
    }
}
