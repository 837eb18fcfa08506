//! The folder that holds all of the control plane's state.

use std::{
    fs::{DirBuilder, File, TryLockError},
    io::{self, Write},
    os::unix::fs::{DirBuilderExt, OpenOptionsExt},
    path::{Path, PathBuf},
};

use anyhow::{Context, bail};

/// Held by one process at a time. The kernel frees the lock however that process ends.
pub struct DataDir {
    path: PathBuf,
    _lock: File,
}

impl DataDir {
    pub fn lock(path: &Path) -> anyhow::Result<Self> {
        let open = || {
            DirBuilder::new().recursive(true).mode(0o700).create(path)?;
            io::Result::Ok((path.canonicalize()?, open_private(&path.join("lock"))?))
        };
        let (path, lock) =
            open().with_context(|| format!("cannot use the data folder {}", path.display()))?;
        match lock.try_lock() {
            Ok(()) => Ok(Self { path, _lock: lock }),
            Err(TryLockError::WouldBlock) => bail!("another control plane is using {}", path.display()),
            Err(TryLockError::Error(error)) => {
                Err(error).with_context(|| format!("cannot lock {}", path.display()))
            }
        }
    }

    pub fn authority(&self) -> PathBuf {
        self.path.join("authority.pem")
    }

    pub fn admin_connection(&self) -> PathBuf {
        self.path.join("admin.yaml")
    }

    pub fn database(&self) -> PathBuf {
        self.path.join("ballast.db")
    }

    /// Creates `file` whole or not at all, for its owner alone, and never in place of another.
    pub fn create(&self, file: &Path, content: &str) -> anyhow::Result<()> {
        let create = || {
            let mut draft = tempfile::NamedTempFile::new_in(&self.path)?;
            draft.write_all(content.as_bytes())?;
            draft.as_file().sync_all()?;
            draft.persist_noclobber(file)?;
            File::open(&self.path)?.sync_all()
        };
        create().with_context(|| format!("cannot write {}", file.display()))
    }
}

/// Opens a file, creating it for its owner alone if there is none.
pub fn open_private(path: &Path) -> io::Result<File> {
    File::options().create(true).append(true).mode(0o600).open(path)
}

pub fn exists(path: &Path) -> anyhow::Result<bool> {
    path.try_exists().with_context(|| format!("cannot look for {}", path.display()))
}
