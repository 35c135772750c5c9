//! A plan, read as a stream and reduced to what the checks need. It keeps no attribute's value
//! but a resource's state, so no other can reach a report.

mod change;
mod outline;
mod reader;
mod scan;

use std::collections::{BTreeMap, BTreeSet};

pub(super) use change::{Action, Change, Hit};
pub use reader::PlanReader;

use super::{Configuration, Provisioned};
pub(super) use unstick_hcl::without_keys;

/// What the checks need of a plan.
#[derive(Debug, Default)]
pub struct Plan {
    /// Every change to a managed resource.
    pub(super) changes: Vec<Change>,
    pub(super) resources: usize,
    /// The types of the resources that exist and stay.
    pub(super) surviving: BTreeSet<String>,
    /// The data sources that are not read until the apply.
    pub(super) deferred: BTreeSet<String>,
    /// The plan's own account of the configuration, which has no locals, lines or `lifecycle`.
    pub(super) outline: Configuration,
    /// The provider of each resource block whose type does not imply it.
    pub(super) provider_keys: BTreeMap<String, String>,
    /// When it was made, in seconds since the Unix epoch.
    pub(super) made: Option<i64>,
    pub(super) errored: bool,
}

impl Plan {
    /// The resources that have provisioners, in remote modules too.
    pub fn provisioned(&self) -> Vec<Provisioned> {
        self.outline.provisioned()
    }
}

fn text(json: &[u8]) -> String {
    serde_json::from_slice(json).unwrap_or_default()
}
