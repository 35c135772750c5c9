//! Autoscalers and controllers make things that the state does not know, so Terraform does not
//! delete them first.

use std::collections::BTreeSet;

use unstick_core::check_facts::HazardKind;
use unstick_hcl::without_keys;

use crate::Severity;
use crate::collector::Collector;
use crate::context::CheckContext;
use crate::definition::{Check, Example, Needs};
use crate::hazards;

pub const CHECK: Check = Check {
    id: "outside-dependents",
    severity: Severity::Warning,
    needs: Needs::Plan,
    summary: "A delete of a network, subnet or cluster that things outside the state commonly \
        block.",
    remedy: "Remove those first, or give this type a `drain` command in unstick.toml.",
    example: Example {
        configuration: None,
        plan: Some(
            r#"{"resource_changes": [
  {"address": "aws_subnet.private", "type": "aws_subnet",
   "change": {"actions": ["delete"]}}
]}"#,
        ),
    },
    run,
};

fn run(context: &CheckContext<'_>, findings: &mut Collector<'_>) {
    // Every instance of a subnet would get the same advice, so a block gets it once.
    let mut advised = BTreeSet::new();
    for (_, draft) in hazards::in_plan(context, HazardKind::OutsideDependents) {
        let block = without_keys(&draft.address);
        if !advised.contains(&block) && findings.add(draft) {
            advised.insert(block);
        }
    }
}
