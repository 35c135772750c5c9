//! Deleting a resource: wait while that helps, clear what is in the way, and see it gone.

use super::drain::Drains;
use super::machine::{Next, Operation, Task};
use super::{Goal, Stop};
use crate::diagnose::Absence;
use crate::{Decision, Diagnosis, Intent, Kind, Phase, Rules, Verdict};

/// How often a delete is sent to a resource that shows no sign of ever taking it.
const MAX_FUTILE: u32 = 3;
/// Seconds for an accepted delete to show in the state before it is sent again. Doubles each time.
const ONSET: f64 = 30.0;

/// What a delete has met so far.
#[derive(Debug, Clone, Default)]
pub(super) struct Removal {
    pub blockers: Vec<String>,
    /// Deletes that left a failed resource as it was.
    futile: u32,
    /// Those of them that ran, and were undone.
    undone: u32,
    /// Accepted deletes that never showed in the state.
    ignored: u32,
    /// The last delete was accepted, and then undone.
    pub reverted: bool,
    pub drains: Drains,
    /// The last delete was refused because of the resource's state.
    refused: bool,
    /// What the last delete's "not found" said of the resource.
    pub not_found: Option<Absence>,
    /// A read has shown the resource.
    pub was_seen: bool,
    /// A delete was accepted, or a read showed one running.
    pub under_way: bool,
    /// A delete got no answer, so a later refusal may only mean that it is running.
    pub may_have_landed: bool,
}

impl Removal {
    pub fn is_futile(&self) -> bool {
        self.futile >= MAX_FUTILE
    }

    /// Dependents explain why the deletes so far did not hold.
    pub fn explain(&mut self) {
        (self.futile, self.undone, self.reverted) = (0, 0, false);
    }
}

/// Whether waiting cannot make this state take a delete that it has refused.
fn is_stuck(verdict: Verdict) -> bool {
    verdict.decision == Decision::Force || (!verdict.listed && verdict.phase == Phase::Failed)
}

impl Operation {
    pub(super) fn on_delete_failed(&mut self, diagnosis: &Diagnosis) -> Next {
        self.removal.refused = matches!(diagnosis.kind, Kind::Busy | Kind::FailedState);
        self.removal.not_found = None;
        self.removal.may_have_landed |= diagnosis.kind == Kind::Transient;
        match diagnosis.kind {
            Kind::NotFound => self.on_delete_not_found(Absence::Unclear),
            Kind::FailedState if self.spec.can.read => Next::Do(Task::Inspect),
            Kind::WaitTimeout if self.spec.can.read => {
                self.begin_watch();
                Next::Do(Task::AwaitGone)
            }
            Kind::InUse => {
                self.removal.blockers.clone_from(&diagnosis.blockers);
                self.unblock(true)
            }
            kind if kind.healable() => self.try_again(kind),
            _ => self.permanent(),
        }
    }

    pub(super) fn on_delete_not_found(&mut self, absence: Absence) -> Next {
        self.removal.refused = false;
        self.removal.not_found = Some(absence);
        if absence == Absence::NotShown {
            let why = "the delete found something else to be missing, such as a parent or the API's address";
            self.stop(Stop::Permanent, why)
        } else if self.spec.can.read {
            Next::Do(Task::Inspect)
        } else {
            self.stop(
                Stop::NoEvidence,
                "the delete found nothing, and no read can confirm it",
            )
        }
    }

