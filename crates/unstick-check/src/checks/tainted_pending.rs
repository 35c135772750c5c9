//! Terraform taints whatever a failed create leaves, even if the create only outlasted its timeout.
//! The next apply then destroys a resource that has become healthy since.

use unstick_core::check_facts::HazardKind;
use unstick_core::{Intent, Phase, Rules};

use crate::Severity;
use crate::collector::{Collector, Draft};
use crate::context::CheckContext;
use crate::definition::{Check, Example, Needs};
use crate::plan::PlannedChange;

pub const CHECK: Check = Check {
    id: "tainted-pending",
    severity: Severity::Warning,
    needs: Needs::Plan,
    summary: "A tainted resource is about to be replaced although it may only be pending.",
    remedy: "Look at it in the cloud. If it is healthy, run `terraform untaint` on it and plan \
        again.",
    example: Example {
        configuration: None,
        plan: Some(
            r#"{"resource_changes": [
  {"address": "helm_release.app", "type": "helm_release", "action_reason": "replace_because_tainted",
   "change": {"actions": ["delete", "create"]}}
]}"#,
        ),
    },
    run,
};

fn run(context: &CheckContext<'_>, findings: &mut Collector<'_>) {
    for change in context.changes().filter(|change| change.tainted) {
        if let Some(draft) = pending(change, context.rules) {
            findings.add(context.about(change, draft));
        }
    }
}

fn pending(change: &PlannedChange, rules: &Rules) -> Option<Draft<'static>> {
    let why = if let Some(state) = &change.state {
        let verdict = rules.decide(&change.resource_type, state, Intent::Use);
        let sign = match verdict.phase {
            Phase::Ready => "shows that its create has finished since.",
            Phase::Changing => "shows that it is still on its way.",
            Phase::Failed if verdict.refills => "clears by itself if a stockout caused it.",
            _ => return None,
        };
        format!("{} {sign}", change.state_phrase(state))
    } else if let Some(hit) = change
        .hits
        .iter()
        .find(|h| h.hazard.check == HazardKind::TaintedPending)
    {
        hit.hazard.why.clone()
    } else {
        rules.resource(&change.resource_type)?;
        "A create that timed out or met a stockout often finishes by itself later.".to_owned()
    };
    Some(Draft {
        message: format!("It is tainted, so this plan destroys it and starts again. {why}"),
        ..Draft::default()
    })
}
