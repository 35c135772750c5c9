//! What a check reports.

use std::ops::Range;

use serde::{Deserialize, Deserializer, Serialize};
use unstick_core::config::Severity;

/// A stretch of a configuration file. Lines and columns count from 1, columns in characters.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "typescript", derive(tsify::Tsify))]
pub struct Location {
    /// The path that the file was given under.
    pub file: String,
    /// The first line.
    pub line: usize,
    /// The first column.
    pub column: usize,
    /// The last line.
    pub end_line: usize,
    /// The column after the last.
    pub end_column: usize,
    /// The same stretch as offsets into [`ModuleTree::sources`](super::ModuleTree::sources).
    #[serde(skip)]
    pub bytes: Range<usize>,
}

/// One thing that will, or commonly does, get stuck.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "typescript", derive(tsify::Tsify))]
pub struct Finding {
    /// The id of the check.
    #[serde(deserialize_with = "known_check")]
    #[cfg_attr(feature = "typescript", tsify(type = "string"))]
    pub check: CheckId,
    /// How sure it is.
    pub severity: Severity,
    /// The resource or provider concerned; empty when it is the plan as a whole.
    pub address: String,
    /// Where it is declared, if the configuration was given.
    pub location: Option<Location>,
    /// Why it will fail.
    pub message: String,
    /// What to do about it.
    pub remedy: String,
    /// Whether [`fix`](super::fix) can rewrite it.
    pub fixable: bool,
}

/// Under its own name, serde would borrow it from the input.
type CheckId = &'static str;

fn known_check<'de, D: Deserializer<'de>>(deserializer: D) -> Result<CheckId, D::Error> {
    let check = super::checks::find(&String::deserialize(deserializer)?);
    let id = check.map(|check| check.id);
    id.ok_or_else(|| serde::de::Error::custom("there is no such check"))
}

/// The result of a check.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize)]
#[cfg_attr(feature = "typescript", derive(tsify::Tsify))]
pub struct CheckReport {
    /// The findings, by file and line.
    pub findings: Vec<Finding>,
    /// How many more a comment or an option suppressed.
    pub suppressed: usize,
    /// How many configuration files were read.
    pub files: usize,
    /// How many resources the plan holds.
    pub resources: usize,
    /// The directories of local modules that are called but were not there to be checked.
    pub missing_modules: Vec<String>,
}

impl CheckReport {
    /// Whether any finding is at least as severe as `threshold`.
    pub fn fails(&self, threshold: Severity) -> bool {
        self.findings.iter().any(|f| f.severity >= threshold)
    }

    /// The report as JSON.
    pub fn to_json(&self) -> String {
        serde_json::to_string_pretty(self).unwrap_or_default()
    }
}
