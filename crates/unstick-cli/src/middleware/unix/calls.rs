//! Drives [`InFlight`] for one of the engine's calls.

use std::hash::{BuildHasher, RandomState};
use std::pin::Pin;
use std::sync::Arc;
use std::time::Duration;

use http::Response;
use tokio::time::{sleep, timeout};
use unstick_apply::provider::{Answer, CallEvent, CallStep, InFlight, Incident, Question, Target};
use unstick_plugin::ledger::{Ledger, Signature};
use unstick_plugin::{Call, Method, Reply, Rewrite};

use super::connection::Connection;
use super::grpc::{Body, Code, Unary};
use super::lock;
use super::log::OpenLedger;
use super::panic_guard::Latest;
use super::provider::Provider;
use super::questions::Inquiry;
use super::waiter::{Cut, Waiter, seconds};
use crate::process::Output;

/// How often the ledger of a change that is taking long is looked at.
const GLANCE: Duration = Duration::from_secs(2);

/// The response for the engine; `None` if the provider is dead.
pub async fn drive(
    connection: &Connection,
    provider: &Provider,
    call: Call,
    latest: &Latest,
) -> Option<Response<Body>> {
    let (shared, plugin) = (&*connection.shared, &*connection.plugin);
    let rules = &shared.host.setup.rules;
    let settings = shared.host.setup.config.settings(Some(call.type_name()));
    let seed = RandomState::new().hash_one(()) as u32;
    let mut target = Target::new(call.clone(), connection.settings(), settings, seed);
    let secrets = plugin
        .schema
        .get()
        .map(|it| it.generated_secrets(call.type_name()));
    target.generated_secrets = secrets.unwrap_or_default().to_vec();
    let (mut machine, mut step) =
        shared.schedule(|scheduler, now| InFlight::start(rules, scheduler, now, target));
    let mut driver = Driver {
        inquiry: Inquiry {
            shared,
            plugin,
            provider,
            call: &call,
        },
        waiter: Waiter {
            shared,
            stopped: &connection.stopped,
            key: machine.number(),
            title: format!("{} {}", call.op(), call.type_name()),
            gives_way: false,
        },
        connection,
        latest,
        spare: None,
        was_sent: false,
        sending: None,
        is_named: false,
    };
    loop {
        driver.waiter.gives_way = machine.is_waiting();
        let event = match step {
            CallStep::Finish(rewrite, incident) => return driver.finish(rewrite, incident),
            step => Box::pin(driver.carry_out(step, machine.target())).await,
        };
        let event = event.unwrap_or_else(|cut| match cut {
            Cut::Interrupted => CallEvent::Interrupted,
            Cut::TimeToSave => CallEvent::TimeToSave,
        });
        step = shared.schedule(|scheduler, now| machine.advance(rules, scheduler, now, event));
    }
}

struct Driver<'a> {
    connection: &'a Connection,
    inquiry: Inquiry<'a>,
    waiter: Waiter<'a>,
    latest: &'a Latest,
    /// Answers questions once the call's own provider has died.
    spare: Option<Arc<Provider>>,
    was_sent: bool,
    sending: Option<Sending<'a>>,
    is_named: bool,
}

/// A call that the provider is at work on. To drop it is to cancel it.
struct Sending<'a> {
    response: Pin<Box<dyn Future<Output = Option<Unary>> + Send + 'a>>,
    ledger: Option<OpenLedger>,
}

async fn logged(ledger: Option<&OpenLedger>) -> Ledger {
    match ledger {
        Some(ledger) => ledger.read().await,
        None => Ledger::default(),
    }
}

