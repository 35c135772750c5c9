//! Values that are known to be secret, so that they can be hidden wherever they turn up.

mod redact;

use std::collections::BTreeSet;

use base64::Engine;
use base64::prelude::BASE64_STANDARD_NO_PAD;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::Value;

pub use redact::{HIDDEN, is_secret_name, redact};

/// Anything shorter is part of too many other words.
const SHORTEST: usize = 4;
/// The same for one line or word of a secret, or for its encoding.
const SHORTEST_PIECE: usize = 8;
const RESERVED: &AsciiSet = &NON_ALPHANUMERIC
    .remove(b'-')
    .remove(b'_')
    .remove(b'.')
    .remove(b'~');

/// Each secret as it may be written: plain, quoted, in base64, in hex or in a URL.
#[derive(Default)]
pub struct Secrets {
    /// In lower case, as a cloud may give a name back.
    forms: BTreeSet<String>,
    /// Those whose forms have been added.
    known: BTreeSet<String>,
}

impl Secrets {
    /// Takes every string and number in `value` for secret.
    pub fn add(&mut self, value: &Value) {
        match value {
            Value::String(text) => self.add_text(text),
            Value::Number(number) => self.add_form(&number.to_string(), SHORTEST),
            Value::Array(items) => items.iter().for_each(|item| self.add(item)),
            Value::Object(fields) => fields.values().for_each(|item| self.add(item)),
            Value::Null | Value::Bool(_) => {}
        }
    }

    /// Takes for secret what `value` has, at any depth, under a name such as `token`.
    pub fn add_named(&mut self, value: &Value) {
        match value {
            Value::Array(items) => items.iter().for_each(|item| self.add_named(item)),
            Value::Object(fields) => {
                for (name, item) in fields {
                    let is_secret =
                        is_secret_name(name) || name.to_lowercase().ends_with("credentials");
                    match item.as_str() {
                        Some(text) if is_secret => self.add_text(text),
                        _ => self.add_named(item),
                    }
                }
            }
            _ => {}
        }
    }

    /// Takes in what a state file marks as sensitive.
    pub fn add_state(&mut self, json: &[u8]) {
        let state: Value = serde_json::from_slice(json).unwrap_or_default();
        for instance in items(&state, "resources").flat_map(|it| items(it, "instances")) {
            let attributes = instance.get("attributes").unwrap_or(&Value::Null);
            for path in items(instance, "sensitive_attributes").filter_map(Value::as_array) {
                let found = path.iter().try_fold(attributes, step_into);
                found.inspect(|it| self.add(untyped(it)));
            }
        }
        let outputs = state.get("outputs").and_then(Value::as_object);
        for output in outputs.into_iter().flat_map(|all| all.values()) {
            if output.get("sensitive").is_some_and(|it| it == true) {
                output.get("value").inspect(|it| self.add(it));
            }
        }
    }

    fn add_text(&mut self, text: &str) {
        let text = text.trim();
        if text.len() < SHORTEST || !self.known.insert(text.to_owned()) {
            return;
        }
        self.add_form(text, SHORTEST);
        match serde_json::from_str(text) {
            Ok(document @ Value::Object(_)) => self.add_named(&document),
            _ => {
                // A script or a manifest has plain words, which unstick's own sentences have too.
                let is_odd = |word: &&str| !word.bytes().all(|byte| byte.is_ascii_alphabetic());
                for piece in text.lines().chain(text.split_whitespace().filter(is_odd)) {
                    self.add_form(piece.trim(), SHORTEST_PIECE);
                }
            }
        }
        let quoted = Value::from(text).to_string();
        let in_url = utf8_percent_encode(text, RESERVED).to_string();
        let forms = [
            quoted.trim_matches('"').to_owned(),
            text.escape_debug().to_string(),
            in_url.replace("%20", "+"),
            in_url,
            text.bytes().map(|byte| format!("{byte:02x}")).collect(),
        ];
        forms.iter().for_each(|it| self.add_form(it, SHORTEST));
        // Inside a longer text it starts at one of three places in a group of bytes.
        for start in 0..3 {
            let rest = text.as_bytes().get(start..).unwrap_or_default();
            let groups = rest.get(..rest.len() / 3 * 3).unwrap_or_default();
            let encoded = BASE64_STANDARD_NO_PAD.encode(groups);
            self.add_form(&encoded, SHORTEST_PIECE);
            self.add_form(&encoded.replace('+', "-").replace('/', "_"), SHORTEST_PIECE);
        }
        self.add_form(&BASE64_STANDARD_NO_PAD.encode(text), SHORTEST_PIECE);
    }

