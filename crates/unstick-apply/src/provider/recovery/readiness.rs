//! The wait for a resource to be ready, and what counts as its state.

use unstick_core::operation::{
    Abilities, Event, Goal, Observation, Operation, Spec, Status, Step, Stop,
};
use unstick_core::{Decision, Intent, Phase, Rules};
use unstick_plugin::Object;
use unstick_plugin::identity::{self, Identity};
use unstick_plugin::values::{asks_to_wait, pointed, shows, squashed, text_at};

use super::{Case, Recovered, Recovery, RecoveryStage, RecoveryStep, unanswered, unverified};
use crate::provider::keeping::INCOMPLETE;
use crate::provider::probe::{Aim, Found, Probe, ProbeResult};
use crate::provider::side_step::{asks_to_stop, is_running};
use crate::unverified::Health;

const NO_STATE: &str = "it exists, but its provider does not say whether it is healthy; a `state` command in unstick.toml could";
const UNFINISHED: &str = "the provider did not see the cloud finish its work, and no read shows when it has; apply again later to check it";
const AWAITS_SOMEBODY: &str = "it exists, but waits for somebody to accept, confirm or validate it, so waiting here would not help";

/// Whether `state` lasts until somebody else acts, who may be a later step of this same apply.
fn awaits_somebody(state: &str) -> bool {
    let acts = ["acceptance", "approval", "confirmation", "validation"];
    let name = squashed(state);
    let mut ways = ["pending", "awaiting"].iter();
    ways.any(|it| name.strip_prefix(it).is_some_and(|it| acts.contains(&it)))
}

impl Recovery {
    pub(super) fn check_health(&mut self, rules: &Rules, now: f64) -> RecoveryStep {
        match &self.case {
            Case::Earlier(_, note) if note.health == Health::NotInQuestion => {
                RecoveryStep::Finish(Recovered::Ready)
            }
            Case::Earlier(object, _) | Case::Tainted(object) | Case::Update(object) => {
                self.wait_for(rules, now, object.clone())
            }
            Case::Lost(_) | Case::Refused => unverified(INCOMPLETE),
        }
    }

    /// Has an operation wait for `object` to be ready.
    pub(super) fn wait_for(&mut self, rules: &Rules, now: f64, object: Object) -> RecoveryStep {
        let goal = match self.case {
            Case::Lost(_) | Case::Tainted(_) | Case::Refused => Goal::Create,
            Case::Update(_) => Goal::Update,
            Case::Earlier(..) => Goal::WaitReady,
        };
        let has_states = !self.target.facts(rules).inert;
        let spec = Spec {
            goal,
            // A family's table would have the operation ask for a state that an inert type lacks.
            resource: has_states.then(|| self.target.call.type_name().to_owned()),
            can: Abilities {
                read: true,
                ..Abilities::default()
            },
            timeout: Some((self.deadline - now).max(0.0))
                .filter(|_| self.target.settings.timeout.is_some()),
            ..self.target.settings.spec(self.target.seed)
        };
        let started = match goal {
            Goal::WaitReady => Operation::new(spec).map(|mut it| {
                let step = it.start(now);
                (it, step)
            }),
            _ => {
                let made = (goal == Goal::Create).then(|| object.id().unwrap_or_default());
                Operation::after_failed_wait(spec, now, made, Some(self.diagnosis.clone()))
            }
        };
        match started {
            Ok((operation, step)) => self.follow(rules, now, Box::new(operation), object, step),
            Err(error) => unverified(&error.to_string()),
        }
    }

    pub(super) fn settle(
        &mut self,
        rules: &Rules,
        now: f64,
        mut operation: Box<Operation>,
        object: Object,
        event: Event,
    ) -> RecoveryStep {
        let step = operation.advance(rules, now, event);
        self.follow(rules, now, operation, object, step)
    }

    fn follow(
        &mut self,
        rules: &Rules,
        now: f64,
        operation: Box<Operation>,
        object: Object,
        step: Step,
    ) -> RecoveryStep {
        match step {
            Step::Read { .. } => {
                let probe = Probe::patient(Aim::Observe(object.clone()));
                self.enter(
                    rules,
                    now,
                    RecoveryStage::Settling(operation, object, Some(probe)),
                )
            }
            Step::Sleep(pause) => {
                self.stage = RecoveryStage::Settling(operation, object, None);
                RecoveryStep::Sleep(pause)
            }
            Step::Finish(outcome) if outcome.status == Status::Done => {
                self.on_ready(rules, now, &object)
            }
            Step::Finish(outcome) if matches!(outcome.stop, Some(Stop::Deadline | Stop::State)) => {
                RecoveryStep::Finish(Recovered::Pending(outcome, self.import_id.clone()))
            }
            Step::Finish(outcome) => unverified(&outcome.summary),
            _ => unverified("the update was turned down"),
        }
    }

