//! Compares the inputs of two previews of one resource.

use std::collections::BTreeSet;

use serde_json::Value;
use unstick_core::secrets::is_credential_name;

/// What a preview shows in place of a value that is not known yet.
const UNKNOWN: &str = "04da6b54-80e4-46f7-96ec-b56ff0331ba9";
/// The fewest hex digits that auto-naming appends. Kubernetes appends one more.
const SUFFIX: usize = 7;
const LONGEST_NAME: usize = 255;

/// The names of the resources that are to be created. Each run draws new suffixes for them.
#[derive(Default)]
pub(crate) struct AutoNames(BTreeSet<Vec<u8>>);

impl AutoNames {
    pub fn add(&mut self, urn: &str) {
        let name = urn.splitn(4, "::").last().unwrap_or_default();
        self.0.insert(name.to_ascii_lowercase().into_bytes());
    }

    /// The names of the inputs in which `new` goes beyond `approved`.
    pub fn differences<'a>(&self, approved: &'a Value, new: &'a Value) -> Vec<&'a str> {
        let objects = [approved, new].into_iter().filter_map(Value::as_object);
        let names: BTreeSet<_> = objects.flat_map(|it| it.keys()).collect();
        let differs = |name: &&str| !self.allows(field(approved, name), field(new, name));
        names
            .into_iter()
            .map(String::as_str)
            .filter(differs)
            .collect()
    }

    fn allows(&self, approved: &Value, new: &Value) -> bool {
        match (approved, new) {
            _ if approved == UNKNOWN || approved == new => true,
            (Value::Object(_), Value::Object(_)) => self.differences(approved, new).is_empty(),
            (Value::Array(old), Value::Array(new)) => {
                old.len() == new.len() && old.iter().zip(new).all(|(a, b)| self.allows(a, b))
            }
            (Value::String(old), Value::String(new)) => {
                self.differ_only_in_suffixes(old.as_bytes(), new.as_bytes())
            }
            _ => false,
        }
    }

    fn differ_only_in_suffixes(&self, old: &[u8], new: &[u8]) -> bool {
        let is_hex = |at: usize| {
            let digit = |text: &[u8]| matches!(text.get(at), Some(b'0'..=b'9' | b'a'..=b'f'));
            digit(old) && digit(new)
        };
        let in_suffix = |at: usize| {
            (at.saturating_sub(SUFFIX)..=at).any(|start| {
                (start..(start + SUFFIX).max(at + 1)).all(is_hex)
                    && old.get(..start).is_some_and(|lead| self.ends_in_name(lead))
            })
        };
        old.len() == new.len()
            && (0..old.len()).all(|at| old.get(at) == new.get(at) || in_suffix(at))
    }

    fn ends_in_name(&self, text: &[u8]) -> bool {
        let text = text.strip_suffix(b"-").unwrap_or(text);
        let (_, end) = text.split_at(text.len().saturating_sub(LONGEST_NAME));
        let end = end.to_ascii_lowercase();
        (0..end.len()).any(|from| {
            let (lead, name) = end.split_at(from);
            !lead.last().is_some_and(u8::is_ascii_alphanumeric) && self.0.contains(name)
        })
    }
}

pub(crate) fn field<'a>(value: &'a Value, name: &str) -> &'a Value {
    value.get(name).unwrap_or(&Value::Null)
}

/// Whether a provider's input `name` has changed only in its credentials, and so still points at
/// the same account or cluster.
pub(crate) fn only_credentials_differ(name: &str, approved: &Value, new: &Value) -> bool {
    match (field(approved, name), field(new, name)) {
        (Value::String(old), Value::String(new)) if name.eq_ignore_ascii_case("kubeconfig") => {
            without_credentials(old) == without_credentials(new)
        }
        _ => is_credential_name(name),
    }
}

/// The lines of a kubeconfig, in YAML or JSON, that can say which cluster is meant.
fn without_credentials(kubeconfig: &str) -> Vec<String> {
    let json = serde_json::from_str::<Value>(kubeconfig).map(|json| format!("{json:#}"));
    let is_login = |line: &&str| {
        let (key, value) = line.split_once(": ").unwrap_or_default();
        let key = key.trim_matches([' ', '"']);
        let renewed = ["client-key-data", "expiry"];
        (is_credential_name(key) || renewed.contains(&key)) && !value.contains(": ")
    };
    let lines = json.as_deref().unwrap_or(kubeconfig).lines();
    lines
        .filter(|line| !is_login(line))
        .map(String::from)
        .collect()
}
