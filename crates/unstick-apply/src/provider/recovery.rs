//! Between runs: what became of a create or update that failed? Nothing here changes anything.

use serde_json::Value;
use unstick_core::operation::{
    Abilities, Event, Goal, Observation, Operation, Outcome, Pause, Spec, Status, Step, Stop,
};
use unstick_core::{Decision, Diagnosis, Intent, Kind, Op, Phase, Rules};
use unstick_plugin::identity::{self, Identity};
use unstick_plugin::sent::Requests;
use unstick_plugin::values::{
    asks_to_wait, attribute_of, is_blank, is_local_setting, pointed, shows, text_at,
};
use unstick_plugin::{Object, facts};

use super::attempt::deciding_error;
use super::evidence::{CallEvidence, Fate};
use super::in_flight::LOOK;
use super::incident::{Leftover, LostRequest};
use super::keeping::{self, HIDDEN_STEP, INCOMPLETE, SKEW};
use super::probe::{Aim, Found, Probe, ProbeResult, ProbeStep};
use super::{Answer, Incident, Question, Target};
use crate::unverified::{Health, Note};

const NO_STATE: &str = "it exists, but its provider does not say whether it is healthy; a `state` command in unstick.toml could";

/// What became of the resource of a failed create or update.
#[derive(Debug, Clone)]
pub enum Recovered {
    /// It is in state and verified ready, so a tainted object may be kept.
    Ready,
    /// The call has stopped between two of its requests, and the resource is ready for the rest.
    /// These are JSON pointers to the values that it never got to.
    Partial(Vec<String>),
    /// It is ours and verified ready, but not in state. It has this import id, and lacks these values.
    Adopt(String, Vec<String>),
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
    complaint: Option<String>,
    evidence: Option<Box<CallEvidence>>,
    /// Whether state lacks whatever the cloud lacks.
    is_truthful: bool,
    /// The id that a lost create's resource was found by.
    import_id: Option<String>,
    /// The changed values that reads must show, and those that the update never got to.
    awaited: Vec<String>,
    unsent: Vec<String>,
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
            (None, Some(made)) if incident.last.fate() == Some(Fate::Accepted) => {
                Case::Tainted(made)
            }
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
        let is_truthful = matches!(incident.leftover, Leftover::Recorded);
        // An id that the provider made up before a request that got no answer shows nothing.
        let is_proof = |it: &CallEvidence| {
            it.fate == Fate::Accepted || is_truthful || matches!(case, Case::Lost(_))
        };
        Self {
            evidence: incident.last.evidence.clone().filter(|it| is_proof(it)),
            is_truthful,
            complaint: incident.last.complaint(),
            ..Self::new(incident.target.clone(), case, diagnosis, now)
        }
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
            evidence: None,
            complaint: None,
            is_truthful: false,
            import_id: None,
            awaited: target.call.changes(),
            unsent: Vec::new(),
            target,
            case,
            diagnosis,
        }
    }

    /// The call that it is about.
    pub fn target(&self) -> &Target {
        &self.target
    }

    /// The cloud's own words for the failure. They may hold secrets.
    pub fn complaint(&self) -> Option<String> {
        self.complaint.clone()
    }

    /// The step that follows from `event`, which answers the previous step.
    pub fn advance(&mut self, rules: &Rules, now: f64, event: RecoveryEvent) -> RecoveryStep {
        let mut stage = std::mem::replace(&mut self.stage, RecoveryStage::Configuring);
        let step = match (&mut stage, event) {
            (_, RecoveryEvent::Interrupted) => return unverified(super::INTERRUPTED),
            (RecoveryStage::Configuring, RecoveryEvent::Answered(Answer::Reply(reply, _))) => {
                return match deciding_error(rules, &reply.errors, Op::Read) {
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
        let is_known = facts.keep.is_some() || self.evidence.is_some();
        is_known
            && facts::may_keep(facts, &self.target.call.config())
            && !(facts.inert && self.gave_up_waiting())
            && !self.target.runs_code(rules)
    }

    /// Whether the provider waited in vain for something.
    fn gave_up_waiting(&self) -> bool {
        matches!(
            self.diagnosis.kind,
            Kind::WaitTimeout | Kind::FailedState | Kind::Capacity
        ) && self.evidence.as_ref().is_none_or(|it| it.gave_up_waiting)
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
            Case::Update(object) => {
                let (object, planned) = (object.clone(), self.target.call.planned());
                self.set_aside_unsent(&planned);
                let mut paths = self.target.call.changes();
                let is_taken_on_trust =
                    self.diagnosis.kind == Kind::WaitTimeout && self.unsent.is_empty();
                paths.retain(|path| !is_blank(pointed(&planned, path)) && !is_taken_on_trust);
                let asked = self
                    .target
                    .call
                    .planned_over(&object)
                    .filter(|_| self.evidence.is_some());
                self.reread(rules, now, asked.as_ref().unwrap_or(&object), paths)
            }
            Case::Tainted(_) => self.check_health(rules, now),
            // Cloud and state are where they were, so a plan shows whatever is left to do.
            Case::Earlier(object, note) if note.is_undone(&object.values()) => {
                RecoveryStep::Finish(Recovered::Ready)
            }
            Case::Earlier(object, note) => {
                self.reread(rules, now, &object.clone(), note.unproven(&object.values()))
            }
        }
    }

    /// Stops waiting for the values that an update is known not to have got to.
    fn set_aside_unsent(&mut self, planned: &Value) {
        let Some(evidence) = self.evidence.as_deref() else {
            return;
        };
        let is_unsent = |path: &mut String| match &evidence.unfinished {
            _ if evidence.accepted.carry(planned, path) => false,
            Some((_, fate)) => *fate == Fate::Refused,
            // Only a text is sure to be seen in a request that has it.
            None => pointed(planned, path)
                .as_str()
                .is_some_and(|it| !it.is_empty()),
        };
        self.unsent = self.awaited.extract_if(.., is_unsent).collect();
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
        match finding {
            ProbeResult::Present(found) => {
                let id = found.candidate.clone().map(|it| it.id).unwrap_or_default();
                if !self.is_ours(rules, &found) {
                    return RecoveryStep::Finish(Recovered::NotOurs(id));
                }
                self.import_id = Some(id);
                self.wait_for(rules, now, found.object)
            }
            ProbeResult::Absent if self.target.runs_code(rules) => unverified(super::RAN_CODE),
            ProbeResult::Absent if self.diagnosis.healable => {
                RecoveryStep::Finish(Recovered::Absent)
            }
            ProbeResult::Absent if self.diagnosis.kind != Kind::AlreadyExists => {
                unverified("nothing has its name yet, but the create may still be running")
            }
            ProbeResult::Absent | ProbeResult::Nameless
                if self.diagnosis.kind == Kind::AlreadyExists =>
            {
                unverified("its name is taken, and nothing shows that this run made what has it")
            }
            ProbeResult::Nameless => unverified(
                "the resource may exist, and unstick has no name to look for it by, so another create could make a second",
            ),
            other => unanswered(other),
        }
    }

    fn is_ours(&self, rules: &Rules, found: &Found) -> bool {
        let Case::Lost(Some(lost)) = self.case else {
            return false;
        };
        keeping::is_ours(rules, &self.target, &lost, self.evidence.as_deref(), found)
            && self.may_keep(rules)
    }

    fn on_reread(
        &mut self,
        rules: &Rules,
        now: f64,
        paths: &[String],
        finding: ProbeResult,
    ) -> RecoveryStep {
        let fresh = match finding {
            ProbeResult::Present(fresh) => fresh.object.values(),
            ProbeResult::Failed(it) if it.healable => return unanswered(ProbeResult::Failed(it)),
            // The provider may need those values to read at all. The wait makes reads of its own.
            _ if matches!(self.case, Case::Update(_)) => return self.check_health(rules, now),
            other => return unanswered(other),
        };
        let (planned, sent) = (
            self.target.call.planned(),
            self.evidence.as_ref().map(|it| &it.accepted),
        );
        let unseen = Vec::from_iter(paths.iter().filter(|path| is_blank(pointed(&fresh, path))));
        // A value that no read shows is taken on trust if it went with one that reads do show.
        let is_vouched_for = self.awaited.iter().any(|it| !unseen.contains(&it))
            && self.unsent.is_empty()
            && !self.gave_up_waiting();
        let (exempt, unproven): (Vec<_>, Vec<_>) = unseen.into_iter().partition(|path| {
            let is_local = is_local_setting(path, pointed(&planned, path));
            sent.is_some_and(|it| {
                (is_vouched_for && it.carry(&planned, path)) || (is_local && !it.mention_key(path))
            })
        });
        self.awaited.retain(|it| !exempt.contains(&it));
        // A value that is new may be readable, and just not there yet.
        let prior = self.target.prior();
        let is_hidden = |path: &&String| {
            matches!(self.case, Case::Earlier(..)) || !is_blank(pointed(&prior, path))
        };
        match unproven.into_iter().find(is_hidden) {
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
                RecoveryStep::Finish(Recovered::Pending(outcome, self.import_id.clone()))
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
        let (name, values) = (
            self.target.call.type_name(),
            [self.target.prior(), self.target.call.planned()],
        );
        let phase = |values| {
            Some(
                rules
                    .decide(name, rules.resource(name)?.state_in(values)?, Intent::Use)
                    .phase,
            )
        };
        let [before, after] = values.each_ref().map(phase);
        let asks_to_stop = self
            .target
            .call
            .changes()
            .iter()
            .any(|it| it.contains("stat"));
        before == Some(Phase::Ready) && after != Some(Phase::Stopped) && !asks_to_stop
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
            return (seen, facts.inert);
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

    fn on_ready(&mut self, rules: &Rules, now: f64, object: &Object) -> RecoveryStep {
        let values = object.values();
        let finished = match (&self.case, self.evidence.as_deref()) {
            (Case::Update(_), Some(evidence)) if self.has_hidden_step(rules, evidence) => {
                Recovered::Unverified(HIDDEN_STEP.to_owned())
            }
            (Case::Update(_), _) if !self.unsent.is_empty() => {
                Recovered::Partial(self.unsent.clone())
            }
            (Case::Update(_) | Case::Earlier(..), _) => Recovered::Ready,
            (Case::Tainted(_), None) => {
                let probe = Probe::patient(Aim::Find(values));
                return self.enter(rules, now, RecoveryStage::Confirming(probe));
            }
            (Case::Tainted(_), Some(evidence)) if !self.is_truthful => {
                let Some(emptied) =
                    object.without(&keeping::unsent(rules, &self.target, evidence, &values))
                else {
                    return unverified(INCOMPLETE);
                };
                return self.enter(
                    rules,
                    now,
                    RecoveryStage::Confirming(Probe::patient(Aim::Read(emptied))),
                );
            }
            (_, evidence) => {
                let left =
                    evidence.map(|it| keeping::left_to_do(&self.target, rules, it, &values, true));
                match (left.unwrap_or(Ok(Vec::new())), self.import_id.clone()) {
                    (Err(why), _) => Recovered::Unverified(why),
                    (Ok(missing), Some(id)) => Recovered::Adopt(id, missing),
                    (Ok(missing), None) if missing.is_empty() => Recovered::Ready,
                    (Ok(missing), None) => Recovered::Partial(missing),
                }
            }
        };
        RecoveryStep::Finish(finished)
    }

    /// Whether an update has failed at a step, or may have one to come, that is for none of its
    /// values, such as starting the instance that it had stopped.
    fn has_hidden_step(&self, rules: &Rules, evidence: &CallEvidence) -> bool {
        let (prior, planned, changes) = (
            self.target.prior(),
            self.target.call.planned(),
            self.target.call.changes(),
        );
        let is_for_a_change = |step| {
            let mut left = changes
                .iter()
                .filter(|it| !evidence.accepted.carry(&planned, it));
            left.any(|it| {
                keeping::is_for(step, &planned, it)
                    || (is_blank(pointed(&planned, it)) && Requests::mention_key(step, it))
                    || step.carry(&prior, it)
            })
        };
        let has_later_steps = facts::any_holds(
            &self.target.facts(rules).update_unless,
            &planned,
            &Value::Null,
        );
        match &evidence.unfinished {
            Some((step, _)) => {
                evidence.fate == Fate::Accepted
                    && (!is_for_a_change(step) || (has_later_steps && self.unsent.is_empty()))
            }
            None => has_later_steps && self.unsent.is_empty(),
        }
    }

    fn on_confirmed(&self, rules: &Rules, finding: ProbeResult) -> RecoveryStep {
        let imported = match finding {
            ProbeResult::Present(imported) => imported.object.values(),
            ProbeResult::Absent | ProbeResult::Nameless => return unverified(INCOMPLETE),
            other => return unanswered(other),
        };
        if let Some(evidence) = self.evidence.as_deref() {
            let left = keeping::left_to_do(&self.target, rules, evidence, &imported, false);
            return RecoveryStep::Finish(
                left.map_or_else(Recovered::Unverified, |_| Recovered::Ready),
            );
        }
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
