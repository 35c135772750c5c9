//! What a failed update changed: which of its values reads can show, and which it never got to.

use serde_json::Value;
use unstick_core::Rules;
use unstick_plugin::values::{attribute_of, is_blank, is_local_setting, pointed};
use unstick_plugin::{Object, facts};

use super::{Case, Recovery, RecoveryStage, RecoveryStep, unanswered, unverified};
use crate::provider::evidence::{CallEvidence, Fate};
use crate::provider::probe::{Aim, Probe, ProbeResult};
use crate::provider::side_step::{SideStep, is_for_any};

impl Recovery {
    /// Stops waiting for the values that an update is known not to have got to.
    pub(super) fn set_aside_unsent(&mut self, planned: &Value) {
        let Some(evidence) = self.evidence.as_deref() else {
            return;
        };
        let is_unsent = |path: &mut String| match &evidence.unfinished {
            _ if evidence.accepted.carry(planned, path) => false,
            Some((_, fate)) => *fate == Fate::Refused,
            // Only a text is sure to be seen in a request that has it.
            None => pointed(planned, path)
                .as_str()
                .is_some_and(|it| !it.is_empty()),
        };
        self.unsent = self.awaited.extract_if(.., is_unsent).collect();
    }

    /// Finds out whether a read can see the values at `paths`. If not, no wait can verify them.
    pub(super) fn reread(
        &mut self,
        rules: &Rules,
        now: f64,
        object: &Object,
        mut paths: Vec<String>,
    ) -> RecoveryStep {
        let values = object.values();
        let is_off = |path: &str| *pointed(&values, path) == Value::Bool(false);
        let is_earlier = matches!(self.case, Case::Earlier(..));
        paths.retain(|path| !is_blank(pointed(&values, path)) || (is_earlier && is_off(path)));
        match object.without(&paths) {
            _ if paths.is_empty() => self.check_health(rules, now),
            Some(emptied) => {
                let probe = Probe::patient(Aim::Read(emptied));
                self.enter(rules, now, RecoveryStage::Rereading(probe, paths))
            }
            None => unverified("its values cannot be read"),
        }
    }

    pub(super) fn on_reread(
        &mut self,
        rules: &Rules,
        now: f64,
        paths: &[String],
        finding: ProbeResult,
    ) -> RecoveryStep {
        let fresh = match finding {
            ProbeResult::Present(fresh) => fresh.object.values(),
            ProbeResult::Failed(it) if it.healable => return unanswered(ProbeResult::Failed(it)),
            // The provider may need those values to read at all. The wait makes reads of its own.
            _ if matches!(self.case, Case::Update(_)) => return self.check_health(rules, now),
            other => return unanswered(other),
        };
        let (planned, sent) = (
            self.target.call.planned(),
            self.evidence.as_ref().map(|it| &it.accepted),
        );
        // A switch that is off was turned on for the read, and any other value emptied.
        let was_off = |path: &str| matches!(&self.case, Case::Earlier(it, _) if is_blank(pointed(&it.values(), path)));
        let is_unseen = |path: &&String| is_blank(pointed(&fresh, path)) != was_off(path);
        let unseen = Vec::from_iter(paths.iter().filter(is_unseen));
        // A value that no read shows is taken on trust if it went with one that reads do show.
        let is_vouched_for = self.awaited.iter().any(|it| !unseen.contains(&it))
            && self.unsent.is_empty()
            && !self.gave_up_waiting();
        let (exempt, unproven): (Vec<_>, Vec<_>) = unseen.into_iter().partition(|path| {
            let is_local = is_local_setting(path, pointed(&planned, path));
            sent.is_some_and(|it| {
                (is_vouched_for && it.carry(&planned, path)) || (is_local && !it.mention_key(path))
            })
        });
        self.awaited.retain(|it| !exempt.contains(&it));
        // A value that is new may be readable, and just not there yet.
        let prior = self.target.prior();
        let is_hidden = |path: &&String| {
            matches!(self.case, Case::Earlier(..)) || !is_blank(pointed(&prior, path))
        };
        match unproven.into_iter().find(is_hidden) {
            Some(path) => unverified(&format!(
                "no read can show whether the cloud has the new value of `{}`; change that setting again to send it again",
                attribute_of(path)
            )),
            None => self.check_health(rules, now),
        }
    }

    /// Whether an update has failed at a step, or may have one to come, that is for none of its
    /// values, such as starting the instance that it had stopped.
    pub(super) fn has_hidden_step(&self, rules: &Rules, evidence: &CallEvidence) -> bool {
        let planned = self.target.call.planned();
        let mut left = self.target.call.changes();
        left.retain(|it| !evidence.accepted.carry(&planned, it));
        let has_later_steps = facts::any_holds(
            &self.target.facts(rules).update_unless,
            &planned,
            &Value::Null,
        ) && self.unsent.is_empty();
        match &evidence.unfinished {
            Some((step, _)) => {
                evidence.fate == Fate::Accepted
                    && (!is_for_any(&self.target.call, step, &left) || has_later_steps)
            }
            None => has_later_steps,
        }
    }

    /// Whether an update may have left something to undo, such as a stopped machine.
    pub(super) fn has_side_step(&self) -> bool {
        match self.side_step {
            SideStep::NotSeen => false,
            SideStep::Possible => !self.unsent.is_empty(),
            SideStep::Likely | SideStep::LeftStopped => true,
        }
    }
}
