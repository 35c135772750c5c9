//! The updates that failed and were never verified, remembered from one command to the next.
//!
//! State may have their new values, so the next plan is empty and the next apply would pass.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use sha2::{Digest, Sha256};
use unstick_core::{Diagnosis, Effect, Kind, Rules};
use unstick_plugin::values::{asks_to_wait, fingerprint, pointed};

use crate::engine::Arguments;

/// What a later command must find out about the health of a resource.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Health {
    /// The provider may have been waiting for it when the update failed.
    #[default]
    Required,
    /// A later update has succeeded, so only a state that says otherwise counts against it.
    IfKnown,
    /// The provider waited for nothing.
    NotInQuestion,
}

impl Health {
    /// What is in question after an update to these `values` failed.
    pub(crate) fn after(
        rules: &Rules,
        resource_type: &str,
        values: &Value,
        failure: &Diagnosis,
    ) -> Self {
        let waits = asks_to_wait(values) || rules.resource(resource_type).is_some();
        let waited = match failure.kind {
            _ if failure.effect == Effect::Refused => false,
            Kind::WaitTimeout | Kind::FailedState | Kind::Capacity => true,
            _ if is_rejection(failure) => false,
            _ => waits && !rules.type_facts(resource_type).inert,
        };
        if waited {
            Self::Required
        } else {
            Self::NotInQuestion
        }
    }
}

/// Whether the values themselves were found invalid. A wrong address and a provider's crash can
/// be of the same kind, but may come long after the update was accepted.
pub(crate) fn is_rejection(failure: &Diagnosis) -> bool {
    failure.kind == Kind::Invalid && failure.status != Some(404) && failure.engine_error().is_none()
}

/// The state that a note is about. One directory can serve many.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct StateLocation {
    workspace: String,
    /// A digest of where the state is kept. A note with none is about every backend.
    backend: Option<String>,
}

/// The backends' settings that say where state is, and not how to reach it.
const LOCATIONS: [&str; 14] = [
    "address",
    "bucket",
    "container_name",
    "key",
    "namespace",
    "organization",
    "path",
    "prefix",
    "schema_name",
    "secret_suffix",
    "storage_account_name",
    "subpath",
    "workspace_key_prefix",
    "workspaces",
];

impl StateLocation {
    /// `record` is what `init` recorded of the backend.
    pub fn new(workspace: &str, record: &Value, arguments: &Arguments) -> Self {
        let settings = LOCATIONS.map(|name| pointed(record, &format!("/backend/config/{name}")));
        let settings = Vec::from_iter(settings.into_iter().filter(|it| !it.is_null()));
        let file = arguments.values("state").last();
        let location = json!([settings, file.filter(|&it| it != "terraform.tfstate")]);
        Self {
            workspace: workspace.to_owned(),
            backend: Some(hex_digest(&location.to_string())),
        }
    }

    fn includes(&self, other: &Self) -> bool {
        self.workspace == other.workspace
            && (self.backend.is_none() || self.backend == other.backend)
    }
}

/// One update that is not verified. It holds no id and no value.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Note {
    #[serde(flatten)]
    pub(crate) place: StateLocation,
    /// The resource's address, or its type if that is not known.
    pub address: String,
    /// A digest of its type and id, or empty if it has no id.
    pub object: String,
    /// The kind of the update's error.
    pub(crate) kind: Option<Kind>,
    #[serde(default)]
    pub(crate) health: Health,
    /// The values that state may have without the cloud having them: a digest of each, by its JSON pointer.
    #[serde(default)]
    pub(crate) changed: BTreeMap<String, String>,
    /// A digest of those values before the update.
    #[serde(default)]
    pub(crate) before: Option<String>,
    /// Whether the update may have left a machine stopped, which no later update would start.
    #[serde(default)]
    pub(crate) may_be_stopped: bool,
}

/// The notes of all the workspaces of one directory, as `unstick-unhealthy.json` has them.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Notes(Vec<Note>);

fn hex_digest(text: &str) -> String {
    format!("{:x}", Sha256::digest(text))
}

/// Tells one object from another without giving its id away.
pub(crate) fn object_key(resource_type: &str, id: &str) -> String {
    hex_digest(&format!("{resource_type} {id}"))
}

pub(crate) fn digest<'a>(values: &Value, pointers: impl IntoIterator<Item = &'a String>) -> String {
    hex_digest(&fingerprint(
        values,
        &Vec::from_iter(pointers.into_iter().cloned()),
    ))
}

impl Notes {
    /// The name of the file, in the engine's data directory.
    pub const FILE: &str = "unstick-unhealthy.json";

    /// Whether there is nothing to store.
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub(crate) fn of<'a>(&'a self, place: &'a StateLocation) -> impl Iterator<Item = &'a Note> {
        self.0.iter().filter(move |it| it.place.includes(place))
    }

    pub(crate) fn add(&mut self, mut note: Note) {
        let is_same =
            |it: &Note| it.place.includes(&note.place) && it.is_about(&note.address, &note.object);
        if let Some(index) = self.0.iter().position(is_same) {
            let earlier = self.0.remove(index);
            if earlier.health == Health::Required || note.health == Health::NotInQuestion {
                note.health = earlier.health;
            }
            note.may_be_stopped |= earlier.may_be_stopped;
            // What came before this update may have been no more than the earlier one's claim.
            let has_same_paths = earlier.changed.keys().eq(note.changed.keys());
            note.before = earlier.before.filter(|_| has_same_paths);
            note.changed = earlier.changed.into_iter().chain(note.changed).collect();
        }
        self.0.push(note);
    }

