//! Comparisons between a resource's values.

use serde_json::{Map, Value};

/// JSON pointers to the values that differ between `old` and `new`.
pub fn changed_paths(old: &Value, new: &Value) -> Vec<String> {
    let mut found = Vec::new();
    add_changes(old, new, "", &mut found);
    found
}

fn add_changes(old: &Value, new: &Value, at: &str, found: &mut Vec<String>) {
    match (old, new) {
        _ if old == new => {}
        (Value::Object(old), Value::Object(new)) => {
            let added = new.keys().filter(|key| !old.contains_key(*key));
            for key in old.keys().chain(added) {
                let [old, new] = [old, new].map(|side| side.get(key).unwrap_or(&Value::Null));
                add_changes(old, new, &pointer_to(at, key), found);
            }
        }
        (Value::Array(old), Value::Array(new)) if old.len() == new.len() => {
            for (index, (old, new)) in old.iter().zip(new).enumerate() {
                add_changes(old, new, &format!("{at}/{index}"), found);
            }
        }
        _ => found.push(at.to_owned()),
    }
}

pub(super) fn pointer_to(parent: &str, key: &str) -> String {
    format!("{parent}/{}", key.replace('~', "~0").replace('/', "~1"))
}

/// The value at a JSON pointer, or null.
pub fn pointed<'a>(value: &'a Value, pointer: &str) -> &'a Value {
    value.pointer(pointer).unwrap_or(&Value::Null)
}

/// The top-level attribute that a JSON pointer leads into.
pub fn attribute_of(pointer: &str) -> &str {
    pointer.split('/').nth(1).unwrap_or_default()
}

/// Whether an attribute only says how long the provider waits, so that no cloud has it.
pub fn is_wait_setting(name: &str) -> bool {
    matches!(name, "timeout" | "timeouts" | "wait") || name.starts_with("wait_")
}

/// Whether the name of the `value` at `pointer` says that, if no read shows it, it only tells the
/// provider how to behave. Any other may stand for a step, as `auto_accept` does.
pub fn is_local_setting(pointer: &str, value: &Value) -> bool {
    const OF_SWITCHES: &str =
        "allow bypass delete force ignore immediately overwrite purge replace retain skip";
    const OF_ANY: &str = "deletion destroy final";
    let name = attribute_of(pointer);
    let has = |words: &str| {
        words
            .split(' ')
            .any(|it| name.split('_').any(|own| own == it))
    };
    let is_local = has(OF_ANY)
        || name.starts_with("recovery_window")
        || (value.is_boolean() && has(OF_SWITCHES));
    is_local && !has("create")
}

/// Whether the values ask the provider to wait for the resource to be healthy.
pub fn asks_to_wait(values: &Value) -> bool {
    let mut attributes = values.as_object().into_iter().flatten();
    attributes.any(|(name, value)| {
        is_wait_setting(name) && name.starts_with("wait") && !value.is_string() && !is_blank(value)
    })
}

/// The value at a dotted path such as `status.0.is_stable`.
pub fn at<'a>(value: &'a Value, path: &str) -> Option<&'a Value> {
    path.split('.').try_fold(value, |value, step| match value {
        Value::Array(items) => items.get(step.parse::<usize>().ok()?),
        _ => value.get(step),
    })
}

/// The string, number or boolean at a dotted path, unless it is empty.
pub fn text_at(value: &Value, path: &str) -> Option<String> {
    match at(value, path)? {
        Value::String(text) => Some(text.clone()).filter(|text| !text.is_empty()),
        scalar @ (Value::Number(_) | Value::Bool(_)) => Some(scalar.to_string()),
        _ => None,
    }
}

/// Every string within `value`.
pub fn strings_in(value: &Value) -> Vec<&str> {
    match value {
        Value::String(text) => vec![text],
        Value::Array(items) => items.iter().flat_map(strings_in).collect(),
        Value::Object(fields) => fields.values().flat_map(strings_in).collect(),
        _ => Vec::new(),
    }
}

/// How often `word` stands in `text` other than as a part of a longer name.
pub fn mentions(text: &str, word: &str) -> usize {
    let joins = |it: char| it.is_alphanumeric() || "-_".contains(it);
    let stands_alone = |&(at, _): &(usize, &str)| {
        let (before, after) = (text.get(..at), text.get(at + word.len()..));
        !before.is_some_and(|it| it.ends_with(joins))
            && !after.is_some_and(|it| it.starts_with(joins))
    };
    text.match_indices(word).filter(stands_alone).count()
}

/// The letters and digits of `text`, in lower case.
pub fn squashed(text: &str) -> String {
    let letters = text.chars().filter(char::is_ascii_alphanumeric);
    letters.map(|it| it.to_ascii_lowercase()).collect()
}

