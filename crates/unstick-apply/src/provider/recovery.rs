//! Between runs: what became of a create or update that failed? Nothing here changes anything.

use serde_json::Value;
use unstick_core::operation::{
    Abilities, Event, Goal, Observation, Operation, Outcome, Pause, Spec, Status, Step, Stop,
};
use unstick_core::{Decision, Diagnosis, Intent, Kind, Op, Phase, Rules};
use unstick_plugin::identity::{self, Identity};
use unstick_plugin::values::{attribute_of, is_blank, pointed};
use unstick_plugin::{Object, facts};

use super::attempt::deciding_error;
use super::in_flight::LOOK;
use super::incident::LostRequest;
use super::probe::{Aim, Probe, ProbeResult, ProbeStep};
use super::{Answer, Incident, Question, Target};
use crate::unverified::{Health, Note};

/// Seconds by which the cloud's clock may differ from ours: where a look saw the resource appear,
/// and where its creation time is the only evidence.
const SKEW: [f64; 2] = [300.0, 2.0];
const NO_STATE: &str = "it exists, but its provider does not say whether it is healthy; a `state` command in unstick.toml could";
const INCOMPLETE: &str =
    "unstick cannot tell whether a failed create of this resource did all its work";

/// What became of the resource of a failed create or update.
#[derive(Debug, Clone)]
pub enum Recovered {
    /// It is in state and verified ready, so a tainted object may be kept.
    Ready,
    /// It is ours and verified ready, but not in state. This is the id to import it by.
    Adopt(String),
    /// It is ours, but was not ready by the deadline or is broken for good. If it is not in state,
    /// there is the id to import it by.
    Pending(Box<Outcome>, Option<String>),
    /// Something has the name, and nothing shows that it is ours. This is its import id.
    NotOurs(String),
    /// It does not exist, and creating it again cannot make a second one.
    Absent,
    /// The provider's credentials are stale. A new plan gets fresh ones.
    StaleCredentials,
    /// Nothing could show what became of it, for this reason.
    Unverified(String),
}

/// The next thing for the driver of a [`Recovery`] to do.
pub enum RecoveryStep {
    /// Get a provider with the newest configuration of the call's alias. Answer with its reply.
    Configure,
    /// Put a question, and wait for the answer for at most so many seconds.
    Ask(Question, f64),
    /// Sleep, and say why.
    Sleep(Pause),
    /// The answer is known.
    Finish(Recovered),
}

/// What came of a [`RecoveryStep`].
#[expect(
    clippy::large_enum_variant,
    reason = "each is used at once, and never stored"
)]
pub enum RecoveryEvent {
    /// The provider was configured, or a question was put.
    Answered(Answer),
    /// The sleep is over.
    Slept,
    /// The user interrupted.
    Interrupted,
}

/// What is looked into.
enum Case {
    /// A create that left nothing in state.
    Lost(Option<LostRequest>),
    /// A create that left this object in state, as tainted.
    Tainted(Object),
    /// The same, although the cloud turned the create down. The provider made up the id.
    Refused,
    /// An update. Reads start from this object.
    Update(Object),
    /// The update of an earlier command, whose resource a refresh has just given.
    Earlier(Object, Note),
}

/// What the driver is doing.
enum RecoveryStage {
    Configuring,
    /// Looking for what a lost create made.
    Searching(Probe),
    /// Finding out whether reads can see the values that an update changed.
    Rereading(Probe, Vec<String>),
    /// Waiting for the object to be ready. There is no probe while the operation sleeps.
    Settling(Box<Operation>, Object, Option<Probe>),
    /// Checking that the cloud has all that a ready resource was created with.
    Confirming(Probe),
}

/// The search for what one failed create or update left, and the wait for it to be ready.
///
/// The first step is always [`RecoveryStep::Configure`]. Times are as for [`InFlight`](super::InFlight).
pub struct Recovery {
    target: Target,
    case: Case,
    diagnosis: Diagnosis,
    stage: RecoveryStage,
    began: f64,
    deadline: f64,
}

fn unverified(reason: &str) -> RecoveryStep {
    RecoveryStep::Finish(Recovered::Unverified(reason.to_owned()))
}

