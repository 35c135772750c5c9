//! What to do about an error: whether to try again, and after how long.

use super::machine::{Fault, Next, Operation, Task};
use super::record::Sent;
use super::requests;
use super::schedule::{Borne, obstacle_interval, poll_interval};
use super::{Goal, Pause, Stop};
use crate::diagnose::Absence;
use crate::{Diagnosis, Effect, Failure, Kind, Op, Rules};

/// Refreshes in a row after which new credentials are plainly not the cure.
const MAX_REFRESHES: u32 = 3;

impl Rules {
    /// Whether a plain call that ended in `failure` is both worth repeating and safe to repeat,
    /// for a retry loop that can do nothing but sleep.
    pub fn may_resend(&self, failure: &Failure, op: Option<Op>, idempotent: bool) -> bool {
        !ends_operation(failure) && may_resend(&self.classify(failure, op), op, idempotent)
    }
}

fn ends_operation(failure: &Failure) -> bool {
    failure.chain().any(|failure| failure.ends_operation)
}

fn may_resend(diagnosis: &Diagnosis, op: Option<Op>, idempotent: bool) -> bool {
    diagnosis.healable
        && diagnosis.kind != Kind::StaleCredentials
        && cannot_repeat_a_change(diagnosis, op, idempotent)
}

fn cannot_repeat_a_change(diagnosis: &Diagnosis, op: Option<Op>, idempotent: bool) -> bool {
    idempotent || diagnosis.effect == Effect::Refused || !changes(op)
}

/// Whether a second call could change something that the first did not.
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

impl Operation {
    fn diagnose(&mut self, rules: &Rules, failure: &Failure, op: Option<Op>) -> Fault {
        self.count(rules.classify(failure, op))
    }

    pub(super) fn count(&mut self, diagnosis: Diagnosis) -> Fault {
        self.failures += 1;
        Fault {
            diagnosis,
            index: Some(self.failures - 1),
        }
    }

    pub(super) fn fault_kind(&self) -> Option<Kind> {
        self.fault.as_ref().map(|fault| fault.diagnosis.kind)
    }

    pub(super) fn on_send_failure(
        &mut self,
        rules: &Rules,
        mut failure: Failure,
        made: Option<String>,
    ) -> Next {
        let nested = ends_operation(&failure);
        let changed_before = requests::complete(&mut failure, &self.requests) || nested;
        let mut diagnosis = rules.classify(&failure, self.op());
        if changed_before && changes(self.op()) {
            diagnosis.effect = Effect::MayHaveHappened;
        }
        if self.spec.goal == Goal::Call && nested {
            self.fault = Some(self.count(diagnosis));
            self.in_doubt |= changes(self.op());
            let why = "the error comes from another unstick operation, which has already done its own retries";
            return self.stop(Stop::UnsafeToResend, why);
        }
        if self.spec.goal == Goal::Delete && diagnosis.kind == Kind::NotFound {
            let absence = self.absence(rules, &failure);
            if absence == Absence::OrHidden {
                // Unless a read shows that it is gone, this is a denial.
                diagnosis = rules.classify(&failure, Some(Op::Read));
            }
            self.fault = Some(self.count(diagnosis));
            self.owes_backoff = true;
            return self.on_delete_not_found(absence);
        }
        let after_a_try = changed_before || failure.chain().any(|failure| failure.resent);
        self.on_send_failed(diagnosis, made, after_a_try)
    }

    /// `after_a_try` says that the call had sent an earlier request, which may have taken effect.
    pub(super) fn on_send_failed(
        &mut self,
        diagnosis: Diagnosis,
        made: Option<String>,
        after_a_try: bool,
    ) -> Next {
        let op = self.op();
        self.fault = Some(self.count(diagnosis.clone()));
        self.owes_backoff = true;
        if diagnosis.kind != Kind::StaleCredentials {
            self.sends.forget(Kind::StaleCredentials);
        }
        // "Already exists" must not count towards adopting what exists, unless that try may have made it.
        let taken = diagnosis.kind == Kind::AlreadyExists && !after_a_try;
        let refused = diagnosis.effect == Effect::Refused || taken;
        self.in_doubt |= !refused && changes(op);
        if self.sends_once() && !self.in_doubt {
            self.record.sent = Sent::No;
        }
        match self.spec.goal {
            Goal::Create => self.on_create_failed(&diagnosis, made),
            Goal::Update => self.on_update_failed(&diagnosis),
            Goal::Delete => self.on_delete_failed(&diagnosis),
            _ if !diagnosis.healable => self.permanent(),
            _ if cannot_repeat_a_change(&diagnosis, op, self.spec.idempotent) => {
                self.heal(Task::Send)
            }
            _ => self.stop(
                Stop::UnsafeToResend,
                "the call may have taken effect, and is not known to be a read, a delete or idempotent",
            ),
        }
    }

    /// Handles the failure of any task but the call itself.
    pub(super) fn on_task_failed(&mut self, rules: &Rules, task: Task, failure: &Failure) -> Next {
        match task {
            Task::Drain => self.on_task_diagnosed(task, rules.classify(failure, None)),
            Task::ListDependents => {
                self.on_task_diagnosed(task, rules.classify(failure, Some(Op::Read)))
            }
            _ => self.on_read_failed(rules, task, failure),
        }
    }

