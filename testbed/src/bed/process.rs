//! Child processes that cannot outlive this one.

use std::process::{ExitStatus, Stdio};

use anyhow::{Context, Result, bail};
use nix::sys::signal::{Signal, killpg};
use nix::unistd::Pid;
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWriteExt};
use tokio::process::{Child, Command};

/// A child in a process group led by a guardian: a shell that kills the group when its standard input
/// closes. The kernel closes that pipe however this process ends, SIGKILL included.
pub struct Tethered {
    pub child: Child,
    guardian: Child,
}

impl Tethered {
    pub fn spawn(command: &mut Command) -> Result<Self> {
        let guardian = Command::new("/bin/sh")
            .args(["-c", "read -r line; kill -s KILL 0"])
            .stdin(Stdio::piped())
            .stdout(Stdio::null())
            .stderr(Stdio::null())
            .process_group(0)
            .spawn()
            .context("cannot run /bin/sh")?;
        let group = guardian.id().context("/bin/sh ended at once")?;
        let child = command
            .process_group(group.cast_signed())
            .spawn()
            .with_context(|| format!("cannot run {:?}", command.as_std().get_program()))?;
        Ok(Self { child, guardian })
    }

    /// Waits for the child to end, then ends whatever it started.
    pub async fn wait(&mut self) -> Result<ExitStatus> {
        let status = self.child.wait().await;
        self.kill().await;
        Ok(status?)
    }

    /// Sends SIGKILL to the whole group and waits for it.
    pub async fn kill(&mut self) {
        self.signal();
        let _ = self.child.wait().await;
        let _ = self.guardian.wait().await;
    }

    fn signal(&self) {
        // The guardian has an id until it is reaped, and so long the group's id cannot be reused.
        if let Some(group) = self.guardian.id() {
            let _ = killpg(Pid::from_raw(group.cast_signed()), Signal::SIGKILL);
        }
    }
}

impl Drop for Tethered {
    fn drop(&mut self) {
        self.signal();
    }
}

/// How a command ended.
#[derive(Clone, Debug)]
pub struct Output {
    /// `None` if a signal ended it.
    pub code: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl Output {
    /// The standard output of a command that succeeded, or an error that quotes what it said.
    pub fn success(self) -> Result<String> {
        let said = if self.stderr.trim().is_empty() { &self.stdout } else { &self.stderr }.trim();
        match self.code {
            Some(0) => Ok(self.stdout),
            Some(code) => bail!("exit code {code}: {said}"),
            None => bail!("ended by a signal: {said}"),
        }
    }
}

/// Runs a command to its end with `input` on its standard input.
pub async fn run(command: &mut Command, input: &str) -> Result<Output> {
    let mut process =
        Tethered::spawn(command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()))?;
    let child = &mut process.child;
    let (stdin, stdout, stderr) = (child.stdin.take(), child.stdout.take(), child.stderr.take());
    let feed = async {
        if let Some(mut stdin) = stdin {
            // A command that stops reading says why in its output.
            let _ = stdin.write_all(input.as_bytes()).await;
        }
    };
    let ((), stdout, stderr, status) = tokio::join!(feed, text(stdout), text(stderr), process.wait());
    Ok(Output { code: status?.code(), stdout: stdout?, stderr: stderr? })
}

async fn text(pipe: Option<impl AsyncRead + Unpin>) -> Result<String> {
    let mut bytes = Vec::new();
    pipe.context("the output is not piped")?.read_to_end(&mut bytes).await?;
    Ok(String::from_utf8_lossy(&bytes).into_owned())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn a_child_and_its_children_die_when_the_tether_breaks() {
        let mut command = Command::new("/bin/sh");
        command.args(["-c", "sleep 600 & echo started; wait"]).stdout(Stdio::piped());
        let mut process = Tethered::spawn(&mut command).unwrap();
        let mut stdout = process.child.stdout.take().unwrap();
        stdout.read_exact(&mut [0; 8]).await.unwrap();

        drop(process.guardian.stdin.take());

        // The pipe ends only once the grandchild, which shares it, is gone too.
        assert_eq!(text(Some(stdout)).await.unwrap(), "");
        assert_eq!(process.child.wait().await.unwrap().code(), None);
    }

    #[tokio::test]
    async fn a_failed_command_is_quoted() {
        let output =
            run(Command::new("/bin/sh").args(["-c", "cat >&2; exit 3"]), "no such pod").await.unwrap();
        assert_eq!(output.success().unwrap_err().to_string(), "exit code 3: no such pod");
    }
}
