//! Finds and diagnoses every error in a log, in one pass and constant memory.
//!
//! Bytes become lines, each line loses its colour and its CI prefix, and the lines of one error
//! are gathered into a frame. Progress lines on the way tell which call each error belongs to.
//!
//! A [`Scanner`] reads what a tool is printing, and returns a [`LogFinding`] for each error. A
//! [`LogReader`] is a scanner for input that a person chose: it also looks for an error with no
//! heading in the last lines, and answers [`NotALog`] unless it finds an error or a run that came
//! to its end. [`LogGroups`] gathers the repeats of one error into a [`LogGroup`].

mod calls;
mod diagnostic;
mod events;
mod frame;
mod groups;
mod input;
mod lines;
mod paste;
mod prefix;
mod report;
mod signs;
mod tail;
mod unit;
mod units;

use serde::Serialize;
use unstick_core::{Diagnosis, Op, Rules};

pub use groups::{LogGroup, LogGroups};
pub use input::NotALog;

use input::Head;
use lines::Lines;
use report::Findings;
use tail::Tail;
use units::Units;

/// One error in a log, and what it means.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[cfg_attr(feature = "typescript", derive(tsify::Tsify))]
pub struct LogFinding {
    /// What the error means.
    #[serde(flatten)]
    pub diagnosis: Diagnosis,
    /// The line of the log at which the error starts, from 1.
    pub line: u64,
    /// The call that failed, as the log shows it or else as the caller gave it.
    pub op: Option<Op>,
    /// Whether a create, update or delete was sent, and may have taken effect despite the error.
    pub may_have_changed: bool,
    /// The Terragrunt unit or CI step that printed the error.
    pub unit: Option<String>,
    /// The place in the configuration, such as `main.tf:12`.
    pub location: Option<String>,
    /// The error's text, [redacted](unstick_core::secrets::redact) and without its source excerpt.
    pub message: String,
}

/// Every error in `log`. `op` stands in wherever the log does not show which call failed.
pub fn explain(rules: &Rules, log: &[u8], op: Option<Op>) -> Result<Vec<LogFinding>, NotALog> {
    let mut reader = LogReader::new(rules, op);
    let mut findings = reader.feed(log)?;
    findings.extend(reader.finish()?);
    Ok(findings)
}

/// [`explain`] for a log that arrives in pieces.
#[derive(Debug)]
pub struct LogReader {
    head: Head,
    scanner: Scanner,
}

impl LogReader {
    /// `op` stands in wherever the log does not show which call failed.
    pub fn new(rules: &Rules, op: Option<Op>) -> Self {
        Self {
            head: Head::default(),
            scanner: Scanner::reporting_to(Findings::new(rules.clone(), op, Some(Tail::default()))),
        }
    }

    /// Reads the next piece of the log, and returns the errors that it completes.
    pub fn feed(&mut self, chunk: &[u8]) -> Result<Vec<LogFinding>, NotALog> {
        self.head.push(chunk)?;
        Ok(self.scanner.feed(chunk))
    }

    /// Ends the log, and returns the errors that were still open. If there have been none at all,
    /// the input is the log of a run that came to its end.
    pub fn finish(self) -> Result<Vec<LogFinding>, NotALog> {
        if self.head.is_only_a_mark() {
            return Err(NotALog::Empty);
        }
        let findings = self.scanner.end();
        if !findings.has_clear_error() && self.head.is_binary() {
            return Err(NotALog::Binary);
        }
        findings.finish()
    }
}

/// Finds the errors in a tool's output as it arrives. Where that is cut makes no difference.
#[derive(Debug)]
pub struct Scanner {
    lines: Lines,
    units: Units,
}

impl Scanner {
    /// `op` stands in wherever the log does not show which call failed.
    pub fn new(rules: &Rules, op: Option<Op>) -> Self {
        Self::reporting_to(Findings::new(rules.clone(), op, None))
    }

    fn reporting_to(findings: Findings) -> Self {
        Self {
            lines: Lines::default(),
            units: Units::new(findings),
        }
    }

    /// Reads the next piece of the log, and returns the errors that it completes.
    pub fn feed(&mut self, chunk: &[u8]) -> Vec<LogFinding> {
        let units = &mut self.units;
        self.lines.feed(chunk, |n, text| units.read(n, text));
        units.take()
    }

    /// Ends the log, and returns the errors that were still open.
    pub fn finish(self) -> Vec<LogFinding> {
        self.end().finish().unwrap_or_default()
    }

    fn end(mut self) -> Findings {
        let units = &mut self.units;
        self.lines.finish(|n, text| units.read(n, text));
        self.units.finish()
    }
}
