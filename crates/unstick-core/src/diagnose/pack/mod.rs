//! Rule packs, from TOML to a searchable form.
//!
//! The build script compiles this module too, so the built-in packs cost nothing at start-up.

pub(crate) mod compile;
pub(crate) mod index;
pub(crate) mod schema;
pub(crate) mod words;
