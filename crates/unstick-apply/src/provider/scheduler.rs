//! How the provider calls of one command bear on each other.
//!
//! A call that waits keeps its `-parallelism` slot, and so may hold up the very work that it waits
//! for. It also keeps the run from ending, and an engine that is killed loses what it has made but
//! not yet saved. And many calls may wait for one cause, which deserves only one deadline.

use std::collections::{BTreeMap, BTreeSet};

use unstick_core::operation::{Pace, Pause};
use unstick_core::{Kind, Op};

use super::Incident;
use super::incident::Ending;

/// Seconds that an obstacle gets to go away by itself before queued work gets its slot.
const SLOT_GRACE: f64 = 3.0;
/// Seconds for which a run that has only failed calls left may keep a create unsaved.
const SAVE_GRACE: f64 = 2.0;
/// Seconds with nobody waiting for a cause, after which it counts as over.
const CAUSE_GAP: f64 = 30.0;

/// A cause that calls are waiting for.
#[derive(Debug, Clone, Copy)]
struct Cause {
    since: f64,
    until: f64,
    /// Whether a call has given up on it.
    is_spent: bool,
}

/// What the calls of one command share.
#[derive(Default)]
pub struct Scheduler {
    /// How many waiting calls it takes to stall the engine, if one of them may then give way.
    slots: Option<usize>,
    saves_late: bool,
    calls: u64,
    /// How many creates, updates and deletes have succeeded.
    changes: u64,
    /// The count of changes when each object last gave its slot back.
    gave_way_at: BTreeMap<String, u64>,
    causes: BTreeMap<String, Cause>,
    paces: BTreeMap<String, Pace>,
    run: CurrentRun,
}

#[derive(Default)]
struct CurrentRun {
    /// The calls that have not failed so far.
    working: BTreeMap<u64, Op>,
    failing: BTreeSet<u64>,
    /// Since when all open calls have been failing ones.
    idle_since: Option<f64>,
    /// Whether a resource has been made that the stored state may lack.
    has_unsaved: bool,
    /// Whether a call has gone back to the engine with an error, so that the run fails anyway.
    is_lost: bool,
    /// The deletes that were given up as blocked, each with whether another has succeeded since.
    blocked: BTreeMap<u64, bool>,
    incidents: Vec<Incident>,
}

impl Scheduler {
    /// `saves_late` says that the engine does not save state after every step, and
    /// `may_plan_again` that a failed run can be followed by another.
    pub fn new(parallelism: usize, saves_late: bool, may_plan_again: bool) -> Self {
        Self {
            slots: may_plan_again.then_some(parallelism),
            saves_late,
            ..Self::default()
        }
    }

    /// When each waiting call must go back to the engine, so that the run ends and saves state.
    /// It changes whenever a call begins, fails or ends.
    pub fn save_at(&self) -> Option<f64> {
        let grace = if self.run.is_lost { 0.0 } else { SAVE_GRACE };
        let since = self.run.idle_since.filter(|_| self.run.has_unsaved)?;
        Some(since + grace)
    }

    /// Keeps an incident for [`end_run`](Self::end_run).
    pub fn record(&mut self, incident: Incident) {
        self.run.incidents.push(incident);
    }

    /// Ends a run of the engine, and returns the calls that failed in it, healed ones included.
    pub fn end_run(&mut self) -> Vec<Incident> {
        let mut run = std::mem::take(&mut self.run);
        for incident in &mut run.incidents {
            // A delete that succeeded later may have removed its blocker.
            if run.blocked.get(&incident.number) == Some(&true) {
                incident.ending = Ending::GaveWay;
            }
        }
        run.incidents
    }

    pub(super) fn begin(&mut self, op: Op) -> u64 {
        self.calls += 1;
        self.run.working.insert(self.calls, op);
        self.run.idle_since = None;
        self.calls
    }

    pub(super) fn note_failure(&mut self, call: u64, now: f64) {
        self.run.working.remove(&call);
        self.run.failing.insert(call);
        self.note_idleness(now);
    }

    /// Notes that a call goes back to the engine. `made` says whether it leaves a new resource.
    pub(super) fn end(&mut self, call: u64, op: Op, succeeded: bool, made: bool, now: f64) {
        self.run.working.remove(&call);
        self.run.failing.remove(&call);
        self.run.is_lost |= !succeeded;
        // A refresh finds an update or a delete again, but not a create.
        self.run.has_unsaved |= made && self.saves_late;
        self.changes += u64::from(succeeded && op != Op::Read);
        if succeeded && op == Op::Delete {
            self.run.blocked.values_mut().for_each(|it| *it = true);
        }
        if succeeded {
            // The engine may be about to start what depended on it.
            self.run.idle_since = None;
        }
        self.note_idleness(now);
    }

    fn note_idleness(&mut self, now: f64) {
        let is_idle = self.run.working.is_empty() && !self.run.failing.is_empty();
        self.run.idle_since = is_idle.then(|| self.run.idle_since.unwrap_or(now));
    }

