//! When a read shows that the resource is gone, and that what it shows is still the same resource.

use super::errors::NumberedError;
use super::machine::{GoalState, Operation};
use super::next::{NextStep, Task};
use super::record::Sent;
use super::shared::SharedState;
use super::{Goal, Observation, Stop};
use crate::diagnose::Absence;
use crate::{Diagnosis, Failure, Kind, Op, Rules};

impl Operation {
    /// Handles the failure of a read or a search, which may only say that nothing is there.
    pub(super) fn on_read_failed(
        &mut self,
        rules: &Rules,
        task: Task,
        failure: &Failure,
    ) -> NextStep {
        let shared = &mut self.shared;
        let diagnosis = rules.classify(failure, Some(Op::Read));
        let absence = shared.absence(rules, failure);
        // For the goals that end once the resource is absent: whether other evidence agrees.
        let corroborated = match &self.goal {
            GoalState::Delete(deletion) => Some(deletion.expects_absence(task)),
            GoalState::WaitGone { was_seen } => Some(*was_seen),
            GoalState::Adopt => Some(false),
            _ => None,
        };
        match (absence, corroborated) {
            (Absence::Shown, _) | (Absence::Unclear | Absence::OrHidden, Some(true)) => {}
            (Absence::Unclear | Absence::OrHidden, Some(false)) => {
                return shared.on_unclear_absence(diagnosis, task, absence);
            }
            // This must not end in `Stop::Missing`, which a caller takes for proof of absence.
            (Absence::Unclear, None) if task == Task::AwaitReady => {
                let error = shared.errors.number(diagnosis);
                return shared
                    .poll_briefly("the resource to become visible", shared.lag(), task)
                    .unwrap_or_else(|| shared.stop_at_unclear_absence(error, absence));
            }
            // A create or update that follows shows whether the address is right.
            (Absence::Unclear, None) => {}
            (Absence::NotShown, _) if diagnosis.kind == Kind::NotFound => {
                let error = shared.errors.number(diagnosis);
                shared.errors.blame(error);
                return shared.stop(
                    Stop::Permanent,
                    "a read found something else to be missing, such as a parent or the API's address",
                );
            }
            _ => return shared.retry_read(task, diagnosis),
        }
        shared.errors.number(diagnosis);
        self.on_read(rules, task, None)
    }
}

impl SharedState {
    pub(super) fn absence(&self, rules: &Rules, failure: &Failure) -> Absence {
        let resource = self.spec.resource.as_deref();
        rules.absence(failure, resource, self.record.id.as_deref())
    }

    fn on_unclear_absence(
        &mut self,
        diagnosis: Diagnosis,
        task: Task,
        absence: Absence,
    ) -> NextStep {
        let error = self.errors.number(diagnosis);
        // The answer to the delete may show whether the resource is there.
        if task == Task::Inspect && self.attempts == 0 {
            return NextStep::Do(Task::Send);
        }
        self.stop_at_unclear_absence(error, absence)
    }

    fn stop_at_unclear_absence(&mut self, error: NumberedError, absence: Absence) -> NextStep {
        self.errors.blame(error);
        let why = if absence == Absence::OrHidden {
            "it may be gone, but the cloud gives the same answer to a user who may not see it"
        } else {
            "it may be gone, but the 404 names no resource, so it may come from a wrong address; \
             if this API reports a missing resource that way, let the read catch it and return no resource"
        };
        self.stop(Stop::NoEvidence, why)
    }

    /// Whether `seen` is a later resource that has taken the name of the one first seen.
    pub(super) fn is_successor(&mut self, seen: &Observation) -> bool {
        let targeted = matches!(self.spec.goal, Goal::Update | Goal::Delete | Goal::WaitGone);
        match &seen.id {
            Some(id) if targeted && self.reads_around_call() => {
                self.record.identity.get_or_insert_with(|| id.clone()) != id
            }
            _ => false,
        }
    }

    pub(super) fn on_successor(&mut self) -> NextStep {
        self.observed.state = None;
        if self.record.sent == Sent::Settled {
            let why =
                "the checkpoint is of an earlier resource of the same name; remove it to go on";
            return self.stop(Stop::NotOurs, why);
        }
        if self.spec.goal == Goal::Update {
            let why = "the resource has been replaced by another of the same name";
            return self.stop(Stop::Missing, why);
        }
        self.done()
    }

    /// During a sleep another resource can take the name, so a delete looks again before it is sent.
    pub(super) fn after_sleep(&self, next: NextStep) -> NextStep {
        let can_tell = self.spec.goal == Goal::Delete && self.record.identity.is_some();
        match next {
            NextStep::Do(Task::Send) if can_tell => NextStep::Do(Task::Recheck { force: false }),
            NextStep::Do(Task::Force) if can_tell => NextStep::Do(Task::Recheck { force: true }),
            next => next,
        }
    }
}
