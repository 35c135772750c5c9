//! What to do about an error: whether to try again, and after how long.

use super::errors::NumberedError;
use super::next::{NextStep, Task};
use super::record::Sent;
use super::schedule::{RetryBudget, obstacle_interval, poll_interval};
use super::shared::SharedState;
use super::{Goal, Pause, Stop};
use crate::{Diagnosis, Effect, Failure, Kind, Op, Rules};

/// After this many refreshes in a row, stale credentials are taken not to be the cause.
pub const MAX_REFRESHES: u32 = 3;

impl Rules {
    /// Whether a plain call that ended in `failure` is both worth repeating and safe to repeat,
    /// for a retry loop that can do nothing but sleep.
    pub fn may_resend(&self, failure: &Failure, op: Option<Op>, idempotent: bool) -> bool {
        !failure.comes_from_operation() && may_resend(&self.classify(failure, op), op, idempotent)
    }
}

impl Failure {
    pub(super) fn comes_from_operation(&self) -> bool {
        self.chain().any(|failure| failure.ends_operation)
    }
}

fn may_resend(diagnosis: &Diagnosis, op: Option<Op>, idempotent: bool) -> bool {
    diagnosis.healable
        && diagnosis.kind != Kind::StaleCredentials
        && cannot_repeat_a_change(diagnosis, op, idempotent)
}

fn cannot_repeat_a_change(diagnosis: &Diagnosis, op: Option<Op>, idempotent: bool) -> bool {
    match op {
        _ if idempotent => true,
        Some(Op::Delete) => !diagnosis.may_have_deleted(),
        _ => diagnosis.effect == Effect::Refused || !changes(op),
    }
}

/// Why a delete that may have taken effect is not sent again without a read.
const DELETE_IN_DOUBT: &str = "the delete may have taken effect, and it is not declared idempotent, so another could remove a later resource of the same name";

/// Whether the call makes or alters a resource.
pub(super) fn changes(op: Option<Op>) -> bool {
    !matches!(op, Some(Op::Read | Op::Delete | Op::Init))
}

fn waiting_for(kind: Kind) -> &'static str {
    match kind {
        Kind::Throttled => "the rate limit to lift",
        Kind::Busy => "the resource to stop being busy",
        Kind::Conflict => "a concurrent change to finish",
        Kind::Propagation => "a recent change to become visible",
        Kind::InUse => "its dependents to go away",
        Kind::Capacity => "the cloud to have stock",
        Kind::StaleCredentials => "new credentials to be accepted",
        _ => "the service to recover",
    }
}

impl SharedState {
    pub(super) fn on_plain_call_failed(&mut self, diagnosis: &Diagnosis) -> NextStep {
        if !diagnosis.healable {
            self.permanent()
        } else if cannot_repeat_a_change(diagnosis, self.op(), self.spec.idempotent) {
            self.heal(Task::Send)
        } else if self.op() == Some(Op::Delete) {
            self.in_doubt = true;
            self.stop(Stop::UnsafeToResend, DELETE_IN_DOUBT)
        } else {
            self.stop(
                Stop::UnsafeToResend,
                "the call may have taken effect, and is not known to be a read or idempotent",
            )
        }
    }

    /// Repeats a read that has failed, if its error can heal.
    pub(super) fn retry_read(&mut self, task: Task, diagnosis: Diagnosis) -> NextStep {
        let kind = diagnosis.kind;
        let error = self.errors.number(diagnosis);
        if kind.healable() {
            let budget = self.backoff.reads.charge(kind, self.elapsed);
            return self.recover(error, budget, task);
        }
        self.errors.blame(error);
        self.stop(
            Stop::Permanent,
            "a read failed with an error that time does not cure",
        )
    }

    pub(super) fn on_refresh_failed(
        &mut self,
        rules: &Rules,
        failure: &Failure,
        then: Task,
    ) -> NextStep {
        let error = self.errors.number(rules.classify(failure, Some(Op::Read)));
        let kind = error.diagnosis.kind;
        if may_resend(&error.diagnosis, Some(Op::Read), false) {
            let budget = self.backoff.reads.charge(kind, self.elapsed);
            return self.back_off(error, budget, NextStep::Refresh(then));
        }
        self.errors.blame(error);
        self.stop(Stop::Credentials, "the credentials could not be refreshed")
    }

    pub(super) fn on_save_failed(&mut self, rules: &Rules, failure: &Failure) -> NextStep {
        let error = self.errors.number(rules.classify(failure, None));
        self.errors.blame(error);
        self.spec.can.save = false;
        // The change was made, but the checkpoint does not say that it has ended.
        if self.record.sent == Sent::Settled
            && (self.attempts > 0 || self.spec.goal == Goal::Create)
        {
            self.record.sent = Sent::Accepted;
        }
        self.stop(
            Stop::NotSaved,
            "the checkpoint could not be saved, so nothing more was sent",
        )
    }

    /// Goes on to `then`, after the sleep or the refresh of credentials that the call's last error
    /// needs, if that has not been done yet.
    pub(super) fn heal(&mut self, then: Task) -> NextStep {
        match self.errors.take_backoff() {
            Some(error) => {
                let budget = self
                    .backoff
                    .sends
                    .charge(error.diagnosis.kind, self.elapsed);
                self.recover(error, budget, then)
            }
            None => NextStep::Do(then),
        }
    }

