//! Between runs: what became of a failed create or update?
//!
//! The operation machine is told what happened in flight as if it were happening now, and goes on
//! from there with a fresh provider. Nothing is sent that changes anything.

use std::sync::Arc;

use tokio::sync::watch;
use unstick_core::operation::{
    Abilities, Event, Goal, Observation, Operation, Outcome, Spec, Status, Step, Stop,
};
use unstick_core::{Kind, Op, Rules};
use unstick_plugin::{Call, Configuration, Method, Object, newest_configuration};

use super::eyes::{Eyes, Refusal};
use super::heal::failed;
use super::hold::{Cut, Hold};
use super::plugin::Plugin;
use super::provider::Provider;
use super::proxy::Connection;
use super::{Shared, lock};
use crate::middleware::Recovery;
use crate::process::INTERRUPTED;

const NO_STATE: &str =
    "it exists, but nothing gives its state; a `state` command in unstick.toml could";

/// What is remembered of a failed create or update, or of the refresh of a watched object.
pub struct Trace {
    pub plugin: Arc<Plugin>,
    pub configuration: Option<Configuration>,
    pub call: Call,
    /// What the call left in state.
    pub made: Option<Object>,
    /// The error that explains it best.
    pub error: String,
    pub name_was_free: bool,
}

impl Trace {
    pub fn new(connection: &Connection, call: &Call) -> Self {
        Self {
            plugin: connection.plugin.clone(),
            configuration: connection.configuration.get().cloned(),
            call: call.clone(),
            made: None,
            error: String::new(),
            name_was_free: false,
        }
    }

    /// The values to start reads from.
    ///
    /// A read echoes what it cannot see, so the new values of an update that may never have arrived
    /// would vouch for themselves. One that timed out waiting had been accepted.
    fn object(&self, rules: &Rules) -> Option<Object> {
        let op = self.call.op();
        let unanswered = op == Op::Update
            && rules.classify(&self.error.as_str().into(), Some(op)).kind != Kind::WaitTimeout;
        self.made
            .clone()
            .filter(|_| !unanswered)
            .or_else(|| self.call.prior())
    }
}

pub fn unverified(reason: &str) -> Recovery {
    Recovery::Unverified {
        reason: reason.to_owned(),
    }
}

pub async fn recover(shared: &Shared, trace: &Trace) -> Recovery {
    let (call, stopped) = (&trace.call, watch::Sender::new(false));
    let id = trace
        .made
        .as_ref()
        .or(call.prior().as_ref())
        .and_then(Object::id);
    let subject = trace.plugin.subject(call, id.as_deref());
    let hold = Hold::new(
        shared,
        &stopped,
        shared.next_call(),
        call.type_name(),
        subject,
        call.op(),
    );
    ask_provider(shared, trace, &hold)
        .await
        .unwrap_or_else(|recovery| recovery)
}

/// An answer that was reached early is an `Err`.
type Early<T> = Result<T, Recovery>;

async fn ask_provider(shared: &Shared, trace: &Trace, hold: &Hold<'_>) -> Early<Recovery> {
    let Trace { plugin, call, .. } = trace;
    let own = trace
        .configuration
        .as_ref()
        .ok_or_else(|| unverified("its provider was never configured"))?;
    let configuration = newest_configuration(own, &lock(&plugin.configurations)).clone();
    let provider = hold
        .bounded(None, configured(shared, plugin, &configuration))
        .await
        .map_err(|_| unverified(INTERRUPTED))??;
    let eyes = Eyes {
        shared,
        plugin,
        provider: &provider,
        call,
        settings: configuration.values(),
    };
    let recovering = Recovering {
        import_id: eyes.import_id(),
        eyes,
        trace,
        hold,
        object: trace.object(&shared.setup.rules),
        sent: call.op() == Op::Read,
    };
    recovering.run().await
}

/// A provider with `configuration`, shared by the recoveries that run at the same time.
async fn configured(
    shared: &Shared,
    plugin: &Plugin,
    configuration: &Configuration,
) -> Early<Arc<Provider>> {
    let mut running = plugin.recovering.lock().await;
    running.retain(|(_, provider)| provider.strong_count() > 0);
    let same = running
        .iter()
        .find(|(request, _)| *request == configuration.request);
    if let Some(provider) = same.and_then(|(_, provider)| provider.upgrade()) {
        return Ok(provider);
    }
    let unusable = || unverified("its provider could not be started and configured");
    let provider = plugin.take_provider(shared).await.map_err(|_| unusable())?;
    if plugin.replay.get().is_none() {
        provider.prepare().await;
    }
    let call =
        Call::decode(Method::Configure, configuration.request.clone()).ok_or_else(unusable)?;
    let eyes = Eyes {
        shared,
        plugin,
        provider: &provider,
        call: &call,
        settings: Default::default(),
    };
    match eyes.ask(&call).await {
        Err(refusal) if refusal.kind == Kind::StaleCredentials => {
            return Err(Recovery::StaleCredentials);
        }
        answer => answer.map_err(|_| unusable())?,
    };

    running.push((configuration.request.clone(), Arc::downgrade(&provider)));
    Ok(provider)
}

struct Recovering<'a> {
    eyes: Eyes<'a>,
    trace: &'a Trace,
    hold: &'a Hold<'a>,
    import_id: Option<String>,
    /// The resource, once there is one to read.
    object: Option<Object>,
    /// Whether the machine has been told of the failure; from then on its questions are real.
    sent: bool,
}

