//! Which of a resource's settings were in some requests.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use serde_json::Value;

use crate::ledger::Exchange;
use crate::values::{
    attribute_of, is_blank, is_wait_setting, mentions, pointed, pointer_to, squashed, strings_in,
};

/// Settings that say where a resource is. A provider puts them in the host's name, or nowhere.
const PLACES: [&str; 5] = ["id", "location", "project", "region", "zone"];
/// A text this long is known by its letters, since a request may escape or respace it.
const DOCUMENT: usize = 24;

/// The text of some requests.
#[derive(Clone, Default)]
pub struct Requests {
    text: String,
    letters: String,
}

impl Requests {
    /// The URLs and bodies of `exchanges`.
    pub fn of<'a>(exchanges: impl IntoIterator<Item = &'a Exchange>) -> Self {
        let texts = exchanges.into_iter().map(|it| it.text() + "\n");
        let text = texts.collect::<String>().to_lowercase();
        Self {
            letters: squashed(&text.replace("\\n", "")),
            text,
        }
    }

    /// Whether they have `word` in them.
    pub fn mention(&self, word: &str) -> bool {
        mentions(&self.text, &word.to_lowercase()) > 0
    }

    /// Whether they carry all that `values` have at `pointer`.
    pub fn carry(&self, values: &Value, pointer: &str) -> bool {
        let mut leaves = Vec::new();
        add_leaves(pointed(values, pointer), pointer, &mut leaves);
        !leaves.is_empty() && leaves.iter().all(|it| self.carry_leaf(values, it))
    }

    /// Whether they have the name of the setting at `pointer`, in any style.
    pub fn mention_key(&self, pointer: &str) -> bool {
        let key = pointer.rsplit('/').find(|it| it.parse::<usize>().is_err());
        self.letters.contains(&squashed(key.unwrap_or_default()))
    }

    fn carry_leaf(&self, values: &Value, pointer: &str) -> bool {
        let has_key = || self.mention_key(pointer);
        match pointed(values, pointer) {
            Value::String(text) => {
                let word = text.to_lowercase();
                // One request that names a profile does not show that its namesake role was added.
                let needed = strings_in(values)
                    .iter()
                    .filter(|it| it.to_lowercase() == word)
                    .count();
                let letters = squashed(text);
                mentions(&self.text, &word) >= needed
                    || (self.mention(text) && has_key())
                    || (letters.len() >= DOCUMENT && needed == 1 && self.letters.contains(&letters))
                    || self.mention(&STANDARD.encode(text))
            }
            other => has_key() && self.mention(&other.to_string()),
        }
    }

    /// JSON pointers to the settings in `config` that they do not carry.
    pub fn lack(&self, config: &Value) -> Vec<String> {
        let mut leaves = Vec::new();
        add_leaves(config, "", &mut leaves);
        leaves.retain(|it| {
            let name = attribute_of(it);
            !is_wait_setting(name) && !PLACES.contains(&name) && !self.carry_leaf(config, it)
        });
        leaves
    }
}

/// JSON pointers to the settings in `config` that no state holds, such as a write-only password.
pub fn write_only(config: &Value, planned: &Value) -> Vec<String> {
    let mut leaves = Vec::new();
    add_leaves(config, "", &mut leaves);
    // The items of a set may be in another order, so it takes the name to be sure.
    leaves
        .retain(|it| pointed(planned, it).is_null() && it.split('/').any(|it| it.ends_with("_wo")));
    leaves
}

fn add_leaves(value: &Value, at: &str, found: &mut Vec<String>) {
    match value {
        _ if is_blank(value) => {}
        Value::Object(fields) => fields
            .iter()
            .for_each(|(key, it)| add_leaves(it, &pointer_to(at, key), found)),
        Value::Array(items) => {
            items
                .iter()
                .enumerate()
                .for_each(|(index, it)| add_leaves(it, &format!("{at}/{index}"), found));
        }
        _ => found.push(at.to_owned()),
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn requests(body: &str) -> Requests {
        Requests::of([&Exchange {
            body: body.into(),
            ..Exchange::default()
        }])
    }

    #[test]
    fn a_namesake_does_not_vouch_for_a_setting() {
        let sent = requests("Action=CreateInstanceProfile&InstanceProfileName=web&Path=%2Fa%2F");
        for role in ["web", "we", "web-role"] {
            let config = json!({"name": "web", "path": "/a/", "role": role, "region": "r"});
            assert_eq!(sent.lack(&config), ["/role"], "{role}");
        }
    }

    #[test]
    fn a_setting_is_found_however_it_is_encoded() {
        let policy = "{\n \"Statement\": [{\"Effect\": \"Allow\", \"Action\": \"*\"}]}";
        let config = json!({"policy": policy, "user_data": "#!/bin/sh", "max_size": 2, "min_size": 2, "is_public": true});
        let body =
            json!({"Policy": policy.replace(' ', ""), "UserData": "IyEvYmluL3No", "MaxSize": 2});
        assert_eq!(
            requests(&body.to_string()).lack(&config),
            ["/is_public", "/min_size"]
        );
    }
}
