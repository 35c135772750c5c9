//! Takes one of Terraform's calls to its end, with the operation machine deciding every resend.

use std::sync::{Arc, Mutex};

use http::Response;
use serde_json::Value;
use unstick_apply::run;
use unstick_core::operation::{
    Abilities, Event, Goal, Observation, Operation, Outcome, Pause, Spec, Status, Step,
};
use unstick_core::{Effect, Kind, Op};
use unstick_plugin::{Call, Method, Object, Reply, Slots};

use super::attempt::{Attempt, Failed, LOOK, Sender};
use super::eyes::Eyes;
use super::grpc::{Answer, Body, Code};
use super::hold::{Cut, Hold};
use super::lock;
use super::provider::Provider;
use super::proxy::Connection;
use super::recover::Trace;
use super::salvage::Latest;
use crate::middleware::{Incident, Progress};

/// What a crash is to the resource: a request whose response was lost.
const CUT_OFF: &str = "connection reset by peer";

/// Seconds to wait for a delete that outlasted the provider's timeout, where no state shows it
/// to be getting anywhere.
const BLIND_DELETE: f64 = 600.0;

/// Why a call was handed back before the machine had finished.
enum Early {
    Interrupted,
    /// It gave way to the work that it may be waiting for, or to the saving of state.
    Yielded,
    /// Something was changed, or may have been, and state must have it first.
    Changed,
}

/// Counts a change as open until its call ends, or is dropped.
struct Open<'a>(&'a Mutex<Slots>);

impl<'a> Open<'a> {
    fn new(slots: &'a Mutex<Slots>) -> Self {
        lock(slots).open();
        Self(slots)
    }
}

impl Drop for Open<'_> {
    fn drop(&mut self) {
        lock(self.0).close();
    }
}

/// The response for Terraform; `None` if the provider is dead.
pub async fn call(
    connection: &Connection,
    provider: &Provider,
    call: Call,
    latest: &Latest,
) -> Option<Response<Body>> {
    let sender = Sender {
        connection,
        latest,
        provider,
        call: &call,
    };
    let _open = (call.method == Method::Apply).then(|| Open::new(&connection.shared.slots));
    match sender.attempt(true).await {
        Ok(Attempt::Succeeded(answer) | Attempt::Unreadable(answer)) => {
            Some(answer.into_response())
        }
        Ok(Attempt::Failed(failed)) => Box::pin(Healing::new(sender, *failed).run())
            .await
            .map(Answer::into_response),
        Err(_) => Some(Code::Cancelled.response()),
    }
}

/// A call that has failed at least once.
struct Healing<'a> {
    sender: Sender<'a>,
    eyes: Eyes<'a>,
    hold: Hold<'a>,
    prior: Value,
    last: Failed,
    /// The first error that left a change in doubt, and whether the name was free before it.
    doubt: Option<(String, bool)>,
    /// What ended the failures, if the provider did answer without one.
    answer: Option<Answer>,
    healed: bool,
}

impl<'a> Healing<'a> {
    fn new(sender: Sender<'a>, last: Failed) -> Self {
        let Sender {
            connection, call, ..
        } = sender;
        let (shared, type_name) = (&connection.shared, call.type_name());
        let prior = call.prior();
        let id = prior
            .as_ref()
            .or(last.reply.object.as_ref())
            .and_then(Object::id);
        let subject = connection.plugin.subject(call, id.as_deref());
        let number = shared.next_call();
        let (prior, planned) = (
            prior.map(|it| it.values()).unwrap_or_default(),
            call.planned(),
        );
        for values in [prior.clone(), planned] {
            connection.note_secrets(call, || values.clone());
            shared.setup.mask.learn(move |it| it.add_named(&values));
        }
        Self {
            hold: Hold::new(
                shared,
                &connection.stopped,
                number,
                type_name,
                subject,
                call.op(),
            ),
            eyes: sender.eyes(),
            prior,
            sender,
            last,
            doubt: None,
            answer: None,
            healed: false,
        }
    }

    fn spec(&self) -> Spec {
        let (call, facts) = (self.sender.call, self.eyes.facts());
        let op = call.op();
        let unique_name = op == Op::Create && self.eyes.import_id().is_some();
        let settings = &self.hold.settings;
        let is_blind = op == Op::Delete
            && self.last.diagnosis.kind == Kind::WaitTimeout
            && !self.eyes.can_tell_state(settings.state.as_ref());
        Spec {
            timeout: settings.timeout.or(is_blind.then_some(BLIND_DELETE)),
            goal: match op {
                Op::Create => Goal::Create,
                Op::Update => Goal::Update,
                Op::Delete => Goal::Delete,
                _ => Goal::Call,
            },
            op: Some(op),
            resource: Some(call.type_name().to_owned()),
            can: Abilities {
                read: matches!(op, Op::Update | Op::Delete),
                // Looking would delay a permanent error for nothing.
                find: unique_name && self.last.diagnosis.healable,
                dependents: op == Op::Delete && !facts.dependents.is_empty(),
                drain: op == Op::Delete && settings.drain.is_some(),
                ..Abilities::default()
            },
            unique_name,
            call_waits: true,
            old_values: (op == Op::Update).then(|| call.fingerprint(&self.prior)),
            ..self.hold.spec()
        }
    }

