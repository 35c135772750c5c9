//! Reduces each entry of `resource_changes` to what the checks need of it.

use std::collections::BTreeMap;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::sync::Arc;

use serde_json::Value;
use unstick_core::Rules;
use unstick_core::check_facts::{Hazard, Occasion};

use super::PlanFacts;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum ChangeAction {
    None,
    Read,
    Create,
    Update,
    Delete,
    DeleteFirst,
    CreateFirst,
}

impl ChangeAction {
    pub fn parse(json: &[u8]) -> Option<Self> {
        let words: Vec<&str> = serde_json::from_slice(json).ok()?;
        Some(match words.as_slice() {
            ["read"] => Self::Read,
            ["create"] | ["create", "forget"] | ["forget", "create"] => Self::Create,
            ["update"] => Self::Update,
            ["delete"] => Self::Delete,
            ["delete", "create"] => Self::DeleteFirst,
            ["create", "delete"] => Self::CreateFirst,
            _ => Self::None,
        })
    }

    pub fn deletes(self) -> bool {
        matches!(self, Self::Delete | Self::DeleteFirst | Self::CreateFirst)
    }
}

/// A hazard that a change's values match.
#[derive(Debug)]
pub struct HazardMatch {
    pub hazard: Arc<Hazard>,
    /// Whether it turns on a value that is not known until the apply.
    pub unsure: bool,
}

/// A change to a managed resource.
#[derive(Debug)]
pub struct PlannedChange {
    /// Its place among the plan's changes, from 1.
    pub position: usize,
    pub address: String,
    pub resource_type: String,
    provider: String,
    pub action: ChangeAction,
    pub tainted: bool,
    pub deposed: bool,
    /// The recorded state, as its lifecycle table spells it.
    pub state: Option<String>,
    /// Whether the plan marks the state as sensitive.
    pub state_is_secret: bool,
    /// For an update of a resource that has a state, whether it changes nothing but tags.
    pub only_tags: bool,
    pub hits: Vec<HazardMatch>,
}

impl PlannedChange {
    /// The subject of a sentence about its `state`, which is left out if it is sensitive.
    pub fn state_phrase(&self, state: &str) -> String {
        if self.state_is_secret {
            "Its recorded state".to_owned()
        } else {
            format!("Its recorded state, {},", state.escape_debug())
        }
    }

