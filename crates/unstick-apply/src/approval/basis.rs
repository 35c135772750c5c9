//! What a plan was made from. A changed endpoint or provisioner shows only here.

use std::collections::BTreeMap;

/// A digest, or the bytes themselves where they are few.
type Fingerprint = Vec<u8>;

/// The inputs that a plan file records. It may hold secrets, so it has no `Debug`.
#[derive(Clone, Default, PartialEq, Eq)]
pub struct Basis {
    /// Each configuration file of each module, and the dependency lock file.
    pub files: BTreeMap<String, Fingerprint>,
    /// The names of the variables that were given a value, less the ephemeral ones.
    pub variables: Vec<String>,
    /// The backend's type and configuration.
    pub backend: Fingerprint,
    /// The workspace's name.
    pub workspace: String,
    /// Whether it was made with `-destroy`.
    pub destroy: bool,
    /// Its `-target` addresses.
    pub targets: Vec<String>,
    /// Its `-exclude` addresses.
    pub excludes: Vec<String>,
}

impl Basis {
    /// What differs in `new`, in words.
    pub(super) fn differences(&self, new: &Self) -> Vec<String> {
        let added = new
            .files
            .keys()
            .filter(|name| !self.files.contains_key(*name));
        let changed = self
            .files
            .iter()
            .filter(|(name, it)| new.files.get(*name) != Some(it));
        let files = changed.map(|(name, _)| name).chain(added);
        let others = [
            ("the backend", self.backend != new.backend),
            ("the workspace", self.workspace != new.workspace),
            ("the planning mode", self.destroy != new.destroy),
        ];
        let others = others.into_iter().filter(|it| it.1).map(|it| it.0);
        let names = files.map(String::as_str).chain(others);
        names
            .map(|name| format!("{name} has changed since the approval"))
            .collect()
    }
}
