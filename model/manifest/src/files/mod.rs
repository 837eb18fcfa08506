//! Checks manifest files as one set that is applied together.

mod together;
mod yaml;

use std::collections::BTreeSet;

use ballast_model::{Problem, ProblemKind, text};
use serde::Serialize;
use serde_json::Value;

use self::yaml::Document;

pub struct File {
    /// For people.
    pub name: String,
    pub content: Vec<u8>,
}

#[derive(Clone, Debug, Serialize)]
pub struct Validation {
    /// Whether no diagnostic is an error.
    pub valid: bool,
    /// How many objects the files hold, of any kind.
    pub objects: usize,
    pub clusters: usize,
    pub buckets: usize,
    /// In the order of the files and their lines.
    pub diagnostics: Vec<Diagnostic>,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub struct Diagnostic {
    pub file: String,
    #[serde(flatten)]
    pub position: Option<Position>,
    /// `Invalid` is an error, and the others are warnings.
    pub kind: ProblemKind,
    /// `Kind/name`, or empty if no object could be read.
    pub object: String,
    pub field: String,
    pub message: String,
}

/// Counted from 1.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub struct Position {
    pub line: u64,
    pub column: u64,
}

/// Applies the agent's rules. Beyond them, it refuses unknown fields as kubectl does, and what the files
/// show cannot work: buckets that exceed the data quota, and an admin Secret that is of no use.
///
/// In a debug build, the deepest nesting allowed needs more stack than a spawned thread has by default.
pub fn validate(files: &[File]) -> Validation {
    let mut found = BTreeSet::new();
    let mut documents: Vec<(usize, Document)> = Vec::new();
    for (number, file) in files.iter().enumerate() {
        let (read, unreadable) = yaml::read(&file.content);
        documents.extend(read.into_iter().map(|document| (number, document)));
        if let Some(yaml::Unreadable { position, reason }) = unreadable {
            let (object, field) = Default::default();
            let problem =
                Problem { kind: ProblemKind::Invalid, object, field, message: text::quoted(&reason) };
            found.insert((number, Diagnostic::new(file, position, problem)));
        }
    }
    let objects: Vec<&Value> = documents.iter().map(|(_, document)| &document.value).collect();
    for (index, problem) in together::check(&objects) {
        let (number, document) = &documents[index];
        let position = document.position_of(&problem.field);
        found.insert((*number, Diagnostic::new(&files[*number], Some(position), problem)));
    }
    Validation {
        valid: found.iter().all(|(_, diagnostic)| diagnostic.kind != ProblemKind::Invalid),
        objects: objects.len(),
        clusters: objects.iter().filter(|object| together::is_cluster(object)).count(),
        buckets: objects.iter().filter(|object| together::is_bucket(object)).count(),
        diagnostics: found.into_iter().map(|(_, diagnostic)| diagnostic).collect(),
    }
}

impl Diagnostic {
    fn new(
        file: &File,
        position: Option<Position>,
        Problem { kind, object, field, message }: Problem,
    ) -> Self {
        Self { file: file.name.clone(), position, kind, object, field, message }
    }
}
