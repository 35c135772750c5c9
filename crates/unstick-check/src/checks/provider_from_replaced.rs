//! While the resource that a provider connects to is unknown or gone, the provider falls back on
//! empty settings, such as `localhost`.

use crate::Severity;
use crate::collector::{Collector, Draft};
use crate::context::CheckContext;
use crate::definition::{Check, Example, Needs};
use crate::plan::ChangeAction;
use crate::providers;

pub const CHECK: Check = Check {
    id: "provider-from-replaced",
    severity: Severity::Warning,
    needs: Needs::Plan,
    summary: "A provider is configured from a resource that this plan replaces or destroys.",
    remedy: "Apply in two steps with `-target`, removing the provider's resources first, or move \
        them to a configuration of their own.",
    example: Example {
        configuration: Some(
            r#"provider "kubernetes" {
  host = aws_eks_cluster.main.endpoint
}"#,
        ),
        plan: Some(
            r#"{"resource_changes": [
  {"address": "aws_eks_cluster.main", "type": "aws_eks_cluster",
   "change": {"actions": ["delete", "create"]}}
]}"#,
        ),
    },
    run,
};

fn run(context: &CheckContext<'_>, findings: &mut Collector<'_>) {
    for provider in providers::of(context) {
        let Some((origin, action)) = provider.removed_origin(context) else {
            continue;
        };
        let fate = match action {
            ChangeAction::Delete => "destroys. If the apply stops once that is gone",
            _ => "replaces. While that is unknown or gone",
        };
        findings.add(Draft {
            message: format!(
                "It is configured from {}, which this plan {fate}, the provider has nothing to \
                 connect to and cannot read or delete its resources.",
                origin.address
            ),
            ..provider.draft(origin)
        });
    }
}
