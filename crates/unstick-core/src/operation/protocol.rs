//! What the machine asks of its driver, and what the driver answers.

use serde::{Deserialize, Serialize};

use crate::{Diagnosis, Failure, Kind};

/// The next thing for the driver to do. Any step can be answered with [`Event::Failed`].
#[derive(Debug, Clone, PartialEq, Serialize)]
#[cfg_attr(feature = "typescript", derive(tsify::Tsify))]
#[serde(tag = "step", rename_all = "snake_case")]
pub enum Step {
    /// Send the request. Answer [`Event::Seen`] with the id for a create, else [`Event::Ok`].
    Call {
        /// Counts from 1.
        attempt: u32,
        /// The token to send. After a resume it is the first run's.
        token: Option<String>,
        /// Where to create.
        placement: Option<String>,
    },
    /// Send the forced form of the delete. Answer [`Event::Ok`].
    ForceDelete,
    /// Read the resource. Answer [`Event::Seen`] or [`Event::Absent`].
    Read {
        /// The id, where the operation has one.
        id: Option<String>,
    },
    /// Look for what the create would make. Answer [`Event::Seen`] or [`Event::Absent`].
    Find {
        /// The token that the create is sent with.
        token: Option<String>,
        /// Where the create is sent.
        placement: Option<String>,
    },
    /// List what depends on the resource. Answer [`Event::Dependents`].
    Dependents,
    /// Run the user's drain step. Answer [`Event::Ok`].
    Drain {
        /// The dependents known to be in the way.
        blockers: Vec<String>,
    },
    /// Get new credentials. Answer [`Event::Ok`].
    RefreshCredentials,
    /// Store the checkpoint durably. Answer [`Event::Ok`].
    Save {
        /// What [`Operation::resume`](super::Operation::resume) takes.
        checkpoint: String,
    },
    /// Sleep. Answer [`Event::Ok`].
    Sleep(Pause),
    /// The operation is over.
    Finish(Box<Outcome>),
}

/// A sleep, and what it is for.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[cfg_attr(feature = "typescript", derive(tsify::Tsify))]
pub struct Pause {
    /// How long to sleep.
    pub seconds: f64,
    /// What is waited for, in words. It holds no text of the error.
    pub reason: String,
    /// The kind of error being healed, if any.
    pub kind: Option<Kind>,
    /// Seconds that this wait has lasted.
    pub waited: f64,
    /// Seconds after which this wait is given up.
    pub limit: f64,
}

/// What came of a step.
#[derive(Debug, Clone, PartialEq, Deserialize)]
#[cfg_attr(feature = "typescript", derive(tsify::Tsify))]
#[serde(tag = "event", rename_all = "snake_case", deny_unknown_fields)]
pub enum Event {
    /// The step succeeded and has nothing to report.
    Ok,
    /// The call returned something that does not show its work to be over, such as an operation
    /// that is still running. Only a read can then end the operation as done.
    Unfinished,
    /// The resource exists.
    Seen(Observation),
    /// The resource does not exist.
    Absent,
    /// These depend on the resource.
    Dependents {
        /// Each with its id, and its state if known.
        dependents: Vec<Observation>,
    },
    /// The step failed.
    Failed {
        /// The error.
        failure: Box<Failure>,
        /// For a create that failed after the cloud accepted it: the id of what it made.
        #[serde(default)]
        id: Option<String>,
    },
    /// The drain step failed, and has no error to diagnose.
    DrainFailed,
    /// The dependents could not be listed, and there is no error to diagnose.
    ListingFailed,
    /// The step failed, and the driver knows more of it than its text says, or has no text.
    #[serde(skip)]
    Diagnosed {
        /// What the failure means. A `not_found` here is never taken for the resource's absence.
        diagnosis: Box<Diagnosis>,
        /// As for [`Event::Failed`].
        id: Option<String>,
    },
}

impl From<Diagnosis> for Event {
    fn from(diagnosis: Diagnosis) -> Self {
        Self::Diagnosed {
            diagnosis: Box::new(diagnosis),
            id: None,
        }
    }
}

/// What a read showed. Every field is optional.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "typescript", derive(tsify::Tsify))]
#[serde(default, deny_unknown_fields)]
pub struct Observation {
    /// The resource's id. If it changes between two reads, another resource has taken the name.
    pub id: Option<String>,
    /// The cloud's word for its state.
    pub state: Option<String>,
    /// The cloud's explanation of that state. A stockout here makes a failed state worth waiting on.
    pub message: Option<String>,
    /// Zones or parts that are not there yet.
    pub pending: Vec<String>,
    /// Whether it has the values that the create or update asks for.
    pub matches: Option<bool>,
    /// Any text that changes when the values to be updated do. Only its hash is kept.
    pub values: Option<String>,
    /// The create token that it carries.
    pub token: Option<String>,
}

/// How an operation ended.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "typescript", derive(tsify::Tsify))]
#[serde(rename_all = "snake_case")]
pub enum Status {
    /// The goal is reached.
    Done,
    /// A create made the resource, but it is not ready. Keep its id.
    Partial,
    /// The change may have been made, and nothing could show whether it was.
    Unverified,
    /// The goal is not reached.
    Failed,
}

/// Why an operation stopped short of its goal.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "typescript", derive(tsify::Tsify))]
#[serde(rename_all = "snake_case")]
pub enum Stop {
    /// The error is permanent or unknown.
    Permanent,
    /// Time ran out.
    Deadline,
    /// Sending the call again could repeat or overwrite a change.
    UnsafeToResend,
    /// The resource is in a state that only a person can change.
    State,
    /// Dependents are in the way and are not leaving.
    Blocked,
    /// The name is taken by something that cannot be shown to be ours.
    NotOurs,
    /// The credentials are stale, and could not be refreshed.
    Credentials,
    /// The resource is not there.
    Missing,
    /// Nothing shows that the resource is healthy.
    NoEvidence,
    /// The create succeeded only after the SDK had resent it, so there may be a second resource.
    Resent,
    /// The checkpoint could not be saved.
    NotSaved,
    /// The driver's answer did not fit the step.
    BadAnswer,
    /// The driver was cut short, as by Ctrl-C or a cancellation.
    Interrupted,
}

/// The result of an operation.
#[derive(Debug, Clone, PartialEq, Serialize)]
#[cfg_attr(feature = "typescript", derive(tsify::Tsify))]
pub struct Outcome {
    /// How it ended.
    pub status: Status,
    /// Why it stopped, unless it is done.
    pub stop: Option<Stop>,
    /// The ending in one sentence. It holds no text of the error.
    pub summary: String,
    /// The id of our resource. Never that of something which is not ours.
    pub id: Option<String>,
    /// The id of what holds the name, when the stop is [`Stop::NotOurs`].
    pub existing: Option<String>,
    /// The last state seen.
    pub state: Option<String>,
    /// Zones or parts that are not there yet.
    pub pending: Vec<String>,
    /// Dependents that are in the way.
    pub blockers: Vec<String>,
    /// Where the create was last sent.
    pub placement: Option<String>,
    /// Whether the resource was found and taken over after a failed create.
    pub adopted: bool,
    /// The diagnosis behind the stop or, once done, of the last error that was healed.
    pub diagnosis: Option<Diagnosis>,
    /// Which [`Event::Failed`] that diagnosis is of, from 0, so that a driver can raise the original.
    pub failure: Option<u32>,
    /// How many times the call was sent.
    pub attempts: u32,
    /// Seconds that the operation took.
    pub elapsed: f64,
}
