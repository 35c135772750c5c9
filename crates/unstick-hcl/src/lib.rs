//! Terraform's languages, read without evaluating anything.
//!
//! [`parse_file`] and [`json::parse`] turn a file into [`Block`]s. A block has nested blocks and
//! [`Attribute`]s, and an attribute has its literal value and the [`Reference`]s that it makes. Each
//! knows its [`Span`] in the text, so that a caller can report or rewrite it. Where the shape of a
//! value matters, [`parse_expression`] gives its [`Expression`] tree. The crate also reads
//! [`version`] constraints, the lock file ([`Locked`]) and addresses ([`without_keys`]).
//!
//! The parser is our own because `hcl-edit` refuses files that Terraform loads and that well-known
//! modules have: a repeated key in an object, and an operator after a line break in `{for …}`.

mod address;
mod block;
mod body;
mod cursor;
mod expression;
pub mod json;
mod lock;
mod parse;
mod span;
mod template;
mod tree;
pub mod version;

pub use address::{split_modules, without_keys};
pub use block::{Attribute, Block};
pub use cursor::SyntaxError;
pub use lock::{LockError, Locked, parse_lock_file};
pub use parse::{after_line, parse_expression, parse_file};
pub use span::{Reference, Span};
pub use tree::{Accessor, AccessorKind, Expression, ExpressionKind};
