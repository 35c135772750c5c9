//! Finds and diagnoses every error in a log, in one pass and constant memory.
//!
//! Bytes become lines, each line loses its colour and its CI prefix, and the lines of one error
//! are gathered into a frame. Progress lines on the way tell which call each error belongs to.

mod context;
mod diagnostic;
mod events;
mod frame;
mod groups;
mod lines;
mod opening;
mod prefix;
mod report;
mod signs;
mod stream;
mod streams;

use serde::Serialize;
use unstick_core::{Diagnosis, Op, Rules};

pub use groups::{Group, Groups};
pub use opening::Opening;

use lines::Lines;
use report::Reporter;
use streams::Streams;

/// One error in a log, and what it means.
#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct Finding {
    /// What the error means.
    #[serde(flatten)]
    pub diagnosis: Diagnosis,
    /// The line of the log at which the error starts, from 1.
    pub line: u64,
    /// The call that failed, as the log shows it or else as the caller gave it.
    pub op: Option<Op>,
    /// The Terragrunt unit or CI step that printed the error.
    pub unit: Option<String>,
    /// The place in the configuration, such as `main.tf:12`.
    pub location: Option<String>,
    /// The error's text, [redacted](unstick_core::secrets::redact) and without its source excerpt.
    pub message: String,
}

/// Every error in `log`. `op` stands in wherever the log does not show which call failed.
pub fn explain(rules: &Rules, log: &[u8], op: Option<Op>) -> Vec<Finding> {
    let mut scanner = Scanner::new(rules, op);
    let mut findings = scanner.feed(log);
    findings.extend(scanner.finish());
    findings
}

/// [`explain`] for a log that arrives in pieces. Where they are cut makes no difference.
#[derive(Debug)]
pub struct Scanner {
    lines: Lines,
    streams: Streams,
}

impl Scanner {
    /// `op` stands in wherever the log does not show which call failed.
    pub fn new(rules: &Rules, op: Option<Op>) -> Self {
        Self {
            lines: Lines::default(),
            streams: Streams::new(Reporter::new(rules.clone(), op)),
        }
    }

    /// Reads the next piece of the log, and returns the errors that it completes.
    pub fn feed(&mut self, chunk: &[u8]) -> Vec<Finding> {
        let streams = &mut self.streams;
        self.lines.feed(chunk, |n, text| streams.read(n, text));
        streams.take()
    }

    /// Ends the log, and returns the errors that were still open.
    pub fn finish(mut self) -> Vec<Finding> {
        let streams = &mut self.streams;
        self.lines.finish(|n, text| streams.read(n, text));
        self.streams.finish()
    }
}
