//! How a call goes back to the engine, and the incident that it leaves.

use unstick_core::operation::{Operation, Outcome, Status, Stop};
use unstick_core::{Diagnosis, Effect, Kind, Op};
use unstick_plugin::{Object, Rewrite};

use super::{Failures, InFlight, Moment};
use crate::provider::attempt::Attempt;
use crate::provider::delete_guard::DeleteGuard;
use crate::provider::evidence::Fate;
use crate::provider::incident::{Ending, Leftover};
use crate::provider::{CallStep, Incident};

impl InFlight {
    pub(super) fn outcome_so_far(&self, now: f64) -> Option<Outcome> {
        Some(
            self.failures
                .as_ref()?
                .operation
                .as_ref()?
                .interrupt(now, None),
        )
    }

    /// Gives a call that will not be sent at all a failure to report, with another call's diagnosis.
    pub(super) fn withhold(&mut self, at: &Moment, diagnosis: Diagnosis, in_doubt: bool) {
        self.failures = Some(Box::new(Failures {
            operation: Operation::after_send(self.spec(at.rules, &diagnosis), at.now).ok(),
            last: Attempt::of_withheld(diagnosis),
            in_doubt,
            lost: None,
            leftover: Leftover::Unknown,
            guard: DeleteGuard::default(),
        }));
    }

    pub(super) fn give_way(&mut self, at: &mut Moment) -> CallStep {
        self.finish(at, Ending::GaveWay, self.outcome_so_far(at.now))
    }

    pub(super) fn stop(&mut self, at: &mut Moment, stop: Stop, why: &str) -> CallStep {
        let in_doubt = self.failures.as_ref().is_some_and(|it| it.in_doubt);
        let outcome = self.outcome_so_far(at.now).map(|it| Outcome {
            status: if in_doubt {
                Status::Unverified
            } else {
                Status::Failed
            },
            stop: Some(stop),
            summary: why.to_owned(),
            ..it
        });
        self.finish(at, Ending::Failed, outcome)
    }

    pub(super) fn finish(
        &mut self,
        at: &mut Moment,
        ending: Ending,
        outcome: Option<Outcome>,
    ) -> CallStep {
        let (op, healed) = (
            self.target.op(),
            matches!(ending, Ending::Healed | Ending::FoundGone),
        );
        let gave_up = outcome
            .as_ref()
            .is_some_and(|it| it.stop == Some(Stop::Deadline));
        match self.cause() {
            Some(cause) if healed => at.scheduler.note_cured(&cause),
            Some(cause) if gave_up => at.scheduler.note_spent(cause),
            _ => {}
        }
        let failures = self.failures.take();
        let left_object = failures.as_ref().is_some_and(|it| it.last.object.is_some());
        let made = op == Op::Create && (healed || left_object);
        at.scheduler.end(self.number, op, healed, made, at.now);
        let Some(Failures {
            mut last,
            in_doubt,
            lost,
            leftover,
            ..
        }) = failures.map(|it| *it)
        else {
            return CallStep::Finish(None, None);
        };
        if in_doubt {
            last.diagnosis.effect = Effect::MayHaveHappened;
        }
        if !healed && op == Op::Delete && last.diagnosis.kind == Kind::InUse {
            at.scheduler.note_blocked(self.number);
        }
        let prior = self.target.call.prior();
        let has_same_id = last.object.as_ref().map(Object::id) == prior.as_ref().map(Object::id);
        let rewrite = match op {
            Op::Create if matches!(leftover, Leftover::Recorded) => {
                Some(Rewrite::Made(last.object.clone()))
            }
            _ if healed => (ending == Ending::FoundGone).then_some(Rewrite::Deleted),
            Op::Create if last.fate() == Some(Fate::Refused) => Some(Rewrite::Made(None)),
            Op::Create => Some(Rewrite::NoBlankIdentity),
            Op::Update if last.diagnosis.effect == Effect::Refused && has_same_id => {
                last.object = prior;
                Some(Rewrite::PriorValues)
            }
            _ => None,
        };
        let incident = Incident {
            number: self.number,
            subject: self.target.call.type_name().to_owned(),
            target: self.target.clone(),
            ending,
            outcome: outcome.map(|it| Outcome {
                attempts: self.sends,
                status: match it.status {
                    Status::Unverified if !in_doubt && self.sends == 0 => Status::Failed,
                    status => status,
                },
                ..it
            }),
            last,
            lost,
            leftover,
            address: at
                .scheduler
                .address_of(&self.target.call)
                .map(str::to_owned),
        };
        CallStep::Finish(rewrite, Some(Box::new(incident)))
    }
}