    /// Notes that an update which sent the values at `sent` has succeeded.
    pub(crate) fn note_update(&mut self, place: &StateLocation, address: &str, sent: &[String]) {
        self.settle(place, address, sent, |health| match health {
            Health::Required => Health::IfKnown,
            other => other,
        });
    }

    /// Notes that the resource has been seen healthy, with the values at `shown`.
    pub(crate) fn note_verified(&mut self, place: &StateLocation, address: &str, shown: &[String]) {
        self.settle(place, address, shown, |_| Health::NotInQuestion);
    }

    /// Notes that the machine has been seen running.
    pub(crate) fn note_running(&mut self, place: &StateLocation, address: &str) {
        let is_own = |it: &&mut Note| it.place.includes(place) && it.address == address;
        for note in self.0.iter_mut().filter(is_own) {
            note.may_be_stopped = false;
        }
        self.0.retain(Note::is_open);
    }

    fn settle(
        &mut self,
        place: &StateLocation,
        address: &str,
        paths: &[String],
        health: fn(Health) -> Health,
    ) {
        let within =
            |inner: &str, outer: &str| format!("{inner}/").starts_with(&format!("{outer}/"));
        let is_settled = |path: &str| paths.iter().any(|it| within(path, it) || within(it, path));
        let is_own = |it: &&mut Note| it.place.includes(place) && it.address == address;
        for note in self.0.iter_mut().filter(is_own) {
            note.changed.retain(|path, _| !is_settled(path));
            (note.before, note.health) = (None, health(note.health));
        }
        self.0.retain(Note::is_open);
    }

    /// Follows the objects that a `moved` block has given other addresses.
    pub(crate) fn readdress(
        &mut self,
        place: &StateLocation,
        address_of: impl Fn(&str) -> Option<String>,
    ) {
        for note in self.0.iter_mut().filter(|it| it.place.includes(place)) {
            if let Some(address) = address_of(&note.object) {
                note.address = address;
            }
        }
    }

    pub(crate) fn remove(&mut self, note: &Note) {
        self.0.retain(|it| it != note);
    }

    pub(crate) fn forget(&mut self, place: &StateLocation, address: &str) {
        self.0
            .retain(|it| !it.place.includes(place) || it.address != address);
    }
}

impl Note {
    fn is_about(&self, address: &str, object: &str) -> bool {
        // A type stands in for an address that is not known, and many resources share it.
        let is_own = address.contains('.') || self.object == object;
        (self.address == address && is_own) || (!object.is_empty() && self.object == object)
    }

    /// Whether the resource has the values that it had before the update.
    pub(crate) fn is_undone(&self, values: &Value) -> bool {
        !self.changed.is_empty() && self.before == Some(digest(values, self.changed.keys()))
    }

    /// The pointers to those of `values` that are still the update's. Any other was read from the
    /// cloud, or sent by a later update.
    pub(crate) fn unproven(&self, values: &Value) -> Vec<String> {
        let changed = self.changed.iter();
        let same = changed.filter(|(path, sent)| digest(values, [*path]) == **sent);
        same.map(|it| it.0.clone()).collect()
    }

    /// Whether it leaves anything to verify.
    pub(crate) fn is_open(&self) -> bool {
        let can_be_read = !self.object.is_empty();
        self.health == Health::Required
            || self.may_be_stopped
            || !self.changed.is_empty()
            || (self.health == Health::IfKnown && can_be_read)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn place(config: Value) -> StateLocation {
        StateLocation::new(
            "w",
            &json!({"backend": {"config": config}}),
            &Arguments::default(),
        )
    }

    #[test]
    fn a_file_of_the_first_release_opens() {
        let json = r#"[{"workspace": "w", "address": "t.a", "object": "0a"}]"#;
        let (notes, place): (Notes, _) = (serde_json::from_str(json).unwrap(), place(json!({})));
        let note = notes.of(&place).next().unwrap();
        assert_eq!((&*note.address, note.health), ("t.a", Health::Required));
    }

    #[test]
    fn a_place_changes_with_the_location_and_not_with_the_credentials() {
        let with = |key, token| place(json!({"bucket": "b", "key": key, "token": token}));
        assert_eq!(with("prod", "one"), with("prod", "two"));
        assert!(!with("prod", "one").includes(&with("staging", "one")));
    }

    #[test]
    fn a_later_update_settles_only_the_values_that_it_sent() {
        let json = r#"[{"workspace": "w", "address": "t.a", "object": "0a",
            "health": "not_in_question", "changed": {"/password": "", "/tags/a": ""}}]"#;
        let (mut notes, place): (Notes, _) =
            (serde_json::from_str(json).unwrap(), place(json!({})));
        notes.note_update(&place, "t.a", &["/tags".to_owned(), "/pass".to_owned()]);
        assert!(
            notes
                .of(&place)
                .next()
                .unwrap()
                .changed
                .keys()
                .eq(["/password"])
        );
        notes.note_update(&place, "t.a", &["/password".to_owned()]);
        assert!(notes.is_empty());
    }
}