impl Recovery {
    /// The recovery of a create or update that failed in this command.
    pub fn of_incident(incident: &Incident, now: f64) -> Self {
        let (left, diagnosis) = (incident.last.object.clone(), incident.diagnosis().clone());
        let case = match (incident.target.call.prior(), left) {
            (None, None) => Case::Lost(incident.lost),
            (None, Some(_)) if diagnosis.kind == Kind::AlreadyExists => Case::Refused,
            (None, Some(made))
                if incident.last.names_refusal && !identity::has_generated_id(&made.values()) =>
            {
                Case::Refused
            }
            (None, Some(made)) => Case::Tainted(made),
            (Some(_), Some(left)) if diagnosis.kind == Kind::WaitTimeout => Case::Update(left),
            // A read repeats what it cannot see, so the new values of an update that may never
            // have arrived would vouch for themselves.
            (Some(prior), _) => Case::Update(prior),
        };
        Self::new(incident.target.clone(), case, diagnosis, now)
    }

    /// The check of an update that an earlier command left unverified. `target` is the call that
    /// has just given `object`.
    pub fn of_note(note: &Note, target: Target, object: Object, now: f64) -> Self {
        let case = Case::Earlier(object, note.clone());
        Self::new(target, case, Diagnosis::of(Kind::WaitTimeout), now)
    }

    fn new(target: Target, case: Case, diagnosis: Diagnosis, now: f64) -> Self {
        Self {
            deadline: now + target.settings.spec(0).deadline(),
            began: now,
            stage: RecoveryStage::Configuring,
            target,
            case,
            diagnosis,
        }
    }

    /// The call that it is about.
    pub fn target(&self) -> &Target {
        &self.target
    }

    /// The step that follows from `event`, which answers the previous step.
    pub fn advance(&mut self, rules: &Rules, now: f64, event: RecoveryEvent) -> RecoveryStep {
        let mut stage = std::mem::replace(&mut self.stage, RecoveryStage::Configuring);
        let step = match (&mut stage, event) {
            (_, RecoveryEvent::Interrupted) => return unverified(super::INTERRUPTED),
            (RecoveryStage::Configuring, RecoveryEvent::Answered(Answer::Reply(reply, _))) => {
                return match deciding_error(rules, &reply.errors, Op::Read, None) {
                    None => self.begin(rules, now),
                    Some((_, diagnosis)) => unanswered(ProbeResult::Failed(Box::new(diagnosis))),
                };
            }
            (RecoveryStage::Configuring, _) => {
                return unverified("its provider could not be started");
            }
            (RecoveryStage::Settling(operation, object, None), _) => {
                return self.settle(rules, now, operation.clone(), object.clone(), Event::Ok);
            }
            (
                RecoveryStage::Searching(probe)
                | RecoveryStage::Rereading(probe, _)
                | RecoveryStage::Settling(_, _, Some(probe))
                | RecoveryStage::Confirming(probe),
                event,
            ) => match event {
                RecoveryEvent::Answered(answer) => {
                    probe.advance(rules, &mut self.target, now, answer)
                }
                _ => probe.start(rules, &self.target),
            },
        };
        let finding = match step {
            ProbeStep::Done(finding) => finding,
            ProbeStep::Ask(question) => {
                self.stage = stage;
                return RecoveryStep::Ask(question, (self.deadline - now).max(LOOK));
            }
            ProbeStep::Sleep(pause) => {
                self.stage = stage;
                return RecoveryStep::Sleep(pause);
            }
        };
        match stage {
            RecoveryStage::Searching(_) => self.on_found(rules, now, finding),
            RecoveryStage::Rereading(_, paths) => self.on_reread(rules, now, &paths, finding),
            RecoveryStage::Settling(operation, object, _) => {
                self.on_observed(rules, now, operation, object, finding)
            }
            RecoveryStage::Confirming(_) => self.on_confirmed(rules, finding),
            RecoveryStage::Configuring => unanswered(finding),
        }
    }

    /// Goes to `stage`, and puts the first question of its probe.
    fn enter(&mut self, rules: &Rules, now: f64, stage: RecoveryStage) -> RecoveryStep {
        self.stage = stage;
        self.advance(rules, now, RecoveryEvent::Slept)
    }

    fn may_keep(&self, rules: &Rules) -> bool {
        let facts = self.target.facts(rules);
        // The provider of a type with no states waited for something that no read shows.
        let waited = matches!(self.diagnosis.kind, Kind::WaitTimeout | Kind::FailedState);
        facts::may_keep(facts, &self.target.call.config()) && !(facts.inert && waited)
    }

