//! From a failed apply to the next plan: look, repair, wait, plan again, and check that plan.

use std::collections::BTreeMap;

use unstick_core::Op;
use unstick_core::config::Command;
use unstick_core::operation::MAX_REFRESHES;
use unstick_hcl::version::stays_below;

use super::context::{Context, Flow, Next, UNEXPECTED};
use super::entry::FaultStatus;
use super::fault::Fault;
use super::planner::{NOT_OURS, Planner, RetryScope};
use super::protocol::{HeldOutput, Notice, RunEvent, RunStep};
use super::repeat::{Ended, Repeat};
use crate::approval::{Basis, Plan};
use crate::engine::{PlanSlot, Run, RunKind, Show, State};
use crate::provider::Recovered;

/// What the driver is doing. Each index is a place among the faults.
enum HealingStage {
    Inspecting,
    /// Reading the state, for the addresses of what is tainted.
    ReadingState,
    Recovering {
        asked: Vec<usize>,
        refreshes: u32,
    },
    /// Planning only to hand fresh credentials to the providers.
    Refreshing {
        run: Box<Repeat>,
        stale: Vec<usize>,
        refreshes: u32,
    },
    InspectingToUntaint(usize),
    ReadingStateToUntaint(usize),
    Untainting(usize, Box<Repeat>),
    /// Carrying out the drains and the sleep. These steps are left, the last one first.
    Waiting(Vec<RunStep>),
    InspectingToPlan,
    Planning(Box<Repeat>),
    /// Reading the new plan, whose output was held back.
    ReadingPlan(HeldOutput),
}

/// One round of healing between runs. Its result says whether there is now a plan to apply.
pub(super) struct Healing {
    pub ended: Ended,
    stage: HealingStage,
    /// The state in which the tainted objects were seen, before the wait for them.
    state: Option<State>,
    /// The tainted objects that are verified, and not untainted yet.
    to_untaint: Vec<usize>,
    /// Those of them that only a new plan can complete.
    incomplete: Vec<usize>,
}

impl Healing {
    pub fn start(ended: Ended) -> (Box<Self>, RunStep) {
        let healing = Self {
            ended,
            stage: HealingStage::Inspecting,
            state: None,
            to_untaint: Vec::new(),
            incomplete: Vec::new(),
        };
        (Box::new(healing), RunStep::Inspect)
    }

    /// The address of an object that was untainted for a plan which will not be applied after all.
    /// It must be tainted again, or the next apply might find nothing to do.
    pub fn take_incomplete(&mut self, context: &mut Context) -> Option<String> {
        let is_kept = |&index: &usize| self.ended.faults.get(index).is_some_and(|it| it.kept);
        self.incomplete.retain(is_kept);
        let fault = self.ended.faults.get_mut(self.incomplete.pop()?)?;
        context.summary.unkeep(fault);
        (fault.kept, fault.stop) = (
            false,
            Some("it lacks settings that no new plan has given it".to_owned()),
        );
        fault.address.clone()
    }

    fn go(&mut self, stage: HealingStage, step: RunStep) -> Flow<bool> {
        self.stage = stage;
        Ok(Next::Step(step))
    }

