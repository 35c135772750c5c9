//! What a check is made of.

use std::fmt;

use crate::Severity;
use crate::collector::Collector;
use crate::context::CheckContext;

/// One check: its description, and the function that runs it.
#[derive(Debug)]
pub struct Check {
    /// The name used in reports and suppressions.
    pub id: &'static str,
    /// The usual severity of its findings.
    pub severity: Severity,
    /// The input that it works on.
    pub needs: Needs,
    /// What it finds, in one sentence.
    pub summary: &'static str,
    /// What to do about a finding.
    pub remedy: &'static str,
    /// An input that it reports. The manual shows it, and a test runs it.
    pub example: Example,
    pub(crate) run: fn(&CheckContext<'_>, &mut Collector<'_>),
}

/// The input that a check works on.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Needs {
    /// A plan.
    Plan,
    /// The configuration's files.
    Configuration,
    /// Whichever of the two is given.
    Either,
}

impl fmt::Display for Needs {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Plan => "plan",
            Self::Configuration => "configuration",
            Self::Either => "either",
        })
    }
}

/// An input that a check reports.
#[derive(Debug)]
pub struct Example {
    /// The text of a `.tf` file.
    pub configuration: Option<&'static str>,
    /// The part of a plan's JSON that matters.
    pub plan: Option<&'static str>,
}
