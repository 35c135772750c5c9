//! Drives the [`Sequence`] of one command.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Instant;
use std::{env, thread};

use anyhow::{Context, bail};
use unstick_apply::engine::{Arguments, PlanSlot, Run, RunKind, Sources};
use unstick_apply::provider::{Recovered, Scheduler};
use unstick_apply::sequence::{
    Invocation, Notice, RunEvent, RunOutput, RunStep, Sequence, Summary,
};
use unstick_apply::unverified::{Note, Notes, StateLocation};
use unstick_core::config::Command;

use super::inputs::InputCopies;
use super::plan_file::PlanArchive;
use super::plans::Plans;
use super::report::{ReportWriter, RunReport};
use super::runner::Runner;
use super::workdir::Workdir;
use super::{notes, question, secrets};
use crate::console::{Console, Stream, printable};
use crate::engine::Engine;
use crate::mask::Mask;
use crate::middleware::{self, Middleware, OutlineReader};
use crate::process::{GLANCE, Output, Script, Signals};
use unstick_fs::LoadedConfig;

pub struct Session<'a> {
    runner: Runner<'a>,
    setup: &'a LoadedConfig,
    sources: Sources,
    /// There are none for a command that goes to the engine in one piece.
    plans: Option<Plans>,
    /// Why calls are not healed in flight, if they are not.
    not_attached: Option<String>,
    started: Instant,
}

impl<'a> Session<'a> {
    pub fn new(
        engine: Engine,
        setup: &'a LoadedConfig,
        arguments: &'a Arguments,
        workdir: Workdir,
        inputs: InputCopies,
        typed: Vec<OsString>,
    ) -> anyhow::Result<Self> {
        let mask = Arc::new(Mask::default());
        let runner = Runner {
            signals: Signals::catch().context("cannot catch signals")?,
            console: Console::start(mask.clone()),
            middleware: None,
            engine,
            arguments,
            typed,
            workdir,
            inputs,
            mask,
        };
        Ok(Self {
            runner,
            setup,
            sources: Sources::default(),
            plans: None,
            not_attached: None,
            started: Instant::now(),
        })
    }

    /// Takes the command to its exit code, and says what was healed and what was not.
    pub fn run(mut self, reporter: ReportWriter) -> u8 {
        let (code, mut summary) = match self.prepare() {
            Ok(invocation) => self.drive(invocation),
            Err(error) => {
                self.runner.console.say(&format!("{error:#}"));
                (1, Summary::default())
            }
        };
        self.runner.signals.set_hook(None);
        if let Some(middleware) = self.runner.middleware.take() {
            middleware.shutdown();
        }
        let Runner {
            console,
            mask,
            arguments,
            ..
        } = &self.runner;
        console.end_waits();
        if !summary.is_empty() {
            summary.hide(&mask.secrets());
        }
        let report = RunReport::new(
            &arguments.command,
            code,
            self.now(),
            self.not_attached.clone(),
            summary,
        );
        console.write(Stream::Err, report.to_text().as_bytes());
        if let Err(error) = reporter.write(&report) {
            console.say(&format!("{error:#}"));
        }
        code
    }

    fn now(&self) -> f64 {
        self.started.elapsed().as_secs_f64()
    }

    fn notes_path(&self) -> PathBuf {
        self.runner.workdir.data_dir.join(Notes::FILE)
    }

