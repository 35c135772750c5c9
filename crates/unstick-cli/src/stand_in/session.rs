//! One command, and the runs of the engine that it takes.

use std::ffi::OsString;
use std::sync::Arc;
use std::time::Instant;

use anyhow::{Context, ensure};
use unstick_apply::run::{Arguments, Fault, Leeway, Planner, Retry, Sources};

use super::console::{Console, Stream};
use super::journal::{self, Journal};
use super::providers::Providers;
use super::relay::Show;
use super::report::{Report, Reporter};
use super::run::{Ran, Run};
use super::secrets;
use super::workdir::Workdir;
use crate::engine::Engine;
use crate::mask::Mask;
use crate::middleware::Incident;
use crate::process::{INTERRUPTED, Signals};
use crate::setup::Setup;

const DEFAULT_PARALLELISM: usize = 10;
/// For a run that changes state: after any other error, it is not the same run that can follow.
pub const LOCK_ONLY: Leeway = Leeway::LockOnly("it needs a new plan");

pub struct Session<'a> {
    pub engine: Engine,
    pub setup: &'a Setup,
    pub arguments: &'a Arguments,
    pub workdir: Workdir,
    pub console: Arc<Console>,
    pub mask: Arc<Mask>,
    pub signals: Signals,
    pub providers: Option<Providers>,
    pub journal: Journal,
    pub typed: Vec<OsString>,
    pub runs: u32,
    pub engine_died: bool,
    started: Instant,
}

impl<'a> Session<'a> {
    pub fn start(
        engine: Engine,
        setup: &'a Setup,
        arguments: &'a Arguments,
        workdir: Workdir,
        typed: Vec<OsString>,
    ) -> anyhow::Result<Self> {
        let product = if engine.is_tofu() {
            "tofu"
        } else {
            "terraform"
        };
        let mask = Arc::new(Mask::default());
        Ok(Self {
            journal: Journal::new(product, arguments.chdir.as_deref()),
            signals: Signals::catch().context("cannot catch signals")?,
            console: Console::start(Arc::clone(&mask)),
            mask,
            providers: None,
            started: Instant::now(),
            runs: 0,
            engine_died: false,
            engine,
            setup,
            arguments,
            workdir,
            typed,
        })
    }

    /// Puts the middleware between the engine and its providers, where that is safe.
    /// `may_plan_again` says whether a failed run can be followed by a new plan.
    pub fn attach(&mut self, sources: &Sources, may_plan_again: bool) {
        secrets::learn_inputs(self, sources);
        // Only Terraform's local backend writes state after every step.
        let saves_late = self.engine.is_tofu() || !self.workdir.has_local_backend();
        // A run is ended for no other reason than to save only if the next plan should be the same.
        let saves_late = saves_late && may_plan_again && !sources.changes_by_itself;
        let parallelism = self
            .arguments
            .values("parallelism")
            .last()
            .and_then(|it| it.parse().ok());
        // A call that gives up its slot is sent again only by a new plan.
        let parallelism = if may_plan_again {
            parallelism.unwrap_or(DEFAULT_PARALLELISM)
        } else {
            usize::MAX
        };
        let started = match self.workdir.bar_to_attaching(sources) {
            Some(bar) => Err(anyhow::anyhow!(bar)),
            None => Providers::start(self, parallelism, saves_late),
        };
        match started {
            Ok(providers) => self.providers = Some(providers),
            Err(why) => self.journal.not_attached = Some(format!("{why:#}")),
        }
    }

    pub fn now(&self) -> f64 {
        self.started.elapsed().as_secs_f64()
    }

