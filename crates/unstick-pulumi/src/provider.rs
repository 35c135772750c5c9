//! What a dynamic provider declares, and the answers that follow from that alone.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use crate::props::{PROVIDER, Props, RECORD, ResourceRecord, differing, visible};

const REQUIRED: [&str; 3] = ["send_create", "observe", "send_delete"];

/// A dynamic provider, as its author wrote it.
#[derive(Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct DynamicProvider {
    /// The methods that it defines.
    pub methods: BTreeSet<String>,
    /// The inputs that an update cannot change.
    pub replace_on: BTreeSet<String>,
    /// The outputs to encrypt in state.
    pub secret_outputs: BTreeSet<String>,
    /// The instance's attributes, which may be credentials.
    pub attributes: Props,
}

/// The answer to the engine's `Diff`.
#[derive(Debug, PartialEq, Eq, Serialize)]
pub struct Diff {
    /// Whether there is a step to take.
    pub changes: bool,
    /// The inputs that make it a replacement.
    pub replaces: Vec<String>,
}

impl DynamicProvider {
    /// Why the preview is to refuse a resource with these inputs: a property, and the reason.
    pub fn check(&self, news: &Props) -> Vec<(&'static str, String)> {
        let missing = REQUIRED.iter().filter(|&&name| !self.defines(name));
        let missing = missing.map(|name| ("", format!("the provider must define {name}")));
        let taken = (RECORD, "this name is unstick's own".to_owned());
        missing
            .chain(news.contains_key(RECORD).then_some(taken))
            .collect()
    }

    /// New provider code, or an unfinished step, is an update even if no input has changed.
    pub fn diff(&self, olds: &Props, news: &Props) -> Diff {
        let record = ResourceRecord::of(olds).unwrap_or_default();
        let inputs = visible(news);
        let names = record.inputs.iter().chain(inputs.keys());
        let changed = differing(names, &visible(olds), &inputs);
        let new_code = olds.get(PROVIDER) != news.get(PROVIDER);
        Diff {
            changes: !changed.is_empty() || new_code || record.unfinished.is_some(),
            replaces: changed.into_iter().filter(|it| !self.updates(it)).collect(),
        }
    }

    pub(crate) fn defines(&self, method: &str) -> bool {
        self.methods.contains(method)
    }

    pub(crate) fn updates(&self, input: &str) -> bool {
        self.defines("send_update") && !self.replace_on.contains(input)
    }
}