    fn begin(&mut self, rules: &Rules, now: f64) -> RecoveryStep {
        match &self.case {
            Case::Lost(_) => {
                let probe = Probe::patient(Aim::Find(self.target.call.planned()));
                self.enter(rules, now, RecoveryStage::Searching(probe))
            }
            Case::Refused if self.diagnosis.kind == Kind::AlreadyExists => {
                unverified("its name was taken, so what state now holds may be somebody else's")
            }
            Case::Refused => {
                unverified("its create was refused, so what state now holds may be somebody else's")
            }
            Case::Tainted(_) if !self.may_keep(rules) => unverified(INCOMPLETE),
            Case::Update(prior) if self.diagnosis.kind != Kind::WaitTimeout => {
                let planned = self.target.call.planned();
                let mut paths = self.target.call.changes();
                paths.retain(|path| !is_blank(pointed(&planned, path)));
                self.reread(rules, now, &prior.clone(), paths)
            }
            Case::Tainted(_) | Case::Update(_) => self.check_health(rules, now),
            // Cloud and state are where they were, so a plan shows whatever is left to do.
            Case::Earlier(object, note) if note.is_undone(&object.values()) => {
                RecoveryStep::Finish(Recovered::Ready)
            }
            Case::Earlier(object, note) => {
                self.reread(rules, now, &object.clone(), note.unproven(&object.values()))
            }
        }
    }

    /// Finds out whether a read can see the values at `paths`. If not, no wait can verify them.
    fn reread(
        &mut self,
        rules: &Rules,
        now: f64,
        object: &Object,
        mut paths: Vec<String>,
    ) -> RecoveryStep {
        let values = object.values();
        paths.retain(|path| !is_blank(pointed(&values, path)));
        match object.without(&paths) {
            _ if paths.is_empty() => self.check_health(rules, now),
            Some(emptied) => {
                let probe = Probe::patient(Aim::Read(emptied));
                self.enter(rules, now, RecoveryStage::Rereading(probe, paths))
            }
            None => unverified("its values cannot be read"),
        }
    }

    fn on_found(&mut self, rules: &Rules, now: f64, finding: ProbeResult) -> RecoveryStep {
        let import_id = self.import_id(rules).unwrap_or_default();
        let not_ours = RecoveryStep::Finish(Recovered::NotOurs(import_id));
        match finding {
            ProbeResult::Present(object, _) if self.is_ours(rules, &object.values()) => {
                self.wait_for(rules, now, object)
            }
            ProbeResult::Present(..) => not_ours,
            ProbeResult::Absent if self.target.runs_code(rules) => unverified(super::RAN_CODE),
            ProbeResult::Absent if self.diagnosis.healable => {
                RecoveryStep::Finish(Recovered::Absent)
            }
            ProbeResult::Absent if self.diagnosis.kind == Kind::AlreadyExists => not_ours,
            ProbeResult::Absent => {
                unverified("nothing has its name yet, but the create may still be running")
            }
            ProbeResult::Nameless if self.diagnosis.kind == Kind::AlreadyExists => {
                unverified("its name is taken, and nothing shows that this run made what has it")
            }
            ProbeResult::Nameless => unverified(
                "the resource may exist, and unstick has no name to look for it by, so another create could make a second",
            ),
            other => unanswered(other),
        }
    }

    /// The import id of what a lost create would have made.
    fn import_id(&self, rules: &Rules) -> Option<String> {
        let planned = matches!(self.case, Case::Lost(_)).then(|| self.target.call.planned())?;
        self.target.import_id(rules, &planned)
    }

    /// Whether `found` came into being during our unanswered request, and is what that asked for.
    fn is_ours(&self, rules: &Rules, found: &Value) -> bool {
        let Case::Lost(Some(lost)) = self.case else {
            return false;
        };
        let skew = if lost.appeared { SKEW[0] } else { SKEW[1] };
        let during = lost.sent_at - skew..=lost.failed_at + skew;
        identity::created_at(found).map_or(lost.appeared, |time| during.contains(&time))
            && self.may_keep(rules)
            && facts::matches(self.target.facts(rules), found, &self.target.call.config())
    }

    fn on_reread(
        &mut self,
        rules: &Rules,
        now: f64,
        paths: &[String],
        finding: ProbeResult,
    ) -> RecoveryStep {
        let fresh = match finding {
            ProbeResult::Present(fresh, _) => fresh.values(),
            ProbeResult::Failed(it) if it.healable => return unanswered(ProbeResult::Failed(it)),
            // The provider may need those values to read at all. The wait makes reads of its own.
            _ if matches!(self.case, Case::Update(_)) => return self.check_health(rules, now),
            other => return unanswered(other),
        };
        match paths.iter().find(|path| is_blank(pointed(&fresh, path))) {
            Some(path) => unverified(&format!(
                "no read can show whether the cloud has the new value of `{}`; change that setting again to send it again",
                attribute_of(path)
            )),
            None => self.check_health(rules, now),
        }
    }

