//! Deleting a resource: wait while that helps, clear what is in the way, and see it gone.

mod drain;

use std::ops::ControlFlow;

use super::next::{NextStep, Task};
use super::shared::SharedState;
use super::{Goal, Stop};
use crate::diagnose::Absence;
use crate::{Decision, Diagnosis, Intent, Kind, Phase, Rules, Verdict};
use drain::Drains;

/// How often a delete is sent to a resource that shows no sign of ever accepting it.
const MAX_FUTILE: u32 = 3;
/// Seconds for an accepted delete to show in the state before it is sent again. Doubles each time.
const ONSET: f64 = 30.0;

/// The state that only a delete has.
#[derive(Debug, Clone, Default)]
pub(super) struct Deletion {
    last_refusal: Option<Refusal>,
    failed_tries: FailedTries,
    drains: Drains,
    /// A delete was accepted, or a read showed one running.
    pub under_way: bool,
    /// A delete got no answer, so a later refusal may only mean that it is running.
    pub may_have_landed: bool,
    /// A read has shown the resource.
    was_seen: bool,
}

/// Why the last delete was refused, where the next read is needed to make sense of it.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Refusal {
    /// The resource was busy or failed.
    State,
    /// The answer was "not found", which said this much about the resource itself.
    NotFound(Absence),
}

/// The deletes that did not remove the resource.
#[derive(Debug, Clone, Default)]
pub(super) struct FailedTries {
    /// Deletes that left a failed resource as it was.
    futile: u32,
    /// Those of the futile deletes that began, and were then undone.
    undone: u32,
    /// Accepted deletes that never showed in the state.
    ignored: u32,
}

impl FailedTries {
    pub fn are_exhausted(&self) -> bool {
        self.futile >= MAX_FUTILE
    }

    /// Dependents explain why the deletes so far failed, so those no longer count as futile.
    pub fn excuse(&mut self) {
        (self.futile, self.undone) = (0, 0);
    }
}

/// Whether a delete that was refused in this state will still be refused after any wait.
fn is_stuck(verdict: Verdict) -> bool {
    verdict.decision == Decision::Force || (!verdict.listed && verdict.phase == Phase::Failed)
}

impl Deletion {
    pub(super) fn on_read(
        &mut self,
        shared: &mut SharedState,
        rules: &Rules,
        task: Task,
        exists: bool,
    ) -> NextStep {
        self.was_seen |= exists;
        match task {
            Task::Recheck { force: true } if exists => NextStep::Do(Task::Force),
            Task::Recheck { force: false } if exists => NextStep::Do(Task::Send),
            Task::AwaitGone => {
                let onset = ONSET * f64::from(1_u32 << self.failed_tries.ignored.min(8));
                match shared.await_gone(rules, exists, onset) {
                    ControlFlow::Break(next) => next,
                    ControlFlow::Continue(phase) => self.on_undone(shared, phase),
                }
            }
            _ => self.on_inspected(shared, rules, exists),
        }
    }

    /// Whether something besides the read says that the resource is gone, or is being deleted.
    pub(super) fn expects_absence(&self, task: Task) -> bool {
        let delete_agrees = self.last_refusal == Some(Refusal::NotFound(Absence::Shown));
        task == Task::AwaitGone || self.under_way || delete_agrees
    }

    pub(super) fn on_failed(
        &mut self,
        shared: &mut SharedState,
        diagnosis: &Diagnosis,
    ) -> NextStep {
        self.last_refusal =
            matches!(diagnosis.kind, Kind::Busy | Kind::FailedState).then_some(Refusal::State);
        self.may_have_landed |= diagnosis.kind == Kind::Transient;
        match diagnosis.kind {
            Kind::NotFound => self.on_not_found(shared, Absence::Unclear),
            Kind::FailedState if shared.spec.can.read => NextStep::Do(Task::Inspect),
            Kind::WaitTimeout if shared.spec.can.read => {
                shared.begin_watch();
                NextStep::Do(Task::AwaitGone)
            }
            Kind::InUse => {
                shared.observed.blockers.clone_from(&diagnosis.blockers);
                self.unblock(shared, true)
            }
            // Nothing could show that what has the name is still the same resource.
            Kind::Transient if !shared.spec.can.read && !shared.spec.call_waits => {
                shared.on_plain_call_failed(diagnosis)
            }
            kind if kind.healable() => shared.try_again(kind),
            _ => shared.permanent(),
        }
    }

    pub(super) fn on_not_found(&mut self, shared: &mut SharedState, absence: Absence) -> NextStep {
        self.last_refusal = Some(Refusal::NotFound(absence));
        if absence == Absence::NotShown {
            let why = "the delete found something else to be missing, such as a parent or the API's address";
            shared.stop(Stop::Permanent, why)
        } else if shared.spec.can.read {
            NextStep::Do(Task::Inspect)
        } else {
            shared.stop(
                Stop::NoEvidence,
                "the delete found nothing, and no read can confirm it",
            )
        }
    }

