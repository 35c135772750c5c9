//! From the user's command to its exit code.

use std::collections::{BTreeMap, BTreeSet};

use unstick_core::{Effect, Kind, Op};
use unstick_hcl::version::stays_below;

use super::context::{Context, Next, UNEXPECTED};
use super::fault::Fault;
use super::healing::Healing;
use super::planner::{Planner, rule_out};
use super::protocol::{Halt, Invocation, Notice, RunEvent, RunStep};
use super::repeat::{Ended, Repeat};
use super::summary::Summary;
use super::updates;
use crate::approval::Approval;
use crate::engine::{OutputRewriter, PlanSlot, Run, RunKind, Show, Tally, type_at};
use crate::provider::has_states;

/// How often a bare command starts over because another run wrote the state after its plan.
const MAX_STARTS: u32 = 5;

/// What the driver is doing.
enum CommandStage {
    /// Running a command that is not split into a plan and its apply.
    InOnePiece(Box<Repeat>),
    Planning(Box<Repeat>),
    Confirming,
    Applying(Box<Repeat>, Applied),
    /// Looking at the directory before a plan that has gone stale is made again.
    Restarting,
    ReadingApproval(Box<Ended>),
    Healing(Box<Healing>),
    /// Undoing an untaint, after healing has stopped for this reason.
    Tainting(Box<Repeat>, Box<Healing>, Option<String>),
    /// Refreshing the resources whose earlier updates are unverified.
    Refreshing(Box<Repeat>),
    /// Verifying those, and whether the refresh saw everything.
    Verifying(bool),
    Over,
}

/// Which plan an apply is of.
#[derive(Clone, Copy)]
struct Applied {
    slot: PlanSlot,
    /// Whether it was left without the user's variable flags, which the engine may turn out to need.
    lacks_flags: bool,
}

type Transition = Result<(CommandStage, RunStep), String>;

/// One command, from its first run of the engine to its exit code.
///
/// After [`start`](Self::start) and each [`advance`](Self::advance), the driver deals with the
/// [`notices`](Self::take_notices), and then carries out the step.
pub struct Sequence<'a> {
    context: Context<'a>,
    stage: CommandStage,
    planner: Planner,
    /// How many more times the first plan may be made again.
    starts_left: u32,
    /// The faults of the earlier applies, whose errors the user has seen.
    seen: BTreeSet<(String, Kind)>,
}

fn exit(code: u8) -> Transition {
    Ok((CommandStage::Over, RunStep::Exit(code)))
}

impl<'a> Sequence<'a> {
    /// The machine for a command, and its first step.
    pub fn start(given: Invocation<'a>, now: f64) -> (Self, RunStep) {
        let mut sequence = Self {
            context: Context {
                summary: Summary::new(given.is_tofu, given.arguments.chdir.as_deref()),
                given,
                now,
                halt: None,
                notices: Vec::new(),
                approval: None,
                earlier: Tally::default(),
                imports: BTreeMap::new(),
            },
            stage: CommandStage::Over,
            planner: Planner::default(),
            starts_left: MAX_STARTS - 1,
            seen: BTreeSet::new(),
        };
        let transition = sequence.begin();
        let step = sequence.enter(transition);
        (sequence, step)
    }

    /// The step that follows from `event`, which answers the previous step.
    pub fn advance(&mut self, now: f64, halt: Option<Halt>, event: RunEvent) -> RunStep {
        self.context.now = now;
        self.context.halt = halt.or(self.context.halt);
        let stage = std::mem::replace(&mut self.stage, CommandStage::Over);
        let transition = self.transition(stage, event);
        self.enter(transition)
    }

    /// What the driver must do before the step that it was last given.
    pub fn take_notices(&mut self) -> Vec<Notice> {
        std::mem::take(&mut self.context.notices)
    }

    /// What went wrong, and what became of it.
    pub fn into_summary(self) -> Summary {
        self.context.summary
    }

    fn enter(&mut self, transition: Transition) -> RunStep {
        let (stage, step) = transition.unwrap_or_else(|why| {
            self.context.say(&why);
            (CommandStage::Over, RunStep::Exit(1))
        });
        self.stage = stage;
        step
    }

