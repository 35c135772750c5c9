//! What a cloud error means, what a resource's state permits, and what to do next.
//!
//! The crate has no I/O, clock or threads. [`Rules`] answers the first two questions, and
//! [`operation::Operation`] uses those answers to take one call to its end.
//!
//! [`Rules`] holds the built-in data and any packs of the user's. It turns a [`Failure`], which is an
//! error as the caller has it, into a [`Diagnosis`]: the error's [`Kind`], and its [`Effect`] on the
//! cloud. It turns a resource's state and an [`Intent`] into a [`Verdict`], whose [`Decision`] says
//! whether to go ahead, wait or give up. [`secrets`] removes secrets from text, and [`config`] reads
//! `unstick.toml`.
//!
//! # What an error means
//!
//! ```
//! use unstick_core::{Effect, Failure, Kind, Op, Rules};
//!
//! let rules = Rules::builtin();
//! let busy = "[VDC-14-1832] Operation cannot be executed until Nodepool state is ACTIVE.";
//! let diagnosis = rules.classify(&busy.into(), Some(Op::Delete));
//! assert_eq!((diagnosis.kind, diagnosis.effect), (Kind::Busy, Effect::Refused));
//!
//! // An error can be worth repeating and yet not safe to repeat.
//! let timeout = Failure { status: Some(504), ..Failure::default() };
//! assert!(rules.may_resend(&timeout, Some(Op::Read), false));
//! assert!(!rules.may_resend(&timeout, Some(Op::Create), false));
//! ```
//!
//! # What a state permits
//!
//! ```
//! use unstick_core::{Decision, Intent, Rules};
//!
//! let verdict = Rules::builtin().decide("ionos.k8s_node_pool", "DEPLOYING", Intent::Delete);
//! assert_eq!(verdict.decision, Decision::Wait);
//! ```
//!
//! # Driving an operation
//!
//! The driver carries out each step and says what came of it. This one deletes a node pool that
//! is busy for its first 90 seconds, on a clock that moves only when it sleeps.
//!
//! ```
//! use unstick_core::Rules;
//! use unstick_core::operation::{
//!     Abilities, Event, Goal, Observation, Operation, Spec, Status, Step,
//! };
//!
//! let mut operation = Operation::new(Spec {
//!     goal: Goal::Delete,
//!     resource: Some("ionos.k8s_node_pool".into()),
//!     id: Some("pool-1".into()),
//!     can: Abilities { read: true, ..Abilities::default() },
//!     ..Spec::default()
//! })?;
//!
//! let (mut now, mut deleted) = (0.0, false);
//! let mut step = operation.start(now);
//! let outcome = loop {
//!     let event = match step {
//!         Step::Read { .. } if deleted => Event::Absent,
//!         Step::Read { .. } => Event::Seen(Observation {
//!             state: Some(if now < 90.0 { "DEPLOYING" } else { "ACTIVE" }.into()),
//!             ..Observation::default()
//!         }),
//!         Step::Call { .. } => {
//!             deleted = true; // If the request fails, answer `Event::Failed`.
//!             Event::Ok
//!         }
//!         Step::Sleep(pause) => {
//!             now += pause.seconds;
//!             Event::Ok
//!         }
//!         Step::Finish(outcome) => break outcome,
//!         other => unreachable!("`can` does not offer {other:?}"),
//!     };
//!     step = operation.advance(Rules::builtin(), now, event);
//! };
//! assert_eq!((outcome.status, outcome.attempts), (Status::Done, 1));
//! assert!(outcome.elapsed >= 90.0);
//! # Ok::<(), unstick_core::operation::OperationError>(())
//! ```

mod builtin;
pub mod check_facts;
pub mod config;
pub mod diagnose;
pub mod lifecycle;
pub mod operation;
pub mod resource_type;
mod rules;
pub mod secrets;
mod toml_file;
mod type_table;
mod vocabulary;

pub use diagnose::{Diagnosis, Failure};
pub use lifecycle::Verdict;
pub use rules::{PackError, Rules, UnknownTable};
pub use vocabulary::{Action, Decision, Effect, Intent, Kind, Op, Phase, UnknownName};
