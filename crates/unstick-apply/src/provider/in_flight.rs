//! Takes one of the engine's calls to its end, before the engine sees it fail.

use unstick_core::operation::{
    Abilities, Event, Goal, Observation, Operation, Outcome, Pause, Spec, Status, Step, Stop,
};
use unstick_core::{Diagnosis, Effect, Kind, Op, Rules};
use unstick_plugin::identity::{self, Identity};
use unstick_plugin::{Method, Object, Rewrite};

use super::attempt::Attempt;
use super::delete_guard::{Clearance, DeleteGuard};
use super::incident::{Ending, LostRequest};
use super::probe::{Aim, Probe, ProbeResult, ProbeStep};
use super::{CallEvent, CallStep, Incident, Scheduler, Target};

/// Seconds that a look for a name may delay a create, or the news of its failure. Any other
/// question gets as long, even at the deadline.
pub(super) const LOOK: f64 = 10.0;
/// Seconds within which a create that fails is taken to have been a single exchange.
const BRIEF: f64 = 5.0;
/// Seconds to wait for a delete that outlasted the provider's timeout, where no state shows it
/// to be getting anywhere.
const BLIND_DELETE: f64 = 600.0;
/// Seconds to wait for something to become visible, if this command has changed nothing.
const FOREIGN_PROPAGATION: f64 = 20.0;
const UNREADABLE: &str = "the resource could not be read, so the call was not sent again";

/// Why a probe is out.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Purpose {
    /// Is the name free, just before a create?
    NameBefore,
    /// Is it taken, just after a create got no answer?
    NameAfter,
    /// Did a create that is in doubt make anything?
    Made,
    /// What are the resource's values and state?
    State,
    /// The same, for a delete that can go on without an answer.
    StateIfKnown,
    /// Is it still the resource that was approved, just before a delete?
    Identity,
    /// The same, before a call that an earlier run has sent. The new plan may be minutes old.
    IdentitySincePlan,
    Dependents,
}

