//! The plugin protocol's messages, and what they mean, for whatever sits in front of a provider.

mod call;
mod facts;
mod instance;
mod log;
mod schema;
mod slots;
mod template;
mod value;
mod wire;

pub use call::{Call, Object, Reply};
pub use facts::{Facts, LogProbe, Query};
pub use instance::{Configuration, newest_configuration};
pub use log::{Level, LogLine, Sighting};
pub use schema::{Schema, SchemaReader};
pub use slots::Slots;
pub use wire::{Dynamic, Handshake, Method, Protocol};
