//! The bed's folder: who may use it, and what is where.

use std::fs::{self, File, Permissions, TryLockError};
use std::io::{ErrorKind, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};

/// Marks a folder as a bed's, and is locked while one runs there.
const MARKER: &str = ".ballast-testbed";

/// A name in the folder that the bed owns. It touches no other.
#[derive(Clone, Copy)]
pub enum Entry {
    Env,
    Control,
    Hosts,
    Kubeconfig,
    Bin,
    Kubernetes,
    Controlplane,
    Agent,
}

impl Entry {
    const ALL: [Self; 8] = [
        Self::Env,
        Self::Control,
        Self::Hosts,
        Self::Kubeconfig,
        Self::Bin,
        Self::Kubernetes,
        Self::Controlplane,
        Self::Agent,
    ];

    pub fn under(self, root: &Path) -> PathBuf {
        root.join(match self {
            Self::Env => "env",
            Self::Control => "control",
            Self::Hosts => "hosts",
            Self::Kubeconfig => "kubeconfig",
            Self::Bin => "bin",
            Self::Kubernetes => "kubernetes",
            Self::Controlplane => "controlplane",
            Self::Agent => "agent",
        })
    }
}

/// A process whose output the bed appends to `D/logs/NAME.log`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Log {
    Agent,
    Controlplane,
    Etcd,
    ApiServer,
    Scheduler,
    ControllerManager,
}

impl Log {
    const ALL: [Self; 6] = [
        Self::Agent,
        Self::Controlplane,
        Self::Etcd,
        Self::ApiServer,
        Self::Scheduler,
        Self::ControllerManager,
    ];

    fn under(self, root: &Path) -> PathBuf {
        root.join("logs").join(match self {
            Self::Agent => "agent.log",
            Self::Controlplane => "controlplane.log",
            Self::Etcd => "etcd.log",
            Self::ApiServer => "kube-apiserver.log",
            Self::Scheduler => "kube-scheduler.log",
            Self::ControllerManager => "kube-controller-manager.log",
        })
    }
}

/// A folder that this process has to itself.
#[derive(Debug)]
pub struct Dir {
    root: PathBuf,
    lock: File,
}

impl Dir {
    /// Creates the folder or takes it over from a bed that has ended, and removes what that bed left.
    pub fn claim(path: &Path) -> Result<Self> {
        let absolute = std::path::absolute(path).context("--dir is not a usable path")?;
        let usable = absolute.to_str().is_some_and(|text| !text.contains([':', '\n']));
        ensure!(usable, "{absolute:?} cannot be part of PATH: use UTF-8 with no ':' and no line break");
        Self::claim_absolute(&absolute).with_context(|| format!("cannot use the folder {absolute:?}"))
    }

    fn claim_absolute(root: &Path) -> Result<Self> {
        fs::create_dir_all(root)?;
        let ours =
            Entry::ALL.map(|entry| entry.under(root)).into_iter().chain(Log::ALL.map(|log| log.under(root)));
        let present: Vec<_> = ours.filter(|path| path.symlink_metadata().is_ok()).collect();
        if let (false, Some(foreign)) = (root.join(MARKER).exists(), present.first()) {
            bail!(
                "no bed made {foreign:?}, and this one would overwrite it; move it or choose another folder"
            );
        }
        let lock = File::options().create(true).append(true).open(root.join(MARKER))?;
        match lock.try_lock() {
            Ok(()) => {}
            Err(TryLockError::WouldBlock) => bail!("another bed is running there"),
            Err(TryLockError::Error(error)) => return Err(error.into()),
        }
        present.iter().try_for_each(|path| remove(path))?;
        for folder in [Entry::Bin.under(root), Entry::Kubernetes.under(root), root.join("logs")] {
            fs::create_dir_all(folder)?;
        }
        Ok(Self { root: root.to_owned(), lock })
    }

    pub fn root(&self) -> &Path {
        &self.root
    }

    pub fn path(&self, entry: Entry) -> PathBuf {
        entry.under(&self.root)
    }

    pub fn log(&self, log: Log) -> PathBuf {
        log.under(&self.root)
    }

    /// Removes what is useless without the bed's processes, and lets the next bed in.
    pub fn release(&self) -> Result<()> {
        for entry in [Entry::Env, Entry::Control, Entry::Hosts, Entry::Kubeconfig, Entry::Kubernetes] {
            remove(&self.path(entry))?;
        }
        Ok(self.lock.unlock()?)
    }
}

/// Removes a file, a folder or a link, but never what a link points to.
fn remove(path: &Path) -> Result<()> {
    let removed = match path.symlink_metadata() {
        Ok(metadata) if metadata.is_dir() => fs::remove_dir_all(path),
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(()),
        _ => fs::remove_file(path),
    };
    removed.with_context(|| format!("cannot remove {path:?}"))
}

/// Replaces a file in one step, so that no reader sees half of it.
pub fn write(path: &Path, text: &str) -> Result<()> {
    replace(path, text, 0o644)
}

/// As [`write`], for a file that holds a key or a token.
pub fn write_secret(path: &Path, text: &str) -> Result<()> {
    replace(path, text, 0o600)
}

fn replace(path: &Path, text: &str, mode: u32) -> Result<()> {
    let attempt = || -> Result<()> {
        let folder = path.parent().context("it is in no folder")?;
        let mut file =
            tempfile::Builder::new().permissions(Permissions::from_mode(mode)).tempfile_in(folder)?;
        file.write_all(text.as_bytes())?;
        file.persist(path)?;
        Ok(())
    };
    attempt().with_context(|| format!("cannot write {path:?}"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_file_that_no_bed_made_is_never_overwritten() {
        let folder = tempfile::tempdir().unwrap();
        fs::write(folder.path().join("env"), "mine").unwrap();
        for _ in 0..2 {
            let error = Dir::claim(folder.path()).unwrap_err();
            assert!(format!("{error:#}").contains("no bed made"), "{error:#}");
        }
        assert_eq!(fs::read_to_string(folder.path().join("env")).unwrap(), "mine");
    }

    #[test]
    fn a_folder_serves_one_bed_at_a_time_and_keeps_the_users_files() {
        let folder = tempfile::tempdir().unwrap();
        fs::write(folder.path().join("cluster.yaml"), "mine").unwrap();
        let first = Dir::claim(folder.path()).unwrap();
        fs::write(first.log(Log::Agent), "old").unwrap();
        fs::write(folder.path().join("logs/mine.log"), "mine").unwrap();

        let error = Dir::claim(folder.path()).unwrap_err();
        assert!(format!("{error:#}").contains("another bed is running"), "{error:#}");
        assert!(first.log(Log::Agent).exists());

        first.release().unwrap();
        let second = Dir::claim(folder.path()).unwrap();
        assert!(!second.log(Log::Agent).exists());
        assert!(folder.path().join("cluster.yaml").exists() && folder.path().join("logs/mine.log").exists());
    }
}
