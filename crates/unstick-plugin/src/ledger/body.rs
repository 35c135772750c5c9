//! The ids, states and times in an answer, whether it is JSON or XML.

use serde_json::Value;
use xmlparser::{ElementEnd, Token, Tokenizer};

use crate::values::squashed;

/// One text or number in a body.
struct Field {
    depth: usize,
    /// Its name, in lower-case letters and digits.
    key: String,
    /// The same of what holds it.
    parent: String,
    value: String,
}

/// The fields of an answer, the outermost first.
#[derive(Default)]
pub struct HttpBody {
    fields: Vec<Field>,
    /// Whether it was understood to its end.
    pub is_whole: bool,
}

impl HttpBody {
    /// Reads `text`. XML that is cut short gives what it has.
    pub fn parse(text: &str) -> Self {
        let mut body = Self {
            is_whole: text.trim().is_empty(),
            ..Self::default()
        };
        if let Ok(value) = serde_json::from_str::<Value>(text) {
            body.is_whole = value.is_object();
            body.add_json(&value, 0, "", "");
        } else if text.trim_start().starts_with('<') {
            body.add_xml(text.trim());
        }
        body.fields.sort_by_key(|it| it.depth);
        body
    }

    fn add(&mut self, depth: usize, parent: &str, key: &str, value: String) {
        let [key, parent] = [key, parent].map(squashed);
        self.fields.push(Field {
            depth,
            key,
            parent,
            value,
        });
    }

    fn add_json(&mut self, value: &Value, depth: usize, parent: &str, key: &str) {
        match value {
            Value::Object(fields) => fields
                .iter()
                .for_each(|(name, it)| self.add_json(it, depth + 1, key, name)),
            Value::Array(items) => items
                .iter()
                .for_each(|it| self.add_json(it, depth + 1, parent, key)),
            Value::String(text) => self.add(depth, parent, key, text.clone()),
            Value::Number(number) => self.add(depth, parent, key, number.to_string()),
            Value::Null | Value::Bool(_) => {}
        }
    }

    fn add_xml(&mut self, text: &str) {
        let mut path = Vec::new();
        for token in Tokenizer::from(text) {
            match (token, &path[..]) {
                (Ok(Token::ElementStart { local, .. }), _) => path.push(local.as_str()),
                (Ok(Token::ElementEnd { end, .. }), _) if end != ElementEnd::Open => _ = path.pop(),
                (Ok(Token::Text { text }), [.., parent, key]) if !text.trim().is_empty() => {
                    self.add(path.len(), parent, key, text.trim().to_owned());
                }
                (Err(_), _) => return,
                _ => {}
            }
        }
        self.is_whole = path.is_empty();
    }

    /// The outermost of the fields that `is_wanted`.
    fn outermost(&self, is_wanted: impl Fn(&Field) -> bool) -> impl Iterator<Item = &str> {
        let depth = self
            .fields
            .iter()
            .find(|it| is_wanted(it))
            .map(|it| it.depth);
        let found = self
            .fields
            .iter()
            .filter(move |it| Some(it.depth) == depth && is_wanted(it));
        found.map(|it| it.value.as_str())
    }

    /// What may be the id of a resource, the likeliest first.
    pub fn ids(&self) -> impl Iterator<Item = &str> {
        let endings = [
            "id",
            "arn",
            "targetlink",
            "selflink",
            "target",
            "url",
            "name",
            "identifier",
        ];
        let is_id = move |it: &&Field| {
            endings.iter().any(|end| it.key.ends_with(end)) && !it.key.ends_with("requestid")
        };
        self.fields.iter().filter(is_id).map(|it| it.value.as_str())
    }

    /// Whether it describes a long-running operation, and not a resource.
    pub fn is_operation(&self) -> bool {
        self.outermost(|it| matches!(&*it.key, "name" | "selflink"))
            .any(|it| {
                it.starts_with("operations/")
                    || it.contains("/operations/")
                    || it.starts_with("operation-")
            })
    }

    /// What may be the state of the resource.
    pub fn states(&self) -> Vec<String> {
        let names_state = |key: &str| key.ends_with("state") || key.ends_with("status");
        let is_word = |it: &Field| it.value.len() < 64 && it.value.starts_with(char::is_alphabetic);
        let is_state = |it: &Field| {
            let is_within =
                names_state(&it.parent) && matches!(&*it.key, "name" | "code" | "phase");
            is_word(it) && (names_state(&it.key) || is_within)
        };
        // Azure has many states, but this is the one that a create waits for.
        let own = Vec::from_iter(
            self.outermost(|it| it.key == "provisioningstate")
                .map(str::to_owned),
        );
        if own.is_empty() {
            self.outermost(is_state).map(str::to_owned).collect()
        } else {
            own
        }
    }

    /// When the resource was created, in seconds since 1970.
    pub fn created_at(&self) -> Option<f64> {
        let is_time = |it: &Field| {
            it.key.contains("creat")
                && ["time", "date", "at", "stamp", "created"]
                    .iter()
                    .any(|end| it.key.ends_with(end))
        };
        self.outermost(is_time)
            .find_map(|text| match text.parse::<f64>() {
                // Milliseconds, since as seconds it would be thousands of years off.
                Ok(number) if number > 1e11 => Some(number / 1000.0),
                Ok(number) => Some(number),
                Err(_) => Some(
                    text.parse::<jiff::Timestamp>()
                        .ok()?
                        .as_duration()
                        .as_secs_f64(),
                ),
            })
    }

    /// The words of an error, with its code.
    pub fn complaint(&self) -> Option<String> {
        let message = self.outermost(|it| it.key == "message").next()?;
        let code = self
            .outermost(|it| {
                matches!(&*it.key, "code" | "type")
                    && it.value.starts_with(|it: char| !it.is_ascii_digit())
            })
            .next();
        Some(code.map_or_else(|| message.to_owned(), |code| format!("{code}: {message}")))
    }
}
