//! Keeps the next refresh of some objects, so that an earlier command's update can be verified.

use std::collections::BTreeMap;

use unstick_plugin::{Call, Method, Object};

use crate::unverified::object_key;

/// The objects that are watched, each with what the driver keeps of the last call that gave it.
pub struct Watches<T>(BTreeMap<String, Option<(Object, T)>>);

impl<T> Default for Watches<T> {
    fn default() -> Self {
        Self(BTreeMap::new())
    }
}

impl<T> Watches<T> {
    /// Starts to watch the object with this key.
    pub fn add(&mut self, key: &str) {
        self.0.insert(key.to_owned(), None);
    }

    /// Takes note of a call that succeeded, and of the object that it gave back.
    pub fn note(&mut self, call: &Call, object: &Object, keep: impl FnOnce() -> T) {
        if !self.0.is_empty()
            && matches!(call.method, Method::Read | Method::Apply)
            && let Some(id) = object.id()
            && let Some(kept) = self.0.get_mut(&object_key(call.type_name(), &id))
        {
            *kept = Some((object.clone(), keep()));
        }
    }

    /// What was seen of the object, if anything.
    pub fn take(&mut self, key: &str) -> Option<(Object, T)> {
        self.0.remove(key)?
    }
}
