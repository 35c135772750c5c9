//! What unstick knows of Pulumi. Like the core, it does no I/O. Only the Python package links it.
//!
//! It has three parts, one for each way of using unstick with Pulumi.
//!
//! - **Inside one run,** an [`ErrorHook`] is told of each [`FailedStep`] of any provider. Its
//!   [`HookAnswer`] says whether the engine sends the step again, and after how long.
//! - **Between runs** of `up` or `destroy`, a [`StackPlanner`] reads each [`CommandOutput`], which is
//!   a list of [`EngineEvent`]s. Its [`Review`] lists each [`StackFault`], and how a new preview goes
//!   beyond the approved one. If another run is safe, it holds a [`StackRetry`].
//! - **In a dynamic provider,** [`DynamicProvider`] is what the author declared, and a
//!   [`DynamicResource`] serves one call of the engine. It picks the [`ResourceAction`], learns from
//!   each [`ProviderRead`], and ends with the [`StoredState`] or a [`StepFailure`].
//!
//! All three leave backoff and deadlines to [`unstick_core::operation`]. The first two take the
//! user's [`Limits`].

mod approval;
mod events;
mod fault;
mod hook;
mod inputs;
mod limits;
mod mask;
mod planner;
mod props;
mod provider;
mod report;
mod resend;
mod resource;

pub use events::{CommandOutput, EngineEvent, EngineStep, PendingStep};
pub use fault::{FaultStatus, StackFault};
pub use hook::{ErrorHook, FailedStep, HookAnswer};
pub use limits::Limits;
pub use planner::{Review, StackPlanner, StackRetry};
pub use props::Props;
pub use provider::{Diff, DynamicProvider};
pub use report::StoppedOperation;
pub use resource::{DynamicResource, ProviderRead, ResourceAction, StepFailure, StoredState};
