//! `unstick check` for a program that links this crate. It prints nothing.

use std::path::PathBuf;

use anyhow::Context;
use unstick_check::{Fix, Overrides, Report};
use unstick_core::Rules;

use super::{Args, Job, inputs};
use crate::options::Options;

/// What to check, under the `unstick.toml` that the command would use.
#[derive(Debug, Default)]
pub struct CheckRequest<'a> {
    /// The root module. With neither this nor a plan, it is the current directory.
    pub directory: Option<PathBuf>,
    /// The output of `show -json`.
    pub plan: Option<&'a [u8]>,
    /// The path of such output, or of a saved plan.
    pub plan_file: Option<PathBuf>,
    /// Takes the place of the packs in `unstick.toml`.
    pub rules: Option<&'a Rules>,
    /// Laid over its `[check]` table.
    pub overrides: Overrides,
}

impl CheckRequest<'_> {
    /// The report, and whether it fails.
    pub fn check(self) -> anyhow::Result<(Report, bool)> {
        let json = self.plan;
        let has_plan = json.is_some() || self.plan_file.is_some();
        // A program's working directory need have nothing to do with the plan.
        let plan_alone = has_plan && self.directory.is_none();
        self.with_job(|job| {
            let configuration = if plan_alone {
                None
            } else {
                job.load(has_plan)?
            };
            let report = match json {
                Some(json) => {
                    let plan = inputs::stream(json, &job.setup.rules)?;
                    job.report(configuration.as_ref(), Some(&plan))?
                }
                None => job.check(configuration.as_ref())?,
            };
            let fails = report.fails(job.setup.config.check.fail_on);
            Ok((report, fails))
        })
    }

    /// Rewrites the files as `--fix` does.
    pub fn fix(self) -> anyhow::Result<Fix> {
        self.with_job(|job| {
            let configuration = job.configuration()?.context("found no configuration")?;
            job.fix(&configuration, |_| {})
        })
    }

    fn with_job<T>(self, work: impl FnOnce(&Job<'_>) -> anyhow::Result<T>) -> anyhow::Result<T> {
        let args = Args {
            directories: self.directory.into_iter().collect(),
            plan: self.plan_file,
            ..Args::default()
        };
        let mut job = Job::new(&args, &Options::default())?;
        if let Some(rules) = self.rules {
            job.setup.rules = rules.clone();
        }
        job.setup.config.check.overlay(self.overrides);
        work(&job)
    }
}
