//! One sending of one of Terraform's calls.

use std::time::Duration;

use tokio::time::{sleep, timeout};
use unstick_core::{Diagnosis, Effect, Op};
use unstick_plugin::{Call, Configuration, Facts, Method, Reply};

use super::eyes::Eyes;
use super::grpc::Answer;
use super::hold::{Cut, seconds, unless_stopped};
use super::lock;
use super::provider::Provider;
use super::proxy::Connection;
use super::salvage::Latest;

/// How long a look for a name may delay a create, or the news of its failure.
pub const LOOK: Duration = Duration::from_secs(10);

pub enum Attempt {
    Succeeded(Answer),
    /// gRPC itself failed, or the reply cannot be read. Terraform will say so.
    Unreadable(Answer),
    Failed(Box<Failed>),
}

pub struct Failed {
    /// `None` if the provider died.
    pub answer: Option<Answer>,
    pub reply: Reply,
    /// The text that was diagnosed.
    pub error: String,
    pub diagnosis: Diagnosis,
    pub cause: Option<String>,
    /// Whether a look just before this attempt found the name free.
    pub name_was_free: bool,
}

#[derive(Clone, Copy)]
pub struct Sender<'a> {
    pub connection: &'a Connection,
    pub provider: &'a Provider,
    pub call: &'a Call,
    pub latest: &'a Latest,
}

impl<'a> Sender<'a> {
    pub fn eyes(self) -> Eyes<'a> {
        let configuration = self.connection.configuration.get();
        Eyes {
            shared: &self.connection.shared,
            plugin: &self.connection.plugin,
            provider: self.provider,
            call: self.call,
            settings: configuration.map(Configuration::values).unwrap_or_default(),
        }
    }

    /// Sends the call, unless the user interrupts while it waits its turn.
    pub async fn attempt(self, look: bool) -> Result<Attempt, Cut> {
        let (shared, call) = (&self.connection.shared, self.call);
        self.wait_turn().await?;
        let look = look && call.op() == Op::Create && Facts::of(call.type_name()).look;
        let name_was_free = look
            && unless_stopped(
                shared,
                &self.connection.stopped,
                Box::pin(self.name_is_free()),
            )
            .await?;
        let position = self.provider.log.position();
        let Some(answer) = self.latest.record(self.provider.send(call)).await else {
            return Ok(self
                .failed(None, Reply::of_crash(), position, name_was_free)
                .await);
        };
        Ok(
            match answer.message().and_then(|message| call.reply(message)) {
                None => Attempt::Unreadable(answer),
                Some(reply) if reply.errors.is_empty() => {
                    lock(&shared.slots).note_success(call.op(), shared.now());
                    if let Some(object) = &reply.object {
                        self.connection.note_secrets(call, || object.values());
                    }
                    shared.watches.note(self.connection, call, reply.object);
                    Attempt::Succeeded(answer)
                }
                Some(reply) => {
                    self.failed(Some(answer), reply, position, name_was_free)
                        .await
                }
            },
        )
    }

    /// Holds back while a sibling is throttled. Planning and configuring seldom call the cloud.
    async fn wait_turn(self) -> Result<(), Cut> {
        let Connection {
            shared,
            plugin,
            stopped,
            ..
        } = self.connection;
        let wait = match self.call.method {
            Method::Plan | Method::Configure => None,
            _ => lock(&plugin.pace).admit(shared.now(), f64::INFINITY),
        };
        if let Some(wait) = wait {
            unless_stopped(shared, stopped, sleep(seconds(wait))).await?;
        }
        Ok(())
    }

    async fn name_is_free(self) -> bool {
        let eyes = self.eyes();
        match eyes.import_id() {
            Some(id) => matches!(timeout(LOOK, eyes.find(&id)).await, Ok(Ok(None))),
            None => false,
        }
    }

    /// `position` is where the provider's log was before the call.
    async fn failed(
        self,
        answer: Option<Answer>,
        reply: Reply,
        position: usize,
        name_was_free: bool,
    ) -> Attempt {
        let cause = match (&Facts::of(self.call.type_name()).log, &reply.object) {
            (Some(probe), Some(object)) => {
                let sightings = self.provider.log.sightings_since(position).await;
                probe
                    .observe(&object.values(), &sightings)
                    .and_then(|seen| seen.message)
            }
            _ => None,
        };
        let rules = &self.connection.shared.setup.rules;
        let (error, mut diagnosis) = reply.verdict(rules, self.call.op(), cause.as_deref());
        if answer.is_none() {
            diagnosis.effect = Effect::MayHaveHappened;
        }
        Attempt::Failed(Box::new(Failed {
            answer,
            reply,
            error,
            diagnosis,
            cause,
            name_was_free,
        }))
    }
}
