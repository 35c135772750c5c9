//! Takes one of the engine's calls to its end, before the engine sees it fail.

mod ending;
mod leftovers;
mod looks;
mod oversight;
mod retries;

use looks::Purpose;
use oversight::Oversight;
use unstick_core::operation::{Event, Operation, Stop};
use unstick_core::{Diagnosis, Kind, Op, Rules};
use unstick_plugin::{Method, identity};

use super::attempt::Attempt;
use super::delete_guard::{Clearance, DeleteGuard};
use super::incident::{Ending, Leftover, LostRequest};
use super::probe::{Aim, Probe};
use super::side_step::SideStep;
use super::{CallEvent, CallStep, Scheduler, Target};

/// Seconds that a look for a name may delay a create, or the news of its failure. Any other
/// question gets as long, even at the deadline.
pub(super) const LOOK: f64 = 10.0;

/// What the driver is doing.
enum CallStage {
    HoldingBack,
    Probing(Box<Probe>, Purpose),
    Sending {
        since: f64,
        name_was_free: bool,
    },
    /// A sleep or a drain that the operation asked for.
    Waiting,
}

/// What is known once the call has failed.
struct Failures {
    last: Attempt,
    /// It decides each resend. There is none if the first failure goes straight to the engine.
    operation: Option<Operation>,
    /// Whether any attempt may have taken effect.
    in_doubt: bool,
    lost: Option<LostRequest>,
    leftover: Leftover,
    guard: DeleteGuard,
}

/// What every step can consult.
struct Moment<'a> {
    rules: &'a Rules,
    scheduler: &'a mut Scheduler,
    now: f64,
}

/// One provider call, from the engine's request to the response that the engine gets.
///
/// The driver carries out each [`CallStep`] and answers with a [`CallEvent`]. Times are seconds
/// since 1970, on a clock that does not run backwards.
pub struct InFlight {
    target: Target,
    number: u64,
    /// How often it has been sent.
    sends: u32,
    stage: CallStage,
    failures: Option<Box<Failures>>,
    /// There is none until the provider has been at work for a while.
    oversight: Option<Box<Oversight>>,
}

impl InFlight {
    /// The machine for a call that has just come from the engine, and its first step.
    pub fn start(
        rules: &Rules,
        scheduler: &mut Scheduler,
        now: f64,
        target: Target,
    ) -> (Self, CallStep) {
        let mut call = Self {
            number: scheduler.begin(target.op()),
            target,
            sends: 0,
            stage: CallStage::HoldingBack,
            failures: None,
            oversight: None,
        };
        match call.target.op() {
            Op::Delete => scheduler.note_delete(call.number, &call.target.call),
            Op::Update => scheduler.note_update(&call.target.call),
            _ => {}
        }
        let step = call.take_turn(&mut Moment {
            rules,
            scheduler,
            now,
        });
        (call, step)
    }

    /// Tells the call from the command's others.
    pub fn number(&self) -> u64 {
        self.number
    }

    /// The call.
    pub fn target(&self) -> &Target {
        &self.target
    }

    /// Whether its sleeps and questions must end at [`Scheduler::save_at`].
    pub fn is_waiting(&self) -> bool {
        match self.stage {
            CallStage::HoldingBack => true,
            CallStage::Probing(_, Purpose::NameAfter | Purpose::Recording)
            | CallStage::Sending { .. } => false,
            _ => self.failures.is_some(),
        }
    }

