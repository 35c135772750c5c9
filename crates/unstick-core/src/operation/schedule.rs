//! How long to sleep, and how long to keep retrying each kind of error. All values are seconds.

use super::Spec;
use crate::Kind;

const DEFAULT_TIMEOUT: f64 = 3600.0;

impl Spec {
    /// Seconds that the whole operation may take.
    pub fn deadline(&self) -> f64 {
        self.timeout.unwrap_or(DEFAULT_TIMEOUT)
    }

    /// How long to keep retrying errors of this `kind` when nothing shows progress.
    pub(super) fn patience_for(&self, kind: Kind) -> f64 {
        // A caller who sets a timeout is saying how slow this resource is, not how flaky its API is.
        let slow = |default| self.timeout.unwrap_or(default);
        self.patience
            .get(&kind)
            .copied()
            .unwrap_or_else(|| match kind {
                Kind::Busy | Kind::Capacity => slow(1800.0),
                Kind::InUse => slow(300.0),
                Kind::Throttled => 600.0,
                Kind::Transient => 120.0,
                Kind::Propagation => 90.0,
                Kind::FailedState => self.patience.get(&Kind::Busy).copied().unwrap_or(120.0),
                _ => 60.0,
            })
    }

    /// How long to wait on `kind` while reads show that the obstacle is going away.
    pub(super) fn patience_with_progress(&self, kind: Kind) -> f64 {
        self.patience.get(&kind).copied().unwrap_or(self.deadline())
    }
}

/// The sleep between two looks at the result of a call that was accepted `waited` ago.
///
/// Quick operations are seen within seconds. After a minute the sleep grows as the square root of
/// the wait, so the lag is a shrinking share of it and the calls stay few.
pub(super) fn poll_interval(waited: f64, rng: &mut fastrand::Rng) -> f64 {
    let seconds = if waited < 60.0 {
        (1.0 + waited).min(6.5)
    } else {
        (4.0 * waited.sqrt()).min(70.0)
    };
    jitter(seconds, rng)
}

/// The sleep between two looks at an obstacle. It is shorter than a poll, because the call
/// cannot be sent until the obstacle is seen to be gone.
pub(super) fn obstacle_interval(waited: f64, rng: &mut fastrand::Rng) -> f64 {
    jitter((waited / 5.0).clamp(1.0, 60.0), rng)
}

fn jitter(seconds: f64, rng: &mut fastrand::Rng) -> f64 {
    seconds * (0.9 + 0.2 * rng.f64())
}

/// What decides the sleeps of one operation. The call and the reads have separate budgets.
#[derive(Debug, Clone)]
pub(super) struct Backoff {
    pub rng: fastrand::Rng,
    pub sends: RetryBudgets,
    pub reads: RetryBudgets,
}

impl Backoff {
    pub fn new(seed: u32) -> Self {
        Self {
            rng: fastrand::Rng::with_seed(seed.into()),
            sends: RetryBudgets::default(),
            reads: RetryBudgets::default(),
        }
    }
}

/// The seconds and the tries that have been spent on one kind of error.
#[derive(Debug, Clone, Copy, Default)]
pub(super) struct RetryBudget {
    pub seconds: f64,
    pub count: u32,
}

impl RetryBudget {
    /// The sleep before the next try.
    pub fn backoff(self, kind: Kind, rng: &mut fastrand::Rng) -> f64 {
        // Sleeping a share of the time lost so far grows geometrically, and bounds the overshoot.
        let seconds = match kind {
            Kind::Throttled => (self.seconds / 2.0).clamp(1.0, 30.0),
            Kind::Transient | Kind::Conflict | Kind::StaleCredentials => {
                (self.seconds / 4.0).clamp(0.5, 30.0)
            }
            _ => return obstacle_interval(self.seconds, rng),
        };
        // Many callers meet these errors at the same moment, so they are spread widely.
        seconds * (0.5 + 0.5 * rng.f64())
    }
}

/// One budget for each kind of error.
#[derive(Debug, Clone, Default)]
pub(super) struct RetryBudgets {
    by_kind: [RetryBudget; Kind::ALL.len()],
    /// The kind and the time of the last error.
    last: Option<(Kind, f64)>,
}

impl RetryBudgets {
    /// Charges the time since the previous error to that error's kind, and counts this one.
    pub fn charge(&mut self, kind: Kind, now: f64) -> RetryBudget {
        if let Some((previous, since)) = self.last.replace((kind, now)) {
            self.change(previous, |budget| budget.seconds += now - since);
        }
        self.change(kind, |budget| budget.count += 1)
    }

    fn change(&mut self, kind: Kind, change: impl FnOnce(&mut RetryBudget)) -> RetryBudget {
        let Some(budget) = self.by_kind.get_mut(kind as usize) else {
            return RetryBudget::default();
        };
        change(budget);
        *budget
    }

    /// The call was accepted, so the wait for its result is charged to no error. Dependents are the
    /// exception, since they can undo a delete that was accepted.
    pub fn stop_charging(&mut self) {
        self.last.take_if(|(kind, _)| *kind != Kind::InUse);
    }

    pub fn reset(&mut self, kind: Kind) {
        self.change(kind, |budget| *budget = RetryBudget::default());
    }
}
