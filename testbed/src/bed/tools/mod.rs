//! Finds or installs etcd and Kubernetes.

mod conda;
mod release;

use std::env;
use std::fs::{self, File, Permissions};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use tokio::process::Command;

use super::{binaries, process};

const ETCD_VERSION: &str = "3.4.16";
const KUBERNETES_VERSION: &str = "1.34.3";
const FOLDER_VARIABLE: &str = "BALLAST_TESTBED_TOOLS";

/// The programs that a bed runs.
#[derive(Clone, Debug)]
pub struct Tools {
    pub etcd: PathBuf,
    pub api_server: PathBuf,
    pub controller_manager: PathBuf,
    pub scheduler: PathBuf,
    pub kubectl: PathBuf,
}

impl Tools {
    /// Takes them from `PATH`, else from the build folder, installing them there first if need be.
    pub async fn ensure() -> Result<Self> {
        let (etcd, kubernetes) = tokio::join!(Package::Etcd.ensure(), Package::Kubernetes.ensure());
        let found = <[PathBuf; 5]>::try_from([etcd?, kubernetes?].concat());
        let [etcd, api_server, controller_manager, scheduler, kubectl] =
            found.ok().context("a tool is missing")?;
        Ok(Self { etcd, api_server, controller_manager, scheduler, kubectl })
    }

    pub fn all(&self) -> [&Path; 5] {
        [&self.etcd, &self.api_server, &self.controller_manager, &self.scheduler, &self.kubectl]
    }
}

/// Programs that are taken from one place together, because their versions must agree.
#[derive(Clone, Copy)]
enum Package {
    Etcd,
    Kubernetes,
}

impl Package {
    fn programs(self) -> &'static [&'static str] {
        match self {
            Self::Etcd => &["etcd"],
            Self::Kubernetes => &["kube-apiserver", "kube-controller-manager", "kube-scheduler", "kubectl"],
        }
    }

    fn name(self) -> String {
        match self {
            Self::Etcd => format!("etcd-{ETCD_VERSION}"),
            Self::Kubernetes => format!("kubernetes-{KUBERNETES_VERSION}"),
        }
    }

    async fn ensure(self) -> Result<Vec<PathBuf>> {
        if let Some(found) =
            self.programs().iter().map(|program| on_path(program)).collect::<Option<Vec<_>>>()
        {
            match all_run(&found).await {
                Ok(()) => return Ok(found),
                Err(error) => tracing::info!("not using PATH for {}: {error:#}", self.name()),
            }
        }
        let root = install_folder()?;
        let fill = async |scratch: &Path, out: &Path| {
            match on_path("micromamba") {
                Some(micromamba) => conda::fetch(&micromamba, self, scratch, out).await?,
                None => release::fetch(&release::Makers::real()?, self, scratch, out).await?,
            }
            all_run(&self.under(out)).await
        };
        let folder = install_once(&root, &self.name(), fill).await.with_context(|| {
            format!(
                "cannot install {} into {root:?} ({FOLDER_VARIABLE} names another folder; or put {} on PATH)",
                self.name(),
                self.programs().join(", ")
            )
        })?;
        Ok(self.under(&folder))
    }

    fn under(self, folder: &Path) -> Vec<PathBuf> {
        self.programs().iter().map(|program| folder.join(program)).collect()
    }
}

fn on_path(program: &str) -> Option<PathBuf> {
    let is_executable = |path: &PathBuf| {
        path.metadata().is_ok_and(|file| file.is_file() && file.permissions().mode() & 0o111 != 0)
    };
    let found =
        env::split_paths(&env::var_os("PATH")?).map(|folder| folder.join(program)).find(is_executable)?;
    std::path::absolute(found).ok()
}

async fn all_run(programs: &[PathBuf]) -> Result<()> {
    let checks = programs.iter().map(|program| async move {
        let args: &[&str] =
            if program.ends_with("kubectl") { &["version", "--client"] } else { &["--version"] };
        let output = process::run(Command::new(program).args(args).envs(etcd_env()), "").await?;
        output.success().with_context(|| format!("{program:?} does not run"))
    });
    futures::future::try_join_all(checks).await.map(drop)
}

/// etcd 3.4 refuses to start on Arm unless it is told to.
pub fn etcd_env() -> Option<(&'static str, &'static str)> {
    cfg!(target_arch = "aarch64").then_some(("ETCD_UNSUPPORTED_ARCH", "arm64"))
}

/// `target/testbed-tools`, which all profiles share; beside the executable if it was copied elsewhere.
fn install_folder() -> Result<PathBuf> {
    if let Some(folder) = env::var_os(FOLDER_VARIABLE) {
        ensure!(!folder.is_empty(), "{FOLDER_VARIABLE} is empty");
        return Ok(std::path::absolute(folder)?);
    }
    let own = binaries::folder()?;
    let target = own.parent().filter(|_| own.join(".cargo-lock").exists());
    Ok(target.unwrap_or(&own).join("testbed-tools"))
}

/// Has `fill` make `root/name`, given a scratch folder and the one to fill, unless it exists. The folder
/// appears whole or not at all, and of several processes only one does the work.
async fn install_once(
    root: &Path,
    name: &str,
    fill: impl AsyncFnOnce(&Path, &Path) -> Result<()>,
) -> Result<PathBuf> {
    let folder = root.join(name);
    if folder.exists() {
        return Ok(folder);
    }
    fs::create_dir_all(root)?;
    let lock = File::create(root.join(format!("{name}.lock")))?;
    let _lock = tokio::task::spawn_blocking(move || lock.lock().map(|()| lock)).await??;
    if folder.exists() {
        return Ok(folder);
    }
    tracing::info!("installing {name} into {}", root.display());
    let scratch = root.join(format!("{name}.partial"));
    if scratch.exists() {
        fs::remove_dir_all(&scratch)?;
    }
    let out = scratch.join("out");
    fs::create_dir_all(&out)?;
    let installed = fill(&scratch, &out).await.and_then(|()| Ok(fs::rename(&out, &folder)?));
    fs::remove_dir_all(&scratch)?;
    installed.map(|()| folder)
}

/// Moves a program to where it is installed.
fn place(from: &Path, to: &Path) -> Result<()> {
    fs::rename(from, to).with_context(|| format!("cannot move {from:?}"))?;
    Ok(fs::set_permissions(to, Permissions::from_mode(0o755))?)
}

#[cfg(test)]
mod tests {
    use std::cell::Cell;

    use super::*;

    #[tokio::test]
    async fn a_failed_install_leaves_nothing_and_concurrent_ones_work_once() {
        let root = tempfile::tempdir().unwrap();
        let failed = install_once(root.path(), "tool", async |_, out| {
            fs::write(out.join("half"), "")?;
            anyhow::bail!("cut short")
        });
        assert_eq!(failed.await.unwrap_err().to_string(), "cut short");
        assert!(!root.path().join("tool").exists());

        let fills = Cell::new(0);
        let install = || {
            install_once(root.path(), "tool", async |_, out| {
                fills.set(fills.get() + 1);
                tokio::task::yield_now().await;
                Ok(fs::write(out.join("whole"), "")?)
            })
        };
        let (folder, _) = tokio::try_join!(install(), install()).unwrap();
        assert_eq!(fills.get(), 1);
        assert!(folder.join("whole").exists() && !folder.join("half").exists());
    }
}
