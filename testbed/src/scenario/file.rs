//! The format of a scenario file.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::File;
use std::io::Read;

use anyhow::{Context, Result, anyhow, ensure};
use ballast_referee::Promise;
use serde::Deserialize;
use serde_json::{Map, Value, from_value};

use super::expect::Expectation;
use super::library;
use crate::bed::{Fault, Name};

const FILE_BYTES_MAX: u64 = 1 << 20;

pub struct Scenario {
    pub name: String,
    pub about: String,
    pub bed: BedKind,
    pub crds_from: Option<String>,
    pub breaks: Vec<Promise>,
    pub steps: Vec<Step>,
}

#[derive(Clone, Copy, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum BedKind {
    #[default]
    Shared,
    /// For a scenario that kills processes, or changes what all clusters see.
    Own,
    /// Without Ballast: the scenario plays the operator.
    Bare,
}

pub struct Step {
    pub cluster: String,
    pub action: Action,
    /// The file, the step's number in it, and the step as JSON.
    pub origin: String,
}

#[derive(Deserialize)]
#[serde(rename_all = "kebab-case", deny_unknown_fields)]
pub enum Action {
    /// Narration, for the demo.
    Say(String),
    /// Applies a CouchbaseCluster with this spec, which selects only its own buckets; and, unless the spec
    /// names one, an admin Secret.
    Cluster(Map<String, Value>),
    /// Applies a CouchbaseBucket with this spec.
    Bucket(Map<String, Value>),
    Apply(Vec<Value>),
    /// Sets fields of the CouchbaseCluster, by JSON pointer.
    Edit(BTreeMap<String, Value>),
    Kubectl(String),
    Ballastctl(String),
    Refused {
        ballastctl: String,
        says: String,
    },
    /// Posts a form to a pod's server, until it is accepted.
    Post {
        pod: String,
        path: String,
        form: BTreeMap<String, String>,
    },
    /// Asks the first member to rebalance the members with these numbers, until it agrees.
    Rebalance {
        known: Vec<u16>,
        #[serde(default)]
        eject: Vec<u16>,
    },
    Fault(Fault),
    /// Counts start again from here.
    Mark,
    Expect(Expectation),
    Hold {
        seconds: u32,
        that: Expectation,
    },
}

type Variables = BTreeMap<String, Value>;

#[derive(Deserialize)]
#[serde(rename_all = "kebab-case", deny_unknown_fields)]
struct Document {
    about: String,
    cluster: Option<String>,
    #[serde(default)]
    bed: BedKind,
    crds_from: Option<String>,
    #[serde(default)]
    breaks: Vec<Promise>,
    /// Defaults.
    #[serde(default)]
    with: Variables,
    steps: Vec<Value>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Include {
    include: String,
    #[serde(default)]
    with: Variables,
}

impl Scenario {
    /// Takes the name of a built-in scenario, or the path of a file.
    pub fn load(name: &str) -> Result<Self> {
        let mut text = library::find(name).unwrap_or_default().to_owned();
        if text.is_empty() {
            let absent = || format!("{name:?} is neither a file nor a scenario that `run --list` shows");
            File::open(name)
                .and_then(|file| file.take(FILE_BYTES_MAX + 1).read_to_string(&mut text))
                .with_context(absent)?;
            ensure!(text.len() as u64 <= FILE_BYTES_MAX, "{name:?} is larger than {FILE_BYTES_MAX} bytes");
        }
        Self::parse(name, &text).with_context(|| format!("the scenario {name} is invalid"))
    }

    fn parse(name: &str, text: &str) -> Result<Self> {
        let Document { about, cluster, bed, crds_from, breaks, mut with, steps } =
            serde_saphyr::from_str(text)?;
        ensure!(crds_from.is_none() || bed == BedKind::Own, "crds-from needs `bed: own`");
        with.insert("CLUSTER".into(), cluster.context("it names no cluster")?.into());
        let mut scenario = Self { name: name.into(), about, bed, crds_from, breaks, steps: Vec::new() };
        scenario.add_all(name, steps, &with)?;
        ensure!(!scenario.steps.is_empty(), "it has no steps");
        Ok(scenario)
    }

    pub fn clusters(&self) -> BTreeSet<&str> {
        self.steps.iter().map(|step| step.cluster.as_str()).collect()
    }

    fn add_all(&mut self, file: &str, steps: Vec<Value>, variables: &Variables) -> Result<()> {
        for (step, number) in steps.into_iter().zip(1..) {
            let place = format!("{file}, step {number}");
            self.add(&place, substitute(step, variables), variables).with_context(|| place.clone())?;
        }
        Ok(())
    }

    fn add(&mut self, place: &str, step: Value, variables: &Variables) -> Result<()> {
        // A variable can stand for a list of steps.
        if let Value::Array(steps) = step {
            return steps.into_iter().try_for_each(|step| self.add(place, step, variables));
        }
        // Only built-in files can be included, and a test loads them all, so this ends.
        if step.get("include").is_some() {
            let Include { include, with } = from_value(step)?;
            let text =
                library::find(&include).with_context(|| format!("no built-in file is named {include:?}"))?;
            let mut part: Document = serde_saphyr::from_str(text)?;
            part.with.insert("CLUSTER".into(), variables["CLUSTER"].clone());
            for (name, value) in with {
                let known = part.with.get_mut(&name);
                *known.with_context(|| format!("{include} has no variable {name}"))? = value;
            }
            return self.add_all(&include, part.steps, &part.with);
        }
        let cluster = variables["CLUSTER"].as_str().unwrap_or_default();
        let cluster = cluster.parse::<Name>().map_err(|error| anyhow!(error))?.name;
        let (origin, action) = (format!("{place}: {step}"), from_value(step)?);
        if let Action::Fault(fault) = &action {
            fault.check()?;
        }
        self.steps.push(Step { cluster, action, origin });
        Ok(())
    }
}

/// A string that is just `$NAME` becomes the variable's value; in any other, text replaces it.
fn substitute(value: Value, variables: &Variables) -> Value {
    match value {
        Value::String(text) => match text.strip_prefix('$').and_then(|name| variables.get(name)) {
            Some(whole) => whole.clone(),
            None => {
                let texts = variables.iter().filter_map(|(name, value)| Some((name, value.as_str()?)));
                texts.fold(text, |text, (name, value)| text.replace(&format!("${name}"), value)).into()
            }
        },
        Value::Array(items) => items.into_iter().map(|item| substitute(item, variables)).collect(),
        Value::Object(map) => map.into_iter().map(|(key, item)| (key, substitute(item, variables))).collect(),
        other => other,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_mistake_is_refused_with_its_place_and_cause() {
        for (rest, cause) in [
            ("stepz: []", "unknown field `stepz`"),
            ("steps: []", "no steps"),
            ("steps: [mark, {expect: {podz: 1}}]", "x, step 2: unknown field `podz`"),
            ("steps: [{sleep: 1}]", "unknown variant `sleep`"),
            ("steps: [{include: nothing}]", "no built-in file"),
            ("steps: [{include: approve, with: {RISKS: safe}}]", "approve has no variable RISKS"),
            ("steps: [{fault: {fail-rebalance: {cluster: $CLUSTER, times: 0, reason: x}}}]", "at least 1"),
        ] {
            let error = Scenario::parse("x", &format!("about: y\ncluster: cb\n{rest}")).err().unwrap();
            assert!(format!("{error:#}").contains(cause), "{rest}: {error:#}");
        }
    }
}
