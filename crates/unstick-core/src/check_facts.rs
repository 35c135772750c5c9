//! What `unstick check` knows of resource types: a pack's `[[check.*]]` tables.

use std::collections::BTreeMap;

use serde::Deserialize;
use serde_json::Value;

use crate::config::Severity;

/// The `check` table of one pack.
#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct CheckFacts {
    pub hazard: Vec<Hazard>,
    pub token: Vec<ExpiringToken>,
    pub fix: Vec<FixFacts>,
}

/// Names of types, in which a final `*` stands for any ending.
#[derive(Debug, Clone, Default, Deserialize)]
pub struct TypeList(Vec<String>);

impl TypeList {
    /// Whether the list has `name`.
    pub fn covers(&self, name: &str) -> bool {
        self.0.iter().any(|listed| match listed.strip_suffix('*') {
            Some(prefix) => name.starts_with(prefix),
            None => listed == name,
        })
    }

    /// Whether the list has nothing.
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }
}

/// The checks that take their findings from [`Hazard`]s. Each is named as its check is.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[expect(missing_docs, reason = "each check describes itself")]
pub enum HazardKind {
    TaintedPending,
    PartialCreate,
    WaitForHealth,
    OutsideDependents,
    DeletionProtection,
    NonEmptyContainer,
    NameCollision,
    NameStillHeld,
    ReplacedInUse,
    FinalSnapshot,
}

/// The change that a [`Hazard`] is about.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Occasion {
    /// A create, alone or as part of a replacement.
    Create,
    /// An update in place.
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

/// A change to certain types that gets stuck. Attributes are dotted paths.
#[derive(Debug, Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Hazard {
    /// The check that reports it.
    pub check: HazardKind,
    /// The change.
    pub on: Occasion,
    /// The types.
    pub types: TypeList,
    /// Every attribute must have this value. `false` also stands for null and "".
    #[serde(default)]
    pub when: BTreeMap<String, Value>,
    /// No attribute may have this value.
    #[serde(default)]
    pub unless: BTreeMap<String, Value>,
    /// This attribute must be set, and a replacement must leave it the same.
    pub keeps: Option<String>,
    /// The scope in which that name is unique, which a replacement must leave the same.
    #[serde(default)]
    pub within: Vec<String>,
    /// This list must have several entries, or have none while `location` is a Google region.
    pub zones: Option<String>,
    /// The attribute that has the region or the zone.
    pub location: Option<String>,
    /// A resource of one of these types must stay in place.
    #[serde(default)]
    pub held_by: TypeList,
    /// The provider must be locked or constrained to a version before this.
    pub fixed_in: Option<String>,
    /// Takes the place of the check's own.
    pub severity: Option<Severity>,
    /// The finding's message.
    pub why: String,
    /// Takes the place of the check's own.
    pub remedy: Option<String>,
}

impl Hazard {
    /// The attributes that it looks at.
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
pub struct ExpiringToken {
    /// The data source's type.
    pub source: String,
    /// The attribute that has the token.
    pub attribute: String,
    /// How long the token lasts.
    pub minutes: i64,
    /// Whether a setting can make it last longer.
    #[serde(default)]
    pub adjustable: bool,
    /// What to use instead.
    pub remedy: String,
}

/// What the rewrite of a destroy-time provisioner may rely on.
#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct FixFacts {
    pub types: TypeList,
    pub stable_id: Option<bool>,
    #[serde(default)]
    pub not_sensitive: Vec<String>,
}
