//! A state machine that takes one create, update, delete, wait or plain call to its end.
//!
//! A driver calls [`Operation::start`], carries out the [`Step`] it gets, reports what happened to
//! [`Operation::advance`], and repeats until [`Step::Finish`]. Times are seconds on any clock that
//! does not run backwards. The [crate's documentation](crate#driving-an-operation) has such a loop.

mod absence;
mod create;
mod delete;
mod drain;
mod finish;
mod heal;
mod machine;
mod pace;
mod progress;
mod protocol;
mod record;
mod requests;
mod reruns;
mod schedule;
mod settle;
mod spec;
mod update;

pub use machine::Operation;
pub use pace::Pace;
pub use progress::Progress;
pub use protocol::{Event, Observation, Outcome, Pause, Status, Step, Stop};
pub use requests::SeenRequest;
pub use reruns::{Rerun, Reruns};
pub use spec::{Abilities, Goal, Spec};

/// Why an operation cannot begin.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum OperationError {
    /// The description contradicts itself.
    #[error("{0}")]
    Spec(&'static str),
    /// The checkpoint is damaged, or is another operation's.
    #[error("cannot resume from this checkpoint: {0}")]
    Checkpoint(String),
}
