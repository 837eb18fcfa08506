//! Collects what is wrong with one resource.

use std::ops::RangeInclusive;

use ballast_model::{Problem, ProblemKind, text};
use serde_json::Value;

use crate::{duration::Duration, limits::PROBLEMS_MAX};

/// A field's place, as in `spec.servers[0].pod.metadata.labels["a.b/c"]`.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Path(String);

impl Path {
    /// From names with dots between them.
    pub fn new(names: &str) -> Self {
        Self(names.into())
    }

    pub fn key(&self, key: &str) -> Self {
        let is_plain = (1..64).contains(&key.len())
            && key.chars().all(|c| c.is_ascii_alphanumeric() || "-_".contains(c));
        Self(match (is_plain, self.0.as_str()) {
            (true, "") => key.into(),
            (true, parent) => format!("{parent}.{key}"),
            (false, parent) => format!("{parent}[{}]", shown(key)),
        })
    }

    pub fn index(&self, index: usize) -> Self {
        Self(format!("{}[{index}]", self.0))
    }

    /// Whether `field` is this one or lies inside it.
    pub fn holds(&self, field: &str) -> bool {
        holds(&self.0, field)
    }
}

fn holds(outer: &str, inner: &str) -> bool {
    inner
        .strip_prefix(outer)
        .is_some_and(|rest| outer.is_empty() || rest.is_empty() || rest.starts_with(['.', '[']))
}

/// What a field that no schema has counts as.
#[derive(Clone, Copy, PartialEq)]
pub enum UnknownFields {
    /// In a file, where kubectl would refuse it.
    Invalid,
    /// In a stored resource, where it belongs to a CRD that is newer than Ballast.
    NotActedOn,
}

pub struct Problems {
    object: String,
    unknown_fields: UnknownFields,
    found: Vec<Problem>,
}

impl Problems {
    pub fn of(resource: &Value, unknown_fields: UnknownFields) -> Self {
        Self::new(resource["kind"].as_str().unwrap_or_default(), resource, unknown_fields)
    }

    pub fn new(kind: &str, resource: &Value, unknown_fields: UnknownFields) -> Self {
        let name = resource["metadata"]["name"].as_str().unwrap_or_default();
        let object = text::quoted(format!("{kind}/{name}").trim_matches('/'));
        Self { object, unknown_fields, found: Vec::new() }
    }

    /// Says nothing more about what is already invalid, as that would only be a consequence.
    pub fn invalid(&mut self, at: &Path, message: impl Into<String>) {
        if !self.of_kind(ProblemKind::Invalid).any(|problem| holds(&problem.field, &at.0)) {
            self.add(ProblemKind::Invalid, at, message.into());
        }
    }

    /// For a rule that is broken if `is_broken`.
    pub fn refuse_if(&mut self, is_broken: bool, at: &Path, message: impl Into<String>) {
        if is_broken {
            self.invalid(at, message);
        }
    }

    pub fn not_acted_on(&mut self, kind: ProblemKind, at: &Path) {
        let message = match kind {
            ProblemKind::SecurityNotActedOn => {
                "Ballast does not provide this protection yet, \
                 so it creates no cluster or bucket that asks for it"
            }
            ProblemKind::NotActedOn | ProblemKind::Invalid => "Ballast does not act on this yet",
        };
        self.add(kind, at, message.into());
    }

    pub fn kind_not_acted_on(&mut self) {
        self.no_effect(&Path::new("kind"), "Ballast does not act on resources of this kind yet");
    }

    pub fn no_effect(&mut self, at: &Path, message: impl Into<String>) {
        self.add(ProblemKind::NotActedOn, at, message.into());
    }

    pub fn unknown(&mut self, at: &Path, suggestion: Option<String>) {
        let message = format!("unknown field{}", did_you_mean(suggestion.as_deref()));
        match self.unknown_fields {
            UnknownFields::Invalid => self.invalid(at, message),
            UnknownFields::NotActedOn => self.no_effect(at, message),
        }
    }

    /// The seconds of a duration that must be whole and within `range`.
    pub fn seconds(&mut self, duration: Duration, range: RangeInclusive<i64>, at: &Path) -> i64 {
        let seconds = duration.whole_seconds().filter(|seconds| range.contains(seconds));
        let (min, max) = range.into_inner();
        let message = format!("is {duration}, but must be whole seconds from {min}s to {max}s");
        self.refuse_if(seconds.is_none(), at, message);
        seconds.unwrap_or(min)
    }

    /// Whether this field, or one inside it or around it, is invalid. Its value then means nothing.
    pub fn is_spoilt(&self, at: &Path) -> bool {
        self.of_kind(ProblemKind::Invalid)
            .any(|problem| at.holds(&problem.field) || holds(&problem.field, &at.0))
    }

    pub fn has(&self, kind: ProblemKind) -> bool {
        self.of_kind(kind).next().is_some()
    }

    /// `Kind/name`.
    pub fn object(&self) -> &str {
        &self.object
    }

    pub fn into_list(self) -> Vec<Problem> {
        self.found
    }

    fn of_kind(&self, kind: ProblemKind) -> impl Iterator<Item = &Problem> {
        self.found.iter().filter(move |problem| problem.kind == kind)
    }

    fn add(&mut self, kind: ProblemKind, at: &Path, message: String) {
        let message = match self.of_kind(kind).count() {
            ..PROBLEMS_MAX => message,
            PROBLEMS_MAX => format!("{message} (further problems are not listed)"),
            _ => return,
        };
        self.found.push(Problem { kind, object: self.object.clone(), field: at.0.clone(), message });
    }
}

/// The user's text, in quotes, short and safe to print.
pub fn shown(text: &str) -> String {
    const CHARS_MAX: usize = 100;
    let start: String = text.chars().take(CHARS_MAX).collect();
    format!("{start:?}{}", if start.len() < text.len() { "…" } else { "" })
}

/// The name that `word` is most likely a slip for.
pub fn closest<'a>(word: &str, names: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let word: String = word.chars().take(64).flat_map(char::to_lowercase).collect();
    let scored = names.into_iter().map(|name| (strsim::osa_distance(&word, &name.to_lowercase()), name));
    scored.filter(|(distance, name)| *distance <= name.len().div_ceil(4)).min().map(|(_, name)| name)
}

pub fn did_you_mean(suggestion: Option<&str>) -> String {
    suggestion.map(|name| format!("; did you mean {name}?")).unwrap_or_default()
}