impl Recovering<'_> {
    fn is_lost(&self) -> bool {
        self.trace.call.op() == Op::Create && self.trace.made.is_none()
    }

    fn may_keep(&self) -> bool {
        self.trace.call.op() != Op::Create || self.eyes.facts().may_keep(&self.trace.call.config())
    }

    fn spec(&self) -> Spec {
        let call = &self.trace.call;
        Spec {
            goal: match call.op() {
                Op::Create => Goal::Create,
                Op::Update => Goal::Update,
                _ => Goal::WaitReady,
            },
            // A family's table would have the machine ask for a state that an inert type lacks.
            resource: (!self.eyes.facts().inert).then(|| call.type_name().to_owned()),
            can: Abilities {
                read: true,
                find: self.is_lost() && self.import_id.is_some(),
                refresh_credentials: true,
                ..Abilities::default()
            },
            unique_name: self.import_id.is_some(),
            // With no look to replay, the machine must not ask for one.
            call_waits: self.is_lost() && !(self.trace.name_was_free && self.may_keep()),
            ..self.hold.spec()
        }
    }

    async fn run(mut self) -> Early<Recovery> {
        if !self.is_lost() && !self.may_keep() {
            return Err(unverified(
                "unstick cannot tell whether the create of this type was complete",
            ));
        }
        let shared = self.eyes.shared;
        let mut operation =
            Operation::new(self.spec()).map_err(|error| unverified(&error.to_string()))?;
        let mut step = operation.start(shared.now());
        loop {
            let event = match step {
                Step::Find { .. } if !self.sent => Event::Absent,
                Step::Read { .. } if !self.sent => Event::Seen(Observation::default()),
                Step::Call { .. } if !self.sent => self.replay_failure(),
                Step::Call { .. } if self.is_lost() => return Ok(Recovery::Absent),
                Step::Find { .. } => self.find().await?,
                Step::Read { .. } => self.read().await?,
                // The provider in hand has the newest credentials that there are.
                Step::RefreshCredentials => Event::Ok,
                Step::Sleep(pause) => self
                    .hold
                    .pause(pause)
                    .await
                    .map(|()| Event::Ok)
                    .map_err(|_| unverified(INTERRUPTED))?,
                Step::Finish(outcome) => return Ok(self.conclude(outcome)),
                _ => return Err(unverified("the update was turned down")),
            };
            step = operation.advance(&shared.setup.rules, shared.now(), event);
        }
    }

    fn replay_failure(&mut self) -> Event {
        self.sent = true;
        let made = self
            .trace
            .made
            .as_ref()
            .filter(|_| self.trace.call.op() == Op::Create);
        Event::Failed {
            failure: Box::new(self.trace.error.as_str().into()),
            id: made.map(|made| made.id().unwrap_or_default()),
        }
    }

    async fn find(&mut self) -> Early<Event> {
        let import_id = self.import_id.as_deref().unwrap_or_default();
        let found = match self.hold.ask(None, self.eyes.find(import_id)).await {
            Ok(Ok(Some(found))) => found,
            Ok(Ok(None)) => return Ok(Event::Absent),
            Ok(Err(refusal)) => return refused(&refusal),
            Err(Cut::Interrupted) => return Err(unverified(INTERRUPTED)),
            Err(Cut::TimedOut) => {
                return Err(unverified(
                    "the provider did not say in time whether it exists",
                ));
            }
        };
        let matches = self
            .eyes
            .facts()
            .matches(&found.values(), &self.trace.call.config());
        let seen = Observation {
            id: found.id(),
            matches: Some(matches),
            ..Observation::default()
        };
        self.object = Some(found);
        Ok(Event::Seen(seen))
    }

    async fn read(&self) -> Early<Event> {
        let Some(object) = &self.object else {
            return Ok(Event::Absent);
        };
        let (call, command) = (&self.trace.call, self.hold.settings.state.as_ref());
        Ok(
            match self
                .hold
                .ask(None, self.eyes.observe(object, command))
                .await
            {
                Ok(Ok(Some((_, seen)))) if seen.state.is_none() && !self.eyes.facts().inert => {
                    return Err(unverified(NO_STATE));
                }
                Ok(Ok(Some((values, seen)))) => Event::Seen(Observation {
                    matches: (call.op() == Op::Update).then(|| call.shows_in(&values)),
                    ..seen
                }),
                Ok(Ok(None)) => Event::Absent,
                Ok(Err(refusal)) => refused(&refusal)?,
                Err(Cut::Interrupted) => return Err(unverified(INTERRUPTED)),
                Err(Cut::TimedOut) => Event::Seen(Observation {
                    pending: vec!["an operation that is still running".to_owned()],
                    ..Observation::default()
                }),
            },
        )
    }

    fn conclude(self, outcome: Box<Outcome>) -> Recovery {
        let import_id = self.import_id.clone().filter(|_| self.is_lost());
        let waited_in_vain = matches!(outcome.stop, Some(Stop::Deadline | Stop::State));
        match (outcome.status, import_id) {
            (Status::Done, Some(import_id)) => Recovery::Adopt { import_id },
            (Status::Done, None) => Recovery::Ready,
            (_, Some(import_id)) if outcome.stop == Some(Stop::NotOurs) => {
                Recovery::NotOurs { import_id }
            }
            (_, import_id) if waited_in_vain && (outcome.adopted || !self.is_lost()) => {
                Recovery::Pending { outcome, import_id }
            }
            _ => unverified(&outcome.summary),
        }
    }
}

fn refused(refusal: &Refusal) -> Early<Event> {
    match refusal.kind {
        Kind::StaleCredentials => Err(Recovery::StaleCredentials),
        _ => Ok(failed(&refusal.error)),
    }
}
