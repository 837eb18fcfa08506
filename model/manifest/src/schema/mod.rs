//! Every field that a manifest may have. Checking, defaults and the CRDs all come from this one description.

mod bucket;
mod cluster;
mod conform;
mod kubernetes;
mod settings;

use serde_json::{Value, json};

pub use self::{bucket::BUCKET, cluster::CLUSTER, conform::conform};

#[derive(Clone)]
pub enum Shape {
    Flag,
    Integer {
        min: i64,
        max: i64,
    },
    Text,
    OneOf(Vec<&'static str>),
    Quantity,
    Duration,
    List(Box<Shape>),
    Map(Box<Shape>),
    Object(Vec<Field>),
    /// Stored as it is and not looked into.
    Any,
}

#[derive(Clone)]
pub struct Field {
    pub name: String,
    pub shape: Shape,
    pub about: &'static str,
    pub absence: Absence,
    pub role: Role,
}

/// What it means to leave a field out.
#[derive(Clone, PartialEq)]
pub enum Absence {
    SameAsEmpty,
    /// An empty selector selects everything, and an empty storage class is not the default class.
    NotSameAsEmpty,
    Refused,
    /// The value is filled in.
    Default(Value),
    /// Kubernetes fills in this value, so it is taken out where it is written.
    Implied(Value),
}

#[derive(Clone, Copy, PartialEq)]
pub enum Role {
    /// Acted on, unless a field around it is not.
    Plain,
    NotActedOn,
    /// Not acted on, and the user counts on it for security.
    Protection,
    /// Has no effect by itself. At most it tunes a switch, which is named when it is on.
    Inert,
}

impl Field {
    fn new(name: &str, shape: Shape) -> Self {
        Self { name: name.into(), shape, about: "", absence: Absence::SameAsEmpty, role: Role::Plain }
    }

    fn about(self, about: &'static str) -> Self {
        Self { about, ..self }
    }

    fn required(self) -> Self {
        Self { absence: Absence::Refused, ..self }
    }

    fn or(self, default: impl Into<Value>) -> Self {
        Self { absence: Absence::Default(default.into()), ..self }
    }

    fn even_if_empty(self) -> Self {
        Self { absence: Absence::NotSameAsEmpty, ..self }
    }

    fn not_acted_on(self) -> Self {
        Self { role: Role::NotActedOn, ..self }
    }

    fn protection(self) -> Self {
        Self { role: Role::Protection, ..self }
    }

    /// Adds fields to an object.
    fn and(mut self, more: impl IntoIterator<Item = Field>) -> Self {
        if let Shape::Object(fields) = &mut self.shape {
            fields.extend(more);
        }
        self
    }

    fn and_not_acted_on(self, more: impl IntoIterator<Item = Field>) -> Self {
        self.and(more.into_iter().map(Self::not_acted_on))
    }

    /// Adds fields of any shape, whose names are separated by spaces.
    fn and_any(self, names: &str) -> Self {
        self.and(names.split_whitespace().map(any))
    }

    /// As [`Self::and_any`], for fields that have no effect by themselves.
    fn and_inert(self, names: &str) -> Self {
        self.and(names.split_whitespace().map(|name| Self { role: Role::Inert, ..any(name) }))
    }
}

impl Shape {
    /// Empty unless this is an object.
    pub fn fields(&self) -> &[Field] {
        if let Self::Object(fields) = self { fields } else { &[] }
    }
}

fn flag(name: &str) -> Field {
    Field::new(name, Shape::Flag)
}

fn integer(name: &str, min: i64, max: i64) -> Field {
    Field::new(name, Shape::Integer { min, max })
}

fn text(name: &str) -> Field {
    Field::new(name, Shape::Text)
}

fn one_of(name: &str, choices: &[&'static str]) -> Field {
    Field::new(name, Shape::OneOf(choices.into()))
}

fn quantity(name: &str) -> Field {
    Field::new(name, Shape::Quantity)
}

fn duration(name: &str) -> Field {
    Field::new(name, Shape::Duration)
}

fn any(name: &str) -> Field {
    Field::new(name, Shape::Any)
}

fn list(name: &str, item: Shape) -> Field {
    Field::new(name, Shape::List(Box::new(item)))
}

fn object(name: &str, fields: impl Into<Vec<Field>>) -> Field {
    Field::new(name, Shape::Object(fields.into()))
}

/// An object whose defaults apply even when it is left out.
fn section(name: &str, fields: impl Into<Vec<Field>>) -> Field {
    object(name, fields).or(json!({}))
}

/// A feature that does nothing until its `switch` is on.
fn switched(name: &str, switch: &str, settings: &str) -> Field {
    object(name, [flag(switch)]).and_inert(settings)
}

fn metadata() -> Field {
    let strings = |name| Field::new(name, Shape::Map(Box::new(Shape::Text)));
    object("metadata", [strings("labels"), strings("annotations")])
}

fn resource(about: &'static str, spec: Field) -> Field {
    let metadata = metadata().required().and([text("name").required(), text("namespace")]).and_inert(
        "creationTimestamp deletionGracePeriodSeconds deletionTimestamp finalizers generateName generation \
         managedFields ownerReferences resourceVersion selfLink uid",
    );
    object("", [text("apiVersion"), text("kind"), metadata, spec]).about(about)
}
