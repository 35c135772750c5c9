//! The machine's memory, and the loop that turns its decisions into steps.

use super::delete::Removal;
use super::heal::changes;
use super::record::{Record, Sent};
use super::requests::{SeenRequest, may_have_run_twice};
use super::schedule::Ledger;
use super::{Event, Goal, Observation, OperationError, Outcome, Pause, Spec, Step, Stop};
use crate::{Diagnosis, Intent, Op, Rules, Verdict};

/// A request to the cloud, named by why it is made.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Task {
    Send,
    Force,
    /// Is the name free, or did a failed create make something?
    Find,
    /// Does the state permit the update or delete?
    Inspect,
    /// Is it still the same resource, after a sleep and just before its delete?
    Recheck {
        force: bool,
    },
    /// Did an update that got no answer land?
    Confirm,
    AwaitReady,
    AwaitGone,
    ListDependents,
    Drain,
}

/// A decision: what the driver is to do now.
#[derive(Debug, Clone)]
pub(super) enum Next {
    Do(Task),
    Refresh(Task),
    Sleep(Pause, Box<Next>),
    Save(Box<Next>),
    Finish(Box<Outcome>),
}

/// A diagnosis, and which of the driver's failures it is of.
#[derive(Debug, Clone)]
pub(super) struct Fault {
    pub diagnosis: Diagnosis,
    pub index: Option<u32>,
}

/// What reads have shown since the current wait began.
#[derive(Debug, Clone, Default)]
pub(super) struct Watch {
    pub since: f64,
    /// The state before the call was sent.
    pub from: Option<String>,
    /// When a read last showed something under way, or the wait began.
    pub quiet_since: f64,
    /// Whether the resource has left the state that it had before the call.
    pub moved: bool,
}

/// One create, update, delete, wait or plain call, on its way to its end.
#[derive(Debug, Clone)]
pub struct Operation {
    pub(super) spec: Spec,
    pub(super) record: Record,
    saved: Record,
    outstanding: Option<Next>,
    pub(super) rng: fastrand::Rng,
    clock: f64,
    pub(super) elapsed: f64,
    pub(super) attempts: u32,
    pub(super) failures: u32,
    /// An earlier send may have taken effect.
    pub(super) in_doubt: bool,
    /// The last error of the call itself, or the one that explains the stop.
    pub(super) fault: Option<Fault>,
    /// That error has not been slept on yet.
    pub(super) owes_backoff: bool,
    /// An error that the call got past, and so explains no later stop.
    pub(super) healed: Option<Fault>,
    pub(super) sends: Ledger,
    pub(super) reads: Ledger,
    pub(super) state: Option<String>,
    pub(super) watch: Watch,
    pub(super) removal: Removal,
    /// What the driver saw the outstanding call send.
    pub(super) requests: Vec<SeenRequest>,
}

impl Operation {
    /// An operation that has done nothing yet.
    pub fn new(spec: Spec) -> Result<Self, OperationError> {
        spec.validate()?;
        let record = Record::new(&spec);
        Ok(Self {
            rng: fastrand::Rng::with_seed(spec.seed.into()),
            saved: record.clone(),
            record,
            spec,
            outstanding: None,
            clock: 0.0,
            elapsed: 0.0,
            attempts: 0,
            failures: 0,
            in_doubt: false,
            fault: None,
            owes_backoff: false,
            healed: None,
            sends: Ledger::default(),
            reads: Ledger::default(),
            state: None,
            watch: Watch::default(),
            removal: Removal::default(),
            requests: Vec::new(),
        })
    }

    /// Takes up the operation that saved `checkpoint`, with the time that it had left.
    /// One that had finished gets its whole timeout again.
    pub fn resume(spec: Spec, checkpoint: &str) -> Result<Self, OperationError> {
        let (record, elapsed) = Record::decode(checkpoint, &spec)?;
        let mut operation = Self {
            saved: record.clone(),
            record,
            elapsed,
            ..Self::new(spec)?
        };
        let unanswered = operation.record.sent == Sent::Maybe;
        operation.in_doubt = unanswered && operation.sends_once();
        operation.removal.may_have_landed = unanswered;
        Ok(operation)
    }

    /// An operation whose call has just been sent by other means. Its result is the first event.
    pub fn after_send(spec: Spec, now: f64) -> Result<Self, OperationError> {
        let mut operation = Self::new(spec)?;
        operation.clock = now;
        operation.record.sent = Sent::Maybe;
        operation.step(Next::Do(Task::Send));
        Ok(operation)
    }

    /// What [`resume`](Self::resume) takes. A workflow engine can store it at any step.
    pub fn checkpoint(&self) -> String {
        self.record
            .encode(self.ending().map_or(self.elapsed, |_| 0.0))
    }

    /// Seconds from `now` to the deadline.
    pub fn time_left(&self, now: f64) -> f64 {
        (self.spec.deadline() - self.elapsed - (now - self.clock).max(0.0)).max(0.0)
    }

