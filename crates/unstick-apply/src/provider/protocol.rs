//! What the provider machines ask of their driver, and what the driver answers.

use serde_json::{Map, Value};
use unstick_core::config::Command;
use unstick_core::operation::Pause;
use unstick_plugin::ledger::Ledger;
use unstick_plugin::{Object, Reply, Rewrite};

use super::Incident;

/// A question about a resource. None changes anything.
#[derive(Clone)]
pub enum Question {
    /// Ask the provider to import this id. Only the engine writes state.
    Import(String),
    /// Ask the provider to refresh this object.
    Read(Object),
    /// Ask the provider to read the data source of this type, with these arguments.
    DataSource(String, Map<String, Value>),
    /// Run the user's `state` command for the resource with these values.
    State(Command, Value),
}

/// What came of a [`Question`].
#[derive(Clone)]
#[expect(
    clippy::large_enum_variant,
    reason = "each is used at once, and never stored"
)]
pub enum Answer {
    /// The provider's reply, and what it logged meanwhile.
    Reply(Reply, Ledger),
    /// What the command printed, if it succeeded.
    Printed(String),
    /// The provider or the command failed to answer.
    Missing,
    /// The time allowed has passed.
    TimedOut,
}

/// The next thing for the driver of [`InFlight`](super::InFlight) to do.
pub enum CallStep {
    /// Send the engine's call to the provider.
    Send,
    /// Put a question, and wait for the answer for at most so many seconds.
    Ask(Question, f64),
    /// Go on waiting for the provider's reply, and say what it is waiting for if that is known.
    Await(Option<(Pause, Option<String>)>),
    /// Run the user's `drain` command on these blockers, for at most so many seconds, once no
    /// other is running. While the provider is at work, answer [`CallEvent::Slept`] if one is.
    Drain(Command, Vec<String>, f64),
    /// Sleep, and say why, with the cloud's own words if there are any. Those may hold secrets.
    Sleep(Pause, Option<String>),
    /// Sleep for so many seconds, since another call is throttled.
    HoldBack(f64),
    /// Give the engine the provider's last response, rewritten if need be. There is an incident
    /// if the call failed at least once.
    Finish(Option<Rewrite>, Option<Box<Incident>>),
}

/// What came of a [`CallStep`].
pub enum CallEvent {
    /// The provider replied to the call, and logged this meanwhile. A success needs no ledger.
    Replied(Reply, Ledger),
    /// The provider has been at work on a change for a while, and has logged this so far.
    StillWorking(Ledger),
    /// gRPC itself failed, or the reply cannot be read. The engine will say so.
    Unreadable,
    /// The provider died during the call, and had logged this.
    Crashed(Ledger),
    /// A question was put.
    Answered(Answer),
    /// Whether the `drain` command succeeded in time.
    Drained(bool),
    /// The sleep is over.
    Slept,
    /// A sleep or a question was cut short at [`Scheduler::save_at`](super::Scheduler::save_at).
    TimeToSave,
    /// The step was not carried out: the user interrupted, or the provider is no longer there.
    Interrupted,
}
