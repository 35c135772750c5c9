//! Most clouds delete only an empty container, unless a recorded setting makes the provider empty it.

use unstick_core::check_facts::HazardKind;

use crate::Severity;
use crate::collector::Collector;
use crate::context::CheckContext;
use crate::definition::{Check, Example, Needs};
use crate::hazards;

pub const CHECK: Check = Check {
    id: "non-empty-container",
    severity: Severity::Warning,
    needs: Needs::Plan,
    summary: "A delete that is refused unless the bucket, repository, zone or dataset is empty.",
    remedy: "Empty it first. To lose the contents on purpose, turn that setting on and apply it \
        alone first.",
    example: Example {
        configuration: None,
        plan: Some(
            r#"{"resource_changes": [
  {"address": "aws_s3_bucket.logs", "type": "aws_s3_bucket",
   "change": {"actions": ["delete"], "before": {"force_destroy": false}}}
]}"#,
        ),
    },
    run,
};

fn run(context: &CheckContext<'_>, findings: &mut Collector<'_>) {
    hazards::report(context, HazardKind::NonEmptyContainer, findings);
}
