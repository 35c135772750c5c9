//! Checks of a configuration's resource blocks.

use std::collections::BTreeSet;

use super::{Context, Draft};
use crate::Severity;
use crate::catalog::{Hazard, Occasion, covers, facts};
use crate::configuration::{Block, Module, Place, qualify};
use crate::fix::{self, illegal_references};

pub fn check(context: &mut Context<'_>) {
    // What the plan shows of a block says more than the block alone.
    let findings = context.report.findings.iter();
    let from_plan: BTreeSet<_> = findings
        .filter_map(|f| {
            Some((
                f.check,
                f.location.as_ref().map(|l| (l.file.clone(), l.line))?,
            ))
        })
        .collect();
    let written = context.written;
    for (module, block) in written.blocks() {
        if !matches!(block.kind.as_str(), "resource" | "removed") {
            continue;
        }
        destroy_provisioner(context, module, block);
        skipped_provisioner(context, module, block);
        let hazards = facts().hazard.iter();
        for hazard in hazards.filter(|h| h.fixed_in.is_some() || h.on == Occasion::CreateFirst) {
            let Some(place) = latent(context, module, block, hazard) else {
                continue;
            };
            let header = written
                .file(block.header)
                .map(|file| file.locate(block.header));
            if header.is_some_and(|at| from_plan.contains(&(&hazard.check, (at.file, at.line)))) {
                continue;
            }
            context.add(Draft {
                check: &hazard.check,
                severity: Some(Severity::Warning),
                address: qualify(&module.path, &block.address()),
                message: hazard.why.clone(),
                owners: vec![block],
                place: Some(place),
                ..Draft::default()
            });
        }
    }
}

/// The setting that will make a later change to `block` meet `hazard`.
fn latent(context: &Context<'_>, module: &Module, block: &Block, hazard: &Hazard) -> Option<Place> {
    if !covers(&hazard.types, block.label(0)) {
        return None;
    }
    let address = block.address();
    // A setting counts only in the block that has the last word on it.
    let setting = |name: &String| {
        let last = module.argument(&address, name)?;
        block.attribute(name).filter(|own| own.place == last.place)
    };
    match hazard.on {
        Occasion::CreateFirst => {
            let name = setting(hazard.keeps.as_ref()?)?;
            let is_fixed = name.literal.is_string() && module.creates_before_destroy(&address);
            is_fixed.then_some(name.place)
        }
        Occasion::Update => {
            let wait = setting(hazard.when.keys().next()?).filter(|wait| wait.is_true())?;
            let chosen = block.attribute("provider");
            let chosen = chosen.and_then(|provider| provider.references.first()?.parts.first());
            let provider = chosen.map(String::as_str).or(address.split('_').next())?;
            let version = hazard.fixed_in.as_ref()?;
            let is_old = context.provider_is_before(module.root, &module.path, provider, version);
            is_old.then_some(wait.place)
        }
        _ => None,
    }
}

fn destroy_provisioner(context: &mut Context<'_>, module: &Module, block: &Block) {
    let illegal = illegal_references(block);
    if illegal.is_empty() {
        return;
    }
    let obstacle = fix::obstacle(context.written, module, block);
    let remedy = obstacle.as_ref().map(|reason| {
        format!(
            "Move the provisioner to a `terraform_data` resource that holds the value in `input`. \
             `--fix` cannot, because {reason}."
        )
    });
    // Terraform 0.12 only warns.
    let still_loads = context.written.stays_below(module, "0.13.0");
    for (holder, reference) in illegal {
        let subject = match holder.kind.as_str() {
            "connection" => "The connection of a destroy-time provisioner",
            _ => "A destroy-time provisioner",
        };
        context.add(Draft {
            check: "destroy-provisioner",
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
        });
    }
}

fn skipped_provisioner(context: &mut Context<'_>, module: &Module, block: &Block) {
    let provisioner = block.destroy_provisioners().next();
    if let Some(provisioner) = provisioner.filter(|_| module.is_created_first(&block.address())) {
        context.add(Draft {
            check: "skipped-provisioner",
            address: qualify(&module.path, &block.address()),
            message: "Under `create_before_destroy`, its own or a dependent's, Terraform replaces \
                      the resource without running this provisioner."
                .to_owned(),
            owners: vec![block],
            place: Some(provisioner.header),
            ..Draft::default()
        });
    }
}
