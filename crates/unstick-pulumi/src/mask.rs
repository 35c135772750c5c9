//! Takes known values out of text, for a provider that is not told which of them are secret.

use serde_json::Value;
use unstick_core::secrets::Secrets;

/// `text` with `<name>` in place of each string in the named values, unless `is_public` says so.
pub(crate) fn mask<'a>(
    text: &str,
    values: impl IntoIterator<Item = (&'a String, &'a Value)>,
    is_public: impl Fn(&str) -> bool,
) -> String {
    let mut secrets = Secrets::default();
    for (name, value) in values {
        for private in strings(value).into_iter().filter(|it| !is_public(it)) {
            secrets.add_labelled(private, &format!("<{name}>"));
        }
    }
    secrets.mask(text)
}

fn strings(value: &Value) -> Vec<&str> {
    match value {
        Value::String(text) => vec![text],
        Value::Array(items) => items.iter().flat_map(strings).collect(),
        Value::Object(fields) => fields.values().flat_map(strings).collect(),
        _ => Vec::new(),
    }
}
