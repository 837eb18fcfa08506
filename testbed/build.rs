//! Gathers the manifests that a bed installs, so that the executable needs no source tree.

use std::path::{Path, PathBuf};
use std::{env, fs, io};

fn main() -> io::Result<()> {
    let out = PathBuf::from(env::var_os("OUT_DIR").ok_or(io::ErrorKind::NotFound)?);
    let deploy = Path::new("../deploy");
    println!("cargo::rerun-if-changed=../deploy/crds");
    println!("cargo::rerun-if-changed=../deploy/rbac");
    let mut files = Vec::new();
    for entry in fs::read_dir(deploy.join("crds"))? {
        files.extend(Some(entry?.path()).filter(|path| path.extension().is_some_and(|it| it == "yaml")));
    }
    files.sort();
    let documents = files.iter().map(fs::read_to_string).collect::<io::Result<Vec<_>>>()?;
    fs::write(out.join("crds.yaml"), documents.join("\n---\n"))?;
    fs::write(out.join("rbac.yaml"), fs::read_to_string(deploy.join("rbac/agent.yaml")).unwrap_or_default())
}
