//! Reads a plan, through the engine if it is a saved one.

use std::io::{self, Seek};
use std::path::Path;
use std::process::Stdio;

use anyhow::{Context, bail};
use unstick_check::PlanFacts;
use unstick_fs::{OpenedPlan, Project, open_plan, read_plan};

use crate::engine::Engine;

/// Reads the plan at `path`: JSON as it is, and a saved plan through the engine's `show`.
pub fn load_plan(path: &Path, project: &Project) -> anyhow::Result<PlanFacts> {
    let load = || match open_plan(path, &project.setup.rules)? {
        OpenedPlan::Json(plan) => Ok(*plan),
        OpenedPlan::Saved => show(path, project),
    };
    load().with_context(|| path.display().to_string())
}

fn show(path: &Path, Project { home, setup, .. }: &Project) -> anyhow::Result<PlanFacts> {
    let engine =
        Engine::find(&setup.config, home).context("a binary saved plan needs `show -json`")?;
    let mut errors = tempfile::tempfile()?;
    let mut show = engine.command();
    show.args(["show", "-json", "-no-color"])
        .arg(std::path::absolute(path)?);
    show.current_dir(home).stdin(Stdio::null());
    let mut child = show
        .stdout(Stdio::piped())
        .stderr(errors.try_clone()?)
        .spawn()?;
    let plan = child
        .stdout
        .take()
        .map(|json| read_plan(json, &setup.rules));
    let status = child.wait()?;
    errors.rewind()?;
    let errors = io::read_to_string(errors).unwrap_or_default();
    if !status.success() && !errors.trim().is_empty() {
        bail!(
            "`show -json` cannot read this binary saved plan in {}. Run `init` there with the \
             engine that made it, or give its JSON.\n{}",
            home.display(),
            errors.trim()
        );
    }
    Ok(plan.context("`show -json` gave no output")??)
}
