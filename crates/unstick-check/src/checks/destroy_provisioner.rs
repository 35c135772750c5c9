//! Since 0.13, Terraform refuses to load a module whose destroy-time provisioner refers to other
//! objects, because those may be gone by the time that it runs.

use crate::Severity;
use crate::collector::{Collector, Draft};
use crate::configuration::{Block, Module, qualify};
use crate::context::CheckContext;
use crate::definition::{Check, Example, Needs};
use crate::fix::{self, illegal_references};

pub const CHECK: Check = Check {
    id: fix::CHECK_ID,
    severity: Severity::Error,
    needs: Needs::Configuration,
    summary: "A destroy-time provisioner or its connection has a reference that Terraform refuses \
        there.",
    remedy: "Run `unstick check --fix`.",
    example: Example {
        configuration: Some(
            r#"resource "aws_instance" "head" {
  provisioner "local-exec" {
    when    = destroy
    command = "stop-nodes ${var.cluster}"
  }
}"#,
        ),
        plan: None,
    },
    run,
};

fn run(context: &CheckContext<'_>, findings: &mut Collector<'_>) {
    for (module, block) in context.resource_blocks() {
        report(context, module, block, findings);
    }
}

fn report(
    context: &CheckContext<'_>,
    module: &Module,
    block: &Block,
    findings: &mut Collector<'_>,
) {
    let illegal = illegal_references(block);
    if illegal.is_empty() {
        return;
    }
    let obstacle = fix::obstacle(context.written, context.rules, module, block);
    let remedy = obstacle.as_ref().map(|reason| {
        format!(
            "Rewrite the provisioner to use only `self`. A `terraform_data` resource can hold \
             values that are not secret in its `input`. `--fix` cannot do it, because {reason}."
        )
    });
    // Terraform 0.12 only warns.
    let still_loads = context.written.stays_below(module, "0.13.0");
    for (holder, reference) in illegal {
        let subject = match holder.kind.as_str() {
            "connection" => "The connection of a destroy-time provisioner",
            _ => "A destroy-time provisioner",
        };
        findings.add(Draft {
            address: qualify(&module.path, &block.address()),
            message: format!(
                "{subject} refers to `{}`. Since 0.13 Terraform allows only `self`, `count.index`, \
                 `each.key`, `path` and `terraform` there, and refuses to load the module.",
                reference.parts.join(".")
            ),
            severity: still_loads.then_some(Severity::Warning),
            remedy: remedy.clone(),
            fixable: obstacle.is_none(),
            owners: vec![block, holder],
            place: Some(reference.place),
            ..Draft::default()
        });
    }
}