    pub(super) fn on_task_diagnosed(&mut self, task: Task, diagnosis: Diagnosis) -> Next {
        let fault = self.count(diagnosis);
        if task == Task::Drain {
            // The user's drain step may have done half its work, so it is not ours to repeat.
            self.fault = Some(fault);
            return self.stop(Stop::Blocked, "the drain step failed");
        }
        if task == Task::ListDependents {
            return self.on_listing_failed(fault);
        }
        match fault.diagnosis.kind {
            kind if kind.healable() => {
                let borne = self.reads.note(kind, self.elapsed);
                self.recover(fault, borne, task)
            }
            _ => {
                self.fault = Some(fault);
                self.stop(
                    Stop::Permanent,
                    "a read failed with an error that time does not cure",
                )
            }
        }
    }

    pub(super) fn on_refresh_failed(
        &mut self,
        rules: &Rules,
        failure: &Failure,
        then: Task,
    ) -> Next {
        let fault = self.diagnose(rules, failure, Some(Op::Read));
        let kind = fault.diagnosis.kind;
        if may_resend(&fault.diagnosis, Some(Op::Read), false) {
            let borne = self.reads.note(kind, self.elapsed);
            return self.back_off(fault, borne, Next::Refresh(then));
        }
        self.fault = Some(fault);
        self.stop(Stop::Credentials, "the credentials could not be refreshed")
    }

    pub(super) fn on_save_failed(&mut self, rules: &Rules, failure: &Failure) -> Next {
        self.fault = Some(self.diagnose(rules, failure, None));
        self.spec.can.save = false;
        // The ending is not on record, but the change was made.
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

    /// Does what the call's last error needs, if that is still owed, and goes on to `then`.
    pub(super) fn heal(&mut self, then: Task) -> Next {
        match self.fault.clone() {
            Some(fault) if std::mem::take(&mut self.owes_backoff) => {
                let borne = self.sends.note(fault.diagnosis.kind, self.elapsed);
                self.recover(fault, borne, then)
            }
            _ => Next::Do(then),
        }
    }

    pub(super) fn recover(&mut self, fault: Fault, borne: Borne, then: Task) -> Next {
        if fault.diagnosis.kind != Kind::StaleCredentials {
            return self.back_off(fault, borne, Next::Do(then));
        }
        let why = if !self.spec.can.refresh_credentials {
            "the credentials are stale, and there is no way to refresh them"
        } else if borne.count > MAX_REFRESHES {
            "fresh credentials were refused too"
        } else if borne.count > 1 {
            return self.back_off(fault, borne, Next::Refresh(then));
        } else if self.elapsed < self.spec.deadline() {
            return Next::Refresh(then);
        } else {
            "the credentials went stale, and no time is left"
        };
        self.fault = Some(fault);
        self.stop(Stop::Credentials, why)
    }

    fn back_off(&mut self, fault: Fault, borne: Borne, then: Next) -> Next {
        let kind = fault.diagnosis.kind;
        let asked = fault.diagnosis.retry_after.unwrap_or(0.0);
        let pause = Pause {
            seconds: borne.backoff(kind, &mut self.rng).max(asked),
            reason: waiting_for(kind).to_owned(),
            kind: Some(kind),
            waited: borne.seconds,
            limit: self.spec.patience_for(kind),
        };
        let left = self.left_for(&pause);
        if left <= 0.0 || asked > left {
            self.fault = Some(fault);
        }
        if asked > left.max(0.0) {
            let why =
                format!("the server asks for a wait of {asked:.0}s, which is past the deadline");
            return self.stop(Stop::Deadline, &why);
        }
        self.sleep(pause, then)
    }

    /// Waits on an obstacle to the call that a read has shown to be going away.
    pub(super) fn wait_out(&mut self, kind: Kind, reason: String, then: Task) -> Next {
        self.wait_up_to(self.spec.patience_with_progress(kind), kind, reason, then)
    }

    /// Waits on an obstacle to the call that shows no sign of going away.
    pub(super) fn wait_blind(&mut self, kind: Kind, reason: String, then: Task) -> Next {
        self.wait_up_to(self.spec.patience_for(kind), kind, reason, then)
    }

    fn wait_up_to(&mut self, limit: f64, kind: Kind, reason: String, then: Task) -> Next {
        let asked = self
            .fault
            .as_ref()
            .and_then(|fault| fault.diagnosis.retry_after);
        if self.owes_backoff && asked.is_some() {
            return self.heal(then);
        }
        self.owes_backoff = false;
        let borne = self.sends.note(kind, self.elapsed);
        let pause = Pause {
            seconds: obstacle_interval(borne.seconds, &mut self.rng),
            reason,
            kind: Some(kind),
            waited: borne.seconds,
            limit,
        };
        self.sleep(pause, Next::Do(then))
    }

    pub(super) fn wait_for_state(&mut self) -> Next {
        let reason = format!("the resource to leave state {}", self.state_name());
        self.wait_out(Kind::Busy, reason, Task::Inspect)
    }

    /// Looks again at the result of a call, until the current watch has lasted `limit`.
    pub(super) fn poll(&mut self, reason: String, limit: f64, then: Task) -> Next {
        let waited = self.elapsed - self.watch.since;
        let seconds = poll_interval(waited, &mut self.rng);
        let pause = Pause {
            seconds,
            reason,
            kind: self.record.cause,
            waited,
            limit,
        };
        self.sleep(pause, Next::Do(then))
    }

    /// Polls while reads may only be lagging behind the cloud; `None` once they cannot be.
    pub(super) fn poll_briefly(&mut self, reason: &str, grace: f64, then: Task) -> Option<Next> {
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

    fn sleep(&mut self, mut pause: Pause, then: Next) -> Next {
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
        Next::Sleep(pause, Box::new(then))
    }
}

/// Less time than this counts as none, or rounding could ask for ever shorter sleeps.
const INSTANT: f64 = 0.005;
