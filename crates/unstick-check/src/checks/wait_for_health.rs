//! Some provider versions wait for a group to be healthy before they send the change that would
//! make it so.

use unstick_core::check_facts::{HazardKind, Occasion};
use unstick_core::{Intent, Phase};

use crate::Severity;
use crate::collector::Collector;
use crate::context::CheckContext;
use crate::definition::{Check, Example, Needs};
use crate::hazards;

pub const CHECK: Check = Check {
    id: "wait-for-health",
    severity: Severity::Warning,
    needs: Needs::Either,
    summary: "A wait for health comes before the update or delete, on the provider version in use.",
    remedy: "Upgrade the provider, or apply `wait_for_instances = false` while the group is \
        healthy.",
    example: Example {
        configuration: Some(
            r#"terraform {
  required_providers {
    google = { version = "~> 3.0" }
  }
}

resource "google_compute_instance_group_manager" "web" {
  wait_for_instances = true
}"#,
        ),
        plan: None,
    },
    run,
};

fn run(context: &CheckContext<'_>, findings: &mut Collector<'_>) {
    let kind = HazardKind::WaitForHealth;
    for (change, mut draft) in hazards::in_plan(context, kind) {
        let verdict = |state| {
            context
                .rules
                .decide(&change.resource_type, state, Intent::Use)
        };
        if change
            .state
            .as_deref()
            .is_some_and(|state| verdict(state).phase != Phase::Ready)
        {
            draft.severity = Some(Severity::Error);
            draft.message += " It is recorded as not stable now.";
        }
        findings.add(draft);
    }
    hazards::report_latent(
        context,
        kind,
        Occasion::Update,
        findings,
        |module, block, hazard| {
            let wait = module.own_argument(block, hazard.when.keys().next()?)?;
            let chosen = block.attribute("provider");
            let chosen = chosen.and_then(|provider| provider.references.first()?.parts.first());
            let provider = chosen
                .map(String::as_str)
                .or(block.label(0).split('_').next())?;
            let version = hazard.fixed_in.as_ref()?;
            let is_old = context.provider_is_before(module.root, &module.path, provider, version);
            (wait.is_true() && is_old).then_some(wait.place)
        },
    );
}
