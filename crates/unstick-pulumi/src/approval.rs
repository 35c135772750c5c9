//! Whether a new preview lies within what is left of the first.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::Value;
use unstick_core::Op;

use crate::events::{ChangeKey, CommandOutput, EngineEvent, EngineStep};
use crate::inputs::{AutoNames, field, only_credentials_differ};

/// The steps of the first preview that have not been taken yet.
#[derive(Default)]
pub(crate) struct ApprovedPreview {
    left: BTreeMap<ChangeKey, EngineStep>,
    /// Each provider's inputs. Any of them may be given new credentials.
    providers: BTreeMap<String, Value>,
    /// Partial creates and updates, which an update completes.
    partial: BTreeMap<String, EngineStep>,
    failed_updates: BTreeSet<ChangeKey>,
    names: AutoNames,
}

impl ApprovedPreview {
    pub fn new(preview: &CommandOutput) -> Self {
        let mut approval = Self::default();
        for step in preview.began() {
            if step.is_provider() && step.inputs.is_object() {
                let inputs = step.inputs.clone();
                approval.providers.insert(step.urn.clone(), inputs);
            }
            if step.call() == Some(Op::Create) {
                approval.names.add(&step.urn);
            }
            approval
                .left
                .extend(step.key().map(|key| (key, step.clone())));
        }
        approval
    }

    /// Subtracts what one run did.
    pub fn spend(&mut self, run: &CommandOutput) {
        for event in &run.events {
            let (EngineEvent::Finished { step } | EngineEvent::Failed { step, .. }) = event else {
                continue;
            };
            let Some(key) = step.key() else { continue };
            match (event, key.1) {
                (EngineEvent::Finished { .. }, _) => {
                    self.left.remove(&key);
                    self.partial.remove(&step.urn);
                    self.failed_updates.remove(&key);
                }
                (EngineEvent::Failed { partial: true, .. }, Op::Create | Op::Update) => {
                    self.failed_updates.remove(&key);
                    let approved = self.left.remove(&key);
                    self.partial.extend(approved.map(|it| (key.0, it)));
                }
                (EngineEvent::Failed { partial: false, .. }, Op::Update) => {
                    self.failed_updates.insert(key);
                }
                _ => {}
            }
        }
    }

    /// Whether an update has failed, so that only a fresh read can permit another.
    pub fn needs_a_read(&self) -> bool {
        !self.failed_updates.is_empty()
    }

    /// The URNs whose replacement is still to be created.
    pub fn replacements(&self) -> Vec<String> {
        let left = self
            .left
            .values()
            .filter(|it| it.op == "create-replacement");
        left.map(|it| it.urn.clone()).collect()
    }

    /// Each way in which `preview` departs from the approval, in sentences that name inputs and
    /// never their values.
    pub fn departures(&self, preview: &CommandOutput) -> Vec<String> {
        let (mut found, mut planned) = (Vec::new(), BTreeSet::new());
        for step in preview.began() {
            let Some(key) = step.key() else { continue };
            found.extend(
                self.excess(&key, step)
                    .map(|why| format!("{} {why}", step.urn)),
            );
            planned.insert(key);
        }
        found.extend(self.failed_updates.difference(&planned).map(|(urn, ..)| {
            format!("{urn}: its update failed, yet the new preview leaves it out")
        }));
        found
    }

    fn excess(&self, key: &ChangeKey, new: &EngineStep) -> Option<String> {
        let updates = key.1 == Op::Update;
        if let Some(approved) = self.providers.get(&new.urn).filter(|_| updates) {
            return self.excess_of_inputs(approved, new);
        }
        if let Some(approved) = self.partial.get(&new.urn).filter(|_| updates) {
            return self.excess_of_inputs(&approved.inputs, new);
        }
        let imports = |step: &EngineStep| step.op.starts_with("import");
        let Some(approved) = self.left.get(key).filter(|it| imports(it) == imports(new)) else {
            return Some(format!(
                "has a step ({}) that is not in what is left of the preview",
                new.op
            ));
        };
        if key.1 == Op::Delete {
            return None;
        }
        let moved = |name: &&String| {
            let (was, is) = (field(&approved.before, name), field(&new.before, name));
            was != is
        };
        // A dynamic provider does not say which of its inputs differ.
        let inputs = new.inputs.as_object().filter(|_| new.diffs.is_empty());
        let names = new
            .diffs
            .iter()
            .chain(inputs.into_iter().flat_map(|it| it.keys()));
        let changed: Vec<_> = names.filter(moved).map(String::as_str).collect();
        if updates && !changed.is_empty() {
            return Some(format!(
                "has changed since the preview in {}",
                changed.join(", ")
            ));
        }
        self.excess_of_inputs(&approved.inputs, new)
    }

    fn excess_of_inputs(&self, approved: &Value, new: &EngineStep) -> Option<String> {
        let mut names = self.names.differences(approved, &new.inputs);
        names.retain(|name| {
            !(new.is_provider() && only_credentials_differ(name, approved, &new.inputs))
        });
        (!names.is_empty()).then(|| format!("differs from the preview in {}", names.join(", ")))
    }
}