    fn check_health(&mut self, rules: &Rules, now: f64) -> RecoveryStep {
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
    fn wait_for(&mut self, rules: &Rules, now: f64, object: Object) -> RecoveryStep {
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
            _ => Operation::after_send(spec, now).map(|mut it| {
                let failure = Event::Diagnosed {
                    diagnosis: Box::new(self.diagnosis.clone()),
                    id: (goal == Goal::Create).then(|| object.id().unwrap_or_default()),
                };
                let step = it.advance(rules, now, failure);
                (it, step)
            }),
        };
        match started {
            Ok((operation, step)) => self.follow(rules, now, Box::new(operation), object, step),
            Err(error) => unverified(&error.to_string()),
        }
    }

    fn settle(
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
                RecoveryStep::Finish(Recovered::Pending(outcome, self.import_id(rules)))
            }
            Step::Finish(outcome) => unverified(&outcome.summary),
            _ => unverified("the update was turned down"),
        }
    }

    fn on_observed(
        &mut self,
        rules: &Rules,
        now: f64,
        operation: Box<Operation>,
        object: Object,
        finding: ProbeResult,
    ) -> RecoveryStep {
        let (fresh, seen) = match finding {
            ProbeResult::Present(fresh, seen) => (fresh, seen),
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
        let values = fresh.values();
        if let Identity::Replaced | Identity::Younger = identity::compare(&object.values(), &values)
        {
            return unverified("another resource has its name now");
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
            (_, None) if !self.target.facts(rules).inert => return unverified(NO_STATE),
            _ => {}
        }
        let is_update = matches!(self.case, Case::Update(_));
        let matches = is_update.then(|| self.target.call.shows_in(&values));
        // A create's reads go on from the freshest values, which identify it best.
        let object = if is_update { object } else { fresh };
        self.settle(
            rules,
            now,
            operation,
            object,
            Event::Seen(Observation { matches, ..seen }),
        )
    }

    fn on_ready(&mut self, rules: &Rules, now: f64, object: &Object) -> RecoveryStep {
        if matches!(self.case, Case::Tainted(_)) {
            let probe = Probe::patient(Aim::Find(object.values()));
            return self.enter(rules, now, RecoveryStage::Confirming(probe));
        }
        RecoveryStep::Finish(
            self.import_id(rules)
                .map_or(Recovered::Ready, Recovered::Adopt),
        )
    }

    fn on_confirmed(&self, rules: &Rules, finding: ProbeResult) -> RecoveryStep {
        let imported = match finding {
            ProbeResult::Present(imported, _) => imported.values(),
            ProbeResult::Absent | ProbeResult::Nameless => return unverified(INCOMPLETE),
            other => return unanswered(other),
        };
        let (facts, config) = (self.target.facts(rules), self.target.call.config());
        // An id that is made from the name does not show that the cloud accepted the create.
        let was_accepted = identity::has_generated_id(&imported)
            || matches!(self.diagnosis.kind, Kind::WaitTimeout | Kind::FailedState);
        let is_later = identity::created_at(&imported).is_some_and(|it| it > self.began + SKEW[1]);
        if !was_accepted && is_later {
            return unverified(
                "what has its name was made after the create had failed, so it may be somebody else's",
            );
        }
        if !was_accepted && let Some(name) = facts::contradicted(facts, &config, &imported) {
            return unverified(&format!(
                "what has its name may be somebody else's, since its setting `{name}` is not what was asked for"
            ));
        }
        match facts::missing(facts, &config, &imported).first() {
            Some(name) => unverified(&format!(
                "it exists, but the cloud does not show its setting `{name}`"
            )),
            None => RecoveryStep::Finish(Recovered::Ready),
        }
    }
}

fn unanswered(finding: ProbeResult) -> RecoveryStep {
    match finding {
        ProbeResult::Failed(it) if it.kind == Kind::StaleCredentials => {
            RecoveryStep::Finish(Recovered::StaleCredentials)
        }
        ProbeResult::Failed(it) => {
            unverified(&format!("its provider failed to read it ({})", it.kind))
        }
        ProbeResult::TimedOut => unverified("its provider did not say in time whether it exists"),
        _ => unverified("its provider cannot find it"),
    }
}
