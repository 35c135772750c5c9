//! Makes, reads and applies the plan files of one command.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::{env, fs};

use anyhow::{Context, bail, ensure};
use unstick_apply::approval::{Approval, Basis, Plan};
use unstick_apply::run::{
    Fault, Leeway, Retelling, Sources, Tally, import_block, quotes_overridden_variables,
};

use super::engine_commands::show_plan;
use super::plan_file::PlanFile;
use super::relay::Show;
use super::run::{Ran, Run};
use super::scratch::{ImportFile, Scratch};
use super::secrets;
use super::session::{LOCK_ONLY, Session};

pub fn may_encrypt(sources: &Sources) -> bool {
    sources.has_encryption || env::var_os("TF_ENCRYPTION").is_some()
}

pub struct Plans {
    scratch: Scratch,
    sources: Sources,
    /// What the approved plan is made from, taken from the directory in case the plan is encrypted.
    basis_on_disk: Option<Basis>,
}

impl Plans {
    pub fn new(session: &Session, sources: Sources) -> anyhow::Result<Self> {
        let arguments = session.arguments;
        let mut scope_files = arguments
            .values("target-file")
            .chain(arguments.values("exclude-file"));
        let scope_is_known = arguments.saved_plan().is_none() && scope_files.next().is_none();
        let basis_on_disk = (may_encrypt(&sources) && scope_is_known)
            .then(|| session.workdir.basis(arguments, None));
        Ok(Self {
            scratch: Scratch::new()?,
            sources,
            basis_on_disk,
        })
    }

    /// Where the approved plan is kept.
    pub fn approved(&self) -> PathBuf {
        self.scratch.path("approved")
    }

    /// Has the secrets in the approved plan hidden from now on.
    pub fn learn_secrets(&self, session: &Session) {
        secrets::learn_plan(session, &self.sources, &self.approved());
    }

    /// Where each later plan is written.
    pub fn next(&self) -> PathBuf {
        self.scratch.path("next")
    }

    /// The user's own variable flags, if a run needs them: a plan holds no ephemeral variable.
    fn ephemeral(&self, session: &Session) -> Vec<String> {
        if self.sources.ephemeral.is_empty() {
            Vec::new()
        } else {
            session.arguments.variables()
        }
    }

    fn read_plan(
        &self,
        session: &Session,
        path: &Path,
        own: Option<&str>,
    ) -> anyhow::Result<(Plan, Basis)> {
        let mut basis = match (PlanFile::open(path), &self.basis_on_disk) {
            (Err(_), Some(approved)) if path == self.approved() => approved.clone(),
            (Err(_), Some(approved)) => Basis {
                workspace: approved.workspace.clone(),
                ..session.workdir.basis(session.arguments, own)
            },
            (file, _) => {
                let basis = file?.basis(own)?;
                return Ok((show_plan(session, path)?, basis));
            }
        };
        let plan = show_plan(session, path)?;
        basis.variables = plan
            .variables()
            .filter(|&name| !self.sources.ephemeral.contains_key(name))
            .cloned()
            .collect();
        Ok((plan, basis))
    }

    pub fn read_approval(&self, session: &mut Session) -> anyhow::Result<Approval> {
        let (plan, basis) = self
            .read_plan(session, &self.approved(), None)
            .context("the approved plan cannot be read")?;
        session.workdir.workspace.clone_from(&basis.workspace);
        Ok(Approval::new(plan, basis))
    }

    /// Applies the file `plan`, worded as the user's command. Its errors may be held back.
    pub fn apply(
        &self,
        session: &mut Session,
        plan: &Path,
        earlier: Tally,
        show: Show,
    ) -> anyhow::Result<(Ran, Vec<Fault>)> {
        let all = session.arguments.variables();
        // Some engines refuse -var beside a plan. Others need it, if it overrode another source.
        if !all.is_empty() && !self.needs_variables(session, plan) {
            let run = Self::applying(session, plan, earlier, Vec::new(), Show::UntilError);
            let (ran, faults) = session.repeat(&run, LOCK_ONLY)?;
            if !faults.iter().any(Fault::is_variable_mismatch) {
                return Ok((ran, faults));
            }
        }
        session.repeat(
            &Self::applying(session, plan, earlier, all, show),
            LOCK_ONLY,
        )
    }

    fn needs_variables(&self, session: &Session, plan: &Path) -> bool {
        // The key to an encrypted plan may come from a variable.
        let Ok(mut file) = PlanFile::open(plan) else {
            return true;
        };
        let in_environment =
            |(name, _): (OsString, _)| name.to_string_lossy().starts_with("TF_VAR_");
        !self.sources.ephemeral.is_empty()
            || (!session.engine.is_tofu()
                && env::vars_os().any(in_environment)
                && file
                    .header()
                    .is_ok_and(|it| quotes_overridden_variables(it.engine_version())))
    }

    fn applying(
        session: &Session,
        plan: &Path,
        earlier: Tally,
        variables: Vec<String>,
        show: Show,
    ) -> Run {
        let arguments = session.arguments;
        let mut flags = arguments.for_apply();
        flags.extend(variables);
        flags.push(plan.display().to_string());
        let destroy = arguments.command == "destroy";
        let retelling = Retelling {
            destroy,
            opened: true,
            planned: true,
            earlier,
            ended: false,
        };
        Run {
            retelling: Some(retelling),
            ..Run::of("apply", flags, show)
        }
    }

    /// The run that plans what is left, with the approved variables and scope.
    pub fn plan(&self, session: &Session, approval: &Approval) -> anyhow::Result<Run> {
        let variables = self.scratch.path("approved.tfvars.json");
        fs::write(&variables, approval.variable_file())?;
        let mut flags = session.arguments.for_new_plan();
        flags.extend(self.ephemeral(session));
        flags.push(format!("-var-file={}", variables.display()));
        flags.extend(approval.scope());
        flags.push(format!("-out={}", self.next().display()));
        Ok(Run::of("plan", flags, Show::Nothing))
    }

    /// Makes the next plan. It is an error if that plan departs from the approval.
    pub fn plan_within(
        &self,
        session: &mut Session,
        approval: &Approval,
        imports: &BTreeMap<String, String>,
    ) -> anyhow::Result<()> {
        ensure!(
            !session.workdir.backend_changed(),
            "the backend has changed since the approval"
        );
        let blocks: String = imports
            .iter()
            .map(|(address, id)| import_block(address, id))
            .collect();
        let imports = (!blocks.is_empty())
            .then(|| ImportFile::new(&session.workdir.dir, &blocks))
            .transpose();
        let imports = imports.context("cannot write the import block")?;
        let (mut planned, faults) =
            session.repeat(&self.plan(session, approval)?, Leeway::Repeat)?;
        if planned.failed() {
            session.give_up(&planned, &faults);
            bail!("the new plan failed");
        }
        let own = imports.as_ref().and_then(ImportFile::name);
        let (plan, basis) = self
            .read_plan(session, &self.next(), own)
            .context("the new plan cannot be read")?;
        session.journal.departures = approval.departures(plan, &basis);
        if !session.journal.departures.is_empty() {
            if !session.arguments.is_on("json") {
                planned.release(&session.console);
            }
            bail!("the new plan departs from the approved one, and was not applied");
        }
        Ok(())
    }
}
