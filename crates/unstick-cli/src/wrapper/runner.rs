//! Starts the engine, with the environment that keeps each run to the user's command.

use std::ffi::OsString;
use std::io::{self, BufReader, Read};
use std::process::Command;
use std::sync::Arc;

use anyhow::{Context, ensure};
use serde::de::DeserializeOwned;
use unstick_apply::engine::{Arguments, Run};
use unstick_apply::sequence::{Halt, RunOutput};
use unstick_core::Rules;

use super::inputs::InputCopies;
use super::relay::Relay;
use super::workdir::Workdir;
use crate::console::{Console, Stream};
use crate::engine::Engine;
use crate::mask::Mask;
use crate::middleware::Middleware;
use crate::process::{Audience, Signals};

pub struct Runner<'a> {
    pub engine: Engine,
    pub arguments: &'a Arguments,
    pub typed: Vec<OsString>,
    pub workdir: Workdir,
    pub inputs: InputCopies,
    pub signals: Signals,
    pub middleware: Option<Middleware>,
    pub console: Arc<Console>,
    pub mask: Arc<Mask>,
}

impl Runner<'_> {
    /// Why no further run may start, if none may.
    pub fn halt(&self) -> Option<Halt> {
        let closed = self.console.is_closed().then_some(Halt::OutputClosed);
        self.signals
            .interrupted()
            .then_some(Halt::Interrupted)
            .or(closed)
    }

    /// `words` is `None` for the user's own command line.
    fn command(&self, words: Option<Vec<String>>) -> Command {
        let mut command = self.engine.command();
        command.envs(self.inputs.environment.iter().cloned());
        if let Some(reattach) = self.middleware.as_ref().and_then(Middleware::reattach) {
            command.env("TF_REATTACH_PROVIDERS", reattach);
        }
        // Only where needed, since a provisioner's own Terraform would inherit it.
        let may_select = self.arguments.command == "init";
        if !may_select && self.workdir.selected_workspace() != self.workdir.workspace {
            command.env("TF_WORKSPACE", &self.workdir.workspace);
        }
        if words
            .as_ref()
            .and_then(|it| it.first())
            .is_some_and(|it| it == "plan")
        {
            // This leaves out the advice on how to apply the plan file.
            command.env("TF_IN_AUTOMATION", "1");
        }
        let Some(mut words) = words.or_else(|| self.arguments.rewritten()) else {
            command.args(&self.typed);
            return command;
        };
        let own = match words.first().map_or("", String::as_str) {
            "state" => "TF_CLI_ARGS_state_pull".to_owned(),
            name => format!("TF_CLI_ARGS_{name}"),
        };
        // What the user's command took from these is among the words already.
        command.env_remove("TF_CLI_ARGS").env_remove(&own);
        command.envs(self.arguments.take_private(&mut words).map(|it| (own, it)));
        let chdir = self.arguments.chdir.iter();
        command
            .args(chdir.map(|dir| format!("-chdir={dir}")))
            .args(words);
        command
    }

    /// Runs the engine once, passing on as much of its output as `run` says.
    pub fn run(
        &self,
        rules: &Rules,
        run: &Run,
        words: Option<Vec<String>>,
    ) -> anyhow::Result<RunOutput> {
        let relay = |stream, rewriter| Relay::new(&self.console, rules, stream, run.show, rewriter);
        let mut stderr = None;
        let ran = self.signals.run(
            self.command(words),
            Audience::User,
            |out| relay(Stream::Out, run.rewriter.clone()).drain(out),
            |err| stderr = Some(relay(Stream::Err, None).drain(err)),
        );
        let (code, stdout) = ran.context("cannot run the engine")?;
        self.console.end_waits();
        Ok(RunOutput {
            code,
            incidents: self
                .middleware
                .iter()
                .flat_map(Middleware::end_run)
                .collect(),
            ..stdout.join(stderr)
        })
    }

    /// Runs the engine for the JSON that it prints. OpenTofu lets variables into backends and
    /// module sources, and then needs them for any command.
    pub fn query<T: DeserializeOwned>(
        &self,
        command: [&str; 2],
        file: Option<String>,
    ) -> anyhow::Result<T> {
        let with = |flags: Vec<String>| {
            let words = command.into_iter().map(str::to_owned).chain(flags);
            self.query_once(words.chain(file.clone()).collect())
        };
        with(Vec::new()).or_else(|error| match self.arguments.variables() {
            flags if flags.is_empty() || !self.engine.is_tofu() => Err(error),
            flags => with(flags),
        })
    }

    fn query_once<T: DeserializeOwned>(&self, words: Vec<String>) -> anyhow::Result<T> {
        let mut complaint = Vec::new();
        let parse = |mut out: std::fs::File| {
            let value = serde_json::from_reader(BufReader::new(&mut out));
            let _ = io::copy(&mut out, &mut io::sink());
            value
        };
        let keep = |mut err: std::fs::File| drop(err.read_to_end(&mut complaint));
        let (code, value) =
            self.signals
                .run(self.command(Some(words)), Audience::Unstick, parse, keep)?;
        let complaint =
            anstream::adapter::strip_str(&String::from_utf8_lossy(&complaint)).to_string();
        let title = complaint
            .lines()
            .find_map(|line| Some(line.split_once("Error: ")?.1));
        ensure!(
            code == 0,
            "{}",
            self.mask
                .secrets()
                .hide(title.unwrap_or("the engine failed"))
        );
        // serde's own message can quote a value.
        value
            .ok()
            .context("the engine's answer is not what unstick expects")
    }
}
