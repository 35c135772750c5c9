//! A provider's standard error: requests and states to be seen, a crash's trace, and lines for `TF_LOG`.

use std::collections::VecDeque;
use std::io::{self, BufRead, BufReader, PipeReader, PipeWriter, Read, Write};
use std::sync::{Arc, Mutex};

use tokio::sync::{OwnedMutexGuard, oneshot};
use unstick_core::resource_type::RequestLog;
use unstick_plugin::ledger::{Ledger, Ledgers, Signature};
use unstick_plugin::{Call, LogLine, Sighting};

use super::lock;
use super::log_sink::LogSink;
use super::panic_guard::unless_it_panics;

/// Sent down the provider's own pipe: once it is read, so is everything logged before it.
const MARK: &[u8] = b"\0unstick\0\n";
/// A longer line is taken in pieces.
const LONGEST_LINE: u64 = 16 << 20;
const SIGHTINGS: usize = 1024;
/// As many as Terraform shows.
const TRACE_LINES: usize = 100;

struct LogState {
    ledgers: Ledgers,
    /// The call whose id is yet to be logged, with its turn to be sent.
    awaited: Option<(u64, OwnedMutexGuard<()>)>,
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
    /// Held from the sending of a call until the provider has logged its id.
    turn: Arc<tokio::sync::Mutex<()>>,
    seen: Arc<Mutex<LogState>>,
}

impl Log {
    /// The log of `program`, and the pipe to give it.
    pub fn start(
        program: String,
        patterns: Vec<String>,
        format: Arc<RequestLog>,
    ) -> io::Result<(Self, PipeWriter)> {
        let (reader, pipe) = io::pipe()?;
        let sink = LogSink::from_environment(&program);
        let seen = Arc::new(Mutex::new(LogState {
            sink,
            patterns,
            ledgers: Ledgers::new(format),
            awaited: None,
            sightings: VecDeque::new(),
            count: 0,
            trace: Vec::new(),
            marks: VecDeque::new(),
        }));
        let shared = seen.clone();
        std::thread::Builder::new().spawn(move || read(reader, &shared))?;
        let theirs = pipe.try_clone()?;
        Ok((
            Self {
                program,
                pipe,
                turn: Arc::default(),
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

    /// Opens the ledger of a call that is about to be sent.
    pub async fn open(self: &Arc<Self>, call: &Call, signature: Signature) -> OpenLedger {
        let turn = self.turn.clone().lock_owned().await;
        let mut seen = lock(&self.seen);
        let number = seen.ledgers.open(call.method, call.type_name(), signature);
        seen.awaited = seen.ledgers.awaits_id(number).then_some((number, turn));
        OpenLedger {
            log: self.clone(),
            number,
            sightings: seen.count,
        }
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

/// The ledger of one call. It is closed once this is dropped and the log has been read that far.
pub struct OpenLedger {
    log: Arc<Log>,
    number: u64,
    /// How many sightings came before the call.
    sightings: usize,
}

impl OpenLedger {
    /// All that has been logged of the call up to now.
    pub async fn read(&self) -> Ledger {
        self.log.catch_up().await;
        let mut seen = lock(&self.log.seen);
        let older = seen
            .sightings
            .len()
            .saturating_sub(seen.count - self.sightings);
        Ledger {
            sightings: seen.sightings.iter().skip(older).cloned().collect(),
            ..seen.ledgers.peek(self.number)
        }
    }
}

impl Drop for OpenLedger {
    fn drop(&mut self) {
        let (log, number) = (self.log.clone(), self.number);
        tokio::spawn(async move {
            log.catch_up().await;
            let mut seen = lock(&log.seen);
            seen.awaited.take_if(|it| it.0 == number);
            seen.ledgers.close(number);
        });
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
    let mut seen = lock(seen);
    seen.marks.clear();
    seen.awaited = None;
}

fn note(seen: &mut LogState, line: &str) {
    if let Some(sink) = &mut seen.sink {
        sink.write(&LogLine::parse(line));
    }
    seen.ledgers.read(line);
    seen.awaited.take_if(|it| !seen.ledgers.awaits_id(it.0));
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

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn everything_logged_before_a_question_is_in_its_answer() {
        let (log, mut pipe) = Log::start(
            "p".to_owned(),
            Sighting::patterns(unstick_core::Rules::builtin()),
            Arc::default(),
        )
        .unwrap();
        let (log, null) = (Arc::new(log), serde_json::Value::Null);
        let call = Call::of(unstick_plugin::Method::Read, "t", &null, &null);
        let line = "NodePool \"a\" has status \"RUNNING\" with message \"\".\n";
        let (start, rest) = line.split_at(20);
        for _ in 0..200 {
            let ledger = log.open(&call, Signature::default()).await;
            pipe.write_all(format!("noise\n{start}").as_bytes())
                .unwrap();
            assert_eq!(ledger.read().await.sightings, []);
            pipe.write_all(rest.as_bytes()).unwrap();
            assert_eq!(ledger.read().await.sightings.len(), 1);
        }
    }
}
