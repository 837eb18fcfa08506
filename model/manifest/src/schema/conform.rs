//! Checks a resource against its schema, and gives it one spelling.

use std::{fmt::Display, str::FromStr};

use ballast_model::{ProblemKind, text};
use serde::de::DeserializeOwned;
use serde_json::{Map, Value, json};

use super::{Absence, Field, Role, Shape};
use crate::{
    duration::Duration,
    problems::{Path, Problems, closest, shown},
    quantity::Quantity,
};

/// Returns the fields that are acted on, with defaults filled in and without what is empty.
///
/// Whatever the input, the result has the schema's shapes, and lists keep their positions. It is
/// therefore fit for further checks even if this one has found problems.
pub fn conform<T: DeserializeOwned + Default>(
    resource: &Value,
    schema: &Field,
    problems: &mut Problems,
) -> T {
    let root = Path::default();
    let value = checked(resource, &schema.shape, &root, problems).unwrap_or_else(|| blank(&schema.shape));
    serde_json::from_value(value).unwrap_or_else(|error| {
        problems.invalid(&root, format!("cannot be read: {}", text::quoted(&error.to_string())));
        T::default()
    })
}

fn checked(value: &Value, shape: &Shape, at: &Path, problems: &mut Problems) -> Option<Value> {
    match (shape, value) {
        (Shape::Object(fields), Value::Object(given)) => Some(object(given, fields, at, problems)),
        (Shape::List(item), Value::Array(given)) => {
            let items = given.iter().enumerate().map(|(index, value)| {
                checked(value, item, &at.index(index), problems).unwrap_or_else(|| blank(item))
            });
            Some(items.collect())
        }
        (Shape::Map(item), Value::Object(given)) => {
            let entries = given.iter().filter(|(_, value)| !value.is_null()).filter_map(|(key, value)| {
                Some((key.clone(), checked(value, item, &at.key(key), problems)?))
            });
            Some(entries.collect())
        }
        _ => scalar(value, shape).map_err(|reason| problems.invalid(at, reason)).ok(),
    }
}

fn scalar(value: &Value, shape: &Shape) -> Result<Value, String> {
    match (shape, value) {
        (Shape::Any, _) | (Shape::Flag, Value::Bool(_)) | (Shape::Text, Value::String(_)) => {
            Ok(value.clone())
        }
        (Shape::OneOf(choices), Value::String(word)) if choices.contains(&word.as_str()) => Ok(value.clone()),
        (Shape::OneOf(choices), Value::String(word)) => {
            Err(format!("{} is not one of {}", shown(word), choices.join(", ")))
        }
        (&Shape::Integer { min, max }, Value::Number(number)) => {
            // kubectl sends 3.0 as 3.
            let whole = number.as_i64().or_else(|| number.as_f64()?.to_string().parse().ok());
            match whole {
                Some(whole) if (min..=max).contains(&whole) => Ok(whole.into()),
                _ => Err(format!("is {number}, but must be a whole number from {min} to {max}")),
            }
        }
        (Shape::Quantity, Value::Number(number)) => respelt::<Quantity>(&number.to_string()),
        (Shape::Quantity, Value::String(text)) => respelt::<Quantity>(text),
        (Shape::Duration, Value::String(text)) => respelt::<Duration>(text),
        _ => Err(mismatch(value, shape)),
    }
}

fn respelt<T: FromStr<Err: Display> + Display>(text: &str) -> Result<Value, String> {
    text.parse::<T>()
        .map(|value| value.to_string().into())
        .map_err(|error| format!("{} {error}", shown(text)))
}

/// Never repeats the value, which may be a password in `env`.
fn mismatch(value: &Value, shape: &Shape) -> String {
    let expected = match shape {
        Shape::Flag => "true or false",
        Shape::Integer { .. } => "a whole number",
        Shape::Text | Shape::OneOf(_) | Shape::Any => "text",
        Shape::Quantity => "a quantity such as 512Mi",
        Shape::Duration => "a duration such as 90s",
        Shape::List(_) => "a list",
        Shape::Map(_) | Shape::Object(_) => "a mapping",
    };
    let found = match value {
        Value::Null => "empty",
        Value::Bool(_) => "a boolean",
        Value::Number(_) => "a number",
        Value::String(_) => "text",
        Value::Array(_) => "a list",
        Value::Object(_) => "a mapping",
    };
    let hint = match (shape, value) {
        (Shape::Text | Shape::OneOf(_), Value::Bool(_) | Value::Number(_)) => "; put it in quotes",
        _ => "",
    };
    format!("must be {expected}, but is {found}{hint}")
}

