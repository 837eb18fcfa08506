//! `ballastctl validate`: checks manifests without a connection to anything.

use std::{
    collections::BTreeSet,
    fs,
    io::{self, Read},
    path::{Path, PathBuf},
    process::ExitCode,
};

use anyhow::{Context, Result, ensure};
use ballast_manifest::{
    files::{self, Diagnostic, File, Validation},
    limits::FILE_BYTES_MAX,
};
use ballast_model::{ProblemKind, text};

use crate::{
    output::Output,
    render::{Page, Tone},
};

/// Those that kubectl takes from a folder.
const EXTENSIONS: [&str; 3] = ["json", "yaml", "yml"];

#[derive(clap::Args)]
pub struct Arguments {
    /// A YAML or JSON file, a folder of them, or - for standard input. Several are checked as one set
    #[arg(short = 'f', long = "filename", value_name = "FILE", required = true, num_args = 1..)]
    paths: Vec<PathBuf>,
}

pub fn run(arguments: &Arguments, output: Output) -> Result<ExitCode> {
    let mut files = Vec::new();
    for path in &arguments.paths {
        files.extend(
            read(path)
                .with_context(|| format!("cannot read {}", text::printable(&path.to_string_lossy())))?,
        );
    }
    let validation = files::validate(&files);
    ensure!(validation.objects > 0 || !validation.valid, "the input holds no Kubernetes objects");
    let errors = validation.diagnostics.iter().filter(|diagnostic| is_error(diagnostic));
    let invalid_files: BTreeSet<_> = errors.map(|error| &error.file).collect();
    output.result(invalid_files, &validation, page(&validation))?;
    Ok(if validation.valid { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

fn read(path: &Path) -> Result<Vec<File>> {
    if path == Path::new("-") {
        return Ok(vec![read_file("<stdin>".into(), io::stdin())?]);
    }
    let open = |path: &Path| read_file(path.display().to_string(), fs::File::open(path)?);
    if !path.is_dir() {
        return Ok(vec![open(path)?]);
    }
    let mut paths: Vec<_> = fs::read_dir(path)?.map(|entry| Ok(entry?.path())).collect::<Result<_>>()?;
    paths.retain(|path| {
        !path.is_dir() && EXTENSIONS.iter().any(|known| path.extension() == Some(known.as_ref()))
    });
    ensure!(!paths.is_empty(), "it holds no .json, .yaml or .yml file");
    paths.sort();
    paths.iter().map(|path| open(path).with_context(|| text::printable(&path.to_string_lossy()))).collect()
}

/// Reads just enough of a file that is too large for it to be refused.
fn read_file(name: String, source: impl Read) -> io::Result<File> {
    let mut content = Vec::new();
    source.take(FILE_BYTES_MAX as u64 + 1).read_to_end(&mut content)?;
    Ok(File { name, content })
}

fn is_error(diagnostic: &Diagnostic) -> bool {
    diagnostic.kind == ProblemKind::Invalid
}

fn page(validation: &Validation) -> Page {
    let mut page = Page::default();
    for diagnostic in &validation.diagnostics {
        let Diagnostic { file, position, object, field, message, .. } = diagnostic;
        let (tone, severity) =
            if is_error(diagnostic) { (Tone::Danger, "error") } else { (Tone::Warning, "warning") };
        let place = position.map_or_else(|| file.clone(), |at| format!("{file}:{}:{}", at.line, at.column));
        let parts = [&place, severity, object, field, message];
        page.line(tone, parts.into_iter().filter(|part| !part.is_empty()).collect::<Vec<_>>().join(": "));
    }
    let errors = validation.diagnostics.iter().filter(|diagnostic| is_error(diagnostic)).count();
    let counts = [
        (validation.clusters, "cluster"),
        (validation.buckets, "bucket"),
        (errors, "error"),
        (validation.diagnostics.len() - errors, "warning"),
    ];
    let [clusters, buckets, errors, warnings] = counts.map(|(number, noun)| text::count(number, noun));
    let (tone, verdict) = if validation.valid { (Tone::Good, "Valid") } else { (Tone::Danger, "Not valid") };
    page.line(tone, format!("{verdict}: {errors} and {warnings}. Checked {clusters} and {buckets}."));
    page
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_problem_is_one_line_that_an_editor_can_jump_to() {
        let bucket = "apiVersion: couchbase.com/v2\nkind: CouchbaseBucket\nmetadata: {name: b}\nspec:\n  \
                      replica: 2\n  scopes: {managed: true}\n  \"\\e[2J\": 1\n";
        let file = read_file("b\n.yaml".into(), bucket.as_bytes()).unwrap();
        assert_eq!(
            page(&files::validate(&[file])).to_text(false),
            "b .yaml:5:3: error: CouchbaseBucket/b: spec.replica: unknown field; did you mean replicas?\n\
             b .yaml:6:3: warning: CouchbaseBucket/b: spec.scopes: Ballast does not act on this yet\n\
             b .yaml:7:3: error: CouchbaseBucket/b: spec[\"\\u{1b}[2J\"]: unknown field\n\
             Not valid: 2 errors and 1 warning. Checked 0 clusters and 1 bucket.\n"
        );
    }

    #[test]
    fn endless_input_is_refused() {
        let file = read_file("-".into(), io::repeat(b' ')).unwrap();
        assert_eq!(
            files::validate(&[file]).diagnostics[0].message,
            "the file is larger than the limit of 4 MiB"
        );
    }
}
