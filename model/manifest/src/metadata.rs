//! Kubernetes' rules for names, labels and selectors.

use std::collections::BTreeMap;

use ballast_model::ProblemKind;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::LabelSelector;
use serde::Deserialize;
use serde_json::Value;

use crate::{
    labels,
    problems::{Path, Problems, shown},
};

pub type Strings = BTreeMap<String, String>;

#[derive(Clone, Default, Deserialize)]
#[serde(default)]
pub struct Metadata {
    pub name: String,
    pub labels: Strings,
    pub annotations: Strings,
}

/// A form of name, which starts and ends with a letter or digit.
pub struct NameRule {
    pub length_max: usize,
    allows_capitals: bool,
    punctuation: &'static str,
}

pub const DNS_LABEL: NameRule = NameRule { length_max: 63, allows_capitals: false, punctuation: "-" };
pub const OBJECT_NAME: NameRule = NameRule { length_max: 253, allows_capitals: false, punctuation: "-." };
pub const LABEL_VALUE: NameRule = NameRule { length_max: 63, allows_capitals: true, punctuation: "-_." };

impl NameRule {
    pub fn up_to(self, length_max: usize) -> Self {
        Self { length_max, ..self }
    }

    pub fn check(&self, name: &str, at: &Path, problems: &mut Problems) {
        if !self.admits(name) {
            let letters = if self.allows_capitals { "letters" } else { "lower-case letters" };
            let message = format!(
                "{} must be 1 to {} {letters}, digits and any of {:?}, with a letter or digit at each end",
                shown(name),
                self.length_max,
                self.punctuation,
            );
            problems.invalid(at, message);
        }
    }

    fn admits(&self, name: &str) -> bool {
        let is_plain =
            |c: char| c.is_ascii_alphanumeric() && (self.allows_capitals || !c.is_ascii_uppercase());
        name.len() <= self.length_max
            && name.starts_with(is_plain)
            && name.ends_with(is_plain)
            && name.chars().all(|c| is_plain(c) || self.punctuation.contains(c))
    }
}

impl Metadata {
    /// For a cluster's or a bucket's own metadata.
    pub fn check_resource(&self, problems: &mut Problems) {
        let at = Path::new("metadata");
        self.check(&at, problems);
        for key in self.annotations.keys().filter(|key| key.starts_with("cao.couchbase.com/")) {
            problems.not_acted_on(ProblemKind::NotActedOn, &at.key("annotations").key(key));
        }
    }

    /// For what goes on pods or claims. Takes out the labels by which Ballast finds them.
    pub fn check_template(&mut self, at: &Path, problems: &mut Problems) {
        self.check(at, problems);
        for (key, value) in self.labels.extract_if(.., |key, _| labels::is_reserved(key)) {
            if (key.as_str(), value.as_str()) != (labels::APP_LABEL, labels::APP) {
                problems.no_effect(&at.key("labels").key(&key), "Ballast sets this label itself");
            }
        }
        for (key, _) in self.annotations.extract_if(.., |key, _| key.starts_with("ballast.dev/")) {
            problems.no_effect(&at.key("annotations").key(&key), "Ballast sets such annotations itself");
        }
    }

    fn check(&self, at: &Path, problems: &mut Problems) {
        check_labels(&self.labels, &at.key("labels"), problems);
        for key in self.annotations.keys() {
            check_key(&key.to_lowercase(), &at.key("annotations").key(key), problems);
        }
    }
}

pub fn check_labels(labels: &Strings, at: &Path, problems: &mut Problems) {
    for (key, value) in labels {
        check_key(key, &at.key(key), problems);
        if !value.is_empty() {
            LABEL_VALUE.check(value, &at.key(key), problems);
        }
    }
}

fn check_key(key: &str, at: &Path, problems: &mut Problems) {
    let name = key.split_once('/').map_or(key, |(prefix, name)| {
        OBJECT_NAME.check(prefix, at, problems);
        name
    });
    LABEL_VALUE.check(name, at, problems);
}

pub fn check_selector(selector: &LabelSelector, at: &Path, problems: &mut Problems) {
    selector.match_labels.iter().for_each(|labels| check_labels(labels, &at.key("matchLabels"), problems));
    for (index, term) in selector.match_expressions.iter().flatten().enumerate() {
        let at = at.key("matchExpressions").index(index);
        check_key(&term.key, &at.key("key"), problems);
        let (operator, values) = (term.operator.as_str(), at.key("values"));
        match operator {
            "In" | "NotIn" => {
                problems.refuse_if(term.values.is_none(), &values, format!("{operator} needs values"))
            }
            "Exists" | "DoesNotExist" => {
                problems.refuse_if(term.values.is_some(), &values, format!("{operator} takes no values"));
            }
            _ => problems.invalid(
                &at.key("operator"),
                format!("{} is not one of In, NotIn, Exists, DoesNotExist", shown(operator)),
            ),
        }
    }
}

pub fn selects(selector: &LabelSelector, resource: &Value) -> bool {
    let label = |key: &str| resource["metadata"]["labels"][key].as_str();
    let mut labels = selector.match_labels.iter().flatten();
    let mut terms = selector.match_expressions.iter().flatten();
    labels.all(|(key, value)| label(key) == Some(value))
        && terms.all(|term| {
            let is_listed = term.values.iter().flatten().any(|value| label(&term.key) == Some(value));
            match term.operator.as_str() {
                "In" => is_listed,
                "NotIn" => !is_listed,
                "Exists" => label(&term.key).is_some(),
                "DoesNotExist" => label(&term.key).is_none(),
                _ => false,
            }
        })
}