    pub fn planner(&self) -> Planner<'a> {
        Planner::new(&self.setup.rules, &self.setup.config, std::process::id())
    }

    /// Why no further run may start, if none may.
    pub fn halted(&self) -> Option<&'static str> {
        let closed = self.console.is_closed().then_some("the output was closed");
        self.signals
            .interrupted()
            .then_some(INTERRUPTED)
            .or(self.engine_died.then_some("the engine died"))
            .or(closed)
    }

    /// Runs `run`, and again for as long as `leeway` allows. The faults are those of the last
    /// run; the caller records them, or goes on to heal them another way.
    pub fn repeat(&mut self, run: &Run, leeway: Leeway) -> anyhow::Result<(Ran, Vec<Fault>)> {
        let mut planner = self.planner();
        let (asked, mut run) = (run.show, run.clone());
        let mut retried = Vec::new();
        let saved = self.saved_plan_digest(&run);
        loop {
            let mut ran = self.run(&run)?;
            let mut faults = if ran.failed() {
                self.faults(&ran, None, None)
            } else {
                Vec::new()
            };
            // Whoever gives -lock-timeout has said how long to wait for the lock.
            let waited = self.arguments.values("lock-timeout").next().is_some()
                && faults.iter().any(Fault::is_lock);
            if waited {
                faults.iter_mut().for_each(|fault| {
                    fault.stop = Some("the time given by -lock-timeout has passed".to_owned())
                });
            }
            let go_on =
                !waited && self.halted().is_none() && planner.triage(&mut faults, leeway).is_some();
            let retry = go_on
                .then(|| planner.pace(&mut faults, self.now()))
                .flatten();
            if !faults.iter().any(Fault::is_lock) && (!ran.failed() || !ran.progress.is_empty()) {
                self.journal.healed(&retried);
            }
            let Some(retry) = retry else {
                if asked == Show::All || (asked == Show::Nothing && ran.failed()) {
                    ran.release(&self.console);
                }
                return Ok((ran, faults));
            };
            retried.extend(self.journal.retrying(&faults, &ran.incidents));
            self.wait(&retry, &faults, &ran.incidents);
            ensure!(
                self.arguments.command == "init" || !self.workdir.backend_changed(),
                "the backend was changed while unstick waited, so the command is not run again"
            );
            ensure!(
                saved == self.saved_plan_digest(&run),
                "the saved plan was changed while unstick waited, so it is not applied"
            );
            if run.show == Show::All {
                run.show = Show::UntilError;
                run.retelling.get_or_insert_default().opened = true;
            }
        }
    }

    fn saved_plan_digest(&self, run: &Run) -> Option<Vec<u8>> {
        let path = self.arguments.saved_plan().filter(|_| run.words.is_none());
        path.map(|path| self.workdir.digest(path.as_ref()))
    }

    pub fn wait(&self, retry: &Retry, faults: &[Fault], incidents: &[Incident]) {
        if let Some((index, pause)) = &retry.pause
            && let Some(fault) = faults.get(*index)
        {
            let mut pause = pause.clone();
            if fault.is_lock() {
                "its holder to release it".clone_into(&mut pause.reason);
            }
            self.console
                .pause(0, &journal::title(fault, incidents), &pause);
            self.signals.sleep(pause.seconds);
            self.console.end_waits();
        }
    }

    /// Runs the user's own command line to its end.
    pub fn run_as_typed(&mut self, leeway: Leeway) -> anyhow::Result<u8> {
        let (ran, faults) = self.repeat(&Run::AS_TYPED, leeway)?;
        Ok(self.give_up(&ran, &faults))
    }

    /// Records the faults of the last run as not healed, and returns its exit code.
    pub fn give_up(&mut self, ran: &Ran, faults: &[Fault]) -> u8 {
        let sources = ran.failed().then(|| self.workdir.sources());
        let deferred = sources
            .unwrap_or_default()
            .deferred_credentials(&ran.progress);
        self.journal.failed(faults, &ran.incidents, self.halted());
        for fault in faults.iter().filter(|it| it.is_unauthorized_read()) {
            self.journal.deferred(fault, &ran.incidents, &deferred);
        }
        ran.code
    }

    /// Stops the providers, and says what was healed and what was not.
    pub fn finish(mut self, reporter: Reporter, code: u8) {
        if let Some(providers) = self.providers.take() {
            providers.shutdown(&self.signals);
        }
        self.console.end_waits();
        let seconds = self.now();
        if !self.journal.is_empty() {
            self.journal.hide(&self.mask.secrets());
        }
        let report = Report::new(
            &self.arguments.command,
            code,
            seconds,
            self.runs,
            self.journal,
        );
        self.console.write(Stream::Err, report.to_text().as_bytes());
        if let Err(error) = reporter.write(&report) {
            self.console.say(&format!("{error:#}"));
        }
    }
}
