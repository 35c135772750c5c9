//! What a resource's state permits, by the tables in force.

use super::Rules;
use crate::lifecycle::{Resource, guess, phase_by_name};
use crate::{Intent, Phase, Verdict};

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
        let phase =
            family.map_or_else(|| phase_by_name(&self.shapes, state), |states| states.phase);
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