    fn begin(&mut self) -> Transition {
        let context = &mut self.context;
        let mut run = Run::new(RunKind::AsTyped, Show::All);
        if context.given.applies() && context.given.directory.has_errored_state {
            context.say("errored.tfstate is here, so the stored state may lack what an earlier run made; push it with `state push` if nobody has, then remove it");
        }
        if !context.given.applies() || context.given.why_one_piece().is_some() {
            run.watch = watched(context);
            let (run, step) = Repeat::start(context, run)?;
            return Ok((CommandStage::InOnePiece(run), step));
        }
        if context.given.arguments.saved_plan().is_none() {
            return self.plan(None);
        }
        let (run, step) = Repeat::start(context, run)?;
        self.starts_left = 0;
        let applied = Applied {
            slot: PlanSlot::Approved,
            lacks_flags: false,
        };
        Ok((CommandStage::Applying(run, applied), step))
    }

    fn transition(&mut self, stage: CommandStage, event: RunEvent) -> Transition {
        let context = &mut self.context;
        match (stage, event) {
            (CommandStage::InOnePiece(mut run), event) => match run.advance(context, event)? {
                Next::Step(step) => Ok((CommandStage::InOnePiece(run), step)),
                Next::Done(ended) => self.on_one_piece_ended(&ended),
            },
            (CommandStage::Planning(mut run), event) => match run.advance(context, event)? {
                Next::Step(step) => Ok((CommandStage::Planning(run), step)),
                Next::Done(planned) => self.on_planned(&planned),
            },
            (CommandStage::Confirming, RunEvent::Confirmed(true)) => {
                Ok((CommandStage::Confirming, RunStep::Inspect))
            }
            (CommandStage::Confirming, RunEvent::Inspected(directory)) => {
                context.check_unplanned(&directory)?;
                self.apply(PlanSlot::Approved, false)
            }
            (CommandStage::Confirming, RunEvent::Confirmed(false)) => exit(1),
            (CommandStage::Applying(mut run, applied), event) => {
                match run.advance(context, event)? {
                    Next::Step(step) => Ok((CommandStage::Applying(run, applied), step)),
                    Next::Done(ended) => self.on_applied(ended, applied),
                }
            }
            (CommandStage::Restarting, RunEvent::Inspected(directory)) => {
                context.check_inputs(&directory)?;
                context
                    .say("another run changed the state after this plan was made; planning again");
                self.plan(Some(OutputRewriter {
                    opened: true,
                    ..OutputRewriter::default()
                }))
            }
            (CommandStage::ReadingApproval(mut ended), RunEvent::PlanRead(read)) => {
                let (plan, basis) = *read;
                context.approval = Some(Approval::new(plan, basis));
                // A plan that the engine never began may be older than the notes.
                if !ended.failed() || !ended.progress.is_empty() {
                    updates::note_approval(context);
                }
                ended.find_faults(context, None);
                self.review(*ended, None)
            }
            (CommandStage::ReadingApproval(ended), RunEvent::Failed(why)) => self.review(
                *ended,
                Some(format!("the approved plan cannot be read: {why}")),
            ),
            (CommandStage::Healing(mut healing), event) => {
                match healing.advance(context, &mut self.planner, event) {
                    Ok(Next::Step(step)) => Ok((CommandStage::Healing(healing), step)),
                    Ok(Next::Done(true)) => {
                        self.seen.extend(keys(&healing.ended.faults));
                        self.apply(PlanSlot::Next, false)
                    }
                    ending => self.abandon(healing, ending.err()),
                }
            }
            (CommandStage::Tainting(mut run, healing, why), event) => {
                match run.advance(context, event)? {
                    Next::Step(step) => Ok((CommandStage::Tainting(run, healing, why), step)),
                    Next::Done(_) => self.abandon(healing, why),
                }
            }
            (CommandStage::Refreshing(mut run), event) => match run.advance(context, event)? {
                Next::Step(step) => Ok((CommandStage::Refreshing(run), step)),
                Next::Done(planned) if planned.failed() => Err(
                    "cannot check the resources whose earlier updates are unverified".to_owned(),
                ),
                Next::Done(_) => Ok((
                    CommandStage::Verifying(true),
                    RunStep::Verify(updates::open_notes(context)),
                )),
            },
            (CommandStage::Verifying(is_complete), RunEvent::Verified(answers)) => {
                exit(u8::from(!updates::conclude(context, answers, is_complete)))
            }
            (_, RunEvent::Failed(why)) => Err(why),
            _ => Err(UNEXPECTED.to_owned()),
        }
    }

