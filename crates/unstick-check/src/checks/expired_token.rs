//! A saved plan holds what its data sources returned, and the apply does not read them again.

use crate::Severity;
use crate::collector::{Collector, Draft};
use crate::context::CheckContext;
use crate::definition::{Check, Example, Needs};
use crate::providers;

pub const CHECK: Check = Check {
    id: "expired-token",
    severity: Severity::Error,
    needs: Needs::Plan,
    summary: "A saved plan has outlived the token that is frozen in it.",
    remedy: "Plan again and apply at once.",
    example: Example {
        configuration: Some(
            r#"provider "kubernetes" {
  token = data.aws_eks_cluster_auth.main.token
}"#,
        ),
        plan: Some(
            r#"{"timestamp": "2020-01-01T00:00:00Z", "resource_changes": [
  {"address": "kubernetes_namespace.app", "type": "kubernetes_namespace",
   "change": {"actions": ["create"]}}
]}"#,
        ),
    },
    run,
};

fn run(context: &CheckContext<'_>, findings: &mut Collector<'_>) {
    for provider in providers::of(context) {
        if let Some(used) = provider.token(context)
            && let Some(age) = used.expired_at_age
        {
            findings.add(Draft {
                severity: (used.token.adjustable || used.origin.guessed)
                    .then_some(Severity::Warning),
                message: format!(
                    "{} The token is frozen in this plan, made {age} minutes ago.",
                    used.describe()
                ),
                remedy: Some(format!("{} {}", CHECK.remedy, used.token.remedy)),
                ..provider.draft(used.origin)
            });
        }
    }
}
