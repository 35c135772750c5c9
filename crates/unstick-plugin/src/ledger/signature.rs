//! What tells one call's requests from those of the calls beside it.

use serde_json::Value;

use crate::Call;
use crate::values::{mentions, squashed, strings_in, text_at};

const MAX_WORDS: usize = 64;
const NAMES: [&str; 4] = [
    "name",
    "metadata.0.name",
    "manifest.metadata.name",
    "display_name",
];

/// The texts that a call's requests are likely to have in them.
#[derive(Default)]
pub struct Signature {
    /// The type's name, in letters and digits.
    resource_type: String,
    /// What the resource itself is called.
    names: Vec<String>,
    /// Its other short values.
    words: Vec<String>,
}

/// How well a request fits a call. The fields are in the order of their weight.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Likeness {
    pub has_name: bool,
    has_collection: bool,
    pub words: usize,
}

fn last_part(text: &str) -> String {
    let part = text.trim_end_matches('/').rsplit('/').next();
    part.unwrap_or_default().to_lowercase()
}

impl Signature {
    /// That of one of the engine's calls.
    pub fn of(call: &Call) -> Self {
        let prior = call.prior().map(|it| it.values()).unwrap_or_default();
        Self::of_values(call.type_name(), &[prior, call.planned()])
    }

    /// That of a call about a resource with any of these values.
    pub fn of_values(resource_type: &str, values: &[Value]) -> Self {
        let own = |values| {
            NAMES
                .into_iter()
                .chain(["id"])
                .filter_map(move |it| text_at(values, it))
        };
        let mut names = Vec::from_iter(values.iter().flat_map(own).map(|it| last_part(&it)));
        let short = values
            .iter()
            .flat_map(strings_in)
            .filter(|it| it.len() <= 512);
        let mut words = Vec::from_iter(short.map(last_part).take(MAX_WORDS));
        for list in [&mut names, &mut words] {
            list.retain(|it| !it.is_empty());
            list.sort();
            list.dedup();
        }
        Self {
            resource_type: squashed(resource_type),
            names,
            words,
        }
    }

    /// Whether its resource has a name to go by.
    pub(super) fn is_named(&self) -> bool {
        !self.names.is_empty()
    }

    /// Whether `text`, which is in lower case, has its resource's name.
    pub(super) fn is_named_in(&self, text: &str) -> bool {
        self.names.iter().any(|it| mentions(text, it) > 0)
    }

    /// How well a request to `path` fits. `text` is its URL and body, in lower case.
    pub(super) fn fit(&self, path: &str, text: &str) -> Likeness {
        // A request is to a collection, such as `subnets`, or to one of its members.
        let is_own = |part: &str| {
            let part = squashed(part);
            let stem = ["ies", "es", "s"]
                .iter()
                .find_map(|it| part.strip_suffix(it));
            stem.is_some_and(|it| it.len() > 2 && self.resource_type.contains(it))
        };
        Likeness {
            has_name: self.is_named_in(text),
            has_collection: path.rsplit('/').take(2).any(is_own),
            words: self
                .words
                .iter()
                .filter(|it| mentions(text, it) > 0)
                .count(),
        }
    }
}