    fn on_one_piece_ended(&mut self, ended: &Ended) -> Transition {
        let context = &mut self.context;
        ended.give_up(context);
        if !context.given.applies() {
            return exit(ended.code);
        }
        updates::note_apply(context, ended);
        let (arguments, notes) = (context.given.arguments, updates::open_notes(context));
        if ended.code != 0 || notes.is_empty() {
            return exit(ended.code);
        }
        Ok((
            CommandStage::Verifying(arguments.refreshes()),
            RunStep::Verify(notes),
        ))
    }

    fn plan(&mut self, rewriter: Option<OutputRewriter>) -> Transition {
        let run = Run {
            rewriter,
            ..Run::new(RunKind::Plan, Show::All)
        };
        let (run, step) = Repeat::start(&self.context, run)?;
        Ok((CommandStage::Planning(run), step))
    }

    fn on_planned(&mut self, planned: &Ended) -> Transition {
        if planned.failed() {
            planned.give_up(&mut self.context);
            return exit(planned.code);
        }
        if planned.progress.has_prompted() {
            // Another plan would take the next line of input for the value.
            self.starts_left = 0;
        }
        if planned.has_changes && !self.context.given.arguments.is_on("auto-approve") {
            return Ok((CommandStage::Confirming, RunStep::Confirm));
        }
        self.apply(PlanSlot::Approved, false)
    }

    /// Some engines refuse variable flags beside a plan. Others need them, if they overrode
    /// another source.
    fn needs_flags(&self) -> bool {
        let given = &self.context.given;
        // The key to an encrypted plan may come from a variable.
        let Some(version) = &given.plan_version else {
            return true;
        };
        // From 1.10, Terraform's complaint quotes both values, and 1.11 does so with sensitive ones.
        let would_quote = !given.is_tofu
            && !stays_below(version, "1.10")
            && given.environment.keys().any(|it| it.starts_with("TF_VAR_"));
        would_quote || !given.sources.ephemeral.is_empty()
    }

    fn apply(&mut self, slot: PlanSlot, with_flags: bool) -> Transition {
        let arguments = self.context.given.arguments;
        let lacks_flags = !(with_flags || arguments.variables().is_empty() || self.needs_flags());
        let shows_all = slot == PlanSlot::Approved && !lacks_flags;
        let show = if shows_all {
            Show::All
        } else {
            Show::UntilError
        };
        let run = Run {
            rewriter: Some(OutputRewriter {
                destroy: arguments.command == "destroy",
                opened: true,
                planned: true,
                earlier: self.context.earlier,
                ended: false,
            }),
            ..Run::new(RunKind::Apply(slot, !lacks_flags), show)
        };
        let (run, step) = Repeat::start(&self.context, run)?;
        Ok((
            CommandStage::Applying(run, Applied { slot, lacks_flags }),
            step,
        ))
    }

    fn on_applied(&mut self, mut ended: Ended, applied: Applied) -> Transition {
        let context = &mut self.context;
        if applied.lacks_flags && ended.faults.iter().any(Fault::is_variable_mismatch) {
            return self.apply(applied.slot, true);
        }
        // Errors that the user has just seen are shown again only if they end the command.
        if applied.slot == PlanSlot::Approved
            || !ended.failed()
            || !(ended.needs_fresh_plan || keys(&ended.faults).is_subset(&self.seen))
        {
            context.show(&mut ended.held);
        }
        // The engine's own apply holds the lock from its plan on, and would have met no such error.
        let is_stale = ended.faults.iter().any(Fault::is_stale_plan);
        if is_stale && applied.slot == PlanSlot::Approved && self.starts_left > 0 {
            self.starts_left -= 1;
            return Ok((CommandStage::Restarting, RunStep::Inspect));
        }
        let has_updates = !updates::open_notes(context).is_empty()
            || ended.faults.iter().any(|it| it.op == Op::Update);
        // A permanent error does not wait for the plan to be read.
        let needs_approval = has_updates || (ended.failed() && may_heal(context, &mut ended));
        if needs_approval && context.approval.is_none() && context.halt != Some(Halt::Interrupted) {
            return Ok((
                CommandStage::ReadingApproval(Box::new(ended)),
                RunStep::ReadPlan(PlanSlot::Approved),
            ));
        }
        self.review(ended, None)
    }

