//! A delete is sent with the recorded settings. Turning the protection off in the same apply does
//! not help.

use unstick_core::check_facts::HazardKind;

use crate::Severity;
use crate::collector::Collector;
use crate::context::CheckContext;
use crate::definition::{Check, Example, Needs};
use crate::hazards;

pub const CHECK: Check = Check {
    id: "deletion-protection",
    severity: Severity::Error,
    needs: Needs::Plan,
    summary: "A delete or replacement that deletion protection will refuse.",
    remedy: "Turn the protection off and apply that alone first: a delete uses the recorded \
        setting, not the configured one.",
    example: Example {
        configuration: None,
        plan: Some(
            r#"{"resource_changes": [
  {"address": "aws_lb.web", "type": "aws_lb",
   "change": {"actions": ["delete"], "before": {"enable_deletion_protection": true}}}
]}"#,
        ),
    },
    run,
};

fn run(context: &CheckContext<'_>, findings: &mut Collector<'_>) {
    hazards::report(context, HazardKind::DeletionProtection, findings);
}
