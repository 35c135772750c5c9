//! Clearing what blocks a delete: list it, wait for what is leaving, and drain the rest.

use std::collections::BTreeSet;

use super::Deletion;
use crate::operation::next::{NextStep, Task};
use crate::operation::shared::SharedState;
use crate::operation::{Event, Observation, Stop};
use crate::{Diagnosis, Intent, Kind, Op, Phase, Rules};

/// Drains in a row that remove nothing. One may not be enough, since an autoscaler can undo it.
const MAX_IDLE_DRAINS: u32 = 3;
/// Seconds that what a drain removed is given to leave, before the next drain.
const REST: f64 = 30.0;
/// How many blockers a sentence names.
const NAMED: usize = 5;

/// The drains of one delete.
#[derive(Debug, Clone, Default)]
pub(super) struct Drains {
    /// How many have run since a blocker last went away.
    idle: u32,
    ended_at: Option<f64>,
    /// The blockers that the last drain was given, less those that have gone since.
    last: Vec<String>,
    /// Every blocker that a drain was given.
    all: BTreeSet<String>,
    /// The delete was blocked, and no listing has said by what.
    unexplained: bool,
    /// A delete was accepted and then undone. No error asks for a backoff, yet one is due.
    pub needs_pause: bool,
}

impl Deletion {
    pub fn on_drain_answered(
        &mut self,
        shared: &mut SharedState,
        rules: &Rules,
        event: Event,
    ) -> NextStep {
        let diagnosis = match event {
            Event::Ok | Event::Unfinished => return self.on_drained(shared),
            Event::Failed { failure, .. } => Some(rules.classify(&failure, None)),
            Event::Diagnosed { diagnosis, .. } => Some(*diagnosis),
            Event::DrainFailed => None,
            _ => return shared.bad_answer(),
        };
        if let Some(diagnosis) = diagnosis {
            let error = shared.errors.number(diagnosis);
            shared.errors.blame(error);
        }
        // The user's drain step may have done half of its work, so it is not repeated.
        shared.stop(Stop::Blocked, "the drain step failed")
    }

    pub fn on_listing_answered(
        &mut self,
        shared: &mut SharedState,
        rules: &Rules,
        event: Event,
    ) -> NextStep {
        match event {
            Event::Dependents { dependents } => self.on_dependents(shared, rules, &dependents),
            Event::Failed { failure, .. } => {
                self.on_listing_failed(shared, rules.classify(&failure, Some(Op::Read)))
            }
            Event::Diagnosed { diagnosis, .. } => self.on_listing_failed(shared, *diagnosis),
            Event::ListingFailed => self.give_up_listing(shared),
            _ => shared.bad_answer(),
        }
    }

    /// `certain` says that the delete was refused or undone, and did not merely fail to show.
    pub(super) fn unblock(&mut self, shared: &mut SharedState, certain: bool) -> NextStep {
        self.drains.unexplained = certain;
        if shared.spec.can.dependents {
            NextStep::Do(Task::ListDependents)
        } else {
            self.drain_unlisted(shared)
        }
    }

    /// Retries the listing while its error can heal, and then goes on without it.
    fn on_listing_failed(&mut self, shared: &mut SharedState, diagnosis: Diagnosis) -> NextStep {
        let (kind, blocked) = (diagnosis.kind, shared.errors.last.clone());
        let error = shared.errors.number(diagnosis);
        if kind.healable() {
            let budget = shared.backoff.reads.charge(kind, shared.elapsed);
            match shared.recover(error, budget, Task::ListDependents) {
                NextStep::Finish(_) => shared.errors.last = blocked,
                next => return next,
            }
        }
        self.give_up_listing(shared)
    }

    fn give_up_listing(&mut self, shared: &mut SharedState) -> NextStep {
        shared.spec.can.dependents = false;
        self.drain_unlisted(shared)
    }

    /// No dependent is listed, so only the delete's own answer can justify a drain.
    fn drain_unlisted(&mut self, shared: &mut SharedState) -> NextStep {
        if self.failed_tries.are_exhausted() {
            return shared.give_up();
        }
        self.note_progress(shared);
        if self.drains.unexplained && self.may_drain(shared) {
            NextStep::Do(Task::Drain)
        } else {
            self.try_when_unblocked(shared)
        }
    }

    /// Sends the delete again after a pause, when nothing can be done about what blocks it.
    fn try_when_unblocked(&mut self, shared: &mut SharedState) -> NextStep {
        let reason = format!("{} to go away", shared.blocker_names());
        if std::mem::take(&mut self.drains.needs_pause) {
            return shared.wait_without_progress(Kind::InUse, reason, Task::Inspect);
        }
        let mut next = shared.heal(shared.retry_task());
        if let NextStep::Sleep(pause, _) = &mut next {
            pause.reason = reason;
        }
        next
    }

