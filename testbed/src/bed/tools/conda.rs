//! Programs from conda-forge, whose checksums micromamba verifies.

use std::env;
use std::path::Path;

use anyhow::{Context, Result};
use tokio::process::Command;

use super::{ETCD_VERSION, KUBERNETES_VERSION, Package, place};
use crate::bed::process;

pub async fn fetch(micromamba: &Path, package: Package, scratch: &Path, out: &Path) -> Result<()> {
    let specs = match package {
        Package::Etcd => vec![format!("etcd={ETCD_VERSION}")],
        Package::Kubernetes => {
            ["server", "client"].map(|part| format!("kubernetes-{part}={KUBERNETES_VERSION}")).to_vec()
        }
    };
    let prefix = scratch.join("prefix");
    let mut command = Command::new(micromamba);
    command.args(["create", "--yes", "--override-channels", "--channel", "conda-forge", "--prefix"]);
    command.arg(&prefix).args(specs);
    // micromamba writes to the home folder and its caches, which may belong to another user. The user's
    // settings, such as a mirror, still apply.
    for (variable, file) in [("CONDARC", ".condarc"), ("MAMBARC", ".mambarc")] {
        let settings = env::home_dir().map(|home| home.join(file)).filter(|path| path.is_file());
        if let (None, Some(settings)) = (env::var_os(variable), settings) {
            command.env(variable, settings);
        }
    }
    command.env("HOME", scratch);
    command.env("MAMBA_ROOT_PREFIX", scratch.join("root"));
    command.env("CONDA_PKGS_DIRS", scratch.join("packages"));
    command.env("XDG_CACHE_HOME", scratch.join("cache"));
    process::run(&mut command, "").await?.success().context("micromamba failed")?;
    // They are Go programs that need nothing else of the environment.
    let mut programs = package.programs().iter();
    programs.try_for_each(|program| place(&prefix.join("bin").join(program), &out.join(program)))
}
