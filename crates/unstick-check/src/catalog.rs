//! The checks' descriptions, and what they know of resource types.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use serde::Deserialize;
use serde_json::Value;

use super::Severity;

/// The description of one check.
#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Check {
    /// The name used in reports and suppressions.
    pub id: String,
    /// The usual severity of its findings.
    pub severity: Severity,
    /// The input that it works on.
    pub needs: String,
    /// What it finds, in one sentence.
    pub summary: String,
    /// What to do about a finding.
    pub remedy: String,
}

/// The change that a [`Hazard`] is about.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(super) enum Occasion {
    /// A create, alone or as part of a replacement.
    Create,
    Update,
    /// A delete, alone or as part of a replacement.
    Delete,
    /// A replacement that deletes first.
    DeleteFirst,
    /// A replacement under `create_before_destroy`.
    CreateFirst,
    /// The replacement of a tainted object.
    Tainted,
}

/// A change to certain types that gets stuck. The header of `facts.toml` explains the fields.
#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Hazard {
    pub check: String,
    pub on: Occasion,
    pub types: Vec<String>,
    #[serde(default)]
    pub when: BTreeMap<String, Value>,
    #[serde(default)]
    pub unless: BTreeMap<String, Value>,
    pub keeps: Option<String>,
    #[serde(default)]
    pub within: Vec<String>,
    pub zones: Option<String>,
    pub location: Option<String>,
    #[serde(default)]
    pub held_by: Vec<String>,
    pub fixed_in: Option<String>,
    pub severity: Option<Severity>,
    pub why: String,
    pub remedy: Option<String>,
}

impl Hazard {
    /// The dotted paths of the attributes that it looks at.
    pub fn paths(&self) -> impl Iterator<Item = &String> {
        let named = [&self.keeps, &self.zones, &self.location];
        let tested = self.when.keys().chain(self.unless.keys());
        tested
            .chain(&self.within)
            .chain(named.into_iter().flatten())
    }
}

/// A data source whose result expires.
#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Token {
    pub source: String,
    pub attribute: String,
    pub minutes: i64,
    /// Whether a setting can make it last longer than `minutes`.
    #[serde(default)]
    pub adjustable: bool,
    pub remedy: String,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(super) struct Facts {
    check: Vec<Check>,
    pub hazard: Vec<Hazard>,
    pub token: Vec<Token>,
    pub stable_id: Vec<String>,
    pub opaque_words: Vec<String>,
    pub without_id: Vec<String>,
    pub secret_words: Vec<String>,
    pub harmless_endings: Vec<String>,
}

const DATA: &str = concat!(
    include_str!("data/rewrite.toml"),
    include_str!("data/facts.toml"),
    include_str!("data/checks.toml")
);

pub(super) fn facts() -> &'static Facts {
    // The test below keeps the data well formed.
    static FACTS: LazyLock<Facts> =
        LazyLock::new(|| toml::from_str(DATA).unwrap_or_default());
    &FACTS
}

/// Every check.
pub fn catalog() -> &'static [Check] {
    &facts().check
}

pub(super) fn find(id: &str) -> Option<&'static Check> {
    catalog().iter().find(|check| check.id == id)
}

pub(super) fn ids() -> String {
    let ids: Vec<_> = catalog().iter().map(|check| check.id.as_str()).collect();
    ids.join(", ")
}

/// Whether `types`, in which a final `*` stands for any ending, has `name`.
pub(super) fn covers(types: &[String], name: &str) -> bool {
    types.iter().any(|listed| match listed.strip_suffix('*') {
        Some(prefix) => name.starts_with(prefix),
        None => listed == name,
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_data_parses_and_every_hazard_belongs_to_a_check() {
        let facts: Facts = toml::from_str(DATA).unwrap();
        for hazard in &facts.hazard {
            assert!(find(&hazard.check).is_some(), "{}", hazard.check);
        }
    }
}
