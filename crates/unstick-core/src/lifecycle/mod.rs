//! What a resource's state permits.
//!
//! Three layers answer, most specific first: the resource's own table, its cloud's table, and the
//! shape of the state's name. All three are data, in `data/`.

mod names;
mod resource;
mod shape;
mod tables;

use serde::Serialize;

pub use names::UnknownTable;
pub use resource::{Resource, States};
pub(crate) use shape::{Shape, Shapes};
pub(crate) use tables::Tables;

use crate::{Decision, Intent, Phase, Rules};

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

impl Rules {
    /// What `state` permits for `resource`, which is a table's name, a Terraform or Pulumi type,
    /// or anything else to go by the state's name alone.
    pub fn decide(&self, resource: &str, state: &str, intent: Intent) -> Verdict {
        let state = unqualified(state);
        let own = self.resource(resource).and_then(|table| table.find(state));
        if let Some(states) = own {
            return Verdict {
                decision: states.decision(intent),
                phase: states.phase,
                listed: true,
                refills: states.refills,
            };
        }
        let family = self.tables.families(resource).find_map(|t| t.find(state));
        let phase = family.map_or_else(|| shape::phase(&self.shapes, state), |states| states.phase);
        Verdict {
            decision: family.map_or_else(|| guess(phase, intent), |s| s.decision(intent)),
            phase,
            listed: false,
            refills: phase == Phase::Failed,
        }
    }

    /// Whether some table gives `state` to a resource that still exists, as GCE does `TERMINATED`.
    pub(crate) fn exists_somewhere(&self, state: &str) -> bool {
        let mut meanings = self
            .tables
            .each()
            .filter_map(|t| t.find(unqualified(state)));
        meanings.any(|states| matches!(states.phase, Phase::Stopped | Phase::Ready))
    }

    /// The table for one kind of resource, by its name or its Terraform or Pulumi type.
    pub fn resource(&self, name: &str) -> Option<&Resource> {
        self.tables.get(name)
    }

    /// Every table in force, by name.
    pub fn resources(&self) -> Vec<&Resource> {
        self.tables.all()
    }
}

/// The value in `Status.RUNNING`, `PowerState/running` or `ProvisioningState/failed/SomeCode`.
fn unqualified(state: &str) -> &str {
    let is_enum = |name: &&str| name.ends_with("State") || name.ends_with("Status");
    let parts = state.split(['.', '/']);
    let values = parts.clone().zip(parts.skip(1));
    let last = values.filter(|(name, _)| is_enum(name)).last();
    last.map_or(state, |(_, value)| value)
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
const fn guess(phase: Phase, intent: Intent) -> Decision {
    match (phase, intent) {
        (Phase::Failed | Phase::Stopped, Intent::Update) => Decision::Proceed,
        _ => usual(phase, intent),
    }
}