    /// The last part of its provider's source address.
    pub fn provider(&self) -> &str {
        let implied = || self.resource_type.split('_').next().unwrap_or_default();
        if self.provider.is_empty() {
            implied()
        } else {
            &self.provider
        }
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Side {
    Before,
    After,
    Sensitive,
}

/// What the checks ask about one type.
#[derive(Debug, Default)]
struct Interest {
    hazards: Vec<Arc<Hazard>>,
    /// Top-level attributes, those that hold the state first.
    attributes: Vec<String>,
    state_attributes: usize,
}

impl Interest {
    fn of(resource_type: &str, rules: &Rules) -> Self {
        let all = rules.hazards().filter(|h| h.types.covers(resource_type));
        let hazards: Vec<_> = all.cloned().map(Arc::new).collect();
        let table = rules.resource(resource_type).into_iter();
        let state = table.flat_map(|table| {
            let flags = table.states.iter().flat_map(|states| states.when.keys());
            table.attribute.iter().chain(flags)
        });
        let top = |path: &String| path.split('.').next().unwrap_or_default().to_owned();
        let mut attributes: Vec<_> = state.map(top).collect();
        let state_attributes = attributes.len();
        attributes.extend(hazards.iter().flat_map(|hazard| hazard.paths()).map(top));
        Self {
            hazards,
            attributes,
            state_attributes,
        }
    }
}

/// The entry being read. Terraform writes the type and actions first, which lets most values be
/// skipped, but a plan that went through another tool may have its keys in any order.
#[derive(Debug, Default)]
pub struct ChangeEntry {
    pub address: String,
    pub provider: String,
    pub is_data: bool,
    pub action: Option<ChangeAction>,
    pub tainted: bool,
    pub deposed: bool,
    resource_type: String,
    interest: Option<usize>,
    values: Vec<(Side, String, Value)>,
    /// The hashes of the attributes other than tags, which cancel out if none changes.
    difference: u64,
}

#[derive(Debug)]
pub struct PlannedChanges {
    rules: Rules,
    types: BTreeMap<String, usize>,
    interests: Vec<Interest>,
    pub entry: ChangeEntry,
}

impl PlannedChanges {
    pub fn new(rules: &Rules) -> Self {
        Self {
            rules: rules.clone(),
            types: BTreeMap::new(),
            interests: Vec::new(),
            entry: ChangeEntry::default(),
        }
    }

    pub fn set_type(&mut self, name: String) {
        let index = self.types.get(&name).copied().unwrap_or_else(|| {
            self.types.insert(name.clone(), self.interests.len());
            self.interests.push(Interest::of(&name, &self.rules));
            self.interests.len() - 1
        });
        self.entry.interest = Some(index);
        self.entry.resource_type = name;
    }

    fn interest(&self) -> Option<&Interest> {
        self.interests.get(self.entry.interest?)
    }

    pub fn wants_values(&self) -> bool {
        !matches!(
            self.entry.action,
            Some(ChangeAction::None | ChangeAction::Read)
        ) && self.interest().is_none_or(|i| !i.attributes.is_empty())
    }

    pub fn wants(&self, key: &[u8]) -> bool {
        self.reads(key) || self.compares()
    }

    fn reads(&self, key: &[u8]) -> bool {
        let listed = |i: &Interest| i.attributes.iter().any(|name| name.as_bytes() == key);
        self.interest().is_none_or(listed)
    }

    fn compares(&self) -> bool {
        self.entry
            .action
            .is_none_or(|action| action == ChangeAction::Update)
            && self.interest().is_none_or(|i| i.state_attributes > 0)
    }

    pub fn keep(&mut self, side: Side, key: &[u8], json: &[u8]) {
        let is_tags = key.ends_with(b"tags") || key.ends_with(b"labels") || key == b"tags_all";
        if side != Side::Sensitive && !is_tags && self.compares() {
            let mut hasher = DefaultHasher::new();
            (key, json).hash(&mut hasher);
            self.entry.difference ^= hasher.finish();
        }
        if self.reads(key) {
            let key = String::from_utf8_lossy(key).into_owned();
            let value = serde_json::from_slice(json).unwrap_or_default();
            self.entry.values.push((side, key, value));
        }
    }

    /// Adds the entry to `plan`, or returns nothing if it lacks an address, a type or actions.
    pub fn close(&mut self, plan: &mut PlanFacts) -> Option<()> {
        let mut entry = std::mem::take(&mut self.entry);
        let interest = self.interests.get(entry.interest?)?;
        let action = entry.action.filter(|_| !entry.address.is_empty())?;
        if entry.is_data {
            plan.deferred.insert(super::without_keys(&entry.address));
            return Some(());
        }
        plan.resources += 1;
        if matches!(action, ChangeAction::None | ChangeAction::Update) {
            plan.surviving.insert(entry.resource_type.clone());
        }
        if action == ChangeAction::None {
            return Some(());
        }
        let [before, after, sensitive] = [Side::Before, Side::After, Side::Sensitive].map(|side| {
            let values = entry.values.extract_if(.., |(of, ..)| *of == side);
            values
                .map(|(_, key, value)| (key, value))
                .collect::<Value>()
        });
        let table = self.rules.resource(&entry.resource_type);
        let mut state_attributes = interest.attributes.iter().take(interest.state_attributes);
        let hazards = interest.hazards.iter();
        let hazards = hazards.filter(|hazard| arises(hazard.on, action, entry.tainted));
        plan.changes.push(PlannedChange {
            position: plan.changes.len() + 1,
            state: table.and_then(|t| t.state_in(&before)).map(str::to_owned),
            state_is_secret: state_attributes.any(|key| sensitive.get(key).is_some_and(is_marked)),
            only_tags: action == ChangeAction::Update && entry.difference == 0,
            hits: hazards.filter_map(|h| hit(h, &before, &after)).collect(),
            address: entry.address,
            resource_type: entry.resource_type,
            provider: entry.provider,
            action,
            tainted: entry.tainted,
            deposed: entry.deposed,
        });
        Some(())
    }
}

fn is_marked(marks: &Value) -> bool {
    match marks {
        Value::Array(items) => items.iter().any(is_marked),
        Value::Object(members) => members.values().any(is_marked),
        other => *other == true,
    }
}

fn arises(occasion: Occasion, action: ChangeAction, tainted: bool) -> bool {
    match occasion {
        Occasion::Create => !matches!(action, ChangeAction::Update | ChangeAction::Delete),
        Occasion::Update => action == ChangeAction::Update,
        Occasion::Delete => action.deletes(),
        Occasion::DeleteFirst => action == ChangeAction::DeleteFirst,
        Occasion::CreateFirst => action == ChangeAction::CreateFirst,
        Occasion::Tainted => tainted,
    }
}

fn at<'a>(values: &'a Value, path: &str) -> Option<&'a Value> {
    path.split('.').try_fold(values, |value, step| match value {
        Value::Array(items) => items.get(step.parse::<usize>().ok()?),
        other => other.get(step),
    })
}

/// Providers record an unset attribute as null, false or "".
fn is_unset(value: &Value) -> bool {
    value.is_null() || *value == false || *value == ""
}

fn same(a: &Value, b: &Value) -> bool {
    a == b || is_unset(a) && is_unset(b)
}

fn hit(hazard: &Arc<Hazard>, before: &Value, after: &Value) -> Option<HazardMatch> {
    // A delete is sent with the recorded values, whatever the configuration says now.
    let planned = matches!(hazard.on, Occasion::Create | Occasion::Update);
    let values = if planned { after } else { before };
    let holds = |(path, wanted): (&String, &Value)| {
        at(values, path).is_some_and(|value| same(value, wanted))
    };
    let kept = |path: &String| {
        at(before, path).is_some_and(|name| !is_unset(name) && at(after, path) == Some(name))
    };
    let mut unsure = false;
    for path in &hazard.within {
        match (at(before, path), at(after, path)) {
            (Some(old), Some(new)) if !same(old, new) => return None,
            (Some(_), None) => unsure = true,
            _ => {}
        }
    }
    let matched = hazard.when.iter().all(holds)
        && !hazard.unless.iter().any(holds)
        && hazard.keeps.as_ref().is_none_or(kept)
        && spans_zones(hazard, after);
    matched.then(|| HazardMatch {
        hazard: Arc::clone(hazard),
        unsure,
    })
}

fn spans_zones(hazard: &Hazard, after: &Value) -> bool {
    let Some(path) = &hazard.zones else {
        return true;
    };
    let zones = at(after, path).and_then(Value::as_array);
    let location = hazard.location.as_ref().and_then(|path| at(after, path));
    // A Google region ends in a digit, and a zone in a letter.
    let is_region = |name: &str| name.ends_with(|c: char| c.is_ascii_digit());
    match zones.map_or(0, Vec::len) {
        0 => location.and_then(Value::as_str).is_some_and(is_region),
        listed => listed > 1,
    }
}
