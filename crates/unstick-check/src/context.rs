//! What every check is given.

use unstick_core::Rules;

use crate::collector::Draft;
use crate::configuration::{Block, Module, ModuleTree};
use crate::plan::{PlanFacts, PlannedChange};

pub struct CheckContext<'a> {
    /// The configuration as it was given, and as the plan describes it. Either may be empty.
    pub written: &'a ModuleTree,
    pub planned: &'a ModuleTree,
    pub plan: Option<&'a PlanFacts>,
    pub rules: &'a Rules,
    /// Seconds since the Unix epoch.
    pub now: Option<i64>,
}

impl<'a> CheckContext<'a> {
    pub fn changes(&self) -> impl Iterator<Item = &'a PlannedChange> + use<'a> {
        self.plan.into_iter().flat_map(|plan| &plan.changes)
    }

    /// The `resource` and `removed` blocks of the configuration's files.
    pub fn resource_blocks(&self) -> impl Iterator<Item = (&'a Module, &'a Block)> + use<'a> {
        let blocks = self.written.blocks();
        blocks.filter(|(_, block)| matches!(block.kind.as_str(), "resource" | "removed"))
    }

    /// The block that declares the resource of `change`, if its file was given.
    pub fn block_of(&self, change: &PlannedChange) -> Option<&'a Block> {
        let (path, local) = unstick_hcl::split_modules(&change.address);
        self.written
            .module_at(0, &path)?
            .declarations(&local)
            .next()
    }

    /// `draft`, as a finding about `change`.
    pub fn about(&self, change: &PlannedChange, mut draft: Draft<'a>) -> Draft<'a> {
        draft.address.clone_from(&change.address);
        draft.owners.extend(self.block_of(change));
        draft.position = change.position;
        if change.deposed {
            draft.message += " This is a deposed object, left by an earlier replacement.";
        }
        draft
    }

    /// The module at `path`, from its files if we have them.
    pub fn module(&self, root: usize, path: &[String]) -> Option<&'a Module> {
        let planned = || self.planned.module_at(0, path).filter(|_| root == 0);
        self.written.module_at(root, path).or_else(planned)
    }

    /// Whether everything known of the version of `provider` puts it before `version`.
    pub fn provider_is_before(
        &self,
        root: usize,
        path: &[String],
        provider: &str,
        version: &str,
    ) -> bool {
        let is_before = |constraint: &str| unstick_hcl::version::stays_below(constraint, version);
        let lock = self.written.modules.get(root);
        if let Some(locked) = lock.and_then(|module| module.locked.get(provider)) {
            return is_before(locked);
        }
        let paths = (0..=path.len()).filter_map(|depth| path.get(..depth));
        let mut modules = paths.filter_map(|path| self.module(root, path));
        modules.any(|module| module.constraints(provider).into_iter().any(is_before))
    }
}