    pub(super) fn on_inspected_for_delete(&mut self, rules: &Rules, exists: bool) -> Next {
        let refused = std::mem::take(&mut self.removal.refused);
        let absence = self.removal.not_found.take();
        let not_found = absence.is_some();
        if !exists {
            // One read can miss a new resource, so absence counts only when the delete agrees.
            // But one that reads have shown is not new, and another delete could hit its successor.
            let landed = self.removal.may_have_landed && self.record.identity.is_some();
            return if not_found || self.removal.under_way || landed {
                self.done()
            } else {
                self.heal(Task::Send)
            };
        }
        let verdict = self.verdict(rules, Intent::Delete);
        // The cloud is the judge of a state that means nothing to us.
        let verdict = verdict.filter(|verdict| verdict.listed || verdict.phase != Phase::Unknown);
        self.removal.under_way |= verdict.is_some_and(|verdict| verdict.phase == Phase::Deleting);
        let sent = not_found || self.removal.under_way;
        match verdict {
            // Only its name says that it is gone, and on some clouds that name means switched off.
            Some(Verdict {
                decision: Decision::Done,
                listed: false,
                ..
            }) if !sent && rules.exists_somewhere(self.state_name()) => self.heal(Task::Send),
            Some(Verdict {
                decision: Decision::Done,
                ..
            }) => self.done(),
            Some(Verdict {
                decision: Decision::Wait,
                ..
            }) => self.wait_for_state(),
            Some(Verdict {
                decision: Decision::Fail,
                ..
            }) => {
                let why = format!("deleting it in state {} needs a person", self.state_name());
                self.stop(Stop::State, &why)
            }
            Some(verdict) if is_stuck(verdict) && !not_found => self.on_stuck(verdict, refused),
            _ if absence == Some(Absence::OrHidden) => self.permanent(),
            _ if not_found => {
                let reason = "reads to agree with the delete that it is gone".to_owned();
                self.wait_blind(Kind::Propagation, reason, Task::Inspect)
            }
            _ if refused && self.fault_kind() == Some(Kind::FailedState) => self.permanent(),
            // This state should take the delete, so something else may be busy; but not for long.
            Some(verdict) if refused && verdict.phase == Phase::Failed => {
                let reason = format!("the delete to be accepted in state {}", self.state_name());
                self.wait_blind(Kind::FailedState, reason, Task::Send)
            }
            _ => self.heal(Task::Send),
        }
    }

    fn on_stuck(&mut self, verdict: Verdict, refused: bool) -> Next {
        self.removal.futile += u32::from(refused);
        if self.removal.is_futile() {
            if std::mem::take(&mut self.removal.may_have_landed) {
                self.begin_watch();
                return Next::Do(Task::AwaitGone);
            }
            return self.give_up();
        }
        let plain_will_not_do = self.removal.futile > 0 || verdict.decision == Decision::Force;
        let force = self.spec.can.force_delete && plain_will_not_do;
        self.heal(if force { Task::Force } else { Task::Send })
    }

    pub(super) fn give_up(&mut self) -> Next {
        let why = format!(
            "the delete was sent {} times, and the resource stays in state {}, which waiting will not change",
            self.attempts,
            self.state_name()
        );
        self.stop(Stop::State, &why)
    }

    pub(super) fn on_awaiting_gone(&mut self, rules: &Rules, exists: bool) -> Next {
        let verdict = self.verdict(rules, Intent::Delete);
        let phase = verdict.map_or(Phase::Unknown, |verdict| verdict.phase);
        if !exists || phase == Phase::Gone {
            return self.done();
        }
        self.watch.moved |= self.watch.from.is_some() && self.state != self.watch.from
            || matches!(phase, Phase::Deleting | Phase::Changing);
        let only_waiting = self.spec.goal == Goal::WaitGone;
        let at_rest = phase == Phase::Failed
            || !only_waiting && matches!(phase, Phase::Ready | Phase::Stopped);
        let reason = match &self.state {
            Some(state) => format!("the resource to be gone (state {state})"),
            None => "the resource to be gone".to_owned(),
        };
        if !at_rest {
            return self.poll(reason, self.spec.deadline(), Task::AwaitGone);
        }
        let onset = ONSET * f64::from(1_u32 << self.removal.ignored.min(8));
        if !self.watch.moved
            && let Some(next) = self.poll_briefly(&reason, onset, Task::AwaitGone)
        {
            return next;
        }
        if only_waiting {
            let why = format!(
                "it is in state {}, and is not being deleted",
                self.state_name()
            );
            return self.stop(Stop::State, &why);
        }
        self.on_delete_undone(phase)
    }

    /// The cloud accepted the delete, yet the resource is at rest again.
    fn on_delete_undone(&mut self, phase: Phase) -> Next {
        self.removal.under_way = true;
        // Some APIs show no state while they delete, so silence alone is no reason to give up.
        if !self.watch.moved && phase != Phase::Failed {
            self.removal.ignored += 1;
            // It may have been undone between two reads; a drain needs more than one such hint.
            let suspect = self.spec.can.dependents || self.removal.ignored > 1;
            return if suspect {
                self.unblock(self.removal.ignored > 1)
            } else {
                Next::Do(Task::Inspect)
            };
        }
        self.removal.futile += u32::from(phase == Phase::Failed);
        if phase == Phase::Failed && self.watch.moved {
            // The refusals so far may only have meant that this delete was running.
            self.removal.undone += 1;
            self.removal.futile = self.removal.undone;
        }
        // A delete that reverts is how some clouds say that dependents are in the way.
        self.removal.reverted = true;
        self.unblock(true)
    }
}
