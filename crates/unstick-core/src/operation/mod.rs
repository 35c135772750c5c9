//! A state machine that takes one create, update, delete, wait or plain call to its end.
//!
//! A [`Spec`] describes the operation: its [`Goal`], and the [`Abilities`] of the driver that does
//! its I/O. The driver calls [`Operation::start`], carries out the [`Step`] that it gets, and
//! reports what happened to [`Operation::advance`] as an [`Event`]. It repeats this until
//! [`Step::Finish`] gives the [`Outcome`]. Times are seconds on any clock that does not run
//! backwards. The [crate's documentation](crate#driving-an-operation) has such a loop.
//!
//! [`ProgressReport`] words a step for the user. [`Pace`] shares one backoff among operations that use the
//! same API. [`Reruns`] applies the machine's deadlines to whole runs of Terraform or Pulumi.
//!
//! In the source, `machine` turns decisions into steps and `answers` passes each event on to the
//! module of the goal: `create`, `update` or `delete`. These share the state in
//! `shared`, the retries in `heal`, the wait for readiness in `settle` and the endings in `finish`.

mod absence;
mod answers;
mod create;
mod delete;
mod errors;
mod finish;
mod heal;
mod machine;
mod next;
mod pace;
mod progress;
mod protocol;
mod record;
mod requests;
mod reruns;
mod returned;
mod schedule;
mod settle;
mod shared;
mod spec;
mod update;

pub use heal::MAX_REFRESHES;
pub use machine::Operation;
pub use pace::Pace;
pub use progress::ProgressReport;
pub use protocol::{Event, Observation, Outcome, Pause, Status, Step, Stop};
pub use requests::SeenRequest;
pub use reruns::{BeforeRerun, Reruns};
pub use returned::{ReturnVerdict, ReturnedPart, judge_returned};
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
