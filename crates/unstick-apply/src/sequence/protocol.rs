//! What a [`Sequence`](super::Sequence) is given, what it asks of its driver, and the answers.

use std::collections::BTreeMap;
use std::sync::Arc;

use unstick_core::Rules;
use unstick_core::config::{Command, Config};
use unstick_core::operation::Pause;

use crate::approval::{Basis, Plan};
use crate::engine::{Arguments, PlanSlot, Run, RunError, RunProgress, Sources, State};
use crate::provider::{Incident, Recovered, Scheduler};
use crate::unverified::{Note, Notes, StateLocation};

const DEFAULT_PARALLELISM: usize = 10;

/// One command of the user's, and what was found before its first run.
pub struct Invocation<'a> {
    /// The error rules, lifecycle tables and type facts.
    pub rules: &'a Rules,
    /// The user's deadlines and commands.
    pub config: &'a Config,
    /// The command line.
    pub arguments: &'a Arguments,
    /// What the configuration holds.
    pub sources: Sources,
    /// The environment's variables whose names begin with `TF_`.
    pub environment: BTreeMap<String, String>,
    /// Whether the engine is OpenTofu.
    pub is_tofu: bool,
    /// Whether state is kept by the local backend.
    pub has_local_backend: bool,
    /// The state that the command is for.
    pub place: StateLocation,
    /// The version of the engine that made the saved plan, if there is one that can be read.
    pub plan_version: Option<String>,
    /// The working directory as it was.
    pub directory: Directory,
    /// What to call an input that can be read only once, and that the engine cannot be given a copy of.
    pub single_use_input: Option<String>,
    /// The updates that earlier commands left unverified.
    pub notes: Notes,
    /// Where those are kept, for messages.
    pub notes_path: String,
    /// Seeds the jitter.
    pub seed: u32,
}

impl Invocation<'_> {
    /// Whether the command is `apply` or `destroy`.
    pub fn applies(&self) -> bool {
        matches!(self.arguments.command.as_str(), "apply" | "destroy")
    }

    /// Why an `apply` or `destroy` must go to the engine in one piece, if it must.
    pub fn why_one_piece(&self) -> Option<String> {
        let env = |name: &str| self.environment.get(name).cloned();
        self.why_one_plan()
            .or_else(|| self.arguments.why_one_piece(&self.sources, env))
    }

    /// Why a plan that has begun must not be made again, if it must not.
    pub(super) fn why_one_plan(&self) -> Option<String> {
        let single_use = self.single_use_input.as_ref();
        single_use
            .map(|name| format!("{name} can be read only once"))
            .or_else(|| self.sources.why_one_plan(self.rules))
    }

    /// Whether OpenTofu may encrypt its plans.
    pub fn may_encrypt(&self) -> bool {
        self.sources.has_encryption || self.environment.contains_key("TF_ENCRYPTION")
    }

    /// The scheduler for the command's provider calls.
    pub fn scheduler(&self) -> Scheduler {
        let given = self.arguments.values("parallelism").last();
        let parallelism = given.and_then(|it| it.parse().ok());
        let is_unreadable = self.arguments.saved_plan().is_some() && self.may_encrypt();
        let may_plan_again = self.applies()
            && self.why_one_piece().is_none()
            && !is_unreadable
            && !self.directory.has_errored_state;
        // Only Terraform's local backend writes state after every step.
        let saves_late = self.is_tofu || !self.has_local_backend;
        Scheduler::new(
            parallelism.unwrap_or(DEFAULT_PARALLELISM),
            saves_late,
            may_plan_again,
        )
    }
}

/// What can change in the working directory while unstick waits.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Directory {
    /// What `init` recorded of the backend.
    pub backend: Vec<u8>,
    /// A digest of the saved plan, or else of the configuration.
    pub inputs: Vec<u8>,
    /// A digest of the files of variables.
    pub variables: Vec<u8>,
    /// Whether it has an `errored.tfstate`.
    pub has_errored_state: bool,
}

/// What a run printed but was not shown.
#[derive(Debug, Clone, Default)]
pub struct HeldOutput {
    /// Of its standard output.
    pub stdout: Vec<u8>,
    /// Of its standard error.
    pub stderr: Vec<u8>,
}

/// What a run of the engine printed and did.
#[derive(Default)]
pub struct RunOutput {
    /// Its exit code.
    pub code: u8,
    /// The steps that it began and finished.
    pub progress: RunProgress,
    /// Whether it printed an error, whatever its exit code.
    pub has_error: bool,
    /// The errors that it printed, or failing that its last words.
    pub errors: Vec<RunError>,
    /// The provider calls that failed, healed ones included. There are none without the middleware.
    pub incidents: Vec<Incident>,
    /// What was not shown.
    pub held: HeldOutput,
    /// The version of the engine in the plan that it wrote, if it wrote one that can be read.
    pub plan_version: Option<String>,
}

/// The next thing for the driver to do. Any step can be answered with [`RunEvent::Failed`].
pub enum RunStep {
    /// Run the engine. Answer [`RunEvent::Ran`].
    Run(Run),
    /// Ask the user to approve the plan. Answer [`RunEvent::Confirmed`].
    Confirm,
    /// Look at the working directory. Answer [`RunEvent::Inspected`].
    Inspect,
    /// Read a plan file. Answer [`RunEvent::PlanRead`].
    ReadPlan(PlanSlot),
    /// Read the stored state. Answer [`RunEvent::StateRead`].
    ReadState,
    /// Drive a [`Recovery`](crate::provider::Recovery) for each, all at once. Answer [`RunEvent::Recovered`].
    Recover(Vec<Arc<Incident>>),
    /// Drive one for each note whose object the last run has seen. Answer [`RunEvent::Verified`].
    Verify(Vec<Note>),
    /// Run the user's `drain` command with these variables, for at most so many seconds.
    /// Answer [`RunEvent::Done`].
    Drain(Command, BTreeMap<String, String>, f64),
    /// Sleep on behalf of what has this title. Answer [`RunEvent::Done`].
    Sleep(String, Pause),
    /// The command is over, with this exit code.
    Exit(u8),
}

/// What came of a [`RunStep`].
pub enum RunEvent {
    /// The engine has exited.
    Ran(Box<RunOutput>),
    /// Whether the user said yes.
    Confirmed(bool),
    /// The working directory as it is now.
    Inspected(Directory),
    /// The plan, and what it was made from.
    PlanRead(Box<(Plan, Basis)>),
    /// The stored state.
    StateRead(State),
    /// One answer for each incident.
    Recovered(Vec<Recovered>),
    /// One answer for each note, or `None` where no refresh found its object.
    Verified(Vec<Option<Recovered>>),
    /// The step is done.
    Done,
    /// The step could not be carried out, for this reason.
    Failed(String),
}

/// Something for the driver to do before the next step. It needs no answer.
pub enum Notice {
    /// Say this on standard error, with secrets masked.
    Say(String),
    /// The same for a text from a provider, in which whatever looks like a secret is hidden too.
    Quote(String),
    /// Print what was held back.
    Show(HeldOutput),
    /// Store these, in place of the earlier ones.
    SaveNotes(Notes),
}

/// Why no further run may start.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Halt {
    /// A signal has come.
    Interrupted,
    /// Nobody reads the output any more.
    OutputClosed,
    /// The engine was killed, or has crashed.
    EngineDied,
}

impl Halt {
    /// The reason in words.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Interrupted => crate::provider::INTERRUPTED,
            Self::OutputClosed => "the output was closed",
            Self::EngineDied => "the engine died",
        }
    }
}