    pub(super) fn on_observed(
        &mut self,
        rules: &Rules,
        now: f64,
        operation: Box<Operation>,
        object: Object,
        finding: ProbeResult,
    ) -> RecoveryStep {
        let found = match finding {
            ProbeResult::Present(found) => found,
            ProbeResult::Absent => {
                return self.settle(rules, now, operation, object, Event::Absent);
            }
            ProbeResult::TimedOut => {
                let seen = Observation {
                    pending: vec!["an operation that is still running".to_owned()],
                    ..Observation::default()
                };
                return self.settle(rules, now, operation, object, Event::Seen(seen));
            }
            other => return unanswered(other),
        };
        let values = found.object.values();
        let (seen, is_stateless) = self.with_logged_state(rules, &found);
        if let Identity::Replaced | Identity::Younger = identity::compare(&object.values(), &values)
        {
            return unverified("another resource has its name now");
        }
        if seen.state.as_deref().is_some_and(awaits_somebody) {
            return unverified(AWAITS_SOMEBODY);
        }
        let verdict = seen
            .state
            .as_deref()
            .map(|it| rules.decide(self.target.call.type_name(), it, Intent::Use));
        match (&self.case, verdict) {
            (Case::Earlier(_, note), None) if note.health == Health::IfKnown => {
                return RecoveryStep::Finish(Recovered::Ready);
            }
            // An update leaves a stopped resource stopped.
            (Case::Earlier(..), Some(it))
                if it.phase == Phase::Stopped && it.decision != Decision::Wait =>
            {
                return RecoveryStep::Finish(Recovered::Ready);
            }
            // The provider may have stopped it for the update, and never got to starting it.
            (Case::Update(_), Some(it))
                if it.phase == Phase::Stopped
                    && self.unsent.is_empty()
                    && self.was_running(rules) =>
            {
                return unverified("it was running before the update, and is now stopped");
            }
            (_, None) if !is_stateless && self.target.facts(rules).inert => {
                return unverified(UNFINISHED);
            }
            (_, None) if !is_stateless => return unverified(NO_STATE),
            _ => {}
        }
        let is_update = matches!(self.case, Case::Update(_));
        let planned = self.target.call.planned();
        let is_shown = |path: &String| shows(pointed(&values, path), pointed(&planned, path));
        let matches = is_update.then(|| self.awaited.iter().all(is_shown));
        self.unsent.retain(|it| !is_shown(it));
        // A create's reads go on from the freshest values, which identify it best.
        let object = if is_update { object } else { found.object };
        if verdict.is_none() && matches != Some(false) {
            return self.on_ready(rules, now, &object);
        }
        self.settle(
            rules,
            now,
            operation,
            object,
            Event::Seen(Observation { matches, ..seen }),
        )
    }

    /// Whether the resource was ready before the update, which does not ask for another state.
    fn was_running(&self, rules: &Rules) -> bool {
        let call = &self.target.call;
        is_running(rules, call.type_name(), &self.target.prior()) && !asks_to_stop(&call.changes())
    }

    /// What was seen, with the state in the cloud's own answer if nothing else gives one. Also
    /// whether the resource is known to have no state to wait for.
    fn with_logged_state(&self, rules: &Rules, found: &Found) -> (Observation, bool) {
        let (facts, config, mut seen) = (
            self.target.facts(rules),
            self.target.call.config(),
            found.seen.clone(),
        );
        if seen.state.is_some() || facts.inert || self.target.can_tell_state(rules) {
            // A note has no evidence of its own, and nothing but a read could ever settle it.
            let is_earlier = matches!(self.case, Case::Earlier(..));
            return (seen, facts.inert && (is_earlier || !self.gave_up_waiting()));
        }
        let own = ["status", "state"].map(|it| text_at(&found.object.values(), it));
        let mut states = found
            .states
            .clone()
            .unwrap_or_else(|| own.into_iter().flatten().collect());
        // One that the user has asked for, such as `Inactive`, is a setting.
        states.retain(|state| {
            !["status", "state"]
                .iter()
                .any(|it| text_at(&config, it).is_some_and(|it| it.eq_ignore_ascii_case(state)))
        });
        let phase = |it: &String| {
            rules
                .decide(self.target.call.type_name(), it, Intent::Use)
                .phase
        };
        let in_phases = |phases: &[Phase]| {
            states
                .iter()
                .find(|it| phases.contains(&phase(it)))
                .cloned()
        };
        let has_failed = || in_phases(&[Phase::Failed, Phase::Deleting, Phase::Gone]);
        seen.state = has_failed()
            .or_else(|| in_phases(&[Phase::Changing]))
            .or_else(|| in_phases(&[Phase::Ready]));
        let waits_only_if_asked = facts
            .requests
            .as_ref()
            .is_some_and(|it| it.waits_only_if_asked);
        let values = found.object.values();
        if asks_to_wait(&values) || asks_to_wait(&self.target.call.planned()) {
            // The provider waits for more than this state.
            seen.state.take_if(|it| phase(it) == Phase::Ready);
            return (seen, false);
        }
        let shows_none = waits_only_if_asked || (found.states.is_some() && states.is_empty());
        (seen, shows_none && !self.gave_up_waiting())
    }
}
