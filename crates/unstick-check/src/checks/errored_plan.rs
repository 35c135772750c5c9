//! A run that fails can still save its plan, which the engine then refuses to apply.

use crate::Severity;
use crate::collector::{Collector, Draft};
use crate::context::CheckContext;
use crate::definition::{Check, Example, Needs};

pub const CHECK: Check = Check {
    id: "errored-plan",
    severity: Severity::Error,
    needs: Needs::Plan,
    summary: "The plan was saved by a run that failed.",
    remedy: "Fix the error that `plan` printed and plan again.",
    example: Example {
        configuration: None,
        plan: Some(r#"{"errored": true, "resource_changes": []}"#),
    },
    run,
};

fn run(context: &CheckContext<'_>, findings: &mut Collector<'_>) {
    if context.plan.is_some_and(|plan| plan.errored) {
        findings.add(Draft {
            message: "Planning failed, so this plan is incomplete and cannot be applied.".into(),
            ..Draft::default()
        });
    }
}
