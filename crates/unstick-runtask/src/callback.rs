//! A task's result, within the limits of HashiCorp's schema for it.

use super::markdown::{code, line, prose};
use super::{Error, count};
use serde_json::{Value, json};
use unstick_check::{self as check, CheckReport, Finding, Severity};

const MOST_OUTCOMES: usize = 250;
const LONGEST_MESSAGE: usize = 1000;
const LONGEST_ID: usize = 64;
/// With these, an outcome's body stays under 10,000 characters however much is escaped.
const LONGEST_NAME: usize = 300;
const LONGEST_PROSE: usize = 1900;

/// The final result of a task.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Callback {
    passed: bool,
    /// One line for the run's page.
    pub message: String,
    /// The line for a result without outcomes, which has to name the findings itself.
    bare_message: String,
    outcomes: Vec<Value>,
}

impl Callback {
    /// A run that could not be checked has not passed.
    pub fn unchecked(cause: &str) -> Self {
        Self::brief(false, &format!("unstick could not check this run: {cause}"))
    }

    pub(super) fn nothing_to_check() -> Self {
        let message = "Nothing was checked: this run has no configuration to download.";
        Self::brief(true, message)
    }

    fn brief(passed: bool, message: &str) -> Self {
        let message = line(message, LONGEST_MESSAGE);
        Self {
            passed,
            bare_message: message.clone(),
            message,
            outcomes: Vec::new(),
        }
    }

    pub(super) fn of(
        report: &CheckReport,
        fail_on: Severity,
        gap: Option<&Error>,
        takes_outcomes: bool,
    ) -> Self {
        let of = |severity| {
            report
                .findings
                .iter()
                .filter(move |f| f.severity == severity)
        };
        let worst_first = of(Severity::Error).chain(of(Severity::Warning));
        let mut message = summary(report, of(Severity::Error).count());
        if let Some(gap) = gap {
            message += &format!(" Only the plan was checked: {gap}.");
        }
        let mut bare = message.clone();
        for finding in worst_first.clone().take(10) {
            bare += &format!(" {} ({}).", description(finding), finding.check);
        }
        let mut callback = Self::brief(!report.fails(fail_on), &bare);
        if takes_outcomes {
            if report.findings.len() > MOST_OUTCOMES {
                message += &format!(" The first {MOST_OUTCOMES} are listed.");
            }
            callback.message = line(&message, LONGEST_MESSAGE);
            callback.outcomes = worst_first.take(MOST_OUTCOMES).map(outcome).collect();
        }
        callback
    }

    /// `passed` or `failed`.
    pub fn status(&self) -> &'static str {
        if self.passed { "passed" } else { "failed" }
    }

    /// The request's body. The outcomes travel with the status, so a resend cannot repeat them.
    pub fn body(&self) -> String {
        if self.outcomes.is_empty() {
            return self.bare_body();
        }
        json!({ "data": {
            "type": "task-results",
            "attributes": { "status": self.status(), "message": self.message },
            "relationships": { "outcomes": { "data": self.outcomes } },
        } })
        .to_string()
    }

    /// The body without outcomes, for a host that has refused them.
    pub fn bare_body(&self) -> String {
        json!({ "data": {
            "type": "task-results",
            "attributes": { "status": self.status(), "message": self.bare_message },
        } })
        .to_string()
    }
}

fn summary(report: &CheckReport, errors: usize) -> String {
    let warnings = count(report.findings.len() - errors, "warning");
    let mut text = format!("{} and {warnings} in ", count(errors, "error"));
    let resources = count(report.resources, "planned resource");
    text += &match (report.files, report.resources) {
        (0, _) => resources,
        (files, 0) => count(files, "file"),
        (files, _) => format!("{} and {resources}", count(files, "file")),
    };
    if report.suppressed > 0 {
        text += &format!(" ({} suppressed)", report.suppressed);
    }
    text + "."
}

fn description(finding: &Finding) -> String {
    let mut checks = check::catalog().iter();
    let entry = checks.find(|check| check.id == finding.check);
    let title = entry.map_or(finding.check, |check| check.summary);
    match line(&finding.address, LONGEST_NAME).as_str() {
        "" => title.to_owned(),
        address => format!("{address}: {title}"),
    }
}

fn outcome(finding: &Finding) -> Value {
    let mut body = String::new();
    if !finding.address.is_empty() {
        body += &format!("**What:** {}\n\n", code(&finding.address, LONGEST_NAME));
    }
    if let Some(at) = &finding.location {
        let file = code(&at.file, LONGEST_NAME);
        body += &format!("**Where:** {file}, line {}\n\n", at.line);
    }
    body += &format!("**Why:** {}\n\n", prose(&finding.message, LONGEST_PROSE));
    body += &format!("**Remedy:** {}", prose(&finding.remedy, LONGEST_PROSE));
    if finding.fixable {
        body += "\n\n`unstick check --fix` can rewrite this.";
    }
    let label = match finding.severity {
        Severity::Error => "Error",
        Severity::Warning => "Warning",
    };
    json!({
        "type": "task-result-outcomes",
        "attributes": {
            "outcome-id": line(finding.check, LONGEST_ID),
            "description": description(finding),
            "body": body,
            "tags": { "Severity": [{ "label": label, "level": finding.severity }] },
        },
    })
}