/// Whether a value says nothing. The SDK does not tell null from a type's zero value.
pub fn is_blank(value: &Value) -> bool {
    match value {
        Value::Null => true,
        Value::Bool(flag) => !flag,
        Value::Number(number) => number.as_f64() == Some(0.0),
        Value::String(text) => text.is_empty(),
        Value::Array(items) => items.is_empty(),
        Value::Object(fields) => fields.values().all(is_blank),
    }
}

/// Text that changes when a value at one of `pointers` does.
pub fn fingerprint(value: &Value, pointers: &[String]) -> String {
    let said = |pointer: &String| {
        value
            .pointer(pointer)
            .filter(|found| !is_blank(found))
            .cloned()
    };
    let values = pointers
        .iter()
        .map(|pointer| said(pointer).unwrap_or_default());
    values.collect::<Value>().to_string()
}

/// Whether `found` has everything that `wanted` sets. It may have more.
pub fn satisfies(found: &Value, wanted: &Value) -> bool {
    match (found, wanted) {
        (_, Value::Null) => true,
        (_, Value::Object(wanted)) => has_fields(found, wanted),
        (_, Value::Array(wanted)) if wanted.is_empty() => true,
        // Sets arrive in any order.
        (Value::Array(found), Value::Array(wanted)) => {
            let present = |wanted| found.iter().any(|found| satisfies(found, wanted));
            found.len() == wanted.len() && wanted.iter().all(present)
        }
        (Value::String(found), Value::String(wanted)) => same_text(found, wanted),
        _ => found == wanted || (is_blank(found) && is_blank(wanted)),
    }
}

/// Whether `found` is what an update that set `wanted` leaves. Unlike a setting that was left
/// out of a create, a value that was emptied must be empty.
pub fn shows(found: &Value, wanted: &Value) -> bool {
    if is_blank(wanted) {
        is_blank(found)
    } else {
        satisfies(found, wanted)
    }
}

fn has_fields(found: &Value, wanted: &Map<String, Value>) -> bool {
    let has = |(key, wanted)| satisfies(found.get::<&String>(key).unwrap_or(&Value::Null), wanted);
    wanted.iter().all(has)
}

/// Clouds give a reference back as a longer or shorter link, and a JSON document respaced.
fn same_text(one: &str, other: &str) -> bool {
    let links_to = |link: &str, name: &str| {
        let start = link.strip_suffix(name).filter(|start| start.ends_with('/'));
        !name.is_empty()
            && start
                .is_some_and(|start| start.contains("projects/") || name.starts_with("projects/"))
    };
    let document = |text| serde_json::from_str::<Map<String, Value>>(text).ok();
    one == other
        || links_to(one, other)
        || links_to(other, one)
        || document(one).is_some_and(|one| Some(one) == document(other))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_match_needs_every_value_that_was_set() {
        let wanted = json!({"size": 2, "note": null, "ports": [80, 443], "tags": {"team": "a"}});
        let found = json!({"size": 2, "note": "x", "ports": [443, 80], "tags": {"team": "a", "by": "cloud"}});
        assert!(satisfies(&found, &wanted));
        for (key, other) in [
            ("size", json!(3)),
            ("ports", json!([80, 443, 22])),
            ("tags", Value::Null),
        ] {
            let mut found = found.clone();
            found[key] = other;
            assert!(!satisfies(&found, &wanted), "{key}");
        }
    }

    #[test]
    fn links_and_documents_match_in_any_spelling() {
        assert!(same_text(
            "https://example.com/v1/projects/p/networks/n",
            "n"
        ));
        assert!(same_text(
            "https://example.com/v1/projects/p/networks/n",
            "projects/p/networks/n"
        ));
        assert!(same_text("{\"a\": 1}", "{\"a\":1}"));
        assert!(!same_text("projects/p/networks/main", "n"));
        assert!(!same_text("theirs/nginx", "nginx"));
    }

    #[test]
    fn only_a_name_makes_a_setting_local() {
        let is_local = |name: &str| is_local_setting(&format!("/{name}"), &json!(true));
        for name in [
            "skip_destroy",
            "force_delete",
            "apply_immediately",
            "user_data_replace_on_change",
        ] {
            assert!(is_local(name), "{name}");
        }
        for name in ["auto_accept", "delete_default_routes_on_create", "allowed"] {
            assert!(!is_local(name), "{name}");
        }
    }

    #[test]
    fn a_list_that_was_emptied_must_read_back_empty() {
        assert!(!shows(&json!([80]), &json!([])));
        assert!(!shows(&json!({"a": "b"}), &json!({})));
        assert!(shows(&Value::Null, &json!([])));
    }
}
