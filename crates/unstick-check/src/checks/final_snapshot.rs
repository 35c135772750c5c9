//! The provider refuses to delete a database until it is told to name or to skip the last snapshot.

use unstick_core::check_facts::HazardKind;

use crate::Severity;
use crate::collector::Collector;
use crate::context::CheckContext;
use crate::definition::{Check, Example, Needs};
use crate::hazards;

pub const CHECK: Check = Check {
    id: "final-snapshot",
    severity: Severity::Error,
    needs: Needs::Plan,
    summary: "A database delete that asks for a final snapshot but has no name for it.",
    remedy: "Set `final_snapshot_identifier`, or `skip_final_snapshot = true` to lose the data, \
        and apply that alone first.",
    example: Example {
        configuration: None,
        plan: Some(
            r#"{"resource_changes": [
  {"address": "aws_db_instance.main", "type": "aws_db_instance",
   "change": {"actions": ["delete"], "before": {"skip_final_snapshot": false, "final_snapshot_identifier": ""}}}
]}"#,
        ),
    },
    run,
};

fn run(context: &CheckContext<'_>, findings: &mut Collector<'_>) {
    hazards::report(context, HazardKind::FinalSnapshot, findings);
}
