//! What an operation keeps track of whatever its goal is.

use super::errors::Errors;
use super::next::Task;
use super::record::{Record, Sent};
use super::schedule::Backoff;
use super::{Goal, Spec};
use crate::{Intent, Op, Rules, Verdict};

/// The state that all goals share. The module of each goal adds its transitions as methods.
#[derive(Debug, Clone)]
pub(super) struct SharedState {
    pub spec: Spec,
    /// The facts that a checkpoint stores.
    pub record: Record,
    /// Seconds that the operation has taken, over all of its runs.
    pub elapsed: f64,
    /// How many times this run has sent the call.
    pub attempts: u32,
    /// An earlier send may have taken effect.
    pub in_doubt: bool,
    pub errors: Errors,
    pub backoff: Backoff,
    pub observed: Observed,
    pub watch: StateWatch,
}

/// What the cloud last said about the resource.
#[derive(Debug, Clone, Default)]
pub(super) struct Observed {
    pub state: Option<String>,
    /// The dependents that are in the way of its delete.
    pub blockers: Vec<String>,
}

/// What reads have shown since the current wait began.
#[derive(Debug, Clone, Default)]
pub(super) struct StateWatch {
    pub since: f64,
    /// The state before the call was sent.
    pub from: Option<String>,
    /// When a read last showed something under way, or the wait began.
    pub quiet_since: f64,
    /// Whether the resource has left the state that it had before the call.
    pub moved: bool,
}

impl SharedState {
    pub fn new(spec: Spec) -> Self {
        Self {
            record: Record::new(&spec),
            elapsed: 0.0,
            attempts: 0,
            in_doubt: false,
            errors: Errors::default(),
            backoff: Backoff::new(spec.seed),
            observed: Observed::default(),
            watch: StateWatch::default(),
            spec,
        }
    }

    /// What the call does, if known.
    pub fn op(&self) -> Option<Op> {
        match self.spec.goal {
            Goal::Create => Some(Op::Create),
            Goal::Update => Some(Op::Update),
            Goal::Delete => Some(Op::Delete),
            _ => self.spec.op,
        }
    }

    /// Whether the call must not take effect twice. A delete needs only to hit the same resource.
    pub fn sends_once(&self) -> bool {
        matches!(self.spec.goal, Goal::Create | Goal::Update)
    }

    /// Whether the machine reads the resource around a call that has not failed.
    pub fn reads_around_call(&self) -> bool {
        self.spec.can.read && !self.spec.call_waits
    }

    pub fn first_task(&self) -> Task {
        if self.reads_around_call() {
            Task::Inspect
        } else {
            Task::Send
        }
    }

    /// Where another try of an update or delete begins.
    pub fn retry_task(&self) -> Task {
        if self.spec.can.read {
            Task::Inspect
        } else {
            Task::Send
        }
    }

    pub fn accept(&mut self) {
        self.record.sent = Sent::Accepted;
        self.in_doubt = false;
    }

    pub fn begin_watch(&mut self) {
        let (since, from) = (self.elapsed, self.observed.state.clone());
        self.watch = StateWatch {
            since,
            from,
            quiet_since: since,
            moved: false,
        };
    }

    /// What the last state seen permits; `None` if the resource showed no state.
    pub fn verdict(&self, rules: &Rules, intent: Intent) -> Option<Verdict> {
        let resource = self.spec.resource.as_deref().unwrap_or_default();
        Some(rules.decide(resource, self.observed.state.as_deref()?, intent))
    }

    pub fn state_name(&self) -> &str {
        self.observed.state.as_deref().unwrap_or("unknown")
    }
}
