//! Terraform deletes the old object before it updates the resources that use it.

use unstick_core::check_facts::HazardKind;

use crate::Severity;
use crate::collector::Collector;
use crate::context::CheckContext;
use crate::definition::{Check, Example, Needs};
use crate::hazards;

pub const CHECK: Check = Check {
    id: "replaced-in-use",
    severity: Severity::Warning,
    needs: Needs::Plan,
    summary: "A replacement deletes first, while something that stays may still be using the \
        resource.",
    remedy: "Set `create_before_destroy = true` and use a name that changes, such as \
        `name_prefix`.",
    example: Example {
        configuration: None,
        plan: Some(
            r#"{"resource_changes": [
  {"address": "aws_security_group.web", "type": "aws_security_group",
   "change": {"actions": ["delete", "create"]}},
  {"address": "aws_instance.web", "type": "aws_instance",
   "change": {"actions": ["no-op"]}}
]}"#,
        ),
    },
    run,
};

fn run(context: &CheckContext<'_>, findings: &mut Collector<'_>) {
    hazards::report(context, HazardKind::ReplacedInUse, findings);
}
