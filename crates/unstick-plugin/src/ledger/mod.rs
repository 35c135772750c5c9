//! The HTTP requests of each call, as the provider itself logs them.
//!
//! [`Ledgers`] reads one provider's log, and keeps a [`Ledger`] of [`Exchange`]s for each open
//! call. Few providers say which call a request is for, so a call's [`Signature`] tells its
//! requests from those of the others. [`HttpBody`] finds ids, states and times in an answer.
//!
//! A ledger holds tokens and secrets, so nothing here has `Debug`.

mod body;
mod exchange;
mod ledgers;
mod lines;
mod signature;
#[cfg(test)]
mod tests;

pub use body::HttpBody;
pub use exchange::{Exchange, Ledger, Response};
pub use ledgers::Ledgers;
pub use signature::Signature;
