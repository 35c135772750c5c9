//! One run of terraform or tofu: its arguments, what it did, and what to do when it has failed.

mod arguments;
mod fault;
mod planner;
mod sources;
mod state;
#[cfg(test)]
mod tests;
mod wording;

pub use crate::progress::Progress;
pub use arguments::{Arguments, quotes_overridden_variables};
pub use fault::{Call, Evidence, Fault, RunError};
pub use planner::{Leeway, Planner, Retry, is_abrupt_end, rule_out};
pub use sources::{Sources, import_block};
pub use state::State;
pub use wording::{Retelling, Tally, approval_prompt};
