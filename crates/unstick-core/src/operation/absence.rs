//! When a read shows that the resource is gone, and that what it shows is still the same resource.

use super::machine::{Fault, Next, Operation, Task};
use super::record::Sent;
use super::{Goal, Observation, Stop};
use crate::diagnose::Absence;
use crate::{Failure, Kind, Op, Rules};

impl Operation {
    pub(super) fn absence(&self, rules: &Rules, failure: &Failure) -> Absence {
        let resource = self.spec.resource.as_deref();
        rules.absence(failure, resource, self.record.id.as_deref())
    }

    /// Handles the failure of a read or a search, which may only say that nothing is there.
    pub(super) fn on_read_failed(&mut self, rules: &Rules, task: Task, failure: &Failure) -> Next {
        let diagnosis = rules.classify(failure, Some(Op::Read));
        let removing = matches!(self.spec.goal, Goal::Delete | Goal::WaitGone);
        let absence = self.absence(rules, failure);
        match absence {
            Absence::Shown => {}
            // A caller may take `Missing` for the resource's absence.
            Absence::Unclear if task == Task::AwaitReady => {
                let fault = self.count(diagnosis);
                return self
                    .poll_briefly("the resource to become visible", self.lag(), task)
                    .unwrap_or_else(|| self.on_unclear_absence(fault, task, absence));
            }
            // A create or update that follows shows whether the address is right.
            Absence::Unclear if !removing => {}
            Absence::Unclear | Absence::OrHidden if removing => {
                if !self.expects_absence(task) {
                    let fault = self.count(diagnosis);
                    return self.on_unclear_absence(fault, task, absence);
                }
            }
            Absence::NotShown if diagnosis.kind == Kind::NotFound => {
                self.fault = Some(self.count(diagnosis));
                return self.stop(
                    Stop::Permanent,
                    "a read found something else to be missing, such as a parent or the API's address",
                );
            }
            _ => return self.on_task_diagnosed(task, diagnosis),
        }
        self.count(diagnosis);
        self.on_read(rules, task, None)
    }

    /// Whether something besides the read says that the resource is gone, or on its way.
    fn expects_absence(&self, task: Task) -> bool {
        let watching = match self.spec.goal {
            Goal::WaitGone => self.removal.was_seen,
            _ => task == Task::AwaitGone,
        };
        watching || self.removal.under_way || self.removal.not_found == Some(Absence::Shown)
    }

    fn on_unclear_absence(&mut self, fault: Fault, task: Task, absence: Absence) -> Next {
        // The answer to the delete may settle it.
        if task == Task::Inspect && self.attempts == 0 {
            return Next::Do(Task::Send);
        }
        self.fault = Some(fault);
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
            Some(id) if targeted && self.looks() => {
                self.record.identity.get_or_insert_with(|| id.clone()) != id
            }
            _ => false,
        }
    }

    pub(super) fn on_successor(&mut self) -> Next {
        self.state = None;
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
    pub(super) fn after_sleep(&self, next: Next) -> Next {
        let can_tell = self.spec.goal == Goal::Delete && self.record.identity.is_some();
        match next {
            Next::Do(Task::Send) if can_tell => Next::Do(Task::Recheck { force: false }),
            Next::Do(Task::Force) if can_tell => Next::Do(Task::Recheck { force: true }),
            next => next,
        }
    }
}
