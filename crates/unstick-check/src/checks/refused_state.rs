//! A cloud refuses most changes to a resource that is changing or has failed. The plan records
//! the state, and the type's lifecycle table says what that state permits.

use unstick_core::{Decision, Intent, Phase, Rules};

use crate::Severity;
use crate::collector::{Collector, Draft};
use crate::context::CheckContext;
use crate::definition::{Check, Example, Needs};
use crate::plan::{ChangeAction, PlannedChange};

pub const CHECK: Check = Check {
    id: "refused-state",
    severity: Severity::Error,
    needs: Needs::Plan,
    summary: "An update or delete of a resource whose recorded state refuses it or has failed.",
    remedy: "Repair the resource in the cloud, or let it settle, and plan again.",
    example: Example {
        configuration: None,
        plan: Some(
            r#"{"resource_changes": [
  {"address": "aws_eks_cluster.main", "type": "aws_eks_cluster",
   "change": {"actions": ["update"], "before": {"status": "FAILED"}, "after": {"version": "1.33"}}}
]}"#,
        ),
    },
    run,
};

fn run(context: &CheckContext<'_>, findings: &mut Collector<'_>) {
    for change in context.changes() {
        if let Some(draft) = refusal(change, context.rules) {
            findings.add(context.about(change, draft));
        }
    }
}

fn refusal(change: &PlannedChange, rules: &Rules) -> Option<Draft<'static>> {
    let state = change.state.as_deref()?;
    let intent = match change.action {
        ChangeAction::Update => Intent::Update,
        action if action.deletes() => Intent::Delete,
        _ => return None,
    };
    let verdict = rules.decide(&change.resource_type, state, intent);
    let (sure, why) = match (verdict.decision, verdict.phase) {
        // Clouds often keep tags apart, and take a change to them in any state.
        (Decision::Fail | Decision::Force, Phase::Failed) if !change.only_tags => (
            true,
            format!("is a failure in which the {intent} is refused."),
        ),
        (_, Phase::Failed) => (
            false,
            format!("is a failure, so the {intent} may not finish."),
        ),
        (Decision::Wait, _) => (false, format!("refuses the {intent} until it has settled.")),
        (Decision::Fail, phase) if phase != Phase::Unknown => (
            false,
            format!("may refuse the {intent}, and waiting will not help."),
        ),
        _ => return None,
    };
    let table = rules.resource(&change.resource_type);
    let note = table.and_then(|table| table.find(state)?.note.as_deref());
    let note = note.filter(|_| !change.state_is_secret);
    let words = [change.state_phrase(state), why];
    let words: Vec<_> = words.iter().map(String::as_str).chain(note).collect();
    Some(Draft {
        severity: (!sure || !verdict.listed).then_some(Severity::Warning),
        message: words.join(" "),
        ..Draft::default()
    })
}
