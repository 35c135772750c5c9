//! When a held call must go back to the engine, to be planned again.
//!
//! A held call keeps its `-parallelism` slot. If all are held, whatever the engine has queued cannot
//! run, and that may be the very delete that would unblock them. It also keeps the run from ending,
//! and an engine that is killed loses what it has made but not yet saved.

use std::collections::{BTreeMap, BTreeSet};

use unstick_core::operation::Pause;
use unstick_core::{Kind, Op};

/// Seconds that an obstacle gets to go away by itself, which saves a new plan.
const GRACE: f64 = 3.0;
/// An engine saves state when a step ends, unless it has done so within this many seconds.
const SAVE_INTERVAL: f64 = 20.0;

/// The creates, updates and deletes of one command, as far as they bear on each other.
#[derive(Debug, Default)]
pub struct Slots {
    parallelism: usize,
    saves_late: bool,
    /// How many have been begun and not answered.
    open: usize,
    held: BTreeSet<u64>,
    /// How many have succeeded.
    finished: u64,
    last_finished: Option<f64>,
    /// Whether a resource has been made that the stored state may lack.
    unsaved: bool,
    /// The count of finished ones when each object last gave its slot back.
    yields: BTreeMap<String, u64>,
    /// Deletes given up as blocked, and whether another delete has succeeded since.
    blocked: BTreeMap<u64, bool>,
}

impl Slots {
    /// `saves_late` says that the engine does not save state after every step, and that a run
    /// which is ended to make it do so can be followed by another.
    pub fn new(parallelism: usize, saves_late: bool) -> Self {
        Self {
            parallelism,
            saves_late,
            ..Self::default()
        }
    }

    /// Notes that the engine has asked for a change.
    pub fn open(&mut self) {
        self.open += 1;
    }

    /// Notes that the engine no longer waits for one.
    pub fn close(&mut self) {
        self.open = self.open.saturating_sub(1);
    }

    /// Counts `call` as held, unless it should go back to the engine rather than make this pause.
    /// Only one with an `object` to tell it by can.
    ///
    /// An object does so again only after other work has finished, so there is an end to it.
    pub fn hold(&mut self, call: u64, op: Op, object: Option<&str>, pause: &Pause) -> bool {
        self.held.insert(call);
        let waits_for_work = matches!(pause.kind, Some(Kind::InUse | Kind::Propagation));
        let starving =
            waits_for_work && pause.waited >= GRACE && self.held.len() >= self.parallelism;
        // Some providers put a failed update's values in state, and no new plan would send it again.
        let keeps_unsaved = self.unsaved
            && op != Op::Update
            && pause.waited + pause.seconds > SAVE_INTERVAL
            && self.held.len() >= self.open;
        let Some(object) = object.filter(|_| starving || keeps_unsaved) else {
            return true;
        };
        let in_vain = self.yields.insert(object.to_owned(), self.finished) == Some(self.finished);
        if !in_vain {
            self.held.remove(&call);
        }
        in_vain
    }

    /// Notes that `call` is held no more.
    pub fn release(&mut self, call: u64) {
        self.held.remove(&call);
    }

    /// Notes a call that succeeded.
    pub fn note_success(&mut self, op: Op, now: f64) {
        if op == Op::Read {
            return;
        }
        self.finished += 1;
        let before = self.last_finished.replace(now);
        let is_saved = before.is_some_and(|before| now - before > SAVE_INTERVAL);
        // A refresh finds an update or a delete again, but not a create.
        self.unsaved = self.saves_late && !is_saved && (self.unsaved || op == Op::Create);
        if op == Op::Delete {
            self.blocked.values_mut().for_each(|it| *it = true);
        }
    }

    /// Notes a delete that is given up as blocked.
    pub fn note_blocked(&mut self, call: u64) {
        self.blocked.insert(call, false);
    }

    /// Ends a run. Returns the blocked deletes after which another succeeded: it may have been
    /// the blocker.
    pub fn end_run(&mut self) -> BTreeSet<u64> {
        (self.unsaved, self.last_finished) = (false, None);
        let blocked = std::mem::take(&mut self.blocked).into_iter();
        blocked.filter(|it| it.1).map(|it| it.0).collect()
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

    #[test]
    fn one_slot_is_given_back_when_all_are_held() {
        let (mut slots, blocked) = (Slots::new(2, false), pause(Kind::InUse, GRACE));
        assert!(slots.hold(1, Op::Delete, Some("a"), &blocked));
        assert!(!slots.hold(2, Op::Delete, Some("b"), &blocked));
        assert!(slots.hold(1, Op::Delete, Some("a"), &blocked));
    }

    #[test]
    fn a_wait_for_the_cloud_alone_keeps_its_slot() {
        assert!(Slots::new(1, true).hold(1, Op::Delete, Some("a"), &pause(Kind::Busy, 99.0)));
    }

    #[test]
    fn an_object_gives_way_again_only_after_progress() {
        let (mut slots, blocked) = (Slots::new(1, false), pause(Kind::InUse, GRACE));
        assert!(!slots.hold(1, Op::Delete, Some("a"), &blocked));
        assert!(slots.hold(2, Op::Delete, Some("a"), &blocked));
        slots.note_success(Op::Delete, 0.0);
        assert!(!slots.hold(2, Op::Delete, Some("a"), &blocked));
    }

    #[test]
    fn a_long_wait_ends_the_run_only_if_that_saves_a_create() {
        let holds = |saves_late, done: &[(Op, f64)], open, waited| {
            let mut slots = Slots::new(10, saves_late);
            done.iter().for_each(|&(op, at)| slots.note_success(op, at));
            (0..open).for_each(|_| slots.open());
            slots.hold(1, Op::Delete, Some("a"), &pause(Kind::Busy, waited))
        };
        let made = [(Op::Create, 0.0)];
        assert!(!holds(true, &made, 1, 20.0));
        assert!(holds(true, &made, 1, 10.0), "the wait is still short");
        assert!(holds(false, &made, 1, 20.0), "each step is saved");
        assert!(holds(true, &made, 2, 20.0), "the run would go on");
        assert!(holds(true, &[(Op::Delete, 0.0)], 1, 20.0));
        let mut slots = Slots::new(10, true);
        slots.note_success(Op::Create, 0.0);
        assert!(slots.hold(1, Op::Update, Some("a"), &pause(Kind::Busy, 20.0)));
        assert!(holds(true, &[made[0], (Op::Create, 30.0)], 1, 20.0));
    }
}
