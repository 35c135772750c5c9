//! The user's limits on retrying.

use std::collections::BTreeMap;

use serde::Deserialize;
use unstick_core::Kind;
use unstick_core::operation::{Operation, OperationError, Spec};

/// How long errors are retried.
#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Limits {
    /// Seconds for which one resource's errors are retried in all.
    pub timeout: Option<f64>,
    /// Seconds to keep retrying each kind of error, in place of the defaults.
    pub patience: BTreeMap<Kind, f64>,
    /// Seeds the jitter.
    pub seed: u32,
}

impl Limits {
    pub(crate) fn validate(&self) -> Result<(), OperationError> {
        Operation::new(self.spec()).map(drop)
    }

    pub(crate) fn spec(&self) -> Spec {
        Spec {
            timeout: self.timeout,
            patience: self.patience.clone(),
            seed: self.seed,
            ..Spec::default()
        }
    }
}
