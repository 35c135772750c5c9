//! The data that ships with unstick.

use serde::de::DeserializeOwned;

/// One sort of table from all the files in `data/`, which the build script gathers as JSON.
pub(crate) fn builtin_tables<T: DeserializeOwned>(json: &str) -> Vec<T> {
    // A test loads each file as a user's pack, so there is no error to hand to a user.
    serde_json::from_str(json).unwrap_or_default()
}
