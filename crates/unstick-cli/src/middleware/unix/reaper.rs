//! The private directory and the child processes, which must not outlive unstick however it ends.

use std::collections::BTreeSet;
use std::fs::Permissions;
use std::io::{IsTerminal, PipeWriter, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::{ExitStatus, Stdio};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use anyhow::Context;
use rustix::process::{Pid, Signal, kill_process_group};
use tempfile::TempDir;
use tokio::process::{Child, Command};
use tokio::sync::watch;

use super::lock;

/// Keeps the last list of processes that it is sent, and acts when the pipe closes: that happens
/// even if unstick is killed, and on every Unix.
const SCRIPT: &str = r#"trap '' HUP INT TERM
while read -r line; do left=$line; done
[ -z "$left" ] || kill -s KILL -- $left
command -p rm -rf -- "$1""#;

/// A socket's path may have 104 bytes, and about 40 are added to the directory's.
const LONGEST_PARENT: usize = 60;
/// How long Terraform, too, lets a provider take to exit.
pub const EXIT_GRACE: Duration = Duration::from_secs(2);

pub struct ProcessReaper {
    dir: TempDir,
    /// Process ids, negative for a whole group.
    children: watch::Sender<BTreeSet<i32>>,
    shell: Mutex<Option<(PipeWriter, Child)>>,
    expendable: Mutex<Option<Child>>,
}

impl ProcessReaper {
    pub fn start() -> anyhow::Result<Self> {
        let parent = Some(std::env::temp_dir())
            .filter(|dir| dir.is_absolute() && dir.as_os_str().len() <= LONGEST_PARENT);
        let dir = tempfile::Builder::new()
            .prefix("unstick-")
            .permissions(Permissions::from_mode(0o700))
            .tempdir_in(parent.unwrap_or_else(|| PathBuf::from("/tmp")))
            .context("cannot make a directory for sockets")?;
        let (reader, writer) = std::io::pipe()?;
        let shell = Command::new("/bin/sh")
            .args(["-c", SCRIPT, "unstick-reaper"])
            .arg(dir.path())
            .current_dir("/")
            .stdin(reader)
            .stdout(Stdio::null())
            .stderr(Stdio::null())
            .process_group(0)
            .spawn()
            .context("cannot start /bin/sh")?;
        Ok(Self {
            dir,
            children: watch::Sender::default(),
            shell: Mutex::new(Some((writer, shell))),
            expendable: Mutex::default(),
        })
    }

    pub fn dir(&self) -> &Path {
        self.dir.path()
    }

    /// A process that lives as long as unstick does, and that the engine may take for a provider's.
    /// Terraform up to 1.11 and OpenTofu up to 1.10 kill that process if they fail to connect.
    pub fn expendable_pid(&self) -> std::io::Result<u32> {
        let mut kept = lock(&self.expendable);
        kept.take_if(|it| !matches!(it.try_wait(), Ok(None)));
        if kept.is_none() {
            let mut shell = Command::new("/bin/sh");
            shell
                .args(["-c", "trap '' HUP INT TERM; read -r line"])
                .current_dir("/");
            shell
                .stdin(Stdio::piped())
                .stdout(Stdio::null())
                .stderr(Stdio::null());
            *kept = Some(shell.process_group(0).spawn()?);
        }
        Ok(kept.as_ref().and_then(Child::id).unwrap_or_default())
    }

    /// Starts `command` out of the way of signals sent to unstick's process group.
    ///
    /// At a terminal it stays in that group, or a credential helper could not prompt. A provider
    /// ignores Ctrl-C by itself there, as it does under Terraform.
    pub fn spawn(self: &Arc<Self>, mut command: Command) -> std::io::Result<Process> {
        let leads = !std::io::stdin().is_terminal();
        if leads {
            command.process_group(0);
        }
        let child = command.spawn()?;
        let pid = child.id().unwrap_or_default().cast_signed();
        let target = if leads { -pid } else { pid };
        self.update(|children| children.insert(target));
        Ok(Process {
            child: Some(child),
            target,
            reaper: self.clone(),
        })
    }

    fn update(&self, change: impl FnOnce(&mut BTreeSet<i32>) -> bool) {
        self.children.send_modify(|children| {
            change(children);
            let list: Vec<String> = children.iter().map(i32::to_string).collect();
            if let Some((pipe, _)) = lock(&self.shell).as_mut() {
                let _ = pipe.write_all((list.join(" ") + "\n").as_bytes());
            }
        });
    }

    /// Waits a moment for the children to exit, and then has the shell clear up.
    pub async fn finish(&self) {
        let mut children = self.children.subscribe();
        let _ = tokio::time::timeout(EXIT_GRACE, children.wait_for(BTreeSet::is_empty)).await;
        let expendable = lock(&self.expendable).take();
        if let Some(mut child) = expendable {
            let _ = child.wait().await;
        }
        let shell = lock(&self.shell).take();
        if let Some((pipe, mut shell)) = shell {
            drop(pipe);
            let _ = shell.wait().await;
        }
    }
}

/// A child that is killed if it is dropped before it has been waited for.
pub struct Process {
    child: Option<Child>,
    target: i32,
    reaper: Arc<ProcessReaper>,
}

impl Process {
    pub fn stdout(&mut self) -> Option<tokio::process::ChildStdout> {
        self.child.as_mut()?.stdout.take()
    }

    pub async fn wait(&mut self) -> Option<ExitStatus> {
        let status = self.child.as_mut()?.wait().await.ok();
        self.child = None;
        self.reaper.update(|children| children.remove(&self.target));
        status
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        let Some(mut child) = self.child.take() else {
            return;
        };
        let (reaper, target) = (self.reaper.clone(), self.target);
        if let Some(group) = Pid::from_raw((-target).max(0)) {
            let _ = kill_process_group(group, Signal::KILL);
        }
        let _ = child.start_kill();
        if let Ok(runtime) = tokio::runtime::Handle::try_current() {
            runtime.spawn(async move {
                let _ = child.wait().await;
                reaper.update(|children| children.remove(&target));
            });
        }
    }
}
