//! The checks themselves, and what they share.

mod changes;
mod declarations;
mod providers;

use unstick_core::Rules;

use super::configuration::{Block, Configuration, Module, Place};
use super::{Finding, Input, Options, Report, Severity, catalog, suppress};

pub fn run(input: Input<'_>, rules: &Rules, options: &Options) -> Report {
    let empty = Configuration::default();
    let mut context = Context {
        written: input.configuration.unwrap_or(&empty),
        planned: input.plan.map_or(&empty, |plan| &plan.outline),
        options,
        report: Report::default(),
    };
    if let Some(plan) = input.plan {
        changes::check(&mut context, plan, rules);
    }
    declarations::check(&mut context);
    providers::check(&mut context, input.plan, input.now);
    let mut report = context.report;
    report.findings.sort_by(|a, b| order(a).cmp(&order(b)));
    report
}

fn order(finding: &Finding) -> Option<(&str, usize)> {
    let at = finding.location.as_ref()?;
    Some((&at.file, at.bytes.start))
}

/// A finding before suppression.
#[derive(Default)]
struct Draft<'a> {
    check: &'a str,
    address: String,
    message: String,
    /// These two default to the check's own.
    severity: Option<Severity>,
    remedy: Option<String>,
    fixable: bool,
    /// The blocks around it, outermost first. The first one's header is its default place.
    owners: Vec<&'a Block>,
    place: Option<Place>,
}

struct Context<'a> {
    /// The configuration as it was given, and as the plan describes it. Either may be empty.
    written: &'a Configuration,
    planned: &'a Configuration,
    options: &'a Options,
    report: Report,
}

impl<'a> Context<'a> {
    /// The module at `path`, from its files if we have them.
    fn module(&self, root: usize, path: &[String]) -> Option<&'a Module> {
        let planned = || self.planned.module_at(0, path).filter(|_| root == 0);
        self.written.module_at(root, path).or_else(planned)
    }

    /// Whether everything known of the version of `provider` puts it before `version`.
    fn provider_is_before(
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

    /// Reports `draft` unless it is suppressed, and says whether it did.
    fn add(&mut self, draft: Draft<'_>) -> bool {
        let Some(check) = catalog::find(draft.check) else {
            return false;
        };
        let header = draft.owners.first().map(|block| block.header);
        let place = draft.place.or(header).unwrap_or_default();
        let file = self.written.file(place);
        let path = file.map(|file| file.path.as_str());
        if suppress::by_option(self.options, &check.id, &draft.address, path)
            || suppress::by_comment(self.written, &check.id, place, &draft.owners)
        {
            self.report.suppressed += 1;
            return false;
        }
        self.report.findings.push(Finding {
            check: &check.id,
            severity: draft.severity.unwrap_or(check.severity),
            address: draft.address,
            location: file.map(|file| file.locate(place)),
            message: draft.message,
            remedy: draft.remedy.unwrap_or_else(|| check.remedy.clone()),
            fixable: draft.fixable,
        });
        true
    }
}