    async fn run(mut self) -> Option<Answer> {
        let ending = self.drive().await;
        if ending
            .as_ref()
            .is_ok_and(|outcome| outcome.status == Status::Done)
            && self.answer.is_none()
        {
            // Only a delete is done without a successful call: a read has shown the resource gone.
            self.healed = self.sender.call.op() == Op::Delete;
            self.answer = self.healed.then(|| Answer::of(&Reply::encode_deleted()));
        }
        self.record(ending);
        let failure = self.last.answer.map(|answer| {
            let message = answer
                .message()
                .filter(|_| self.sender.call.op() == Op::Create);
            message
                .and_then(Reply::without_blank_identity)
                .map_or(answer, |message| Answer::of(&message))
        });
        self.answer.or(failure)
    }

    async fn drive(&mut self) -> Result<Outcome, Early> {
        let shared = self.eyes.shared;
        let mut operation = Operation::new(self.spec()).map_err(|_| Early::Changed)?;
        // The first step is the call that has already failed.
        operation.start(shared.now());
        let mut event = self.on_failure()?;
        loop {
            event = match operation.advance(&shared.setup.rules, shared.now(), event) {
                Step::Call { .. } => self.resend().await?,
                Step::Read { .. } => self.read().await?,
                Step::Find { .. } => self.find().await?,
                Step::Dependents => self.dependents().await?,
                Step::Drain { blockers } => self.drain(&blockers).await?,
                Step::Sleep(pause) => self.pause(pause).await?,
                Step::Finish(outcome) => return Ok(*outcome),
                Step::ForceDelete | Step::RefreshCredentials | Step::Save { .. } => {
                    return Err(Early::Changed);
                }
            };
        }
    }

    fn on_failure(&mut self) -> Result<Event, Early> {
        let Failed {
            diagnosis,
            error,
            name_was_free,
            ..
        } = &self.last;
        let op = self.sender.call.op();
        let refused = diagnosis.effect == Effect::Refused || diagnosis.kind == Kind::AlreadyExists;
        if !refused && matches!(op, Op::Create | Op::Update) {
            let error = if self.last.answer.is_some() {
                error
            } else {
                CUT_OFF
            };
            self.doubt
                .get_or_insert_with(|| (error.to_owned(), *name_was_free));
        }
        if self.last.answer.is_none() || (op == Op::Create && self.last.reply.object.is_some()) {
            return Err(Early::Changed);
        }
        Ok(failed(error))
    }

    async fn resend(&mut self) -> Result<Event, Early> {
        // A sibling may have crashed the provider, and then this call's last error is the truth.
        if !self.sender.provider.is_alive() {
            return Err(Early::Interrupted);
        }
        // A pause is not the only thing that comes before a resend.
        self.hold
            .bounded(None, async {})
            .await
            .map_err(|_| Early::Interrupted)?;
        match self
            .sender
            .attempt(self.doubt.is_none())
            .await
            .map_err(|_| Early::Interrupted)?
        {
            Attempt::Succeeded(answer) => {
                (self.answer, self.healed) = (Some(answer), true);
                Ok(Event::Ok)
            }
            Attempt::Unreadable(answer) => {
                self.answer = Some(answer);
                self.last.diagnosis.effect = Effect::MayHaveHappened;
                Err(Early::Changed)
            }
            Attempt::Failed(failed) => {
                self.last = *failed;
                self.on_failure()
            }
        }
    }

    /// Whether a create in doubt made something. If so, adopting it is for the loop between runs.
    async fn find(&mut self) -> Result<Event, Early> {
        // After a refusal there is nothing to find, and the cloud itself turns down a taken name.
        let (Some((_, name_was_free)), Some(import_id)) = (&mut self.doubt, self.eyes.import_id())
        else {
            return Ok(Event::Absent);
        };
        match self
            .hold
            .bounded(Some(LOOK.as_secs_f64()), self.eyes.find(&import_id))
            .await
        {
            Ok(Ok(None)) => {
                *name_was_free = true;
                Ok(Event::Absent)
            }
            Ok(Err(refusal)) if refusal.kind.healable() => Ok(failed(&refusal.error)),
            Err(Cut::Interrupted) => Err(Early::Interrupted),
            _ => Err(Early::Changed),
        }
    }

