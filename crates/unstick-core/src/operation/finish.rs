//! How an operation ends.

use super::next::NextStep;
use super::record::Sent;
use super::shared::SharedState;
use super::{Goal, Outcome, Status, Stop};

const RESENT: &str = "the SDK resent the create after a try that may have taken effect, so look for a second resource";

impl SharedState {
    pub(super) fn done(&mut self) -> NextStep {
        let summary = match self.spec.goal {
            Goal::Call => "the call succeeded",
            Goal::Create | Goal::Adopt if self.record.adopted => {
                "found the resource that the create made"
            }
            Goal::Adopt => "the create made nothing",
            Goal::Create => "created",
            Goal::Update => "updated",
            Goal::WaitReady => "ready",
            Goal::Delete | Goal::WaitGone => "gone",
        };
        self.record.pending.clear();
        self.record.cause = None;
        self.observed.blockers.clear();
        self.errors.recall_healed();
        if matches!(self.spec.goal, Goal::Create | Goal::Delete | Goal::WaitGone) {
            self.record.sent = Sent::Settled;
        }
        if std::mem::take(&mut self.record.resent) {
            let summary = format!("created, but {RESENT}");
            let outcome = self.finish(Status::Unverified, Some(Stop::Resent), summary);
            return NextStep::Finish(Box::new(outcome));
        }
        NextStep::Finish(Box::new(self.finish(
            Status::Done,
            None,
            summary.to_owned(),
        )))
    }

    pub(super) fn stop(&mut self, stop: Stop, why: &str) -> NextStep {
        NextStep::Finish(Box::new(self.stopped(stop, why)))
    }

    pub(super) fn stopped(&mut self, stop: Stop, why: &str) -> Outcome {
        let accepted = self.record.sent == Sent::Accepted;
        let (status, lead) = match self.spec.goal {
            Goal::Create if accepted => (Status::Partial, "created, but not ready: "),
            Goal::Create if self.in_doubt => (Status::Unverified, "the resource may exist: "),
            Goal::Update if self.in_doubt => {
                (Status::Unverified, "the update may have been made: ")
            }
            Goal::Update if accepted && stop == Stop::State => (Status::Failed, "updated, but "),
            Goal::Update if accepted => (Status::Unverified, "the update was accepted, but "),
            _ if self.in_doubt || stop == Stop::NoEvidence => (Status::Unverified, ""),
            _ => (Status::Failed, ""),
        };
        let mut summary = format!("{lead}{why}");
        if self.record.resent {
            summary = format!("{summary}; also, {RESENT}");
        }
        self.finish(status, Some(stop), summary)
    }

    pub(super) fn permanent(&mut self) -> NextStep {
        let why = match self.errors.last_kind() {
            Some(crate::Kind::Unknown) | None => {
                "the error is not one that unstick knows".to_owned()
            }
            Some(kind) => format!("trying again does not cure this error ({kind})"),
        };
        self.stop(Stop::Permanent, &why)
    }

    pub(super) fn bad_answer(&mut self) -> NextStep {
        self.in_doubt |= self.sends_once() && self.record.sent == Sent::Maybe;
        self.stop(
            Stop::BadAnswer,
            "a step was given an answer that does not fit it",
        )
    }

    fn finish(&mut self, status: Status, stop: Option<Stop>, summary: String) -> Outcome {
        // The checkpoint of a refused update stays open and keeps the old values. The next run may be
        // an automatic restart, and must not overwrite a change that somebody has made meanwhile.
        let was_sent = self.record.sent != Sent::No;
        if self.spec.goal == Goal::Update && status != Status::Unverified && was_sent {
            self.record.sent = Sent::Settled;
        }
        Outcome {
            status,
            stop,
            summary,
            id: self.record.id.clone(),
            existing: None,
            state: self.observed.state.clone(),
            pending: self.record.pending.clone(),
            blockers: self.observed.blockers.clone(),
            placement: self.record.placement.clone(),
            adopted: self.record.adopted,
            diagnosis: self.errors.last().map(|error| error.diagnosis.clone()),
            failure: self.errors.last().and_then(|error| error.index),
            attempts: self.attempts,
            elapsed: self.elapsed,
        }
    }
}
