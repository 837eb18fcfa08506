//! Form fields, and the server's stock validation of them.

use std::ops::RangeInclusive;

use serde_json::{Map, Value, json};

use crate::Response;

#[derive(Clone)]
pub struct Form(Vec<(String, String)>);

impl Form {
    pub fn parse(encoded: &[u8]) -> Self {
        Self(form_urlencoded::parse(encoded).into_owned().collect())
    }

    pub fn keys(&self) -> impl Iterator<Item = &str> {
        self.0.iter().map(|(key, _)| key.as_str())
    }

    pub fn all<'a>(&'a self, key: &str) -> impl Iterator<Item = &'a str> {
        self.0.iter().filter(move |(name, _)| name == key).map(|(_, value)| value.as_str())
    }

    pub fn get(&self, key: &str) -> Option<&str> {
        self.all(key).next()
    }

    /// A comma-separated field.
    pub fn list(&self, key: &str) -> Option<Vec<String>> {
        Some(self.get(key)?.split(',').filter(|item| !item.is_empty()).map(str::to_owned).collect())
    }
}

/// Collects one error per field. A field that nothing asked for is an `Unsupported key`.
pub struct Check<'a> {
    form: &'a Form,
    asked: Vec<&'static str>,
    errors: Map<String, Value>,
}

impl<'a> Check<'a> {
    pub fn new(form: &'a Form) -> Self {
        Self { form, asked: Vec::new(), errors: Map::new() }
    }

    pub fn refuse(&mut self, key: &str, message: impl Into<String>) {
        self.errors.entry(key).or_insert(Value::String(message.into()));
    }

    pub fn repeated(&mut self, key: &'static str) -> Vec<&'a str> {
        self.asked.push(key);
        self.form.all(key).collect()
    }

    pub fn text(&mut self, key: &'static str) -> Option<&'a str> {
        let values = self.repeated(key);
        if values.len() > 1 {
            self.refuse(key, "Key specified more than once");
        }
        values.first().copied()
    }

    pub fn require(&mut self, key: &'static str) {
        if self.form.get(key).is_none() {
            self.refuse(key, "The value must be supplied");
        }
    }

    /// The field as `read` understands it; what `read` refuses becomes the field's error.
    pub fn read<T>(
        &mut self,
        key: &'static str,
        read: impl FnOnce(&'a str) -> Result<T, String>,
    ) -> Option<T> {
        read(self.text(key)?).map_err(|message| self.refuse(key, message)).ok()
    }

    pub fn integer(&mut self, key: &'static str, range: RangeInclusive<u64>) -> Option<u64> {
        self.read(key, |text| {
            let number: i128 = text.parse().map_err(|_| "The value must be an integer")?;
            u64::try_from(number).ok().filter(|number| range.contains(number)).ok_or_else(|| {
                let end =
                    if *range.end() == u64::MAX { "infinity".to_owned() } else { range.end().to_string() };
                format!("The value must be in range from {} to {end}", range.start())
            })
        })
    }

    pub fn one_of(&mut self, key: &'static str, choices: &[&str]) -> Option<&'a str> {
        self.read(key, |text| {
            let refusal = || format!("The value must be one of the following: [{}]", choices.join(","));
            choices.contains(&text).then_some(text).ok_or_else(refusal)
        })
    }

    pub fn boolean(&mut self, key: &'static str) -> Option<bool> {
        self.one_of(key, &["true", "false"]).map(|text| text == "true")
    }

    /// The errors so far, for the endpoints that ignore unknown fields.
    pub fn into_errors(self) -> Map<String, Value> {
        self.errors
    }

    pub fn finish(mut self) -> Result<(), Response> {
        for key in self.form.keys() {
            if !self.asked.contains(&key) {
                self.refuse(key, "Unsupported key");
            }
        }
        if self.errors.is_empty() {
            Ok(())
        } else {
            Err(Response::json(400, json!({ "errors": self.errors })))
        }
    }
}