fn object(given: &Map<String, Value>, fields: &[Field], at: &Path, problems: &mut Problems) -> Value {
    for name in given.keys().filter(|&name| !fields.iter().any(|field| field.name == *name)) {
        problems.unknown(&at.key(name), suggestion(name, fields));
    }
    let kept = fields.iter().filter_map(|field| {
        let at = at.key(&field.name);
        let value = field_value(given.get(&field.name), field, &at, problems)?;
        let kind = match field.role {
            Role::Plain => return Some((field.name.clone(), value)),
            Role::Inert => return None,
            Role::NotActedOn => ProblemKind::NotActedOn,
            Role::Protection => ProblemKind::SecurityNotActedOn,
        };
        if has_effect(&value, field) {
            problems.not_acted_on(kind, &at);
        }
        None
    });
    kept.collect()
}

fn field_value(given: Option<&Value>, field: &Field, at: &Path, problems: &mut Problems) -> Option<Value> {
    let given = given.filter(|value| !value.is_null());
    let value = given.and_then(|value| checked(value, &field.shape, at, problems));
    match &field.absence {
        Absence::NotSameAsEmpty => value,
        Absence::SameAsEmpty => value.filter(|value| !is_empty(value)),
        Absence::Implied(implied) => value.filter(|value| !is_empty(value) && value != implied),
        Absence::Default(default) => {
            value.filter(|value| !is_empty(value)).or_else(|| checked(default, &field.shape, at, problems))
        }
        Absence::Refused => {
            if given.is_none() {
                problems.invalid(at, requirement(field));
            }
            value
        }
    }
}

fn requirement(field: &Field) -> String {
    let inner = field.shape.fields().iter().filter(|inner| inner.absence == Absence::Refused);
    match text::list(inner.map(|inner| &inner.name)) {
        names if names.is_empty() => "is required".into(),
        names => format!("is required, with {names}"),
    }
}

/// A similar name here, or the same name one level down.
fn suggestion(name: &str, fields: &[Field]) -> Option<String> {
    let parent = fields.iter().find(|field| field.shape.fields().iter().any(|inner| inner.name == name));
    let similar = || closest(name, fields.iter().map(|field| field.name.as_str())).map(String::from);
    parent.map(|parent| format!("{}.{name}", parent.name)).or_else(similar)
}

fn has_effect(value: &Value, field: &Field) -> bool {
    match (&field.shape, &field.absence) {
        (Shape::Object(fields), _) => {
            fields.iter().any(|inner| value.get(&inner.name).is_some_and(|value| has_effect(value, inner)))
        }
        (shape, Absence::Default(default)) => scalar(default, shape).as_ref().unwrap_or(default) != value,
        _ => !is_off(value),
    }
}

fn is_off(value: &Value) -> bool {
    match value {
        Value::Object(fields) => fields.values().all(is_off),
        _ => value.is_null() || is_empty(value) || *value == false || *value == 0,
    }
}

fn is_empty(value: &Value) -> bool {
    match value {
        Value::String(text) => text.is_empty(),
        Value::Array(items) => items.is_empty(),
        Value::Object(fields) => fields.is_empty(),
        Value::Null | Value::Bool(_) | Value::Number(_) => false,
    }
}

/// Holds the place of an invalid item.
fn blank(shape: &Shape) -> Value {
    match shape {
        Shape::Flag => json!(false),
        Shape::Integer { .. } => json!(0),
        Shape::Text | Shape::OneOf(_) => json!(""),
        Shape::Quantity | Shape::Duration => json!("0"),
        Shape::List(_) => json!([]),
        Shape::Map(_) | Shape::Object(_) | Shape::Any => json!({}),
    }
}
