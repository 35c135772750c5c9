//! Terraform's plugin protocol, for whatever sits in front of a provider. The crate does no I/O.
//!
//! A [`Call`] is one request from the engine, and a [`Reply`] is the provider's answer to it. Both
//! may hold an [`Object`], which is one resource's values. [`values`] compares such values,
//! [`identity`] says whether two of them are of the same resource, and [`facts`] applies what the
//! rules know of a resource type to them.
//!
//! [`Schema`] is the little that is kept of a provider's schema, [`ProviderConfig`] tells a
//! provider's aliases apart, and [`LogLine`] and [`Sighting`] read its log.
//!
//! [`ledger`] finds in that log the requests of each call. From those, [`sent`] says which settings
//! reached the cloud, and [`candidates`] lists the ids that what was made may have.

mod call;
pub mod candidates;
pub mod facts;
pub mod identity;
mod instance;
pub mod ledger;
mod log;
mod packed;
mod reply;
mod schema;
pub mod sent;
mod template;
pub mod values;
mod wire;

pub use call::{Call, Object};
pub use instance::{ProviderConfig, newest_configuration};
pub use log::{LogLevel, LogLine, Sighting};
pub use reply::{Reply, Rewrite, VANISHED};
pub use schema::{Schema, SchemaReader};
pub use wire::{Dynamic, Handshake, Method, Protocol};
