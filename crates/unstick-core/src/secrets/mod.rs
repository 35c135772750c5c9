//! Keeps secrets out of whatever unstick prints or stores.
//!
//! [`Secrets`] hides values that are known, in each encoding that a tool may give them. [`redact`]
//! hides what only looks like a secret. The functions on names say which fields hold one.

mod known;
mod names;
mod redact;

pub use known::Secrets;
pub use names::{is_credential_name, is_harmless_name, is_secret_name, may_name_secret};
pub use redact::{HIDDEN, redact};
