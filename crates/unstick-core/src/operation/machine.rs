//! The public face of the machine, and the loop that turns its decisions into steps.

use super::delete::Deletion;
use super::heal::changes;
use super::next::{NextStep, Task};
use super::record::{Record, Sent};
use super::requests::SeenRequest;
use super::shared::SharedState;
use super::{Event, Goal, OperationError, Outcome, Spec, Step, Stop};
use crate::{Diagnosis, Kind, Rules};

/// The goal, with the state that only that goal has. What a create or an update must remember is
/// in the [`Record`], because it has to outlive a crash.
#[derive(Debug, Clone)]
pub(super) enum GoalState {
    Call,
    Create,
    Adopt,
    Update,
    Delete(Deletion),
    WaitReady,
    WaitGone {
        /// A read has shown the resource, so the read's address is known to be right.
        was_seen: bool,
    },
}

/// One create, update, delete, wait or plain call, on its way to its end.
#[derive(Debug, Clone)]
pub struct Operation {
    pub(super) shared: SharedState,
    pub(super) goal: GoalState,
    /// The step that the driver is carrying out.
    outstanding: Option<NextStep>,
    /// What the driver saw the outstanding call send.
    pub(super) requests: Vec<SeenRequest>,
    /// The record as the driver last stored it.
    saved: Record,
    /// The driver's time when it last called.
    clock: f64,
}

impl Operation {
    /// An operation that has done nothing yet.
    pub fn new(spec: Spec) -> Result<Self, OperationError> {
        spec.validate()?;
        let goal = match spec.goal {
            Goal::Call => GoalState::Call,
            Goal::Create => GoalState::Create,
            Goal::Adopt => GoalState::Adopt,
            Goal::Update => GoalState::Update,
            Goal::Delete => GoalState::Delete(Deletion::default()),
            Goal::WaitReady => GoalState::WaitReady,
            Goal::WaitGone => GoalState::WaitGone { was_seen: false },
        };
        let shared = SharedState::new(spec);
        Ok(Self {
            saved: shared.record.clone(),
            shared,
            goal,
            outstanding: None,
            requests: Vec::new(),
            clock: 0.0,
        })
    }

    /// Takes up the operation that saved `checkpoint`, with the time that it had left.
    /// One that had finished gets its whole timeout again.
    pub fn resume(spec: Spec, checkpoint: &str) -> Result<Self, OperationError> {
        let mut operation = Self::new(spec)?;
        let shared = &mut operation.shared;
        (shared.record, shared.elapsed) = Record::decode(checkpoint, &shared.spec)?;
        operation.saved = shared.record.clone();
        let unanswered = shared.record.sent == Sent::Maybe;
        shared.in_doubt = unanswered && shared.sends_once();
        if let GoalState::Delete(deletion) = &mut operation.goal {
            deletion.may_have_landed = unanswered;
        }
        Ok(operation)
    }

    /// An operation whose call has just been sent by other means. Its result is the first event.
    pub fn after_send(spec: Spec, now: f64) -> Result<Self, OperationError> {
        let mut operation = Self::new(spec)?;
        operation.clock = now;
        operation.shared.record.sent = Sent::Maybe;
        operation.step(NextStep::Do(Task::Send));
        Ok(operation)
    }

    /// A create or update that was sent by other means, and whose wait for the result failed, with
    /// `cause` if that is known. `made` is the id of what a create made. It comes with its first step.
    pub fn after_failed_wait(
        spec: Spec,
        now: f64,
        made: Option<String>,
        cause: Option<Diagnosis>,
    ) -> Result<(Self, Step), OperationError> {
        let mut operation = Self::after_send(spec, now)?;
        let shared = &mut operation.shared;
        if !shared.sends_once() {
            return Err(OperationError::Spec(
                "only a create or an update has a result to wait for",
            ));
        }
        shared.in_doubt = true;
        cause
            .iter()
            .for_each(|cause| shared.errors.note_failed_call(cause.clone()));
        let kind = cause.map_or(Kind::WaitTimeout, |cause| cause.kind);
        let next = match shared.spec.goal {
            Goal::Create => shared.on_create_failed(kind, made),
            _ => shared.on_update_failed(kind),
        };
        let step = operation.issue(next);
        Ok((operation, step))
    }

    /// What [`resume`](Self::resume) takes. A workflow engine can store it at any step.
    pub fn checkpoint(&self) -> String {
        self.shared
            .record
            .encode(self.ending().map_or(self.shared.elapsed, |_| 0.0))
    }

    /// Seconds from `now` to the deadline.
    pub fn time_left(&self, now: f64) -> f64 {
        (self.shared.spec.deadline() - self.shared.elapsed - (now - self.clock).max(0.0)).max(0.0)
    }

    /// The outcome, once it is decided, even if its checkpoint is still being saved.
    fn ending(&self) -> Option<&Outcome> {
        let next = match self.outstanding.as_ref()? {
            NextStep::Save(next) => next,
            next => next,
        };
        match next {
            NextStep::Finish(outcome) => Some(outcome),
            _ => None,
        }
    }

