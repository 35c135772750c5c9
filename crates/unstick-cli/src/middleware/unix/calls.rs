//! Drives [`InFlight`] for one of the engine's calls.

use std::hash::{BuildHasher, RandomState};
use std::sync::Arc;

use http::Response;
use tokio::time::{sleep, timeout};
use unstick_apply::provider::{Answer, CallEvent, CallStep, InFlight, Incident, Question, Target};
use unstick_plugin::{Call, Reply, Rewrite};

use super::connection::Connection;
use super::grpc::{Body, Code, Unary};
use super::lock;
use super::panic_guard::Latest;
use super::provider::Provider;
use super::questions::Inquiry;
use super::waiter::{Cut, Waiter, seconds};
use crate::process::Output;

/// The response for the engine; `None` if the provider is dead.
pub async fn drive(
    connection: &Connection,
    provider: &Provider,
    call: Call,
    latest: &Latest,
) -> Option<Response<Body>> {
    let (shared, plugin) = (&*connection.shared, &*connection.plugin);
    let rules = &shared.host.setup.rules;
    let target = Target {
        call: call.clone(),
        provider: connection.settings(),
        settings: shared.host.setup.config.settings(Some(call.type_name())),
        seed: RandomState::new().hash_one(()) as u32,
    };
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
}

impl Driver<'_> {
    async fn carry_out(&mut self, step: CallStep, target: &Target) -> Result<CallEvent, Cut> {
        let (shared, waiter) = (self.inquiry.shared, &self.waiter);
        Ok(match step {
            CallStep::Send => self.send(target).await?,
            CallStep::Ask(question, limit) => {
                CallEvent::Answered(Box::pin(self.ask(question, limit)).await?)
            }
            CallStep::ReadPlan => CallEvent::PlanRead((*lock(&shared.creates)).clone()),
            CallStep::Drain(command, blockers, limit) => {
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
            CallStep::Sleep(pause) => waiter.sleep(&pause).await.map(|()| CallEvent::Slept)?,
            CallStep::HoldBack(time) => waiter
                .wait(sleep(seconds(time)))
                .await
                .map(|()| CallEvent::Slept)?,
            CallStep::Finish(..) => CallEvent::Interrupted,
        })
    }

    async fn send(&mut self, target: &Target) -> Result<CallEvent, Cut> {
        let Inquiry {
            shared,
            provider,
            call,
            ..
        } = self.inquiry;
        if std::mem::replace(&mut self.was_sent, true) {
            // Another call may have crashed the provider, and then this one's last error is the truth.
            provider.is_alive().then_some(()).ok_or(Cut::Interrupted)?;
            self.waiter.wait(async {}).await?;
        }
        let position = provider.log.position();
        let Some(response) = self.latest.record(provider.send(call)).await else {
            self.note_failure(target, None);
            return Ok(CallEvent::Crashed);
        };
        let Some(reply) = response.message().and_then(|it| Reply::decode(call, it)) else {
            return Ok(CallEvent::Unreadable);
        };
        if !reply.errors.is_empty() {
            self.note_failure(target, Some(&reply));
            return Ok(CallEvent::Replied(
                reply,
                self.inquiry.sightings_since(position).await,
            ));
        }
        if let Some(object) = &reply.object {
            self.connection.note_secrets(call, || object.values());
            lock(&shared.watches).note(call, object, || (self.connection.origin(), target.clone()));
        }
        Ok(CallEvent::Replied(reply, Vec::new()))
    }

    /// From now on the call may be spoken of, so it needs a name, and its secrets must be known.
    fn note_failure(&mut self, target: &Target, reply: Option<&Reply>) {
        let Inquiry {
            shared,
            plugin,
            call,
            ..
        } = self.inquiry;
        let object = call.prior().or_else(|| reply?.object.clone());
        let subject = plugin.subject(call, object.and_then(|it| it.id()).as_deref());
        self.waiter.title = format!("{} {subject}", call.op());
        for values in [target.prior(), call.planned()] {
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
        let response = self.latest.last()?;
        let rewritten = rewrite.and_then(|it| it.apply(call, response.message()?));
        Some(
            rewritten
                .map_or(response, |it| Unary::of(&it))
                .into_response(),
        )
    }
}
