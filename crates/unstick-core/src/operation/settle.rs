//! Waiting for a resource to be ready, for as long as that can still come.

use super::errors::NumberedError;
use super::next::{NextStep, Task};
use super::shared::SharedState;
use super::{Goal, Observation, Stop};
use crate::{Decision, Intent, Kind, Phase, Rules, Verdict};

impl SharedState {
    pub(super) fn on_awaiting_ready(
        &mut self,
        rules: &Rules,
        seen: Option<Observation>,
    ) -> NextStep {
        let Some(seen) = seen else {
            return self
                .poll_briefly(
                    "the resource to become visible",
                    self.lag(),
                    Task::AwaitReady,
                )
                .unwrap_or_else(|| self.stop(Stop::Missing, "the resource cannot be found"));
        };
        let verdict = self.verdict(rules, Intent::Use);
        let ready = verdict.is_none_or(|verdict| self.is_at_rest(verdict));
        // After a resume the state before the call is not known, so only an unready state shows a change.
        self.watch.moved |= match &self.watch.from {
            None => !ready,
            from => self.observed.state != *from,
        };
        if ready || !seen.pending.is_empty() {
            self.record.pending.clone_from(&seen.pending);
        }
        if ready && seen.pending.is_empty() {
            return self.on_ready(rules, &seen);
        }
        self.watch.quiet_since = self.elapsed;
        self.learn_cause(rules, &seen);
        match verdict {
            Some(verdict) if !ready && verdict.decision != Decision::Wait => {
                self.on_broken(verdict)
            }
            _ => self.keep_waiting(self.spec.deadline()),
        }
    }

    /// An update leaves a stopped resource stopped, so that state counts as ready after an update.
    fn is_at_rest(&self, verdict: Verdict) -> bool {
        let still_stopped = self.spec.goal == Goal::Update && verdict.phase == Phase::Stopped;
        still_stopped || matches!(verdict.decision, Decision::Proceed | Decision::Done)
    }

    fn on_ready(&mut self, rules: &Rules, seen: &Observation) -> NextStep {
        if seen.matches == Some(false) {
            return self
                .poll_briefly("the new values to show", self.lag(), Task::AwaitReady)
                .unwrap_or_else(|| {
                    if self.awaits_an_earlier_update() {
                        return self.after_an_earlier_update();
                    }
                    self.stop(
                        Stop::NoEvidence,
                        "reads do not show the values that were asked for",
                    )
                });
        }
        if self.observed.state.is_none() && self.needs_a_state(rules) {
            return self.stop(
                Stop::NoEvidence,
                "the read gives no state to show that it is healthy",
            );
        }
        if self.spec.goal == Goal::Update && seen.matches.is_none() {
            return self.on_ready_after_update(seen);
        }
        self.done()
    }

    /// Whether a read must give a state to show health. For a resource that has no table and has had
    /// no trouble, it is enough that it exists.
    fn needs_a_state(&self, rules: &Rules) -> bool {
        let has_table = self
            .spec
            .resource
            .as_deref()
            .is_some_and(|r| rules.resource(r).is_some());
        match self.record.cause {
            Some(Kind::Capacity | Kind::WaitTimeout | Kind::FailedState) => true,
            Some(_) => has_table,
            None => has_table && (self.record.adopted || self.spec.goal == Goal::WaitReady),
        }
    }

    /// The cloud's explanation of a state is fresher than the call's error, and often fuller.
    fn learn_cause(&mut self, rules: &Rules, seen: &Observation) {
        let Some(message) = seen.message.as_deref() else {
            return;
        };
        let diagnosis = rules.classify(&message.into(), None);
        if !matches!(diagnosis.kind, Kind::Capacity | Kind::Quota | Kind::Denied) {
            return;
        }
        self.record.cause = Some(diagnosis.kind);
        if seen.pending.is_empty() && diagnosis.kind == Kind::Capacity {
            self.record.pending.clone_from(&diagnosis.zones);
        }
        let index = self.errors.last().and_then(|error| error.index);
        self.errors.blame(NumberedError { diagnosis, index });
    }

    fn on_broken(&mut self, verdict: Verdict) -> NextStep {
        let filling = match self.record.cause {
            Some(kind @ (Kind::Capacity | Kind::Quota | Kind::Denied)) => kind == Kind::Capacity,
            _ => !self.record.pending.is_empty(),
        };
        if verdict.phase == Phase::Failed && verdict.refills && filling {
            return self.keep_waiting(self.spec.patience_for(Kind::Capacity));
        }
        if verdict.phase == Phase::Failed && self.awaits_an_earlier_update() && self.spec.idempotent
        {
            return self.after_an_earlier_update();
        }
        // The update was sent to cure this very state, so give it time to work.
        let curing =
            self.spec.goal == Goal::Update && (!self.watch.moved || self.watch.from.is_none());
        if verdict.phase == Phase::Failed && curing {
            return self.keep_waiting(self.spec.patience_for(Kind::Busy));
        }
        let state = self.state_name();
        let why = match verdict.phase {
            Phase::Unknown => format!("unstick does not know what state {state} means"),
            _ => format!("it is in state {state}, which does not become ready by itself"),
        };
        self.stop(Stop::State, &why)
    }

    fn keep_waiting(&mut self, limit: f64) -> NextStep {
        let mut reason = "the resource to be ready".to_owned();
        if let Some(state) = &self.observed.state {
            reason += &format!(" (state {state})");
        }
        if !self.record.pending.is_empty() {
            reason += &format!("; pending: {}", self.record.pending.join(", "));
        }
        self.poll(reason, limit, Task::AwaitReady)
    }
}