    /// Starts the count of drains and the patience afresh if a drained blocker has gone.
    fn note_progress(&mut self, shared: &mut SharedState) {
        let (drains, blockers) = (&mut self.drains, &shared.observed.blockers);
        let some_left = drains.last.iter().any(|it| !blockers.contains(it));
        let fewer = blockers.len() < drains.last.len();
        // Errors that name the same few blockers in turn show no progress.
        let unseen = blockers.iter().any(|it| !drains.all.contains(it));
        if !blockers.is_empty() && some_left && (fewer || unseen) {
            drains.idle = 0;
            drains.last.retain(|it| blockers.contains(it));
            shared.backoff.sends.reset(Kind::InUse);
        }
    }

    /// What a drain removed can take a while to leave, so the next drain waits its turn.
    fn may_drain(&self, shared: &SharedState) -> bool {
        let drains = &self.drains;
        let in_time = shared.elapsed < shared.spec.deadline();
        let due = drains
            .ended_at
            .is_none_or(|at| in_time && shared.elapsed - at >= REST);
        shared.spec.can.drain && drains.idle < MAX_IDLE_DRAINS && due
    }

    fn on_drained(&mut self, shared: &mut SharedState) -> NextStep {
        let drains = &mut self.drains;
        // Where nothing names the blockers, nothing shows that a drain was idle, so only time ends them.
        drains.idle += u32::from(!shared.observed.blockers.is_empty());
        drains.ended_at = Some(shared.elapsed);
        drains.last.clone_from(&shared.observed.blockers);
        drains.all.extend(drains.last.iter().cloned());
        shared.errors.take_backoff();
        // A delete that is accepted and then undone takes minutes, so a list that is shrinking is
        // worked off first.
        let shrinking = drains.idle == 1 && drains.all.len() > drains.last.len();
        if shrinking && shared.spec.can.dependents && self.under_way {
            return NextStep::Do(Task::ListDependents);
        }
        NextStep::Do(shared.retry_task())
    }

    fn on_dependents(
        &mut self,
        shared: &mut SharedState,
        rules: &Rules,
        dependents: &[Observation],
    ) -> NextStep {
        let phase = |dependent: &Observation| {
            dependent
                .state
                .as_deref()
                .map(|state| rules.decide("", state, Intent::Delete).phase)
        };
        let present: Vec<_> = dependents
            .iter()
            .filter(|d| phase(d) != Some(Phase::Gone))
            .collect();
        if present.is_empty() {
            return self.drain_unlisted(shared);
        }
        self.failed_tries.excuse();
        self.drains.needs_pause = false;
        self.drains.unexplained = false;
        let staying: Vec<_> = present
            .iter()
            .copied()
            .filter(|d| phase(d) != Some(Phase::Deleting))
            .collect();
        let named = if staying.is_empty() {
            &present
        } else {
            &staying
        };
        shared.observed.blockers = named.iter().filter_map(|d| d.id.clone()).collect();
        self.note_progress(shared);
        let names = shared.blocker_names();
        if staying.is_empty() {
            return shared.wait_with_progress(
                Kind::InUse,
                format!("{names} to be deleted"),
                Task::ListDependents,
            );
        }
        if self.may_drain(shared) {
            return NextStep::Do(Task::Drain);
        }
        // A dependent with no known state may be leaving. One that is at rest is not, unless it has
        // only just been drained.
        let at_rest = |d: &&Observation| {
            matches!(
                phase(d),
                Some(Phase::Ready | Phase::Stopped | Phase::Failed)
            )
        };
        let drains = &self.drains;
        let hopeful = drains
            .ended_at
            .is_some_and(|at| drains.idle < MAX_IDLE_DRAINS || shared.elapsed - at < REST);
        if !hopeful && staying.iter().any(at_rest) {
            return shared.stop(Stop::Blocked, &format!("it is blocked by {names}"));
        }
        shared.wait_without_progress(
            Kind::InUse,
            format!("{names} to go away"),
            Task::ListDependents,
        )
    }
}

impl SharedState {
    fn blocker_names(&self) -> String {
        let blockers = &self.observed.blockers;
        match blockers.split_at_checked(NAMED) {
            Some((named, rest)) if !rest.is_empty() => {
                format!("{} and {} more", named.join(", "), rest.len())
            }
            _ if blockers.is_empty() => "its dependents".to_owned(),
            _ => blockers.join(", "),
        }
    }
}
