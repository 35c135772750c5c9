//! A plan, read as a stream and reduced to what the checks need. It keeps no attribute's value
//! but a resource's state, so no other can reach a report.

mod change;
mod margin;
mod outline;
mod reader;
mod scan;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::OnceLock;

pub(super) use change::{ChangeAction, PlannedChange};
pub use reader::PlanFactsReader;

use super::{ModuleTree, Provisioned};
use unstick_hcl::without_keys;

/// What the checks need of a plan.
#[derive(Debug, Default)]
pub struct PlanFacts {
    /// Every change to a managed resource.
    pub(super) changes: Vec<PlannedChange>,
    pub(super) resources: usize,
    /// The types of the resources that exist and stay.
    pub(super) surviving: BTreeSet<String>,
    /// The data sources that are not read until the apply.
    pub(super) deferred: BTreeSet<String>,
    /// The plan's own account of the configuration, which has no locals, lines or `lifecycle`.
    pub(super) outline: ModuleTree,
    /// The provider of each resource block whose type does not imply it.
    pub(super) provider_keys: BTreeMap<String, String>,
    /// When it was made, in seconds since the Unix epoch.
    pub(super) made: Option<i64>,
    pub(super) errored: bool,
    effects: OnceLock<Effects>,
}

/// What the changes come to for whole blocks and providers. Few configurations need it.
#[derive(Debug, Default)]
struct Effects {
    /// The blocks that lose an object, and how.
    removed: BTreeMap<String, ChangeAction>,
    /// The keys of the providers that have a change to make.
    busy: BTreeSet<String>,
}

impl PlanFacts {
    /// The resources that have provisioners, in remote modules too.
    pub fn provisioned(&self) -> Vec<Provisioned> {
        self.outline.provisioned()
    }

    /// How the block at `address` loses an object, if it does.
    pub(super) fn removal_of(&self, address: &str) -> Option<ChangeAction> {
        self.effects().removed.get(address).copied()
    }

    /// Whether the provider with this key has a change to make.
    pub(super) fn uses_provider(&self, key: &str) -> bool {
        self.effects().busy.contains(key)
    }

    fn effects(&self) -> &Effects {
        self.effects.get_or_init(|| {
            let mut effects = Effects::default();
            for change in &self.changes {
                let block = without_keys(&change.address);
                let key = self.provider_keys.get(&block).map(String::as_str);
                let key = key.or(change.resource_type.split('_').next());
                effects.busy.extend(key.map(str::to_owned));
                if change.action.deletes() && !change.deposed {
                    effects.removed.insert(block, change.action);
                }
            }
            effects
        })
    }
}

fn text(json: &[u8]) -> String {
    serde_json::from_slice(json).unwrap_or_default()
}