    pub(super) fn recover(
        &mut self,
        error: NumberedError,
        budget: RetryBudget,
        then: Task,
    ) -> NextStep {
        if error.diagnosis.kind != Kind::StaleCredentials {
            return self.back_off(error, budget, NextStep::Do(then));
        }
        let why = if !self.spec.can.refresh_credentials {
            "the credentials are stale, and there is no way to refresh them"
        } else if budget.count > MAX_REFRESHES {
            "fresh credentials were refused too"
        } else if budget.count > 1 {
            return self.back_off(error, budget, NextStep::Refresh(then));
        } else if self.elapsed < self.spec.deadline() {
            return NextStep::Refresh(then);
        } else {
            "the credentials went stale, and no time is left"
        };
        self.errors.blame(error);
        self.stop(Stop::Credentials, why)
    }

    fn back_off(&mut self, error: NumberedError, budget: RetryBudget, then: NextStep) -> NextStep {
        let kind = error.diagnosis.kind;
        let asked = error.diagnosis.retry_after.unwrap_or(0.0);
        let pause = Pause {
            seconds: budget.backoff(kind, &mut self.backoff.rng).max(asked),
            reason: waiting_for(kind).to_owned(),
            kind: Some(kind),
            waited: budget.seconds,
            limit: self.spec.patience_for(kind),
        };
        let left = self.left_for(&pause);
        if left <= 0.0 || asked > left {
            self.errors.blame(error);
        }
        if asked > left.max(0.0) {
            let why =
                format!("the server asks for a wait of {asked:.0}s, which is past the deadline");
            return self.stop(Stop::Deadline, &why);
        }
        self.sleep(pause, then)
    }

    /// Waits for an obstacle that a read has shown to be going away. It may take the whole timeout.
    pub(super) fn wait_with_progress(
        &mut self,
        kind: Kind,
        reason: String,
        then: Task,
    ) -> NextStep {
        self.wait_up_to(self.spec.patience_with_progress(kind), kind, reason, then)
    }

    /// Waits for an obstacle that shows no sign of going away, within the patience for its `kind`.
    pub(super) fn wait_without_progress(
        &mut self,
        kind: Kind,
        reason: String,
        then: Task,
    ) -> NextStep {
        self.wait_up_to(self.spec.patience_for(kind), kind, reason, then)
    }

    fn wait_up_to(&mut self, limit: f64, kind: Kind, reason: String, then: Task) -> NextStep {
        let asked = self
            .errors
            .last()
            .and_then(|error| error.diagnosis.retry_after);
        if self.errors.needs_backoff() && asked.is_some() {
            return self.heal(then);
        }
        self.errors.take_backoff();
        let budget = self.backoff.sends.charge(kind, self.elapsed);
        let pause = Pause {
            seconds: obstacle_interval(budget.seconds, &mut self.backoff.rng),
            reason,
            kind: Some(kind),
            waited: budget.seconds,
            limit,
        };
        self.sleep(pause, NextStep::Do(then))
    }

    pub(super) fn wait_for_state(&mut self) -> NextStep {
        let reason = format!("the resource to leave state {}", self.state_name());
        self.wait_with_progress(Kind::Busy, reason, Task::Inspect)
    }

    /// Looks again at the result of a call, until the current watch has lasted `limit`.
    pub(super) fn poll(&mut self, reason: String, limit: f64, then: Task) -> NextStep {
        let waited = self.elapsed - self.watch.since;
        let seconds = poll_interval(waited, &mut self.backoff.rng);
        let pause = Pause {
            seconds,
            reason,
            kind: self.record.cause,
            waited,
            limit,
        };
        self.sleep(pause, NextStep::Do(then))
    }

    /// Polls for `grace` seconds, since reads may lag behind the cloud. `None` once that is over.
    pub(super) fn poll_briefly(
        &mut self,
        reason: &str,
        grace: f64,
        then: Task,
    ) -> Option<NextStep> {
        let limit = self.watch.quiet_since - self.watch.since + grace;
        let waited = self.elapsed - self.watch.since;
        (limit - waited > INSTANT).then(|| self.poll(reason.to_owned(), limit, then))
    }

    /// How long a change may take to show in reads.
    pub(super) fn lag(&self) -> f64 {
        self.spec.patience_for(Kind::Propagation)
    }

    fn left_for(&self, pause: &Pause) -> f64 {
        let left = (pause.limit - pause.waited).min(self.spec.deadline() - self.elapsed);
        if left > INSTANT { left } else { 0.0 }
    }

    fn sleep(&mut self, mut pause: Pause, then: NextStep) -> NextStep {
        let left = self.left_for(&pause);
        if left <= 0.0 {
            let why = format!(
                "gave up after {:.0}s of waiting for {}",
                pause.waited, pause.reason
            );
            return self.stop(Stop::Deadline, &why);
        }
        pause.seconds = pause.seconds.min(left);
        pause.limit = pause.waited + left;
        NextStep::Sleep(pause, Box::new(then))
    }
}

/// Less time than this counts as none, or rounding could ask for ever shorter sleeps.
const INSTANT: f64 = 0.005;
