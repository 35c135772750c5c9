//! Passes the answer to a request on to the code of the operation's goal.

use super::heal::changes;
use super::machine::{GoalState, Operation};
use super::next::{NextStep, Task};
use super::record::Sent;
use super::requests::{self, may_have_run_twice};
use super::schedule::RetryBudgets;
use super::{Event, Goal, Observation, Stop};
use crate::diagnose::Absence;
use crate::{Diagnosis, Effect, Failure, Kind, Op, Rules};

impl Operation {
    pub(super) fn on_answer(&mut self, rules: &Rules, task: Task, event: Event) -> NextStep {
        if matches!(task, Task::Send | Task::Force) {
            return self.on_call_answered(rules, event);
        }
        if !matches!(event, Event::Failed { .. } | Event::Diagnosed { .. }) {
            self.shared.backoff.reads = RetryBudgets::default();
        }
        match (&mut self.goal, task, event) {
            (GoalState::Delete(deletion), Task::Drain, event) => {
                deletion.on_drain_answered(&mut self.shared, rules, event)
            }
            (GoalState::Delete(deletion), Task::ListDependents, event) => {
                deletion.on_listing_answered(&mut self.shared, rules, event)
            }
            (.., Event::Seen(seen)) => self.on_read(rules, task, Some(seen)),
            (.., Event::Absent) => self.on_read(rules, task, None),
            (.., Event::Failed { failure, .. }) => self.on_read_failed(rules, task, &failure),
            (.., Event::Diagnosed { diagnosis, .. }) => self.shared.retry_read(task, *diagnosis),
            _ => self.shared.bad_answer(),
        }
    }

    fn on_call_answered(&mut self, rules: &Rules, event: Event) -> NextStep {
        match event {
            Event::Failed { failure, id } => self.on_call_failed(rules, *failure, id),
            Event::Diagnosed { diagnosis, id } => self.on_call_diagnosed(*diagnosis, id, false),
            Event::Seen(seen) => self.on_accepted(rules, seen),
            Event::Unfinished if !self.shared.reads_around_call() => {
                self.shared.in_doubt = true;
                let why = "what the call returned does not show that its work is over, and there is no read to show it";
                self.shared.stop(Stop::NoEvidence, why)
            }
            Event::Ok | Event::Unfinished => self.on_accepted(rules, Observation::default()),
            Event::Absent
            | Event::Dependents { .. }
            | Event::DrainFailed
            | Event::ListingFailed => self.shared.bad_answer(),
        }
    }

    /// The call has made a resource, and an earlier try of it may have made another.
    fn note_resend(&mut self, rules: &Rules) {
        let shared = &mut self.shared;
        let guarded = shared.spec.idempotent || shared.spec.unique_name;
        shared.record.resent = shared.op() == Some(Op::Create)
            && !guarded
            && may_have_run_twice(rules, &self.requests);
    }

    fn on_accepted(&mut self, rules: &Rules, seen: Observation) -> NextStep {
        self.note_resend(rules);
        let shared = &mut self.shared;
        shared.begin_watch();
        shared.backoff.sends.stop_charging();
        shared.errors.mark_healed();
        let then = match shared.spec.goal {
            Goal::Delete => Task::AwaitGone,
            _ => Task::AwaitReady,
        };
        if shared.sends_once() {
            shared.accept();
        }
        if shared.spec.goal == Goal::Create {
            shared.record.id = seen.id;
            shared.record.pending = seen.pending;
        }
        if shared.spec.goal != Goal::Call && shared.reads_around_call() {
            NextStep::Do(then)
        } else if shared.record.pending.is_empty() {
            shared.done()
        } else {
            shared.stop(
                Stop::NoEvidence,
                "parts of it are pending, and it cannot be read",
            )
        }
    }