    async fn read(&self) -> Result<Event, Early> {
        let (call, kind) = (self.sender.call, self.last.diagnosis.kind);
        let command = self.hold.settings.state.as_ref();
        // Before another delete a read is only for the state, which matters only if that was the trouble.
        let optional =
            call.op() == Op::Delete && !matches!(kind, Kind::NotFound | Kind::WaitTimeout);
        let telling =
            matches!(kind, Kind::Busy | Kind::FailedState) && self.eyes.can_tell_state(command);
        let Some(prior) = call.prior().filter(|_| telling || !optional) else {
            return Ok(Event::Seen(Observation::default()));
        };
        let patience = self.hold.settings.patience.get(&kind).copied();
        Ok(
            match self
                .hold
                .ask(patience, self.eyes.observe(&prior, command))
                .await
            {
                Ok(Ok(Some((values, seen)))) => Event::Seen(Observation {
                    values: Some(call.fingerprint(&values)),
                    ..seen
                }),
                Ok(Ok(None)) => Event::Absent,
                Ok(Err(refusal)) if !optional => failed(&refusal.error),
                Ok(Err(_)) | Err(Cut::TimedOut) => Event::Seen(Observation::default()),
                Err(Cut::Interrupted) => return Err(Early::Interrupted),
            },
        )
    }

    async fn dependents(&self) -> Result<Event, Early> {
        match self.hold.ask(None, self.eyes.dependents(&self.prior)).await {
            Err(Cut::Interrupted) => Err(Early::Interrupted),
            found => Ok(Event::Dependents {
                dependents: found.unwrap_or_default(),
            }),
        }
    }

    async fn drain(&self, blockers: &[String]) -> Result<Event, Early> {
        let command = self.hold.settings.drain.as_ref().ok_or(Early::Changed)?;
        let draining = async {
            self.hold.announce(Progress::Draining);
            self.eyes.run_drain(command, &self.prior, blockers).await
        };
        match self.hold.bounded(None, draining).await {
            Ok(true) => Ok(Event::Ok),
            Ok(false) | Err(Cut::TimedOut) => Ok(failed("the drain command did not succeed")),
            Err(Cut::Interrupted) => Err(Early::Interrupted),
        }
    }

    async fn pause(&self, pause: Pause) -> Result<Event, Early> {
        let Eyes {
            shared,
            plugin,
            call,
            ..
        } = self.eyes;
        let may_yield =
            call.method == Method::Apply && self.doubt.is_none() && self.last.diagnosis.healable;
        let object = may_yield.then(|| match call.op() {
            Op::Create => format!("{} {}", call.type_name(), call.config()),
            _ => format!(
                "{} {}",
                call.type_name(),
                self.prior.get("id").unwrap_or(&self.prior)
            ),
        });
        if let Some(kind) = pause.kind {
            lock(&plugin.pace).note(kind, pause.seconds, shared.now());
        }
        if !lock(&shared.slots).hold(self.hold.call, call.op(), object.as_deref(), &pause) {
            return Err(Early::Yielded);
        }
        self.hold
            .pause(pause)
            .await
            .map_err(|_| Early::Interrupted)?;
        Ok(Event::Ok)
    }

    fn record(&self, ending: Result<Outcome, Early>) {
        let Sender {
            connection, call, ..
        } = self.sender;
        let (shared, op, last) = (&connection.shared, call.op(), &self.last);
        let made = last.reply.object.clone().filter(|_| !self.healed);
        let new = made.as_ref().map(Object::values).unwrap_or_default();
        let mut diagnosis = last.diagnosis.clone();
        if self.doubt.is_some() {
            diagnosis.effect = Effect::MayHaveHappened;
        }
        if !self.healed && op == Op::Delete && diagnosis.kind == Kind::InUse {
            lock(&shared.slots).note_blocked(self.hold.call);
        }
        let yielded = matches!(ending, Err(Early::Yielded));
        let outcome = ending.ok();
        let incident = Incident {
            number: self.hold.call,
            subject: self.hold.subject.clone(),
            call: run::Call {
                resource_type: call.type_name().to_owned(),
                op,
                id: call.prior().as_ref().or(made.as_ref()).and_then(Object::id),
                planned: call.planned(),
                error: last.reply.errors.join("\n\n"),
                diagnosis,
                // The SDK returns the planned values even from an update that was turned down.
                changed: self.doubt.is_some() && made.is_some() && new != self.prior,
                crashed: last.answer.is_none(),
                yielded,
                ending: outcome
                    .as_ref()
                    .and_then(|it| Some((it.stop?, it.summary.clone()))),
            },
            cause: last.cause.clone(),
            healed: self.healed,
            outcome,
        };
        if !self.healed && matches!(op, Op::Create | Op::Update) {
            let doubt = self.doubt.clone().filter(|_| made.is_none());
            let (error, name_was_free) =
                doubt.unwrap_or_else(|| (last.error.clone(), last.name_was_free));
            let trace = Trace {
                made,
                error,
                name_was_free,
                ..Trace::new(connection, call)
            };
            lock(&shared.traces).insert(incident.number, Arc::new(trace));
        }
        lock(&shared.incidents).push(incident);
    }
}

pub fn failed(error: &str) -> Event {
    Event::Failed {
        failure: Box::new(error.into()),
        id: None,
    }
}
