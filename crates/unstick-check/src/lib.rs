//! Finds, before the apply, what will get stuck.
//!
//! There are two inputs. A [`ModuleTree`] is the modules' files, which a [`Loader`] asks for one
//! directory at a time. A [`PlanFacts`] is what a [`PlanFactsReader`] keeps of the output of `show -json`.
//! [`check`] runs every [`Check`] in the [`catalog`] on either or both, and returns a [`CheckReport`] of
//! [`Finding`]s, without those that [`Options`] or a comment suppress. [`fix`] returns a [`Fix`], which
//! has the files' new texts. The crate does no I/O: `unstick-fs` reads and writes the files.
//!
//! Each check is one file in `checks/`. What the checks know of resource types comes from the
//! packs in [`Rules`].

mod checks;
mod collector;
mod configuration;
mod context;
mod definition;
mod finding;
mod fix;
mod hazards;
mod ignored_paths;
mod plan;
mod providers;
mod sarif;
mod suppress;

use std::collections::BTreeSet;

use unstick_core::Rules;

use collector::Collector;
use context::CheckContext;

pub use checks::catalog;
pub use configuration::{Loader, MAX_FILE_BYTES, ModuleTree, Provisioned};
pub use definition::{Check, Example, Needs};
pub use finding::{CheckReport, Finding, Location};
pub use fix::{Fix, FixNote, fix};
pub use ignored_paths::rebase_ignored_paths;
pub use plan::{PlanFacts, PlanFactsReader};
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
    #[error("there is no check {0:?} to ignore; the checks are: {ids}", ids = checks::ids())]
    UnknownCheck(String),
}

/// What to check.
#[derive(Debug, Clone, Copy, Default)]
pub struct Input<'a> {
    /// The configuration. With a plan, its first root is the one that was planned.
    pub configuration: Option<&'a ModuleTree>,
    /// The plan.
    pub plan: Option<&'a PlanFacts>,
    /// Seconds since the Unix epoch. Without it, the plan's age is not judged.
    pub now: Option<i64>,
}

/// Runs every check.
pub fn check(input: Input<'_>, rules: &Rules, options: &Options) -> Result<CheckReport, Error> {
    let mut named = options.ignore.iter().chain(options.ignore_at.keys());
    if let Some(id) = named.find(|id| checks::find(id).is_none()) {
        return Err(Error::UnknownCheck(id.clone()));
    }
    let empty = ModuleTree::default();
    let context = CheckContext {
        written: input.configuration.unwrap_or(&empty),
        planned: input.plan.map_or(&empty, |plan| &plan.outline),
        plan: input.plan,
        rules,
        now: input.now,
    };
    let (mut found, mut suppressed) = (Vec::new(), 0);
    for check in catalog() {
        let mut findings = Collector {
            id: check.id,
            severity: check.severity,
            remedy: check.remedy,
            configuration: context.written,
            options,
            found: &mut found,
            suppressed: &mut suppressed,
            places: BTreeSet::new(),
        };
        (check.run)(&context, &mut findings);
    }
    found.sort_by(|a, b| order(a).cmp(&order(b)));
    Ok(CheckReport {
        findings: found.into_iter().map(|(_, finding)| finding).collect(),
        suppressed,
        files: context.written.files.len(),
        resources: input.plan.map_or(0, |plan| plan.resources),
        missing_modules: context.written.missing.clone(),
    })
}

fn order((position, finding): &(usize, Finding)) -> (Option<(&str, usize)>, usize) {
    let place = finding.location.as_ref();
    (
        place.map(|at| (at.file.as_str(), at.bytes.start)),
        *position,
    )
}
