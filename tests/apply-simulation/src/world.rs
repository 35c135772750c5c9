//! One scenario as one tool lives through it: the clock, the cloud, the stored state and the kill.

use std::cell::{Cell, RefCell, RefMut};

use unstick_apply::unverified::Notes;
use unstick_core::Op;
use unstick_core::operation::Pause;

use crate::clock::Clock;
use crate::cloud::{Change, Cloud, Entry};
use crate::plan::{Instance, Plan, State};
use crate::provider::Response;
use crate::scenario::Scenario;
use crate::types::Values;

/// No command may take so many steps of the machines.
const MAX_STEPS: u32 = 20_000;

pub struct World<'a> {
    pub scenario: &'a Scenario,
    pub clock: Clock,
    cloud: RefCell<Cloud>,
    /// What the backend has.
    pub state: RefCell<State>,
    pub notes: RefCell<Notes>,
    pub locked_until: Cell<f64>,
    pub kill_at: Cell<Option<f64>>,
    tokens: Cell<u32>,
    traces: bool,
    /// The number of the command that is running. The fields below are about that command.
    pub command: Cell<u32>,
    pub runs: Cell<u32>,
    steps: Cell<u32>,
    pub approved: RefCell<Plan>,
    /// The errors that the user has seen.
    pub shown: RefCell<String>,
    /// How many changes providers are at work on.
    pub sending: Cell<u32>,
    /// When a change last ended, other than a resend that failed.
    pub progressed_at: Cell<f64>,
    pub has_unexplained_wait: Cell<bool>,
    pub has_needless_drain: Cell<bool>,
}

impl<'a> World<'a> {
    pub fn new(scenario: &'a Scenario, traces: bool) -> Self {
        let (cloud, mut state) = (Cloud::new(scenario), State::default());
        for (serial, thing) in cloud.things.iter().enumerate() {
            let values = Values {
                settings: thing.settings,
                serial: Some(serial),
                seen: Some((0.0, "ACTIVE")),
            };
            if let Some(index) = thing
                .owner
                .filter(|it| !scenario.resources[*it].is_imported)
            {
                let is_tainted = scenario.resources[index].is_tainted;
                state.instances.push(Instance {
                    is_tainted,
                    ..Instance::new(index, values)
                });
            }
        }
        let (clock, notes, locked_until, kill_at, tokens, command, runs, steps) =
            Default::default();
        let (approved, shown, sending, progressed_at, has_unexplained_wait, has_needless_drain) =
            Default::default();
        let (cloud, state) = (cloud.into(), state.into());
        Self {
            scenario,
            clock,
            cloud,
            state,
            notes,
            locked_until,
            kill_at,
            tokens,
            traces,
            command,
            runs,
            steps,
            approved,
            shown,
            sending,
            progressed_at,
            has_unexplained_wait,
            has_needless_drain,
        }
    }

    pub fn begin_command(&self, number: u32) {
        self.trace(|| format!("---- command {number}"));
        self.command.set(number);
        self.cloud().books.clear();
        for count in [&self.runs, &self.steps, &self.sending] {
            count.set(0);
        }
        self.approved.take();
        self.shown.take();
    }

    pub fn cloud(&self) -> RefMut<'_, Cloud> {
        let mut cloud = self.cloud.borrow_mut();
        cloud.catch_up(self.clock.now());
        cloud
    }

    pub fn trace(&self, line: impl FnOnce() -> String) {
        if self.traces {
            println!("{:9.2} {}", self.clock.now(), line());
        }
    }

    pub fn issue_token(&self) -> u32 {
        self.tokens.set(self.tokens.get() + 1);
        self.cloud().token = self.tokens.get();
        self.tokens.get()
    }

    pub fn approve(&self, plan: &Plan) {
        self.approved.replace(plan.clone());
    }

    pub fn save(&self, state: &State) {
        let mut stored = self.state.borrow_mut();
        if stored.instances != state.instances {
            stored.instances.clone_from(&state.instances);
            stored.serial += 1;
        }
    }

    pub fn note_kept(&self, instance: &Instance) {
        let mut cloud = self.cloud();
        let is_users_own = self.scenario.resources[instance.resource].is_imported;
        if let Some(thing) = cloud
            .find(instance.resource, &instance.values, cloud.now)
            .filter(|_| !is_users_own)
        {
            cloud.note(instance.resource, Entry::Kept(thing));
        }
    }

    pub fn arm_kill(&self, resource: usize) {
        if let Some((_, delay)) = self
            .scenario
            .kill
            .filter(|it| it.0 == resource && self.kill_at.get().is_none())
        {
            self.kill_at.set(Some(self.clock.now() + delay));
        }
    }

    /// Sends one of the engine's calls to its provider.
    pub async fn send(&self, change: &Change, is_first: bool) -> Response {
        let changes = u32::from(change.op != Op::Read);
        self.sending.set(self.sending.get() + changes);
        self.trace(|| format!("r{}: {} is sent", change.resource, change.op));
        let response = self.call_provider(change).await;
        self.trace(|| format!("r{}: {} gives {response:?}", change.resource, change.op));
        self.sending.set(self.sending.get() - changes);
        if is_first || response.error.is_none() {
            self.progressed_at.set(self.clock.now());
        }
        response
    }

    /// One of unstick's sleeps, which must have a cause and a deadline.
    pub async fn pause(&self, pause: &Pause) {
        if pause.reason.is_empty() || !pause.limit.is_finite() {
            self.has_unexplained_wait.set(true);
        }
        self.trace(|| format!("waits {:.1}s for {}", pause.seconds, pause.reason));
        self.clock.sleep(pause.seconds).await;
    }

    /// The user's `drain` command, run on behalf of a call that does `op`.
    pub async fn drain(&self, op: Op) {
        self.has_needless_drain
            .set(self.has_needless_drain.get() || op != Op::Delete);
        self.clock.sleep(5.0).await;
        self.cloud().drain();
    }

    /// Holds up a machine that goes round without sleeping, so that it runs into the time limit.
    pub async fn count_step(&self) {
        if self.steps.replace(self.steps.get() + 1) > MAX_STEPS {
            std::future::pending().await
        }
    }
}
