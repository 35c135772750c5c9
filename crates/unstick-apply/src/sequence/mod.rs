//! The runs of the engine that one command takes.
//!
//! Healing between runs needs the approved plan, so a bare `apply` or `destroy` is run as a plan,
//! the engine's own question, and the apply of that plan.

mod context;
mod entry;
mod fault;
mod healing;
mod machine;
mod planner;
mod protocol;
mod repeat;
mod summary;
#[cfg(test)]
mod tests;
mod updates;

pub use entry::{FaultStatus, SummaryEntry, shortened};
pub use machine::Sequence;
pub use protocol::{Directory, Halt, HeldOutput, Invocation, Notice, RunEvent, RunOutput, RunStep};
pub use summary::{Summary, duration};