impl Driver<'_> {
    async fn carry_out(&mut self, step: CallStep, target: &Target) -> Result<CallEvent, Cut> {
        let (shared, waiter) = (self.inquiry.shared, &self.waiter);
        Ok(match step {
            CallStep::Send => self.send(target).await?,
            CallStep::Ask(question, limit) => {
                CallEvent::Answered(Box::pin(self.ask(question, limit)).await?)
            }
            CallStep::Await(wait) => {
                match wait {
                    Some((pause, cause)) => waiter.announce(&pause, cause.as_deref()),
                    None => shared.host.setup.console.end_wait(waiter.key),
                }
                self.await_reply(target).await
            }
            CallStep::Drain(command, blockers, limit) => {
                let _turn = match shared.drain.try_lock() {
                    Ok(turn) => turn,
                    // The provider's delete may succeed meanwhile, so the machine must think again.
                    Err(_) if self.sending.is_some() => return Ok(CallEvent::Slept),
                    Err(_) => waiter.wait(shared.drain.lock()).await?,
                };
                shared.host.setup.console.busy(
                    waiter.key,
                    &waiter.title,
                    "running the drain command",
                );
                self.waiter.gives_way = false;
                let values = target.prior();
                let draining = self
                    .inquiry
                    .run(&command, &values, &blockers, Output::Shown);
                let ending = self.waiter.wait(timeout(seconds(limit), draining)).await?;
                CallEvent::Drained(matches!(ending, Ok(Some(_))))
            }
            CallStep::Sleep(pause, cause) => waiter
                .sleep(&pause, cause.as_deref())
                .await
                .map(|()| CallEvent::Slept)?,
            CallStep::HoldBack(time) => waiter
                .wait(sleep(seconds(time)))
                .await
                .map(|()| CallEvent::Slept)?,
            CallStep::Finish(..) => CallEvent::Interrupted,
        })
    }

    async fn send(&mut self, target: &Target) -> Result<CallEvent, Cut> {
        let Inquiry { provider, call, .. } = self.inquiry;
        if std::mem::replace(&mut self.was_sent, true) {
            // Another call may have crashed the provider, and then this one's last error is the truth.
            provider.is_alive().then_some(()).ok_or(Cut::Interrupted)?;
            self.waiter.wait(async {}).await?;
        }
        let ledger = match call.method {
            // A data source's requests must not be taken for a change's.
            Method::Apply | Method::DataSource => {
                Some(provider.log.open(call, Signature::of(call)).await)
            }
            _ => None,
        };
        let response = Box::pin(self.latest.record(provider.send(call)));
        self.sending = Some(Sending { response, ledger });
        Ok(self.await_reply(target).await)
    }

    async fn await_reply(&mut self, target: &Target) -> CallEvent {
        let Inquiry { shared, call, .. } = self.inquiry;
        let Some(mut sending) = self.sending.take() else {
            return CallEvent::Unreadable;
        };
        let response = match sending
            .ledger
            .as_ref()
            .filter(|_| call.method == Method::Apply)
        {
            Some(ledger) => match timeout(GLANCE, &mut sending.response).await {
                Ok(response) => response,
                Err(_) => {
                    let ledger = ledger.read().await;
                    if ledger.has_error() {
                        self.note_failure(target, None);
                    }
                    self.sending = Some(sending);
                    return CallEvent::StillWorking(ledger);
                }
            },
            None => (&mut sending.response).await,
        };
        let Some(response) = response else {
            self.note_failure(target, None);
            return CallEvent::Crashed(logged(sending.ledger.as_ref()).await);
        };
        let Some(reply) = response.message().and_then(|it| Reply::decode(call, it)) else {
            return CallEvent::Unreadable;
        };
        if let Some(object) = &reply.object {
            self.connection.note_secrets(call, || object.values());
        }
        if reply.has_failed(call) {
            self.note_failure(target, Some(&reply));
            return CallEvent::Replied(reply, logged(sending.ledger.as_ref()).await);
        }
        if let Some(object) = &reply.object {
            lock(&shared.watches).note(call, object, || (self.connection.origin(), target.clone()));
        }
        CallEvent::Replied(reply, Ledger::default())
    }

    /// From now on the call may be spoken of, so it needs a name, and its secrets must be known.
    fn note_failure(&mut self, target: &Target, reply: Option<&Reply>) {
        let Inquiry {
            shared,
            plugin,
            call,
            ..
        } = self.inquiry;
        if std::mem::replace(&mut self.is_named, true) {
            return;
        }
        shared.read_plan();
        let object = call.prior().or_else(|| reply?.object.clone());
        let address = shared.schedule(|scheduler, _| scheduler.address_of(call).map(str::to_owned));
        let subject = address
            .unwrap_or_else(|| plugin.subject(call, object.and_then(|it| it.id()).as_deref()));
        self.waiter.title = format!("{} {subject}", call.op());
        for values in [target.prior(), call.planned(), call.config()] {
            self.connection.note_secrets(call, || values.clone());
            shared
                .host
                .setup
                .mask
                .learn(move |it| it.add_named(&values));
        }
    }

    async fn ask(&mut self, question: Question, limit: f64) -> Result<Answer, Cut> {
        if !self.inquiry.provider.is_alive() && self.spare.is_none() {
            let origin = self.connection.origin();
            let configured = self.waiter.wait(origin.configure()).await?;
            self.spare = configured
                .filter(|it| it.1.errors.is_empty())
                .map(|it| it.0);
        }
        let provider = self.spare.as_deref().unwrap_or(self.inquiry.provider);
        let inquiry = Inquiry {
            provider,
            ..self.inquiry
        };
        self.waiter.answer(limit, inquiry.ask(question)).await
    }

    fn finish(
        self,
        rewrite: Option<Rewrite>,
        incident: Option<Box<Incident>>,
    ) -> Option<Response<Body>> {
        let Inquiry {
            shared,
            plugin,
            call,
            ..
        } = self.inquiry;
        if let Some(mut incident) = incident {
            incident.subject = plugin.subject(call, incident.id().as_deref());
            lock(&shared.origins).insert(incident.number, self.connection.origin());
            shared.schedule(|scheduler, _| scheduler.record(*incident));
        }
        if !self.was_sent {
            return Some(Code::Cancelled.response());
        }
        let response = match self.sending {
            Some(_) => Unary::of(&[]),
            None => self.latest.last()?,
        };
        let rewritten = rewrite.and_then(|it| it.apply(call, response.message()?));
        Some(
            rewritten
                .map_or(response, |it| Unary::of(&it))
                .into_response(),
        )
    }
}
