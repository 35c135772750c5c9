//! Runs the engine, and runs it again in just the same way for as long as that is safe and may help.

use std::sync::Arc;

use super::context::{Context, Flow, Next, UNEXPECTED};
use super::fault::{Fault, RunEvidence};
use super::planner::{Planner, RetryScope};
use super::protocol::{Halt, HeldOutput, RunEvent, RunOutput, RunStep};
use crate::engine::{PlanSlot, Run, RunError, RunKind, RunProgress, Show, State};
use crate::provider::Incident;
use unstick_core::Op;

/// The exit code of an engine that has panicked. A shell's for a signal are above 128.
const PANIC: u8 = 11;
/// For a run that changes state: after any other error, it is not the same run that can follow.
const NEEDS_A_PLAN: &str = "it needs a new plan";

/// The last run of a [`Repeat`].
#[derive(Default)]
pub(super) struct Ended {
    pub code: u8,
    /// Whether it is a plan whose exit code says only that there are changes.
    pub has_changes: bool,
    /// Whether it was to apply a new plan, but did not get the lock. That plan is not kept through
    /// the wait, since what it would delete could be replaced meanwhile.
    pub needs_fresh_plan: bool,
    pub progress: RunProgress,
    pub held: HeldOutput,
    pub faults: Vec<Fault>,
    errors: Vec<RunError>,
    /// The provider calls whose failure reached the engine.
    incidents: Vec<Arc<Incident>>,
}

impl Ended {
    pub fn failed(&self) -> bool {
        self.code != 0 && !self.has_changes
    }

    /// Works out the faults, which have more addresses once the approval and the state are known.
    pub fn find_faults(&mut self, context: &Context, state: Option<&State>) {
        let is_init = context.given.arguments.command == "init";
        let evidence = RunEvidence {
            errors: &self.errors,
            incidents: &self.incidents,
            progress: &self.progress,
            approval: context.approval.as_ref(),
            state,
            op: if is_init { Op::Init } else { Op::Read },
        };
        if self.failed() {
            self.faults = evidence.faults(context.given.rules);
        }
    }

    /// Records its faults as not healed.
    pub fn give_up(&self, context: &mut Context) {
        context
            .summary
            .failed(&self.faults, context.halt.map(Halt::as_str));
        let deferred = context.given.sources.deferred_credentials(&self.progress);
        for fault in self.faults.iter().filter(|it| it.is_unauthorized_read()) {
            context.summary.deferred(fault, &deferred);
        }
    }
}

pub(super) struct Repeat {
    run: Run,
    /// How much the first run was to show.
    asked: Show,
    /// Why the run is repeated only if it never got the state's lock, if that is so.
    lock_only: Option<String>,
    planner: Planner,
    /// The keys of the faults that it has been repeated for.
    retried: Vec<String>,
}

impl Repeat {
    pub fn start(context: &Context, run: Run) -> Result<(Box<Self>, RunStep), String> {
        context.check_halt()?;
        let given = &context.given;
        let lock_only = match run.kind {
            RunKind::AsTyped if given.applies() => {
                given.why_one_piece().or(Some(NEEDS_A_PLAN.to_owned()))
            }
            RunKind::AsTyped => given.why_one_plan(),
            RunKind::Apply(..) | RunKind::Untaint(_) | RunKind::Taint(_) => {
                Some(NEEDS_A_PLAN.to_owned())
            }
            _ => None,
        };
        let repeat = Self {
            asked: run.show,
            run: run.clone(),
            lock_only,
            planner: Planner::default(),
            retried: Vec::new(),
        };
        Ok((Box::new(repeat), RunStep::Run(run)))
    }

    /// A run that is repeated only for the lock, and whose errors are not shown.
    pub fn once(context: &Context, run: Run) -> Result<(Box<Self>, RunStep), String> {
        let (mut repeat, step) = Self::start(context, run)?;
        (repeat.asked, repeat.lock_only) = (Show::UntilError, Some(String::new()));
        Ok((repeat, step))
    }

