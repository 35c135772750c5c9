//! Creating a resource once: never twice, never lost, and never someone else's.

use super::errors::LastError;
use super::next::{NextStep, Task};
use super::record::Sent;
use super::shared::SharedState;
use super::{Goal, Observation, Stop};
use crate::{Intent, Kind, Phase, Rules};

const UNSAFE: &str = "with no unique name or idempotency token, another create could make a second";

impl SharedState {
    pub(super) fn start_create(&mut self) -> NextStep {
        if self.record.sent == Sent::Settled && !self.spec.can.read {
            return self.done();
        }
        if matches!(self.record.sent, Sent::Accepted | Sent::Settled) {
            self.accept();
            return self.await_made();
        }
        if self.in_doubt {
            return self.resolve_doubt();
        }
        NextStep::Do(if self.spec.call_waits {
            Task::Send
        } else {
            self.create_task()
        })
    }

    fn create_task(&self) -> Task {
        if self.spec.can.find {
            Task::Find
        } else {
            Task::Send
        }
    }

    pub(super) fn on_create_failed(&mut self, kind: Kind, made: Option<String>) -> NextStep {
        self.begin_watch();
        if made.is_some() {
            self.keep(made);
            // A driver whose call does its own waiting has to record the resource before any
            // further wait, so it gets control back.
            if self.spec.call_waits {
                return self.stop(Stop::UnsafeToResend, "the create failed after making it");
            }
            return self.await_made();
        }
        if self.in_doubt {
            return self.resolve_doubt();
        }
        match kind {
            // What holds the name may carry our token, from a run whose checkpoint is lost.
            Kind::AlreadyExists if self.spec.can.find => NextStep::Do(Task::Find),
            Kind::AlreadyExists => self.not_ours(None),
            Kind::Capacity
                if self.elapsed < self.spec.deadline() && self.move_to_next_placement() =>
            {
                self.errors.take_backoff();
                NextStep::Do(self.create_task())
            }
            kind if kind.healable() => self.heal(self.create_task()),
            _ => self.permanent(),
        }
    }

    /// Returns false if every placement has been tried, and the first is next again.
    fn move_to_next_placement(&mut self) -> bool {
        let all = &self.spec.placements;
        let at = all
            .iter()
            .rposition(|each| Some(each) == self.record.placement.as_ref());
        let next = at.and_then(|at| all.get(at + 1));
        self.record.placement = next.or(all.first()).cloned();
        next.is_some()
    }

    fn cannot_duplicate(&self) -> bool {
        self.spec.unique_name || self.spec.idempotent
    }

    /// After a resume the last error is not known. A crash is no reason not to send again.
    fn worth_resending(&self) -> bool {
        self.errors.last_kind().is_none_or(Kind::healable)
    }

    fn resolve_doubt(&mut self) -> NextStep {
        if self.spec.can.find {
            NextStep::Do(Task::Find)
        } else if self.errors.last_kind() == Some(Kind::AlreadyExists) {
            self.not_ours(None)
        } else if !self.worth_resending() {
            self.permanent()
        } else if self.cannot_duplicate() {
            self.heal(Task::Send)
        } else {
            self.stop(Stop::UnsafeToResend, UNSAFE)
        }
    }

    pub(super) fn on_found(&mut self, rules: &Rules, found: Option<Observation>) -> NextStep {
        let resource = self.spec.resource.as_deref().unwrap_or_default();
        let state = found.as_ref().and_then(|found| found.state.as_deref());
        let phase = state.map(|state| rules.decide(resource, state, Intent::Use).phase);
        let adopting = self.spec.goal == Goal::Adopt;
        let Some(found) = found.filter(|_| phase != Some(Phase::Gone)) else {
            return if adopting {
                self.done()
            } else {
                self.on_name_free()
            };
        };
        if phase == Some(Phase::Deleting) && !self.in_doubt {
            // The name will be free once that resource is gone, so "already exists" no longer applies.
            if self.errors.last_kind() == Some(Kind::AlreadyExists) {
                self.errors.last = LastError::None;
            }
            let reason = "the resource that has the name to be deleted".to_owned();
            return self.wait_with_progress(Kind::Busy, reason, Task::Find);
        }
        if self.is_ours(&found) {
            self.record.adopted = true;
            self.keep(found.id);
            return if adopting {
                self.done()
            } else {
                self.await_made()
            };
        }
        // A resend with the same token returns what the first made, which settles whose it is.
        let may_be_ours = found.token.is_none() && found.matches != Some(false);
        if self.in_doubt && self.spec.idempotent && may_be_ours && self.worth_resending() {
            return self.heal(Task::Send);
        }
        self.not_ours(found.id)
    }

    fn is_ours(&self, found: &Observation) -> bool {
        match &found.token {
            Some(token) => Some(token) == self.record.token.as_ref(),
            None => self.in_doubt && self.record.name_was_free && found.matches == Some(true),
        }
    }

    fn on_name_free(&mut self) -> NextStep {
        let kind = self.errors.last_kind();
        if !self.in_doubt {
            if kind == Some(Kind::AlreadyExists) {
                return self.not_ours(None);
            }
            self.record.name_was_free = true;
            return NextStep::Do(Task::Send);
        }
        if self.worth_resending() && self.cannot_duplicate() {
            return if self.errors.needs_backoff() {
                self.heal(Task::Find)
            } else {
                NextStep::Do(Task::Send)
            };
        }
        if !self.worth_resending() && !matches!(kind, Some(Kind::AlreadyExists | Kind::WaitTimeout))
        {
            return self.permanent();
        }
        // Not finding it proves nothing, however long we look: the request may still be on its way.
        self.poll_briefly(
            "what the create may have made to show",
            self.lag(),
            Task::Find,
        )
        .unwrap_or_else(|| match kind {
            Some(Kind::AlreadyExists) => self.not_ours(None),
            Some(Kind::WaitTimeout) => self.permanent(),
            _ => self.stop(Stop::UnsafeToResend, UNSAFE),
        })
    }

    /// Records a resource that a failed create made, with what the error says is pending.
    fn keep(&mut self, id: Option<String>) {
        self.accept();
        self.record.id = id;
        self.record.cause = self
            .errors
            .last_kind()
            .filter(|kind| *kind != Kind::AlreadyExists);
        if let Some(error) = self
            .errors
            .last()
            .filter(|f| f.diagnosis.kind == Kind::Capacity)
        {
            self.record.pending = error.diagnosis.zones.clone();
        }
    }

    fn await_made(&mut self) -> NextStep {
        // What stopped an earlier run may have been fixed since, so only this run's error counts.
        let waits_may_help = |kind: Kind| {
            kind.healable()
                || matches!(
                    kind,
                    Kind::WaitTimeout | Kind::AlreadyExists | Kind::FailedState
                )
        };
        if !self.errors.last_kind().is_none_or(waits_may_help) {
            return self.permanent();
        }
        if !self.spec.can.read {
            return self.stop(Stop::NoEvidence, "there is no way to read its state");
        }
        self.begin_watch();
        NextStep::Do(Task::AwaitReady)
    }

    fn not_ours(&mut self, existing: Option<String>) -> NextStep {
        let why = "something has the name, and nothing shows that this create made it";
        let mut outcome = self.stopped(Stop::NotOurs, why);
        outcome.existing = existing;
        NextStep::Finish(Box::new(outcome))
    }
}
