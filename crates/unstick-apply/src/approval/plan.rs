//! The parts of `show -json` that say what a plan will do.

use std::collections::BTreeMap;

use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::Value;
use serde_json::value::RawValue;
use unstick_plugin::identity::{self, Identity};

/// A plan. It may hold secrets, so it has no `Debug`.
#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Plan {
    pub(super) resource_changes: Vec<ResourceChange>,
    pub(super) action_invocations: Vec<IgnoredAny>,
    pub(super) variables: BTreeMap<String, Variable>,
    configuration: PlannedConfiguration,
}

#[derive(Deserialize)]
pub(super) struct Variable {
    /// Kept as text, since a number may have more digits than a float.
    pub value: Option<Box<RawValue>>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct ResourceChange {
    pub address: String,
    pub mode: String,
    #[serde(rename = "type")]
    pub resource_type: String,
    pub deposed: Option<String>,
    pub action_reason: String,
    pub change: Change,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct Change {
    pub actions: Vec<String>,
    pub before: Value,
    pub after: Value,
    pub after_unknown: Value,
    pub before_sensitive: Value,
    pub after_sensitive: Value,
    pub importing: Option<Value>,
}

impl ResourceChange {
    pub fn does(&self, action: &str) -> bool {
        self.change.actions.iter().any(|it| it == action)
    }

    pub fn is_replace(&self) -> bool {
        self.does("create") && self.does("delete")
    }

    pub fn is_tainted(&self) -> bool {
        self.action_reason == "replace_because_tainted"
    }

    /// Whether both act on one object: the same id, with nothing to show that another resource has
    /// taken it, or the same values for a type without ids.
    pub fn has_same_object(&self, other: &Self) -> bool {
        let (ours, theirs) = (&self.change.before, &other.change.before);
        match ours.get("id").filter(|id| !id.is_null()) {
            Some(id) => {
                theirs.get("id") == Some(id)
                    && !matches!(
                        identity::compare(ours, theirs),
                        Identity::Replaced | Identity::Younger
                    )
            }
            None => ours == theirs,
        }
    }
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct PlannedConfiguration {
    root_module: PlannedModule,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct PlannedModule {
    resources: Vec<ResourceBlock>,
    module_calls: BTreeMap<String, ModuleCall>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct ModuleCall {
    module: PlannedModule,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct ResourceBlock {
    address: String,
    pub provisioners: Vec<IgnoredAny>,
    pub expressions: BTreeMap<String, IgnoredAny>,
}

impl Plan {
    /// The names of the root module's variables.
    pub fn variables(&self) -> impl Iterator<Item = &String> {
        self.variables.keys()
    }

    /// The changes to managed resources, by address.
    pub(super) fn into_changes(self) -> BTreeMap<String, Vec<ResourceChange>> {
        let mut changes = BTreeMap::<_, Vec<_>>::new();
        for change in self
            .resource_changes
            .into_iter()
            .filter(|it| it.mode == "managed")
        {
            changes
                .entry(change.address.clone())
                .or_default()
                .push(change);
        }
        changes
    }

    /// The addresses, without instance keys, of the resources, each with its block.
    pub(super) fn blocks(&self) -> Vec<(String, &ResourceBlock)> {
        let mut found = Vec::new();
        let mut modules = vec![(String::new(), &self.configuration.root_module)];
        while let Some((prefix, module)) = modules.pop() {
            let blocks = module.resources.iter();
            found.extend(blocks.map(|block| (format!("{prefix}{}", block.address), block)));
            let calls = module.module_calls.iter();
            modules.extend(
                calls.map(|(name, call)| (format!("{prefix}module.{name}."), &call.module)),
            );
        }
        found
    }
}