    /// The outcome, once it is decided, even if its checkpoint is still being saved.
    fn ending(&self) -> Option<&Outcome> {
        let next = match self.outstanding.as_ref()? {
            Next::Save(next) => next,
            next => next,
        };
        match next {
            Next::Finish(outcome) => Some(outcome),
            _ => None,
        }
    }

    /// The checkpoint to store when a create that has not returned yet is known to have made `id`.
    pub fn checkpoint_with(&self, id: String) -> String {
        let mut record = self.record.clone();
        record.made(id);
        record.encode(self.elapsed)
    }

    /// The outcome so far, for a driver that cannot answer its step. A call that it was given counts
    /// as sent, and `made` is the id of what a create in flight is known to have made.
    ///
    /// Nothing needs saving: the last checkpoint already allows for a crash at this point.
    pub fn interrupt(&self, now: f64, made: Option<String>) -> Outcome {
        if let Some(outcome) = self.ending() {
            return outcome.clone();
        }
        let mut ended = self.clone();
        ended.elapsed += (now - self.clock).max(0.0);
        ended.in_doubt |=
            matches!(self.outstanding, Some(Next::Do(Task::Send))) && changes(self.op());
        if let Some(id) = made.filter(|_| self.spec.goal == Goal::Create) {
            ended.record.made(id);
        }
        ended.stopped(Stop::Interrupted, "the operation was interrupted")
    }

