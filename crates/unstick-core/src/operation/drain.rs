//! Clearing what blocks a delete: list it, wait for what is leaving, and drain the rest.

use std::collections::BTreeSet;

use super::machine::{Fault, Next, Operation, Task};
use super::{Observation, Stop};
use crate::{Intent, Kind, Phase, Rules};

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
}

impl Operation {
    /// `certain` says that the delete was refused or undone, and did not merely fail to show.
    pub(super) fn unblock(&mut self, certain: bool) -> Next {
        self.removal.drains.unexplained = certain;
        if self.spec.can.dependents {
            Next::Do(Task::ListDependents)
        } else {
            self.drain_unlisted()
        }
    }

    /// Goes on without a listing once it has failed for good.
    pub(super) fn on_listing_failed(&mut self, fault: Fault) -> Next {
        let (kind, blocked) = (fault.diagnosis.kind, self.fault.clone());
        if kind.healable() {
            let borne = self.reads.note(kind, self.elapsed);
            match self.recover(fault, borne, Task::ListDependents) {
                Next::Finish(_) => self.fault = blocked,
                next => return next,
            }
        }
        self.spec.can.dependents = false;
        self.drain_unlisted()
    }

    /// With no dependent listed, the delete's own answer is all that tells of one.
    fn drain_unlisted(&mut self) -> Next {
        if self.removal.is_futile() {
            return self.give_up();
        }
        self.note_progress();
        if self.removal.drains.unexplained && self.may_drain() {
            Next::Do(Task::Drain)
        } else {
            self.try_when_unblocked()
        }
    }

    /// Sends the delete again after a pause, when nothing can be done about what blocks it.
    fn try_when_unblocked(&mut self) -> Next {
        let reason = format!("{} to go away", self.blocker_names());
        if std::mem::take(&mut self.removal.reverted) {
            return self.wait_blind(Kind::InUse, reason, Task::Inspect);
        }
        let mut next = self.heal(self.retry_task());
        if let Next::Sleep(pause, _) = &mut next {
            pause.reason = reason;
        }
        next
    }

    /// Starts the count of drains and the patience afresh if a drained blocker has gone.
    fn note_progress(&mut self) {
        let (drains, blockers) = (&mut self.removal.drains, &self.removal.blockers);
        let some_left = drains.last.iter().any(|it| !blockers.contains(it));
        let fewer = blockers.len() < drains.last.len();
        // Errors that name the same few blockers in turn show no progress.
        let unseen = blockers.iter().any(|it| !drains.all.contains(it));
        if !blockers.is_empty() && some_left && (fewer || unseen) {
            drains.idle = 0;
            drains.last.retain(|it| blockers.contains(it));
            self.sends.forget(Kind::InUse);
        }
    }

    /// What a drain removed can take a while to leave, so the next drain waits its turn.
    fn may_drain(&self) -> bool {
        let drains = &self.removal.drains;
        let in_time = self.elapsed < self.spec.deadline();
        let due = drains
            .ended_at
            .is_none_or(|at| in_time && self.elapsed - at >= REST);
        self.spec.can.drain && drains.idle < MAX_IDLE_DRAINS && due
    }

    pub(super) fn on_drained(&mut self) -> Next {
        let drains = &mut self.removal.drains;
        drains.idle += 1;
        drains.ended_at = Some(self.elapsed);
        drains.last.clone_from(&self.removal.blockers);
        drains.all.extend(drains.last.iter().cloned());
        self.owes_backoff = false;
        // A delete that is accepted and then undone takes minutes, so a list that is shrinking is
        // worked off first.
        let shrinking = drains.idle == 1 && drains.all.len() > drains.last.len();
        if shrinking && self.spec.can.dependents && self.removal.under_way {
            return Next::Do(Task::ListDependents);
        }
        Next::Do(self.retry_task())
    }

    pub(super) fn on_dependents(&mut self, rules: &Rules, dependents: &[Observation]) -> Next {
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
            return self.drain_unlisted();
        }
        self.removal.explain();
        self.removal.drains.unexplained = false;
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
        self.removal.blockers = named.iter().filter_map(|d| d.id.clone()).collect();
        self.note_progress();
        let names = self.blocker_names();
        if staying.is_empty() {
            return self.wait_out(
                Kind::InUse,
                format!("{names} to be deleted"),
                Task::ListDependents,
            );
        }
        if self.may_drain() {
            return Next::Do(Task::Drain);
        }
        // One with no telling state may be leaving; one that is at rest is not, unless just drained.
        let at_rest = |d: &&Observation| {
            matches!(
                phase(d),
                Some(Phase::Ready | Phase::Stopped | Phase::Failed)
            )
        };
        let drains = &self.removal.drains;
        let hopeful = drains
            .ended_at
            .is_some_and(|at| drains.idle < MAX_IDLE_DRAINS || self.elapsed - at < REST);
        if !hopeful && staying.iter().any(at_rest) {
            return self.stop(Stop::Blocked, &format!("it is blocked by {names}"));
        }
        self.wait_blind(
            Kind::InUse,
            format!("{names} to go away"),
            Task::ListDependents,
        )
    }

    fn blocker_names(&self) -> String {
        let blockers = &self.removal.blockers;
        match blockers.split_at_checked(NAMED) {
            Some((named, rest)) if !rest.is_empty() => {
                format!("{} and {} more", named.join(", "), rest.len())
            }
            _ if blockers.is_empty() => "its dependents".to_owned(),
            _ => blockers.join(", "),
        }
    }
}
