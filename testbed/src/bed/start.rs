//! Puts a bed together, doing at once whatever can be.

use std::os::unix::fs::symlink;
use std::path::Path;
use std::sync::{Arc, Mutex};

use anyhow::{Context, Result};

use super::addresses::Block;
use super::ballast::Controlplane;
use super::dir::{self, Dir, Entry};
use super::dns::Dns;
use super::kubelet::{Kubelets, Objects};
use super::kubernetes::{Cache, Kubernetes};
use super::servers::Servers;
use super::tasks::Tasks;
use super::tools::Tools;
use super::{Bed, Options, Parts, binaries, control, install_crypto, storage};

impl Bed {
    /// Installs what is missing, starts everything, and returns once pods can run and the agent is connected.
    pub async fn start(options: Options) -> Result<Self> {
        let bed = Self::start_unannounced(options).await?;
        bed.announce()?;
        Ok(bed)
    }

    /// As [`Bed::start`], but without writing `D/env`, for which others wait.
    pub(crate) async fn start_unannounced(options: Options) -> Result<Self> {
        options.check()?;
        install_crypto();
        let tasks = Tasks::default();
        let alarm = tasks.alarm.clone();
        tokio::select! {
            biased;
            cause = alarm.raised() => Err(cause),
            parts = assemble(options, tasks) => parts.map(Self),
        }
    }

    pub(crate) fn announce(&self) -> Result<()> {
        let export = |(name, value): (&str, &Path)| format!("export {name}={}\n", shell_word(value));
        let mut text: String = self.0.variables().map(export).collect();
        text += &format!("export PATH={}:\"$PATH\"\n", shell_word(&self.0.dir.path(Entry::Bin)));
        dir::write(&self.env_file(), &text)
    }
}

async fn assemble(mut options: Options, tasks: Tasks) -> Result<Arc<Parts>> {
    let dir = Dir::claim(&options.dir)?;
    options.dir = dir.root().to_owned();
    let built = async { if options.bare { Ok(None) } else { binaries::ensure().await.map(Some) } };
    let (tools, built) = tokio::try_join!(Tools::ensure(), built)?;
    link_programs(&dir, &tools)?;

    let (block, listener) = Block::claim().await?;
    let controlplane = async {
        let Some(folder) = &built else { return Ok(None) };
        Controlplane::start(folder, &dir, block, options.speed, &tasks).await.map(Some)
    };
    let (kubernetes, controlplane) = tokio::try_join!(
        Kubernetes::start(&dir, block, &tools, options.crds.as_deref(), &tasks),
        controlplane
    )?;

    let client = &kubernetes.client;
    let servers = Servers::start(options.speed, &tasks)?;
    let (pods, objects) = (Cache::start(client, &tasks), Objects::start(client, &tasks));
    let dns = Dns::start(
        pods.clone(),
        Cache::start(client, &tasks),
        servers.clone(),
        dir.path(Entry::Hosts),
        &tasks,
    )?;
    let agent = async {
        let Some(controlplane) = controlplane else { return Ok(None) };
        controlplane.start_agent(&kubernetes, &dir, &tasks).await.map(Some)
    };
    let ((), kubelets, ballast) = tokio::try_join!(
        storage::start(client, objects.claims.clone(), objects.volumes.clone(), &tasks),
        Kubelets::start(client, &options, block, pods, objects.clone(), servers.clone(), &tasks),
        agent,
    )?;

    let (targets, reporter) = (Mutex::default(), Mutex::default());
    let parts = Arc::new(Parts {
        options,
        tasks,
        kubernetes,
        kubelets,
        servers,
        dns,
        ballast,
        targets,
        reporter,
        dir,
    });
    control::serve(&parts, listener)?;
    Ok(parts)
}

/// Fills `D/bin`, so that the bed adds nothing else to the user's `PATH`.
fn link_programs(dir: &Dir, tools: &Tools) -> Result<()> {
    let own = binaries::folder()?;
    let ours = [binaries::CTL, binaries::TESTBED].map(|name| (name, own.join(name)));
    for (name, program) in ours.into_iter().chain([("kubectl", tools.kubectl.clone())]) {
        symlink(program, dir.path(Entry::Bin).join(name)).with_context(|| format!("cannot link {name}"))?;
    }
    Ok(())
}

/// A path as one word of a POSIX shell.
pub fn shell_word(path: &Path) -> String {
    let text = path.to_string_lossy();
    if text.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"/._-".contains(&byte)) {
        return text.into_owned();
    }
    format!("'{}'", text.replace('\'', r"'\''"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_shell_reads_a_path_back_unchanged() {
        for path in ["/tmp/bed-1", "/tmp/it's $HOME `x` \"y\" \\ *"] {
            let script = format!("printf %s {}", shell_word(Path::new(path)));
            let output = std::process::Command::new("/bin/sh").args(["-c", &script]).output().unwrap();
            assert_eq!(output.stdout, path.as_bytes());
        }
    }
}
