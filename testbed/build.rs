//! Gathers Ballast's CustomResourceDefinitions into one file, which the executable embeds.

use std::path::PathBuf;
use std::{env, fs, io};

const CRDS: &str = "../deploy/crds";

fn main() -> io::Result<()> {
    println!("cargo::rerun-if-changed={CRDS}");
    let mut files = fs::read_dir(CRDS)?.map(|entry| Ok(entry?.path())).collect::<io::Result<Vec<_>>>()?;
    files.retain(|path| path.extension().is_some_and(|extension| extension == "yaml"));
    files.sort();
    let documents = files.iter().map(fs::read_to_string).collect::<io::Result<Vec<_>>>()?;
    let out = PathBuf::from(env::var_os("OUT_DIR").ok_or(io::ErrorKind::NotFound)?);
    fs::write(out.join("crds.yaml"), documents.join("\n---\n"))
}