    fn on_inspected(&mut self, shared: &mut SharedState, rules: &Rules, exists: bool) -> NextStep {
        let refusal = self.last_refusal.take();
        let refused = refusal == Some(Refusal::State);
        let not_found = matches!(refusal, Some(Refusal::NotFound(_)));
        if !exists {
            // One read can miss a new resource, so absence counts only when the delete agrees.
            // A resource that an earlier read has shown is not new, though, and another delete
            // could hit a later resource of the same name.
            let known = self.was_seen || shared.record.identity.is_some();
            let landed = self.may_have_landed && known;
            return if not_found || self.under_way || landed {
                shared.done()
            } else {
                shared.heal(Task::Send)
            };
        }
        let verdict = shared.verdict(rules, Intent::Delete);
        // In a state that no table knows, the delete is sent and the cloud decides.
        let verdict = verdict.filter(|verdict| verdict.listed || verdict.phase != Phase::Unknown);
        self.under_way |= verdict.is_some_and(|verdict| verdict.phase == Phase::Deleting);
        let sent = not_found || self.under_way;
        match verdict {
            // Only the state's name suggests that it is gone. On some clouds that name, such as
            // TERMINATED, means switched off.
            Some(Verdict {
                decision: Decision::Done,
                listed: false,
                ..
            }) if !sent && rules.exists_somewhere(shared.state_name()) => shared.heal(Task::Send),
            Some(Verdict {
                decision: Decision::Done,
                ..
            }) => shared.done(),
            Some(Verdict {
                decision: Decision::Wait,
                ..
            }) => shared.wait_for_state(),
            Some(Verdict {
                decision: Decision::Fail,
                ..
            }) => {
                let why = format!(
                    "deleting it in state {} needs a person",
                    shared.state_name()
                );
                shared.stop(Stop::State, &why)
            }
            Some(verdict) if is_stuck(verdict) && !not_found => {
                self.on_stuck(shared, verdict, refused)
            }
            _ if refusal == Some(Refusal::NotFound(Absence::OrHidden)) => shared.permanent(),
            _ if not_found => {
                let reason = "reads to agree with the delete that it is gone".to_owned();
                shared.wait_without_progress(Kind::Propagation, reason, Task::Inspect)
            }
            _ if refused && shared.errors.last_kind() == Some(Kind::FailedState) => {
                shared.permanent()
            }
            // This state should accept the delete, so something else may be busy. Wait a short while.
            Some(verdict) if refused && verdict.phase == Phase::Failed => {
                let reason = format!("the delete to be accepted in state {}", shared.state_name());
                shared.wait_without_progress(Kind::FailedState, reason, Task::Send)
            }
            _ => shared.heal(Task::Send),
        }
    }

    fn on_stuck(&mut self, shared: &mut SharedState, verdict: Verdict, refused: bool) -> NextStep {
        self.failed_tries.futile += u32::from(refused);
        if self.failed_tries.are_exhausted() {
            if std::mem::take(&mut self.may_have_landed) {
                shared.begin_watch();
                return NextStep::Do(Task::AwaitGone);
            }
            return shared.give_up();
        }
        let plain_will_not_do = self.failed_tries.futile > 0 || verdict.decision == Decision::Force;
        let force = shared.spec.can.force_delete && plain_will_not_do;
        shared.heal(if force { Task::Force } else { Task::Send })
    }

    /// The cloud accepted the delete, yet the resource is at rest again.
    fn on_undone(&mut self, shared: &mut SharedState, phase: Phase) -> NextStep {
        self.under_way = true;
        // Some APIs show no state while they delete, so an unchanged state is no reason to give up.
        if !shared.watch.moved && phase != Phase::Failed {
            self.failed_tries.ignored += 1;
            // It may have been undone between two reads; a drain needs more than one such hint.
            let suspect = shared.spec.can.dependents || self.failed_tries.ignored > 1;
            return if suspect {
                self.unblock(shared, self.failed_tries.ignored > 1)
            } else {
                NextStep::Do(Task::Inspect)
            };
        }
        self.failed_tries.futile += u32::from(phase == Phase::Failed);
        if phase == Phase::Failed && shared.watch.moved {
            // The refusals so far may only have meant that this delete was running.
            self.failed_tries.undone += 1;
            self.failed_tries.futile = self.failed_tries.undone;
        }
        // A delete that reverts is how some clouds say that dependents are in the way.
        self.drains.needs_pause = true;
        self.unblock(shared, true)
    }
}

impl SharedState {
    pub(super) fn give_up(&mut self) -> NextStep {
        let why = format!(
            "the delete was sent {} times, and the resource stays in state {}, which waiting will not change",
            self.attempts,
            self.state_name()
        );
        self.stop(Stop::State, &why)
    }

    /// Handles a read of [`Goal::WaitGone`], which sends no delete.
    pub(super) fn on_only_awaiting_gone(&mut self, rules: &Rules, exists: bool) -> NextStep {
        if let ControlFlow::Break(next) = self.await_gone(rules, exists, ONSET) {
            return next;
        }
        let why = format!(
            "it is in state {}, and is not being deleted",
            self.state_name()
        );
        self.stop(Stop::State, &why)
    }

    /// Breaks with the next step while the resource may still go away. Continues with its phase
    /// once it is at rest, and a delete has had `onset` seconds to show.
    fn await_gone(
        &mut self,
        rules: &Rules,
        exists: bool,
        onset: f64,
    ) -> ControlFlow<NextStep, Phase> {
        let verdict = self.verdict(rules, Intent::Delete);
        let phase = verdict.map_or(Phase::Unknown, |verdict| verdict.phase);
        if !exists || phase == Phase::Gone {
            return ControlFlow::Break(self.done());
        }
        self.watch.moved |= self.watch.from.is_some() && self.observed.state != self.watch.from
            || matches!(phase, Phase::Deleting | Phase::Changing);
        let only_waiting = self.spec.goal == Goal::WaitGone;
        let at_rest = phase == Phase::Failed
            || !only_waiting && matches!(phase, Phase::Ready | Phase::Stopped);
        let reason = match &self.observed.state {
            Some(state) => format!("the resource to be gone (state {state})"),
            None => "the resource to be gone".to_owned(),
        };
        if !at_rest {
            return ControlFlow::Break(self.poll(reason, self.spec.deadline(), Task::AwaitGone));
        }
        if !self.watch.moved
            && let Some(next) = self.poll_briefly(&reason, onset, Task::AwaitGone)
        {
            return ControlFlow::Break(next);
        }
        ControlFlow::Continue(phase)
    }
}
