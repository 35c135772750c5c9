//! Checks of the changes in a plan.

use std::collections::BTreeSet;

use unstick_core::{Decision, Intent, Phase, Rules};

use super::{Context, Draft};
use crate::Severity;
use crate::catalog::{Occasion, covers};
use crate::configuration::Block;
use crate::plan::{Action, Change, Hit, Plan, without_keys};

pub fn check(context: &mut Context<'_>, plan: &Plan, rules: &Rules) {
    if plan.errored {
        context.add(Draft {
            check: "errored-plan",
            message: "Planning failed, so this plan is incomplete and cannot be applied.".into(),
            ..Draft::default()
        });
    }
    // Every instance of a subnet would get the same advice, so a block gets it once.
    let mut advised = BTreeSet::new();
    for change in &plan.changes {
        if change.hits.is_empty() && change.state.is_none() && !change.tainted {
            continue;
        }
        let block_address = without_keys(&change.address);
        let (path, local) = split(&block_address);
        let module = context.written.module_at(0, &path);
        let block = module.and_then(|module| module.declarations(&local).next());
        let mut drafts = Vec::new();
        drafts.extend(refused_state(change, rules));
        drafts.extend(tainted_pending(change, rules));
        drafts.extend(block.and_then(|block| skipped_provisioner(change, block)));
        let hits = change.hits.iter();
        drafts.extend(hits.filter_map(|hit| hazard(context, plan, &path, change, hit, rules)));
        drafts.dedup_by_key(|draft| draft.check);
        for mut draft in drafts {
            let once = draft.check == "outside-dependents";
            if once && advised.contains(&block_address) {
                continue;
            }
            draft.address.clone_from(&change.address);
            draft.owners.extend(block);
            if change.deposed {
                draft.message += " This is a deposed object, left by an earlier replacement.";
            }
            if context.add(draft) && once {
                advised.insert(block_address.clone());
            }
        }
    }
}

/// The calls in a block's address, and the rest.
fn split(mut address: &str) -> (Vec<String>, String) {
    let mut path = Vec::new();
    while let Some((call, rest)) = address
        .strip_prefix("module.")
        .and_then(|a| a.split_once('.'))
    {
        path.push(call.to_owned());
        address = rest;
    }
    (path, address.to_owned())
}

fn state_phrase(change: &Change, state: &str) -> String {
    if change.state_is_secret {
        "Its recorded state".to_owned()
    } else {
        format!("Its recorded state, {},", state.escape_debug())
    }
}

fn refused_state(change: &Change, rules: &Rules) -> Option<Draft<'static>> {
    let state = change.state.as_deref()?;
    let intent = match change.action {
        Action::Update => Intent::Update,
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
    let words = [state_phrase(change, state), why];
    let words: Vec<_> = words.iter().map(String::as_str).chain(note).collect();
    Some(Draft {
        check: "refused-state",
        severity: (!sure || !verdict.listed).then_some(Severity::Warning),
        message: words.join(" "),
        ..Draft::default()
    })
}

fn tainted_pending(change: &Change, rules: &Rules) -> Option<Draft<'static>> {
    if !change.tainted {
        return None;
    }
    let why = if let Some(state) = &change.state {
        let verdict = rules.decide(&change.resource_type, state, Intent::Use);
        let sign = match verdict.phase {
            Phase::Ready => "shows that its create has finished since.",
            Phase::Changing => "shows that it is still on its way.",
            Phase::Failed if verdict.refills => "clears by itself if a stockout caused it.",
            _ => return None,
        };
        format!("{} {sign}", state_phrase(change, state))
    } else if let Some(hit) = change
        .hits
        .iter()
        .find(|h| h.hazard.on == Occasion::Tainted)
    {
        hit.hazard.why.clone()
    } else {
        rules.resource(&change.resource_type)?;
        "A create that timed out or met a stockout often finishes by itself later.".to_owned()
    };
    Some(Draft {
        check: "tainted-pending",
        message: format!("It is tainted, so this plan destroys it and starts again. {why}"),
        ..Draft::default()
    })
}

fn skipped_provisioner(change: &Change, block: &Block) -> Option<Draft<'static>> {
    let provisioner = block
        .destroy_provisioners()
        .next()
        .filter(|_| change.tainted)?;
    Some(Draft {
        check: "skipped-provisioner",
        message: "It is tainted, so Terraform destroys it without running this provisioner.".into(),
        place: Some(provisioner.header),
        ..Draft::default()
    })
}

fn hazard(
    context: &Context<'_>,
    plan: &Plan,
    path: &[String],
    change: &Change,
    &Hit { hazard, unsure }: &Hit,
    rules: &Rules,
) -> Option<Draft<'static>> {
    let is_held = || plan.surviving.iter().any(|t| covers(&hazard.held_by, t));
    if hazard.on == Occasion::Tainted || !hazard.held_by.is_empty() && !is_held() {
        return None;
    }
    let mut severity = unsure.then_some(Severity::Warning).or(hazard.severity);
    let mut message = hazard.why.clone();
    if let Some(version) = &hazard.fixed_in {
        if !context.provider_is_before(0, path, change.provider(), version) {
            return None;
        }
        let phase = |state| {
            rules
                .decide(&change.resource_type, state, Intent::Use)
                .phase
        };
        if change
            .state
            .as_deref()
            .is_some_and(|s| phase(s) != Phase::Ready)
        {
            severity = Some(Severity::Error);
            message += " It is recorded as not stable now.";
        }
    }
    Some(Draft {
        check: &hazard.check,
        severity,
        message,
        remedy: hazard.remedy.clone(),
        ..Draft::default()
    })
}
