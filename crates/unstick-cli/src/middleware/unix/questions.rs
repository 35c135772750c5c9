//! Puts the machines' questions to a provider, and runs the user's commands.

use std::io::Write;

use serde_json::Value;
use unstick_apply::provider::{Answer, Question};
use unstick_core::config::Command;
use unstick_plugin::ledger::Signature;
use unstick_plugin::{Call, Reply};

use super::Shared;
use super::plugin::Plugin;
use super::provider::Provider;
use crate::process::{GLANCE, Output, Script};

/// A configured provider, and the call whose resource it is asked about.
pub struct Inquiry<'a> {
    pub shared: &'a Shared,
    pub plugin: &'a Plugin,
    pub provider: &'a Provider,
    pub call: &'a Call,
}

impl Inquiry<'_> {
    pub async fn ask(&self, question: Question) -> Answer {
        let signature = match &question {
            Question::Read(object) => Signature::of_values(
                self.call.type_name(),
                &[object.values(), self.call.planned()],
            ),
            _ => Signature::of(self.call),
        };
        let call = match question {
            Question::Import(id) => Some(self.call.to_import(&id)),
            Question::Read(object) => Some(self.call.to_read(&object)),
            Question::DataSource(name, arguments) => {
                let schema = self.plugin.schema.get();
                schema.and_then(|it| {
                    self.call
                        .to_data_source(it.blank_config(&name)?, &name, &arguments)
                })
            }
            Question::State(command, values) => {
                let printed = self.run(&command, &values, &[], Output::Answer).await;
                return printed.map_or(Answer::Missing, |it| {
                    Answer::Printed(String::from_utf8_lossy(&it).into_owned())
                });
            }
        };
        let Some(call) = call else {
            return Answer::Missing;
        };
        let ledger = self.provider.log.open(&call, signature).await;
        match self.provider.ask(&call).await {
            Some(reply) => Answer::Reply(reply, ledger.read().await),
            None => Answer::Missing,
        }
    }

    /// What the command printed, if it succeeded. Values reach it as environment variables only.
    pub async fn run(
        &self,
        command: &Command,
        values: &Value,
        blockers: &[String],
        output: Output,
    ) -> Option<Vec<u8>> {
        let (setup, type_name) = (&self.shared.host.setup, self.call.type_name());
        let attributes = values.as_object().into_iter().flatten();
        let public =
            attributes.filter(|(name, _)| *name == "id" || self.plugin.is_public(type_name, name));
        let environment = Command::environment(type_name, self.call.op(), public, blockers);
        let directory = setup.config.directory.as_ref().unwrap_or(&setup.dir);
        let mut script = Script::start(command, directory, environment, output, setup.mask.clone())
            .inspect_err(|error| drop(writeln!(std::io::stderr(), "unstick: {error:#}")))
            .ok()?;
        loop {
            tokio::time::sleep(GLANCE).await;
            if let Some(ending) = script.poll() {
                return ending;
            }
        }
    }
}

impl Provider {
    /// The reply to a call of unstick's own.
    pub async fn ask(&self, call: &Call) -> Option<Reply> {
        Reply::decode(call, self.send(call).await?.message()?)
    }
}