    pub(super) fn has_unsaved(&self) -> bool {
        self.run.has_unsaved
    }

    pub(super) fn note_blocked(&mut self, call: u64) {
        self.run.blocked.insert(call, false);
    }

    /// Whether this command has changed anything, or is at work on a change.
    pub(super) fn has_changes(&self) -> bool {
        self.changes > 0 || self.run.working.values().any(|&op| op != Op::Read)
    }

    /// Whether the call about `object` should give its slot to queued work rather than make this
    /// pause. An object does so again only after another change, so there is an end to it.
    pub(super) fn needs_slot(&mut self, object: impl FnOnce() -> String, pause: &Pause) -> bool {
        matches!(pause.kind, Some(Kind::InUse | Kind::Propagation))
            && pause.waited >= SLOT_GRACE
            && self.slots.is_some_and(|all| self.run.failing.len() >= all)
            && self.gave_way_at.insert(object(), self.changes) != Some(self.changes)
    }

    /// The backoff that all calls to the provider of `resource_type` share.
    pub(super) fn pace(&mut self, resource_type: &str) -> &mut Pace {
        let provider = resource_type.split('_').next().unwrap_or_default();
        self.paces.entry(provider.to_owned()).or_default()
    }

    /// Counts `pause` against the one deadline of `cause`. The result is the pause as that
    /// deadline allows it, or else the seconds that have been spent on the cause.
    pub(super) fn share_deadline(
        &mut self,
        cause: &str,
        mut pause: Pause,
        now: f64,
    ) -> Result<Pause, f64> {
        let fresh = Cause {
            since: now - pause.waited,
            until: now,
            is_spent: false,
        };
        let shared = self.causes.entry(cause.to_owned()).or_insert(fresh);
        if !shared.is_spent && now > shared.until + CAUSE_GAP {
            *shared = fresh;
        }
        pause.waited = pause.waited.max(now - shared.since);
        if pause.waited >= pause.limit {
            shared.is_spent = true;
            return Err(pause.waited);
        }
        pause.seconds = pause.seconds.min(pause.limit - pause.waited);
        shared.until = shared.until.max(now + pause.seconds);
        Ok(pause)
    }

    /// Notes that a call got past `cause`, so that the others may yet.
    pub(super) fn note_cured(&mut self, cause: &str) {
        self.causes.remove(cause);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn pause(kind: Kind, waited: f64) -> Pause {
        Pause {
            seconds: 1.0,
            reason: String::new(),
            kind: Some(kind),
            waited,
            limit: 60.0,
        }
    }

    fn fail(scheduler: &mut Scheduler, now: f64) {
        let call = scheduler.begin(Op::Delete);
        scheduler.note_failure(call, now);
    }

    fn create(scheduler: &mut Scheduler, now: f64) {
        let call = scheduler.begin(Op::Create);
        scheduler.end(call, Op::Create, true, true, now);
    }

    #[test]
    fn a_slot_is_given_back_once_all_are_held_and_again_only_after_progress() {
        let mut scheduler = Scheduler::new(2, false, true);
        let gives = |it: &mut Scheduler, kind| it.needs_slot(String::new, &pause(kind, SLOT_GRACE));
        fail(&mut scheduler, 0.0);
        assert!(!gives(&mut scheduler, Kind::InUse));
        fail(&mut scheduler, 0.0);
        assert!(
            !gives(&mut scheduler, Kind::Busy),
            "it waits for the cloud alone"
        );
        assert!(gives(&mut scheduler, Kind::InUse));
        assert!(!gives(&mut scheduler, Kind::InUse));
        create(&mut scheduler, 1.0);
        assert!(gives(&mut scheduler, Kind::InUse));
    }

    #[test]
    fn a_run_is_ended_only_if_that_saves_a_create() {
        for saves_late in [true, false] {
            let mut scheduler = Scheduler::new(10, saves_late, false);
            fail(&mut scheduler, 0.0);
            assert_eq!(scheduler.save_at(), None);
            create(&mut scheduler, 5.0);
            assert_eq!(scheduler.save_at(), saves_late.then_some(5.0 + SAVE_GRACE));
            scheduler.begin(Op::Create);
            assert_eq!(scheduler.save_at(), None, "the run would go on");
        }
    }

    #[test]
    fn a_later_call_gets_only_what_is_left_of_its_causes_deadline() {
        let mut scheduler = Scheduler::default();
        let share =
            |it: &mut Scheduler, now| it.share_deadline("down", pause(Kind::Transient, 0.0), now);
        for now in [0.0, 25.0, 50.0] {
            assert_eq!(share(&mut scheduler, now).unwrap().waited, now);
        }
        assert_eq!(share(&mut scheduler, 60.0), Err(60.0));
        assert!(share(&mut scheduler, 600.0).is_err());
        scheduler.note_cured("down");
        assert!(share(&mut scheduler, 601.0).is_ok());
    }
}