    pub fn advance(
        &mut self,
        context: &mut Context,
        planner: &mut Planner,
        event: RunEvent,
    ) -> Flow<bool> {
        match (
            std::mem::replace(&mut self.stage, HealingStage::Inspecting),
            event,
        ) {
            (HealingStage::ReadingPlan(_), RunEvent::Failed(why)) => {
                Err(format!("the new plan cannot be read: {why}"))
            }
            (_, RunEvent::Failed(why)) => Err(why),
            (HealingStage::Inspecting, RunEvent::Inspected(directory)) => {
                if directory.has_errored_state {
                    Err("errored.tfstate is here, so nothing is retried".to_owned())
                } else if self.ended.faults.iter().any(Fault::is_tainted) {
                    self.go(HealingStage::ReadingState, RunStep::ReadState)
                } else {
                    self.triage(context, planner)
                }
            }
            (HealingStage::ReadingState, RunEvent::StateRead(state)) => {
                self.ended.find_faults(context, Some(&state));
                self.state = Some(state);
                self.triage(context, planner)
            }
            (HealingStage::Recovering { asked, refreshes }, RunEvent::Recovered(answers)) => {
                self.on_recovered(context, planner, asked.into_iter().zip(answers), refreshes)
            }
            (
                HealingStage::Refreshing {
                    mut run,
                    stale,
                    refreshes,
                },
                event,
            ) => match run.advance(context, event)? {
                Next::Step(step) => self.go(
                    HealingStage::Refreshing {
                        run,
                        stale,
                        refreshes,
                    },
                    step,
                ),
                Next::Done(_) => self.recover(stale, refreshes + 1),
            },
            (HealingStage::InspectingToUntaint(index), RunEvent::Inspected(directory)) => {
                context.check_unplanned(&directory)?;
                self.go(
                    HealingStage::ReadingStateToUntaint(index),
                    RunStep::ReadState,
                )
            }
            (HealingStage::ReadingStateToUntaint(index), RunEvent::StateRead(now)) => {
                let fault = self.ended.faults.get(index);
                let address = fault.and_then(|it| it.address.clone()).ok_or(UNEXPECTED)?;
                if !self
                    .state
                    .as_ref()
                    .is_some_and(|it| now.has_same_at(it, &address))
                {
                    return Err("the state has changed while unstick waited".to_owned());
                }
                let (run, step) =
                    Repeat::start(context, Run::new(RunKind::Untaint(address), Show::Nothing))?;
                self.go(HealingStage::Untainting(index, run), step)
            }
            (HealingStage::Untainting(index, mut run), event) => {
                match run.advance(context, event)? {
                    Next::Step(step) => self.go(HealingStage::Untainting(index, run), step),
                    Next::Done(ended) if ended.failed() => {
                        Err("it is ready, but could not be untainted".to_owned())
                    }
                    Next::Done(_) => {
                        let fault = self.ended.faults.get_mut(index).ok_or(UNEXPECTED)?;
                        keep(context, fault, None);
                        self.untaint_next(context, planner)
                    }
                }
            }
            (HealingStage::Waiting(steps), RunEvent::Done) => self.wait(context, steps),
            (HealingStage::InspectingToPlan, RunEvent::Inspected(directory)) => {
                context.check_unplanned(&directory)?;
                let (run, step) =
                    Repeat::start(context, context.plan_again(context.imports.clone())?)?;
                self.go(HealingStage::Planning(run), step)
            }
            (HealingStage::Planning(mut run), event) => match run.advance(context, event)? {
                Next::Step(step) => self.go(HealingStage::Planning(run), step),
                Next::Done(planned) if planned.failed() => {
                    planned.give_up(context);
                    Err("the new plan failed".to_owned())
                }
                Next::Done(planned) => self.go(
                    HealingStage::ReadingPlan(planned.held),
                    RunStep::ReadPlan(PlanSlot::Next),
                ),
            },
            (HealingStage::ReadingPlan(held), RunEvent::PlanRead(read)) => {
                check_plan(context, *read, held)
            }
            _ => Err(UNEXPECTED.to_owned()),
        }
    }

    fn triage(&mut self, context: &mut Context, planner: &mut Planner) -> Flow<bool> {
        let faults = &mut self.ended.faults;
        let Some(asked) = planner.triage(context, faults, RetryScope::NewPlan) else {
            return Ok(Next::Done(false));
        };
        context.summary.retrying(faults);
        if asked.is_empty() {
            return self.pace(context, planner);
        }
        let causes = asked.iter().filter_map(|&index| faults.get(index)?.cause());
        context.notices.extend(causes.map(Notice::Quote));
        self.recover(asked, 0)
    }

    fn recover(&mut self, asked: Vec<usize>, refreshes: u32) -> Flow<bool> {
        let incident = |&index: &usize| self.ended.faults.get(index)?.incident.clone();
        let incidents = asked
            .iter()
            .map(incident)
            .collect::<Option<_>>()
            .ok_or(UNEXPECTED)?;
        self.go(
            HealingStage::Recovering { asked, refreshes },
            RunStep::Recover(incidents),
        )
    }

    fn on_recovered(
        &mut self,
        context: &mut Context,
        planner: &mut Planner,
        answers: impl Iterator<Item = (usize, Recovered)>,
        refreshes: u32,
    ) -> Flow<bool> {
        let mut stale = Vec::new();
        for (index, answer) in answers {
            let fault = self.ended.faults.get_mut(index).ok_or(UNEXPECTED)?;
            match answer {
                Recovered::StaleCredentials if refreshes < MAX_REFRESHES => stale.push(index),
                Recovered::Ready if fault.is_tainted() => self.to_untaint.push(index),
                Recovered::Partial(missing) if fault.is_tainted() => {
                    expect(context, fault, &missing);
                    self.incomplete.push(index);
                    self.to_untaint.push(index);
                }
                answer => settle(context, fault, answer),
            }
        }
        if stale.is_empty() {
            return self.untaint_next(context, planner);
        }
        let (run, step) = Repeat::once(context, context.plan_again(BTreeMap::new())?)?;
        self.go(
            HealingStage::Refreshing {
                run,
                stale,
                refreshes,
            },
            step,
        )
    }

