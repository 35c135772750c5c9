//! A dynamic resource's properties, and unstick's own record among them.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};

/// Inputs or outputs, by name. Secrets among them are unencrypted and unmarked.
pub type Props = Map<String, Value>;

/// The output that holds the [`ResourceRecord`].
pub(crate) const RECORD: &str = "unstick";
/// The property that holds the pickled provider.
pub(crate) const PROVIDER: &str = "__provider";
/// Up to here a float holds every whole number.
const EXACT: f64 = 9_007_199_254_740_992.0;

/// The step that the next run has to finish.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Unfinished {
    Create,
    Update,
    UnverifiedCreate,
    UnverifiedUpdate,
}

/// What unstick keeps in a resource's state.
#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct ResourceRecord {
    /// Which of the stored properties are inputs.
    pub inputs: BTreeSet<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub unfinished: Option<Unfinished>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub pending: Vec<String>,
    /// The inputs that an update may or may not have changed.
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    pub unsettled: BTreeSet<String>,
    /// The token of an unverified create, by which `find` recognises what it made.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub token: Option<String>,
}

impl ResourceRecord {
    /// `None` for the state of another provider.
    pub fn of(olds: &Props) -> Option<Self> {
        Self::deserialize(olds.get(RECORD)?).ok()
    }
}

/// `props` as a provider's author gets them.
pub(crate) fn visible(props: &Props) -> Props {
    let mut props = whole_fields(props);
    props.retain(|name, _| name != RECORD && name != PROVIDER);
    props
}

/// `value` with whole floats turned back into the integers that gRPC made them from, and without
/// null fields, which Pulumi's host drops.
pub(crate) fn whole(value: &Value) -> Value {
    match (value, value.as_f64()) {
        (_, Some(number)) if number.fract() == 0.0 && number.abs() <= EXACT => json!(number as i64),
        (Value::Object(fields), _) => whole_fields(fields).into(),
        (Value::Array(items), _) => items.iter().map(whole).collect(),
        _ => value.clone(),
    }
}

fn whole_fields(fields: &Props) -> Props {
    let set = fields.iter().filter(|(_, value)| !value.is_null());
    set.map(|(name, value)| (name.clone(), whole(value)))
        .collect()
}

/// Those of `names` whose values differ. A null counts as a missing value.
pub(crate) fn differing<'a>(
    names: impl IntoIterator<Item = &'a String>,
    one: &Props,
    other: &Props,
) -> BTreeSet<String> {
    let differs = |name: &&String| {
        one.get(*name).unwrap_or(&Value::Null) != other.get(*name).unwrap_or(&Value::Null)
    };
    names.into_iter().filter(differs).cloned().collect()
}

/// The key and value that mark a secret on the wire and in events, for every SDK.
const SECRET: (&str, &str) = (
    "4dabf18193072939515e22adb298388d",
    "1b47061264138c4ac30d75fd1eb44270",
);

pub(crate) fn as_secret(value: &Value) -> Value {
    json!({SECRET.0: SECRET.1, "value": value})
}

pub(crate) fn holds_a_secret(value: &Value) -> bool {
    match value {
        Value::Object(fields) => {
            fields.get(SECRET.0).is_some_and(|mark| mark == SECRET.1)
                || fields.values().any(holds_a_secret)
        }
        Value::Array(items) => items.iter().any(holds_a_secret),
        _ => false,
    }
}
