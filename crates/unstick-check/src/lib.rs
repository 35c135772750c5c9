//! Finds, before the apply, what will get stuck.
//!
//! Build a [`Configuration`], read a [`Plan`] with a [`PlanReader`], and give either or both to
//! [`check`]. The checks are described in `data/checks.toml`, and what they know of resource types
//! is in `data/facts.toml`.

mod catalog;
mod checks;
mod configuration;
mod finding;
mod fix;
mod plan;
mod sarif;
mod suppress;

use unstick_core::Rules;

pub use catalog::{Check, catalog};
pub use configuration::{Configuration, Loader, MAX_FILE_BYTES, Provisioned};
pub use finding::{Finding, Location, Report};
pub use fix::{Fix, FixNote, fix};
pub use plan::{Plan, PlanReader};
pub use unstick_core::config::{CheckOptions as Options, CheckOverrides as Overrides, Severity};

/// Input that cannot be checked.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum Error {
    /// The plan is cut short, is something else, or is past a limit.
    #[error("{0}")]
    Plan(String),
    /// A configuration file is malformed or past a limit.
    #[error("{file}:{line}: {message}")]
    Syntax {
        /// The path that the file was given under.
        file: String,
        /// The line at fault, from 1.
        line: usize,
        /// What is wrong.
        message: String,
    },
    /// A root module's directory holds no configuration.
    #[error("no .tf, .tf.json or .tofu files in {0}")]
    NoFiles(String),
    /// The options name a check that does not exist.
    #[error("there is no check {0:?} to ignore; the checks are: {ids}", ids = catalog::ids())]
    UnknownCheck(String),
}

/// What to check.
#[derive(Debug, Clone, Copy, Default)]
pub struct Input<'a> {
    /// The configuration. With a plan, its first root is the one that was planned.
    pub configuration: Option<&'a Configuration>,
    /// The plan.
    pub plan: Option<&'a Plan>,
    /// Seconds since the Unix epoch. Without it, the plan's age is not judged.
    pub now: Option<i64>,
}

/// Runs every check.
pub fn check(input: Input<'_>, rules: &Rules, options: &Options) -> Result<Report, Error> {
    let mut named = options.ignore.iter().chain(options.ignore_at.keys());
    if let Some(id) = named.find(|id| catalog::find(id).is_none()) {
        return Err(Error::UnknownCheck(id.clone()));
    }
    let mut report = checks::run(input, rules, options);
    if let Some(configuration) = input.configuration {
        report.files = configuration.files.len();
        report.missing_modules.clone_from(&configuration.missing);
    }
    report.resources = input.plan.map_or(0, |plan| plan.resources);
    Ok(report)
}