    /// The step that follows from `event`, which answers the previous step.
    pub fn advance(
        &mut self,
        rules: &Rules,
        scheduler: &mut Scheduler,
        now: f64,
        event: CallEvent,
    ) -> CallStep {
        let at = &mut Moment {
            rules,
            scheduler,
            now,
        };
        if let (CallEvent::Slept | CallEvent::Drained(_), Some(failures)) =
            (&event, &mut self.failures)
        {
            failures.guard.note_time_passed();
        }
        match (
            std::mem::replace(&mut self.stage, CallStage::Waiting),
            event,
        ) {
            // A call that has not been sent has no error to give the engine.
            (CallStage::HoldingBack, CallEvent::Slept | CallEvent::TimeToSave)
                if self.failures.is_none() =>
            {
                at.scheduler.note_working(self.number, self.target.op());
                self.prepare(at)
            }
            (CallStage::HoldingBack, CallEvent::Slept) => self.prepare(at),
            (
                CallStage::Sending {
                    since,
                    name_was_free,
                },
                CallEvent::Replied(reply, ledger),
            ) => {
                let is_empty = reply.errors.is_empty() && reply.object.is_none();
                if is_empty && self.target.call.method == Method::Read {
                    at.scheduler.note_gone(&self.target.call);
                }
                match Attempt::of_reply(rules, &self.target, reply, &ledger) {
                    Some(attempt) => self.on_failure(at, attempt, since, name_was_free),
                    None => self.on_success(at),
                }
            }
            (
                CallStage::Sending {
                    since,
                    name_was_free,
                },
                CallEvent::Crashed(ledger),
            ) => {
                let attempt = Attempt::of_crash(SideStep::of(rules, &self.target.call, &ledger));
                self.on_failure(at, attempt, since, name_was_free)
            }
            (CallStage::Sending { .. }, CallEvent::Unreadable) => {
                if let Some(failures) = &mut self.failures {
                    failures.in_doubt = true;
                }
                self.finish(at, Ending::Failed, None)
            }
            (CallStage::Probing(mut probe, purpose), CallEvent::Answered(answer)) => {
                let step = probe.advance(rules, &mut self.target, now, answer);
                self.follow_probe(at, probe, purpose, step)
            }
            (CallStage::Probing(probe, purpose), CallEvent::Slept) => {
                self.probe(at, *probe, purpose)
            }
            (stage @ CallStage::Sending { .. }, event) => {
                self.stage = stage;
                self.oversee(at, event)
            }
            (CallStage::Waiting, CallEvent::Slept | CallEvent::Drained(true)) => {
                self.operate(at, Event::Ok)
            }
            (CallStage::Waiting, CallEvent::Drained(false)) => self.operate(at, Event::DrainFailed),
            (_, CallEvent::TimeToSave) => self.give_way(at),
            _ => self.finish(at, Ending::Failed, None),
        }
    }

    /// Holds back while another call is throttled. Planning and configuring seldom call the cloud.
    fn take_turn(&mut self, at: &mut Moment) -> CallStep {
        let call = &self.target.call;
        let delay = match call.method {
            Method::Plan | Method::Configure => None,
            _ => at
                .scheduler
                .pace(call.type_name())
                .admit(at.now, f64::INFINITY),
        };
        let Some(delay) = delay else {
            return self.prepare(at);
        };
        at.scheduler.note_waiting(self.number, at.now);
        self.stage = CallStage::HoldingBack;
        CallStep::HoldBack(delay)
    }

    /// Takes the look that must come just before the call is sent, if there is one.
    fn prepare(&mut self, at: &mut Moment) -> CallStep {
        let (op, call) = (self.target.op(), &self.target.call);
        let in_doubt = self.failures.as_ref().is_some_and(|it| it.in_doubt);
        if op == Op::Create
            && at
                .scheduler
                .is_deleting_name_of(call, self.failures.is_some())
        {
            if self.failures.is_none() {
                self.withhold(at, Diagnosis::of(Kind::Busy), false);
            }
            return self.give_way(at);
        }
        if op == Op::Create && !in_doubt && self.target.facts(at.rules).look {
            return self.probe(
                at,
                Probe::once(Aim::Find(call.planned())),
                Purpose::NameBefore,
            );
        }
        if self.failures.is_none()
            && !at.scheduler.earlier_tries(call).is_empty()
            && let Some(prior) = call.prior()
            && !identity::has_generated_id(&prior.values())
        {
            return self.probe(
                at,
                Probe::once(Aim::Read(prior)),
                Purpose::IdentitySincePlan,
            );
        }
        let resent_delete = self.failures.as_ref().filter(|_| op == Op::Delete);
        let Some((failures, prior)) = resent_delete.and_then(|it| Some((it, call.prior()?))) else {
            return self.send(at, false);
        };
        let has_states = super::has_states(at.rules, call.type_name());
        let (approved, plan) = (prior.values(), at.scheduler.plan());
        let is_reused = || plan.is_none_or(|it| it.may_take_name(call.type_name(), &approved));
        match failures
            .guard
            .clearance(&approved, in_doubt, has_states, is_reused)
        {
            Clearance::Send => self.send(at, false),
            Clearance::Gone => self.finish(at, Ending::FoundGone, self.outcome_so_far(at.now)),
            Clearance::NeedsRead => {
                self.probe(at, Probe::patient(Aim::Read(prior)), Purpose::Identity)
            }
            Clearance::Refused(why) => self.stop(at, Stop::NoEvidence, why),
        }
    }

