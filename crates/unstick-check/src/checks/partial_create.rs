//! A create that spans zones fails if any one zone has no capacity, though the rest was made.

use unstick_core::check_facts::HazardKind;

use crate::Severity;
use crate::collector::Collector;
use crate::context::CheckContext;
use crate::definition::{Check, Example, Needs};
use crate::hazards;

pub const CHECK: Check = Check {
    id: "partial-create",
    severity: Severity::Warning,
    needs: Needs::Plan,
    summary: "A create in several zones, which a stockout in any one leaves partial.",
    remedy: "Start it small and let it scale, or make one per zone. If the create fails, wait for \
        it to fill before you let Terraform replace it.",
    example: Example {
        configuration: None,
        plan: Some(
            r#"{"resource_changes": [
  {"address": "google_container_node_pool.gpu", "type": "google_container_node_pool",
   "change": {"actions": ["create"], "after": {"location": "us-central1"}}}
]}"#,
        ),
    },
    run,
};

fn run(context: &CheckContext<'_>, findings: &mut Collector<'_>) {
    hazards::report(context, HazardKind::PartialCreate, findings);
}
