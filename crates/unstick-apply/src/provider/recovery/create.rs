//! What a failed create made: whether it exists, is ours, and has all that it was created with.

use serde_json::Value;
use unstick_core::{Kind, Rules};
use unstick_plugin::{facts, identity};

use super::{Case, Recovered, Recovery, RecoveryStep, unanswered, unverified};
use crate::provider::keeping::{self, INCOMPLETE, SKEW};
use crate::provider::probe::{Found, ProbeResult};

impl Recovery {
    pub(super) fn may_keep(&self, rules: &Rules) -> bool {
        let facts = self.target.facts(rules);
        let is_known = facts.keep.is_some() || self.evidence.is_some();
        is_known
            && facts::may_keep(facts, &self.target.call.config())
            && !(facts.inert && self.gave_up_waiting())
            && !self.target.runs_code(rules)
    }

    pub(super) fn on_found(
        &mut self,
        rules: &Rules,
        now: f64,
        finding: ProbeResult,
    ) -> RecoveryStep {
        match finding {
            ProbeResult::Present(found) => {
                let id = found.candidate.clone().map(|it| it.id).unwrap_or_default();
                if !self.is_ours(rules, &found) {
                    return RecoveryStep::Finish(Recovered::NotOurs(id));
                }
                self.import_id = Some(id);
                self.wait_for(rules, now, found.object)
            }
            ProbeResult::Absent if self.target.runs_code(rules) => {
                unverified(crate::provider::RAN_CODE)
            }
            ProbeResult::Absent if self.diagnosis.healable => {
                RecoveryStep::Finish(Recovered::Absent)
            }
            ProbeResult::Absent if self.diagnosis.kind != Kind::AlreadyExists => {
                unverified("nothing has its name yet, but the create may still be running")
            }
            ProbeResult::Absent | ProbeResult::Nameless
                if self.diagnosis.kind == Kind::AlreadyExists =>
            {
                unverified("its name is taken, and nothing shows that this run made what has it")
            }
            ProbeResult::Nameless => unverified(
                "the resource may exist, and unstick has no name to look for it by, so another create could make a second",
            ),
            other => unanswered(other),
        }
    }

    fn is_ours(&self, rules: &Rules, found: &Found) -> bool {
        let Case::Lost(Some(lost)) = self.case else {
            return false;
        };
        keeping::is_ours(rules, &self.target, &lost, self.evidence.as_deref(), found)
            && self.may_keep(rules)
    }

    /// What is left to do for a ready resource. See [`keeping::left_to_do`] for the two reads.
    pub(super) fn completion(
        &self,
        rules: &Rules,
        in_cloud: &Value,
        in_state: &Value,
    ) -> Recovered {
        let evidence = self.evidence.as_deref();
        let left =
            evidence.map(|it| keeping::left_to_do(&self.target, rules, it, in_cloud, in_state));
        match (left.unwrap_or(Ok(Vec::new())), self.import_id.clone()) {
            (Err(why), _) => Recovered::Unverified(why),
            (Ok(missing), Some(id)) => Recovered::Adopt(id, missing),
            (Ok(missing), None) if missing.is_empty() => Recovered::Ready,
            (Ok(missing), None) => Recovered::Partial(missing),
        }
    }

    pub(super) fn on_confirmed(
        &self,
        rules: &Rules,
        in_state: &Value,
        finding: ProbeResult,
    ) -> RecoveryStep {
        let imported = match finding {
            ProbeResult::Present(imported) => imported.object.values(),
            ProbeResult::Absent | ProbeResult::Nameless => return unverified(INCOMPLETE),
            other => return unanswered(other),
        };
        if self.evidence.is_some() {
            return RecoveryStep::Finish(self.completion(rules, &imported, in_state));
        }
        let (facts, config) = (self.target.facts(rules), self.target.call.config());
        // An id that is made from the name does not show that the cloud accepted the create.
        let was_accepted = identity::has_generated_id(&imported)
            || matches!(self.diagnosis.kind, Kind::WaitTimeout | Kind::FailedState);
        let is_later = identity::created_at(&imported).is_some_and(|it| it > self.began + SKEW[1]);
        if !was_accepted && is_later {
            return unverified(
                "what has its name was made after the create had failed, so it may be somebody else's",
            );
        }
        if !was_accepted && let Some(name) = facts::contradicted(facts, &config, &imported) {
            return unverified(&format!(
                "what has its name may be somebody else's, since its setting `{name}` is not what was asked for"
            ));
        }
        match facts::missing(facts, &config, &imported).first() {
            Some(name) => unverified(&format!(
                "it exists, but the cloud does not show its setting `{name}`"
            )),
            None => RecoveryStep::Finish(Recovered::Ready),
        }
    }
}
