//! Updating a resource: act first where the state permits, and never overwrite a newer change.

use super::next::{NextStep, Task};
use super::record::{Sent, digest};
use super::shared::SharedState;
use super::{Goal, Observation, Stop};
use crate::{Decision, Intent, Kind, Phase, Rules};

const UNSAFE: &str = "it is not declared idempotent, so it is not sent again";
const SETTLED: &str = "the checkpoint is of an update that has ended; remove it to send another";
const EARLIER: &str = "that was in an earlier run, and no read `matches` to show that it was the same update; remove the checkpoint to send this one";

impl SharedState {
    pub(super) fn start_update(&mut self) -> NextStep {
        match self.record.sent {
            Sent::No => NextStep::Do(self.first_task()),
            Sent::Accepted if self.reads_around_call() => NextStep::Do(Task::AwaitReady),
            Sent::Accepted => self.after_an_earlier_update(),
            Sent::Maybe | Sent::Settled if self.spec.idempotent => NextStep::Do(self.first_task()),
            Sent::Settled if self.reads_around_call() => NextStep::Do(Task::Confirm),
            Sent::Settled => self.stop(Stop::UnsafeToResend, SETTLED),
            Sent::Maybe => self.confirm(),
        }
    }

    /// Whether the update that was accepted is a checkpoint's, which may have asked for other values.
    pub(super) fn awaits_an_earlier_update(&self) -> bool {
        self.spec.goal == Goal::Update && self.attempts == 0
    }

    pub(super) fn after_an_earlier_update(&mut self) -> NextStep {
        if self.spec.idempotent {
            NextStep::Do(self.first_task())
        } else {
            self.stop(Stop::NoEvidence, EARLIER)
        }
    }

    /// Judges a ready resource whose read does not say whether it matches. Values count before the
    /// state does, since an update that is rolled back also changes the state.
    pub(super) fn on_ready_after_update(&mut self, seen: &Observation) -> NextStep {
        let values = seen.values.as_deref().map(digest);
        let (shows, why) = match (&self.record.old_values, &values) {
            (Some(old), Some(new)) => (
                old != new,
                "reads still show the old values; if those may be the right ones, give `matches`",
            ),
            _ => (
                self.watch.moved,
                "its state never changed, so nothing shows that it began; let the read give `matches` or `values`",
            ),
        };
        if !shows
            && let Some(next) =
                self.poll_briefly("the update to show", self.lag(), Task::AwaitReady)
        {
            next
        } else if self.awaits_an_earlier_update() {
            self.after_an_earlier_update()
        } else if shows {
            self.done()
        } else {
            self.stop(Stop::NoEvidence, why)
        }
    }

    pub(super) fn on_update_failed(&mut self, kind: Kind) -> NextStep {
        if kind == Kind::WaitTimeout && self.reads_around_call() {
            return self.confirm();
        }
        if !kind.healable() {
            return self.permanent();
        }
        if !self.spec.idempotent && self.in_doubt {
            return self.confirm();
        }
        if !self.spec.idempotent && !self.spec.can.read {
            return self.stop(
                Stop::UnsafeToResend,
                &format!("it cannot be read, and {UNSAFE}"),
            );
        }
        self.try_again(kind)
    }

    /// A busy resource is read at once, to learn what to wait for; other errors get a backoff first.
    pub(super) fn try_again(&mut self, kind: Kind) -> NextStep {
        if kind == Kind::Busy && self.spec.can.read {
            return NextStep::Do(Task::Inspect);
        }
        self.heal(self.retry_task())
    }

    pub(super) fn on_inspected_for_update(
        &mut self,
        rules: &Rules,
        seen: Option<Observation>,
    ) -> NextStep {
        let Some(seen) = seen else {
            return self.stop(Stop::Missing, "the resource does not exist");
        };
        // In a state that no table knows, the update is sent and the cloud decides.
        let verdict = self.verdict(rules, Intent::Update);
        match verdict
            .filter(|v| v.listed || v.phase != Phase::Unknown)
            .map(|v| v.decision)
        {
            Some(Decision::Wait) => return self.wait_for_state(),
            Some(Decision::Fail) => {
                let why = format!("state {} does not permit an update", self.state_name());
                return self.stop(Stop::State, &why);
            }
            _ => {}
        }
        let values = seen.values.as_deref().map(digest);
        let changed = self.record.old_values.is_some() && values != self.record.old_values;
        if self.in_doubt && changed && seen.matches == Some(true) {
            self.accept();
            self.begin_watch();
            return self.on_awaiting_ready(rules, Some(seen));
        }
        // A checkpoint's old values may be from before another update, whose result is no sign of ours.
        let stale = self.spec.idempotent && self.spec.old_values.is_none();
        let untried = self.record.old_values.is_none() && !self.record.refused;
        let first = self.attempts == 0 && (untried || stale);
        if first {
            self.record.old_values = values;
        } else if !self.spec.idempotent {
            let until = if self.spec.can.save {
                " until the checkpoint is removed"
            } else {
                ""
            };
            if values.is_none() || self.record.old_values.is_none() {
                let why = format!("the read gives no values to compare, and {UNSAFE}{until}");
                return self.stop(Stop::UnsafeToResend, &why);
            }
            if values != self.record.old_values {
                let why =
                    format!("its values have changed since the first try, and {UNSAFE}{until}");
                return self.stop(Stop::UnsafeToResend, &why);
            }
        }
        if self.errors.needs_backoff() {
            self.heal(Task::Inspect)
        } else {
            NextStep::Do(Task::Send)
        }
    }

    fn confirm(&mut self) -> NextStep {
        if !self.reads_around_call() {
            return self.stop(Stop::UnsafeToResend, UNSAFE);
        }
        self.begin_watch();
        NextStep::Do(Task::Confirm)
    }

    pub(super) fn on_confirming(&mut self, rules: &Rules, seen: Option<Observation>) -> NextStep {
        match seen.as_ref().and_then(|seen| seen.matches) {
            Some(true) => {
                self.accept();
                self.on_awaiting_ready(rules, seen)
            }
            _ if self.record.sent == Sent::Settled => self.stop(Stop::UnsafeToResend, SETTLED),
            Some(false) => {
                if self
                    .verdict(rules, Intent::Use)
                    .is_some_and(|v| v.phase == Phase::Changing)
                {
                    self.watch.quiet_since = self.elapsed;
                }
                self.poll_briefly("the new values to show", self.lag(), Task::Confirm)
                    .unwrap_or_else(|| self.stop(Stop::UnsafeToResend, UNSAFE))
            }
            None => self.stop(Stop::UnsafeToResend, UNSAFE),
        }
    }
}
