//! A `state` or `drain` command of the user's, while it runs.

use std::io::{self, BufRead, BufReader, PipeReader, Read, Write};
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::sync::Arc;
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use anyhow::Context;
use unstick_core::config;

use super::platform::Group;
use crate::mask::Mask;

const LONGEST_OUTPUT: u64 = 1 << 16;
/// How long its last lines are waited for. Something that it left running may hold the pipe open.
const LAST_LINES: Duration = Duration::from_secs(2);

/// What a script's standard output is for.
#[derive(Clone, Copy)]
pub enum Output {
    #[cfg_attr(not(unix), allow(dead_code, reason = "only the middleware asks"))]
    Answer,
    /// It goes to stderr, since stdout may be `-json`.
    Shown,
}

/// If it is dropped before it has ended, it is killed with all that it started.
pub struct Script {
    child: Child,
    group: Option<Group>,
    ended: Option<Instant>,
    answer: Option<JoinHandle<Vec<u8>>>,
    shown: JoinHandle<()>,
}

impl Script {
    pub fn start(
        command: &config::Command,
        directory: &Path,
        environment: impl IntoIterator<Item = (String, String)>,
        output: Output,
        mask: Arc<Mask>,
    ) -> anyhow::Result<Self> {
        let words = command.words();
        let (program, arguments) = words.split_first().context("the command is empty")?;
        let (shown, stderr) = io::pipe()?;
        let mut command = Command::new(program);
        command
            .args(arguments)
            .current_dir(directory)
            .envs(environment)
            .stdin(Stdio::null())
            .stdout(match output {
                Output::Answer => Stdio::piped(),
                Output::Shown => stderr.try_clone()?.into(),
            })
            .stderr(stderr);
        let (mut child, group) =
            Group::spawn(command).with_context(|| format!("cannot run {program}"))?;
        let stdout = child.stdout.take();
        Ok(Self {
            answer: stdout.map(|stdout| thread::spawn(|| collect(stdout))),
            shown: thread::spawn(move || show(shown, &mask)),
            group: Some(group),
            ended: None,
            child,
        })
    }

    /// Once it is over: its answer if it succeeded, and `None` if it failed.
    pub fn poll(&mut self) -> Option<Option<Vec<u8>>> {
        if self.answer.as_ref().is_some_and(|it| !it.is_finished()) {
            return None;
        }
        let status = self.child.try_wait().transpose()?;
        self.group = None;
        let ended = self.ended.get_or_insert_with(Instant::now);
        if !self.shown.is_finished() && ended.elapsed() < LAST_LINES {
            return None;
        }
        let answer = self.answer.take().and_then(|it| it.join().ok());
        let succeeded = status.is_ok_and(|it| it.success());
        Some(succeeded.then(|| answer.unwrap_or_default()))
    }
}

impl Drop for Script {
    fn drop(&mut self) {
        if let Some(group) = self.group.take() {
            group.kill(&mut self.child);
            let _ = self.child.wait();
        }
    }
}

fn collect(mut stdout: impl Read) -> Vec<u8> {
    let mut answer = Vec::new();
    let _ = (&mut stdout).take(LONGEST_OUTPUT).read_to_end(&mut answer);
    let _ = io::copy(&mut stdout, &mut io::sink());
    answer
}

fn show(pipe: PipeReader, mask: &Mask) {
    let (mut pipe, mut line) = (BufReader::new(pipe), Vec::new());
    while let Ok(1..) = (&mut pipe)
        .take(LONGEST_OUTPUT)
        .read_until(b'\n', &mut line)
    {
        let masked = mask.secrets().mask(&String::from_utf8_lossy(&line));
        let _ = io::stderr().write_all(masked.as_bytes());
        line.clear();
    }
}
