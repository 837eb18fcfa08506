//! Ballast's own executables, which lie beside this one.

use std::env;
use std::path::{Path, PathBuf};
use std::process::Stdio;

use anyhow::{Context, Result, ensure};
use tokio::process::Command;
use tokio::sync::OnceCell;

use super::process::Tethered;

pub const AGENT: &str = "ballast-agent";
pub const CONTROLPLANE: &str = "ballast-controlplane";
pub const CTL: &str = "ballastctl";
pub const TESTBED: &str = "ballast-testbed";

/// The folder of the running executable, such as `target/debug`. Cargo keeps tests one level further down.
pub fn folder() -> Result<PathBuf> {
    let executable = env::current_exe().context("cannot find the running executable")?;
    let folder = executable.ancestors().skip(1).find(|folder| !folder.ends_with("deps"));
    Ok(folder.context("the running executable is in no folder")?.to_owned())
}

/// Returns the folder with the agent, the control plane and ballastctl. Under cargo it builds them first,
/// once per process, so that a test never judges an old binary.
pub async fn ensure() -> Result<PathBuf> {
    static BUILT: OnceCell<()> = OnceCell::const_new();
    let folder = folder()?;
    if let Some(cargo) = env::var_os("CARGO")
        && env::var_os("CARGO_MANIFEST_DIR").is_some()
        && env::var_os("BALLAST_TESTBED_NO_BUILD").is_none()
    {
        BUILT.get_or_try_init(|| build(Command::new(cargo), &folder)).await?;
    }
    for name in [AGENT, CONTROLPLANE, CTL] {
        let path = folder.join(name);
        ensure!(path.is_file(), "{path:?} is missing: run `cargo build`, or leave Ballast out with --bare");
    }
    Ok(folder)
}

async fn build(mut cargo: Command, folder: &Path) -> Result<()> {
    let (Some(target), Some(profile)) = (folder.parent(), folder.file_name()) else {
        anyhow::bail!("{folder:?} is not a folder of cargo's");
    };
    tracing::info!("building Ballast");
    // Selecting the whole workspace resolves features as `cargo test --workspace` does, so the
    // dependencies are shared with it.
    cargo.args(["build", "--quiet", "--workspace", "--bin", AGENT, "--bin", CONTROLPLANE, "--bin", CTL]);
    cargo.arg("--target-dir").arg(target).current_dir(env!("CARGO_MANIFEST_DIR")).stdin(Stdio::null());
    if profile != "debug" {
        cargo.arg("--profile").arg(profile);
    }
    // Build scripts such as ring's watch the variables that cargo set for this process, and would rerun.
    let set_by_cargo = ["CARGO_PKG_", "CARGO_MANIFEST_", "CARGO_BIN_", "CARGO_CRATE_", "OUT_DIR"];
    for (name, _) in env::vars_os() {
        if set_by_cargo.iter().any(|prefix| name.as_encoded_bytes().starts_with(prefix.as_bytes())) {
            cargo.env_remove(name);
        }
    }
    let status = Tethered::spawn(&mut cargo)?.wait().await?;
    ensure!(status.success(), "building Ballast failed ({status})");
    Ok(())
}