    /// Diagnoses the call's error, with what the requests that the driver saw add to it.
    fn on_call_failed(
        &mut self,
        rules: &Rules,
        mut failure: Failure,
        made: Option<String>,
    ) -> NextStep {
        if made.is_some() {
            self.note_resend(rules);
        }
        let shared = &mut self.shared;
        let nested = failure.comes_from_operation();
        let changed_before = requests::complete(rules, &mut failure, &self.requests) || nested;
        let mut diagnosis = rules.classify(&failure, shared.op());
        if changed_before && changes(shared.op()) {
            diagnosis.effect = Effect::MayHaveHappened;
        }
        match &mut self.goal {
            GoalState::Call if nested => {
                shared.errors.note_failed_call(diagnosis);
                shared.in_doubt |= changes(shared.op());
                let why = "the error comes from another unstick operation, which has already done its own retries";
                shared.stop(Stop::UnsafeToResend, why)
            }
            GoalState::Delete(deletion) if diagnosis.kind == Kind::NotFound => {
                let absence = shared.absence(rules, &failure);
                if absence == Absence::OrHidden {
                    // Unless a read shows that it is gone, this is a denial.
                    diagnosis = rules.classify(&failure, Some(Op::Read));
                }
                shared.errors.note_failed_call(diagnosis);
                deletion.on_not_found(shared, absence)
            }
            _ => {
                let after_a_try = changed_before || failure.chain().any(|failure| failure.resent);
                self.on_call_diagnosed(diagnosis, made, after_a_try)
            }
        }
    }

    /// `after_a_try` says that the call had sent an earlier request, which may have taken effect.
    fn on_call_diagnosed(
        &mut self,
        diagnosis: Diagnosis,
        made: Option<String>,
        after_a_try: bool,
    ) -> NextStep {
        let shared = &mut self.shared;
        shared.errors.note_failed_call(diagnosis.clone());
        if diagnosis.kind != Kind::StaleCredentials {
            shared.backoff.sends.reset(Kind::StaleCredentials);
        }
        // "Already exists" must not count towards adopting what exists, unless that try may have made it.
        let taken = diagnosis.kind == Kind::AlreadyExists && !after_a_try;
        let refused = diagnosis.effect == Effect::Refused || taken;
        shared.in_doubt |= !refused && changes(shared.op());
        if shared.sends_once() && !shared.in_doubt {
            shared.record.sent = Sent::No;
            shared.record.refused = shared.spec.goal == Goal::Update;
        }
        match &mut self.goal {
            GoalState::Create => shared.on_create_failed(diagnosis.kind, made),
            GoalState::Update => shared.on_update_failed(diagnosis.kind),
            GoalState::Delete(deletion) => deletion.on_failed(shared, &diagnosis),
            _ => shared.on_plain_call_failed(&diagnosis),
        }
    }

    /// `seen` is `None` if the resource is absent.
    pub(super) fn on_read(
        &mut self,
        rules: &Rules,
        task: Task,
        seen: Option<Observation>,
    ) -> NextStep {
        let shared = &mut self.shared;
        if seen.as_ref().is_some_and(|seen| shared.is_successor(seen)) {
            return shared.on_successor();
        }
        if task != Task::Find {
            shared.observed.state = seen.as_ref().and_then(|seen| seen.state.clone());
        }
        let exists = seen.is_some();
        match (&mut self.goal, task) {
            (GoalState::Delete(deletion), _) => deletion.on_read(shared, rules, task, exists),
            (GoalState::WaitGone { was_seen }, _) => {
                *was_seen |= exists;
                shared.on_only_awaiting_gone(rules, exists)
            }
            (_, Task::Find) => shared.on_found(rules, seen),
            (_, Task::Inspect) => shared.on_inspected_for_update(rules, seen),
            (_, Task::Confirm) => shared.on_confirming(rules, seen),
            (_, Task::AwaitReady) => shared.on_awaiting_ready(rules, seen),
            _ => shared.bad_answer(),
        }
    }
}
