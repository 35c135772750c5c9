//! A provider's standard error: states to be seen, a crash's trace, and lines for `TF_LOG`.

use std::collections::VecDeque;
use std::fs::File;
use std::io::{self, BufRead, BufReader, PipeReader, PipeWriter, Read, Write};
use std::os::unix::fs::OpenOptionsExt;
use std::sync::{Arc, Mutex};
use std::time::SystemTime;

use tokio::sync::oneshot;
use unstick_plugin::{LogLevel, LogLine, Sighting};

use super::lock;
use super::panic_guard::unless_it_panics;

/// Sent down the provider's own pipe: once it is read, so is everything logged before it.
const MARK: &[u8] = b"\0unstick\0\n";
/// A longer line is taken in pieces.
const LONGEST_LINE: u64 = 1 << 20;
const SIGHTINGS: usize = 1024;
/// As many as Terraform shows.
const TRACE_LINES: usize = 100;

#[derive(Default)]
struct LogState {
    /// The forms of the lines that give a state.
    patterns: Vec<String>,
    sightings: VecDeque<Sighting>,
    /// How many sightings there have been, the forgotten ones included.
    count: usize,
    trace: Vec<String>,
    marks: VecDeque<oneshot::Sender<()>>,
    sink: Option<LogSink>,
}

pub struct Log {
    program: String,
    pipe: PipeWriter,
    seen: Arc<Mutex<LogState>>,
}

impl Log {
    /// The log of `program`, and the pipe to give it.
    pub fn start(program: String, patterns: Vec<String>) -> io::Result<(Self, PipeWriter)> {
        let (reader, pipe) = io::pipe()?;
        let sink = LogSink::from_environment(&program);
        let seen = Arc::new(Mutex::new(LogState {
            sink,
            patterns,
            ..LogState::default()
        }));
        let shared = seen.clone();
        std::thread::Builder::new().spawn(move || read(reader, &shared))?;
        let theirs = pipe.try_clone()?;
        Ok((
            Self {
                program,
                pipe,
                seen,
            },
            theirs,
        ))
    }

    pub fn write(&self, line: &LogLine) {
        if let Some(sink) = &mut lock(&self.seen).sink {
            sink.write(line);
        }
    }

    /// Where the log has got to, for [`Log::sightings_since`].
    pub fn position(&self) -> usize {
        lock(&self.seen).count
    }

    /// The states logged from `position` up to now.
    pub async fn sightings_since(&self, position: usize) -> Vec<Sighting> {
        self.catch_up().await;
        let seen = lock(&self.seen);
        let older = seen.sightings.len().saturating_sub(seen.count - position);
        seen.sightings.iter().skip(older).cloned().collect()
    }

    /// Shows the trace of a crash, which Terraform would have shown had it owned the pipe.
    pub async fn show_crash(&self) {
        self.catch_up().await;
        let trace = std::mem::take(&mut lock(&self.seen).trace).join("\n");
        if !trace.is_empty() {
            let program = &self.program;
            let _ = writeln!(
                io::stderr(),
                "\nStack trace from the {program} plugin:\n\n{trace}\n\nError: The {program} plugin crashed!\n"
            );
        }
    }

    async fn catch_up(&self) {
        let (reached, wait) = oneshot::channel();
        lock(&self.seen).marks.push_back(reached);
        let Ok(mut pipe) = self.pipe.try_clone() else {
            return;
        };
        if let Ok(Ok(())) = tokio::task::spawn_blocking(move || pipe.write_all(MARK)).await {
            let _ = wait.await;
        }
    }
}

fn read(pipe: PipeReader, seen: &Mutex<LogState>) {
    let mut pipe = BufReader::with_capacity(1 << 16, pipe);
    let mut line = Vec::new();
    while pipe
        .by_ref()
        .take(LONGEST_LINE)
        .read_until(b'\n', &mut line)
        .is_ok_and(|read| read > 0)
    {
        // A mark can land inside a long line, whose rest then follows.
        if line.ends_with(MARK) {
            line.truncate(line.len() - MARK.len());
            lock(seen).marks.pop_front().map(|reached| reached.send(()));
            continue;
        }
        // Never cut a line inside a mark.
        if !line.ends_with(b"\n") && line.iter().rev().take(MARK.len()).any(|&byte| byte == 0) {
            continue;
        }
        let text = String::from_utf8_lossy(&line);
        let text = text.trim_end_matches(['\r', '\n']);
        // A provider dies if nothing reads its log.
        unless_it_panics(|| note(&mut lock(seen), text));
        line.clear();
    }
    lock(seen).marks.clear();
}

fn note(seen: &mut LogState, line: &str) {
    if let Some(sink) = &mut seen.sink {
        sink.write(&LogLine::parse(line));
    }
    let in_trace = !seen.trace.is_empty() || LogLine::starts_crash(line);
    if in_trace && seen.trace.len() < TRACE_LINES && !line.starts_with("{\"@") {
        seen.trace.push(line.to_owned());
    }
    if let Some(sighting) = Sighting::in_line(&seen.patterns, line) {
        if seen.sightings.len() == SIGHTINGS {
            seen.sightings.pop_front();
        }
        seen.sightings.push_back(sighting);
        seen.count += 1;
    }
}

/// Where Terraform would have put the provider's log.
struct LogSink {
    program: String,
    least: LogLevel,
    json: bool,
    out: Box<dyn Write + Send>,
}

impl LogSink {
    fn from_environment(program: &str) -> Option<Self> {
        let first = |names: [&str; 2]| {
            names
                .iter()
                .find_map(|name| std::env::var(name).ok().filter(|value| !value.is_empty()))
        };
        let least = LogLevel::shown_by(&first(["TF_LOG_PROVIDER", "TF_LOG"])?)?;
        let open = |path| {
            File::options()
                .append(true)
                .create(true)
                .mode(0o600)
                .open(path)
                .ok()
        };
        Some(Self {
            program: program.to_owned(),
            least,
            json: first(["TF_LOG", "TF_LOG_CORE"])
                .is_some_and(|level| level.eq_ignore_ascii_case("json")),
            out: match std::env::var_os("TF_LOG_PATH").and_then(open) {
                Some(file) => Box::new(file),
                None => Box::new(io::stderr()),
            },
        })
    }

    fn write(&mut self, line: &LogLine) {
        if line.level >= self.least {
            let time = humantime::format_rfc3339_millis(SystemTime::now()).to_string();
            let format = if self.json {
                LogLine::to_json
            } else {
                LogLine::to_text
            };
            let _ = self
                .out
                .write_all((format(line, &time, &self.program) + "\n").as_bytes());
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn everything_logged_before_a_question_is_in_its_answer() {
        let (log, mut pipe) = Log::start(
            "p".to_owned(),
            Sighting::patterns(unstick_core::Rules::builtin()),
        )
        .unwrap();
        let line = "NodePool \"a\" has status \"RUNNING\" with message \"\".\n";
        let (start, rest) = line.split_at(20);
        for _ in 0..200 {
            let position = log.position();
            pipe.write_all(format!("noise\n{start}").as_bytes())
                .unwrap();
            assert_eq!(log.sightings_since(position).await, []);
            pipe.write_all(rest.as_bytes()).unwrap();
            assert_eq!(log.sightings_since(position).await.len(), 1);
        }
    }
}