    pub fn advance(&mut self, context: &mut Context, event: RunEvent) -> Flow<Ended> {
        match event {
            RunEvent::Ran(output) => Ok(self.on_ran(context, *output)),
            RunEvent::Done => Ok(Next::Step(RunStep::Inspect)),
            RunEvent::Inspected(directory) => {
                match self.run.kind {
                    _ if context.given.arguments.command == "init" => {}
                    RunKind::AsTyped | RunKind::Plan => context.check_inputs(&directory)?,
                    _ => context.check_unplanned(&directory)?,
                }
                context.check_halt()?;
                if self.run.show == Show::All {
                    self.run.show = Show::UntilError;
                    self.run.rewriter.get_or_insert_default().opened = true;
                }
                Ok(Next::Step(RunStep::Run(self.run.clone())))
            }
            RunEvent::Failed(why) => Err(why),
            _ => Err(UNEXPECTED.to_owned()),
        }
    }

    fn on_ran(&mut self, context: &mut Context, output: RunOutput) -> Next<Ended> {
        let mut ended = self.take_in(context, output);
        let has_lock_fault = ended.faults.iter().any(Fault::is_lock);
        if !has_lock_fault && (!ended.failed() || !ended.progress.is_empty()) {
            context.summary.healed(&self.retried);
        }
        ended.needs_fresh_plan = has_lock_fault && self.run.applies() == Some(PlanSlot::Next);
        let scope = self
            .lock_only
            .as_deref()
            .map_or(RetryScope::SameRun, RetryScope::LockOnly);
        let may_go_on = context.halt.is_none()
            && !ended.needs_fresh_plan
            && self
                .planner
                .triage(context, &mut ended.faults, scope)
                .is_some()
            && Self::may_start_again(context, &mut ended);
        let rerun = may_go_on.then(|| self.planner.pace(context, &mut ended.faults));
        let Some(rerun) = rerun.flatten() else {
            if self.asked == Show::All || (self.asked == Show::Nothing && ended.failed()) {
                context.show(&mut ended.held);
            }
            return Next::Done(ended);
        };
        self.retried.extend(context.summary.retrying(&ended.faults));
        Next::Step(rerun.sleep.unwrap_or(RunStep::Inspect))
    }

    fn take_in(&self, context: &mut Context, output: RunOutput) -> Ended {
        let code = match output.code {
            // Terraform reports a file of variables that it cannot read, and plans without it.
            0 | 2 if output.has_error && self.run.writes().is_some() => 1,
            code => code,
        };
        context.summary.runs += 1;
        if (code == PANIC || code > 128) && context.halt != Some(Halt::Interrupted) {
            context.halt = Some(Halt::EngineDied);
            context.say("the engine died, so state may lack what it had made and may still be locked; nothing is retried");
        }
        if matches!(self.run.kind, RunKind::Plan | RunKind::PlanAgain { .. }) {
            context.given.plan_version = output.plan_version;
        }
        let (healed, failed): (Vec<_>, _) =
            output.incidents.into_iter().partition(Incident::is_healed);
        healed
            .iter()
            .for_each(|it| context.summary.healed_in_flight(it));
        context.summary.note_progress(&output.progress);
        let plans = match self.run.kind {
            RunKind::AsTyped => context.given.arguments.command == "plan",
            _ => self.run.kind == RunKind::Plan,
        };
        let mut ended = Ended {
            code,
            has_changes: plans && code == 2,
            needs_fresh_plan: false,
            progress: output.progress,
            held: output.held,
            faults: Vec::new(),
            errors: output.errors,
            incidents: failed.into_iter().map(Arc::new).collect(),
        };
        ended.find_faults(context, None);
        ended
    }

    /// Whether another run would have the same inputs, and is wanted.
    fn may_start_again(context: &Context, ended: &mut Ended) -> bool {
        let given = &context.given;
        let has_waited = given.arguments.values("lock-timeout").next().is_some();
        let why = if has_waited && ended.faults.iter().any(Fault::is_lock) {
            "the time given by -lock-timeout has passed".to_owned()
        } else if ended.progress.has_prompted() {
            "the engine asked for a value, and unstick cannot give the same answer to another run"
                .to_owned()
        } else if let Some(name) = &given.single_use_input {
            format!("{name} can be read only once")
        } else {
            return true;
        };
        ended
            .faults
            .iter_mut()
            .for_each(|it| it.stop = Some(why.clone()));
        false
    }
}