    fn add_form(&mut self, form: &str, shortest: usize) {
        if form.len() >= shortest {
            self.forms.insert(form.to_ascii_lowercase());
        }
    }

    /// `text` without the secrets that are known.
    pub fn mask(&self, text: &str) -> String {
        let lower = text.to_ascii_lowercase();
        let mut spans = Vec::new();
        for form in self.forms.iter().filter(|form| form.len() <= text.len()) {
            let found = lower.match_indices(form.as_str());
            spans.extend(found.map(|(start, _)| (start, start + form.len())));
        }
        spans.sort_unstable();
        let (mut out, mut done) = (String::new(), 0);
        for (start, end) in spans {
            if start > done || out.is_empty() {
                out.extend([text.get(done..start).unwrap_or_default(), HIDDEN]);
            }
            done = done.max(end);
        }
        out + text.get(done..).unwrap_or_default()
    }

    /// `text` without the secrets that are known, nor what [`redact`] takes for one.
    pub fn hide(&self, text: &str) -> String {
        redact(&self.mask(text))
    }
}

fn items<'a>(value: &'a Value, name: &str) -> impl Iterator<Item = &'a Value> + use<'a> {
    let list = value.get(name).and_then(Value::as_array);
    list.into_iter().flatten()
}

/// State writes a value of dynamic type, an index among them, beside its type.
fn untyped(value: &Value) -> &Value {
    let is_pair = value.as_object().is_some_and(|it| it.len() == 2) && value.get("type").is_some();
    value.get("value").filter(|_| is_pair).unwrap_or(value)
}

fn step_into<'a>(value: &'a Value, step: &Value) -> Option<&'a Value> {
    let key = untyped(step.get("value")?);
    let inside = |value: &'a Value| match key.as_str() {
        Some(name) => value.get(name),
        None => value.get(usize::try_from(key.as_u64()?).ok()?),
    };
    inside(value).or_else(|| inside(untyped(value)))
}

#[cfg(test)]
mod tests {
    use base64::prelude::BASE64_STANDARD;
    use serde_json::json;

    use super::*;

    fn knowing(value: Value) -> Secrets {
        let mut secrets = Secrets::default();
        secrets.add(&value);
        secrets
    }

    #[test]
    fn a_secret_is_hidden_in_every_form() {
        let secrets = knowing(json!(["Open \"sesame\"/7", "first-line\nsecond-line"]));
        for form in [
            "Open \"sesame\"/7",
            "open \\\"sesame\\\"/7",
            "Open%20%22sesame%22%2F7",
            "Open+%22sesame%22%2f7",
            "4f70656e2022736573616d65222f37",
            "second-line",
        ] {
            assert_eq!(secrets.mask(&format!("é {form}!")), "é [redacted]!");
        }
        for prefix in ["", "a", "ab"] {
            let encoded = BASE64_STANDARD.encode(format!("{prefix}Open \"sesame\"/7"));
            let masked = secrets.mask(&encoded);
            assert!(masked.replace(HIDDEN, "").len() <= 8, "{masked}");
        }
    }

    #[test]
    fn a_secret_that_is_part_of_another_has_forms_of_its_own() {
        let secrets = knowing(json!(["login Tr0ub/4dor", "Tr0ub/4dor", 739_154]));
        assert_eq!(secrets.mask("Tr0ub%2F4dor 739154"), "[redacted] [redacted]");
    }

    #[test]
    fn secrets_that_overlap_leave_nothing_and_short_ones_change_nothing() {
        let secrets = knowing(json!(["abcdef", "defghi", "a", 10, true, "the resource"]));
        assert_eq!(
            secrets.mask("abcdefghi a 10 resource"),
            "[redacted] a 10 resource"
        );
    }

    #[test]
    fn state_says_what_is_sensitive() {
        let name = |name| json!({"type": "get_attr", "value": name});
        let index = json!({"type": "index", "value": {"value": 1, "type": "number"}});
        let state = json!({
            "outputs": {"a": {"value": "first", "sensitive": true}, "b": {"value": "plain"}},
            "resources": [{"instances": [{
                "attributes": {"list": ["plain", "second"], "any": {"value": "third", "type": "string"}},
                "sensitive_attributes": [[name("list"), index], [name("any")]],
            }]}],
        });
        let mut secrets = Secrets::default();
        secrets.add_state(state.to_string().as_bytes());
        let masked = secrets.mask("first second third plain string");
        assert_eq!(masked.replace("[redacted] ", ""), "plain string");
    }
}
