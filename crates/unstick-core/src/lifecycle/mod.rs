//! What a resource's state permits.
//!
//! Three layers answer, most specific first: the resource's own table, its cloud's table, and the
//! shape of the state's name. All three are data, in `data/`.

mod resource;
mod shape;
mod tables;

use serde::Serialize;

pub use resource::{Resource, States};
pub(crate) use shape::{Shape, Shapes, phase as phase_by_name};
pub(crate) use tables::Tables;

use crate::{Decision, Intent, Phase};

/// What one state means for one intent.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
pub struct Verdict {
    /// What the state permits.
    pub decision: Decision,
    /// The state's broad meaning.
    pub phase: Phase,
    /// Whether the resource's own table lists the state; otherwise the answer comes from its name.
    pub listed: bool,
    /// Whether this failed state clears by itself when a stockout caused it and stock returns.
    pub refills: bool,
}

/// What a phase permits unless a table says otherwise.
const fn usual(phase: Phase, intent: Intent) -> Decision {
    use {Decision as D, Intent as I, Phase as P};
    match (phase, intent) {
        (P::Ready, I::Create) | (P::Gone, I::Delete) => D::Done,
        (P::Ready, _) | (P::Gone, I::Create) | (P::Stopped | P::Failed, I::Delete) => D::Proceed,
        (P::Changing, _) | (P::Deleting, I::Create | I::Delete) => D::Wait,
        _ => D::Fail,
    }
}

/// What a phase permits when only a name suggests it. The update may be the repair, and the cloud
/// refuses it if it is not, so a guess does not stand in its way.
pub(crate) const fn guess(phase: Phase, intent: Intent) -> Decision {
    match (phase, intent) {
        (Phase::Failed | Phase::Stopped, Intent::Update) => Decision::Proceed,
        _ => usual(phase, intent),
    }
}
