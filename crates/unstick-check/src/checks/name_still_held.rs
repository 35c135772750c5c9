//! Some clouds keep a deleted object's name for a time, so the replacement fails after the old
//! object is gone.

use unstick_core::check_facts::HazardKind;

use crate::Severity;
use crate::collector::Collector;
use crate::context::CheckContext;
use crate::definition::{Check, Example, Needs};
use crate::hazards;

pub const CHECK: Check = Check {
    id: "name-still-held",
    severity: Severity::Error,
    needs: Needs::Plan,
    summary: "A replacement reuses a name that the cloud holds after the delete.",
    remedy: "Give the replacement a new name.",
    example: Example {
        configuration: None,
        plan: Some(
            r#"{"resource_changes": [
  {"address": "aws_secretsmanager_secret.db", "type": "aws_secretsmanager_secret",
   "change": {"actions": ["delete", "create"], "before": {"name": "db"}, "after": {"name": "db"}}}
]}"#,
        ),
    },
    run,
};

fn run(context: &CheckContext<'_>, findings: &mut Collector<'_>) {
    hazards::report(context, HazardKind::NameStillHeld, findings);
}