    /// The first step.
    pub fn start(&mut self, now: f64) -> Step {
        self.clock = now;
        self.begin_watch();
        let next = match self.spec.goal {
            Goal::Call => Next::Do(Task::Send),
            Goal::Create => self.start_create(),
            Goal::Update => self.start_update(),
            Goal::Delete => Next::Do(self.first_task()),
            Goal::WaitReady => Next::Do(Task::AwaitReady),
            Goal::WaitGone => Next::Do(Task::AwaitGone),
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
        self.elapsed += (now - self.clock).max(0.0);
        self.clock = now;
        let next = match (self.outstanding.take(), event) {
            (Some(finish @ Next::Finish(_)), _) => finish,
            (Some(Next::Do(task)), event) => self.on_answer(rules, task, event),
            (Some(Next::Save(next)), Event::Ok) => return self.step(*next),
            (Some(Next::Sleep(_, next)), Event::Ok) => self.after_sleep(*next),
            (Some(Next::Refresh(task)), Event::Ok) => Next::Do(task),
            (Some(Next::Refresh(task)), Event::Failed { failure, .. }) => {
                self.on_refresh_failed(rules, &failure, task)
            }
            (Some(Next::Save(_)), Event::Failed { failure, .. }) => {
                self.on_save_failed(rules, &failure)
            }
            _ => self.bad_answer(),
        };
        self.requests.clear();
        self.issue(next)
    }

    fn on_answer(&mut self, rules: &Rules, task: Task, event: Event) -> Next {
        let is_send = matches!(task, Task::Send | Task::Force);
        if !is_send && !matches!(event, Event::Failed { .. } | Event::Diagnosed { .. }) {
            self.reads = Ledger::default();
        }
        match event {
            Event::Failed { failure, id } if is_send => self.on_send_failure(rules, *failure, id),
            Event::Diagnosed { diagnosis, id } if is_send => {
                self.on_send_failed(*diagnosis, id, false)
            }
            Event::Failed { failure, .. } => self.on_task_failed(rules, task, &failure),
            Event::Diagnosed { diagnosis, .. } => self.on_task_diagnosed(task, *diagnosis),
            Event::Ok if is_send => self.on_accepted(Observation::default()),
            Event::Seen(seen) if is_send => self.on_accepted(seen),
            Event::Unfinished if is_send && self.looks() => {
                self.on_accepted(Observation::default())
            }
            Event::Unfinished if is_send => self.on_unfinished(),
            Event::Ok | Event::Unfinished if task == Task::Drain => self.on_drained(),
            Event::Dependents { dependents } if task == Task::ListDependents => {
                self.on_dependents(rules, &dependents)
            }
            Event::Seen(seen) => self.on_read(rules, task, Some(seen)),
            Event::Absent => self.on_read(rules, task, None),
            Event::Ok | Event::Unfinished | Event::Dependents { .. } => self.bad_answer(),
        }
    }

    fn on_unfinished(&mut self) -> Next {
        self.in_doubt = true;
        let why = "what the call returned does not show that its work is over, and there is no read to show it";
        self.stop(Stop::NoEvidence, why)
    }

    fn on_accepted(&mut self, seen: Observation) -> Next {
        let guarded = self.spec.idempotent || self.spec.unique_name;
        self.record.resent =
            self.op() == Some(Op::Create) && !guarded && may_have_run_twice(&self.requests);
        self.begin_watch();
        self.sends.stop_charging();
        self.healed = self.fault.take().or(self.healed.take());
        let then = match self.spec.goal {
            Goal::Delete => Task::AwaitGone,
            _ => Task::AwaitReady,
        };
        if self.sends_once() {
            self.accept();
        }
        if self.spec.goal == Goal::Create {
            self.record.id = seen.id;
            self.record.pending = seen.pending;
        }
        if self.spec.goal != Goal::Call && self.looks() {
            Next::Do(then)
        } else if self.record.pending.is_empty() {
            self.done()
        } else {
            self.stop(
                Stop::NoEvidence,
                "parts of it are pending, and it cannot be read",
            )
        }
    }

    pub(super) fn on_read(&mut self, rules: &Rules, task: Task, seen: Option<Observation>) -> Next {
        if seen.as_ref().is_some_and(|seen| self.is_successor(seen)) {
            return self.on_successor();
        }
        self.removal.was_seen |= seen.is_some();
        if task != Task::Find {
            self.state = seen.as_ref().and_then(|seen| seen.state.clone());
        }
        match (task, self.spec.goal) {
            (Task::Find, _) => self.on_found(rules, seen),
            (Task::Inspect, Goal::Delete) => self.on_inspected_for_delete(rules, seen.is_some()),
            (Task::Inspect, _) => self.on_inspected_for_update(rules, seen),
            (Task::Recheck { force }, _) if seen.is_some() => {
                Next::Do(if force { Task::Force } else { Task::Send })
            }
            (Task::Recheck { .. }, _) => self.on_inspected_for_delete(rules, false),
            (Task::Confirm, _) => self.on_confirming(rules, seen),
            (Task::AwaitReady, _) => self.on_awaiting_ready(rules, seen),
            (Task::AwaitGone, _) => self.on_awaiting_gone(rules, seen.is_some()),
            _ => self.bad_answer(),
        }
    }

    /// Turns a decision into a step, saving first whatever a crash must not lose.
    fn issue(&mut self, next: Next) -> Step {
        if matches!(next, Next::Do(Task::Send | Task::Force)) && self.spec.goal != Goal::Call {
            self.record.sent = Sent::Maybe;
        }
        // A last save gives a later run its whole timeout, even if no fact changed.
        let ends = matches!(next, Next::Finish(_)) && self.record.sent != Sent::No;
        if self.spec.can.save && (ends || self.record != self.saved) {
            self.saved = self.record.clone();
            return self.step(Next::Save(Box::new(next)));
        }
        self.step(next)
    }

    fn step(&mut self, next: Next) -> Step {
        self.outstanding = Some(next.clone());
        match next {
            Next::Do(task) => self.request(task),
            Next::Refresh(_) => Step::RefreshCredentials,
            Next::Sleep(pause, _) => Step::Sleep(pause),
            Next::Save(_) => Step::Save {
                checkpoint: self.checkpoint(),
            },
            Next::Finish(outcome) => {
                self.spec.can.save = false;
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
        } = &self.record;
        if matches!(task, Task::Send | Task::Force) {
            self.attempts += 1;
        }
        match task {
            Task::Send => Step::Call {
                attempt: self.attempts,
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
                blockers: self.removal.blockers.clone(),
            },
        }
    }

    /// What the call does, if known.
    pub(super) fn op(&self) -> Option<Op> {
        match self.spec.goal {
            Goal::Create => Some(Op::Create),
            Goal::Update => Some(Op::Update),
            Goal::Delete => Some(Op::Delete),
            _ => self.spec.op,
        }
    }

    /// Whether the call must not take effect twice. Deletes are resent freely.
    pub(super) fn sends_once(&self) -> bool {
        matches!(self.spec.goal, Goal::Create | Goal::Update)
    }

    /// Whether the machine reads the resource around a call that has not failed.
    pub(super) fn looks(&self) -> bool {
        self.spec.can.read && !self.spec.call_waits
    }

    pub(super) fn first_task(&self) -> Task {
        if self.looks() {
            Task::Inspect
        } else {
            Task::Send
        }
    }

    /// Where another try of an update or delete begins.
    pub(super) fn retry_task(&self) -> Task {
        if self.spec.can.read {
            Task::Inspect
        } else {
            Task::Send
        }
    }

    pub(super) fn accept(&mut self) {
        self.record.sent = Sent::Accepted;
        self.in_doubt = false;
    }

    pub(super) fn begin_watch(&mut self) {
        let (since, from) = (self.elapsed, self.state.clone());
        self.watch = Watch {
            since,
            from,
            quiet_since: since,
            moved: false,
        };
    }

    /// What the last state seen permits; `None` if the resource showed no state.
    pub(super) fn verdict(&self, rules: &Rules, intent: Intent) -> Option<Verdict> {
        let resource = self.spec.resource.as_deref().unwrap_or_default();
        Some(rules.decide(resource, self.state.as_deref()?, intent))
    }

    pub(super) fn state_name(&self) -> &str {
        self.state.as_deref().unwrap_or("unknown")
    }
}
