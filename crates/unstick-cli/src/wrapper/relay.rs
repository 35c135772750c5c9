//! Passes the engine's output on, and reads its steps and errors on the way.

use std::borrow::Cow;
use std::io::{ErrorKind, Read};

use unstick_apply::engine::{OutputRewriter, RunError, RunProgress, Show};
use unstick_apply::sequence::{HeldOutput, RunOutput};
use unstick_core::Rules;
use unstick_logs::{LogFinding, Scanner};

use crate::console::{Console, Stream};

/// What one of a run's two streams held.
pub struct Transcript {
    pub errors: Vec<RunError>,
    /// Whether a line opened an error. If none did, `errors` may be just the stream's whole text.
    pub has_heading: bool,
    pub progress: RunProgress,
    /// What was not shown.
    pub held: Vec<u8>,
}

impl Transcript {
    /// Joins a run's stdout with its stderr, if that was a stream of its own.
    pub fn join(mut self, stderr: Option<Self>) -> RunOutput {
        let mut held = HeldOutput {
            stdout: self.held,
            stderr: Vec::new(),
        };
        if let Some(stderr) = stderr {
            // "Planning failed" on the one stream must not count as a fault beside the other's.
            if !self.has_heading {
                self.errors.clear();
            }
            if stderr.has_heading || !self.has_heading {
                self.errors.extend(stderr.errors);
            }
            self.has_heading |= stderr.has_heading;
            held.stderr = stderr.held;
        }
        RunOutput {
            progress: self.progress,
            has_error: self.has_heading && !self.errors.is_empty(),
            errors: self.errors,
            held,
            ..RunOutput::default()
        }
    }
}

pub struct Relay<'a> {
    console: &'a Console,
    stream: Stream,
    show: Show,
    rewriter: Option<OutputRewriter>,
    scanner: Scanner,
    findings: Vec<LogFinding>,
    has_heading: bool,
    progress: RunProgress,
    ready: Vec<u8>,
    held: Vec<u8>,
}

impl<'a> Relay<'a> {
    pub fn new(
        console: &'a Console,
        rules: &Rules,
        stream: Stream,
        show: Show,
        rewriter: Option<OutputRewriter>,
    ) -> Self {
        Self {
            console,
            stream,
            show,
            rewriter,
            scanner: Scanner::new(rules, None),
            findings: Vec::new(),
            has_heading: false,
            progress: RunProgress::default(),
            ready: Vec::new(),
            held: Vec::new(),
        }
    }

    /// Reads `source` to its end, which a terminal reports as an error.
    pub fn drain(mut self, mut source: impl Read) -> Transcript {
        let mut buffer = vec![0; 1 << 16];
        let mut line = Vec::new();
        loop {
            let chunk = match source.read(&mut buffer) {
                Ok(length @ 1..) => buffer.get(..length).unwrap_or_default(),
                Err(error) if error.kind() == ErrorKind::Interrupted => continue,
                _ => break,
            };
            self.findings.extend(self.scanner.feed(chunk));
            for piece in chunk.split_inclusive(|&byte| byte == b'\n') {
                line.extend_from_slice(piece);
                if line.ends_with(b"\n") || is_prompt(&line) {
                    self.take(&line);
                    line.clear();
                }
            }
            self.flush();
        }
        self.take(&line);
        self.flush();
        self.findings.extend(self.scanner.finish());
        let error = |it: LogFinding| RunError {
            address: it.diagnosis.address,
            text: it.message,
        };
        Transcript {
            errors: self.findings.into_iter().map(error).collect(),
            has_heading: self.has_heading,
            progress: self.progress,
            held: self.held,
        }
    }

    fn take(&mut self, bytes: &[u8]) {
        let text = String::from_utf8_lossy(bytes);
        let plain = anstream::adapter::strip_str(&text).to_string();
        self.progress.note(&plain);
        self.has_heading |= starts_error(&plain);
        let rewritten = match &mut self.rewriter {
            Some(rewriter) => rewriter.rewrite(&text, &plain),
            None => Some(Cow::Borrowed(&*text)),
        };
        let Some(rewritten) = rewritten else { return };
        self.held.extend_from_slice(if rewritten == text {
            bytes
        } else {
            rewritten.as_bytes()
        });
        if self.show == Show::UntilError && starts_error(&plain) {
            self.show = Show::Nothing;
        }
        // The line that opens a box is the same for a warning and an error.
        let undecided = self.show == Show::UntilError && matches!(plain.trim(), "╷" | "");
        if self.show != Show::Nothing && !undecided {
            self.ready.append(&mut self.held);
        }
    }

    fn flush(&mut self) {
        if !self.ready.is_empty() {
            self.console.write(self.stream, &self.ready);
            self.ready.clear();
        }
    }
}

/// A prompt is the one thing that the engine prints with no line break after it.
fn is_prompt(line: &[u8]) -> bool {
    line.len() < 100 && String::from_utf8_lossy(line).contains("Enter a value:")
}

fn starts_error(plain: &str) -> bool {
    plain.trim_start_matches("│ ").starts_with("Error: ")
        || plain.starts_with("{\"@level\":\"error\"")
}
