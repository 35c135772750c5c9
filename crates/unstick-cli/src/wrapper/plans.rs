//! The plan files of one command, and the files that a new plan is made with.

use std::fs;
use std::path::PathBuf;

use anyhow::Context;
use unstick_apply::approval::{Basis, Plan};
use unstick_apply::engine::{Arguments, PlanSlot, Run, RunKind};
use unstick_apply::sequence::Invocation;

use super::plan_file::PlanArchive;
use super::scratch::{ImportFile, Scratch};
use super::workdir::Workdir;

pub struct Plans {
    scratch: Scratch,
    /// What the approved plan is made from, taken from the directory in case the plan is encrypted.
    basis_on_disk: Option<Basis>,
    /// The root module's ephemeral variables.
    ephemeral: Vec<String>,
    imports: Option<ImportFile>,
}

impl Plans {
    pub fn new(invocation: &Invocation, workdir: &Workdir) -> anyhow::Result<Self> {
        let arguments = invocation.arguments;
        let mut scope_files = arguments
            .values("target-file")
            .chain(arguments.values("exclude-file"));
        let scope_is_known = arguments.saved_plan().is_none() && scope_files.next().is_none();
        let plans = Self {
            scratch: Scratch::new()?,
            basis_on_disk: (invocation.may_encrypt() && scope_is_known)
                .then(|| workdir.basis(arguments, None)),
            ephemeral: invocation.sources.ephemeral.keys().cloned().collect(),
            imports: None,
        };
        // The user's file may be overwritten while the apply runs. If it cannot be read, the engine says so.
        let saved = arguments.saved_plan().map(|it| workdir.dir.join(it));
        if let Some(saved) = saved.filter(|it| it.is_file()) {
            let _ = fs::copy(saved, plans.path(PlanSlot::Approved));
        }
        Ok(plans)
    }

    pub fn path(&self, slot: PlanSlot) -> PathBuf {
        self.scratch.path(match slot {
            PlanSlot::Approved => "approved",
            PlanSlot::Next => "next",
        })
    }

    /// Writes the files that `run` needs, and returns its words.
    pub fn prepare(
        &mut self,
        run: &Run,
        arguments: &Arguments,
        workdir: &Workdir,
        is_tofu: bool,
    ) -> anyhow::Result<Option<Vec<String>>> {
        let file = self.scratch.path("approved.tfvars.json");
        if let RunKind::PlanAgain { variables, .. } = &run.kind {
            fs::write(&file, variables).context("cannot write the approved variables")?;
        }
        let blocks = Some(run.import_blocks()).filter(|it| !it.is_empty());
        self.imports = None;
        let imports = blocks
            .map(|it| ImportFile::new(&workdir.dir, &it))
            .transpose();
        self.imports = imports.context("cannot write the import block")?;
        let path = |slot| self.path(slot).display().to_string();
        Ok(run.words(arguments, is_tofu, path, &file.to_string_lossy()))
    }

    /// The plan in `slot`, which `show` has the engine print, and what it was made from.
    pub fn read(
        &mut self,
        slot: PlanSlot,
        arguments: &Arguments,
        workdir: &Workdir,
        show: impl FnOnce(String) -> anyhow::Result<Plan>,
    ) -> anyhow::Result<(Plan, Basis)> {
        let (path, imports) = (self.path(slot), self.imports.take());
        let own = imports.as_ref().and_then(ImportFile::name);
        let mut basis = match (PlanArchive::open(&path), &self.basis_on_disk) {
            (Err(_), Some(approved)) if slot == PlanSlot::Approved => approved.clone(),
            (Err(_), Some(approved)) => Basis {
                workspace: approved.workspace.clone(),
                ..workdir.basis(arguments, own)
            },
            (file, _) => {
                let basis = file?.basis(own)?;
                return Ok((show(path.display().to_string())?, basis));
            }
        };
        let plan = show(path.display().to_string())?;
        basis.variables = plan
            .variables()
            .filter(|it| !self.ephemeral.contains(it))
            .cloned()
            .collect();
        Ok((plan, basis))
    }
}
