//! A data source is read once, so a provider that takes its token from one cannot renew it.

use crate::Severity;
use crate::collector::{Collector, Draft};
use crate::context::CheckContext;
use crate::definition::{Check, Example, Needs};
use crate::providers;

pub const CHECK: Check = Check {
    id: "short-lived-token",
    severity: Severity::Warning,
    needs: Needs::Either,
    summary: "A provider is configured from a token that can expire between the plan and the end \
        of the apply.",
    remedy: "Let the provider fetch its own credentials.",
    example: Example {
        configuration: Some(
            r#"provider "kubernetes" {
  token = data.aws_eks_cluster_auth.main.token
}"#,
        ),
        plan: None,
    },
    run,
};

fn run(context: &CheckContext<'_>, findings: &mut Collector<'_>) {
    for provider in providers::of(context) {
        if let Some(used) = provider
            .token(context)
            .filter(|used| used.expired_at_age.is_none())
        {
            findings.add(Draft {
                message: format!(
                    "{} It is read once, so a late or long apply fails as unauthorized.",
                    used.describe()
                ),
                remedy: Some(used.token.remedy.clone()),
                ..provider.draft(used.origin)
            });
        }
    }
}
