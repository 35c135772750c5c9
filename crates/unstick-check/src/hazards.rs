//! Findings that come from the packs' `[[check.hazard]]` tables.

use unstick_core::check_facts::{Hazard, HazardKind, Occasion};

use crate::Severity;
use crate::collector::{Collector, Draft};
use crate::configuration::{Block, Module, Span, qualify};
use crate::context::CheckContext;
use crate::plan::PlannedChange;

/// Each change that meets a hazard of this kind, with the finding for the first that it meets.
pub fn in_plan<'a>(
    context: &CheckContext<'a>,
    kind: HazardKind,
) -> impl Iterator<Item = (&'a PlannedChange, Draft<'a>)> {
    context.changes().filter_map(move |change| {
        let mut hits = change.hits.iter();
        let hit =
            hits.find(|hit| hit.hazard.check == kind && applies(context, change, &hit.hazard))?;
        let draft = Draft {
            severity: hit
                .unsure
                .then_some(Severity::Warning)
                .or(hit.hazard.severity),
            message: hit.hazard.why.clone(),
            remedy: hit.hazard.remedy.clone(),
            ..Draft::default()
        };
        Some((change, context.about(change, draft)))
    })
}

/// The conditions that the change's own values cannot settle.
fn applies(context: &CheckContext<'_>, change: &PlannedChange, hazard: &Hazard) -> bool {
    let mut surviving = context.plan.into_iter().flat_map(|plan| &plan.surviving);
    let is_old = |version: &String| {
        let (path, _) = unstick_hcl::split_modules(&change.address);
        context.provider_is_before(0, &path, change.provider(), version)
    };
    (hazard.held_by.is_empty() || surviving.any(|name| hazard.held_by.covers(name)))
        && hazard.fixed_in.as_ref().is_none_or(is_old)
}

/// Reports all that [`in_plan`] finds.
pub fn report(context: &CheckContext<'_>, kind: HazardKind, findings: &mut Collector<'_>) {
    for (_, draft) in in_plan(context, kind) {
        findings.add(draft);
    }
}

/// Warns of each block that a later change will bring to a hazard. `cause` finds the setting at fault.
pub fn report_latent(
    context: &CheckContext<'_>,
    kind: HazardKind,
    on: Occasion,
    findings: &mut Collector<'_>,
    cause: impl Fn(&Module, &Block, &Hazard) -> Option<Span>,
) {
    let hazards = context.rules.hazards();
    let hazards = Vec::from_iter(hazards.filter(|hazard| hazard.check == kind && hazard.on == on));
    for (module, block) in context.resource_blocks() {
        let mut own = hazards
            .iter()
            .filter(|hazard| hazard.types.covers(block.label(0)));
        let found = own.find_map(|hazard| Some((hazard, cause(module, block, hazard)?)));
        // What the plan shows of a block says more than the block alone.
        if let Some((hazard, place)) = found.filter(|_| !findings.has_reported(block.header)) {
            findings.add(Draft {
                severity: Some(Severity::Warning),
                address: qualify(&module.path, &block.address()),
                message: hazard.why.clone(),
                remedy: hazard.remedy.clone(),
                owners: vec![block],
                place: Some(place),
                ..Draft::default()
            });
        }
    }
}
