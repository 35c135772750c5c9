//! The `[check]` table.

use std::collections::BTreeMap;
use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

/// The `[check]` table of `unstick.toml`.
#[derive(Debug, Clone, Default, PartialEq, Eq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct CheckOptions {
    /// The ids of checks that are off everywhere.
    pub ignore: Vec<String>,
    /// For a check's id, the addresses or paths at and beneath which it is off.
    pub ignore_at: BTreeMap<String, Vec<String>>,
    /// The least severity that fails the run.
    pub fail_on: Severity,
}

/// What a caller lays over the [`CheckOptions`] of `unstick.toml`.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "typescript", derive(tsify::Tsify))]
#[serde(default, deny_unknown_fields)]
pub struct CheckOverrides {
    /// More checks that are off everywhere.
    pub ignore: Vec<String>,
    /// More places at which a check is off.
    pub ignore_at: BTreeMap<String, Vec<String>>,
    /// Takes the place of the file's.
    pub fail_on: Option<Severity>,
}

impl CheckOptions {
    /// Lays `overrides` over these options.
    pub fn overlay(&mut self, overrides: CheckOverrides) {
        self.ignore.extend(overrides.ignore);
        for (id, mut places) in overrides.ignore_at {
            places.extend(self.ignore_at.get(&id).into_iter().flatten().cloned());
            self.ignore_at.insert(id, places);
        }
        self.fail_on = overrides.fail_on.unwrap_or(self.fail_on);
    }
}

/// How sure a finding is.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[cfg_attr(feature = "typescript", derive(tsify::Tsify))]
#[serde(rename_all = "lowercase")]
pub enum Severity {
    /// It commonly gets stuck, but that turns on something that the input does not show.
    #[default]
    Warning,
    /// The input shows that it will fail.
    Error,
}

impl fmt::Display for Severity {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Warning => "warning",
            Self::Error => "error",
        })
    }
}

impl FromStr for Severity {
    type Err = String;

    fn from_str(given: &str) -> Result<Self, String> {
        match given.to_ascii_lowercase().as_str() {
            "warning" => Ok(Self::Warning),
            "error" => Ok(Self::Error),
            _ => Err(format!("expected warning or error, not {given:?}")),
        }
    }
}