    fn untaint_next(&mut self, context: &mut Context, planner: &mut Planner) -> Flow<bool> {
        match self.to_untaint.pop() {
            Some(index) => {
                context.check_halt()?;
                self.go(HealingStage::InspectingToUntaint(index), RunStep::Inspect)
            }
            None => self.pace(context, planner),
        }
    }

    fn pace(&mut self, context: &mut Context, planner: &mut Planner) -> Flow<bool> {
        let Some(rerun) = planner.pace(context, &mut self.ended.faults) else {
            return Ok(Next::Done(false));
        };
        let drained = rerun
            .drains
            .iter()
            .filter_map(|&index| self.ended.faults.get(index));
        let drains: Vec<_> = drained.filter_map(|fault| drain(context, fault)).collect();
        self.wait(context, rerun.sleep.into_iter().chain(drains).collect())
    }

    fn wait(&mut self, context: &Context, mut steps: Vec<RunStep>) -> Flow<bool> {
        context.check_halt()?;
        match steps.pop() {
            Some(step) => self.go(HealingStage::Waiting(steps), step),
            None => self.go(HealingStage::InspectingToPlan, RunStep::Inspect),
        }
    }
}

/// The step that drains a blocked delete which the middleware did not see.
fn drain(context: &mut Context, fault: &Fault) -> Option<RunStep> {
    let (resource_type, address) = (fault.resource_type()?, fault.address.as_deref()?);
    let settings = context.given.config.settings(Some(&resource_type));
    let values = context.approval.as_ref()?.public_values(address);
    let environment =
        Command::environment(&resource_type, fault.op, values, &fault.diagnosis.blockers);
    context.say(&format!("delete {address}: running the drain command"));
    let limit = settings.spec(0).deadline();
    Some(RunStep::Drain(settings.drain?, environment, limit))
}

/// Acts on what a recovery found of a fault's object.
fn settle(context: &mut Context, fault: &mut Fault, answer: Recovered) {
    let version = context.given.plan_version.as_deref();
    let (status, pending, import_id, stop) = match answer {
        Recovered::Absent => return,
        Recovered::Partial(unsent) => {
            fault.is_half_done = !fault.diagnosis.healable;
            return expect(context, fault, &unsent);
        }
        Recovered::Ready => return keep(context, fault, None),
        Recovered::Adopt(id, _) if version.is_some_and(|it| stays_below(it, "1.5")) => {
            let why = "it was created, but importing it in a plan needs Terraform 1.5 or later";
            (FaultStatus::Pending, Vec::new(), Some(id), why.to_owned())
        }
        Recovered::Adopt(id, missing) => {
            expect(context, fault, &missing);
            return keep(context, fault, Some(id));
        }
        Recovered::Pending(outcome, id) => {
            (FaultStatus::Pending, outcome.pending, id, outcome.summary)
        }
        Recovered::NotOurs(id) => (
            FaultStatus::Failed,
            Vec::new(),
            Some(id),
            NOT_OURS.to_owned(),
        ),
        Recovered::StaleCredentials => (
            FaultStatus::Unverified,
            Vec::new(),
            None,
            "fresh credentials were refused too".to_owned(),
        ),
        Recovered::Unverified(why) => (FaultStatus::Unverified, Vec::new(), None, why),
    };
    context
        .summary
        .found(fault, status, &pending, import_id.as_deref());
    fault.stop = Some(stop);
}

/// Has the next plan give a fault's object the values at `pointers`.
fn expect(context: &mut Context, fault: &Fault, pointers: &[String]) {
    if let Some((approval, address)) = context.approval.as_mut().zip(fault.address.as_deref()) {
        approval.resume(address, pointers);
    }
}

/// Notes that a fault's object is verified and stays. With an id, the next plan imports it.
fn keep(context: &mut Context, fault: &mut Fault, import_id: Option<String>) {
    let address = fault.address.clone().unwrap_or_default();
    fault.kept = true;
    if let Some(approval) = &mut context.approval {
        approval.keep(&address, import_id.as_deref());
    }
    if let Some(id) = import_id {
        context
            .summary
            .found(fault, FaultStatus::Pending, &[], Some(&id));
        context.imports.insert(address, id);
        return;
    }
    context.earlier.count(fault.op);
    context.summary.kept(fault);
    if fault.op == Op::Update {
        super::updates::note_verified(context, fault);
    }
}

fn check_plan(
    context: &mut Context,
    (plan, basis): (Plan, Basis),
    mut held: HeldOutput,
) -> Flow<bool> {
    let approval = context.approval.as_ref().ok_or(UNEXPECTED)?;
    context.summary.departures = approval.departures(plan, &basis);
    if context.summary.departures.is_empty() {
        return Ok(Next::Done(true));
    }
    if !context.given.arguments.is_on("json") {
        context.show(&mut held);
    }
    Err("the new plan departs from the approved one, and was not applied".to_owned())
}
