//! The user's `state` and `drain` commands. Values reach them as environment variables only.

use std::io::Write;

use serde_json::Value;
use unstick_core::config::Command;
use unstick_core::operation::Observation;

use super::eyes::Eyes;
use crate::process::{GLANCE, Output, Script};

impl Eyes<'_> {
    pub async fn run_state(&self, command: &Command, values: &Value) -> Option<Observation> {
        let answer = self.run(command, values, &[], Output::Answer).await?;
        Command::state_in(&String::from_utf8_lossy(&answer))
    }

    /// Whether the command succeeded.
    pub async fn run_drain(&self, command: &Command, values: &Value, blockers: &[String]) -> bool {
        let ending = self.run(command, values, blockers, Output::Shown).await;
        ending.is_some()
    }

    async fn run(
        &self,
        command: &Command,
        values: &Value,
        blockers: &[String],
        output: Output,
    ) -> Option<Vec<u8>> {
        let (setup, type_name) = (&self.shared.setup, self.call.type_name());
        let attributes = values.as_object().into_iter().flatten();
        let public =
            attributes.filter(|(name, _)| *name == "id" || self.plugin.is_public(type_name, name));
        let op = self.call.op();
        let environment = Command::environment(type_name, op, public, blockers);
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
