//! What all the stages of a sequence share.

use std::collections::BTreeMap;

use super::protocol::{Directory, Halt, HeldOutput, Invocation, Notice, RunStep};
use super::summary::Summary;
use crate::approval::Approval;
use crate::engine::{Run, RunKind, Show, Tally};

/// What a stage comes to: a step for the driver, or its result. An `Err` is why it cannot go on.
pub(super) type Flow<T> = Result<Next<T>, String>;

pub(super) enum Next<T> {
    Step(RunStep),
    Done(T),
}

pub(super) const UNEXPECTED: &str = "a step was given an answer that does not fit it";

pub(super) struct Context<'a> {
    pub given: Invocation<'a>,
    pub now: f64,
    pub halt: Option<Halt>,
    pub notices: Vec<Notice>,
    pub summary: Summary,
    /// The approved plan less what has been done, once it has been read.
    pub approval: Option<Approval>,
    /// What the failed applies did.
    pub earlier: Tally,
    /// The ids of the objects that the next plan imports, by address.
    pub imports: BTreeMap<String, String>,
}

impl Context<'_> {
    pub fn say(&mut self, text: &str) {
        self.notices.push(Notice::Say(text.to_owned()));
    }

    pub fn show(&mut self, held: &mut HeldOutput) {
        self.notices.push(Notice::Show(std::mem::take(held)));
    }

    pub fn check_halt(&self) -> Result<(), String> {
        self.halt.map_or(Ok(()), |it| Err(it.as_str().to_owned()))
    }

    /// Checks what a run reads that no plan holds: the backend, and any ephemeral variables.
    pub fn check_unplanned(&self, now: &Directory) -> Result<(), String> {
        let before = &self.given.directory;
        if now.backend != before.backend {
            Err(changed("the backend"))
        } else if now.variables != before.variables && !self.given.sources.ephemeral.is_empty() {
            Err(changed("a file of variables"))
        } else {
            Ok(())
        }
    }

    pub fn check_inputs(&self, now: &Directory) -> Result<(), String> {
        self.check_unplanned(now)?;
        let before = &self.given.directory;
        match self.given.arguments.saved_plan() {
            _ if now.variables != before.variables => Err(changed("a file of variables")),
            _ if now.inputs == before.inputs => Ok(()),
            Some(_) => Err(changed("the saved plan")),
            None => Err(changed("the configuration")),
        }
    }

    /// The run that plans what is left, with the approved variables and scope.
    pub fn plan_again(&self, imports: BTreeMap<String, String>) -> Result<Run, String> {
        let approval = self.approval.as_ref().ok_or(UNEXPECTED)?;
        let kind = RunKind::PlanAgain {
            variables: approval.variable_file(),
            with_flags: !self.given.sources.ephemeral.is_empty(),
            scope: approval.scope(),
            imports,
        };
        Ok(Run::new(kind, Show::Nothing))
    }
}

fn changed(what: &str) -> String {
    format!("{what} was changed while unstick waited, so the command does not go on")
}