    /// Reads what the sequence needs to know, and attaches to the providers.
    fn prepare(&mut self) -> anyhow::Result<Invocation<'a>> {
        let (workdir, arguments) = (&self.runner.workdir, self.runner.arguments);
        let is_init = arguments.command == "init";
        if !is_init {
            self.sources = workdir.sources();
        }
        let saved = arguments.saved_plan().map(|it| workdir.dir.join(it));
        if let Some(mut plan) = saved.as_deref().and_then(|it| PlanArchive::open(it).ok()) {
            // The engine reports a damaged plan better than unstick could.
            let _ = plan.add_sources(&mut self.sources);
        }
        if !self.sources.ephemeral.is_empty() {
            for text in workdir.variable_files(arguments) {
                self.sources.add_variable_file(&text);
            }
        }
        let text = |it: OsString| it.to_string_lossy().into_owned();
        let environment = env::vars_os().map(|(name, value)| (text(name), text(value)));
        let mut invocation = Invocation {
            rules: &self.setup.rules,
            config: &self.setup.config,
            arguments,
            sources: self.sources.clone(),
            environment: environment.filter(|it| it.0.starts_with("TF_")).collect(),
            is_tofu: self.runner.engine.is_tofu(),
            has_local_backend: workdir.has_local_backend(),
            place: StateLocation::new(&workdir.workspace, &workdir.backend_record(), arguments),
            plan_version: saved.as_deref().and_then(engine_version),
            directory: workdir.inspect(arguments),
            single_use_input: workdir.single_use_input(arguments).filter(|_| !is_init),
            notes: Notes::default(),
            notes_path: self.notes_path().display().to_string(),
            seed: std::process::id(),
        };
        if invocation.applies() {
            invocation.notes = notes::load(&self.notes_path())?;
        }
        if invocation.applies() && invocation.why_one_piece().is_none() {
            let plans = self.plans.insert(Plans::new(&invocation, workdir)?);
            secrets::learn_plan(
                &self.runner.mask,
                &self.sources,
                &plans.path(PlanSlot::Approved),
            );
        }
        if !is_init {
            secrets::learn_inputs(&self.runner, &self.sources);
            self.not_attached = self.attach(invocation.scheduler(), false).err();
        }
        Ok(invocation)
    }

    /// Puts the middleware between the engine and its providers, or says why that is not safe.
    fn attach(&mut self, scheduler: Scheduler, only_plans: bool) -> Result<(), String> {
        let runner = &mut self.runner;
        let why_not = runner
            .workdir
            .why_not_attached(&self.sources, &runner.inputs, only_plans);
        why_not.map_or(Ok(()), Err)?;
        let setup = middleware::MiddlewareSetup {
            dir: runner.workdir.dir.clone(),
            data_dir: runner.workdir.data_dir.clone(),
            rules: self.setup.rules.clone(),
            config: self.setup.config.clone(),
            mask: runner.mask.clone(),
            console: runner.console.clone(),
        };
        let middleware =
            Middleware::start(setup, scheduler).map_err(|error| format!("{error:#}"))?;
        runner.signals.set_hook(Some(middleware.interrupter()));
        runner.middleware = Some(middleware);
        Ok(())
    }

    fn drive(&mut self, invocation: Invocation<'a>) -> (u8, Summary) {
        let (mut sequence, mut step) = Sequence::start(invocation, self.now());
        loop {
            let notices = sequence.take_notices().into_iter();
            let heeded = notices.map(|it| self.heed(it)).fold(Ok(()), Result::and);
            if let Err(error) = heeded {
                self.runner.console.say(&format!("{error:#}"));
                step = RunStep::Exit(1);
            }
            if let RunStep::Exit(code) = step {
                return (code, sequence.into_summary());
            }
            let event = self
                .carry_out(step)
                .unwrap_or_else(|error| RunEvent::Failed(format!("{error:#}")));
            self.runner.console.end_waits();
            step = sequence.advance(self.now(), self.runner.halt(), event);
        }
    }

    fn heed(&self, notice: Notice) -> anyhow::Result<()> {
        let Runner { console, mask, .. } = &self.runner;
        match notice {
            Notice::Say(text) => console.say(&text),
            Notice::Quote(text) => {
                let hidden = mask.secrets().hide(&text);
                console.say(&printable(&hidden));
            }
            Notice::Show(held) => {
                console.write(Stream::Out, &held.stdout);
                console.write(Stream::Err, &held.stderr);
            }
            Notice::SaveNotes(notes) => notes::save(&self.notes_path(), &notes)?,
        }
        Ok(())
    }

    fn carry_out(&mut self, step: RunStep) -> anyhow::Result<RunEvent> {
        let runner = &self.runner;
        Ok(match step {
            RunStep::Run(run) => RunEvent::Ran(Box::new(self.run_engine(&run)?)),
            RunStep::Confirm => RunEvent::Confirmed(question::ask(runner)),
            RunStep::Inspect => RunEvent::Inspected(runner.workdir.inspect(runner.arguments)),
            RunStep::ReadPlan(slot) => {
                let plans = self.plans.as_mut().context("there is no plan")?;
                let show = |path| runner.query(["show", "-json"], Some(path));
                let (plan, basis) = plans.read(slot, runner.arguments, &runner.workdir, show)?;
                if slot == PlanSlot::Approved {
                    self.runner.workdir.workspace.clone_from(&basis.workspace);
                }
                RunEvent::PlanRead(Box::new((plan, basis)))
            }
            RunStep::ReadState => RunEvent::StateRead(
                runner
                    .query(["state", "pull"], None)
                    .context("the state cannot be read")?,
            ),
            RunStep::Recover(incidents) => RunEvent::Recovered(
                runner
                    .middleware
                    .iter()
                    .flat_map(|it| it.recover(&incidents))
                    .collect(),
            ),
            RunStep::Verify(notes) => {
                RunEvent::Verified(notes.iter().map(|it| self.verify(it)).collect())
            }
            RunStep::Drain(command, environment, limit) => {
                self.drain(&command, environment, limit)?
            }
            RunStep::Sleep(title, pause) => {
                runner.console.pause(0, &title, &pause, None);
                runner.signals.sleep(pause.seconds);
                RunEvent::Done
            }
            RunStep::Exit(_) => RunEvent::Done,
        })
    }

    fn run_engine(&mut self, run: &Run) -> anyhow::Result<RunOutput> {
        if run.attaches_alone() && self.runner.middleware.is_none() {
            // If it cannot, the notes stay unverified for that reason.
            let _ = self.attach(Scheduler::default(), true);
        }
        let Runner {
            arguments,
            workdir,
            engine,
            middleware,
            mask,
            ..
        } = &self.runner;
        let words = self
            .plans
            .as_mut()
            .map(|it| it.prepare(run, arguments, workdir, engine.is_tofu()));
        let path = |slot: Option<PlanSlot>| Some(self.plans.as_ref()?.path(slot?));
        if let Some(middleware) = middleware {
            let saved = arguments.saved_plan().map(|it| workdir.dir.join(it));
            let reader = plan_reader(path(run.applies()).or(saved), arguments.destroys());
            middleware.begin_run(reader, &run.watch, run.kind == RunKind::Plan);
        }
        let mut output = self
            .runner
            .run(&self.setup.rules, run, words.transpose()?.flatten())?;
        if let Some(written) = path(run.writes()) {
            output.plan_version = engine_version(&written);
            if run.kind == RunKind::Plan {
                secrets::learn_plan(mask, &self.sources, &written);
            }
        }
        Ok(output)
    }

    fn verify(&self, note: &Note) -> Option<Recovered> {
        match &self.runner.middleware {
            Some(middleware) => middleware.verify(note),
            None => Some(Recovered::Unverified("no provider is attached".to_owned())),
        }
    }

    fn drain(
        &self,
        command: &Command,
        environment: BTreeMap<String, String>,
        limit: f64,
    ) -> anyhow::Result<RunEvent> {
        let directory = self
            .setup
            .config
            .directory
            .as_ref()
            .unwrap_or(&self.runner.workdir.dir);
        let mut script = Script::start(
            command,
            directory,
            environment,
            Output::Shown,
            self.runner.mask.clone(),
        )?;
        let deadline = self.now() + limit;
        while self.runner.halt().is_none() && self.now() < deadline {
            if let Some(ending) = script.poll() {
                return ending
                    .map(|_| RunEvent::Done)
                    .context("the drain command failed");
            }
            thread::sleep(GLANCE);
        }
        bail!("the drain command did not finish in time")
    }
}

fn engine_version(plan: &Path) -> Option<String> {
    Some(
        PlanArchive::open(plan)
            .ok()?
            .header()
            .ok()?
            .engine_version()
            .to_owned(),
    )
}

fn plan_reader(plan: Option<PathBuf>, destroys: bool) -> OutlineReader {
    Box::new(
        move || match plan.and_then(|it| PlanArchive::open(&it).ok()) {
            Some(mut plan) => plan.outline().map(Arc::new),
            None => destroys.then(Arc::default),
        },
    )
}
