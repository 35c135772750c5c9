//! Hands each failure to an operation, and carries out the resends and waits that it asks for.

use unstick_core::operation::{Abilities, Event, Goal, Pause, Spec, Status, Step, Stop};
use unstick_core::{Diagnosis, Kind, Op, Rules};
use unstick_plugin::{Method, Object};

use super::looks::Purpose;
use super::{Failures, InFlight, LOOK, Moment};
use crate::provider::incident::Ending;
use crate::provider::probe::{Aim, Probe};
use crate::provider::{CallStep, Target};

/// Seconds to wait for a delete that outlasted the provider's timeout, where no state shows it
/// to be getting anywhere.
const BLIND_DELETE: f64 = 600.0;
/// Seconds to wait for something to become visible, if this command has changed nothing.
const FOREIGN_PROPAGATION: f64 = 20.0;

impl InFlight {
    pub(super) fn spec(&self, rules: &Rules, first: &Diagnosis) -> Spec {
        let Target {
            call,
            settings,
            seed,
            ..
        } = &self.target;
        let (op, facts) = (call.op(), self.target.facts(rules));
        let has_name = || {
            let may_get_one = !facts.import.is_empty() && !facts.provider_settings.is_empty();
            may_get_one
                || self.target.has_address()
                || self.target.import_id(rules, &call.planned()).is_some()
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
    pub(super) fn operate(&mut self, at: &mut Moment, event: Event) -> CallStep {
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
                Some(_) if is_managed(at, &blockers) => self.operate(at, Event::Ok),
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

    pub(super) fn time_left(&self, now: f64) -> f64 {
        let failures = self.failures.as_deref();
        let left = failures.and_then(|it| Some(it.operation.as_ref()?.time_left(now)));
        let patience =
            failures.and_then(|it| self.target.settings.patience.get(&it.last.diagnosis.kind));
        let limits = left.into_iter().chain(patience.copied());
        limits.reduce(f64::min).unwrap_or_default().max(LOOK)
    }

    /// The cause of the last failure, which calls share if they have the same rule and deadlines.
    pub(super) fn cause(&self) -> Option<String> {
        let Diagnosis { rule, kind, .. } = &self.failures.as_ref()?.last.diagnosis;
        let settings = &self.target.settings;
        let deadlines = (settings.timeout, settings.patience.get(kind));
        Some(format!("{} {deadlines:?}", rule.as_ref()?))
    }

    pub(super) fn sleep(&mut self, at: &mut Moment, mut pause: Pause) -> CallStep {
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
            let last = self.failures.as_ref().filter(|_| pause.kind.is_some());
            return CallStep::Sleep(pause, last.and_then(|it| it.last.complaint()));
        };
        self.stop(at, Stop::Deadline, &why)
    }
}

/// Whether state has one of the `blockers`. It is then the plan's to remove, and not a drain's.
pub(super) fn is_managed(at: &Moment, blockers: &[String]) -> bool {
    let plan = at.scheduler.plan();
    plan.is_some_and(|plan| blockers.iter().any(|it| plan.manages(it)))
}