/// What the driver is doing.
enum Stage {
    HoldingBack,
    Probing(Box<Probe>, Purpose),
    ReadingPlan,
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
    stage: Stage,
    failures: Option<Box<Failures>>,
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
            stage: Stage::HoldingBack,
            failures: None,
        };
        if call.target.op() == Op::Delete {
            scheduler.note_delete(call.number, &call.target.call);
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
            Stage::HoldingBack => true,
            Stage::Probing(_, Purpose::NameAfter) => false,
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
        match (std::mem::replace(&mut self.stage, Stage::Waiting), event) {
            // A call that has not been sent has no error to give the engine.
            (Stage::HoldingBack, CallEvent::Slept | CallEvent::TimeToSave)
                if self.failures.is_none() =>
            {
                at.scheduler.note_working(self.number, self.target.op());
                self.prepare(at)
            }
            (Stage::HoldingBack, CallEvent::Slept) => self.prepare(at),
            (
                Stage::Sending {
                    since,
                    name_was_free,
                },
                CallEvent::Replied(reply, sightings),
            ) => match Attempt::of_reply(rules, &self.target, reply, &sightings) {
                Some(attempt) => self.on_failure(at, attempt, name_was_free.then_some(since)),
                None => self.on_success(at),
            },
            (
                Stage::Sending {
                    since,
                    name_was_free,
                },
                CallEvent::Crashed,
            ) => self.on_failure(at, Attempt::of_crash(), name_was_free.then_some(since)),
            (Stage::Sending { .. }, CallEvent::Unreadable) => {
                if let Some(failures) = &mut self.failures {
                    failures.in_doubt = true;
                }
                self.finish(at, Ending::Failed, None)
            }
            (Stage::Probing(mut probe, purpose), CallEvent::Answered(answer)) => {
                let step = probe.advance(rules, &mut self.target, now, answer);
                self.follow_probe(at, probe, purpose, step)
            }
            (Stage::Probing(probe, purpose), CallEvent::Slept) => self.probe(at, *probe, purpose),
            (Stage::ReadingPlan, CallEvent::PlanRead(creates)) => {
                let (call, creates) = (&self.target.call, creates.as_deref().map(Vec::as_slice));
                if let Some(failures) = &mut self.failures {
                    failures
                        .guard
                        .note_plan(call.type_name(), &self.target.prior(), creates);
                }
                self.prepare(at)
            }
            (Stage::Waiting, CallEvent::Slept | CallEvent::Drained(true)) => {
                self.operate(at, Event::Ok)
            }
            (Stage::Waiting, CallEvent::Drained(false)) => {
                self.operate(at, Diagnosis::of(Kind::Unknown).into())
            }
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
        self.stage = Stage::HoldingBack;
        CallStep::HoldBack(delay)
    }

    /// Takes the look that must come just before the call is sent, if there is one.
    fn prepare(&mut self, at: &mut Moment) -> CallStep {
        let (op, call) = (self.target.op(), &self.target.call);
        let in_doubt = self.failures.as_ref().is_some_and(|it| it.in_doubt);
        if op == Op::Create && self.failures.is_some() && at.scheduler.is_deleting_name_of(call) {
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
            && at.scheduler.earlier_tries(call).next().is_some()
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
        match failures
            .guard
            .clearance(&prior.values(), in_doubt, has_states)
        {
            Clearance::Send => self.send(at, false),
            Clearance::Gone => self.finish(at, Ending::FoundGone, self.outcome_so_far(at.now)),
            Clearance::NeedsRead => {
                self.probe(at, Probe::patient(Aim::Read(prior)), Purpose::Identity)
            }
            Clearance::NeedsPlan => {
                self.stage = Stage::ReadingPlan;
                CallStep::ReadPlan
            }
            Clearance::Refused(why) => self.stop(at, Stop::NoEvidence, why),
        }
    }

    fn send(&mut self, at: &Moment, name_was_free: bool) -> CallStep {
        if let Some(failures) = &mut self.failures {
            failures.guard.note_time_passed();
        }
        self.sends += 1;
        self.stage = Stage::Sending {
            since: at.now,
            name_was_free,
        };
        CallStep::Send
    }

    fn on_success(&mut self, at: &mut Moment) -> CallStep {
        if self.failures.is_some() {
            return self.operate(at, Event::Ok);
        }
        let op = self.target.op();
        at.scheduler
            .end(self.number, op, true, op == Op::Create, at.now);
        CallStep::Finish(None, None)
    }

    /// `free_at` is when the attempt was sent, if a look had just found the name free.
    fn on_failure(&mut self, at: &mut Moment, last: Attempt, free_at: Option<f64>) -> CallStep {
        at.scheduler.note_waiting(self.number, at.now);
        let op = self.target.op();
        let made = op == Op::Create && last.object.is_some();
        let is_lost = |sent_at: &f64| {
            let is_brief = last.diagnosis.kind == Kind::Transient && at.now - sent_at <= BRIEF;
            !made && last.is_in_doubt() && (last.is_unanswered() || is_brief)
        };
        let lost = free_at.filter(is_lost).map(|sent_at| LostRequest {
            sent_at,
            failed_at: at.now,
            appeared: false,
        });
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
            guard,
        }));
        if lost.is_some() {
            let aim = Aim::Find(self.target.call.planned());
            return self.probe(at, Probe::once(aim), Purpose::NameAfter);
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

    fn spec(&self, rules: &Rules, first: &Diagnosis) -> Spec {
        let Target {
            call,
            settings,
            seed,
            ..
        } = &self.target;
        let (op, facts) = (call.op(), self.target.facts(rules));
        let has_name = || {
            let may_get_one = !facts.import.is_empty() && !facts.provider_settings.is_empty();
            may_get_one || self.target.import_id(rules, &call.planned()).is_some()
        };
        // A resend after a doubt always follows a look, and the look ends it if there is no name.
        let unique_name = op == Op::Create && first.healable && has_name();
        let is_blind = op == Op::Delete
            && first.kind == Kind::WaitTimeout
            && !self.target.can_tell_state(rules);
        Spec {
            timeout: settings.timeout.or(is_blind.then_some(BLIND_DELETE)),
            goal: match op {
                Op::Create => Goal::Create,
                Op::Update => Goal::Update,
                Op::Delete => Goal::Delete,
                _ => Goal::Call,
            },
            op: Some(op),
            resource: Some(call.type_name().to_owned()).filter(|_| op != Op::Read),
            id: call
                .prior()
                .filter(|_| op != Op::Read)
                .as_ref()
                .and_then(Object::id),
            can: Abilities {
                read: matches!(op, Op::Update | Op::Delete),
                find: unique_name,
                dependents: op == Op::Delete && !facts.dependents.is_empty(),
                drain: op == Op::Delete && settings.drain.is_some(),
                ..Abilities::default()
            },
            unique_name,
            call_waits: true,
            old_values: (op == Op::Update).then(|| call.fingerprint(&self.target.prior())),
            ..settings.spec(*seed)
        }
    }

    /// Tells the operation of `event`, and does what it asks next.
    fn operate(&mut self, at: &mut Moment, event: Event) -> CallStep {
        let was_success = event == Event::Ok;
        let Some(Failures {
            operation: Some(operation),
            in_doubt,
            last,
            ..
        }) = self.failures.as_deref_mut()
        else {
            return self.finish(at, Ending::Failed, None);
        };
        let (in_doubt, kind) = (*in_doubt, last.diagnosis.kind);
        match operation.advance(at.rules, at.now, event) {
            Step::Call { .. } => self.take_turn(at),
            Step::Read { .. } => self.read(at, kind),
            // After a refusal there is nothing to find, and the cloud itself turns down a taken name.
            Step::Find { .. } if !in_doubt => self.operate(at, Event::Absent),
            Step::Find { .. } => {
                let aim = Aim::Find(self.target.call.planned());
                self.probe(at, Probe::patient(aim), Purpose::Made)
            }
            Step::Dependents => {
                let aim = Aim::Dependents(self.target.prior());
                self.probe(at, Probe::once(aim), Purpose::Dependents)
            }
            Step::Drain { blockers } => match self.target.settings.drain.clone() {
                // A drain cannot be cut short, so what has been made is saved first.
                Some(_) if at.scheduler.has_unsaved() => self.give_way(at),
                Some(command) => CallStep::Drain(command, blockers, self.time_left(at.now)),
                None => self.finish(at, Ending::Failed, None),
            },
            Step::Sleep(pause) => self.sleep(at, pause),
            Step::Finish(outcome) if outcome.status != Status::Done => {
                self.finish(at, Ending::Failed, Some(*outcome))
            }
            Step::Finish(outcome) if was_success => self.finish(at, Ending::Healed, Some(*outcome)),
            Step::Finish(outcome) if self.target.op() == Op::Delete => {
                self.finish(at, Ending::FoundGone, Some(*outcome))
            }
            _ => self.finish(at, Ending::Failed, None),
        }
    }

    fn read(&mut self, at: &mut Moment, kind: Kind) -> CallStep {
        // The operation reads before each delete, but the state matters only if that was the trouble.
        let is_optional =
            self.target.op() == Op::Delete && !matches!(kind, Kind::NotFound | Kind::WaitTimeout);
        let is_telling =
            matches!(kind, Kind::Busy | Kind::FailedState) && self.target.can_tell_state(at.rules);
        match self.target.call.prior().map(Aim::Observe) {
            Some(aim) if !is_optional => self.probe(at, Probe::patient(aim), Purpose::State),
            Some(aim) if is_telling => self.probe(at, Probe::once(aim), Purpose::StateIfKnown),
            _ => self.operate(at, Event::Seen(Observation::default())),
        }
    }

    fn probe(&mut self, at: &mut Moment, mut probe: Probe, purpose: Purpose) -> CallStep {
        let step = probe.start(at.rules, &self.target);
        self.follow_probe(at, Box::new(probe), purpose, step)
    }

    fn follow_probe(
        &mut self,
        at: &mut Moment,
        probe: Box<Probe>,
        purpose: Purpose,
        step: ProbeStep,
    ) -> CallStep {
        match step {
            ProbeStep::Ask(question) => {
                self.stage = Stage::Probing(probe, purpose);
                let limit = match purpose {
                    Purpose::NameBefore
                    | Purpose::NameAfter
                    | Purpose::Made
                    | Purpose::IdentitySincePlan => LOOK,
                    _ => self.time_left(at.now),
                };
                CallStep::Ask(question, limit)
            }
            ProbeStep::Sleep(pause) => {
                self.stage = Stage::Probing(probe, purpose);
                self.sleep(at, pause)
            }
            ProbeStep::Done(finding) => self.on_finding(at, purpose, finding),
        }
    }

    fn on_finding(&mut self, at: &mut Moment, purpose: Purpose, finding: ProbeResult) -> CallStep {
        match (purpose, finding) {
            (Purpose::NameBefore, finding) => self.send(at, matches!(finding, ProbeResult::Absent)),
            (Purpose::IdentitySincePlan, finding) => self.on_look_since_plan(at, &finding),
            (Purpose::NameAfter, finding) => self.on_look_after(at, &finding),
            (Purpose::Made, ProbeResult::Absent) => {
                self.forget_lost_request();
                self.operate(at, Event::Absent)
            }
            // Whose it is, and whether it is ready, is for the loop between runs.
            (Purpose::Made, _) => self.finish(at, Ending::Failed, None),
            (Purpose::Dependents, ProbeResult::Dependents(dependents)) => {
                self.operate(at, Event::Dependents { dependents })
            }
            (Purpose::Dependents, _) => self.operate(at, Diagnosis::of(Kind::Unknown).into()),
            (_, ProbeResult::Present(object, seen)) => {
                self.on_read(at, purpose, Some((object, seen)))
            }
            (_, ProbeResult::Absent) => self.on_read(at, purpose, None),
            (Purpose::StateIfKnown, _) => self.operate(at, Event::Seen(Observation::default())),
            (_, ProbeResult::Failed(it)) if it.kind == Kind::StaleCredentials => {
                self.stop(at, Stop::Credentials, "the credentials went stale")
            }
            (_, ProbeResult::Failed(it)) if it.healable => {
                let why = format!("the resource could not be read in time ({})", it.kind);
                self.stop(at, Stop::Deadline, &why)
            }
            _ => self.stop(at, Stop::NoEvidence, UNREADABLE),
        }
    }

    fn on_look_since_plan(&mut self, at: &mut Moment, finding: &ProbeResult) -> CallStep {
        let call = &self.target.call;
        let earlier = Vec::from_iter(at.scheduler.earlier_tries(call).map(|it| it.last.clone()));
        let in_doubt = earlier.iter().any(Attempt::is_in_doubt);
        let may_change = super::has_states(at.rules, call.type_name()) && !in_doubt;
        let why = match finding {
            ProbeResult::Present(fresh, _) => {
                match identity::compare(&self.target.prior(), &fresh.values()) {
                    Identity::Same | Identity::Alike => return self.send(at, false),
                    Identity::Changed if may_change => return self.send(at, false),
                    _ => {
                        "what has its name now may be another resource, so the call was not sent again"
                    }
                }
            }
            ProbeResult::Absent => return self.send(at, false),
            _ => UNREADABLE,
        };
        self.failures = earlier.into_iter().next_back().map(|last| {
            let spec = self.spec(at.rules, &last.diagnosis);
            Box::new(Failures {
                operation: Operation::after_send(spec, at.now).ok(),
                last: Attempt {
                    object: None,
                    crashed: false,
                    ..last
                },
                in_doubt,
                lost: None,
                guard: DeleteGuard::default(),
            })
        });
        self.stop(at, Stop::NoEvidence, why)
    }

    fn on_look_after(&mut self, at: &mut Moment, finding: &ProbeResult) -> CallStep {
        let lost = self.failures.as_mut().and_then(|it| it.lost.as_mut());
        match (finding, lost) {
            // Some providers answer only once the resource is at rest.
            (ProbeResult::Present(..) | ProbeResult::TimedOut, Some(lost)) => {
                lost.appeared = true;
                return self.finish(at, Ending::Failed, None);
            }
            (ProbeResult::Absent, _) => self.forget_lost_request(),
            _ => {}
        }
        self.report_failure(at)
    }

    /// The name was free after the request, so whatever takes it later may be anybody's.
    fn forget_lost_request(&mut self) {
        if let Some(failures) = &mut self.failures {
            failures.lost = None;
        }
    }

    fn on_read(
        &mut self,
        at: &mut Moment,
        purpose: Purpose,
        found: Option<(Object, Observation)>,
    ) -> CallStep {
        let (approved, fresh) = (self.target.prior(), found.as_ref().map(|it| it.0.values()));
        if self.target.op() == Op::Delete {
            let guard = self.failures.as_mut().map(|it| &mut it.guard);
            if guard.is_some_and(|it| it.note_read(&approved, fresh.as_ref())) {
                return self.finish(at, Ending::FoundGone, self.outcome_so_far(at.now));
            }
        } else if let Some(fresh) = &fresh {
            match identity::compare(&approved, fresh) {
                Identity::Replaced | Identity::Younger => {
                    let why = "another resource has its name now, so the update was not sent again";
                    return self.stop(at, Stop::NoEvidence, why);
                }
                Identity::Changed if !super::has_states(at.rules, self.target.call.type_name()) => {
                    let why = "its values have changed since the first try, so the update was not sent again";
                    return self.stop(at, Stop::NoEvidence, why);
                }
                _ => {}
            }
        }
        match found.zip(fresh) {
            _ if purpose == Purpose::Identity => self.prepare(at),
            Some(((_, seen), fresh)) => {
                let values = Some(self.target.call.fingerprint(&fresh));
                self.operate(at, Event::Seen(Observation { values, ..seen }))
            }
            None => self.operate(at, Event::Absent),
        }
    }

    fn time_left(&self, now: f64) -> f64 {
        let failures = self.failures.as_deref();
        let left = failures.and_then(|it| Some(it.operation.as_ref()?.time_left(now)));
        let patience =
            failures.and_then(|it| self.target.settings.patience.get(&it.last.diagnosis.kind));
        let limits = left.into_iter().chain(patience.copied());
        limits.reduce(f64::min).unwrap_or_default().max(LOOK)
    }

    /// The cause of the last failure, which calls share if they have the same rule and deadlines.
    fn cause(&self) -> Option<String> {
        let Diagnosis { rule, kind, .. } = &self.failures.as_ref()?.last.diagnosis;
        let settings = &self.target.settings;
        let deadlines = (settings.timeout, settings.patience.get(kind));
        Some(format!("{} {deadlines:?}", rule.as_ref()?))
    }

    fn sleep(&mut self, at: &mut Moment, mut pause: Pause) -> CallStep {
        let Target { call, settings, .. } = &self.target;
        let in_doubt = self.failures.as_ref().is_some_and(|it| it.in_doubt);
        if let Some(kind) = pause.kind {
            at.scheduler
                .pace(call.type_name())
                .note(kind, pause.seconds, at.now);
        }
        let object = || {
            format!(
                "{} {} {}",
                call.type_name(),
                self.target.prior(),
                call.config()
            )
        };
        if call.method == Method::Apply && !in_doubt && at.scheduler.needs_slot(object, &pause) {
            return self.give_way(at);
        }
        if pause.kind == Some(Kind::Propagation)
            && !settings.patience.contains_key(&Kind::Propagation)
            && !at.scheduler.has_changes()
        {
            pause.limit = pause.limit.min(FOREIGN_PROPAGATION);
        }
        // A wait with no kind is for the result of this call alone.
        let is_spent =
            pause.kind.is_some() && self.cause().is_some_and(|it| at.scheduler.is_spent(&it));
        let why = if is_spent {
            format!(
                "gave up on waiting for {}, as another call already has",
                pause.reason
            )
        } else if pause.waited >= pause.limit {
            format!(
                "gave up after {:.0}s of waiting for {}",
                pause.waited, pause.reason
            )
        } else {
            pause.seconds = pause.seconds.min(pause.limit - pause.waited);
            return CallStep::Sleep(pause);
        };
        self.stop(at, Stop::Deadline, &why)
    }

    fn outcome_so_far(&self, now: f64) -> Option<Outcome> {
        Some(
            self.failures
                .as_ref()?
                .operation
                .as_ref()?
                .interrupt(now, None),
        )
    }

    fn give_way(&mut self, at: &mut Moment) -> CallStep {
        self.finish(at, Ending::GaveWay, self.outcome_so_far(at.now))
    }

    fn stop(&mut self, at: &mut Moment, stop: Stop, why: &str) -> CallStep {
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

    fn finish(&mut self, at: &mut Moment, ending: Ending, outcome: Option<Outcome>) -> CallStep {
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
            _ if healed => (ending == Ending::FoundGone).then_some(Rewrite::Deleted),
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
                ..it
            }),
            last,
            lost,
        };
        CallStep::Finish(rewrite, Some(Box::new(incident)))
    }
}
