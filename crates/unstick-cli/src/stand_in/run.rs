//! One run of the engine: its command line, and what it printed and did.

use std::io::{self, BufReader, Read};
use std::process::Command;

use anyhow::{Context, bail, ensure};
use serde::de::DeserializeOwned;
use unstick_apply::approval::Approval;
use unstick_apply::run::{Evidence, Fault, Progress, Retelling, RunError, State, is_abrupt_end};
use unstick_core::Op;

use super::console::{Console, Stream};
use super::providers::Providers;
use super::relay::{Relay, Show};
use super::session::Session;
use crate::middleware::Incident;
use crate::process::Audience;

/// One run of the engine, yet to be started.
#[derive(Clone)]
pub struct Run {
    /// The subcommand and its arguments; `None` for the command line as the user typed it.
    pub words: Option<Vec<String>>,
    pub show: Show,
    pub retelling: Option<Retelling>,
}

impl Run {
    pub const AS_TYPED: Self = Self {
        words: None,
        show: Show::All,
        retelling: None,
    };

    pub fn of(command: &str, arguments: impl IntoIterator<Item = String>, show: Show) -> Self {
        let words = [command.to_owned()].into_iter().chain(arguments).collect();
        Self {
            words: Some(words),
            show,
            retelling: None,
        }
    }
}

/// A run that has ended.
pub struct Ran {
    pub code: u8,
    /// It is a plan whose exit code says only that there are changes.
    pub has_changes: bool,
    pub progress: Progress,
    /// The provider calls whose failure reached the engine.
    pub incidents: Vec<Incident>,
    errors: Vec<RunError>,
    held: [(Stream, Vec<u8>); 2],
}

impl Ran {
    pub fn failed(&self) -> bool {
        self.code != 0 && !self.has_changes
    }

    /// Prints what was held back.
    pub fn release(&mut self, console: &Console) {
        for (stream, bytes) in &mut self.held {
            console.write(*stream, &std::mem::take(bytes));
        }
    }
}

impl Session<'_> {
    fn command(&self, words: Option<&[String]>) -> Command {
        let mut command = self.engine.command();
        if let Some(providers) = self.providers.as_ref().filter(|it| it.reattach() != "{}") {
            command.env("TF_REATTACH_PROVIDERS", providers.reattach());
        }
        // Only where needed, since a provisioner's own Terraform would inherit it.
        let may_select = self.arguments.command == "init";
        if !may_select && self.workdir.selected_workspace() != self.workdir.workspace {
            command.env("TF_WORKSPACE", &self.workdir.workspace);
        }
        let Some(words @ [name, ..]) = words else {
            command.args(&self.typed);
            return command;
        };
        let mut words = words.to_vec();
        let own = match name.as_str() {
            "state" => "TF_CLI_ARGS_state_pull".to_owned(),
            _ => format!("TF_CLI_ARGS_{name}"),
        };
        // What the user's command took from these is among the words already.
        command.env_remove("TF_CLI_ARGS").env_remove(&own);
        command.envs(self.arguments.take_private(&mut words).map(|it| (own, it)));
        let chdir = self.arguments.chdir.iter();
        command
            .args(chdir.map(|dir| format!("-chdir={dir}")))
            .args(words);
        if name == "plan" {
            // This leaves out the advice on how to apply the plan file.
            command.env("TF_IN_AUTOMATION", "1");
        }
        command
    }

    /// Runs the engine once.
    pub fn run(&mut self, run: &Run) -> anyhow::Result<Ran> {
        if let Some(why) = self.halted() {
            bail!(why);
        }
        let (console, rules) = (&*self.console, &self.setup.rules);
        let mut second = None;
        let (code, mut first) = self
            .signals
            .run(
                self.command(run.words.as_deref()),
                Audience::User,
                |out| {
                    Relay::new(console, rules, Stream::Out, run.show, run.retelling.clone())
                        .drain(out)
                },
                |err| {
                    second =
                        Some(Relay::new(console, rules, Stream::Err, run.show, None).drain(err))
                },
            )
            .context("cannot run the engine")?;
        self.console.end_waits();
        self.runs += 1;
        if is_abrupt_end(code) && !self.signals.interrupted() {
            self.engine_died = true;
            self.console.say("the engine died, so state may lack what it had made and may still be locked; nothing is retried");
        }
        let held = second.map(|it| first.join(it)).unwrap_or_default();
        let incidents = self.providers.iter().flat_map(Providers::take_incidents);
        let (healed, incidents): (Vec<_>, _) = incidents.partition(|it| it.healed);
        healed
            .iter()
            .for_each(|incident| self.journal.healed_in_flight(incident));
        self.journal.note_progress(&first.progress);
        let name = run
            .words
            .as_ref()
            .and_then(|it| it.first())
            .unwrap_or(&self.arguments.command);
        Ok(Ran {
            code,
            has_changes: name == "plan" && code == 2,
            progress: first.progress,
            incidents,
            errors: first.errors,
            held: [(Stream::Out, first.held), (Stream::Err, held)],
        })
    }

    /// Runs the engine for the JSON that it prints.
    pub fn query<T: DeserializeOwned>(&self, words: &[String]) -> anyhow::Result<T> {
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

    pub fn faults(
        &self,
        ran: &Ran,
        approval: Option<&Approval>,
        state: Option<&State>,
    ) -> Vec<Fault> {
        let calls: Vec<_> = ran.incidents.iter().map(|it| it.call.clone()).collect();
        let op = if self.arguments.command == "init" {
            Op::Init
        } else {
            Op::Read
        };
        let evidence = Evidence {
            errors: &ran.errors,
            calls: &calls,
            progress: &ran.progress,
            approval,
            state,
            op,
        };
        evidence.faults(&self.setup.rules)
    }
}
