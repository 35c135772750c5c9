//! The record of a provider call that failed.

use serde_json::Value;
use unstick_core::operation::{Outcome, Stop};
use unstick_core::{Diagnosis, Op};
use unstick_plugin::Object;

use super::Target;
use super::attempt::Attempt;
use super::evidence::Fate;

/// A provider call that failed at least once. It has values, which may be secret.
#[derive(Clone)]
pub struct Incident {
    /// Tells it from the command's other calls.
    pub number: u64,
    /// What to call its resource in a message. The driver knows whether the id may be shown.
    pub subject: String,
    /// The call.
    pub target: Target,
    pub(crate) ending: Ending,
    /// How far healing in flight got. `None` if the failure went to the engine at once.
    pub(crate) outcome: Option<Outcome>,
    /// Its last failure. The effect is that of all its failures together.
    pub(crate) last: Attempt,
    /// When a create was sent, if what has its name now can still be its work.
    pub(crate) lost: Option<LostRequest>,
    pub(crate) leftover: Leftover,
    /// The address of its resource, if the plan has told.
    pub address: Option<String>,
}

/// How a call that had failed went back to the engine.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Ending {
    Healed,
    /// No delete succeeded, but a read has shown that the resource is gone.
    FoundGone,
    /// It failed only so that the run could end, or queued work could start.
    GaveWay,
    Failed,
}

/// A create that was accepted or got no answer, and gave no resource back.
#[derive(Debug, Clone, Copy)]
pub(crate) struct LostRequest {
    pub sent_at: f64,
    pub failed_at: f64,
    /// Whether a look just before it had found its name free.
    pub name_was_free: bool,
    /// Whether something had the name as soon as the request had failed.
    pub appeared: bool,
}

/// What the search in flight made of a failed create.
#[derive(Clone, Default)]
pub(crate) enum Leftover {
    /// There was none, or it did not get far.
    #[default]
    Unknown,
    /// State has it, and it is known to be ours.
    Recorded,
    /// It appeared during a create that got no answer, and matches. This id imports it.
    Likely(String),
    /// Something has its name, and nothing shows that it is ours. This id imports it.
    Foreign(String),
}

impl Incident {
    /// Whether the engine saw the call succeed.
    pub fn is_healed(&self) -> bool {
        matches!(self.ending, Ending::Healed | Ending::FoundGone)
    }

    pub(crate) fn was_found_gone(&self) -> bool {
        self.ending == Ending::FoundGone
    }

    pub(crate) fn was_accepted(&self) -> bool {
        self.last.fate() == Some(Fate::Accepted)
    }

    pub(crate) fn gave_way(&self) -> bool {
        self.ending == Ending::GaveWay
    }

    pub(crate) fn op(&self) -> Op {
        self.target.op()
    }

    pub(crate) fn resource_type(&self) -> &str {
        self.target.call.type_name()
    }

    pub(crate) fn diagnosis(&self) -> &Diagnosis {
        &self.last.diagnosis
    }

    /// Whether something has the name of a failed create, and is not shown to be ours.
    pub(crate) fn has_met_another(&self) -> bool {
        matches!(self.leftover, Leftover::Foreign(_))
    }

    /// The id that imports what has the name of a failed create, if state lacks that.
    pub(crate) fn import_id(&self) -> Option<&str> {
        match &self.leftover {
            Leftover::Likely(id) | Leftover::Foreign(id) => Some(id),
            Leftover::Unknown | Leftover::Recorded => None,
        }
    }

    /// The id of its resource, if it has one yet.
    pub fn id(&self) -> Option<String> {
        let prior = self.target.call.prior();
        prior.as_ref().or(self.last.object.as_ref())?.id()
    }

    /// The values that the failure left in state, if they are new.
    pub(crate) fn left_in_state(&self) -> Option<Value> {
        let values = self.last.object.as_ref().map(Object::values);
        values.filter(|it| self.op() != Op::Delete && *it != self.target.prior())
    }

    /// Why healing in flight gave up, where neither a new plan nor a look would fare better.
    pub(crate) fn exhausted(&self) -> Option<&str> {
        let outcome = self.outcome.as_ref()?;
        let another_run_helps = matches!(
            outcome.stop?,
            Stop::Credentials
                | Stop::UnsafeToResend
                | Stop::NotOurs
                | Stop::Permanent
                | Stop::Interrupted
        );
        let goes_on = self.gave_way() || self.left_in_state().is_some();
        (!another_run_helps && !goes_on).then_some(&outcome.summary)
    }
}
