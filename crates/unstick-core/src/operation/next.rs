//! What the machine has decided to do next, before it becomes a step for the driver.

use super::{Outcome, Pause};

/// A request to the cloud, named by why it is made.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Task {
    Send,
    Force,
    /// Is the name free, or did an earlier create make something?
    Find,
    /// Does the state permit the update or delete?
    Inspect,
    /// Is it still the same resource, after a sleep and just before its delete?
    Recheck {
        force: bool,
    },
    /// Did an update that got no answer land?
    Confirm,
    AwaitReady,
    AwaitGone,
    ListDependents,
    Drain,
}

/// What the machine has decided that the driver does now, and what follows once that succeeds.
#[derive(Debug, Clone)]
pub(super) enum NextStep {
    Do(Task),
    Refresh(Task),
    Sleep(Pause, Box<NextStep>),
    Save(Box<NextStep>),
    Finish(Box<Outcome>),
}