    /// The checkpoint to store when a create that has not returned yet is known to have made `id`.
    pub fn checkpoint_with(&self, id: String) -> String {
        let mut record = self.shared.record.clone();
        record.made(id);
        record.encode(self.shared.elapsed)
    }

    /// The outcome so far, for a driver that cannot answer its step. A call that it was given counts
    /// as sent, and `made` is the id of what a create in flight is known to have made.
    ///
    /// Nothing needs saving: the last checkpoint already allows for a crash at this point.
    pub fn interrupt(&self, now: f64, made: Option<String>) -> Outcome {
        if let Some(outcome) = self.ending() {
            return outcome.clone();
        }
        let mut ended = self.shared.clone();
        ended.elapsed += (now - self.clock).max(0.0);
        ended.in_doubt |=
            matches!(self.outstanding, Some(NextStep::Do(Task::Send))) && changes(self.shared.op());
        if let Some(id) = made.filter(|_| self.shared.spec.goal == Goal::Create) {
            ended.record.made(id);
        }
        ended.stopped(Stop::Interrupted, "the operation was interrupted")
    }

    /// The first step.
    pub fn start(&mut self, now: f64) -> Step {
        self.clock = now;
        self.shared.begin_watch();
        let next = match self.shared.spec.goal {
            Goal::Call => NextStep::Do(Task::Send),
            Goal::Create => self.shared.start_create(),
            Goal::Adopt => NextStep::Do(Task::Find),
            Goal::Update => self.shared.start_update(),
            Goal::Delete => NextStep::Do(self.shared.first_task()),
            Goal::WaitReady => NextStep::Do(Task::AwaitReady),
            Goal::WaitGone => NextStep::Do(Task::AwaitGone),
        };
        self.issue(next)
    }

    /// Tells of the requests that the outstanding call made, oldest first, before its result is given
    /// to [`advance`](Self::advance). They show what an SDK's last answer hides: an earlier request
    /// that changed something, or a resend.
    pub fn saw_requests(&mut self, requests: Vec<SeenRequest>) {
        self.requests = requests;
    }

    /// The step that follows from `event`, which answers the previous step.
    pub fn advance(&mut self, rules: &Rules, now: f64, event: Event) -> Step {
        self.shared.elapsed += (now - self.clock).max(0.0);
        self.clock = now;
        let next = match (self.outstanding.take(), event) {
            (Some(finish @ NextStep::Finish(_)), _) => finish,
            (Some(NextStep::Do(task)), event) => self.on_answer(rules, task, event),
            (Some(NextStep::Save(next)), Event::Ok) => return self.step(*next),
            (Some(NextStep::Sleep(_, next)), Event::Ok) => self.shared.after_sleep(*next),
            (Some(NextStep::Refresh(task)), Event::Ok) => NextStep::Do(task),
            (Some(NextStep::Refresh(task)), Event::Failed { failure, .. }) => {
                self.shared.on_refresh_failed(rules, &failure, task)
            }
            (Some(NextStep::Save(_)), Event::Failed { failure, .. }) => {
                self.shared.on_save_failed(rules, &failure)
            }
            _ => self.shared.bad_answer(),
        };
        self.requests.clear();
        self.issue(next)
    }

    /// Turns a decision into a step, saving first whatever a crash must not lose.
    fn issue(&mut self, next: NextStep) -> Step {
        if matches!(next, NextStep::Do(Task::Send | Task::Force))
            && self.shared.spec.goal != Goal::Call
        {
            self.shared.record.sent = Sent::Maybe;
        }
        // A last save gives a later run its whole timeout, even if no fact changed.
        let ends = matches!(next, NextStep::Finish(_)) && self.shared.record.sent != Sent::No;
        if self.shared.spec.can.save && (ends || self.shared.record != self.saved) {
            self.saved = self.shared.record.clone();
            return self.step(NextStep::Save(Box::new(next)));
        }
        self.step(next)
    }

    fn step(&mut self, next: NextStep) -> Step {
        self.outstanding = Some(next.clone());
        match next {
            NextStep::Do(task) => self.request(task),
            NextStep::Refresh(_) => Step::RefreshCredentials,
            NextStep::Sleep(pause, _) => Step::Sleep(pause),
            NextStep::Save(_) => Step::Save {
                checkpoint: self.checkpoint(),
            },
            NextStep::Finish(outcome) => {
                self.shared.spec.can.save = false;
                Step::Finish(outcome)
            }
        }
    }

    fn request(&mut self, task: Task) -> Step {
        let Record {
            id,
            token,
            placement,
            ..
        } = &self.shared.record;
        if matches!(task, Task::Send | Task::Force) {
            self.shared.attempts += 1;
        }
        match task {
            Task::Send => Step::Call {
                attempt: self.shared.attempts,
                token: token.clone(),
                placement: placement.clone(),
            },
            Task::Force => Step::ForceDelete,
            Task::Find => Step::Find {
                token: token.clone(),
                placement: placement.clone(),
            },
            Task::Inspect
            | Task::Recheck { .. }
            | Task::Confirm
            | Task::AwaitReady
            | Task::AwaitGone => Step::Read { id: id.clone() },
            Task::ListDependents => Step::Dependents,
            Task::Drain => Step::Drain {
                blockers: self.shared.observed.blockers.clone(),
            },
        }
    }
}
