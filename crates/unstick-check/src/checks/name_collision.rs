//! Under `create_before_destroy` the old and the new object exist at once, so they cannot share a
//! name that must be unique.

use unstick_core::check_facts::{HazardKind, Occasion};

use crate::Severity;
use crate::collector::Collector;
use crate::context::CheckContext;
use crate::definition::{Check, Example, Needs};
use crate::hazards;

pub const CHECK: Check = Check {
    id: "name-collision",
    severity: Severity::Error,
    needs: Needs::Either,
    summary: "A `create_before_destroy` replacement keeps a name that must be unique.",
    remedy: "Use `name_prefix` or a name that changes with each replacement, or drop \
        `create_before_destroy`, which dependents also pass on.",
    example: Example {
        configuration: Some(
            r#"resource "aws_iam_role" "deploy" {
  name = "deploy"

  lifecycle {
    create_before_destroy = true
  }
}"#,
        ),
        plan: None,
    },
    run,
};

fn run(context: &CheckContext<'_>, findings: &mut Collector<'_>) {
    let kind = HazardKind::NameCollision;
    hazards::report(context, kind, findings);
    hazards::report_latent(
        context,
        kind,
        Occasion::CreateFirst,
        findings,
        |module, block, hazard| {
            let name = module.own_argument(block, hazard.keeps.as_ref()?)?;
            let is_fixed =
                name.literal.is_string() && module.creates_before_destroy(&block.address());
            is_fixed.then_some(name.place)
        },
    );
}
