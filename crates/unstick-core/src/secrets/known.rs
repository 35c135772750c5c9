//! Values that are known to be secret, so that they can be hidden wherever they turn up.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use base64::Engine;
use base64::prelude::BASE64_STANDARD_NO_PAD;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::Value;

use super::names::is_credential_name;
use super::redact::{HIDDEN, redact};

/// Anything shorter is part of too many other words.
const SHORTEST: usize = 4;
/// The same for one line or word of a secret, or for its encoding.
const SHORTEST_PIECE: usize = 8;
/// What URL encoders escape: in a component, in a path, and in a whole URL.
const IN_COMPONENT: AsciiSet = without(NON_ALPHANUMERIC.remove(b'-'), b"._~");
const IN_PATH: AsciiSet = without(IN_COMPONENT, b"/");
const IN_URL: AsciiSet = without(IN_PATH, b"!#$&'()*+,:;=?@[]");

const fn without(set: AsciiSet, kept: &[u8]) -> AsciiSet {
    match kept {
        [] => set,
        [first, rest @ ..] => without(set.remove(*first), rest),
    }
}

/// Each secret as it may be written: plain, quoted, in base64, in hex or in a URL.
#[derive(Default)]
pub struct Secrets {
    /// In lower case, as a cloud may give a name back.
    /// Each has the text that takes its place.
    forms: BTreeMap<String, String>,
    /// Those whose forms have been added.
    known: BTreeSet<String>,
}

impl Secrets {
    /// Takes every string and number in `value` for secret.
    pub fn add(&mut self, value: &Value) {
        match value {
            Value::String(text) => self.add_text(text),
            Value::Number(number) => self.add_form(&number.to_string(), SHORTEST, HIDDEN),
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
                    match item.as_str() {
                        Some(text) if is_credential_name(name) => self.add_text(text),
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

    /// Takes `text` for a value that may be secret, and shows `label` in its place.
    pub fn add_labelled(&mut self, text: &str, label: &str) {
        self.add_encodings(text.trim(), label);
        for line in text.lines() {
            self.add_form(line.trim(), SHORTEST, label);
        }
    }

    fn add_text(&mut self, text: &str) {
        let text = text.trim();
        if !self.add_encodings(text, HIDDEN) {
            return;
        }
        match serde_json::from_str(text) {
            Ok(document @ Value::Object(_)) => self.add_named(&document),
            _ => {
                // A script or a manifest has plain words, which unstick's own sentences have too.
                let is_odd = |word: &&str| !word.bytes().all(|byte| byte.is_ascii_alphabetic());
                for piece in text.lines().chain(text.split_whitespace().filter(is_odd)) {
                    self.add_form(piece.trim(), SHORTEST_PIECE, HIDDEN);
                }
            }
        }
    }

    /// Says whether `text` is new, and long enough to be hidden.
    fn add_encodings(&mut self, text: &str, label: &str) -> bool {
        if text.len() < SHORTEST || !self.known.insert(text.to_owned()) {
            return false;
        }
        for form in quoted_forms(text).iter().chain(&url_forms(text)) {
            self.add_form(form, SHORTEST, label);
        }
        let hex = String::from_iter(text.bytes().map(|byte| format!("{byte:02x}")));
        self.add_form(&hex, SHORTEST, label);
        // Inside a longer text it starts at one of three places in a group of bytes.
        let inner = (0..3).map(|start| {
            let rest = text.as_bytes().get(start..).unwrap_or_default();
            rest.get(..rest.len() / 3 * 3).unwrap_or_default()
        });
        for bytes in inner.chain([text.as_bytes()]) {
            let encoded = BASE64_STANDARD_NO_PAD.encode(bytes);
            self.add_form(&encoded, SHORTEST_PIECE, label);
            self.add_form(
                &encoded.replace('+', "-").replace('/', "_"),
                SHORTEST_PIECE,
                label,
            );
        }
        true
    }

    fn add_form(&mut self, form: &str, shortest: usize, label: &str) {
        if form.len() >= shortest {
            let entry = self.forms.entry(form.to_ascii_lowercase());
            entry.or_insert_with(|| label.to_owned());
        }
    }

    /// `text` without the secrets that are known.
    pub fn mask(&self, text: &str) -> String {
        let lower = text.to_ascii_lowercase();
        let mut spans = Vec::new();
        for (form, label) in self
            .forms
            .iter()
            .filter(|(form, _)| form.len() <= text.len())
        {
            let found = lower.match_indices(form.as_str());
            spans.extend(found.map(|(start, _)| (start, Reverse(start + form.len()), label)));
        }
        spans.sort_unstable();
        let (mut out, mut done) = (String::new(), 0);
        for (start, Reverse(end), label) in spans {
            if end > done && (start > done || !out.ends_with(label)) {
                out.extend([text.get(done..start).unwrap_or_default(), label]);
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

/// `text` as it is, and within a string literal of JSON, Go, Python or Rust.
fn quoted_forms(text: &str) -> [String; 7] {
    let json = Value::from(text).to_string();
    let json = json.get(1..json.len() - 1).unwrap_or_default();
    let escaping = |escapes: fn(char) -> bool| {
        let unit = |unit: u16| match char::from_u32(unit.into()) {
            Some(plain) if !escapes(plain) => plain.to_string(),
            _ => format!("\\u{unit:04x}"),
        };
        String::from_iter(json.encode_utf16().map(unit))
    };
    let python = json.replace("\\\"", "\"");
    [
        text.to_owned(),
        json.to_owned(),
        escaping(|c| !c.is_ascii()),
        escaping(|c| matches!(c, '<' | '>' | '&')),
        python.replace('\'', "\\'"),
        python,
        text.escape_debug().to_string(),
    ]
}

fn url_forms(text: &str) -> [String; 4] {
    let [component, path, url] =
        [&IN_COMPONENT, &IN_PATH, &IN_URL].map(|set| utf8_percent_encode(text, set).to_string());
    [component.replace("%20", "+"), component, path, url]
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
