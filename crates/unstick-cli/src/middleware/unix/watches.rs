//! Objects whose next refresh is kept, so that their health can be checked in a later command.

use std::collections::BTreeMap;
use std::sync::Mutex;

use unstick_plugin::{Call, Method, Object};

use super::lock;
use super::proxy::Connection;
use super::recover::Trace;
use crate::middleware::object_key;

/// By [`object_key`].
#[derive(Default)]
pub struct Watches(Mutex<BTreeMap<String, Option<Trace>>>);

impl Watches {
    pub fn add(&self, object: &str) {
        lock(&self.0).insert(object.to_owned(), None);
    }

    /// Takes note of a call that succeeded, and of the object that it gave back.
    pub fn note(&self, connection: &Connection, call: &Call, object: Option<Object>) {
        let mut watches = lock(&self.0);
        if call.method == Method::Read
            && !watches.is_empty()
            && let Some(id) = object.as_ref().and_then(Object::id)
            && let Some(kept) = watches.get_mut(&object_key(call.type_name(), &id))
        {
            *kept = Some(Trace {
                made: object,
                ..Trace::new(connection, call)
            });
        }
    }

    pub fn take(&self, object: &str) -> Option<Trace> {
        lock(&self.0).remove(object)?
    }
}
