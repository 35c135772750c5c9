//! The updates that failed and were never verified, remembered from one command to the next.
//!
//! State may have their new values, so the next plan is empty and the next apply would pass.

use serde::{Deserialize, Serialize};
use serde_json::Value;
use sha2::{Digest, Sha256};
use unstick_core::{Diagnosis, Effect, Kind, Rules};
use unstick_plugin::values::{asks_to_wait, fingerprint};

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

/// One update that is not verified. It holds no id and no value.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Note {
    pub(crate) workspace: String,
    /// The resource's address, or its type if that is not known.
    pub address: String,
    /// A digest of its type and id, or empty if it has no id.
    pub object: String,
    #[serde(default)]
    pub(crate) health: Health,
    /// JSON pointers to the values that state may have without the cloud having them.
    #[serde(default)]
    pub(crate) changed: Vec<String>,
    /// A digest of those values before the update.
    #[serde(default)]
    pub(crate) before: Option<String>,
}

/// The notes of all the workspaces of one directory, as `unstick-unhealthy.json` has them.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Notes(Vec<Note>);

/// Tells one object from another without giving its id away.
pub(crate) fn object_key(resource_type: &str, id: &str) -> String {
    format!("{:x}", Sha256::digest(format!("{resource_type} {id}")))
}

pub(crate) fn digest(values: &Value, pointers: &[String]) -> String {
    format!("{:x}", Sha256::digest(fingerprint(values, pointers)))
}

impl Notes {
    /// The name of the file, in the engine's data directory.
    pub const FILE: &str = "unstick-unhealthy.json";

    /// Whether there is nothing to store.
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub(crate) fn of<'a>(&'a self, workspace: &'a str) -> impl Iterator<Item = &'a Note> {
        self.0.iter().filter(move |it| it.workspace == workspace)
    }

    pub(crate) fn add(&mut self, mut note: Note) {
        let is_same =
            |it: &Note| it.workspace == note.workspace && it.is_about(&note.address, &note.object);
        if let Some(index) = self.0.iter().position(is_same) {
            let earlier = self.0.remove(index);
            if earlier.health == Health::Required || note.health == Health::NotInQuestion {
                note.health = earlier.health;
            }
            // What came before this update may have been no more than the earlier one's claim.
            note.before = earlier.before.filter(|_| earlier.changed == note.changed);
            note.changed.extend(earlier.changed);
            note.changed.sort();
            note.changed.dedup();
        }
        self.0.push(note);
    }

    /// Notes that an update which sent the values at `sent` has succeeded.
    pub(crate) fn note_update(&mut self, workspace: &str, address: &str, sent: &[String]) {
        self.settle(workspace, address, sent, |health| match health {
            Health::Required => Health::IfKnown,
            other => other,
        });
    }

    /// Notes that the resource has been seen healthy, with the values at `shown`.
    pub(crate) fn note_verified(&mut self, workspace: &str, address: &str, shown: &[String]) {
        self.settle(workspace, address, shown, |_| Health::NotInQuestion);
    }

    fn settle(
        &mut self,
        workspace: &str,
        address: &str,
        paths: &[String],
        health: fn(Health) -> Health,
    ) {
        let within =
            |inner: &str, outer: &str| format!("{inner}/").starts_with(&format!("{outer}/"));
        let is_settled = |path: &str| paths.iter().any(|it| within(path, it) || within(it, path));
        let is_own = |it: &&mut Note| it.workspace == workspace && it.address == address;
        for note in self.0.iter_mut().filter(is_own) {
            note.changed.retain(|path| !is_settled(path));
            (note.before, note.health) = (None, health(note.health));
        }
        self.0.retain(Note::is_open);
    }

    pub(crate) fn remove(&mut self, note: &Note) {
        self.0.retain(|it| it != note);
    }

    pub(crate) fn forget(&mut self, workspace: &str, address: &str) {
        self.0
            .retain(|it| it.workspace != workspace || it.address != address);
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
        !self.changed.is_empty() && self.before == Some(digest(values, &self.changed))
    }

    /// Whether it leaves anything to verify.
    pub(crate) fn is_open(&self) -> bool {
        let can_be_read = !self.object.is_empty();
        self.health == Health::Required
            || !self.changed.is_empty()
            || (self.health == Health::IfKnown && can_be_read)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_file_of_the_first_release_opens() {
        let json = r#"[{"workspace": "default", "address": "t.a", "object": "0a"}]"#;
        let notes: Notes = serde_json::from_str(json).unwrap();
        let note = notes.of("default").next().unwrap();
        assert_eq!((&*note.address, note.health), ("t.a", Health::Required));
    }

    #[test]
    fn a_later_update_settles_only_the_values_that_it_sent() {
        let json = r#"[{"workspace": "w", "address": "t.a", "object": "0a",
            "health": "not_in_question", "changed": ["/password", "/tags/a"]}]"#;
        let mut notes: Notes = serde_json::from_str(json).unwrap();
        notes.note_update("w", "t.a", &["/tags".to_owned(), "/pass".to_owned()]);
        assert_eq!(notes.of("w").next().unwrap().changed, ["/password"]);
        notes.note_update("w", "t.a", &["/password".to_owned()]);
        assert!(notes.is_empty());
    }
}