    fn send(&mut self, at: &Moment, name_was_free: bool) -> CallStep {
        if let Some(failures) = &mut self.failures {
            failures.guard.note_time_passed();
        }
        self.sends += 1;
        self.stage = CallStage::Sending {
            since: at.now,
            name_was_free,
        };
        CallStep::Send
    }

    fn on_success(&mut self, at: &mut Moment) -> CallStep {
        let op = self.target.op();
        if matches!(op, Op::Create | Op::Update) {
            at.scheduler
                .grants()
                .0
                .note(at.rules, &self.target.call, at.now);
        }
        if self.failures.is_some() {
            return self.operate(at, Event::Ok);
        }
        at.scheduler
            .end(self.number, op, true, op == Op::Create, at.now);
        CallStep::Finish(None, None)
    }

    /// `name_was_free` says that a look had found it so, just before the attempt was sent.
    fn on_failure(
        &mut self,
        at: &mut Moment,
        mut last: Attempt,
        sent_at: f64,
        name_was_free: bool,
    ) -> CallStep {
        at.scheduler.note_failure(self.number, at.now);
        let op = self.target.op();
        if !self
            .target
            .settings
            .patience
            .contains_key(&Kind::Propagation)
            || last.diagnosis.kind == Kind::Denied
        {
            let (grants, plan) = at.scheduler.grants();
            grants.judge(
                at.rules,
                &self.target.call,
                &last.errors.concat(),
                &mut last.diagnosis,
                plan,
                at.now,
            );
        }
        let made = op == Op::Create && last.object.is_some();
        let lost = self.note_lost_create(at, &last, sent_at, name_was_free);
        let (operation, in_doubt, guard) = match self.failures.take() {
            Some(earlier) => (earlier.operation, earlier.in_doubt, earlier.guard),
            None => {
                let spec = self.spec(at.rules, &last.diagnosis);
                (
                    Operation::after_send(spec, at.now).ok(),
                    false,
                    DeleteGuard::default(),
                )
            }
        };
        self.failures = Some(Box::new(Failures {
            in_doubt: in_doubt || made || (op != Op::Read && last.is_in_doubt()),
            last,
            operation,
            lost,
            leftover: Leftover::Unknown,
            guard,
        }));
        if op == Op::Create {
            return self.find_leftover(at);
        }
        self.report_failure(at)
    }

    /// Hands the last failure to the operation, unless state must have it first.
    fn report_failure(&mut self, at: &mut Moment) -> CallStep {
        let op = self.target.op();
        let Some(Failures { last, in_doubt, .. }) = self.failures.as_deref() else {
            return self.finish(at, Ending::Failed, None);
        };
        if last.crashed || (op == Op::Create && last.object.is_some()) {
            return self.finish(at, Ending::Failed, None);
        }
        // The code's own error can read just like the cloud's refusal of a read or a delete.
        let may_have_run = matches!(op, Op::Read | Op::Delete) || *in_doubt;
        if may_have_run
            && (last.diagnosis.healable || op == Op::Delete)
            && self.target.runs_code(at.rules)
        {
            return self.stop(at, Stop::NoEvidence, super::RAN_CODE);
        }
        let event = match last.diagnosis.kind {
            // Only the text can show whether it is the resource itself that is missing.
            Kind::NotFound if op == Op::Delete => Event::Failed {
                failure: Box::new(last.errors.join("\n\n").as_str().into()),
                id: None,
            },
            _ => last.diagnosis.clone().into(),
        };
        self.operate(at, event)
    }
}
