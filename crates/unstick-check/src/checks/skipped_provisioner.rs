//! Terraform does not run the destroy-time provisioners of a tainted object, nor of one that is
//! replaced under `create_before_destroy`. Their cleanup is silently left undone.

use crate::Severity;
use crate::collector::{Collector, Draft};
use crate::configuration::qualify;
use crate::context::CheckContext;
use crate::definition::{Check, Example, Needs};

pub const CHECK: Check = Check {
    id: "skipped-provisioner",
    severity: Severity::Warning,
    needs: Needs::Configuration,
    summary: "A destroy-time provisioner that Terraform will skip without a word.",
    remedy: "Run its cleanup yourself before the replacement.",
    example: Example {
        configuration: Some(
            r#"resource "aws_instance" "head" {
  lifecycle {
    create_before_destroy = true
  }

  provisioner "local-exec" {
    when    = destroy
    command = "stop-nodes"
  }
}"#,
        ),
        plan: None,
    },
    run,
};

fn run(context: &CheckContext<'_>, findings: &mut Collector<'_>) {
    for change in context.changes().filter(|change| change.tainted) {
        let block = context.block_of(change);
        if let Some(provisioner) = block.and_then(|block| block.destroy_provisioners().next()) {
            let draft = Draft {
                message:
                    "It is tainted, so Terraform destroys it without running this provisioner."
                        .into(),
                place: Some(provisioner.header),
                ..Draft::default()
            };
            findings.add(context.about(change, draft));
        }
    }
    for (module, block) in context.resource_blocks() {
        let provisioner = block.destroy_provisioners().next();
        if let Some(provisioner) = provisioner.filter(|_| module.is_created_first(&block.address()))
        {
            findings.add(Draft {
                address: qualify(&module.path, &block.address()),
                message:
                    "Under `create_before_destroy`, its own or a dependent's, Terraform replaces \
                          the resource without running this provisioner."
                        .to_owned(),
                owners: vec![block],
                place: Some(provisioner.header),
                ..Draft::default()
            });
        }
    }
}
