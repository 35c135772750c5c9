//! Between runs: what became of a create or update that failed? Nothing here changes anything.

mod create;
mod readiness;
mod update;

use serde_json::Value;
use unstick_core::operation::{Event, Operation, Outcome, Pause};
use unstick_core::{Diagnosis, Kind, Op, Rules};
use unstick_plugin::values::{is_blank, pointed};
use unstick_plugin::{Object, identity};

use super::attempt::deciding_error;
use super::evidence::{CallEvidence, Fate};
use super::in_flight::LOOK;
use super::incident::{Leftover, LostRequest};
use super::keeping::{self, HIDDEN_STEP, INCOMPLETE};
use super::probe::{Aim, Probe, ProbeResult, ProbeStep};
use super::side_step::SideStep;
use super::{Answer, Incident, Question, Target};
use crate::unverified::Note;

const SIDE_STEP: &str = "it failed after a request that sets none of its values, such as one that stops a machine; check whether that must be undone, since no plan would show it";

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
    /// Checking that the cloud has all that a ready resource, whose values these are, was created with.
    Confirming(Probe, Value),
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
    side_step: SideStep,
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
        let is_recorded = matches!(incident.leftover, Leftover::Recorded);
        // An id that the provider made up before a request that got no answer shows nothing.
        let is_proof = |it: &CallEvidence| {
            it.fate == Fate::Accepted || is_recorded || matches!(case, Case::Lost(_))
        };
        Self {
            evidence: incident.last.evidence.clone().filter(|it| is_proof(it)),
            side_step: incident.last.side_step,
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
            side_step: SideStep::NotSeen,
            complaint: None,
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
                | RecoveryStage::Confirming(probe, _),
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
            RecoveryStage::Confirming(_, values) => self.on_confirmed(rules, &values, finding),
            RecoveryStage::Configuring => unanswered(finding),
        }
    }

    /// Goes to `stage`, and puts the first question of its probe.
    fn enter(&mut self, rules: &Rules, now: f64, stage: RecoveryStage) -> RecoveryStep {
        self.stage = stage;
        self.advance(rules, now, RecoveryEvent::Slept)
    }

    /// Whether the provider waited in vain for something.
    fn gave_up_waiting(&self) -> bool {
        let has_waited = matches!(
            self.diagnosis.kind,
            Kind::WaitTimeout | Kind::FailedState | Kind::Capacity
        );
        self.evidence.as_ref().map_or(has_waited, |it| {
            it.left_running || (has_waited && it.gave_up_waiting)
        })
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
                if self.has_side_step() {
                    return unverified(SIDE_STEP);
                }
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
                let probe = Probe::patient(Aim::Find(values.clone()));
                return self.enter(rules, now, RecoveryStage::Confirming(probe, values));
            }
            (Case::Tainted(_), Some(evidence)) => {
                let Some(emptied) =
                    object.without(&keeping::unsent(rules, &self.target, evidence, &values))
                else {
                    return unverified(INCOMPLETE);
                };
                let probe = Probe::patient(Aim::Read(emptied));
                return self.enter(rules, now, RecoveryStage::Confirming(probe, values));
            }
            _ => self.completion(rules, &values, &values),
        };
        RecoveryStep::Finish(finished)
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
