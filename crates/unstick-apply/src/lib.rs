//! The approval of an apply, and the decisions that heal it. The crate does no I/O.

pub mod approval;
mod progress;
pub mod run;
mod variables;

pub use variables::SecretVariables;