    /// Goes on from an apply, once the approval has been read. `unread` is why it could not be.
    fn review(&mut self, mut ended: Ended, unread: Option<String>) -> Transition {
        let context = &mut self.context;
        updates::note_apply(context, &ended);
        if !ended.failed() {
            context.summary.all_healed();
            return self.verify_earlier_updates(unread);
        }
        let may_heal = may_heal(context, &mut ended);
        let Some(approval) = context.approval.as_mut().filter(|_| may_heal) else {
            return self.fail(ended, unread);
        };
        // The engine does not say which delete an error is of.
        let mut deletes = ended
            .faults
            .iter()
            .filter(|it| it.op == Op::Delete)
            .peekable();
        let were_refused =
            deletes.peek().is_some() && deletes.all(|it| it.diagnosis.effect == Effect::Refused);
        approval.spend(&ended.progress, were_refused);
        for fault in &ended.faults {
            if let Some((address, attribute)) =
                fault.address.as_ref().zip(fault.inconsistent.as_ref())
            {
                approval.note_inconsistent(address, attribute);
            }
        }
        for (address, _) in ended.progress.unfinished() {
            if type_at(address).is_some_and(|it| has_states(context.given.rules, &it)) {
                approval.note_states(address);
            }
        }
        ended
            .progress
            .finished()
            .for_each(|(_, op)| context.earlier.count(op));
        let (healing, step) = Healing::start(ended);
        Ok((CommandStage::Healing(healing), step))
    }

    fn abandon(&mut self, mut healing: Box<Healing>, why: Option<String>) -> Transition {
        while let Some(address) = healing.take_incomplete(&mut self.context) {
            match Repeat::start(
                &self.context,
                Run::new(RunKind::Taint(address.clone()), Show::Nothing),
            ) {
                Ok((run, step)) => return Ok((CommandStage::Tainting(run, healing, why), step)),
                Err(_) => self.context.say(&format!(
                    "{address} is not complete; taint it before the next apply"
                )),
            }
        }
        self.fail(healing.ended, why)
    }

    fn fail(&mut self, mut ended: Ended, why: Option<String>) -> Transition {
        let context = &mut self.context;
        context.show(&mut ended.held);
        context.summary.failed(
            &ended.faults,
            context.halt.map(Halt::as_str).or(why.as_deref()),
        );
        exit(ended.code)
    }

    fn verify_earlier_updates(&mut self, unread: Option<String>) -> Transition {
        let context = &self.context;
        if updates::open_notes(context).is_empty() {
            return exit(0);
        }
        context.check_halt()?;
        unread.map_or(Ok(()), Err)?;
        let run = Run {
            watch: watched(context),
            ..context.plan_again(BTreeMap::new())?
        };
        let (run, step) = Repeat::start(context, run)?;
        Ok((CommandStage::Refreshing(run), step))
    }
}

/// Whether another run might heal what a failed apply met. Each fault that rules it out is stopped.
fn may_heal(context: &Context, ended: &mut Ended) -> bool {
    let never_began = ended.faults.iter().any(Fault::is_lock) && !ended.needs_fresh_plan;
    !never_began && !rule_out(context.given.rules, &mut ended.faults) && context.halt.is_none()
}

fn watched(context: &Context) -> Vec<String> {
    updates::open_notes(context)
        .into_iter()
        .map(|it| it.object)
        .collect()
}

fn keys(faults: &[Fault]) -> BTreeSet<(String, Kind)> {
    faults
        .iter()
        .map(|it| (it.key(), it.diagnosis.kind))
        .collect()
}
